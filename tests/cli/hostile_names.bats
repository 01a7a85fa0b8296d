# Names and paths come from files that we do not control. They stay text in every output.
# shellcheck disable=SC2317 # each_query calls the checks
load ../helpers
load ../reports

PROGRAM=$'./evil<a>\e[0m\n",=\xff'
TAG=$'=evil<b>,"\e[5m'

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	compile names "$CLANGXX" "${XRAY[@]}" -w reports/hostile/names.cc
	compile other "$CLANGXX" "${XRAY[@]}" -w -O0 -fxray-instruction-threshold=9999 \
		reports/hostile/names.cc
	mv names "$PROGRAM"
	sledmap index other
	record_log "$TAG" "$PROGRAM"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export SLEDMAP_DB=$BATS_FILE_TMPDIR/.sledmap
}

# each_query CHECK: runs CHECK with the words of each command that prints rows.
each_query() {
	local address
	address=$(query '.[0].address' functions --name '=evil*' 2>/dev/null)
	"$1" binaries
	"$1" runs
	"$1" functions
	"$1" sleds
	"$1" never-ran
	"$1" inlined-away
	"$1" inlined-away --sites
	"$1" lookup "tag:$TAG" "$address"
	"$1" why '*evil*'
	"$1" why --between '*end_of_record*' $'*evil\377*'
	"$1" coverage --by file
	"$1" coverage --by dir
	"$1" coverage --by binary
	"$1" top
	"$1" top --restore
	"$1" stacks
	"$1" stacks --restore
	"$1" events
	"$1" diff "$BATS_FILE_TMPDIR/other" "tag:$TAG"
	"$1" history '*evil*'
}

# printable FILE: it has the hostile names, is UTF-8, and has no control character but newline.
printable() {
	grep -aq evil "$1"
	iconv -f UTF-8 -t UTF-16 "$1" >/dev/null
	equal "$(LC_ALL=C grep -acP '[\x00-\x09\x0b-\x1f\x7f]|\xc2[\x80-\x9f]' "$1")" 0
}

@test "tables and notes hold no control character, and a name starts no line of its own" {
	check() {
		echo "$*"
		sledmap "$@" >said 2>&1
		printable said
		equal "$(grep -cE '^(end_of_record|SF:d)' said)" 0
	}
	each_query check
}

@test "JSON and JSON Lines parse, and keep a name whole" {
	check() {
		for format in json jsonl; do
			echo "$* $format"
			sledmap "$@" --format "$format" -o rows
			printable rows
			jq empty rows
		done
	}
	each_query check
	equal "$(query '.[0].name' never-ran)" $'evil<img src=x onerror="window.broken=1">,=\n\e(int)'
}

@test "CSV keeps its shape, and has no live formula or escape sequence" {
	need python3 python3
	check() {
		echo "$*"
		sledmap "$@" --format csv -o rows.csv
		python3 "$ROOT/tests/cli/inert_csv.py" rows.csv
	}
	each_query check
}

@test "exported tables are as inert" {
	need python3 python3
	sledmap export --tables lines
	cat lines/* >all
	printable all
	jq empty all
	sledmap export --tables sheets --format csv
	python3 "$ROOT/tests/cli/inert_csv.py" sheets/*
}

@test "Cobertura and the flame graph are well-formed, with no element from a name" {
	need xmllint libxml2-utils
	sledmap coverage --format cobertura --undecided missed -o coverage.xml
	sledmap stacks --restore --format svg -o flame.svg
	for file in coverage.xml flame.svg; do
		xmllint --noout "$file"
		equal "$(xmllint --xpath 'count(//*[local-name() = "img" or local-name() = "b"])' "$file")" 0
	done
	printable coverage.xml
	equal "$(xmllint --xpath 'count(//method)' coverage.xml)" "$(query length functions)"
	contains "$(xmllint --xpath 'string(//method[contains(@name, "script")]/@name)' coverage.xml)" \
		'evil</script><script>window.broken=1</script><!--&amp;]]>'
}

@test "lcov has one record for each function and file" {
	sledmap coverage --format lcov --undecided missed -o names.info
	printable names.info
	equal "$(grep -cE '^FN:[0-9]+,[^,]+$' names.info)" "$(query length functions)"
	equal "$(grep -c ^SF: names.info) $(grep -c ^end_of_record names.info)" "2 2"
}

@test "folded stacks keep one line for each stack and one field for each frame" {
	sledmap stacks --format folded -o folded
	printable folded
	equal "$(grep -cvE ' [0-9]+$' folded)" 0
	equal "$(awk -F';' '{ print NF }' folded | sort -n | tail -1)" "$(query 'map(.stack | length) | max' stacks)"
}

@test "Chrome and YAML events parse, with as many events as there were" {
	local count
	count=$(query length events)
	sledmap events --format chrome -o events.json
	printable events.json
	equal "$(jq '[.traceEvents[] | select(.ph == "B" or .ph == "E")] | length' events.json)" "$count"
	sledmap events --format yaml -o events.yaml
	printable events.yaml
	sledmap --db again ingest --unbound events.yaml
	equal "$(query length events --db again)" "$count"
}

@test "the lists for compilers and linkers gain no entry from a name, and still work" {
	sledmap export --format attr-list --name '*evil*' --exclude '*&amp*' -o list
	printable list
	equal "$(grep -cvE '^(#.*|\[(always|never)\]|fun:[^=]+|)$' list)" 0
	compile rebuilt "$CLANGXX" "${XRAY[@]}" -w "-fxray-attr-list=$PWD/list" reports/hostile/names.cc
	sledmap --db again index rebuilt
	equal "$(query length functions --db again --instrumented)" 5

	run -0 sledmap export --format symbol-order -o order
	contains "$output" "left out 2 symbols"
	printable order
}

@test "errors and the messages of writers hold no control character" {
	export SLEDMAP_DB=store
	cp "$BATS_FILE_TMPDIR/$PROGRAM" .
	{
		sledmap index --tag "$TAG" "$PROGRAM"
		sledmap record --tag "$TAG" -- "$PROGRAM"
		sledmap check
		sledmap why "$PROGRAM"
		sledmap history "$PROGRAM" || true
		sledmap functions "$PROGRAM.absent" || true
		sledmap ingest "$PROGRAM" || true
		sledmap coverage --format html -o report.html
		sledmap remove --force --binary "$PROGRAM"
	} >said 2>&1
	printable said
}

@test "the HTML report shows hostile names as text in every view" {
	need_browser
	mkdir evil
	printf '</script><img src=x onerror="window.broken=1">\e\xff\n' >"evil/=evil|<b>.c"
	sledmap coverage --format html --path-map "$FIXTURES=evil" --title '</title><img src=x>' -o report.html
	local injected='document.querySelectorAll("img, a:not([href^=\"#\"])").length + " " + window.broken'
	run -0 browse report.html hover:#treemap "print:$injected" \
		key:2 'text:#function-list .row' key:ArrowDown key:Enter 'wait:byId("detail").firstChild' \
		"print:$injected" key:Escape key:3 'click:#file-list [title*="=evil|"]' \
		'wait:byId("code").textContent.includes("onerror")' 'text:.line code' "print:$injected" \
		key:4 'hover:#flame-graph svg' "print:$injected" text:h1
	equal "$(grep -c '^0 undefined$' <<<"$output")" 4
	contains "$output" '</title><img src=x>'
	contains "$output" '</script><img src=x onerror="window.broken=1">\x1b'
	contains "$output" '</script><script>window.broken=1</script>'
	contains "$output" 'evil\x0aend_of_record\x0d\x1b[31m\x9b\u202e'
}
