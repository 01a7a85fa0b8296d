#!/usr/bin/env bash
# usage: run.sh DIRECTORY [-LIBFUZZER_FLAG...] TARGET...
# Fuzzes each target in DIRECTORY/TARGET, which keeps its corpus from run to run. An input that
# fails is left there as crash-*, leak-*, oom-* or timeout-*; to try it again, give its absolute
# path after the target. `make fuzzers` builds the targets.
set -euo pipefail

HERE=$(cd "$(dirname "$0")" && pwd)
: "${SLEDMAP_BUILD:=$HERE/../../build}"
export PATH=$SLEDMAP_BUILD:$PATH SLEDMAP_DB=store UBSAN_OPTIONS=print_stacktrace=1
unset DEBUGINFOD_URLS

directory=$1 flags=() targets=() inputs=()
for argument in "${@:2}"; do
	case $argument in
	-*) flags+=("$argument") ;;
	/*) inputs+=("$argument") ;;
	*) targets+=("$argument") ;;
	esac
done
((${#inputs[@]})) || inputs=(corpus seeds)

fuzz() (
	mkdir -p "$directory/$1/corpus"
	cd "$directory/$1"
	[[ -e seeded ]] || { rm -rf seeds store && "$HERE/seeds.sh" "$1" && touch seeded; } || exit
	exec "$SLEDMAP_BUILD/fuzz/$1" -timeout=25 -max_len=32768 -print_final_stats=1 "${flags[@]}" "${inputs[@]}"
)

status=0
for target in "${targets[@]}"; do
	fuzz "$target" || { echo "$target failed; see $directory/$target" >&2 && status=1; }
done
exit "$status"
