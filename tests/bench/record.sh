#!/usr/bin/env bash
# What recording costs: beside the program alone, and beside indexing it.
# shellcheck source=tests/bench/harness.bash
source "$(dirname "$0")/harness.bash"

clang=$(llvm_tool clang)
"$clang" -O2 -g -fxray-instrument -fxray-instruction-threshold=1 -pthread \
	"$FIXTURES/record/busy.c" -o busy
sledmap index busy 2>/dev/null

# A cost of 5% is 0.952 of the speed.
for threads in 1 4; do
	for mode in probe sleds; do
		compare "record --mode $mode, $threads thread(s) of tiny calls" --aim 0.952 --runs 3 \
			--peer-name unrecorded "sledmap record --mode $mode ./busy $threads" "./busy $threads"
	done
done

workload actions
sledmap index actions 2>/dev/null
for mode in probe sleds; do
	compare "record --mode $mode of the actions tests, already indexed" --aim 1 \
		--peer-name index --peer-prepare "rm -rf fresh" \
		"sledmap record --mode $mode ./actions" "sledmap index --db fresh actions"
done
measure "the actions tests, unrecorded" ./actions

compare "a script that starts 200 processes" --peer-name unrecorded --shell \
	"sledmap record sh -c 'for i in \$(seq 200); do ./busy 0; done'" \
	"sh -c 'for i in \$(seq 200); do ./busy 0; done'"
