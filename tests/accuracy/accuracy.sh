#!/usr/bin/env bash
# usage: accuracy.sh [PROGRAM...]
# Runs each program under llvm-cov's instrumentation and under each mode of `record`, and compares
# them function by function. docs/accuracy.md explains the figures. The programs are built once,
# in $WORKLOADS/accuracy; the disagreements are listed in build/accuracy/PROGRAM.MODE.tsv.
set -euo pipefail
export LC_ALL=C

ROOT=$(cd "$(dirname "$0")/../.." && pwd)
build=${SLEDMAP_BUILD:-$ROOT/build}
programs=${WORKLOADS:-$ROOT/build/workloads}/accuracy
reports=$build/accuracy
export PATH=$build:$PATH
unset SLEDMAP_DB

scratch=$(mktemp -d "${TMPDIR:-/var/tmp}/sledmap-accuracy.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$programs" "$reports"
programs=$(cd "$programs" && pwd)
cd "$scratch"

# describe PROGRAM: sets how it is run, and the aims it is held to.
describe() {
	arguments=() modes=(probe sleds basic) least_agreement=0 most_wrong=100 llvm=19
	case $1 in
	images) least_agreement=98.5 most_wrong=1 ;;
	actions) least_agreement=95 most_wrong=3 ;;
	patterns) llvm=$(rustc -vV | sed -n 's/^LLVM version: \([0-9]*\).*/\1/p') ;;
	images-gcc) modes=(probe) ;;
	documents) arguments=(cbor flat) ;;
	documents-gcc) arguments=(cbor flat) modes=(probe) ;;
	*) echo "$0: no program is named $1" >&2 && exit 2 ;;
	esac
	read -ra modes <<<"${MODES:-${modes[*]}}"
}

llvm_tool() {
	"$(command -v "$1-$llvm" || echo "$1")" "${@:2}"
}

# ask_llvm_cov BUILD: writes counts.lcov.
ask_llvm_cov() {
	local continuous=%c
	[[ $1 != patterns.* ]] || continuous=''
	rm -f ./*.profraw
	LLVM_PROFILE_FILE=$PWD/counts$continuous.profraw "$programs/$1" "${arguments[@]}" >/dev/null 2>&1
	llvm_tool llvm-profdata merge ./*.profraw -o counts.profdata
	llvm_tool llvm-cov export --format=lcov --skip-branches --instr-profile counts.profdata \
		"$programs/$1" >counts.lcov 2>/dev/null
}

# ask_sledmap PROGRAM MODE: writes statuses.tsv.
ask_sledmap() {
	sledmap record --mode "$2" --tag "$2" -- "$programs/$1" "${arguments[@]}" >said 2>&1 ||
		{ tail said >&2 && return 1; }
	sledmap functions --all --run "tag:$2" --format jsonl "$programs/$1" 2>/dev/null |
		jq -r '[.status, (.evidence | join(",")), .name, .symbols[]] | @tsv' >statuses.tsv
}

(($#)) || set -- images actions patterns images-gcc documents documents-gcc
printf '%-14s %-6s %9s %7s %9s %9s %9s %12s %9s\n' \
	program mode functions covered agreement undecided never-ran 'of them, ran' 'false ran'
missed=0
for program; do
	describe "$program"
	covered=${program%-gcc}.covered
	MAKEFLAGS='' make -s -j"$(nproc)" -C "$programs" -f "$ROOT/tests/accuracy/programs.mk" \
		ROOT="$ROOT" "$program" "$covered" >&2
	ask_llvm_cov "$covered"
	for mode in "${modes[@]}"; do
		ask_sledmap "$program" "$mode"
		: >"$reports/$program.$mode.tsv"
		awk -v program="$program" -v mode="$mode" -v details="$reports/$program.$mode.tsv" \
			-v most_wrong="$most_wrong" \
			-v least_agreement="$([[ $mode == probe ]] && echo "$least_agreement" || echo 0)" \
			-f "$ROOT/tests/accuracy/compare.awk" counts.lcov statuses.tsv || missed=1
	done
done
exit "$missed"
