#!/usr/bin/env bats
# --restore puts back the frames that the index leaves no doubt about, and marks the other gaps.
load ../helpers

# paths NAME: the restored paths that end in NAME, from main on, as "frame:kind" and "..." for a gap.
paths() {
	# shellcheck disable=SC2016 # jq's variables
	query '.[] | select(.name == "'"$1"'") | . as $row | (.stack | index("main")) as $main
		| select($main) | [range($main; .stack | length) as $at
			| (select($at > $main and ($row.gaps | index($at))) | "..."),
			  ([$row.stack[$at], $row.restored[$at] // empty] | join(":"))]
		| join(" ")' stacks --restore | sort -u
}

traced() {
	compile chain "$CLANG" "${XRAY[@]}" code/chain.c
	trace ./chain 2>/dev/null
	sledmap ingest --binary chain xray-log.*
}

# sampled CALL_GRAPH COMPILER FLAG...
sampled() {
	need perf linux-perf
	compile chain "$2" -O2 -g -fno-omit-frame-pointer "${@:3}" code/chain.c
	perf record -q -N -e cpu-clock:u -F 999 --call-graph "$1" -o perf.data ./chain long ||
		skip_refused 'perf may not record; see sysctl kernel.perf_event_paranoid'
	sledmap index chain
	sledmap ingest perf.data
}

@test "an XRay log gets back its inlined frame and its tail caller" {
	traced
	equal "$(query '.[] | select(.name == "leaf") | .stack | join(" ")' stacks)" 'main leaf'
	equal "$(paths leaf)" 'main inlined:inlined tail_caller:tail-caller leaf'
}

@test "an XRay log gets back a caller without a sled" {
	traced
	equal "$(paths worker)" 'main unlogged:no-sled worker'
}

@test "of two possible chains only what they share is restored, and the gap is marked" {
	traced
	equal "$(paths shared)" 'main both:inlined ... shared'
}

@test "a callback from a library has a gap above it" {
	traced
	equal "$(paths compare)" 'main sorts:inlined ... compare'
}

@test "a tail caller that XRay's time filter dropped comes back from the index" {
	compile chain "$CLANG" "${XRAY[@]}" code/chain.c
	BASIC_OPTIONS=func_duration_threshold_us=2000 trace ./chain long 2>/dev/null
	sledmap ingest --binary chain xray-log.*
	equal "$(paths leaf)" 'main inlined:inlined tail_caller:tail-caller leaf'
}

@test "restoring moves no time, and top counts a callee's time for its restored callers" {
	traced
	equal "$(query 'map(.self_ns) | add' stacks --restore)" "$(query 'map(.self_ns) | add' stacks)"
	equal "$(query 'INDEX(.name) | .inlined.total_ns == .tail_caller.self_ns + .leaf.self_ns' \
		top --restore)" true
}

@test "samples get back the same chain, and each call site's own inlined frames" {
	sampled fp "$CLANG"
	equal "$(paths leaf)" 'main inlined:inlined tail_caller:tail-caller leaf'
	equal "$(paths shared)" 'main both:inlined left:inlined shared
main both:inlined right:inlined shared'
	equal "$(query 'map(.samples) | add' stacks --restore)" "$(query 'map(.samples) | add' stacks)"
}

@test "samples get back a caller that a frameless leaf hid" {
	[[ $(uname -m) == x86_64 ]] || skip "the flags are for x86-64"
	sampled fp gcc -momit-leaf-frame-pointer
	lacks "$(query '.[] | select(.name == "worker") | .stack | join(" ")' stacks)" unlogged
	equal "$(paths worker)" 'main unlogged:skipped worker'
}

@test "unwound samples skip no caller, and still get back the tail caller" {
	sampled dwarf gcc
	equal "$(paths worker)" 'main unlogged worker'
	equal "$(paths leaf)" 'main inlined:inlined tail_caller:tail-caller leaf'
}
