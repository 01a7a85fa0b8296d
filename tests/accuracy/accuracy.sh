#!/usr/bin/env bash
# usage: accuracy.sh [PROGRAM.BUILD...]
# Runs each program under llvm-cov's instrumentation and under each mode of `record`, and compares
# them by function and by line. docs/accuracy.md explains the figures. The programs are built once,
# in $WORKLOADS/accuracy; the disagreements are listed in build/accuracy/PROGRAM.BUILD.MODE.tsv.
set -euo pipefail
export LC_ALL=C

ROOT=$(cd "$(dirname "$0")/../.." && pwd)
build=${SLEDMAP_BUILD:-$ROOT/build}
programs=${WORKLOADS:-$ROOT/build/workloads}/accuracy
reports=${REPORTS:-$build/accuracy}
export PATH=$build:$PATH
unset SLEDMAP_DB

scratch=$(mktemp -d "${TMPDIR:-/var/tmp}/sledmap-accuracy.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$programs" "$reports"
programs=$(cd "$programs" && pwd)
cd "$scratch"

# describe PROGRAM BUILD: sets how it is run, and an agreement that `probe` must not fall below.
describe() {
	arguments=() modes=(probe) llvm=19 continuous=%c
	case $1 in
	images | scripts) least_agreement=84 ;;
	documents) least_agreement=65 arguments=(cbor flat) ;;
	actions) least_agreement=80 ;;
	settings) least_agreement=65 ;;
	patterns | versions | values)
		llvm=$(rustc -vV | sed -n 's/^LLVM version: \([0-9]*\).*/\1/p') continuous=''
		least_agreement=70
		;;
	*) echo "$0: no program is named $1" >&2 && exit 2 ;;
	esac
	case $2 in
	clang | clang-lto | rustc) read -ra modes <<<"${MODES:-probe sleds basic}" ;;
	probes) least_agreement=80 ;;
	*-O0) least_agreement=99 ;;
	esac
}

llvm_tool() {
	"$(command -v "$1-$llvm" || echo "$1")" "${@:2}"
}

# ask_llvm_cov PROGRAM: writes PROGRAM.lcov, .macros and .counts beside the programs, once.
ask_llvm_cov() {
	local covered=$programs/$1.covered
	[[ ! $programs/$1.counts -nt $covered ]] || return 0
	rm -f ./*.profraw
	LLVM_PROFILE_FILE=$PWD/counts$continuous.profraw "$covered" "${arguments[@]}" >/dev/null 2>&1
	llvm_tool llvm-profdata merge ./*.profraw -o counts.profdata
	local export=(llvm_tool llvm-cov export --instr-profile counts.profdata "$covered")
	"${export[@]}" --format=lcov --skip-branches >"$programs/$1.lcov" 2>/dev/null
	"${export[@]}" --skip-expansions >export.json 2>/dev/null
	jq -rf "$ROOT/tests/accuracy/macros.jq" export.json >"$programs/$1.macros"
	jq -r '.data[0].functions[] | [.name, .count, .filenames[0], .regions[0][0]] | @tsv' export.json \
		>"$programs/$1.counts"
}

# compare_lines PROGRAM.BUILD: adds a row to lines.table, from its run in the mode `probe`.
compare_lines() {
	local least=88
	[[ ! -e $programs/source/${1%.*}.c ]] || least=93
	sledmap lines --all --run tag:probe --format jsonl "$programs/$1" 2>/dev/null |
		jq -r '[.file, .line, .status, .doubt] | @tsv' >lines.tsv
	: >"$reports/$1.lines.tsv"
	awk -v program="$1" -v details="$reports/$1.lines.tsv" -v least_agreement="$least" \
		-v most_wrong=0.3 -v macros="$programs/${1%.*}.macros" -f "$ROOT/tests/accuracy/lines.awk" \
		"$programs/${1%.*}.lcov" lines.tsv >>lines.table
}

# ask_sledmap PROGRAM.BUILD MODE: writes statuses.tsv.
ask_sledmap() {
	sledmap record --mode "$2" --tag "$2" -- "$programs/$1" "${arguments[@]}" >said 2>&1 ||
		{ tail said >&2 && return 1; }
	sledmap functions --all --run "tag:$2" --format jsonl "$programs/$1" 2>/dev/null |
		jq -r '[.status, .doubt, (.evidence | join(",")), .name, .file, .line, .symbols[]] | @tsv' \
			>statuses.tsv
}

(($#)) || set -- images.{clang,gcc,probes} scripts.{clang,gcc-lto,probes} \
	documents.{clang,clang-lto,gcc,probes} actions.clang patterns.{rustc,rustc-O1} \
	versions.rustc-lto settings.gcc values.rustc-plain {images,documents}.clang-O0 values.rustc-O0
printf '%-19s %-6s %9s %7s %9s %9s %9s %5s %9s\n' \
	program mode functions covered agreement undecided never-ran wrong 'false ran'
missed=0
for program; do
	describe "${program%.*}" "${program#*.}"
	MAKEFLAGS='' make -s -j"$(nproc)" -C "$programs" -f "$ROOT/tests/accuracy/programs.mk" \
		ROOT="$ROOT" "$program" "${program%.*}.covered" >&2
	ask_llvm_cov "${program%.*}"
	for mode in "${modes[@]}"; do
		ask_sledmap "$program" "$mode"
		: >"$reports/$program.$mode.tsv"
		awk -v program="$program" -v mode="$mode" -v details="$reports/$program.$mode.tsv" \
			-v least_agreement="$([[ $mode == probe ]] && echo "$least_agreement" || echo 0)" \
			-f "$ROOT/tests/accuracy/compare.awk" "$programs/${program%.*}.counts" statuses.tsv ||
			missed=1
	done
	[[ ${modes[*]} != *probe* ]] || compare_lines "$program" || missed=1
done
if [[ -e lines.table ]]; then
	echo
	awk -f "$ROOT/tests/accuracy/lines.awk"
	cat lines.table
fi
exit "$missed"
