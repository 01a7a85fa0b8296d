# shellcheck shell=bash
# For the tests of what `record` does to a program, and of what it misses.

enter_test_directory() {
	cd "$BATS_TEST_TMPDIR" || return
	[[ $(uname -m) == x86_64 ]] || skip "breakpoints are for x86-64"
	ulimit -c 0
}

setup() {
	enter_test_directory
}

# statuses NAME...: on one line.
statuses() {
	local name
	for name; do
		query '.[].status' functions --name "$name" 2>/dev/null
	done | xargs
}

# unchanged COMMAND...: has the output and the status that it has alone. What `record` says is left
# in ./said. $MODE and $RUNNER, which starts both, are optional.
unchanged() {
	local alone recorded
	rm -rf .sledmap
	alone=$($RUNNER "$@" 2>/dev/null || echo "exit $?")
	recorded=$($RUNNER sledmap record --mode "${MODE:-probe}" -- "$@" 2>said || echo "exit $?")
	equal "$*: $recorded" "$*: $alone" || { cat said && return 1; }
}

# watched COMMAND...: is unchanged, and nothing that it ran is missed or left in doubt.
watched() {
	unchanged "$@" || return
	equal "$*: $(statuses reached unreached)" "$*: ran never-ran" || { cat said && return 1; }
}

# Sets RUNNER to take from root its right to trace any process.
as_ordinary_user() {
	((EUID)) || RUNNER='setpriv --bounding-set=-sys_ptrace'
}

# await COMMAND...: until it succeeds.
await() {
	until "$@" >/dev/null 2>&1; do sleep 0.02; done
}
