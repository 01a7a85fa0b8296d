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
