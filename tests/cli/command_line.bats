#!/usr/bin/env bats
# Options, selectors, formats and exit codes that all commands share.

load ../helpers

export BASIC_OPTIONS=func_duration_threshold_us=0

indexed_app() {
	compile app "$CLANG" "${XRAY[@]}" statuses/main.c statuses/other.c
	sledmap index "$@" app 2>/dev/null
}

# on_terminal COLUMNS ARGUMENT...: sledmap's output as a terminal of that width gets it.
on_terminal() {
	local columns=$1
	shift
	TERM=xterm COLUMNS=$columns script -qec "sledmap $* 2>/dev/null" /dev/null </dev/null | tr -d '\r'
}

@test "--version names the release and the store format" {
	run -0 sledmap --version
	[[ $output =~ ^sledmap\ [0-9]+\.[0-9]+\.[0-9]+\ \(store\ format\ 2\)$ ]]
}

@test "every command has help with an example, and needs no store for it" {
	equal "$(sledmap_commands | wc -l)" 26
	local command
	for command in $(sledmap_commands); do
		run -0 sledmap "$command" --help
		contains "$output" "Usage: sledmap $command"
		contains "$(sed -n '/^Examples:/,/^Options:/p' <<<"$output")" "sledmap $command"
	done
	[[ ! -e .sledmap ]]
}

@test "wrong usage exits 2 and guesses what was meant" {
	refuses 2 "Commands:"
	refuses 2 "Did you mean \`sledmap never-ran\`" never-run
	refuses 2 "Did you mean --format?" functions --fromat json
	refuses 2 "--format takes table|json|jsonl|csv, not 'xml'" functions --format xml
	refuses 2 "--limit needs a value" functions --limit
	refuses 2 "--limit takes a whole number" functions --limit -1
	refuses 2 "'dead' is not a status" functions --status ran,dead
	refuses 2 "--path-map takes OLD=NEW" functions --path-map src
	refuses 2 "--all takes no value" functions --all=yes
	refuses 2 "why needs FUNCTION" why
	indexed_app
	refuses 2 "no field 'weight'" functions --sort weight
	refuses 2 "lists only that status" never-ran --status ran
}

@test "a reader without a store says so, exits 4 and creates nothing" {
	refuses 4 "sledmap index" never-ran
	equal "$(ls -A)" ""
}

@test "the store is --db before or after the command, else SLEDMAP_DB" {
	indexed_app --db one
	equal "$(query length --db one binaries)" 1
	equal "$(query length binaries --db=one)" 1
	equal "$(SLEDMAP_DB=one query length binaries)" 1
	SLEDMAP_DB=one refuses 4 two binaries --db two
}

@test "a BINARY is a tag, a hash, a build id, a file, a stored path or a file name" {
	indexed_app --tag v1
	compile frames "$CLANG" "${XRAY[@]}" why/frames.c
	sledmap index frames
	local hash selector
	hash=$(sha256sum app | cut -d' ' -f1)
	equal "$(query '.[0].sha256' binaries app)" "$hash"
	mv app renamed
	for selector in tag:v1 "sha256:$hash" "build-id:$(query '.[0].build_id' binaries tag:v1)" \
		renamed ./app "$PWD/app" app "${hash:0:8}"; do
		equal "$selector: $(query length functions "$selector")" "$selector: 18"
	done
	refuses 3 "no indexed binary matches '${hash:0:7}'" functions "${hash:0:7}"
	refuses 3 "no indexed binary matches 'tag:v2'" functions tag:v2
}

@test "a rebuilt file never gets the answers of its old self" {
	indexed_app
	local old
	old=$(query '.[0].sha256[:12]' binaries)
	compile app "$CLANG" "${XRAY[@]}" why/frames.c
	refuses 3 "has changed since it was indexed" functions app
	refuses 3 "$old" functions app
	sledmap index app
	rm app
	refuses 2 "'app' fits 2 indexed binaries" functions app
	refuses 2 "$old" functions app
	equal "$(query length binaries app)" 2
}

@test "with no BINARY: those of the last run, else the only one, else a list" {
	indexed_app
	equal "$(query length functions)" 18
	compile frames "$CLANG" "${XRAY[@]}" why/frames.c
	sledmap index frames
	refuses 2 "$PWD/frames" functions
	trace ./frames
	sledmap ingest xray-log.*
	equal "$(query '[.[].binaries[]] | unique[]' functions)" frames
	refuses 3 "no run of the selected binaries matches" functions app --run "$(query '.[0].id' runs)"
}

@test "json, jsonl and csv hold the same rows" {
	indexed_app
	sledmap functions --format json | jq -c '.[]' >from-json
	sledmap functions --format jsonl | jq -c . | cmp - from-json
	sledmap functions --format csv >rows.csv
	equal "$(head -n 1 rows.csv)" "$(jq -r 'keys_unsorted | join(",")' from-json | uniq)"
	equal "$(tail -n +2 rows.csv | cut -d, -f1)" "$(jq -r .name from-json)"
	equal "$(sledmap functions --name nothing --format json)" "[]"
}

@test "rows have the fields of the contract" {
	indexed_app
	trace ./app
	sledmap ingest xray-log.*
	lacking() {
		local fields=$1
		shift
		query "(\"$fields\" | split(\" \")) - (.[0] | keys) | join(\" \")" "$@"
	}
	equal "$(lacking 'sha256 build_id name path arch tags functions instrumented sleds debug_info' binaries)" ""
	equal "$(lacking 'id kind source binaries tags records threads complete truncated caveats' runs)" ""
	local command
	for command in functions never-ran inlined-away; do
		equal "$(lacking 'name symbol symbols file line address size xray_id form inlined_copies status evidence calls' "$command")" ""
	done
	equal "$(lacking 'xray_id name address kind always_instrument file line bytes instructions state target' sleds)" ""
	equal "$(lacking 'name symbol file line status reasons' why main)" ""
}

@test "--name, --file, --exclude, --instrumented and --path-map narrow a list" {
	indexed_app
	names() {
		query '[.[].name] | join(" ")' functions "$@"
	}
	equal "$(names --name 'idle_*' --name main)" "idle_caller main"
	equal "$(names --file other.c)" "same_name other_unit"
	equal "$(names --file 'statuses/*.h' --exclude '*unreached')" header_helper
	equal "$(names --exclude '*.c' --instrumented)" ""
	equal "$(query '.[0].file' functions --path-map "$FIXTURES/statuses=/src" --file '/src/other.c')" /src/other.c
}

@test "--sort puts amounts largest first and nulls last, and --limit cuts after it" {
	indexed_app
	equal "$(query '[.[].size] | . == (sort | reverse)' functions --sort size)" true
	equal "$(query '[.[].size | values] | . == sort' functions --sort +size)" true
	equal "$(query '[.[].name] | join(" ")' functions --sort name --limit 2)" "at_exit before_logging"
	equal "$(query '.[0].name' functions --sort -name --limit 1)" without_sled
}

@test "-o replaces its file only with a whole answer" {
	indexed_app
	echo before >out
	refuses 3 missing functions missing -o out
	equal "$(cat out)" before
	equal "$(sledmap functions --format json -o out)" ""
	equal "$(jq length out)" 18
	refuses 4 "nowhere/out: cannot be written" functions -o nowhere/out
	equal "$(ls -A)" $'.sledmap\napp\nout'
}

@test "a table fits a terminal and is coloured there, but is whole and plain in a pipe" {
	need script util-linux
	compile shapes "$CLANGXX" "${XRAY[@]}" statuses/shapes.cpp
	sledmap index shapes
	contains "$(on_terminal 90 functions)" $'\e['
	local fitted piped
	fitted=$(NO_COLOR=1 on_terminal 90 functions)
	lacks "$fitted" $'\e'
	equal "$(LC_ALL=C.UTF-8 wc -L <<<"$fitted")" 90
	piped=$(COLUMNS=90 sledmap functions)
	lacks "$piped" $'\e'
	(($(wc -L <<<"$piped") > 2048))
}

@test "a narrow terminal gives the room of a group's users to its root" {
	need script util-linux
	compile stock cc -O2 -g demo/main.c demo/stock.c
	sledmap record -- ./stock
	lacks "$(on_terminal 80 never-ran --groups)" "USED BY"
	contains "$(on_terminal 120 never-ran --groups)" "main at main.c:17"
}

@test "a source file as an operand, and a format in a file's name, each get their option" {
	indexed_app
	touch main.c
	refuses 3 "use --file main.c" lines main.c
	contains "$(sledmap coverage -o report.html 2>&1)" "add --format html"
	lacks "$(sledmap coverage -o report.txt 2>&1)" --format
	lacks "$(sledmap coverage --format table -o report.html 2>&1)" --format
}

@test "the man page is clean roff and names every command" {
	need groff groff-base
	sledmap help --man >sledmap.1
	run -0 groff -man -ww -z sledmap.1
	equal "$output" ""
	local command
	for command in $(sledmap_commands); do
		contains "$(cat sledmap.1)" "sledmap ${command//-/\\-}"
	done
}

@test "bash completes commands, options and choices" {
	complete_words() {
		bash -c 'source <(sledmap help --completions bash); COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _sledmap; echo "${COMPREPLY[*]}"' - "$@"
	}
	equal "$(complete_words sledmap nev)" never-ran
	equal "$(complete_words sledmap --db store inlined-away --si)" --sites
	equal "$(complete_words sledmap stacks --format f)" folded
}

@test "fish completes commands, options and choices" {
	need fish fish
	sledmap help --completions fish >sledmap.fish
	complete_line() {
		HOME=$PWD fish -c "source sledmap.fish; complete -C \$argv[1]" "$1" | cut -f1
	}
	equal "$(complete_line 'sledmap nev')" never-ran
	equal "$(complete_line 'sledmap stacks --format fol')" folded
}

@test "zsh completes commands, options and choices" {
	need zsh zsh
	mkdir functions
	sledmap help --completions zsh >functions/_sledmap
	equal "$(zsh -f "$ROOT/tests/cli/complete.zsh" "$PWD/functions" 'sledmap nev' 'sledmap stacks --format fol')" \
		$'sledmap never-ran\nsledmap stacks --format folded'
}
