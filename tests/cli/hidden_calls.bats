#!/usr/bin/env bats
# A function that ran is not never-ran, however the source hides its call or its head.

load ../helpers

# Records ./app, and expects these functions to be never-ran, and no others.
never_ran_is() {
	rm -rf .sledmap
	sledmap record -- ./app
	equal "$(query 'map(.name | sub("[(].*"; "")) | sort | join(" ")' never-ran)" "$1"
}

# in_each_c_build FILE FUNCTIONS
in_each_c_build() {
	local build
	for build in "gcc -O2" "$CLANG -O2" "$CLANG -O2 -fpseudo-probe-for-profiling"; do
		$build -g "$FIXTURES/proof/hidden/$1" -o app
		never_ran_is "$2"
	done
}

in_each_cxx_build() {
	local build
	for build in g++ "$CLANGXX" "$CLANGXX -fpseudo-probe-for-profiling"; do
		$build -O2 -g -std=c++20 "$FIXTURES/proof/hidden/$1" -o app
		never_ran_is "$2"
	done
}

@test "C: a body is followed though a macro or an #if changes its head" {
	in_each_c_build heads.c idle_unnamed
}

@test "C: constructors, aliases, pasted names and included statements" {
	in_each_c_build calls.c idle_unnamed
}

@test "C: callbacks of the C library that the compiler folds" {
	in_each_c_build callbacks.c idle_unnamed
}

@test "C: a folded call through a pointer reaches only functions that take its arguments" {
	in_each_c_build pointers.c idle_fill
}

# Each is a program of its own, since one call through a pointer would cast the doubt for all.
@test "C: a folded call is found however its callee and its arguments are spelled" {
	local text
	while IFS= read -r text; do
		printf 'static int up(int a, int b) { return a + b; }\n%b\n' "$text" >spelled.c
		gcc -O2 -g -w spelled.c -o app
		never_ran_is "" || { cat spelled.c && false; }
	done <<-'END'
		int main(void) { return (up)(1, -1); }
		int main(void) { return (sizeof(int) ? up : 0)(1, -1); }
		int main(void) { int (*p)() = up; return p(1, -1); }
		int main(void) { void *p = up; return ((int (*)(int, int, int))p)(1, -1, 0); }
		static const struct { int (*add)(int, int); } api = { up };\n#define add api.add\nint main(void) { return add(1, -1); }
		#define PAIR 1, -1\n#define CALL(x) up(x)\nint main(void) { return CALL(PAIR); }
		#define PAIR 1, -1\nint main(void) { return up(PAIR); }
		#define LIST X(0)\nint main(void) { int sum = 0;\n#define X(a) sum += a;\nLIST\n#undef X\n#define X(a) sum += up(a, a);\nLIST\nreturn sum; }
	END
}

@test "C: why and the report explain a silent copy in an arm that gcc merged" {
	gcc -O2 -g "$FIXTURES/proof/hidden/shared_arm.c" -o app
	sledmap record -- ./app
	equal "$(query '.[].reasons[] | select(.code == "vanished") | .ground' why complain)" merged
	sledmap coverage --format html -o report.html
}

@test "C: a macro that is defined anew casts no doubt from the uses above it" {
	for compiler in gcc "$CLANG"; do
		"$compiler" -O2 -g "$FIXTURES/proof/hidden/redefined.c" -o app
		never_ran_is "idle_second idle_user"
	done
}

@test "C: what only declares or defines a function does not call it" {
	in_each_c_build declared.c "idle_decimal idle_declared idle_namesake"
}

@test "C: a function that returned went past all its calls, even a silent one" {
	in_each_c_build threaded.c idle_unnamed
}

@test "C: digraphs, and a NUL in a comment" {
	in_each_c_build digraphs.c idle_unnamed
	{ printf '/* \0 */ '; cat "$FIXTURES/proof/hidden/digraphs.c"; } >nul.c
	"$CLANG" -O2 -g nul.c -o app
	never_ran_is idle_unnamed
}

@test "C++: what the standard library calls, and declarations that look like others" {
	in_each_cxx_build library.cc idle_unnamed
}

@test "C++: a silent copy or pseudo-probe does not speak for a path that was left empty" {
	in_each_cxx_build emptied.cc idle_find
}

@test "C++: a coroutine that was called is not never-ran, though its body did not start" {
	"$CLANGXX" -O2 -g -std=c++20 "$FIXTURES/proof/hidden/unresumed.cc" -o app
	sledmap record -- ./app
	equal "$(query '.[].status' functions --name called)" maybe-ran
}

@test "C++: aliases, addresses of members, arguments of templates, and the order of an assignment" {
	g++ -O2 -g -std=c++20 "$FIXTURES/proof/hidden/aliases.cc" -o app
	never_ran_is idle_offset
}

@test "C++: gold folds two instances that gcc describes by one name" {
	g++ -O1 -g -ffunction-sections -fuse-ld=gold -Wl,--icf=all "$FIXTURES/proof/hidden/lambdas.cc" -o app
	sledmap record -- ./app
	equal "$(query 'map(.status) | unique | .[]' functions --name 'print_*')" maybe-ran
}

@test "gcc's LTO: the prototype of a function in a library is no function" {
	printf 'int puts(const char *);\nint main(void) { return puts("x") < 0; }\n' >declared.c
	gcc -O2 -g -flto declared.c -o app
	never_ran_is ""
}

@test "Rust: a guard, or the target of an assignment, does not rule out what is beside it" {
	need_rust
	compile app rustc --edition 2021 -O -g proof/hidden/order.rs
	never_ran_is "order::idle_guard order::idle_offset"
}

@test "Rust: a test that was folded whole called the library of its package" {
	need_rust
	mkdir -p shop/{src,tests}
	printf 'pub fn double(x: u32) -> u32 { x * 2 }\npub fn idle(x: u32) -> u32 { x * 3 }\n' >shop/src/lib.rs
	printf '#[test]\nfn doubles() { assert_eq!(shop::double(2), 4); }\n' >shop/tests/it.rs
	printf '#[test]\nfn unit() {}\n' >>shop/src/lib.rs
	cd shop
	rustc -O -g --crate-type lib --crate-name shop src/lib.rs
	rustc -O -g --test src/lib.rs -o unit
	rustc --edition 2021 -O -g --test tests/it.rs --extern shop=libshop.rlib
	sledmap record -- sh -c './unit && ./it'
	equal "$(query 'map(.name | sub(".*::"; "")) | join(" ")' never-ran)" idle
}

@test "C++: members of a class that a macro opens" {
	in_each_cxx_build opened.cc idle_unnamed
}

@test "C++: initialisers that the compiler ran, with the calls that it kept" {
	in_each_cxx_build evaluated.cc idle_setter
	contains "$(sledmap why set_level)" maybe-ran
}

@test "C++: a variable hides a function, and a prototype calls none" {
	in_each_cxx_build locals.cc "idle_declared idle_hidden"
}

@test "C++: a function that ran only in its thunk" {
	local build
	for build in g++ "g++ -flto -flto-partition=max" "$CLANGXX"; do
		$build -O2 -g "$FIXTURES/proof/hidden/thunks.cc" -o app
		never_ran_is ""
		sledmap functions --name '*Box::size*' --format jsonl >rows
		equal "$(jq -r .status rows)" ran
	done
}

@test "gcc's LTO: initialisers that it merged cast doubt only on what they call" {
	g++ -O2 -g -flto "$FIXTURES"/proof/hidden/start_up*.cc -o app
	contains "$(nm app)" _sub_I_65535
	lacks "$(sledmap index app 2>&1)" "with -g"
	never_ran_is idle_report
	contains "$(sledmap why load_plugins)" maybe-ran
}

@test "gcc's LTO: a function and the part that it split off are one row" {
	g++ -O2 -g -flto -flto-partition=max "$FIXTURES/proof/hidden/split.cc" -o app
	contains "$(nm app)" .part.0.lto_priv
	never_ran_is fail
}

@test "C++: each instance of a template has its own lambdas" {
	"$CLANGXX" -O2 -g "$FIXTURES/proof/hidden/instances.cc" -o app
	sledmap record -- ./app
	equal "$(query '.[].reasons[] | select(.code == "vanished") | .ground' why 'with_cleanup<char>*operator*')" \
		other-instance
}

@test "C++: gcc merged a member into its namesake in another class" {
	g++ -O2 -g -ffunction-sections -Wl,--gc-sections "$FIXTURES/proof/hidden/namesakes.cc" -o app
	never_ran_is Reader::report
	equal "$(query 'map(.status) | join(" ")' functions --name '*er::count*')" "maybe-ran maybe-ran"
	sledmap why '*er::count*' | grep -q 'merged .*in the place of another function'
}

@test "C++: a template may be folded for one type, though it prints for another" {
	"$CLANGXX" -O2 -g "$FIXTURES/proof/hidden/policy.cc" -o app
	never_ran_is "announce idle_printing"
	equal "$(query '.[].status' functions --name 'announce(int)')" maybe-ran
}

@test "a header's function that is silent in a library may be folded in the program" {
	local hidden=$FIXTURES/proof/hidden
	"$CLANG" -O2 -g -shared -fPIC "$hidden/shared.c" -o libshared.so
	"$CLANG" -O2 -g "$hidden/shared_user.c" -L. -lshared -Wl,-rpath,"$PWD" -o app
	never_ran_is "idle_in_header idle_in_library"
	contains "$(sledmap why folded_in_program)" "Another selected binary may have folded a call"
	equal "$(query '.[] | select(.line == 6) | .status' lines --file shared.h)" maybe-ran
}

@test "a header's function may be folded in the unit that defines what it calls" {
	local hidden=$FIXTURES/proof/hidden
	"$CLANG" -O2 -g "$hidden/wrapped.c" "$hidden/wrapped_user.c" -o app
	never_ran_is "idle_drop list_drop"
	"$CLANG" -O0 -g -c "$hidden/wrapped_user.c"
	"$CLANG" -O2 -g "$hidden/wrapped.c" wrapped_user.o -o app
	never_ran_is "idle_drop list_drop"
	"$CLANG" -O2 -g -shared -fPIC "$hidden/wrapped.c" -o libwrapped.so
	"$CLANG" -O2 -g "$hidden/wrapped_user.c" -L. -lwrapped -Wl,-rpath,"$PWD" -o app
	never_ran_is "idle_drop list_drop"
}

@test "Rust: procedural macros, and files that left no code" {
	need_rust
	rustc --edition 2021 --crate-type proc-macro "$FIXTURES/proof/hidden/crate/macros.rs"
	rustc --edition 2021 -O -g --extern macros=libmacros.so --crate-name shop \
		"$FIXTURES/proof/hidden/crate/main.rs" -o app
	never_ran_is shop::idle_unnamed
}

@test "C: a silent call proves nothing of code that a macro or a loop reaches without it" {
	local build
	for build in gcc "$CLANG"; do
		$build -O2 -g -w "$FIXTURES/proof/hidden/control.c" -o app
		never_ran_is idle_print
	done
}

@test "C++: a folded call is found through namespaces, friends, using and macros" {
	in_each_cxx_build lookup.cc idle_print
}

@test "Rust: a folded call is found behind blocks in heads, aliases, traits and Deref" {
	need_rust
	rustc --edition 2021 -O -g -A warnings "$FIXTURES/proof/hidden/lookup.rs" -o app
	sledmap record -- ./app
	# The namesakes that return 0 do not run, and may be listed or not.
	equal "$(query 'map(.name | select(test("idle_|Cell<u8>|old::|Outer::behind") | not))' never-ran)" "[]"
	equal "$(query '.[].status' functions --name '*idle_print')" never-ran
}

@test "C: a merged call is followed through functions that have prototypes or namesakes" {
	"$CLANG" -O2 -g "$FIXTURES/proof/hidden/prototypes.c" -o app
	never_ran_is ""
}

@test "gcc: a test that took in the end of its guard does not show that the copy ran" {
	gcc -O2 -g "$FIXTURES/proof/hidden/guards.c" -o app
	never_ran_is ""
	equal "$(query '.[].status' functions --name idle_truncate)" maybe-ran
}

@test "C++: a merged call of an operator casts doubt on the functions that only make it" {
	"$CLANGXX" -O2 -g "$FIXTURES/proof/hidden/operators.cc" -o app
	never_ran_is idle_user
}
