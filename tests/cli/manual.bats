#!/usr/bin/env bats
# The manual is true: its examples run, and it leaves out no command or flag.

load ../helpers
load ../releases

FENCE='```'
PAGES=("$ROOT/README.md" "$ROOT"/docs/*.md "$ROOT"/docs/*/*.md)

# Runs a command for its effect, and shows what it said only if it fails.
quietly() {
	local said
	said=$("$@" 2>&1) || {
		echo "$said" >&2
		return 1
	}
}

# build_app OUTPUT FLAG...
build_app() {
	mkdir -p "${1%/*}"
	compile "$1" "$CLANG" "${XRAY[@]}" -Wl,--build-id "${@:2}" manual/main.c manual/parse.c
}

# Two releases of a server, each a package and a debug package, and an image of the second.
make_packages() {
	local number
	for number in 1 2; do
		mkdir -p "root$number/usr/bin"
		compile "root$number/usr/bin/server" gcc -O2 -g "-DRELEASE=$number" releases/server.c
		split_debug "root$number/usr/bin/server" "symbols$number"
		make_deb "server_1.$number.deb" "root$number"
		make_deb "server-dbgsym_1.$number.deb" "symbols$number"
	done
	make_layout layout root2
	tar -cf image.tar -C layout .
}

# Makes the files, binaries, runs and tags that examples name.
prepare_world() {
	mkdir -p src dist/bin symbols logs fixtures
	cp "$FIXTURES"/manual/* src
	cp -r "$FIXTURES"/{demo,lines,manual} fixtures
	ln -s "$ROOT/docs" docs
	build_app build/app
	build_app old/app -fno-inline
	build_app new/app -fno-omit-frame-pointer
	objcopy --only-keep-debug build/app symbols/app.debug
	objcopy --strip-all --add-gnu-debuglink=symbols/app.debug build/app dist/bin/app
	ln -s build/app server
	printf 'test:\n\tbuild/app --selftest\n' >Makefile
	nm build/app | awk '$3 == "crc32" { print $1 }' >addresses.txt

	git init -q -b main
	git -c user.name=A -c user.email=a@example.org commit -q --allow-empty -m Start
	git checkout -q -b parser
	git add src
	git -c user.name=A -c user.email=a@example.org commit -q -m "Add a parser"

	make_packages
	sledmap index --tag v1 old/app
	sledmap index --tag v3 new/app
	sledmap index --tag v2 --tag v2.1 --tag nightly build/app
	trace build/app v1:other
	mv xray-log.app.* logs
	sledmap ingest --binary build/app --tag production logs
	trace build/app --selftest
	mv xray-log.app.* xray-log.app.Ab3xQz
	sledmap ingest --binary build/app --tag tests --tag nightly --tag startup xray-log.app.Ab3xQz
	sledmap --db hosts/one/.sledmap merge .sledmap
}

setup_file() {
	export WORLD=$BATS_FILE_TMPDIR/world
	mkdir "$WORLD" "$BATS_FILE_TMPDIR/bin"
	# The examples say clang, and a machine may have only clang-19.
	ln -s "$(command -v "$CLANG")" "$BATS_FILE_TMPDIR/bin/clang"
	export PATH=$BATS_FILE_TMPDIR/bin:$PATH
	cd "$WORLD" || return
	quietly prepare_world
}

# Runs a script in a copy of the world. A gate may fail; nothing else may.
run_example() {
	local script=$1 status=0 said
	rm -rf example
	cp -a "$WORLD" example
	said=$(cd example && bash -o pipefail -e -c "$script" 2>&1 </dev/null) || status=$?
	[[ $status == 0 || ($status == 1 && $script =~ --fail-under|--exit-code) ]] || {
		printf 'this example exits %s:\n%s\n%s\n\n' "$status" "$script" "$(tail -n 8 <<<"$said")" >&2
		return 1
	}
}

# Prints the commands of each ```sh and ```console block that calls sledmap, each ending in a NUL.
examples_of() {
	awk '
		/^```/ {
			if (kind && script ~ /(^|\n)[^#\n]*sledmap /) printf "%s%c", script, 0
			kind = fenced ? "" : $0 == "```sh" ? "sh" : $0 == "```console" ? "console" : ""
			fenced = !fenced
			script = ""
			next
		}
		kind == "console" && !continued && !sub(/^\$ /, "") { next }
		kind { script = script $0 "\n"; continued = /\\$/ }
	' "$@"
}

help_examples() {
	local command
	for command in $(sledmap_commands); do
		sledmap "$command" --help | sed -n '/^Examples:/,/^$/s/^  //p'
		printf '\0'
	done
}

# run_examples WITH_PERF: runs those examples on standard input that do, or do not, need perf.
run_examples() {
	local script count=0 failed=0
	while IFS= read -r -d '' script; do
		[[ $script =~ perf[\ .]|mode\ perf|cpu-clock ]] && needs_perf=true || needs_perf=false
		[[ $needs_perf == "$1" ]] || continue
		# These name a machine's own services, and go on until they are stopped.
		[[ $script != *"sledmap watch"* ]] || continue
		count=$((count + 1))
		run_example "$script" || failed=$((failed + 1))
	done
	equal "$failed of $count failed" "0 of $count failed" && ((count > 0))
}

@test "the manual's examples run" {
	run_examples false < <(examples_of "${PAGES[@]}")
}

@test "the examples of --help run" {
	run_examples false < <(help_examples)
}

@test "the examples that need perf run" {
	need perf linux-perf
	export HOME=$PWD
	cp -a "$WORLD" world
	(cd world && perf record -q -N -e cpu-clock -F 20000 -g build/app --selftest) ||
		skip_refused "perf_event_open (see kernel.perf_event_paranoid)"
	quietly sledmap --db world/.sledmap ingest world/perf.data
	WORLD=$PWD/world run_examples true < <(examples_of "${PAGES[@]}" && help_examples)
}

# Run ids, sizes, addresses and the wrapping of lines differ from one machine to the next, and on
# some the XRay runtime complains.
steady() {
	sed -E '/^==/d; s/[0-9a-f]{12}/ID/; s/0x[0-9a-f]+/ADDRESS/; s/[0-9]+ (B|hits)/N \1/' | tr -s ' \n' ' '
}

@test "the README and the guides show the output that their examples give" {
	local example said count=0
	while IFS= read -r -d '' example; do
		mkdir "example$((++count))"
		cp -a "$WORLD/fixtures" "example$count"
		said=$(cd "example$count" && bash -e -c "$(sed -n 's/^\$ //p' <<<"$example")" 2>&1 </dev/null)
		equal "$(steady <<<"$said")" "$(grep -v '^\$ ' <<<"$example" | steady)"
	done < <(awk '
		/^```/ { if (shown) printf "%c", 0; shown = $0 == "```console"; next }
		shown
	' "$ROOT/README.md" "$ROOT"/docs/*.md)
	((count >= 4))
}

@test "commands.md lists every command with each of its options" {
	local page=$ROOT/docs/reference/commands.md command row option shared
	shared="$(sed -n '/^## Choosing/,/^## Output/p' "$page") \`--db\` \`--help\`"
	for command in $(sledmap_commands); do
		row=$(grep -m 1 -E "^\| (\`[a-z]+\`, )?\`${command}[\` ]" "$page") || equal "no row" "a row for $command"
		for option in $(sledmap "$command" --help | sed -nE '/^Options:/,$s/^  (-., )?(--[a-z-]+).*/\2/p'); do
			[[ "$row $shared" =~ \`${option}[\`\ ] ]] || equal "nothing" "$option beside $command"
		done
	done
}

# The anchor of each heading, as GitHub makes it.
anchors_of() {
	sed "/^$FENCE/,/^$FENCE/d" "$1" | sed -nE 's/^#+ //p' | tr -cd '[:alnum:] _\n-' | tr 'A-Z ' 'a-z-'
}

@test "every link in the manual leads somewhere, and the README leads to every page" {
	local page link file
	for page in "${PAGES[@]}"; do
		while read -r link; do
			file=${page%/*}/${link%#*}
			[[ $link != '#'* ]] || file=$page
			[[ -e $file ]] || equal "$page links to $link" "a file that exists"
			[[ $link != *'#'* ]] || grep -qxF "${link#*#}" <(anchors_of "$file") ||
				equal "$page links to $link" "a heading that exists"
		done < <(sed "/^$FENCE/,/^$FENCE/d" "$page" | grep -oE '\]\([^)]+' | cut -c 3- | grep -v :)
	done
	for page in "${PAGES[@]:1}"; do
		contains "$(cat "$ROOT/README.md")" "(${page#"$ROOT"/})"
	done
}

@test "every page that the source names exists" {
	local page
	cd "$ROOT"
	while read -r page; do
		[[ -e $page ]] || equal "the source names $page" "a page that exists"
	done < <(grep -rohIE 'docs/[a-z/-]+\.md' GNUmakefile db indexer query tests fixtures | sort -u)
}
