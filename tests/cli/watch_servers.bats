#!/usr/bin/env bats
# Real servers under load lose no request to `watch`. `make stress` kills the watcher 50 times.
load ../helpers
load ../watch
load ../servers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	need_uprobes
}

teardown() {
	stop_server
	stop_started
}

has_run() {
	equal "$(query '.[].status' functions --name "$@")" ran
}

# has_threads PID COUNT: a watcher has one for each link of probes that it has placed.
has_threads() {
	local threads=("/proc/$1/task/"*)
	((${#threads[@]} >= $2)) || has_said 1 SIGUSR1
}

# kill_watchers FILE: at random moments, in turn as a watcher starts and once its probes are in.
kill_watchers() {
	local round
	for ((round = 0; round < ${WATCHER_KILLS:-2}; round++)); do
		: >watch.log
		sledmap watch --every 100ms "$1" 2>watch.log 3>&- &
		stop_later $!
		if ((round % 2)); then
			eventually has_said 1 SIGUSR1
		else
			eventually has_threads $! $((RANDOM % 8 + 2))
		fi
		kill -KILL $!
		wait $! || (($? == 137))
	done 2>/dev/null
	sledmap check
}

# As a package manager does it. Without its build id, it counts as another release.
upgrade() {
	objcopy --remove-section .note.gnu.build-id "$1" staged
	mv staged "$1"
	eventually has_said 2 '^watching'
}

redis() {
	redis-cli -h 127.0.0.1 -p "$PORT" "$@"
}

@test "redis answers every request, and can be queried meanwhile" {
	need "$REDIS_FILE" redis-tools
	cp "$REDIS_FILE" redis-server
	start_server redis
	# It exits at the first error or lost connection.
	redis-benchmark -h 127.0.0.1 -p "$PORT" -c 4 -t incr -l >load.log 2>&1 3>&- &
	local load=$!
	stop_later "$load"

	start_watch --every 100ms redis-server
	eventually has_run incrCommand
	equal "$(query '.[].status' functions --name decrCommand)" not-seen
	equal "$(redis debug reload)" OK
	eventually has_run rdbLoad
	upgrade redis-server
	equal "$(redis decr counter)" -1
	stop_watch
	has_run decrCommand
	ln -sf "/proc/$SERVER/exe" running
	kill_watchers running

	kill "$load"
	lacks "$(redis info errorstats)" errorstat_
	equal "$(redis ping)" PONG
}

@test "nginx answers every request across a reload and a binary upgrade" {
	need "$NGINX_FILE" nginx
	need wrk wrk
	cp "$NGINX_FILE" nginx
	start_server nginx
	# A reload closes idle connections, watched or not, so each request has its own.
	wrk -t 1 -c 4 -d 1h --timeout 60s -H 'Connection: close' "http://127.0.0.1:$PORT/" >load.log 3>&- &
	local load=$!
	stop_later "$load"

	start_watch --every 100ms nginx
	has_said 1 "3 processes already running"
	eventually has_run ngx_http_send_response
	equal "$(query '.[].status' functions --name ngx_init_cycle)" not-seen
	kill -HUP "$SERVER"
	eventually has_run ngx_init_cycle
	runs_are .complete false

	upgrade nginx
	kill -USR2 "$SERVER"
	eventually test -s server.pid -a -s server.pid.oldbin
	kill -QUIT "$SERVER"
	eventually has_said 1 '^recorded run'
	eventually has_run ngx_http_send_response nginx
	stop_watch
	equal "$(query '.[].complete' runs nginx)" true
	kill_watchers nginx

	kill -INT "$load"
	wait "$load"
	grep -E '^ *[1-9][0-9]* requests in' load.log
	lacks "$(<load.log)" "Socket errors"
	lacks "$(<load.log)" "Non-2xx"
	lacks "$(<server.log)" "exited on signal"
}
