#!/usr/bin/env bash
# usage: run.sh TEST...
# Runs cmocka programs and bats files, $JOBS files at a time, and ends with one line of totals.
# With NO_MISSING_PACKAGES=1, a test that skips for a missing package counts as failed.
set -euo pipefail

# Tests often wait, so one more than there are cores keeps them all busy.
: "${JOBS:=$(($(nproc) + 1))}"

programs=() suites=()
for test in "$@"; do
	case $test in
	*.bats) suites+=("$test") ;;
	*) programs+=("$test") ;;
	esac
done

# Each runner prints TAP. One that ends badly without having reported a failure adds one, so that
# a crash or a leak at exit never passes.
run_tap() {
	local name=$1 status=0
	shift
	"$@" 2>&1 </dev/null | tee "$scratch/output" || status=$?
	((status == 0)) || grep -q '^not ok [0-9]' "$scratch/output" ||
		echo "not ok 0 $name exited with status $status"
}

run_all() {
	local test jobs=()
	for test in "${programs[@]}"; do
		CMOCKA_MESSAGE_OUTPUT=TAP run_tap "$test" timeout 600 "$test"
	done
	if ((JOBS > 1)) && parallel --version 2>/dev/null | grep GNU >/dev/null; then
		jobs=(--jobs "$JOBS" --no-parallelize-within-files)
	fi
	if ((${#suites[@]})); then
		run_tap bats bats --tap --print-output-on-failure "${jobs[@]}" "${suites[@]}"
	fi
}

# Passes the output through, then repeats what did not pass, and prints the totals.
summarise() {
	local line passed=0 failures=() skips=()
	while IFS= read -r line; do
		printf '%s\n' "$line"
		if [[ $line == 'ok '*'# skip missing package'* && ${NO_MISSING_PACKAGES:-} == 1 ]]; then
			failures+=("$line")
		elif [[ ${line,,} =~ ^(not\ )?ok\ [0-9]+.*\ #\ skip ]]; then
			skips+=("$line")
		elif [[ $line == 'ok '[0-9]* ]]; then
			passed=$((passed + 1))
		elif [[ $line == 'not ok '[0-9]* ]]; then
			failures+=("$line")
		fi
	done
	echo
	for line in "${skips[@]}"; do echo "skipped: ${line#*ok * }"; done
	for line in "${failures[@]}"; do echo "FAILED: ${line#*ok * }"; done
	line="$passed passed, ${#failures[@]} failed"
	((${#skips[@]} == 0)) || line+=", ${#skips[@]} skipped"
	echo "$line"
	((passed > 0 && ${#failures[@]} == 0))
}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
run_all | summarise
