#!/usr/bin/env bash
# Traces stb's image code built at -O0, which gives the true call edges, and compares those with the
# edges of optimised builds before and after --restore. Fails if restoring invents an edge.
# docs/accuracy.md explains the figures.
set -euo pipefail
export LC_ALL=C

ROOT=$(cd "$(dirname "$0")/../.." && pwd)
export PATH=${SLEDMAP_BUILD:-$ROOT/build}:$PATH
clang=$(command -v clang-19 || echo clang)

scratch=$(mktemp -d "${TMPDIR:-/var/tmp}/sledmap-restoring.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# build NAME FLAG...
build() {
	"$clang" -g -w "${@:2}" -I/usr/include/stb "$ROOT/fixtures/accuracy/images.c" -lm -o "$1"
}

# record NAME MODE COMMAND...: into a store of its own.
record() {
	sledmap --db "$1.db" record --mode "$2" -- "${@:3}" >said 2>&1 || { tail said >&2 && return 1; }
}

# edges NAME [--restore]: "CALLER CALLEE" for adjacent frames with no gap between them.
edges() {
	sledmap --db "$1.db" stacks --all --format jsonl "${@:2}" "$1" 2>/dev/null | jq -r '
		. as $row | range(1; .stack | length) as $at | select($row.gaps // [] | index($at) | not)
		| "\($row.stack[$at - 1]) \($row.stack[$at])"' | sort -u
}

# Samples also show start-up code and libraries, of which the true edges know nothing.
among_own() {
	awk 'FNR == NR { own[$1]; next } $1 in own && $2 in own' own -
}

compare() {
	edges "$1" | among_own >recorded
	edges "$1" --restore | among_own >restored
	comm -13 recorded restored | comm -23 - true >invented
	local before after all
	before=$(comm -12 recorded true | wc -l) after=$(comm -12 restored true | wc -l) all=$(wc -l <true)
	printf '%-12s %10d %9d %9d %9d%% %9d %11d %9d\n' "$1" "$all" "$before" "$after" \
		$((100 * (after - before) / (all - before))) "$(wc -l <invented)" \
		"$(comm -23 recorded true | wc -l)" "$(comm -23 restored true | wc -l)"
	sed 's/^/  invented: /' invented
	[[ ! -s invented ]]
}

build plain -O0 -fxray-instrument -fxray-instruction-threshold=1
record plain basic ./plain
edges plain >true
sledmap --db plain.db functions --instrumented --all --format jsonl 2>/dev/null | jq -r .name >own

printf '%-12s %10s %9s %9s %10s %9s %11s %9s\n' \
	build 'true edges' recorded restored recovered invented 'false before' after
failed=0
build all-sleds -O2 -fxray-instrument -fxray-instruction-threshold=1
record all-sleds basic ./all-sleds
compare all-sleds || failed=1

build some-sleds -O2 -fxray-instrument
record some-sleds basic ./some-sleds
compare some-sleds || failed=1

build sampled -O2 -fno-omit-frame-pointer -momit-leaf-frame-pointer
# shellcheck disable=SC2016 # for the recorded shell
if record sampled perf sh -c 'for _ in $(seq 600); do ./sampled; done'; then
	compare sampled || failed=1
else
	echo 'sampled: skipped, as perf may not record here'
fi
exit "$failed"
