#!/usr/bin/env bats
# FDR, streamed buffers, profiling mode and YAML, and the stack machine on real programs.

load ../helpers
load ../xray

COUNTS="jumper=20 logs_argument=2 main=1 recurse=6 target=23"

@test "an FDR log gives the counts of the program, and is never complete" {
	build_session shapes
	session fdr "$UNFILTERED" ./shapes
	sledmap ingest --binary shapes xray-log.*
	equal "$(call_counts) $(caveats)" "$COUNTS flight-recorder"
	equal "$(field_of announces status)" not-seen
	equal "$(sledmap events --format csv --name logs_argument | grep -o '\[[0-9]*\]' | xargs)" \
		"[41] [] [18446744073709551615] []"
}

@test "FDR's default threshold is found" {
	build_session calculator
	session fdr "" ./calculator 200
	sledmap ingest --binary calculator xray-log.*
	contains "$(caveats)" short-calls-filtered
}

@test "custom and typed events keep their payloads" {
	build_session shapes -DTYPED
	session fdr "$UNFILTERED" ./shapes custom
	sledmap ingest --binary shapes xray-log.*
	equal "$(query '.[] | select(.kind == "custom") | "\(.data) \(.depth) \(.name)"' events)" \
		'hello, "log" 2 null'
	rm -r .sledmap xray-log.*
	session fdr "$UNFILTERED" ./shapes typed
	sledmap ingest --binary shapes xray-log.*
	equal "$(query '.[] | select(.kind == "typed") | "\(.type) \(.data_hex)"' events)" "7 0001ff"
	equal "$(caveat_count buffers-cut)" 1
}

@test "a wrapped ring is read in time order, from a file and from a pipe" {
	build_session calculator
	session fdr "$UNFILTERED buffer_size=4096 buffer_max=7" ./calculator 40
	sledmap ingest --binary calculator xray-log.*
	contains "$(caveats)" "exits-without-entry flight-recorder ring-wrapped"
	lacks "$(caveats)" clock-stepped-back
	equal "$(query '.[-1] | "\(.kind) \(.name)"' events)" "exit main"
	gzip <xray-log.* | sledmap --db piped ingest --binary calculator -
	equal "$(sledmap --db piped stacks --format folded)" "$(sledmap stacks --format folded)"
}

@test "buffers streamed into a pipe give the counts of a basic log" {
	build_session calculator
	trace ./calculator 20
	sledmap --db basic ingest --binary calculator xray-log.*
	SESSION_STREAM=1 session fdr "$UNFILTERED" ./calculator 20 | sledmap ingest --binary calculator -
	equal "$(path_counts)" "$(path_counts --db basic)"
}

@test "a long stream goes through a temporary file, and says so if it cannot" {
	build_session calculator
	SESSION_STREAM=1 session fdr "$UNFILTERED buffer_max=400" ./calculator 1000 >stream
	sledmap --db file ingest --binary calculator stream
	gzip -1 stream
	sledmap ingest --binary calculator stream.gz
	equal "$(sledmap stacks --format folded)" "$(sledmap --db file stacks --format folded)"
	TMPDIR=$PWD/missing refuses 4 "set TMPDIR" ingest stream.gz
}

@test "a repeated FDR buffer counts once, and a cut one keeps its whole records" {
	build_session shapes
	session fdr "$UNFILTERED" ./shapes
	{ cat xray-log.* && tail -c +33 xray-log.*; } >twice
	sledmap ingest --binary shapes twice
	equal "$(call_counts) $(caveat_count records-lost)" "$COUNTS 1"
	head -c -11 xray-log.* >short
	sledmap --db short.db ingest --binary shapes short
	equal "$(SLEDMAP_DB=short.db caveats)" "flight-recorder frames-left-open torn-tail"
	equal "$(query '.[0].records' --db short.db runs)" 102
}

@test "profiling mode gives counts, paths and times that add up" {
	build_session endings
	session profiling "" ./endings
	sledmap ingest --binary endings xray-log.*
	equal "$(path_counts)" "main;leaves;leaf=50 main;leaves=1 main=1"
	equal "$(query 'map(.self_ns) | add' stacks)" "$(query '.[] | select(.name == "main").sum_ns' top)"
	equal "$(query '.[0].median_ns' top) $(query length events)" "null 0"
	equal "$(caveats) $(is_complete)" "profiling-mode unknown-frequency false"

	head -c -5 xray-log.* >short
	sledmap --db short.db ingest --binary endings short
	contains "$(SLEDMAP_DB=short.db caveats)" torn-tail
}

@test "calls after an exception hang under the frame that caught it" {
	build throws
	trace ./throws 500
	sledmap ingest --binary throws xray-log.*
	equal "$(path_counts)" "main;catcher;after=500 main;catcher;passer;cleanup=500 \
main;catcher;passer;thrower=500 main;catcher;passer=500 main;catcher=1 main;last=1 main=1"
	equal "$(caveat_count frames-unwound)" 1000
}

@test "calls after a longjmp hang under the frame that it went to" {
	build endings
	trace ./endings long_jumps
	sledmap ingest --binary endings xray-log.*
	equal "$(path_counts --focus long_jumps)" "main;long_jumps;leaf=10 \
main;long_jumps;passes_on;jumps=10 main;long_jumps;passes_on=10 main;long_jumps=1"
}

@test "a tail exit that was not taken ends no call" {
	need clang-14 clang-14
	CLANG=clang-14 build untaken -Os
	trace ./untaken
	sledmap ingest --binary untaken xray-log.*
	# The runtime clobbers the flags too, so the jump is never taken while it traces.
	equal "$(caveat_count tail-exits-not-taken) $(is_complete)" "40 true"
	equal "$(path_counts)" "main;maybe_jumps=40 main;other=40 main=1"
	sledmap ingest --unbound xray-log.*
	equal "$(caveats) $(caveat_count tail-exits-not-taken)" "tail-exits-not-taken unbound 40"
}

@test "self times sum exactly to the time of main" {
	build calculator
	trace ./calculator 30
	overwrite xray-log.* 8 '\1\2\3\244\0\0\0\0'
	sledmap ingest --binary calculator xray-log.*
	equal "$(query 'map(.self_ns) | add' stacks)" "$(query '.[] | select(.name == "main").sum_ns' top)"
}

@test "a Rust program yields exactly its sequence of entries and exits" {
	need_rust
	compile_rust sequence xray/rust/sequence.rs
	trace ./sequence
	sledmap ingest --binary sequence xray-log.*
	local leaf="+leaf -leaf"
	equal "$(query 'map({ enter: "+", exit: "-" }[.kind] + (.name | ltrimstr("sequence::"))) | join(" ")' \
		events --name 'sequence::*' --exclude 'sequence::main*')" \
		"+top +middle $leaf $leaf $leaf -middle +middle $leaf $leaf -middle -top"
	equal "$(field_of sequence::leaf line) $(field_of sequence::middle line) $(field_of sequence::top line)" \
		"6 11 20"
	equal "$(is_complete)" true
}

@test "Rust panics leave the counts exact" {
	need_rust
	compile_rust sequence xray/rust/sequence.rs
	trace ./sequence panics
	sledmap ingest --binary sequence xray-log.*
	equal "$(field_of sequence::panics calls) $(field_of sequence::leaf calls)" "3 10"
	contains "$(caveats)" frames-unwound
	lacks "$(path_counts)" "panics;sequence::"
}
