#!/usr/bin/env bats
# Each way in which a basic log loses records. In the scenes of endings.c, hidden() runs and may
# be lost, and unused() does not run.

load ../helpers
load ../xray

# play SCENE: traces it and ingests the log. Some scenes end by a signal.
play() {
	build endings
	trace ./endings "$1" || true
	sledmap ingest --binary endings "${@:2}" xray-log.*
}

# lost CODE: the run has that caveat and is not complete, so nothing that main() leads to is never-ran.
lost() {
	contains " $(caveats) " " $1 "
	equal "$(is_complete)" false
	equal "$(field_of unused status)" not-seen
	equal "$(query length never-ran)" 0
}

# lost_locally CODE: the run has that caveat, which leaves hidden() in doubt and unused() out of it.
lost_locally() {
	contains " $(caveats) " " $1 "
	equal "$(field_of hidden status) $(field_of unused status)" "not-seen never-ran"
}

@test "an unfiltered log of a program that returns is complete" {
	play plain
	equal "$(caveats)" ""
	equal "$(is_complete)" true
	equal "$(field_of unused status) $(field_of leaf calls)" "never-ran 50"
}

@test "default options filter short calls, and the caveat gives options that work" {
	BASIC_OPTIONS="" play plain
	lost short-calls-filtered
	local options
	options=$(query '.[0].caveats[0].text' runs | sed -E 's/.*XRAY_BASIC_OPTIONS="([^"]*)".*/\1/')
	rm -r .sledmap xray-log.*
	BASIC_OPTIONS=$options play deep
	equal "$(is_complete) $(field_of hidden status)" "true ran"
}

@test "short calls that a filtered log keeps at buffer boundaries prove nothing" {
	build calculator
	BASIC_OPTIONS="func_duration_threshold_us=5 thread_buffer_size=16" trace ./calculator 50
	sledmap ingest --binary calculator xray-log.*
	contains "$(caveats)" short-calls-filtered
	equal "$(is_complete)" false
}

@test "a stack that reaches the default depth limit is found" {
	BASIC_OPTIONS=$UNFILTERED play deep
	lost_locally depth-limit
	equal "$(is_complete)" false
}

@test "any depth may be the limit, with any size of buffer" {
	for options in max_stack_depth=50 max_stack_depth=7 "max_stack_depth=70 thread_buffer_size=100000"; do
		rm -rf .sledmap xray-log.*
		BASIC_OPTIONS="$UNFILTERED $options" play deep
		lost_locally depth-unknown
	done
}

@test "a low threshold hides nothing that is then called never-ran" {
	for threshold in 1 2 3; do
		rm -rf .sledmap xray-log.*
		BASIC_OPTIONS="func_duration_threshold_us=$threshold max_stack_depth=1024" play deep
		lacks "$(field_of hidden status) $(field_of leaf status)" never-ran
	done
}

@test "the log of a Rust test binary shows what never ran" {
	need_rust
	compile_rust checks --test xray/rust/checks.rs
	trace ./checks
	sledmap ingest --binary checks xray-log.*
	lacks "$(caveats)" -may-be-lost
	equal "$(field_of checks::halve status) $(field_of checks::refuse status)" "ran never-ran"
}

@test "a lowered depth limit is found from an argument without its entry" {
	build shapes
	BASIC_OPTIONS="$UNFILTERED max_stack_depth=1" trace ./shapes
	sledmap ingest --binary shapes xray-log.*
	equal "$(is_complete) $(caveat_count depth-limit)" "false 2"
	equal "$(field_of logs_argument status)" ran
}

@test "a log that lacks a call which the code cannot avoid is not complete" {
	build endings
	trace ./endings deep
	local id
	sledmap index endings
	id=$(field_of descend xray_id)
	sledmap ingest xray-log.*
	sledmap events --format yaml | grep -v "func-id: $id," >holed.yaml
	rm -r .sledmap
	sledmap ingest --binary endings holed.yaml
	lost calls-missing
	contains "$(query '.[0].caveats[0].text' runs)" "deep returned, and cannot without calling descend"
}

@test "depth that exceptions leak is found" {
	build throws
	BASIC_OPTIONS=$UNFILTERED trace ./throws 70
	sledmap ingest --binary throws xray-log.*
	contains "$(caveats)" depth-limit
	equal "$(field_of last status)" not-seen
}

@test "exceptions that lose nothing leave the run complete" {
	build throws
	BASIC_OPTIONS=$UNFILTERED trace ./throws 20
	sledmap ingest --binary throws xray-log.*
	equal "$(is_complete) $(caveats)" "true frames-unwound"
}

@test "exit, _exit, exec and a fatal signal leave frames open" {
	for scene in by_exit by_quick_exit by_exec by_signal; do
		rm -rf .sledmap xray-log.*
		play $scene
		lost frames-left-open
	done
}

@test "a program without a sled in main is cut off at a full buffer" {
	printf '[never]\nfun:main\nfun:by_quick_exit\nfun:leaves\n' >"$BATS_FILE_TMPDIR/never.txt"
	build endings "-fxray-attr-list=$BATS_FILE_TMPDIR/never.txt"
	trace ./endings by_quick_exit
	sledmap ingest --binary endings xray-log.*
	lost end-not-seen
}

@test "threads that were joined leave the run complete, with a caveat beside the answer" {
	play joined
	equal "$(is_complete) $(caveats) $(query '.[0].threads' runs)" "true threads-may-be-lost 3"
	equal "$(field_of leaf calls) $(field_of unused status)" "1450 never-ran"
	lacks "$(field_of lingers status) $(field_of hidden status)" never-ran
	(($(caveat_count threads-may-be-lost) > 0))
	contains "$(sledmap never-ran 2>&1)" "alive at exit"
}

@test "a thread that wrote nothing is suspected, through code without a sled" {
	play silent_thread
	lost_locally threads-may-be-lost
	equal "$(is_complete)" false
	equal "$(query '.[0].threads' runs)" 1
}

@test "a thread with open frames makes the run incomplete" {
	play busy_thread
	lost_locally threads-may-be-lost
	equal "$(is_complete)" false
	contains "$(caveats)" frames-left-open
}

@test "a forked child that wrote nothing is suspected" {
	play silent_child
	lost children-may-be-lost
}

@test "records that both sides of a fork wrote count once, whichever wrote first" {
	play child_first
	equal "$(field_of leaf calls) $(field_of main calls)" "70 1"
	equal "$(caveat_count fork-duplicates)" 104
	rm -r .sledmap xray-log.*
	play parent_first
	equal "$(field_of leaf calls) $(field_of main calls)" "5050 1"
	equal "$(caveat_count fork-duplicates)" 104
	lacks "$(caveats)" clock-stepped-back
}

@test "a program that unpatches itself is not complete" {
	play unpatches
	lost patching-changed
}

@test "a signal handler leaves a caveat" {
	play handles_signals
	equal "$(caveats)" signal-handlers
}

@test "a torn tail keeps the whole records" {
	build endings
	trace ./endings plain
	head -c -7 xray-log.* >torn
	sledmap ingest --binary endings torn
	lost torn-tail
	equal "$(query '.[0].records' runs) $(caveat_count torn-tail)" "105 25"
}

@test "a compressed stream that lacks only its end is not complete" {
	build endings
	trace ./endings plain
	gzip <xray-log.* | head -c -4 >cut.gz
	sledmap ingest --binary endings cut.gz
	lost torn-tail
	equal "$(query '.[0].records' runs)" 106
}

@test "a log without records says how to get some" {
	build endings
	XRAY_OPTIONS=xray_mode=xray-basic ./endings plain
	sledmap ingest --binary endings xray-log.*
	lost empty-log
	contains "$(query '.[0].caveats[0].text' runs)" patch_premain=true
}

@test "a log that begins late is not complete" {
	build endings
	trace ./endings plain
	{ head -c 32 xray-log.* && tail -c +65 xray-log.*; } >late
	sledmap ingest --binary endings late
	lost exits-without-entry
}

@test "--partial is never complete, also when the log is ingested again without it" {
	play plain --partial
	lost partly-patched
	sledmap ingest --tag again xray-log.*
	lost partly-patched
}

@test "functions with sleds on one side only neither unbalance nor cut the run" {
	compile entry.o "$CLANG" "${XRAY[@]}" -c -DNAME=only_entry xray/sides/side.c \
		-fxray-instrumentation-bundle=function-entry
	compile exit.o "$CLANG" "${XRAY[@]}" -c -DNAME=only_exit xray/sides/side.c \
		-fxray-instrumentation-bundle=function-exit
	"$CLANG" "${XRAY[@]}" "$FIXTURES/xray/sides/main.c" entry.o exit.o -o sides
	trace ./sides
	sledmap ingest --binary sides xray-log.*
	equal "$(is_complete) $(caveats)" "true "
	equal "$(path_counts)" "main;both=30 main;only_entry=30 main=1"
	equal "$(field_of only_exit status)" ran
}

@test "a lossless capture is complete however the program ends, unless the log was cut" {
	build endings
	run -137 sledmap record --mode basic --keep kept -- ./endings by_signal
	equal "$(is_complete) $(field_of hidden status) $(field_of unused status)" "true ran never-ran"

	rm -r .sledmap
	sledmap index endings
	local log=(kept/*.capture)
	truncate -s -3200 "${log[0]%.capture}"
	sledmap ingest kept
	lost torn-tail
}

@test "the YAML of a complete log is complete, and that of a part of it is not" {
	play plain
	sledmap events --format yaml -o whole.yaml
	sledmap events --format yaml --exclude plain -o part.yaml
	rm -r .sledmap
	sledmap ingest --binary endings whole.yaml
	equal "$(is_complete)" true
	rm -r .sledmap
	sledmap ingest --binary endings part.yaml
	equal "$(is_complete)" false
}

# even_calls QUICK_GAPS: a trace of 200 calls of 2,048 ns, as far apart but for the last few.
even_calls() {
	printf -- '---\nheader: { version: 3, type: 0, constant-tsc: true, nonstop-tsc: true, cycle-frequency: 1000000000 }\nrecords:\n'
	awk -v quick="$1" 'BEGIN {
		for (i = 0; i < 400; i++) {
			now += i % 2 == 0 && i >= 400 - 2 * quick ? 1792 : 2048
			printf "  - { type: 0, func-id: 1, cpu: 0, thread: 9, process: 9, kind: function-%s, tsc: %d }\n",
				i % 2 ? "exit" : "enter", now
		}
	}'
}

@test "a few quick steps are jitter, and many show a threshold just above the cost of logging" {
	even_calls 2 | sledmap --db jitter ingest --unbound -
	even_calls 100 | sledmap --db filtered ingest --unbound -
	lacks "$(query '.[].caveats[].code' --db jitter runs)" short-calls-filtered
	contains "$(query '.[].caveats[].code' --db filtered runs)" short-calls-filtered
}

@test "a library may call back from its own thread or destructor, and may fork" {
	cat >library.c <<-'END'
		#include <pthread.h>
		#include <unistd.h>
		static void (*last)(void);
		static void *serve(void *task) { ((void (*)(void))task)(); return pause(), task; }
		void start(void *task) { pthread_t thread; pthread_create(&thread, 0, serve, task); }
		void later(void (*task)(void)) { last = task; }
		__attribute__((destructor)) static void end(void) { if (last) last(); }
		int spawn(void) { return fork(); }
	END
	gcc -shared -fPIC library.c -o libtasks.so
	local scene
	for scene in "start(hidden)" "later(hidden)" "if (!spawn()) hidden(), _exit(0)"; do
		cat >app.c <<-END
			#include <unistd.h>
			void start(void *), later(void *);
			int spawn(void);
			volatile int sink;
			__attribute__((noinline)) void hidden(void) { sink = 1; }
			__attribute__((noinline)) void leaf(void) { sink = 2; }
			__attribute__((noinline)) void unused(void) { sink = 3; }
			int main(void) { leaf(); $scene; usleep(20000); }
		END
		rm -rf .sledmap xray-log.*
		$CLANG -O2 "${XRAY[@]}" app.c -L. -ltasks -Wl,-rpath,"$PWD" -o app
		trace ./app || true # XRay's runtime may crash on a call after its end
		sledmap ingest --binary app xray-log.*
		equal "$scene: $(field_of hidden status) $(field_of unused status)" "$scene: not-seen never-ran"
	done
}
