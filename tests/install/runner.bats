#!/usr/bin/env bats
# tests/run.sh lets nothing fail unseen.

load ../helpers

# program NAME SHELL_CODE: stands for a unit test.
program() {
	printf '#!/bin/sh\n%s\n' "$2" >"$1"
	chmod +x "$1"
}

@test "the runner counts passes, failures and skips on its last line" {
	program mixed 'printf "ok 1 a\nnot ok 2 b\nok 3 c # skip kernel refuses: no\n"; exit 1'
	run -1 "$ROOT/tests/run.sh" ./mixed
	equal "${lines[-1]}" "1 passed, 1 failed, 1 skipped"
}

@test "a program that reports passes and then ends badly has failed" {
	program leaky 'echo "ok 1 a"; exit 99'
	run -1 "$ROOT/tests/run.sh" ./leaky
	equal "${lines[-1]}" "1 passed, 1 failed"
}

@test "a skip for a missing package fails only where all must be installed" {
	program skips 'printf "ok 1 a\nok 2 b # skip missing package: dwz\n"'
	NO_MISSING_PACKAGES=0 run -0 "$ROOT/tests/run.sh" ./skips
	NO_MISSING_PACKAGES=1 run -1 "$ROOT/tests/run.sh" ./skips
	equal "${lines[-1]}" "1 passed, 1 failed"
}
