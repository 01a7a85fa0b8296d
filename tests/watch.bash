# shellcheck shell=bash
# For the tests of `watch`. They probe only files in the test's own directory.

unset NOTIFY_SOCKET
NOW=$(date +%s)

# Skips where the kernel or our rights do not allow it. An empty directory gets no probe.
need_uprobes() {
	[[ $(uname -m) == x86_64 ]] || skip "the fixtures are for x86-64"
	local said status=0
	mkdir -p .empty
	said=$(sledmap watch .empty 2>&1) || status=$?
	((status == 3)) || skip_refused "$(sed -n '1s/^sledmap: //p' <<<"$said")"
}

# Skips unless we may take a lease on a file of another user.
need_lease() {
	(("0x$(awk '/^CapEff/ { print $2 }' /proc/self/status)" >> 28 & 1)) || skip_refused "no CAP_LEASE"
}

# stop_later PID
stop_later() {
	STARTED+=("$1")
}

stop_started() {
	local pid
	for pid in "${STARTED[@]}"; do
		[[ $(readlink "/proc/$pid/cwd") != "$BATS_TEST_TMPDIR"* ]] || kill -KILL "$pid" || true
	done
}

teardown() {
	stop_started
}

# eventually COMMAND...: tries until it succeeds, for up to a minute.
eventually() {
	local deadline=$((SECONDS + 60))
	until "$@" 2>/dev/null; do
		((SECONDS < deadline)) || { "$@" || return; }
		sleep 0.02
	done
}

# has_said COUNT PATTERN: the watcher has printed that many such lines.
has_said() {
	(($(grep -c -- "$2" watch.log) >= $1)) || { cat watch.log >&2 && return 1; }
}

# start_watch ARGUMENT...: returns once all probes are in place. It runs under $WATCH_WITH, if set.
start_watch() {
	: >watch.log
	"${WATCH_WITH[@]}" sledmap watch "$@" 2>watch.log 3>&- 7>&- 8>&- &
	WATCHER=$!
	stop_later "$WATCHER"
	eventually has_said 1 SIGUSR1
}

stop_watch() {
	kill -TERM "$WATCHER"
	wait "$WATCHER"
}

# build_service OUTPUT FLAG...
build_service() {
	compile "$1" gcc -O2 -g -fcf-protection=none -Wl,--build-id "${@:2}" watch/service.c
}

# start_service COMMAND...: returns once it answers. Its pid is $SERVICE.
start_service() {
	rm -f requests answers
	mkfifo requests answers
	"$@" <requests >answers 2>/dev/null 3>&- &
	SERVICE=$!
	stop_later "$SERVICE"
	exec 7>requests 8<answers
	ask ping >/dev/null
}

# ask REQUEST: prints the service's release, and whether on_get() has a probe.
ask() {
	local answer
	echo "$1" >&7
	read -r -t 60 -u 8 answer && echo "$answer"
}

stop_service() {
	echo quit >&7
	cat <&8
	exec 7>&- 8<&-
	wait "$SERVICE"
}

# handlers STATUS [ARGUMENT...]: the names of the service's handlers that have it, on one line.
handlers() {
	query '[.[].name] | sort | join(" ")' functions --name 'on_*' --name 'inlined_*' --status "$@" 2>/dev/null
}

# handlers_are STATUS NAMES [ARGUMENT...]
handlers_are() {
	equal "$(handlers "$1" "${@:3}")" "$2"
}

# runs_are FILTER EXPECTED: jq's FILTER of each run, oldest first, joined by spaces.
runs_are() {
	equal "$(query "sort_by(.started_at) | map($1 | tostring) | join(\" \")" runs 2>/dev/null)" "$2"
}

# verdicts STORE: every function and line with its status.
verdicts() {
	query '.[] | [.name, .status, .doubt] | @text' --db "$1" functions 2>/dev/null
	query '.[] | [.file, .line, .status, .doubt] | @text' --db "$1" lines 2>/dev/null
}

# days_ago COUNT [FORMAT]: counted from $NOW.
days_ago() {
	date -u -d "@$((NOW - $1 * 86400))" "+${2:-%FT%TZ}"
}

# served PROGRAM FROM TO REQUEST...: ingests a run whose window is between those many days ago.
served() {
	rm -rf fresh moved
	mkdir moved
	printf '%s\n' "${@:4}" | sledmap --db scratch record --keep fresh "./$1" >/dev/null 2>&1
	"$SLEDMAP_BUILD/tests/tools/move_window" fresh/* "$(days_ago "$2" %s)" "$(days_ago "$3" %s)" moved
	sledmap ingest moved 2>/dev/null
}
