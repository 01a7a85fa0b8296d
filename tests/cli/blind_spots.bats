#!/usr/bin/env bats
# Each program runs a function in a place that its debug info does not show. That function must
# never be never-ran, while the rest of the program still can be.

load ../helpers

# status_of NAME: its status after a complete run of ./app.
status_of() {
	query '.[].status' functions app --name "$1"
}

# mixed DEBUG_FLAG [FLAG...]: records a program whose second file has other debug info.
mixed() {
	local debug=$1
	shift
	compile main.o "$CLANG" -O2 -g "$@" -c blind_spots/main.c
	compile elsewhere.o "$CLANG" -O2 "$debug" "$@" -c blind_spots/elsewhere.c
	"$CLANG" -O2 "$@" main.o elsewhere.o -o app
	said=$(sledmap index app 2>&1)
	sledmap record -- ./app
}

@test "with full debug info, a copy in another unit is seen to run" {
	mixed -g
	contains "$said" "debug info: full"
	equal "$(status_of from_header) $(status_of idle)" "ran never-ran"
}

@test "a unit without DWARF may hold any function of a header" {
	mixed -g0
	contains "$said" "no DWARF for 1 function, such as elsewhere"
	equal "$(status_of from_header) $(status_of idle)" "not-seen never-ran"
}

@test "code without DWARF casts no doubt unless it ran" {
	compile elsewhere.o "$CLANG" -O2 -c blind_spots/elsewhere.c
	compile app "$CLANG" -O2 -g blind_spots/idle_user.c "$PWD/elsewhere.o"
	contains "$(sledmap index app 2>&1)" "no DWARF for 1 function"
	sledmap record -- ./app
	equal "$(query '.[] | "\(.status) \(.inlined_copies)"' functions app --name from_header)" "never-ran null"
}

@test "what gcc inlined in a thunk is in doubt when the thunk ran" {
	compile app g++ -O2 -g blind_spots/thunk.cc
	sledmap record -- ./app
	lacks "$(status_of count)" never-ran
}

@test "a unit with line tables only leaves its own functions and the headers' in doubt" {
	mixed -gline-tables-only
	contains "$said" "only line tables for 1 unit"
	equal "$(query '[.[].inlined_copies] | tostring' functions app --name from_header --name elsewhere)" "[null,null]"
	equal "$(status_of from_header) $(status_of idle)" "ran never-ran"
}

@test "a unit without DWARF is a blind spot even if it only constructs a global object" {
	compile global.o "$CLANGXX" -O2 -c blind_spots/global.cc
	compile app "$CLANG" -O2 -g blind_spots/main.c blind_spots/elsewhere.c "$PWD/global.o"
	contains "$(sledmap index app 2>&1)" "no DWARF for 1 function, such as _GLOBAL__sub_I_global.cc"
	equal "$(query '[.[].inlined_copies] | tostring' functions app --name from_header --name '_GLOBAL_*')" "[null]"
}

@test "under LTO a unit without DWARF may hold any function at all" {
	need ld.lld lld
	for kind in full thin; do
		mixed -g0 "-flto=$kind" -fuse-ld=lld -Wno-unused-command-line-argument
		lacks "$(status_of exported_helper)" never-ran
		equal "$(status_of idle)" not-seen
	done
}

@test "a missing or stale .dwo file is a blind spot" {
	"$CLANG" -O2 -g -gsplit-dwarf -c "$FIXTURES"/blind_spots/{main,elsewhere}.c
	"$CLANG" main.o elsewhere.o -o app
	cp main.dwo elsewhere.dwo
	contains "$(sledmap index app 2>&1)" "cannot read the split DWARF of 1 unit, such as elsewhere.dwo"
	sledmap record -- ./app
	equal "$(status_of from_header) $(status_of idle)" "not-seen never-ran"
}

@test "a nodebug function may hold its unit's statics" {
	compile app "$CLANG" -O2 -g blind_spots/nodebug.c
	sledmap record -- ./app
	equal "$(status_of helper)" not-seen
}

@test "the copies in a twin that the linker folded are kept" {
	need ld.lld lld
	for build in "$CLANG -fuse-ld=lld" "$CLANG -fuse-ld=gold" "g++ -xc++ -fno-ipa-icf -fuse-ld=lld"; do
		# shellcheck disable=SC2086 # several words
		compile app $build -O2 -g -ffunction-sections -Wl,--icf=all blind_spots/twins.c
		contains "$(sledmap index app 2>&1)" "debug info: full"
		sledmap record -- ./app
		equal "$(query '[.[] | "\(.line) \(.status)"] | join(", ")' functions app --name '*_twin' --name '*_helper')" \
			"4 maybe-ran, 10 maybe-ran, 16 maybe-ran, 21 maybe-ran"
		equal "$(status_of idle)" never-ran
		twin=$(query '.[0].address' functions app --name first_twin)
		contains "$(query '.[-1] | [.name] + .folded_with | sort | join(" ")' lookup app "$twin")" " second_twin"
	done
}

@test "a folded twin whose symbol was discarded leaves what it inlined in doubt" {
	need ld.lld lld
	compile app "$CLANG" -O2 -g -ffunction-sections -fuse-ld=lld -Wl,--icf=all,--discard-all blind_spots/twins.c
	sledmap record -- ./app
	lacks "$(status_of second_helper)" never-ran
	equal "$(status_of idle)" never-ran
}

@test "a function that gcc says it inlined, and has no copy, is in doubt" {
	compile app gcc -O2 -g blind_spots/constant.c
	sledmap record -- ./app
	equal "$(query '.[] | .doubt' functions app --name next)" vanished
	equal "$(status_of idle)" never-ran
}

@test "what gcc inlined in a function that it merged with another is in doubt" {
	compile app gcc -O2 -g blind_spots/twins.c
	contains "$(sledmap index app 2>&1)" "build with -fno-ipa-icf"
	sledmap record -- ./app
	lacks "$(status_of second_helper)" never-ran
	equal "$(status_of idle)" never-ran
}

@test "merged instances that the DWARF cannot be matched to are no code without DWARF" {
	compile app g++ -O2 -g blind_spots/instances.cc
	contains "$(sledmap index app 2>&1)" "debug info: full"
	equal "$(query '[.[].reach] | join(" ")' functions app --name '*orphan*')" "unreachable unreachable"
}

@test "start-up code, the runtimes and the static libraries of the toolchain spoil nothing" {
	need ld.lld lld
	for build in "$CLANGXX -fxray-instrument" "$CLANGXX -fxray-instrument -fuse-ld=lld" "$CLANGXX -fsanitize=address" \
		"$CLANGXX -fsanitize=thread" "g++ -fsanitize=address" "g++ -static" "g++ -static-libstdc++ -static-libgcc"; do
		# shellcheck disable=SC2086 # several words
		compile app $build -O2 -g debug_info/shapes.cc debug_info/other.cc
		contains "$(sledmap index app 2>&1)" "debug info: full"
		equal "$(query '[.[] | select(.file // "" | contains("/fixtures/") | not) | .name] | tostring' functions app)" "[]"
	done
}

@test "Rust's library and the crates it is built from spoil nothing" {
	need_rust
	compile_rust app debug_info/words.rs
	contains "$(sledmap index app 2>&1)" "debug info: full"
	equal "$(query '[.[].file | sub(".*/"; "")] | unique | tostring' functions app)" '["words.rs"]'
}

@test "a Rust shim is found by the name that it is listed under" {
	need_rust
	compile app rustc -g -O -C symbol-mangling-version=v0 debug_info/words.rs
	sledmap index app
	query '.[].name | select(endswith("{shim:vtable#0}"))' functions --all app >shims
	[[ -s shims ]]
	while IFS= read -r shim; do
		lacks "$(sledmap why --all "$shim")" not-in-binary
	done <shims
}

@test "damaged DWARF is noted, and leaves every function in doubt" {
	compile whole "$CLANG" -O2 -g blind_spots/main.c blind_spots/elsewhere.c
	for section in info abbrev line str_offsets; do
		objcopy --dump-section ".debug_$section=bytes" whole
		truncate -s $(($(wc -c <bytes) / 3)) bytes
		objcopy --update-section ".debug_$section=bytes" -R .note.gnu.build-id whole app
		contains "$(sledmap index app 2>&1)" "its DWARF is damaged"
		equal "$(query '[.[].inlined_copies] | unique | tostring' functions app)" "[null]"
	done
}
