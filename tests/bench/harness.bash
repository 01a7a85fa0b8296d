# shellcheck shell=bash
# Sourced by each benchmark, tests/bench/SUBJECT.sh. It moves to an empty directory, which is
# deleted at the end, and puts the built sledmap on PATH.
#
#	workload gmock
#	compare "index gmock" --aim 1.5 --prepare "rm -rf .sledmap" \
#		"sledmap index gmock" "llvm-gsymutil-22 --convert gmock -o gmock.gsym"
#	compare_size "store" .sledmap gmock.gsym
#
# Options of `compare` and `measure`:
#	--aim RATIO        how many times faster than the peer sledmap should be
#	--peer-name NAME   instead of the first word of the peer's command
#	--prepare COMMAND  runs, untimed, before each run of sledmap
#	--peer-prepare COMMAND
#	--runs N           default 5; BENCH_RUNS overrides it. One more run warms the caches.
#	--shell            the commands use redirections or pipes; without it no shell is timed
#	--same-peer        reuses the peer's timing if the comparison before had the same command
set -euo pipefail
export LC_ALL=C

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck disable=SC2034 # used by the benchmarks
FIXTURES=$ROOT/fixtures
export PATH=${SLEDMAP_BUILD:-$ROOT/build}:$PATH
unset SLEDMAP_DB DEBUGINFOD_URLS

BENCH_SCRATCH=$(mktemp -d "${TMPDIR:-/var/tmp}/sledmap-bench.XXXXXX")
trap 'rm -rf "$BENCH_SCRATCH"' EXIT
cd "$BENCH_SCRATCH"

# workload NAME: makes ./NAME a link to that program of workloads.sh.
workload() {
	local path
	path=$("$ROOT/tests/bench/workloads.sh" "$1")
	ln -sf "$path" "$1"
}

# llvm_tool NAME: prints the newest installed version of an LLVM tool, such as llvm-xray-22.
llvm_tool() {
	local name
	for name in "$1"-{22,19,14} "$1"; do
		command -v "$name" >/dev/null && echo "$name" && return
	done
	echo "$1 is not installed" >&2
	return 1
}

# Prints "SECONDS CPU_SECONDS PEAK_KIB" of one command: the median time and the mean CPU time. The
# run that finds the peak of memory is also the warm-up.
bench_time() {
	local command=$1 prepare=${2:-true} runs=$3 shell=$4
	bash -c "$prepare" >/dev/null &&
		command time -f %M -o .peak bash -c "$command" >/dev/null 2>.said &&
		hyperfine --style none --shell "$shell" --runs "$runs" --export-json .times \
			--prepare "bash -c ${prepare@Q}" "$command" 2>>.said &&
		jq -r --arg peak "$(<.peak)" \
			'.results[0] | "\(.median) \(.user + .system) \($peak)"' .times && return
	echo "failed: $command" >&2
	cat .said >&2
	return 1
}

bench_print() {
	awk -v title="$1" -v ours="$2" -v peer="$3" -v name="$4" -v aim="$5" '
		function time(s) { return s < 1 ? sprintf("%.1f ms", s * 1000) : sprintf("%.2f s", s) }
		function row(who, f) {
			printf "  %-20s %10s  %10s CPU  %8.1f MiB\n", who, time(f[1]), time(f[2]), f[3] / 1024
		}
		BEGIN {
			print title
			split(ours, a); row("sledmap", a)
			if (!split(peer, b)) exit
			row(name, b)
			printf "  => %.1fx as fast, in %.2f of the memory", b[1] / a[1], a[3] / b[3]
			if (aim) printf " (aim %sx: %s)", aim, (b[1] / a[1] >= aim ? "met" : "MISSED")
			print ""
		}'
}

# compare TITLE [OPTION...] COMMAND PEER_COMMAND: times both, and prints the ratios.
compare() {
	local title=$1 aim='' name='' prepare='' peer_prepare='' runs=5 shell=none ours peer='' same_peer=''
	shift
	while [[ $1 == --* ]]; do
		case $1 in
		--aim) aim=$2 && shift ;;
		--peer-name) name=$2 && shift ;;
		--prepare) prepare=$2 && shift ;;
		--peer-prepare) peer_prepare=$2 && shift ;;
		--runs) runs=$2 && shift ;;
		--shell) shell=bash ;;
		--same-peer) same_peer=1 ;;
		*) echo "compare: unknown option $1" >&2 && return 2 ;;
		esac
		shift
	done
	runs=${BENCH_RUNS:-$runs}
	ours=$(bench_time "$1" "$prepare" "$runs" "$shell")
	if (($# > 1)); then
		[[ $2 == "${BENCH_LAST_PEER:-}" && -n $same_peer ]] ||
			BENCH_PEER_TIME=$(bench_time "$2" "$peer_prepare" "$runs" "$shell")
		BENCH_LAST_PEER=$2 peer=$BENCH_PEER_TIME
		name=${name:-${2%% *}}
	fi
	bench_print "$title" "$ours" "$peer" "$name" "$aim"
}

# measure TITLE [OPTION...] COMMAND: for work that has no peer.
measure() {
	compare "$@"
}

# compare_size TITLE PATH PEER_PATH: the disk space of two files or directories.
compare_size() {
	du -skD "$2" "$3" | awk -v title="$1" '
		{ kib[NR] = $1; name[NR] = $2 }
		END {
			print title
			for (i = 1; i <= 2; i++) printf "  %-20s %6.1f MiB\n", name[i], kib[i] / 1024
			printf "  => %.2f of the size\n", kib[1] / kib[2]
		}'
}
