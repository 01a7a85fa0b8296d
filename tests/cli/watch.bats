#!/usr/bin/env bats
# What `watch` sees, and what it says of the time before it began.
load ../helpers
load ../watch

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	need_uprobes
	build_service service
}

# same_as_record COMMAND...: with its output, and the status of each function and line.
same_as_record() {
	rm -rf .sledmap recorded
	"$@" >plain
	sledmap --db recorded record -- "$@" >/dev/null
	start_watch "$1"
	"$@" | diff plain -
	stop_watch
	runs_are .complete true
	diff <(verdicts recorded) <(verdicts .sledmap)
	contains "$(verdicts .sledmap)" never-ran
}

@test "a program that starts after the watch gets the statuses that record gives" {
	local compiler
	for compiler in "$CLANGXX ${XRAY[*]}" "g++ -O2 -g -static" "$CLANGXX -O3 -g -fcf-protection"; do
		# shellcheck disable=SC2086 # a command and its flags
		compile inlined $compiler record/inlined.cc
		same_as_record ./inlined 2
	done
	equal "$(sledmap export --format symbol-order)" "$(sledmap --db recorded export --format symbol-order)"
}

@test "instructions that the kernel refuses or would run wrongly are stepped over" {
	compile instructions gcc -O2 -g -fcf-protection=none watch/instructions.c
	same_as_record ./instructions
	equal "$(tail -1 plain)" "3 ffff 42 0 3"
	equal "$(query '[.[].status] | join(" ")' functions --name 'locked*')" "ran never-ran"
	equal "$(query '.[].status' functions --name filler)" ran

	rm -r .sledmap
	strip --strip-debug instructions
	start_watch instructions
	./instructions
	stop_watch
	equal "$(query '[.[].status] | sort | join(" ")' functions --name 'locked*')" "not-seen ran"
}

@test "a block without room for a probe is known by the branch that leads to it" {
	compile instructions gcc -O2 -g -fcf-protection=none watch/instructions.c
	for operands in "1 1" "-1 2" "-9223372036854775807 2" "2 1"; do
		# shellcheck disable=SC2086 # two numbers
		same_as_record ./instructions $operands 200
		equal "$(query 'map(select(.status == "ran")) | length' functions --name 'guarded_*_block')" 7
	done

	# A plan has the branches too. One that is passed without end is given up, and proves nothing.
	rm -r .sledmap
	sledmap plan instructions -o plan
	for rounds in 200 500000; do
		start_watch --plan plan --keep $rounds instructions
		./instructions 1 1 $rounds
		stop_watch
	done
	sledmap ingest 200
	lacks "$(query '.[] | [.status, .doubt] | @text' functions --name guarded_less_block)" host-ran
	sledmap --db busy ingest 500000
	equal "$(query '.[].doubt' --db busy functions --name guarded_less_block)" host-ran
	equal "$(query '.[].status' --db busy functions --name guarded_equal_block)" ran
}

@test "an instruction that the kernel refuses costs only its own probe" {
	compile instructions gcc -O2 -g -fcf-protection=none -DWITH_PORT watch/instructions.c
	start_watch instructions
	./instructions
	stop_watch
	equal "$(query '[.[].status] | join(" ")' functions --name 'locked*' --name read_port)" \
		"ran never-ran unobserved"
}

@test "a block that crashes half-way ran" {
	compile instructions gcc -O2 -g -fcf-protection=none watch/instructions.c
	start_watch instructions
	ulimit -c 0
	run -139 ./instructions crash
	stop_watch
	equal "$(query '.[].status' functions --name follow)" ran
}

@test "tables in code, restartable sequences and XRay's own patching are left alone" {
	compile own_code gcc -O2 -g -w -fcf-protection=none harm/own_code.c harm/tables.S
	compile self_tracing "$CLANGXX" "${XRAY[@]}" record/self_tracing.cc -pthread
	run_all() {
		./own_code tables && ./own_code restartable-sequence && ./self_tracing
	}
	run_all >plain
	start_watch own_code self_tracing
	run_all | diff plain -
	stop_watch
	equal "$(query '[.[].status] | unique | join(" ")' functions --name '*patch*ed' --name '*patching' --file 'self_*')" ran
}

@test "what a running service did before is not-seen, until it restarts under watch" {
	start_service ./service
	ask put
	start_watch --every 50ms service
	has_said 1 "1 process already running"
	ask get
	ask audit
	eventually handlers_are ran "inlined_audit on_get"
	handlers_are not-seen "inlined_purge on_nothing on_put on_start"
	runs_are '.caveats[].code' already-running
	local began
	began=$(query '.[].started_at' runs)
	equal "$(query '.[].watched_since' functions --name on_put)" "$began"
	contains "$(sledmap never-ran 2>&1)" "watching began at $began"

	# Neither a passing process nor a fork of the old one shows how the service starts.
	./service --version
	ask daemonise
	wait "$SERVICE"
	ask nothing
	eventually handlers_are ran "inlined_audit on_get on_nothing"
	runs_are .complete false

	stop_service
	start_service ./service
	eventually runs_are .complete true
	handlers_are never-ran "inlined_purge on_put"
	stop_service
	stop_watch
}

@test "a watch in which nothing starts proves nothing" {
	sledmap watch --for 1ms service
	runs_are '[.complete, .caveats[].code]' '[false,"nothing-hit"]'
	handlers_are never-ran ""
}

@test "a process that /proc hides keeps the run incomplete" {
	unshare --pid --fork --mount-proc true || skip_refused "PID namespaces"
	start_service ./service
	# shellcheck disable=SC2034 # read by start_watch
	WATCH_WITH=(unshare --pid --kill-child --mount-proc)
	start_watch --every 50ms service
	ask get
	eventually runs_are '.caveats[].code' already-running
	contains "$(sledmap runs 2>&1)" "that /proc does not show"
	stop_service
}

@test "each state replaces the one before, also when they are ingested out of order" {
	start_watch --every 1h --keep kept --tag host-1 service
	start_service ./service
	cp kept/*.recording early
	ask get
	kill -USR1 "$WATCHER"
	eventually handlers_are ran "on_get on_start"
	ask put
	stop_service
	stop_watch
	runs_are '[.tags, .started_at <= .ended_at]' '[["host-1"],true]'
	equal "$(find kept -type f | wc -l)" 1

	sledmap --db home ingest kept early kept early
	equal "$(query 'map([.id, .records, .tags])' --db home runs)" "$(query 'map([.id, .records, .tags])' runs)"
}

@test "a probe that keeps trapping is taken out, and the silent ones stay" {
	start_watch service
	start_service ./service
	equal "$(ask ping)" "1 probed"
	equal "$(ask busy)" "1 bare"
	kill -USR1 "$WATCHER"
	eventually has_said 1 '^traps in this run of service: [1-9][0-9][0-9]'
	ask put
	stop_service
	stop_watch
	handlers_are ran "on_get on_put on_start"
}

@test "a killed watcher leaves the service as it was, and its last state in the store" {
	start_service ./service
	start_watch --every 50ms service
	ask put
	eventually handlers_are ran on_put
	kill -KILL "$WATCHER"
	wait "$WATCHER" || true
	equal "$(ask get)" "1 bare"
	stop_service
	sledmap check
	handlers_are ran on_put
}

@test "a new release gets a run of its own, and the old one is watched while it runs" {
	start_watch --every 50ms service
	start_service ./service
	cp service first
	build_service second -DRELEASE=2
	cp second staged && mv staged service
	eventually has_said 2 '^watching service'
	equal "$(ask put)" "1 probed"
	stop_service
	eventually has_said 1 '^recorded run'
	start_service ./service
	equal "$(ask get)" "2 probed"
	stop_service
	stop_watch
	handlers_are ran "on_put on_start" first
	handlers_are ran "on_get on_start" second
	handlers_are never-ran "inlined_audit inlined_purge on_nothing on_novelty" first second
}

@test "a release that starts before its probes are in place is not passed off as watched" {
	mkdir 1 2
	mv service 1
	build_service 2/service -DRELEASE=2
	ln -s 1 current
	start_watch current/service
	start_service 2/service
	ln -sfn 2 current
	eventually has_said 1 '1 process already running'
	stop_service
	stop_watch
	handlers_are not-seen "inlined_audit inlined_purge on_get on_nothing on_novelty on_put on_start" 2/service
}

@test "a file that is overwritten in place loses its probes first" {
	build_service second -DRELEASE=2 -O0
	start_watch service
	cp second service
	equal "$(printf 'get\nput\n' | ./service | cut -c1 | xargs)" "2 2"
	eventually has_said 2 '^watching service'
	echo nothing | ./service
	stop_watch
	contains "$(handlers ran second)" on_nothing
}

@test "a static, setuid program of another user is seen" {
	need setpriv util-linux
	need_lease
	build_service service -static
	chown 65533 service && chmod 4755 service
	start_watch service
	echo get | setpriv --reuid 65534 --regid 65534 --clear-groups /proc/self/fd/9 9<service
	stop_watch
	handlers_are ran "on_get on_start"
	runs_are .complete true
}

@test "a directory stands for the programs and libraries that are in it, now or later" {
	mkdir tree
	mv service tree
	echo text >tree/notes
	start_watch tree
	compile plugin.so gcc -O2 -g -shared -fPIC record/plugin.c
	mv plugin.so tree
	kill -USR1 "$WATCHER"
	eventually has_said 1 '^watching .*/plugin.so'
	echo get | LD_PRELOAD=$PWD/tree/plugin.so tree/service
	stop_watch
	runs_are .complete "true true"
	equal "$(query '[.[].binaries[]] | unique | join(" ")' functions)" "plugin.so service"
}

@test "--pid finds a deleted program, and one in a container" {
	build_service service -static
	cp service doomed
	start_service ./doomed
	rm doomed
	start_watch --pid "$SERVICE"
	ask get
	stop_service
	stop_watch
	handlers_are ran on_get doomed

	rm -r .sledmap
	mkdir -p image/app upper work root
	mv service image/app
	local enter="mount -t overlay -o lowerdir=image,upperdir=upper,workdir=work overlay root"
	unshare --mount sh -c "$enter" || skip_refused "mount namespaces, or overlayfs"
	start_service unshare --mount sh -c "$enter && cd root && pivot_root . . && exec /app/service"
	start_watch --pid "$SERVICE"
	has_said 1 "^watching /proc/$SERVICE/root/app/service: .* 1 process already running"
	ask put
	# This makes the overlay copy the file, and the copy needs probes of its own.
	chmod 700 "/proc/$SERVICE/root/app/service"
	eventually has_said 2 '^watching'
	echo nothing | "/proc/$SERVICE/root/app/service"
	stop_service
	stop_watch
	handlers_are ran "on_nothing on_put on_start" image/app/service
}

@test "a renewed run sees again what runs again, and its window begins where the last one ends" {
	start_watch --renew 1s service
	start_service ./service
	ask put
	ask busy
	eventually has_said 2 '^recorded run'
	ask get
	stop_service
	stop_watch
	local last
	last=$(query 'max_by(.ingested_at + .started_at).id' runs)
	handlers_are ran on_get --run "$last"
	handlers_are never-ran "inlined_audit inlined_purge on_nothing"
	equal "$(query 'sort_by(.started_at) | .[1:] | map(.started_at)' runs)" \
		"$(query 'sort_by(.started_at) | .[:-1] | map(.ended_at)' runs)"
}

@test "systemd is told once the probes are in place" {
	python3 - <<-'END'
		import os, socket, subprocess
		manager = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
		manager.bind("notify")
		manager.settimeout(60)
		watcher = subprocess.Popen(["sledmap", "watch", "service"], env={**os.environ, "NOTIFY_SOCKET": "notify"})
		try:
		    assert manager.recv(64) == b"READY=1"
		    subprocess.run(["./service"], input=b"get\n", check=True)
		finally:
		    watcher.terminate()
		    watcher.wait()
	END
	runs_are .complete true
}
