#!/usr/bin/env bats
# What clears a silent function that could have been folded. In each program the functions named
# idle_ do not run.

load ../helpers

CLEARED=$FIXTURES/proof/cleared

# expect_idle FUNCTIONS COMPILER ARGUMENT...: these are never-ran, and no others.
expect_idle() {
	rm -rf .sledmap
	"${@:2}" -O2 -g -o app
	sledmap record -- ./app
	equal "$(query 'map(.name) | sort | join(" ")' never-ran)" "$1"
}

@test "no folded call goes through a table that can change, or an address that was handed over" {
	local build
	for build in gcc "$CLANG" "$CLANG -fpseudo-probe-for-profiling"; do
		# shellcheck disable=SC2086
		expect_idle "idle_handed_over idle_in_local_table idle_in_table" \
			$build "$CLEARED"/{tables,keeper}.c
	done
}

@test "a silent first statement counts behind an assertion or a macro, and on a shared line" {
	local build
	for build in "gcc -flto" "$CLANG"; do
		# shellcheck disable=SC2086
		expect_idle "idle_after_assertion idle_after_macro idle_before_field idle_giving_function idle_on_one_line idle_thrice" \
			$build "$CLEARED/openings.c"
	done
}

@test "a function that gcc merged casts doubt only on what its source leads to" {
	expect_idle "idle_host idle_small" gcc "$CLEARED/merged.c"
}

@test "what ran in the place of a twin is not ran, nor what is inlined in it" {
	gcc -Os -g "$CLEARED/twins.c" -o app
	sledmap record -- ./app
	equal "$(query 'map(select(.name | test("idle_")).status) | join(" ")' functions)" \
		"maybe-ran maybe-ran maybe-ran"
}

@test "a constructor is cleared with the declaration that calls it" {
	expect_idle "Counter::Counter(int)" "$CLANGXX" "$CLEARED/constructed.cc"
}

@test "a function that begins with an operator or a constructor leaves a trace" {
	expect_idle "idle_user()" "$CLANGXX" "$CLEARED/implicit.cc"
	# Only an instance without a record is in doubt.
	equal "$(query '.[].reasons[] | select(.code == "vanished") | .ground' why '*idle_report*')" other-instance
}

# expect_doubted COMPILER ARGUMENT...: the functions named ran_ are maybe-ran.
expect_doubted() {
	rm -rf .sledmap
	"$@" -g -o app
	sledmap record -- ./app
	equal "${*: -1}: $(query 'map(select(.name | test("(^|[ :])ran_")).status) | unique | join(" ")' functions)" \
		"${*: -1}: maybe-ran"
}

@test "C: none of this clears a function whose call was folded" {
	local file
	for file in "$CLEARED"/folded/*.c; do
		expect_doubted "$CLANG" -O2 "$file"
	done
}

@test "C++: a trace counts only if every call of the function would leave it" {
	local file
	for file in "$CLEARED"/folded/*.cc; do
		expect_doubted "$CLANGXX" -O2 "$file"
	done
}

@test "gcc: nor is a function cleared whose call the source hides" {
	local name
	for name in cleanup macro_parameters pasted_callee unread_test; do
		expect_doubted gcc -O2 -flto "$CLEARED/folded/$name.c"
	done
	expect_doubted gcc -O2 "$CLEARED/renamed_caller.c"
	expect_doubted gcc -O2 -flto "$CLEARED/weak_pragma.c"
	for name in declared_pure expanded_pack fold_expression one_line static_by_object; do
		expect_doubted g++ -O2 "$CLEARED/folded/$name.cc"
	done
}

@test "Rust: a trace counts only if every call of the function would leave it" {
	need_rust
	expect_doubted rustc -O "$CLEARED/folded/early_argument.rs"
	expect_doubted rustc -O "$CLEARED/folded/other_target.rs"
}
