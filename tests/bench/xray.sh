#!/usr/bin/env bash
# Ingesting real XRay logs of 10 million records, against llvm-xray account; then a tenth of each,
# which should take a tenth of the time in the same memory.
# shellcheck source=tests/bench/harness.bash
source "$(dirname "$0")/harness.bash"

ROUNDS=26500 # of about 378 records each
UNFILTERED=func_duration_threshold_us=0
llvm_xray=$(llvm_tool llvm-xray)

"$(llvm_tool clang++)" -O2 -g -fxray-instrument -fxray-instruction-threshold=1 -pthread \
	-Wl,--wrap=main -x c "$FIXTURES/xray/calculator/calculator.c" \
	-x c++ "$FIXTURES/xray/session/session.cpp" -o calculator

# basic NAME ARGUMENT...
basic() {
	XRAY_OPTIONS="patch_premain=true xray_mode=xray-basic" XRAY_BASIC_OPTIONS=$UNFILTERED \
		./calculator "${@:2}" 2>/dev/null
	mv xray-log.* "$1"
}

# fdr NAME BUFFERS ARGUMENT...: a buffer holds about 2,040 records.
fdr() {
	SESSION_MODE=xray-fdr SESSION_OPTIONS="$UNFILTERED buffer_max=$2" \
		./calculator "${@:3}" 2>/dev/null
	mv xray-log.* "$1"
}

sledmap --db indexed index calculator 2>/dev/null
fresh=(--prepare "rm -rf .sledmap && cp -r indexed .sledmap")
ingest="sledmap ingest --binary calculator"

basic long $ROUNDS
compare "ingest a basic log of 10 million records" --aim 20 "${fresh[@]}" \
	"$ingest long" "$llvm_xray account long"
measure "the same on one core" "${fresh[@]}" "$ingest --jobs 1 long"
measure "only reading that file" "dd if=long of=/dev/null bs=128K"
basic short $((ROUNDS / 10))
measure "ingest a basic log of 1 million records" "${fresh[@]}" "$ingest short"

# llvm-xray loads a log this long and then may give up on it. With -k it spends minutes printing
# errors, which is no fair peer; so it is timed until it stops, and the ratio is a lower bound.
fdr long 6000 $ROUNDS
compare "ingest an FDR log of 10 million records" --aim 25 "${fresh[@]}" \
	--shell "$ingest long" "$llvm_xray account long || true"
fdr short 600 $((ROUNDS / 10))
measure "ingest an FDR log of 1 million records" "${fresh[@]}" "$ingest short"

fdr long 4900 $((ROUNDS * 3 / 2)) 2
measure "ingest a wrapped ring of 10 million records on two threads" "${fresh[@]}" "$ingest long"
fdr short 490 $((ROUNDS * 3 / 20)) 2
measure "ingest a wrapped ring of 1 million records on two threads" "${fresh[@]}" "$ingest short"
