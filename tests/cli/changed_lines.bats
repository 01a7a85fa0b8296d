#!/usr/bin/env bats
# Pull requests: --changed, and the formats that coverage services read.
# shellcheck disable=SC2016 # the backticks are Markdown's

load ../helpers
load ../reports

commit() {
	git add -A src && git -c user.name=A -c user.email=a@example.org commit -q -m "$1"
}

build_and_test() {
	"$CLANG" -O2 -g src/*.c -o till
	sledmap record -- ./till 50 &>said || { cat said >&2 && false; }
}

# The branch adds lines 11 to 14 of price.c, a discount that only `till 50 member` takes.
setup() {
	mkdir "$BATS_TEST_TMPDIR/shop" && cd "$BATS_TEST_TMPDIR/shop" || return
	cp -r "$FIXTURES/lines/gate/src" .
	git init -q -b main
	sed -i 11,14d src/price.c
	commit "Sell things"
	git checkout -q -b members
	cp "$FIXTURES/lines/gate/src/price.c" src
	commit "Give members a discount"
}

# changed DIFF_COMMAND...: the changed lines that have code.
changed() {
	{ "$@" || true; } | query 'map("\(.file | sub(".*/shop/"; "")):\(.line)") | join(" ")' lines --changed - 2>/dev/null
}

DISCOUNT="src/price.c:11 src/price.c:12 src/price.c:13"

@test "the manual's recipe fails a pull request with an untested branch, and passes it once tested" {
	local recipe
	recipe=$(sed -n '/^## Gate a pull request/,/^## /{/^```sh/,/^```$/{/^```/!p}}' "$ROOT/docs/coverage-in-ci.md")
	printf 'all:\n\t%s -O2 -g src/*.c -o till\ntest:\n\t./till 50\n' "$CLANG" >Makefile
	git update-ref refs/remotes/origin/main main
	run -1 bash -e -o pipefail -c "$recipe"
	contains "$output" "src/price.c:12-13: never-ran"
	contains "$output" "33.33% of changed lines ran"
	contains "$(<coverage.md)" '| `src/price.c` | 3 | 1 | 0 | 2 | 33.3% | 12-13 |'
	printf '\t./till 50 member\n' >>Makefile
	run -0 bash -e -o pipefail -c "$recipe"
	contains "$(<coverage.md)" "3 of 3 changed lines ran"
}

@test "--changed reads git's diffs with any context or prefix, from any directory, with CRLF or a mark" {
	build_and_test
	for option in -U0 -U3 --no-prefix --stat; do
		equal "$(changed git diff -p "$option" main)" "$DISCOUNT"
	done
	equal "$(changed git -c diff.mnemonicPrefix=true diff main)" "$DISCOUNT"
	equal "$(changed git format-patch --stdout main)" "$DISCOUNT"
	git diff main >change.diff
	equal "$(changed sed 's/$/\r/; 1s/^/\xef\xbb\xbf/' change.diff)" "$DISCOUNT"
	equal "$(changed sed 's/$/  /' change.diff)" "$DISCOUNT"
	equal "$(cd src && SLEDMAP_DB=../.sledmap changed cat ../change.diff)" "$DISCOUNT"
}

@test "--changed reads diff -u, of two files or two trees" {
	build_and_test
	mkdir -p ../old/src ../new && cp -r src ../new && git show main:src/price.c >../old/src/price.c
	equal "$(changed diff -u ../old/src/price.c src/price.c)" "$DISCOUNT"
	equal "$(changed env -C .. diff -ru old new)" "$DISCOUNT"
}

@test "--changed follows a rename to a quoted path, in a file without a final newline" {
	git mv src/price.c 'src/prix é"s.c'
	truncate -s -1 src/prix*
	sed -i 's/total %d\\n", total);$/sum %d\\n", total);/; s/negative sum/negative total/' src/prix*
	git add -A src
	build_and_test
	equal "$(changed git diff -M --cached)" 'src/prix é"s.c:22'
}

@test "--changed matches a build from elsewhere, and not another file of the same name" {
	"$CLANG" -O2 -g "-fdebug-prefix-map=$PWD=/proc/self/cwd" src/*.c -o till
	sledmap record -- ./till 50 &>said
	equal "$(changed git diff main)" "${DISCOUNT//src//proc/self/cwd/src}"
	equal "$(sledmap coverage --format lcov 2>/dev/null | grep ^SF:)" "$(one_a_line SF:src/main.c SF:src/price.c)"
	build_and_test
	cp src/price.c price.c && git add price.c
	git diff --cached >other.diff
	equal "$(changed cat other.diff)" ""
	contains "$(sledmap coverage --changed other.diff 2>&1)" "no selected binary was built from 1 changed source file"
}

@test "a diff that is empty, or changes no code, passes any gate" {
	build_and_test
	run -0 sledmap coverage --changed /dev/null --fail-under 100
	contains "$output" "No changed line has code"
	echo "// The end." >>src/price.c
	git diff | sledmap coverage --changed - --fail-under 100
}

@test "a gate fails on a change to a function that the linker dropped" {
	printf 'int refund(int price)\n{\n\treturn price;\n}\n' >src/refund.c
	commit "Give money back"
	sed -i '2a\\tprice -= price / 10;' src/refund.c
	"$CLANG" -O2 -g -ffunction-sections -Wl,--gc-sections src/*.c -o till
	sledmap record -- ./till 50
	git diff >change.diff
	run -1 sledmap coverage --changed change.diff --fail-under 90
	contains "$output" "src/refund.c:3: never-ran"
}

# marked TEXT FILE...: the places of the lines that end in that comment.
marked() {
	grep -Hn "// $1\$" "${@:2}" | cut -d: -f1,2 | sort
}

# counts_untested LEVEL FILE...: ./program was built at that level, and a diff adds the files.
counts_untested() {
	local level=$1 file listed
	shift
	sledmap record ./program &>said
	for file; do diff -u /dev/null "$file" || true; done >change.diff
	listed=$(query '.[] | select(.status != "ran") | "\(.file | sub(".*/"; "")):\(.line)"' lines --changed change.diff 2>said | sort)
	equal "$(comm -13 - <(marked "untested\( at $level\)\?" "$@") <<<"$listed")" ""
	equal "$(comm -12 - <(marked passes "$@") <<<"$listed")" ""
	contains "$(<said)" "not counted:"
}

@test "of Rust that has no code, a gate counts only what is untested" {
	need_rust
	cp "$FIXTURES"/lines/codeless/*.rs .
	for level in 3 0; do
		rustc --edition 2021 -A warnings -g -C opt-level=$level main.rs -o program
		counts_untested "-O$level" main.rs lonely.rs windows.rs
	done
	diff -u /dev/null lonely.rs >change.diff || true
	run -1 sledmap coverage --changed change.diff --fail-under 1 --undecided omit
	contains "$output" "lonely.rs:1-16: not-seen"
	equal "$(query '.[].status' functions --name for_unix)" never-ran
}

@test "the same holds for C++" {
	cp "$FIXTURES"/lines/codeless/{main.cc,lonely.h} .
	for compiler in "g++ -O2" "$CLANG -O0"; do
		$compiler -std=c++20 -g -w main.cc -o program
		counts_untested "${compiler#* }" main.cc lonely.h
	done
}

@test "a gate fails if the binary was built before the change moved its lines" {
	build_and_test
	sed -i '6a if (total == 7)\nputs("untested");' src/price.c
	git diff >change.diff
	run -1 sledmap coverage --changed change.diff --fail-under 0 --format markdown
	contains "$output" "are not those of the src/price.c that was compiled"
	contains "$output" 'Built from another version: `src/price.c`'
	contains "$(sledmap runs --changed change.diff 2>&1)" "another version of 1 changed file"
	build_and_test
	run -0 sledmap coverage --changed change.diff --fail-under 0
	lacks "$output" warning
	sed -i 's/$/\r/' src/price.c
	run -0 sledmap coverage --changed change.diff --fail-under 0
}

@test "a gate fails if the source was edited between gcc's build and the recording" {
	gcc -O2 -g src/*.c -o till
	touch -d '1 minute ago' till && touch -d '2 minutes ago' src/main.c
	sed -i '6a if (total == 7)\nputs("untested");' src/price.c
	sledmap record -- ./till 50 &>said
	git diff >change.diff
	refuses 1 "are not those of the src/price.c that was compiled" coverage --changed change.diff --fail-under 0
}

@test "git's paths start from the top, even where the working directory has the same" {
	build_and_test
	mkdir -p tests/src && echo 'int other;' >tests/src/price.c
	git diff main >change.diff
	cd tests
	SLEDMAP_DB=../.sledmap run -0 sledmap coverage --changed ../change.diff --fail-under 30
	contains "$output" "1 of 3 changed lines ran"
}

@test "any test of a binary may depend on a change to its source outside functions" {
	printf '%s\n' '// Limits.' '#define MOST 9' 'struct till {' 'int total;' '};' 'enum {' 'FEW = 2,' '};' >src/limits.h
	sed -i '1i #include "limits.h"' src/main.c
	commit "Add limits"
	local edit
	for edit in 's/9/8/:1' 's/int/long/:1' 's/2/3/:1' '/MOST/d:1' 's/Limits/Bounds/:0'; do
		git checkout -q src && sed -i "${edit%:*}" src/limits.h
		rm -rf .sledmap && build_and_test
		equal "$edit: $(git diff | query length runs --changed - --undecided)" "$edit: ${edit#*:}"
		equal "$(git diff | query length runs --changed - 2>/dev/null)" 0
	done
}

@test "a query of the last record says that an earlier program is left out" {
	build_and_test
	"$CLANG" -O1 -g src/*.c -o till
	sledmap record -- ./till 50 &>said
	lacks "$(sledmap never-ran 2>&1)" "earlier ones"
	"$CLANG" -g src/*.c -o other
	sledmap record -- ./other 50 &>said
	contains "$(sledmap never-ran 2>&1)" "earlier ones too, such as till"
	lacks "$(sledmap never-ran other 2>&1)" "earlier ones"
}

@test "what is no whole unified diff is refused, with its line" {
	build_and_test
	git diff --color=always main >coloured.diff
	refuses 3 "coloured.diff: not a unified diff" coverage --changed coloured.diff
	git diff main | head -n -2 >cut.diff
	refuses 3 "a hunk does not have the lines" coverage --changed cut.diff
	git diff main | tr '\n' '\r' >returns.diff
	refuses 3 "bare carriage returns" coverage --changed returns.diff
	git diff main | sed '/^@@/s/ /\xc2\xa0/g' >pasted.diff
	refuses 3 "a hunk has a damaged header" coverage --changed pasted.diff
	{ git diff main && git diff main; } >twice.diff
	refuses 3 "changed a second time" lines --changed twice.diff
	refuses 3 "missing.diff" runs --changed missing.diff
}

@test "runs --changed names the tests that ran a change, or the place of a removal" {
	"$CLANG" -O2 -g src/*.c -o till
	sledmap record --split -- sh -c 'SLEDMAP_TEST=guest ./till 50; SLEDMAP_TEST=refund ./till -5' &>said
	tests() { query 'map(.tags[]) | sort | join(" ")' runs --changed -; }
	equal "$(git diff main | tests)" guest
	sed '8a abort();' src/price.c >before.c
	equal "$(diff -u before.c src/price.c | tests)" refund
}

totals() {
	query '.[0] | "\(.lines_ran) \(.lines)"' coverage 2>/dev/null
}

@test "genhtml gives our totals of lines and functions, and lcov2 adds where functions end" {
	need genhtml lcov
	build_and_test
	sledmap coverage --format lcov --undecided missed -o till.info
	run -0 genhtml -o pages till.info
	contains "$output" "($(totals | sed 's/ / of /') lines)"
	contains "$output" "(3 of 3 functions)"
	equal "$(sledmap coverage --format lcov2 --file price.c | grep ^FN:)" \
		"$(one_a_line FN:5,16,discount FN:18,22,print_receipt)"
}

@test "Cobertura has what its DTD requires, and diff-cover finds our changed lines in it" {
	need xmllint libxml2-utils
	need diff-cover diff-cover
	build_and_test
	sledmap coverage --format cobertura --undecided missed -o till.xml
	equal "$(xmllint --xpath 'concat(/coverage/@lines-covered, " ", /coverage/@lines-valid)' till.xml)" "$(totals)"
	equal "$(xmllint --xpath 'count((/coverage | //package | //class | //method)[not(@line-rate and @branch-rate and @complexity)]
		| //class[not(@name and @filename and methods/following-sibling::lines)] | //method[not(@name and @signature and lines)]
		| //line[not(@number and @hits)])' till.xml)" 0
	run -0 diff-cover till.xml --compare-branch main
	contains "$output" "src/price.c (33.3%): Missing lines 12-13"
}

@test "sonar has each decided line, under its path in the project" {
	need xmllint libxml2-utils
	build_and_test
	sledmap coverage --format sonar --undecided missed -o sonar.xml
	equal "$(xmllint --xpath 'concat(count(//lineToCover[@covered="true"]), " ", count(//lineToCover))' sonar.xml)" "$(totals)"
	equal "$(xmllint --xpath 'string(//file[@path="src/price.c"]/*[@lineNumber=12]/@covered)' sonar.xml)" false
}

@test "a path cannot end its cell or its code span in Markdown" {
	mv src/price.c 'src/a`|@b.c'
	build_and_test
	contains "$(sledmap coverage --format markdown)" '| `src/a\x60\x7c@b.c` |'
}
