#!/usr/bin/env bash
# usage: random.sh SEED...
# Looks for wrong verdicts in the programs of random_program.py, of random_returns.py for a seed such
# as r7, or of random_pointers.py for p7. An unoptimised build that prints each function it enters
# gives the truth. Prints a line for each wrong verdict, then the totals. ONLY=gcc or ONLY=clang leaves
# out the other compiler. A seed of the first two kinds that ends in + is built as C++.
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

# The functions become members of a class, and an exception takes the place of longjmp.
rewrite_as_cxx() {
	sed -i -E 's/longjmp\(retreat, 1\)/throw 1/
		/setjmp\(retreat\)/ { s/.*/try {/; n; s/$/ } catch (int) {}/ }
		/ f[0-9]+\([a-z]+ a, /s/^static //
		/ f0\([a-z]+ a, /s/^/struct S { /
		/^int main/,$ s/\<f[0-9]+\(/s.&/g
		s/^int main/}; static S s; &/' program.c
}

for seed; do
	number=${seed%+} language=() libraries=()
	generator=random_program.py
	[[ $seed != r* ]] || generator=random_returns.py
	[[ $seed != p* ]] || generator=random_pointers.py
	python3 -B "$ROOT/tests/accuracy/$generator" "${number#[rp]}" >program.c
	list_entered >entered
	if [[ $seed == *+ ]]; then
		rewrite_as_cxx
		language=(-x c++) libraries=(-lstdc++)
	fi
	for build in "${BUILDS[@]}"; do
		[[ $build == *"${ONLY:-}"* ]] || continue
		rm -rf store
		$build -g -w "${language[@]}" program.c "${libraries[@]}" -o program
		sledmap record -- ./program >said 2>&1 || { tail said >&2 && exit 2; }
		sledmap functions --name 'f[0-9]*' --format jsonl 2>/dev/null |
			jq -r --arg build "seed $seed, ${build##*/}" --rawfile entered entered \
				'(.name | match("f[0-9]+").string) as $name |
					[$build, $name, .status, ($name | IN($entered | splits("\n")))] | @tsv'
	done
done | awk -F '\t' '
	$3 == ($4 == "true" ? "never-ran" : "ran") { wrong++; print $1 ": " $2 " is wrongly " $3 }
	$3 == ($4 == "true" ? "ran" : "never-ran") { right++ }
	END {
		printf "%d verdicts: %d right, %d wrong, %d undecided\n", NR, right, wrong, NR - right - wrong
		exit wrong || !right
	}'
