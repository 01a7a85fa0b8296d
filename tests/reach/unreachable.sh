#!/usr/bin/env bash
# usage: unreachable.sh [PROGRAM...]
# Holds `reach`, found before any run, to what then runs and to what --gc-sections drops from the
# same objects. docs/accuracy.md explains the figures.
set -euo pipefail

# shellcheck source=tests/reach/harness.bash
source "$(dirname "$0")/harness.bash"

# symbols BINARY FILTER: those of the functions that pass jq's FILTER.
symbols() {
	sledmap functions --all --format jsonl "$programs/$1" 2>/dev/null |
		jq -r "select(.toolchain | not) | select($2) | .symbol" | sort -u
}

# Counters in the source also see the calls that the optimiser folded away.
ask_llvm_cov() {
	LLVM_PROFILE_FILE=$PWD/$1%c.profraw "$programs/$1.covered" >/dev/null 2>&1
	"$(command -v llvm-profdata-19 || echo llvm-profdata)" show --covered "$1.profraw" | sed 's/.*[:;]//'
}

(($#)) || set -- images scripts actions
printf '%-10s %9s %11s %7s %12s %7s %11s %7s %14s\n' \
	program functions unreachable unknown 'of them, ran' dropped unreachable unknown 'called,pointer'
failed=0
for program; do
	build_programs "$program".{whole,collected,covered}
	sledmap index "$programs/$program".{whole,collected} 2>/dev/null >&2
	symbols "$program.whole" true >all
	symbols "$program.whole" '.reach == "unreachable"' >unreachable
	symbols "$program.whole" '.reach == null' >unknown
	symbols "$program.whole" '.reach == "called" or .reach == "pointer"' >reached
	has_code='.address != null or (.form == "inlined-away" and .inlined_copies != 0)'
	# A constructor that is left only as inlined copies has gcc's symbol C4, and not C2.
	symbols "$program.collected" "$has_code" | sed 'p; s/\([CD]\)4E/\12E/' | sort -u >kept
	symbols "$program.whole" "$has_code" | comm -23 - kept >dropped
	record_program -- "$programs/$program.whole"
	{ symbols "$program.whole" '.status == "ran"' && ask_llvm_cov "$program"; } | sort -u >ran

	comm -12 unreachable ran | sed 's/^/  unreachable, and ran: /' >wrong
	comm -12 dropped reached | sed 's/^/  dropped, and reached: /' >>wrong
	printf '%-10s %9d %11d %7d %12d %7d %11d %7d %14d\n' "$program" "$(wc -l <all)" \
		"$(wc -l <unreachable)" "$(wc -l <unknown)" "$(comm -12 unreachable ran | wc -l)" \
		"$(wc -l <dropped)" "$(comm -12 dropped unreachable | wc -l)" \
		"$(comm -12 dropped unknown | wc -l)" "$(comm -12 dropped reached | wc -l)"
	cat wrong
	[[ ! -s wrong ]] || failed=1
done
exit "$failed"
