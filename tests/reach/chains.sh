#!/usr/bin/env bash
# usage: chains.sh [PROGRAM...]
# Holds `why --between` to the call edges of an unoptimised build's trace. docs/accuracy.md
# explains the figures; the misses are listed in build/chains/PROGRAM.tsv.
set -euo pipefail

# shellcheck source=tests/reach/harness.bash
source "$(dirname "$0")/harness.bash"
mkdir -p "$build/chains"

(($#)) || set -- images documents patterns
printf '%-18s' program
printf ' %11s' edges certain candidate missed decoys false 'wrong guess'
echo
failed=0
for program; do
	optimised=$program.clang
	[[ ! $program =~ patterns|values|versions ]] || optimised=$program.rustc
	build_programs "$program.plain" "$optimised"
	record_program --mode basic -- "$programs/$program.plain"
	record_program --mode basic -- "$programs/$optimised"
	"$ROOT/tests/reach/chains.py" "$programs/$program.plain" "$programs/$optimised" \
		"$build/chains/$program.tsv" || failed=1
done
exit "$failed"
