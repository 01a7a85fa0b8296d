# shellcheck shell=bash
# For the tests of the store as a whole, after helpers.bash.

# jobs_program OUTPUT [FLAG...]: fixtures/store/jobs.c, with sleds.
jobs_program() {
	compile "$1" "$CLANG" "${XRAY[@]}" "${@:2}" store/jobs.c
}

# job_log LOG PROGRAM [JOB...]: traces ./PROGRAM into the file LOG.
job_log() {
	trace "./$2" "${@:3}" 2>/dev/null
	mv "xray-log.$2".* "$1"
}

# escaped FILE: prints the bytes as printf's \xNN.
escaped() {
	od -An -v -tx1 "$1" | tr -d '\n' | sed 's/ /\\x/g'
}

# log_variants LOG PREFIX FIRST LAST: copies of a basic log that count as runs of their own, named
# PREFIX.N. They differ in the 16 free bytes at the end of the header.
log_variants() {
	local bytes number
	bytes=$(escaped "$1")
	for ((number = $3; number <= $4; number++)); do
		printf '%b%016d%b' "${bytes:0:64}" "$number" "${bytes:128}" >"$2.$number"
	done
}

# binary_variants BINARY PREFIX FIRST LAST: likewise, with a number after the end of the file.
binary_variants() {
	local number
	for ((number = $3; number <= $4; number++)); do
		cat "$1" - <<<"$number" >"$2.$number"
	done
}

# contents STORE: prints a sorted line for each binary and run.
contents() {
	local rows
	rows=$(sledmap --db "$1" binaries --format jsonl && sledmap --db "$1" runs --format jsonl) &&
		jq -c 'del(.ingested_at, .indexed_at)' <<<"$rows" | sort
}

# with_mishap NAME=VALUE... COMMAND...: runs it with fixtures/store/mishaps.c.
with_mishap() {
	[[ -e mishaps.so ]] || compile mishaps.so gcc -shared -fPIC store/mishaps.c
	env LD_PRELOAD="$PWD/mishaps.so" ASAN_OPTIONS="${ASAN_OPTIONS-}:verify_asan_link_order=0" "$@"
}

# A file is remembered only once its last change lies in the past. This waits for the file system's
# clock to tick, and puts the clock of later commands a minute ahead.
settle() {
	local tick=$BATS_TEST_TMPDIR/.tick library=$BATS_FILE_TMPDIR/mishaps.so
	touch "$tick.before"
	until [[ $tick -nt $tick.before ]]; do touch "$tick"; done
	rm "$tick" "$tick.before"
	[[ -e $library ]] || compile "$library" gcc -shared -fPIC store/mishaps.c
	export LD_PRELOAD=$library CLOCK_SHIFT=60 ASAN_OPTIONS=${ASAN_OPTIONS-}:verify_asan_link_order=0
}
