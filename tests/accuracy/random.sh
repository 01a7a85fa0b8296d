#!/usr/bin/env bash
# usage: random.sh SEED...
# Looks for wrong verdicts in the programs of random_program.py, or of random_returns.py for a seed
# such as r7. An unoptimised build that prints each function it enters gives the truth. Prints a
# line for each wrong verdict, then the totals. ONLY=gcc or ONLY=clang leaves out the other compiler.
set -euo pipefail
export LC_ALL=C

ROOT=$(cd "$(dirname "$0")/../.." && pwd)
export PATH=${SLEDMAP_BUILD:-$ROOT/build}:$PATH
CLANG=$(command -v clang-19 || echo clang)
BUILDS=("gcc -O2" "gcc -Os" "gcc -O2 -flto" "$CLANG -O2" "$CLANG -O2 -fpseudo-probe-for-profiling")

scratch=$(mktemp -d "${TMPDIR:-/var/tmp}/sledmap-random.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export SLEDMAP_DB=$scratch/store

list_entered() {
	sed '/^[a-z_].* f[0-9]*([a-z]* a, .*)$/ { n; s/$/ fprintf(stderr, "%s\\n", __func__);/ }' program.c >telling.c
	gcc -w telling.c -o telling
	./telling 2>&1 >/dev/null | sort -u
}

for seed; do
	generator=random_program.py
	[[ $seed != r* ]] || generator=random_returns.py
	python3 "$ROOT/tests/accuracy/$generator" "${seed#r}" >program.c
	list_entered >entered
	for build in "${BUILDS[@]}"; do
		[[ $build == *"${ONLY:-}"* ]] || continue
		rm -rf store
		$build -g -w program.c -o program
		sledmap record -- ./program >said 2>&1 || { tail said >&2 && exit 2; }
		sledmap functions --name 'f[0-9]*' --format jsonl 2>/dev/null |
			jq -r --arg build "seed $seed, ${build##*/}" --rawfile entered entered \
				'[$build, .name, .status, (.name | IN($entered | splits("\n")))] | @tsv'
	done
done | awk -F '\t' '
	$3 == ($4 == "true" ? "never-ran" : "ran") { wrong++; print $1 ": " $2 " is wrongly " $3 }
	$3 == ($4 == "true" ? "ran" : "never-ran") { right++ }
	END {
		printf "%d verdicts: %d right, %d wrong, %d undecided\n", NR, right, wrong, NR - right - wrong
		exit wrong || !right
	}'
