#!/usr/bin/env bash
# What recording costs: on a CPU-bound run, on a test suite, and for each hit, process and system call.
# shellcheck source=tests/bench/harness.bash
source "$(dirname "$0")/harness.bash"

clang=$(llvm_tool clang)
"$clang" -O2 -g -fxray-instrument -fxray-instruction-threshold=1 -pthread \
	"$FIXTURES/record/busy.c" -o busy
sledmap index busy 2>/dev/null

# tiny_calls MODE THREADS DEPTH: about a second of them. A cost of 3% is 0.971 of the speed.
tiny_calls() {
	compare "record --mode $1, $2 thread(s) of tiny calls" --aim 0.971 --runs 3 --same-peer \
		--peer-name unrecorded "sledmap record --mode $1 ./busy $2 $3" "./busy $2 $3"
}

tiny_calls probe 1 42
tiny_calls sleds 1 42
tiny_calls probe 4 40

workload actions
sledmap index actions 2>/dev/null
for mode in probe sleds; do
	compare "record --mode $mode of the actions tests, already indexed" --peer-name unrecorded \
		"sledmap record --mode $mode ./actions" ./actions
done

# cost_of_each WHAT COUNT COMMAND BASELINE_COMMAND: divides what the first takes longer by COUNT.
cost_of_each() {
	local with without
	with=$(bench_time "$3" true "${BENCH_RUNS:-5}" bash)
	without=$(bench_time "$4" true "${BENCH_RUNS:-5}" bash)
	awk -v what="$1" -v count="$2" -v with="${with%% *}" -v without="${without%% *}" \
		'BEGIN { printf "cost of %s\n  => %.2f us\n", what, (with - without) / count * 1e6 }'
}

gcc -O0 -g "$FIXTURES/record/blocks.c" -o blocks
hits=$(sledmap record ./blocks 2>&1 | grep -oP '[0-9,]+(?= hits)' | tr -d ,)
cost_of_each "a first hit in a program of one thread" "$hits" \
	"sledmap record ./blocks" "sledmap record ./blocks none"
cost_of_each "a first hit that stops the program" "$hits" \
	"sledmap record --every 1h ./blocks" "sledmap record --every 1h ./blocks none"

many="sh -c 'for i in \$(seq 200); do ./busy 0; done'"
cost_of_each "recording a process" 200 "sledmap record $many" "$many"

gcc -O2 -g "$FIXTURES/record/copying.c" -o copying
cost_of_each "a read or write while recording" 2000000 \
	"sledmap record ./copying 1000000" "./copying 1000000"
