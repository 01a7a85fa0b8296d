#!/usr/bin/env bash
# A query should cost what it reads, however much else the store holds.
# shellcheck source=tests/bench/harness.bash
source "$(dirname "$0")/harness.bash"
# shellcheck source=tests/store.bash
source "$ROOT/tests/store.bash"

CLANG=$(llvm_tool clang)
# Without a build id, copies that differ in a trailing byte are not twins.
FLAGS=(-O2 -g -fxray-instrument -fxray-instruction-threshold=1 "-Wl,--build-id=none")
"$CLANG" "${FLAGS[@]}" "$FIXTURES/store/jobs.c" -o app
"$CLANG" "${FLAGS[@]}" "$FIXTURES/store/jobs.c" -DSECOND_RELEASE -o busy
"$CLANG" -O2 -g -Wl,--build-id=none "$FIXTURES/store/jobs.c" -o plain
XRAY_OPTIONS="patch_premain=true xray_mode=xray-basic" XRAY_BASIC_OPTIONS=func_duration_threshold_us=0 \
	./app backup 2>/dev/null
mv xray-log.app.* log

mkdir others few thousand rest
binary_variants plain others/plain 1 998
log_variants log few/log 1 5
log_variants log thousand/log 1001 2000
log_variants log rest/log 2001 11000

quietly() {
	sledmap "$@" >said 2>&1 || { cat said >&2 && return 1; }
}

quietly --db alone ingest --binary app few
quietly --db thousand.db ingest --binary busy --force thousand
quietly --db fleet merge alone thousand.db
quietly --db fleet ingest --binary busy --force rest
quietly --db fleet index others
# Each store then remembers the programs' hashes, which a merge does not carry over.
quietly --db fleet index app busy
quietly --db alone index app
quietly --db thousand.db index busy

compare "never-ran of one binary, beside 999 others and 10,000 runs" --aim 0.5 --runs 30 \
	--peer-name "in a store alone" "sledmap --db fleet never-ran app" "sledmap --db alone never-ran app"
compare "never-ran over 10,000 runs" --aim 0.1 --runs 10 \
	--peer-name "over 1,000 runs" "sledmap --db fleet never-ran busy" "sledmap --db thousand.db never-ran busy"
measure "check, 1,000 binaries and 10,000 runs" "sledmap --db fleet check"
measure "merge, 1,000 binaries and 10,000 runs" --prepare "rm -rf copy" "sledmap --db copy merge fleet"
