#!/usr/bin/env bats
# never-ran and ran by proof: calls that leave no instruction, and the source that shows them.

load ../helpers

# The statuses of the functions that a glob names, each once.
statuses() {
	query 'map(.status) | unique | join(" ")' functions --name "$@"
}

# build COMPILER FLAG...: from a copy of the source, which a test may then move or edit.
build() {
	mkdir -p project/src
	cp "$FIXTURES"/proof/{folded.c,macros.h} project/src
	(cd project && "$@" -g src/folded.c -o ../app)
}

@test "C: no folded call is never-ran, and what no live code names is" {
	local compiler
	for compiler in "gcc -O2" "gcc -O2 -flto" "$CLANG -O2" "$CLANG -O3 -flto=thin -fuse-ld=lld"; do
		rm -rf .sledmap
		# shellcheck disable=SC2086
		build $compiler
		sledmap record -- ./app
		[[ $(statuses 'ran_*') =~ ^(maybe-ran )?ran$ ]]
		[[ $compiler == *lto* ]] || equal "$(statuses 'idle_*')" never-ran
	done
}

@test "an unoptimised build leaves no doubt, even without its source" {
	local compiler
	for compiler in gcc "$CLANG"; do
		rm -rf .sledmap
		build "$compiler" -O0
		rm -r project
		sledmap record -- ./app
		equal "$(statuses 'ran_*') $(statuses 'idle_*')" "ran never-ran"
	done
}

@test "why names the call that may have been folded" {
	build "$CLANG" -O2
	sledmap record -- ./app
	local line
	line=$(grep -n 'ran_logging_nothing(settings' project/src/folded.c | cut -d: -f1)
	contains "$(sledmap why ran_logging_nothing)" "The call at folded.c:$line may have run"
	contains "$(sledmap why ran_logging_nothing)" -fpseudo-probe-for-profiling
}

@test "pseudo-probes show the calls that left no instruction" {
	build "$CLANG" -O2 -fpseudo-probe-for-profiling
	sledmap record -- ./app
	equal "$(statuses 'ran_*' --exclude ran_for_no_result) $(statuses 'idle_*')" "ran never-ran"
	lacks "$(statuses ran_for_no_result)" never-ran
	# No debug info is left of this one.
	equal "$(statuses apply)" ran
}

@test "without source a function that could be folded is not-seen, until source is added" {
	local compiler
	for compiler in "gcc -flto -fvisibility=default -rdynamic" "$CLANG"; do
		rm -rf .sledmap moved
		# shellcheck disable=SC2086
		build $compiler -O2
		mv project moved
		contains "$(sledmap record -- ./app 2>&1)$(sledmap never-ran 2>&1)" --source-dir
		equal "$(query '.[] | "\(.status) \(.doubt)"' functions --name idle_and_unnamed)" "not-seen no-source"
		lacks "$(statuses 'ran_*')" never-ran
		rm app
		contains "$(sledmap index --source-dir moved app 2>&1)" "added 2 source files"
		equal "$(statuses idle_and_unnamed)" never-ran
		lacks "$(statuses 'ran_*')" never-ran
		sledmap check
	done
}

@test "--path-map finds source, and so does the debug info's own copy" {
	build "$CLANG" -O2
	mv project moved
	sledmap record --path-map "$PWD/project=moved" -- ./app
	equal "$(statuses idle_and_unnamed)" never-ran
	rm -r .sledmap
	cat "$FIXTURES"/proof/macros.h <(grep -v macros.h "$FIXTURES/proof/folded.c") >whole.c
	"$CLANG" -O2 -g -gdwarf-5 -gembed-source whole.c -o app
	rm whole.c
	sledmap record -- ./app
	equal "$(statuses idle_and_unnamed)" never-ran
}

@test "edited source proves nothing, and nor does source that lacks a header" {
	local compiler
	for compiler in gcc "$CLANG"; do
		rm -rf .sledmap
		build "$compiler" -O2
		sed -i 's/ran_as_a_wrapper(NULL);//' project/src/folded.c
		touch -d '+1 hour' project/src/folded.c
		contains "$(sledmap index app 2>&1)" "edited since the build"
		sledmap record -- ./app
		lacks "$(statuses 'ran_*')" never-ran
	done
	rm -r .sledmap
	build "$CLANG" -O2
	rm project/src/macros.h
	sledmap record -- ./app
	equal "$(statuses ran_through_a_macro)" not-seen
	contains "$(sledmap why ran_through_a_macro)" "It includes macros.h, which was not found."
}

@test "a header is found in the one directory below the root that has it" {
	mkdir -p project/{src,out/include}
	cp "$FIXTURES/proof/folded.c" project/src
	cp "$FIXTURES/proof/macros.h" project/out/include
	(cd project && gcc -O2 -g -Iout/include src/folded.c -o ../app)
	sledmap record -- ./app
	equal "$(statuses 'idle_*')" never-ran
	cp -a project/out project/other
	rm -r .sledmap
	sledmap record -- ./app
	contains "$(statuses 'idle_*')" not-seen
}

@test "source with CRLF and a byte order mark gives the same verdicts" {
	build "$CLANG" -O2
	sledmap record -- ./app
	local clean
	clean=$(query 'map("\(.name) \(.status)") | sort' functions)
	rm -r .sledmap
	sed -i '1s/^/\xef\xbb\xbf/; s/$/\r/' project/src/*
	(cd project && "$CLANG" -O2 -g src/folded.c -o ../app)
	sledmap record -- ./app
	equal "$(query 'map("\(.name) \(.status)") | sort' functions)" "$clean"
}

@test "text that only looks like a local type is read to its end" {
	printf '%s\n' '#define IGNORED(text)' 'int main(void) { IGNORED(struct < = > {};) return 0; }' >odd.c
	gcc -O2 -g odd.c -o app
	timeout 60 sledmap record -- ./app
	equal "$(statuses main)" ran
}

@test "--source-dir must be a directory" {
	refuses 2 "--source-dir nowhere: no such directory" index --source-dir nowhere "$(command -v true)"
}

@test "C++: constructors, destructors, operators and virtual calls are called without a name" {
	local compiler
	for compiler in g++ "$CLANGXX"; do
		rm -rf .sledmap
		compile app "$compiler" -O2 -g proof/folded.cc
		sledmap record -- ./app
		[[ $(statuses '*RanPoint*') =~ ^maybe-ran( ran)?$ && $(statuses ran_virtually) =~ ^(maybe-)?ran$ ]]
		equal "$(statuses '*IdleCounter*')" never-ran
	done
}

# Neither wrong verdict, for a program whose functions are named by what they do.
has_no_wrong_verdict() {
	lacks "$(statuses '*ran_*')" never-ran
	[[ " $(statuses '*idle_*') " != *" ran "* ]]
}

@test "C++: code that the optimiser merged gets no wrong verdict" {
	local compiler
	for compiler in "g++ -O2" "g++ -Os" "$CLANGXX -O2" "$CLANGXX -O2 -fpseudo-probe-for-profiling"; do
		rm -rf .sledmap
		# shellcheck disable=SC2086
		compile app $compiler -g proof/merged.cc
		sledmap record -- ./app
		equal "$(statuses emit)" ran
		has_no_wrong_verdict
	done
}

@test "C: nor do the like arms of a test that gcc dropped" {
	local level
	for level in -O2 -Os; do
		rm -rf .sledmap
		compile app gcc $level -g proof/arms.c
		sledmap record -- ./app
		contains "$(statuses '*ran_*')" ran
		has_no_wrong_verdict
	done
}

@test "gcc: a helper is not never-ran where a twin of its caller did its work" {
	local flags
	for flags in -O2 "-O2 -flto"; do
		rm -rf .sledmap
		# shellcheck disable=SC2086 # several flags
		compile app gcc $flags -g proof/helpers.c
		sledmap record -- ./app
		equal "$(statuses main)" ran
		has_no_wrong_verdict
	done
}

@test "a function in a table is not never-ran where its callback or its stores were folded" {
	local compiler
	for compiler in gcc "$CLANG"; do
		rm -rf .sledmap
		compile app "$compiler" -O2 -g proof/table.c
		sledmap record -- ./app
		equal "$(statuses main)" ran
		has_no_wrong_verdict
	done
}

@test "why says that the code which ran may have been hoisted, and what would settle it" {
	compile app gcc -O2 -g perf/hoisted.c
	sledmap record -- ./app
	sledmap why spread | grep -q 'moved .*above the call.*-O0 would settle it'
}

@test "C++: a call in a silent arm, or under sizeof, casts no doubt" {
	compile app g++ -O2 -g proof/narrowed.cc
	sledmap record -- ./app
	equal "$(statuses idle_in_a_silent_arm) $(statuses idle_unevaluated)" "never-ran never-ran"
	has_no_wrong_verdict
}

@test "C++: a folded call casts doubt on what lookup can find, and on no namesake" {
	local compiler
	for compiler in g++ "$CLANGXX"; do
		rm -rf .sledmap
		compile app "$compiler" -O2 -g -std=c++17 proof/lookup.cc
		sledmap record -- ./app
		lacks "$(statuses '*ran_*') $(statuses 'Ran*')" never-ran
		equal "$(statuses '*idle_*') $(statuses 'IdleMeter::*' --exclude '*::IdleMeter*')" "never-ran never-ran"
	done
}

@test "C++: a guessed target, a replaced destructor and a macro's initialiser are not never-ran" {
	local build
	for build in g++ "$CLANGXX" "$CLANGXX -fpseudo-probe-for-profiling"; do
		rm -rf .sledmap
		# shellcheck disable=SC2086 # a compiler and its flag
		compile app $build -O2 -g proof/unseen_calls.cc
		sledmap record -- ./app
		lacks "$(statuses '*ran_*') $(statuses 'RanLeaf::*')" never-ran
		equal "$(statuses idle_case)" never-ran
	done
}

@test "C++: a call is found on any line of its statement" {
	compile app g++ -O2 -g proof/long.cc
	sledmap record -- ./app
	equal "$(statuses idle_behind_long_call)" never-ran
}

@test "a library's own headers are read, though the system has their names" {
	cp -r "$FIXTURES/proof/vendored" .
	"$CLANG" -O2 -g -Ivendored vendored/main.c -o app
	sledmap record -- ./app
	equal "$(statuses ran_through_own_header)" maybe-ran
}

@test "a namespace that a macro opens is no part of the code around it" {
	{
		yes '#undef A' | head -200000
		echo '#define OPEN namespace inner { int x; }'
		echo 'int main() {}'
	} >macros.cc
	g++ -g macros.cc -o app
	timeout 20 sledmap record -- ./app
	equal "$(statuses main)" ran
}

@test "random programs get no wrong verdict where the optimiser merges, moves and folds" {
	need python3
	[[ -z ${SANITIZED:-} ]] || skip "too slow under the sanitizers"
	local random=(env SLEDMAP_BUILD="$(dirname "$(command -v sledmap)")" "$ROOT/tests/accuracy/random.sh")
	"${random[@]}" 1 8 14 15 29 38 201 210 213 243 325 342 382 429 513 606 r2022 r2065
	ONLY=gcc "${random[@]}" 256 333 399 414 637 1134 2006 2035 2096 3010 3016 3020 3071 9002 9150 9177 \
		9588 11064 11138 13040 r60 r87 r98 r113 r121 r127 r143 r147 r149 r156 r1081 r3088 r3121 r3250 r3369 \
		r3423 r3428 r3435 r4062 r4076 r4178 r4261 r5057 11165+ 11375+ 13139+ r4130+ r6212+ p11 p14 p46
	ONLY=clang "${random[@]}" 1128 4001 9462 9836 11078 12047 12050 r1035 r1200 r3185 r3450 p45 p89 p274
}

@test "Rust: no test that a macro wrote, and no call through Self, is never-ran" {
	need_rust
	compile app rustc -O -g --test proof/harness.rs
	sledmap record -- ./app
	contains "$(statuses '*ran_*')" ran
	has_no_wrong_verdict
}

@test "Rust: a library and its tests leave no doubt if unoptimised, and only then" {
	need_rust
	local crate level undecided=()
	crate=$(compgen -G '/usr/share/cargo/registry/semver-1*') || skip "missing package: librust-semver-dev"
	cp -r "$crate" semver
	for level in 0 1; do
		local build=(rustc --edition 2018 --cap-lints allow -g -C "opt-level=$level" -C lto=off)
		"${build[@]}" --cfg 'feature="std"' --crate-type rlib --crate-name semver semver/src/lib.rs
		"${build[@]}" --test --extern semver=libsemver.rlib semver/tests/test_version.rs -o app
		sledmap record -- ./app
		undecided+=("$(query 'length > 0' functions --status maybe-ran,not-seen)")
	done
	equal "${undecided[*]}" "false true"
}

@test "Rust: nor does an unoptimised library of which little is linked, as in a doc test" {
	need_rust
	printf '%s\n' 'pub fn ran_choosing(a: u8) -> u8 { match a { 0 => 0, 1 => idle_same(1), _ => 2 } }' \
		'fn idle_same(a: u8) -> u8 { a }' 'pub struct Idle;' \
		'impl Clone for Idle { fn clone(&self) -> Self { Idle } }' \
		'pub fn ran_making() -> Idle { Idle }' >few.rs
	echo 'fn main() { match few::ran_choosing(0) { 0 => drop(few::ran_making()), 1 => panic!(), _ => () } }' >main.rs
	rustc -g --crate-type rlib few.rs
	rustc -g --edition 2021 --extern few=libfew.rlib main.rs -o app
	sledmap record -- ./app
	equal "$(statuses '*clone' --file few.rs) $(statuses '*idle_same')" "never-ran never-ran"
}

@test "Rust: #[inline(always)] leaves no trace even if unoptimised, and tests that were left out call nothing" {
	need_rust
	local level
	for level in 0 2; do
		compile app rustc -g -C opt-level=$level proof/forced.rs
		sledmap record -- ./app
		has_no_wrong_verdict
		contains "$(sledmap why ran_inside)" "without its #[inline(always)]"
		equal "$(statuses '*idle_*')" never-ran
	done
}

@test "Rust: the call that resumes unwinding proves nothing of the copy that it lies in" {
	need_rust
	local crate
	crate=$(compgen -G '/usr/share/cargo/registry/smallvec-1*') || skip "missing package: librust-smallvec-dev"
	cp -r "$crate" smallvec
	rustc --edition 2018 --cap-lints allow -g -C opt-level=s -C lto=thin -C symbol-mangling-version=v0 \
		--test smallvec/src/lib.rs -o app
	sledmap record -- ./app insert_many_panic
	[[ $(statuses '*PanicOnDoubleDrop*push' --tests) =~ ^(maybe-ran|never-ran)$ ]]
}

@test "Rust: a merged twin is not ran, and a vectorised closure is not never-ran" {
	need_rust
	compile app rustc -O -g proof/folded.rs
	sledmap record -- ./app
	[[ $(statuses idle_twin) =~ ^(maybe-ran|never-ran|)$ ]]
	lacks "$(statuses 'ran_twin') $(statuses 'folded::ran_total::*')" never-ran
	equal "$(statuses idle_report)" never-ran
}

@test "Rust: what a test calls is not never-ran, though the whole test was folded" {
	need_rust
	compile app rustc -O -g --test proof/folded_test.rs
	sledmap record -- ./app
	equal "$(statuses '*ran_add') $(statuses '*idle_subtract')" "maybe-ran never-ran"
}

# only_twin_ran SIDE OTHER_SIDE OTHER_LINE
only_twin_ran() {
	rm -rf .sledmap
	sledmap record -- ./app "$1"
	lacks "$(statuses "*$1_*") $(statuses "*${1^}*")" never-ran
	[[ " $(statuses "*$2*") " != *" ran "* ]]
	[[ $(query ".[] | select(.line == $3) | .status" lines --file twins.rs) != ran ]]
	local line
	line=$(grep -n "$2 closure" "$FIXTURES/proof/twins.rs" | cut -d: -f1)
	[[ $(query ".[] | select(.line == $line) | .status" functions) != ran ]]
	equal "$(statuses '*idle_unlike')" never-ran
}

@test "Rust: twins of one name, and those behind a pointer, get no wrong verdict" {
	need_rust
	local flags
	for flags in -O "-Copt-level=s -Clto -Ccodegen-units=1"; do
		# shellcheck disable=SC2086 # several flags
		compile app rustc $flags -g proof/twins.rs
		only_twin_ran left '[rR]ight' 11
		only_twin_ran right '[lL]eft' 8
	done
}

@test "Go: a folded call is not never-ran" {
	need go golang-go
	cp "$FIXTURES/proof/folded.go" .
	GOCACHE=$FIXTURE_CACHE/go go build -o app folded.go
	sledmap record -- ./app
	[[ $(statuses main.ranLoggingNothing) =~ ^(maybe-)?ran$ ]]
	[[ $(statuses main.empty.ranInWrapper) =~ ^(maybe-)?ran$ ]]
	equal "$(statuses main.idleReport)" never-ran
}

@test "a real program agrees with llvm-cov, and gets no wrong verdict" {
	need /usr/include/stb/stb_image.h libstb-dev
	[[ -z ${SANITIZED:-} ]] || skip "too slow under the sanitizers"
	SLEDMAP_BUILD=$(dirname "$(command -v sledmap)") WORKLOADS=$FIXTURE_CACHE REPORTS=$PWD MODES=probe \
		"$ROOT/tests/accuracy/accuracy.sh" images.clang
}
