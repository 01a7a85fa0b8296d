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

# record_program: builds ./main.cc with sleds, and logs it.
record_program() {
	$CLANGXX -O2 "${XRAY[@]}" "-DAPART=__attribute__((noinline))" main.cc -o app
	sledmap record --mode basic -- ./app
}

@test "no frame is restored under one that an exception may have left" {
	cat >main.cc <<-'END'
		volatile int sink, debugging;
		APART void report() { sink = 1; }
		static inline void dump() { report(); sink = 7; }
		APART void parse() { if (debugging) dump(); if (!debugging) throw 1; sink = 2; }
		int main() { try { parse(); } catch (int) { report(); } }
	END
	record_program
	contains "$(sledmap stacks --restore)" "... > report"
	lacks "$(sledmap stacks --restore) $(sledmap why report)" dump
}

@test "after an exception, a call belongs to the frame that can catch it" {
	cat >main.cc <<-'END'
		volatile int sink;
		APART void parse(int item) { sink = item; if (item % 2 == 0) throw 1; }
		APART void handle(int item) { if (item < 0) handle(item + 1); parse(item); sink = 1; }
		int main() { for (int i = 0; i < 20; i++) try { handle(i * 2); } catch (int) {} }
	END
	record_program
	equal "$(query 'map(.stack | length) | sort | tojson' stacks)" "[1,2,3]"
}

@test "a call through a thunk or a deleting destructor counts once" {
	cat >main.cc <<-'END'
		volatile int sink;
		struct First { long size; virtual void grow() {} };
		struct Second { virtual void draw() = 0; virtual ~Second() {} };
		struct Both : First, Second { APART void draw() override { sink = 1; } APART ~Both() { sink = 2; } };
		int main() { Second *volatile shape = new Both; for (int i = 0; i < 10; i++) shape->draw(); delete shape; }
	END
	record_program
	local counts='map(select(.name | startswith("Both::")).calls | select(. > 0)) | sort | tojson'
	equal "$(query "$counts" top) $(query "$counts" functions)" "[1,10] [1,10]"
}

@test "a gap stands before a library's static function, if the trace has the program call it" {
	need perf linux-perf
	cat >library.c <<-'END'
		volatile long sink;
		__attribute__((noinline)) static void work(void) { for (long i = 0; i < 200000000; i++) sink++; }
		void run(void) { work(); sink++; }
	END
	echo 'void run(void); int main(void) { run(); }' >main.c
	gcc -O2 -g -fno-omit-frame-pointer -momit-leaf-frame-pointer -shared -fPIC library.c -o librun.so
	gcc -O2 -g -fno-omit-frame-pointer main.c -L. -lrun -Wl,-rpath,"$PWD" -o app
	perf record -q -N -e cpu-clock:u -g -o perf.data ./app ||
		skip_refused 'perf may not record; see sysctl kernel.perf_event_paranoid'
	sledmap ingest perf.data
	contains "$(sledmap stacks --restore --limit 1)" "main > ... > work"
}
