#!/usr/bin/env bats
# `why --between`: the chains of hidden frames that the code has between two functions.
load ../helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	compile chain "$CLANG" "${XRAY[@]}" -fno-omit-frame-pointer code/chain.c
	sledmap index chain 2>/dev/null
}

chains() {
	query '.[] | [.frames[] | "\(.name):\(.kind)"] | "[" + join(" ") + "]"' why --between "$@"
}

@test "an inlined frame and a tail caller are named, with their lines and the jump" {
	equal "$(chains main leaf)" '[inlined:inlined tail_caller:tail-caller]'
	local lines
	lines=$(grep -n 'return tail_caller(\|return leaf(' "$FIXTURES/code/chain.c" | cut -d: -f1 | tac | xargs)
	equal "$(query '.[0].frames[].line' why --between main leaf | xargs)" "$lines"
	[[ $(query '.[0].frames[1].instruction' why --between main leaf) =~ ^(jmp|b)\  ]]
	contains "$(sledmap why --between main leaf)" 'main > inlined [inlined] > tail_caller [tail-caller] > leaf'
}

@test "each of several chains is a row" {
	equal "$(chains main shared | sort)" '[both:inlined left:inlined]
[both:inlined right:inlined]'
}

@test "a function without a sled is a hidden frame" {
	equal "$(chains main worker)" '[unlogged:no-sled]'
}

@test "either end may be inlined, and a direct call has no frames" {
	equal "$(chains inlined leaf)" '[tail_caller:tail-caller]'
	equal "$(chains main left)" '[both:inlined]'
	equal "$(chains left shared)" '[]'
}

@test "a caller is skipped only when its callee links no frame" {
	[[ $(uname -m) == x86_64 ]] || skip "the flags are for x86-64"
	compile framed "$CLANG" -O2 -g -fno-omit-frame-pointer code/chain.c
	compile frameless "$CLANG" -O2 -g -fno-omit-frame-pointer -momit-leaf-frame-pointer code/chain.c
	sledmap index framed frameless
	equal "$(chains main worker frameless)" '[unlogged:skipped]'
	equal "$(chains main worker framed)" ''
}

@test "no chain, an unknown name and a missing operand are each explained" {
	run -0 sledmap why --between leaf main
	contains "$output" 'no chain of hidden frames leads from leaf to main'
	run -0 sledmap why --between main nonesuch
	contains "$output" 'no function matches nonesuch'
	refuses 2 'needs two functions' why --between main
}

@test "a call through a pointer has candidates: first from the tables that the caller uses" {
	compile dispatch gcc -O2 -g why/dispatch.c
	sledmap index dispatch
	candidates() {
		query '[.[] | "\(.basis) \(.frames[].name) \(.held_by)"] | sort | join(", ")' why --between "$1" leaf dispatch
	}
	equal "$(candidates dispatch)" "pointer also_in_table table [slot 1], pointer in_table table [slot 0]"
	contains "$(candidates call_back)" "pointer stored_elsewhere main"
	lacks "$(candidates call_back)" never_stored
	contains "$(sledmap why --between dispatch leaf dispatch)" "(candidate: through a pointer in table [slot 0])"
}

@test "a call through a register that was loaded from the GOT is a direct one" {
	need_rust
	[[ $(uname -m) == x86_64 ]] || skip "only x86-64 calls through the GOT"
	compile libregisters.so rustc -g -O --crate-type cdylib why/registers.rs
	contains "$(objdump -d --disassemble=looping libregisters.so)" 'call   *%r'
	sledmap index libregisters.so
	equal "$(query '.[] | "\(.basis) \(.frames[].name)"' why --between looping leaf libregisters.so)" \
		"code registers::middle"
	equal "$(query '[.[].basis] | unique[]' why --between choosing '*leaf' libregisters.so)" pointer
}

@test "the parts of a function that gcc split are one frame" {
	compile split gcc -O2 -g why/split.c
	sledmap index split
	equal "$(chains first checked split)" '[]'
	equal "$(chains checked checked split)" ''
}

@test "a call that left no instruction is a candidate from the source" {
	compile folded "$CLANG" -O2 -g reach/folded.c
	sledmap index folded
	equal "$(query '.[] | "\(.basis) \(.hidden)"' why --between main square folded)" "source 0"
	contains "$(sledmap why --between main square folded)" "the call at folded.c:23 left no instruction"
	equal "$(query length why --between main cube folded)" 0
}
