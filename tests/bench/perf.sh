#!/usr/bin/env bash
# Ingesting a profile of over 300,000 samples, as perf.data and as text. PERF_WORKLOAD names a
# directory in which to keep the recording between runs.
# shellcheck source=tests/bench/harness.bash
source "$(dirname "$0")/harness.bash"

LEAST_SAMPLES=300000
kept=${PERF_WORKLOAD:-$PWD}
command -v perf >/dev/null || { echo "skipped: perf is not installed" && exit; }

# The kernel lowers its limit on the rate when sampling is slow, so the time is found by trial.
record() {
	local output=$1 least=$2 rate seconds samples
	shift 2
	rate=$(</proc/sys/kernel/perf_event_max_sample_rate)
	((rate < 40000)) || rate=40000
	seconds=$((least * 11 / 10 / rate + 1))
	while :; do
		perf record -q -N --no-bpf-event -e cpu-clock -F "$rate" -o "$output" "$@" "$kept/call_paths" $seconds ||
			{ echo "skipped: perf may not record (sysctl kernel.perf_event_paranoid=2)" && exit; }
		samples=$(perf script -i "$output" -G -F tid | wc -l)
		((samples < least)) || break
		seconds=$((seconds * least * 11 / 10 / samples + 1))
	done
}

if [[ ! -s $kept/perf.txt ]]; then
	mkdir -p "$kept"
	"$(llvm_tool clang++)" -O2 -g -fno-omit-frame-pointer "$FIXTURES/perf/call_paths.cc" -o "$kept/call_paths"
	record "$kept/perf.data" $LEAST_SAMPLES -g
	record "$kept/dwarf.data" 10000 --call-graph dwarf
	perf script -i "$kept/perf.data" >"$kept/perf.txt"
fi
sledmap ingest "$kept/perf.data" 2>/dev/null
samples=$(sledmap runs --format json | jq '.[].records')

# Each ingest starts from no store, so it also indexes the program and its libraries.
fresh=(--prepare "rm -rf .sledmap" --runs 3)
report="perf report --children --stdio -i"
compare "ingest perf.data, $samples samples" --aim 15 "${fresh[@]}" --peer-name "perf report" \
	"sledmap ingest $kept/perf.data" "$report $kept/perf.data"
compare "ingest its text" --aim 4 "${fresh[@]}" --peer-name "perf script" \
	"sledmap ingest $kept/perf.txt" "perf script -i $kept/perf.data"
# Without --no-inline, perf would spend most of its time in addr2line.
compare "ingest DWARF stacks" "${fresh[@]}" --peer-name "perf report" \
	"sledmap ingest $kept/dwarf.data" "$report $kept/dwarf.data --no-inline"

rm -rf .sledmap
sledmap ingest "$kept/perf.data" 2>/dev/null
measure "top" "sledmap top"
measure "flame graph" "sledmap stacks --format svg"
