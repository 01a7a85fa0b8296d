#!/usr/bin/env bash
# What recording costs: on a CPU-bound run, on a test suite, and for each hit, process and system call.
# shellcheck source=tests/bench/harness.bash
source "$(dirname "$0")/harness.bash"

clang=$(llvm_tool clang)
"$clang" -O2 -g -fxray-instrument -fxray-instruction-threshold=1 -pthread \
	"$FIXTURES/record/busy.c" -o busy
sledmap index busy 2>/dev/null

# A cost of 3% is 0.971 of the speed.
for threads in 1 4; do
	for mode in probe sleds; do
		compare "record --mode $mode, $threads thread(s) of tiny calls" --aim 0.971 --runs 3 \
			--peer-name unrecorded "sledmap record --mode $mode ./busy $threads" "./busy $threads"
	done
done

workload actions
sledmap index actions 2>/dev/null
for mode in probe sleds; do
	compare "record --mode $mode of the actions tests, already indexed" --peer-name unrecorded \
		"sledmap record --mode $mode ./actions" ./actions
done

# cost_of_each WHAT COUNT COMMAND BASELINE_COMMAND: divides what the first takes longer by COUNT.
cost_of_each() {
	local with without
	with=$(bench_time "$3" true "${BENCH_RUNS:-10}" bash)
	without=$(bench_time "$4" true "${BENCH_RUNS:-10}" bash)
	awk -v what="$1" -v count="$2" -v with="${with%% *}" -v without="${without%% *}" \
		'BEGIN { printf "cost of %s\n  => %.2f us\n", what, (with - without) / count * 1e6 }'
}

gcc -O0 -g "$FIXTURES/record/blocks.c" -o blocks
hits=$(sledmap record ./blocks 2>&1 | grep -oP '[0-9,]+(?= hits)' | tr -d ,)
cost_of_each "a first hit" "$hits" "sledmap record ./blocks" "sledmap record ./blocks none"

many="sh -c 'for i in \$(seq 1000); do ./busy 0; done'"
cost_of_each "recording a process" 1000 "sledmap record $many" "$many"

copy="dd if=/dev/zero of=/dev/null bs=1 count=1000000 status=none"
cost_of_each "a read or write while recording" 2000000 "sledmap record $copy" "$copy"
