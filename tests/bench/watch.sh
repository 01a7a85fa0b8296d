#!/usr/bin/env bash
# What `watch` costs a server under load, and what the watcher itself takes. It needs root.
# shellcheck source=tests/bench/harness.bash
source "$(dirname "$0")/harness.bash"
# shellcheck source=tests/servers.bash
source "$ROOT/tests/servers.bash"

PYTHON_FILE=/usr/bin/python3.11d
SPAN=10 # seconds of each load
ROUNDS=${BENCH_RUNS:-5}

mkdir empty
sledmap watch empty 2>refusal || (($? == 3)) || { echo "skipped: $(head -1 refusal)" && exit; }
WATCHER=
trap 'stop_server; [[ -z $WATCHER ]] || kill "$WATCHER"; rm -rf "$BENCH_SCRATCH"' EXIT

start_watch() {
	: >watch.log
	sledmap watch "$@" 2>watch.log &
	WATCHER=$!
}

await_watch() {
	until grep -q SIGUSR1 watch.log; do
		kill -0 "$WATCHER"
		sleep 0.05
	done
}

stop_watch() {
	kill "$WATCHER"
	wait "$WATCHER"
	WATCHER=
}

launch_python() {
	PYTHONHOME=/usr ./python -B "$FIXTURES/watch/server.py" "$PORT" >server.log 2>&1 &
}

# Each load prints "REQUESTS_PER_SECOND SLOWEST_MS".
load_redis() {
	redis-benchmark -h 127.0.0.1 -p "$PORT" -t get -n "$REQUESTS" --csv |
		awk -F '"' 'END { print $4, $16 }'
}

load_http() {
	wrk -t 1 -c 16 -d "$SPAN" --timeout 60s "http://127.0.0.1:$PORT/" | awk '
		$1 == "Latency" { slowest = $4 * ($4 ~ /us/ ? 0.001 : $4 ~ /ms/ ? 1 : 1000) }
		$1 == "Requests/sec:" { print $2, slowest }
		/Socket errors|Non-2xx/ { print > "/dev/stderr"; exit 1 }'
}

# under_load FILE LOAD: each round loads the server alone, as a watcher attaches, and then watched.
under_load() {
	local round alone attaching
	sledmap index "$1" 2>/dev/null
	for ((round = 0; round < ROUNDS; round++)); do
		alone=$("$2")
		start_watch "$1"
		attaching=$("$2")
		await_watch
		echo "$alone $attaching $("$2")"
		stop_watch
	done >rounds
	echo "$1 under load, $(grep -o '[0-9]* probes' watch.log)"
	jq -Rrs '
		def median: sort | (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2;
		def percent: . * 1000 | round / 10;
		def verdict(met): if met then "met" else "MISSED" end;
		[split("\n")[] | select(. != "") | split(" ") | map(tonumber)] as $rounds
		| def share(f; aim): ($rounds | map(f / .[0])) as $all | ($all | median) as $share
			| "\($share | percent)% of that, from \($all | min | percent) to \($all | max | percent)"
			+ " (aim \(aim * 100)%: \(verdict($share >= aim)))";
		($rounds | map(.[3]) | max) as $slowest
		| "  unwatched            \($rounds | map(.[0]) | median | round) requests/s, slowest \($rounds | map(.[1]) | max) ms",
		  "  first ten seconds    \(share(.[2]; 0.8))",
		  "  slowest in those     \($slowest) ms (aim 100 ms: \(verdict($slowest <= 100)))",
		  "  steady               \(share(.[4]; 0.99))"' rounds
}

cpu_ticks() {
	awk '{ print $14 + $15 }' "/proc/$WATCHER/stat"
}

footprint() {
	local descriptors=("/proc/$WATCHER/fd/"*)
	awk -v descriptors=${#descriptors[@]} -v store="$(du -sk .sledmap | cut -f1)" '
		{ field[$1] = $2 }
		END {
			printf "%.1f MiB, %d descriptors, %d threads; store %.1f MiB\n",
				field["VmRSS:"] / 1024, descriptors, field["Threads:"], store / 1024
		}' "/proc/$WATCHER/status"
}

snapshots() {
	local count before
	for ((count = 0; count < $1; count++)); do
		before=$(stat -c '%i %y' kept/*)
		kill -USR1 "$WATCHER"
		while [[ $(stat -c '%i %y' kept/*) == "$before" ]]; do sleep 0.001; done
	done
	sleep 1
}

# the_watcher FILE: beside an idle server.
the_watcher() {
	local before
	rm -rf kept
	start_watch --keep kept "$1"
	await_watch
	sleep 2
	before=$(cpu_ticks)
	sleep 61 # takes in one snapshot
	echo "the watcher of $1"
	awk -v ticks=$(($(cpu_ticks) - before)) -v rate="$(getconf CLK_TCK)" 'BEGIN {
		share = 100 * ticks / rate / 61
		printf "  idle                 %.2f%% of a core (aim 1%%: %s)\n", share, share < 1 ? "met" : "MISSED"
	}'
	snapshots 20
	echo "  after 20 snapshots   $(footprint)"
	snapshots 1000
	echo "  after 1,000 more     $(footprint)"
	stop_watch
}

cp "$REDIS_FILE" redis-server
start_server redis
REQUESTS=100000
REQUESTS=$(load_redis | awk -v span=$SPAN '{ printf "%d", $1 * span }')
under_load redis-server load_redis
[[ -e $PYTHON_FILE ]] || the_watcher redis-server
stop_server

if [[ -e $NGINX_FILE ]]; then
	cp "$NGINX_FILE" nginx
	mkdir temp
	start_server nginx
	under_load nginx load_http
	stop_server
else
	echo "nginx is left out: it is not installed, and installing it starts a server"
fi

if [[ -e $PYTHON_FILE ]]; then
	cp "$PYTHON_FILE" python
	start_server python
	under_load python load_http
	the_watcher python
	stop_server

	export PYTHONHOME=/usr
	measure "starting CPython, unwatched" "./python -c pass"
	start_watch python
	await_watch
	command time -f "the first start under watch: %e s" ./python -c pass
	measure "later starts under watch" "./python -c pass"
	stop_watch
fi
