#!/usr/bin/env bash
# Writes N.dump, a small store of this build's format N as text, and N.answers, what it holds. Run
# it once for each new format. The dump of a released format must never change.
set -euo pipefail

HERE=$(cd "$(dirname "$0")" && pwd)
CLANG=$(command -v clang-19 || command -v clang-22 || echo clang)
format=$(sledmap --version | sed 's/.*store format \([0-9]*\).*/\1/')
scratch=$(mktemp -d /tmp/sledmap.XXXXXX)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export SLEDMAP_DB=store

cp "$HERE/../../fixtures/store/jobs.c" .
"$CLANG" -O2 -g -fxray-instrument -fxray-instruction-threshold=1 -fdebug-compilation-dir=/src -c jobs.c
"$CLANG" -fxray-instrument jobs.o -o traced
# The same sleds without XRay's runtime, which would be most of the store.
"$CLANG" jobs.o -o app
XRAY_OPTIONS="patch_premain=true xray_mode=xray-basic" XRAY_BASIC_OPTIONS=func_duration_threshold_us=0 \
	./traced backup 2>/dev/null
mv xray-log.* log

sledmap index --tag kept --source-dir . app
sledmap ingest --tag traced --binary app log
sledmap record --tag probed -- ./app restore
sledmap compact
mdb_dump store >"$HERE/$format.dump"
"$HERE/answers.sh" store >"$HERE/$format.answers"
