#!/usr/bin/env bats
# The status of source lines.

load ../helpers
load ../reports

# quietly COMMAND...: shows what it said only if it fails.
quietly() {
	"$@" &>said || { cat said >&2 && false; }
}

# status_of FILE LINE ARGUMENT...
status_of() {
	query ".[] | select(.line == $2) | .status" lines --file "$1" "${@:3}"
}

# holds_to_comments SOURCE: `runs` lines are never said not to have run, `does not run` lines are
# never said to have, and `never` lines are never-ran. With EXACT, `runs` lines must be ran.
holds_to_comments() {
	sledmap lines --file "$1" --format csv 2>/dev/null | awk -F, -v exact="${EXACT:-}" '
		FNR == NR { status[$2] = $3; next }
		!(FNR in status) { next }
		/\/\/ runs$/ { checked++; bad = status[FNR] == "never-ran" || (exact && status[FNR] != "ran") }
		/\/\/ does not run$/ { checked++; bad = status[FNR] == "ran" }
		/\/\/ never$/ { checked++; bad = status[FNR] != "never-ran" }
		bad { print FILENAME ":" FNR " is " status[FNR] ": " $0; failed = 1; bad = 0 }
		END { exit failed || checked < 6 }' - "$FIXTURES/lines/flow/$1"
}

# built_holds SOURCE COMPILER...: holds_to_comments for the build of each, with its flags.
built_holds() {
	local compiler
	for compiler in "${@:2}"; do
		$compiler -g "$FIXTURES/lines/flow/$1" -o app
		rm -rf .sledmap
		quietly sledmap record -- ./app
		holds_to_comments "$1"
	done
}

@test "optimised C has no wrong line, from clang or gcc" {
	for compiler in "$CLANG" gcc; do
		compile app "$compiler" -O2 -g lines/flow/statements.c
		quietly sledmap record -- ./app
		holds_to_comments statements.c
	done
}

@test "tests that became a switch are not never-ran for their silent calls" {
	for compiler in "$CLANG" gcc; do
		compile app "$compiler" -O2 -g lines/flow/chained.c
		quietly sledmap record -- ./app </dev/null
		holds_to_comments chained.c
	done
}

@test "a line inside an operand that was skipped did not run with its statement" {
	built_holds operands.c "$CLANG -O0" "$CLANG -O2" "gcc -O2"
}

@test "a line did not run merely because an #if, an #include or a macro hides the way round it" {
	for compiler in "$CLANG -O2" "gcc -O2" "gcc -O0"; do
		$compiler -g -DSTRICT -c "$FIXTURES/lines/flow/directives.c" -o strict.o
		$compiler -g "$FIXTURES/lines/flow/directives.c" strict.o -o app
		rm -rf .sledmap
		quietly sledmap record -- ./app
		holds_to_comments directives.c
	done
}

@test "a macro may skip the rest of its statement, return or hold a case, and a switch may be included" {
	for compiler in "$CLANGXX -O0" "$CLANGXX -O2" "g++ -O0" "g++ -O2"; do
		$compiler -g "$FIXTURES/lines/flow/macros.cc" -o app
		rm -rf .sledmap
		quietly sledmap record -- ./app
		holds_to_comments macros.cc
		equal "$compiler: $(status_of switch.inc 3) $(status_of switch.inc 9)" "$compiler: never-ran ran"
	done
}

@test "the end of a scope without braces does not make its last statement run" {
	built_holds scopes.cc "$CLANGXX -std=c++17 -w -O"{0,2} "g++ -O0" "g++ -O2" "g++ -Os"
}

@test "a test that was merged with the one above it, or with a result, may have been made" {
	built_holds nested_tests.c "$CLANG -O2" "gcc -O2" "gcc -Os"
}

@test "a call that a copy merged with another may have run, though the body's own is silent" {
	built_holds merged_in_copy.c "$CLANG -O2"
}

@test "a function in a class, a default or a chain is judged apart from what holds it" {
	built_holds shapes.cc "$CLANGXX -O0" "$CLANGXX -O2" "g++ -O0" "g++ -O2"
}

@test "a statement after a brace, a looping macro, an attribute or an #endif is one of its own" {
	built_holds shapes.c "$CLANG -O0" "$CLANG -O2" "gcc -O0" "gcc -O2"
}

@test "a co_return or a co_await did not run for the code that compilers put on its line" {
	for compiler in "$CLANGXX" g++; do
		compile app "$compiler" -std=c++20 -O0 -g lines/flow/coroutines.cc
		quietly sledmap record -- ./app
		holds_to_comments coroutines.cc
	done
}

@test "at -O0, the jumps and values that gcc moves give no wrong line" {
	for language in c c++; do
		g++ -x "$language" -O0 -g "$FIXTURES/lines/flow/threaded.cc" -o app
		rm -rf .sledmap
		quietly sledmap record -- ./app
		holds_to_comments threaded.cc
	done
}

@test "the lines of a function whose copies were merged are undecided, and so is its call" {
	compile app "$CLANG" -O2 -g lines/flow/merged_copies.c
	quietly sledmap record -- ./app
	holds_to_comments merged_copies.c
}

@test "a silent call proves nothing if it may have been folded along with its caller" {
	compile app "$CLANG" -O2 -g lines/flow/folded_twice.c
	quietly sledmap record -- ./app
	equal "$(status_of folded_twice.c 18) $(status_of folded_twice.c 13)" "maybe-ran never-ran"
}

@test "lines of C++ join across template instances, and follow exceptions and lambdas" {
	for compiler in "$CLANGXX" g++; do
		compile app "$compiler" -O2 -g lines/flow/statements.cc
		quietly sledmap record -- ./app
		EXACT=1 holds_to_comments statements.cc
	done
}

@test "lines of Rust follow match, ? and closures" {
	need_rust
	compile app rustc --edition 2021 -g -O lines/flow/statements.rs
	quietly sledmap record -- ./app
	EXACT=1 holds_to_comments statements.rs
	local guard
	guard=$(grep -n '// tried$' "$FIXTURES/lines/flow/statements.rs" | cut -d: -f1)
	equal "$(status_of statements.rs "$guard")" maybe-ran
	rm -r .sledmap
	compile app rustc --edition 2021 -g lines/flow/statements.rs
	quietly sledmap record -- ./app
	equal "$(status_of statements.rs "$guard")" ran
	EXACT=1 holds_to_comments statements.rs
}

@test "Rust: commas, braces and bars that are not what they seem" {
	need_rust
	built_holds shapes.rs "rustc --edition 2024 -A warnings" "rustc --edition 2024 -A warnings -O"
}

@test "a match of Rust's ran if a pattern was tried" {
	need_rust
	cat >slices.rs <<-'END'
		fn describe(items: &[i32]) {
		    match items {
		        [] => return,
		        [first, ..] => println!("{first}"),
		    }
		}
		fn main() { describe(std::hint::black_box(&[])) }
	END
	rustc -g slices.rs -o app
	quietly sledmap record -- ./app
	equal "$(status_of slices.rs 2) $(status_of slices.rs 3) $(status_of slices.rs 4)" "ran ran never-ran"
}

@test "at -O0 each line has the status that llvm-cov gives it" {
	local cov=llvm-cov${CLANG#clang} profdata=llvm-profdata${CLANG#clang}
	need "$cov" llvm-19
	for source in statements.c excluded.c operands.c; do
		compile app "$CLANG" -O0 -g "lines/flow/$source"
		compile covered "$CLANG" -fprofile-instr-generate -fcoverage-mapping "lines/flow/$source"
		quietly sledmap record -- ./app
		LLVM_PROFILE_FILE=counts.profraw quietly ./covered
		"$profdata" merge counts.profraw -o counts.profdata
		"$cov" export --format=lcov --instr-profile counts.profdata covered >counts.lcov
		query '.[] | [.file, .line, .status, .doubt] | @tsv' lines --all >lines.tsv
		run -0 awk -v details=/dev/stdout -v least_agreement=100 -v program="$source" \
			-f "$ROOT/tests/accuracy/lines.awk" counts.lcov lines.tsv
	done
}

build_till() {
	compile till "$CLANG" "${XRAY[@]}" lines/gate/src/main.c lines/gate/src/price.c
}

@test "lines by file have no row for the code that has no file" {
	compile app gcc -O2 -g lines/flow/statements.c
	quietly sledmap record -- ./app
	equal "$(query 'map(.lines > 0) | unique[]' coverage --lines --by file --all)" true
}

@test "lcov2 has no function that disagrees with its own lines" {
	need_rust
	compile app rustc --edition 2021 -g -O lines/flow/statements.rs
	quietly sledmap record -- ./app
	sledmap coverage --all --format lcov2 | awk -F '[:,]' '
		$1 == "FN" { first[$4] = $2; last[$4] = $3 }
		$1 == "FNDA" { called[first[$3]] += $2 }
		$1 == "DA" { hits[$2] = $3 }
		$1 == "end_of_record" {
			for (name in first) {
				held = 0
				for (line = first[name]; line <= last[name]; line++) held += (line in hits) && hits[line]
				checked++
				if (!(first[name] in hits) || !held != !called[first[name]]) { print name; failed = 1 }
			}
			delete first; delete called; delete hits
		}
		END { exit failed || checked < 20 }'
}

@test "a line that ran in part shows how many of its blocks did" {
	build_till
	quietly sledmap record -- ./till 50
	equal "$(query '.[] | select(.line == 20 or .line == 22) | "\(.status) \(.blocks_ran < .blocks)"' \
		lines --file price.c)" "$(one_a_line "ran true" "ran false")"
	quietly sledmap record -- ./till 5000
	equal "$(query '.[] | select(.line == 20) | .blocks - .blocks_ran' lines --file price.c)" 0
}

@test "why tells the status of a line from that of the function around it" {
	compile app "$CLANG" -O2 -g lines/flow/nested_tests.c
	quietly sledmap record -- ./app
	contains "$(sledmap why nested_tests.c:19 2>&1)" "line 19 itself: never-ran"
	contains "$(sledmap why nested_tests.c:20 2>&1)" "line 20 itself: ran"
	contains "$(sledmap why nested_tests.c:999 2>&1)" "line 999 has no code of this function"
	lacks "$(sledmap why nested_tests.c:15 2>&1)" "note: line"
}

@test "lines join across runs and binaries, and --run and --status narrow them" {
	build_till
	compile plain gcc -O2 -g lines/gate/src/main.c lines/gate/src/price.c
	quietly sledmap record --tag guest -- ./till 50
	quietly sledmap record --tag member -- ./plain 50 member
	equal "$(status_of price.c 12 till) $(status_of price.c 12 till plain)" "never-ran ran"
	equal "$(status_of price.c 12 --run tag:member)" ran
	equal "$(query 'map(.line) | . == unique' lines till plain --file price.c)" true
	equal "$(query 'map(select(.line == 8 or .line == 12).line) | join(" ")' lines till plain --status never-ran)" 8
}

@test "the lines of an older version of a file are left out, not mixed in" {
	cp "$FIXTURES"/lines/gate/src/* .
	"$CLANG" -O2 -g main.c price.c -o old
	quietly sledmap record -- ./old 50 member
	sed -i '1i // Four\n// more\n// lines\n// here.' price.c
	"$CLANG" -O2 -g main.c price.c -o new
	touch -d yesterday old
	quietly sledmap record -- ./new 50
	statuses() { query 'map("\(.line) \(.status)") | join(", ")' lines --file price.c "$@"; }
	equal "$(statuses old new)" "$(statuses new)"
	contains "$(sledmap lines old new 2>&1)" "built from other versions"
}

@test "an XRay log proves the lines that lead to a logged call, and doubts the rest" {
	build_till
	record_log log ./till 50
	equal "$(status_of main.c 7) $(status_of main.c 9) $(status_of price.c 12)" "ran ran maybe-ran"
}

@test "without source, only silent calls and silent functions are never-ran" {
	mkdir src && cp "$FIXTURES"/lines/gate/src/* src
	"$CLANG" -O2 -g src/*.c -o till
	rm -r src
	quietly sledmap record -- ./till 50
	equal "$(status_of price.c 12) $(status_of price.c 13) $(status_of price.c 22)" "never-ran not-seen ran"
	contains "$(sledmap lines 2>&1)" "--source-dir"
}

@test "exclusion markers leave out lines and functions, unless --all is given" {
	compile app "$CLANG" -O2 -g lines/flow/excluded.c
	quietly sledmap record -- ./app
	equal "$(query 'map(.line | select(. != 11 and . != 16)) | join(" ")' lines)" "12 15 17 23 24 25"
	equal "$(query 'map(.name) | join(" ")' functions)" main
	contains "$(sledmap coverage --lines 2>&1)" "2 functions left out by LCOV_EXCL"
	equal "$(status_of excluded.c 6 --all) $(status_of excluded.c 18 --all)" "never-ran never-ran"
}

@test "runs --ran names the tests that ran a function or a line, and so does why" {
	build_till
	quietly sledmap record --split -- sh -c \
		'SLEDMAP_TEST=guest ./till 50; SLEDMAP_TEST=member ./till 50 m; SLEDMAP_TEST=refund ./till -5'
	tests() { query 'map(.tags[]) | sort | join(" ")' runs "$@"; }
	equal "$(tests --ran discount)" "guest member refund"
	equal "$(tests --ran price.c:12), $(tests --ran src/price.c:8)" "member, refund"
	equal "$(tests --ran price.c:21)" ""
	contains "$(sledmap why discount)" "guest, member and refund"
	refuses 3 "no selected binary has code at price.c:2" runs --ran price.c:2
	refuses 3 "no function matches 'nothing'" runs --ran nothing
}
