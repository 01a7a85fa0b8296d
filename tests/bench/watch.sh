#!/usr/bin/env bash
# What `watch` costs a server under load, and what the watcher itself takes. It needs root, and
# takes five minutes. For a quick trial: BENCH_PAIRS=3 BENCH_SPAN=1 BENCH_SNAPSHOTS=5
# shellcheck source=tests/bench/harness.bash
source "$(dirname "$0")/harness.bash"
# shellcheck source=tests/servers.bash
source "$ROOT/tests/servers.bash"

PYTHON_FILE=/usr/bin/python3.11d
PAIRS=${BENCH_PAIRS:-40} # of one-second rounds, before the watch and again under it
ATTACHING=${BENCH_SPAN:-10}
SNAPSHOTS=${BENCH_SNAPSHOTS:-1000}
TRAP_US=20 # more than any trap was seen to cost

mkdir empty
sledmap watch empty 2>refusal || (($? == 3)) || { echo "skipped: $(head -1 refusal)" && exit; }
WATCHER=
trap 'stop_servers; [[ -z $WATCHER ]] || kill "$WATCHER"; rm -rf "$BENCH_SCRATCH"' EXIT
declare -A PORTS SERVERS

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

traps() {
	local said
	said=$(grep -c ^traps watch.log || true)
	kill -USR1 "$WATCHER"
	until (($(grep -c ^traps watch.log) > said)); do sleep 0.002; done
	awk '/^traps/ { count = $NF } END { print count }' watch.log
}

# start_servers NAME FILE COPY: two of a kind, each from its own copy. Only one will be watched.
start_servers() {
	local side pid
	for side in watched control; do
		mkdir -p "$side/temp"
		cp "$2" "$side/$3"
		cd "$side"
		start_server "$1"
		cd ..
		PORTS[$side]=$PORT SERVERS[$side]=$SERVER
		for pid in $(processes_of "$side"); do taskset -apc "$SERVER_CPU" "$pid" >/dev/null; done
	done
}

stop_servers() {
	local side
	for side in "$BENCH_SCRATCH"/{watched,control}; do
		[[ ! -d $side ]] || (cd "$side" && stop_server)
	done
}

processes_of() {
	echo "${SERVERS[$1]} $(<"/proc/${SERVERS[$1]}/task/${SERVERS[$1]}/children")"
}

cpu_ns() {
	local pid file spent total=0
	for pid in $(processes_of "$1"); do
		for file in "/proc/$pid/task/"*/schedstat; do
			read -r spent _ <"$file"
			total=$((total + spent))
		done
	done
	echo "$total"
}

# load_NAME PORT SECONDS: prints "REQUESTS REQUESTS_PER_SECOND SLOWEST_MS".
load_redis() {
	local requests
	requests=$(awk -v rate="$REDIS_RATE" -v span="$2" 'BEGIN { printf "%d", rate * span }')
	taskset -c "$LOAD_CPU" redis-benchmark -h 127.0.0.1 -p "$1" -t get -n "$requests" --csv |
		awk -F '"' -v requests="$requests" 'END { print requests, $4, $16 }'
}

redis_commands() {
	redis-cli -h 127.0.0.1 -p "$1" info stats | awk -F '[:\r]' '/^total_commands_processed/ { print $2 }'
}

# redis-benchmark stops after a count, so here the server does the counting. It times no request.
load_redis_by_time() {
	local before requests
	before=$(redis_commands "$1")
	timeout "$2" taskset -c "$LOAD_CPU" redis-benchmark -h 127.0.0.1 -p "$1" -t get -n 100000000 \
		>/dev/null || (($? == 124))
	requests=$(($(redis_commands "$1") - before))
	echo "$requests $((requests / $2)) 0"
}

load_nginx() {
	timeout --preserve-status -s INT "$2" taskset -c "$LOAD_CPU" \
		wrk -t 1 -c 16 -d 1h --timeout 60s "http://127.0.0.1:$1/" | awk '
		$1 == "Latency" { slowest = $4 * ($4 ~ /us/ ? 0.001 : $4 ~ /ms/ ? 1 : 1000) }
		$2 == "requests" { requests = $1 }
		$1 == "Requests/sec:" { print requests, $2, slowest }
		/Socket errors|Non-2xx/ { print > "/dev/stderr"; exit 1 }'
}

# round LOAD SIDE SECONDS: prints one line of JSON.
round() {
	local before figures
	before=$(cpu_ns "$2")
	figures=$("load_$1" "${PORTS[$2]}" "$3")
	echo "$2 $(($(cpu_ns "$2") - before)) $figures" |
		awk '{ printf "{\"side\":\"%s\",\"cpu\":%s,\"requests\":%s,\"rate\":%s,\"slowest\":%s}\n", $1, $2, $3, $4, $5 }'
}

# pairs LOAD: both servers are loaded at once and share a core, so that whatever else slows the
# machine slows both alike. They take turns to start first.
pairs() {
	local pair sides=(watched control watched)
	for ((pair = 0; pair < PAIRS; pair++)); do
		round "$1" "${sides[pair % 2]}" 1 &
		round "$1" "${sides[pair % 2 + 1]}" 1
		wait $!
	done
}

# under_load COPY LOAD STEADY_LOAD: two copies of a server differ by more than 1%, so the figure is
# the change in their ratio from before the watch to under it.
under_load() {
	local copy=$1 load=$2 steady_load=$3 traps_before
	sledmap index "watched/$copy" 2>/dev/null
	pairs "$steady_load" >before
	round "$load" watched $((ATTACHING / 2 + 1)) >alone
	start_watch "watched/$copy"
	round "$load" watched "$ATTACHING" >attaching
	await_watch
	# Code that runs once a round traps for a few rounds before its probes go.
	PAIRS=$((PAIRS / 8 + 1)) pairs "$steady_load" >/dev/null
	traps_before=$(traps)
	pairs "$steady_load" >steady
	echo "$copy under load, $(grep -o '[0-9]* probes' watch.log)"
	jq -nr --slurpfile before before --slurpfile alone alone --slurpfile attaching attaching \
		--slurpfile steady steady --argjson traps $(($(traps) - traps_before)) --argjson trap_us $TRAP_US '
		def percent: . * 10000 | round / 100;
		def verdict(met): if met then "met" else "MISSED" end;
		def side(name): map(select(.side == name));
		# Of the logarithm of the ratio in each pair: its mean, and the variance of that.
		def ratio(f): [side("watched"), side("control")] | transpose | map((.[0] | f) / (.[1] | f) | log)
			| (add / length) as $mean | [$mean, (map((. - $mean) * (. - $mean)) | add) / (length - 1) / length];
		def change(f): ($before | ratio(f)) as [$old, $old_variance] | ($steady | ratio(f)) as [$new, $variance]
			| (2 * ($old_variance + $variance | sqrt)) as $margin
			| [0, -$margin, $margin] | map($new - $old + . | exp) as [$share, $low, $high]
			| "\($share | percent)%, from \($low | percent) to \($high | percent) at 95% (aim 99%: "
			+ if $low < 0.99 and $high >= 0.99 then "within the noise)" else verdict($low >= 0.99) + ")" end;
		($attaching[0].rate / $alone[0].rate) as $first
		| ($steady | side("watched")) as $watched
		| ($traps * $trap_us * 1000 / ($watched | map(.cpu) | add)) as $trapped
		| "  unwatched            \($alone[0].rate | round) requests/s, slowest \($alone[0].slowest) ms",
		  "  first ten seconds    \($first | percent)% of that (aim 80%: \(verdict($first >= 0.8)))",
		  "  slowest in those     \($attaching[0].slowest) ms (aim 100 ms: \(verdict($attaching[0].slowest <= 100)))",
		  "  steady throughput    \(change(.rate))",
		  "  requests for its CPU \(change(.requests / .cpu))",
		  "  steady traps         \($traps) in \($watched | map(.requests) | add) requests: at \($trap_us) us each,"
			+ " \($trapped | percent)% of its CPU (aim 1%: \(verdict($trapped <= 0.01)))"'
	stop_watch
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
	local count
	for ((count = 0; count < $1; count++)); do traps >/dev/null; done
}

# the_watcher FILE: beside an idle server. It takes snapshots more often than it does by default.
the_watcher() {
	local before
	start_watch --keep kept --every "${ATTACHING}s" "$1"
	await_watch
	before=$(cpu_ticks)
	sleep "$ATTACHING.5"
	echo "the watcher of ${1##*/}"
	awk -v ticks=$(($(cpu_ticks) - before)) -v rate="$(getconf CLK_TCK)" -v span="$ATTACHING.5" 'BEGIN {
		share = 100 * ticks / rate / span
		printf "  idle                 %.2f%% of a core (aim 1%%: %s)\n", share, share < 1 ? "met" : "MISSED"
	}'
	snapshots 20
	before=$(footprint)
	snapshots "$SNAPSHOTS"
	printf '%s\n' "$before" "$(footprint)" | awk -v count="$SNAPSHOTS" '
		{ printf "  %-20s %s", NR == 1 ? "after 20 snapshots" : "after " count " more", $0 }
		NR == 1 { mib = $1; descriptors = $3; print "" }
		END { printf " (aim no growth: %s)\n", $1 <= mib * 1.01 && $3 <= descriptors ? "met" : "MISSED" }'
	stop_watch
}

read -r SERVER_CPU LOAD_CPU < <(taskset -pc $$ | awk -F '[ ,-]' '{ print $6, $NF }')

start_servers redis "$REDIS_FILE" redis-server
REDIS_RATE=100000
REDIS_RATE=$(load_redis "$PORT" 1 | cut -d ' ' -f 2)
under_load redis-server redis redis_by_time
the_watcher watched/redis-server
stop_servers

if [[ -e $NGINX_FILE ]]; then
	start_servers nginx "$NGINX_FILE" nginx
	under_load nginx nginx nginx
	stop_servers
else
	echo "nginx is left out: it is not installed, and installing it starts a server"
fi

if [[ -e $PYTHON_FILE ]]; then
	cp "$PYTHON_FILE" python
	export PYTHONHOME=/usr
	measure "starting CPython, unwatched" "./python -c pass"
	start_watch python
	await_watch
	took=$({ command time -f %e ./python -c pass; } 2>&1)
	echo "the first start under watch: $took s, $(traps) traps"
	measure "later starts under watch" "./python -c pass"
	stop_watch
fi
