#!/usr/bin/env bats
# One place in the source may stand for several calls, and a macro for one that no text shows.

load ../helpers

SPELLED=$FIXTURES/proof/spelled

# expect_nothing_dead COMPILER ARGUMENT...: functions named ran_ are listed, and none is never-ran.
expect_nothing_dead() {
	rm -rf .sledmap
	"$@" -g -o app
	sledmap record -- ./app
	equal "$*: $(query 'map(select(.name | test("^(\\w+::)?ran_")).status) | length > 0 and all(. != "never-ran")' functions)" \
		"$*: true"
}

@test "C: pasted names, unread macros and peeled loops" {
	local file compiler
	for file in "$SPELLED"/*.c; do
		for compiler in gcc "$CLANG"; do
			expect_nothing_dead "$compiler" -O2 "$file"
		done
	done
}

@test "C++: what one instance or overrider left says nothing of another" {
	local file compiler
	for file in "$SPELLED"/*.cc; do
		for compiler in g++ "$CLANGXX"; do
			expect_nothing_dead "$compiler" -O2 -std=c++17 "$file"
		done
	done
}

@test "Rust: an argument that a macro uses twice" {
	need_rust
	expect_nothing_dead rustc -O "$SPELLED/both_arms.rs"
}

@test "gcc: a function that was inlined, though only the command line names it" {
	printf '#include "victim.h"\nint main(void) { return HASH(1); }\n' >defined.c
	cp "$SPELLED/victim.h" .
	expect_nothing_dead gcc -O2 '-DHASH(x)=ran_fold(x)' defined.c
}

@test "a macro that only a library's header uses" {
	need /usr/include/stb/stb_ds.h libstb-dev
	cp "$SPELLED/victim.h" .
	printf '%s\n' '#include "victim.h"' '#define STBDS_FREE(context, p) ran_fold(1)' \
		'#define STBDS_REALLOC(context, p, size) 0' '#include <stb/stb_ds.h>' \
		'int main(void) { static long cells[8]; long *array = cells + 7; arrfree(array); }' >hook.c
	expect_nothing_dead "$CLANG" -O2 -w hook.c
}

@test "a call in a clause of OpenMP" {
	cp "$SPELLED/victim.h" .
	printf '%s\n' '#include "victim.h"' 'int (*volatile kept)(int) = ran_fold;' 'int main(void) {' \
		'#pragma omp parallel num_threads(1 + ran_fold(1))' 'puts("one"); }' >clause.c
	expect_nothing_dead gcc -O2 -fopenmp clause.c
}
