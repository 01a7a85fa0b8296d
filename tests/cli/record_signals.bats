#!/usr/bin/env bats
# A recorded program has the signals, masks and handlers that it has alone, and its calls end as they
# would.
load ../helpers
load ../record

scenarios() {
	compile "$1" gcc -O2 -g -w "harm/$1.c" -pthread
	local scenario
	for scenario in "${@:2}"; do
		watched "./$1" "$scenario" || return
	done
}

signals() {
	scenarios signals "$@"
}

waits() {
	scenarios waits "$@"
}

@test "a SIGTRAP that is blocked, pending or ignored stays so" {
	signals trap-pending trap-ignored trap-twice traps-in-threads
}

@test "no thread gets past a breakpoint because SIGTRAP is ignored" {
	signals ignore-in-threads
	watched ./signals ignore-in-threads again
}

@test "a mask may be set by a handler, left by one, or set through any wrapper" {
	signals mask-from-handler mask-left-by-handler mask-through-wrapper bad-pointer
}

@test "the same holds where every system call has to be stopped" {
	compile signals gcc -O2 -g -w harm/signals.c -pthread -static -fno-asynchronous-unwind-tables
	strip signals -o stripped
	for scenario in trap-pending mask-from-handler mask-through-wrapper; do
		unchanged sh -c "./signals return; ./stripped $scenario"
	done
}

@test "a child of vfork has handlers of its own" {
	signals handler-in-vfork
}

@test "no signal stack is written to, and no system call is made in a sandbox" {
	signals unused-signal-stack sandbox-without-handler
}

@test "a process with a SIGTRAP handler runs unwatched if its sandbox forbids rt_sigaction" {
	compile signals gcc -O2 -g -w harm/signals.c -pthread
	local rt_sigaction=13
	watched ./signals sandbox $rt_sigaction
	unchanged ./signals sandbox
	contains "$(<said)" process-escaped
	lacks "$(statuses reached)" never-ran
}

@test "the first process of a pid namespace dies of its crash, and cannot stop itself" {
	unshare -rpf true || skip_refused "pid namespaces"
	compile signals gcc -O2 -g -w harm/signals.c -pthread
	for how in segv abort int3 ud2 seccomp; do
		watched timeout -s KILL 20 unshare -rpf --kill-child ./signals crash $how
	done
	watched timeout -s KILL 20 unshare -rpf --kill-child sh -c 'kill -STOP $$; ./signals return'
}

@test "a child can be stopped and continued, and /proc shows it as stopped" {
	signals stop-and-continue
}

@test "an ignored signal does not end a wait" {
	waits ignored-signals endless-wait-beside-thread
}

@test "nor does it lengthen one, or keep it from timing out" {
	waits ignored-signal-in-wait many-waits socket-timeouts timeout-in-trickle ring-timeout
}

@test "nor does it cut short a long read or write, as a handler, a stop or a peer that hangs up does" {
	waits long-transfers handled-signal-in-write stop-long-write broken-transfers errors-of-sockets
}

@test "nor a copy between files, a batch of messages, or a write in a sandbox" {
	waits long-copies many-messages write-in-sandbox
}

@test "a signal reaches the program once, whether it is sent to the recorder or to the group" {
	compile signals gcc -O2 -g -w harm/signals.c -pthread
	for group in '' -; do
		rm -f ready terminated
		setsid env --default-signal sledmap record ./signals count-terms >out 3>&- &
		await test -e ready
		kill -TERM -- "$group$!"
		await test -e terminated
		# Relayed signals keep their order, so a second SIGTERM would come before this.
		kill -INT $!
		wait $!
		equal "$(<out)" "handled 1"
	done
}

@test "so does each of a quick series to the group" {
	compile signals gcc -O2 -g -w harm/signals.c -pthread
	equal "$(setsid --wait sledmap record ./signals repeat-to-group)" "handled 24"
}

@test "a job stops when its command does, and only then" {
	compile signals gcc -O2 -g -w harm/signals.c -pthread
	equal "$(./signals control-job sledmap record ./signals signal-own-group | xargs)" "handled 6 status 0"
	for order in '-TSTP $$' '-STOP $$' '-TSTP 0' '-STOP 0'; do
		equal "$(./signals control-job sledmap record sh -c "kill $order; echo on" | xargs)" \
			"stopped on status 0"
	done
}

@test "a command that would lead its job can signal that by its own id" {
	compile signals gcc -O2 -g -w harm/signals.c -pthread
	local script='trap "echo handled" TERM; ./signals return; kill -s TERM -- -$$; echo "sent $?"'
	RUNNER='./signals control-job' watched bash -c "$script"
	equal "$(./signals control-job sledmap record bash -c "$script" | xargs)" "handled sent 0 status 0"
	unchanged bash -c "$script"
}

@test "a job that is killed or stopped by that id is still recorded" {
	compile signals gcc -O2 -g -w harm/signals.c -pthread
	# The supervisor holds standard error until it has stored the run.
	contains "$(./signals control-job sledmap record ./signals kill-job 2>&1)" "status 9"
	equal "$(statuses reached)" ran
	equal "$(setsid --wait sledmap record ./signals pause-job)" "paused 0"
}

@test "the recorder alone does not keep that job alive" {
	compile signals gcc -O2 -g -w harm/signals.c -pthread
	contains "$(./signals control-job sledmap record --wait ./signals outlive-job)" gone
}

@test "a stopped group that is orphaned gets SIGHUP and goes on" {
	RUNNER='setsid --wait' signals orphan-stopped-group
	RUNNER='setsid --wait' watched ./signals orphan-stopped-group killed
}

@test "a stopped group with many threads ends soon when it is killed" {
	signals kill-stopped-threads
}

@test "any signal to the recorder is passed on" {
	for name in WINCH ABRT; do
		rm -f ready
		sledmap record sh -c "trap 'exit 7' $name; : >ready; while sleep 0.02; do :; done" 3>&- &
		await test -e ready
		kill -$name $!
		wait $! || ended=$?
		equal "$ended" 7
	done
}

@test "a command that makes its own group, as timeout does, still has the terminal" {
	need script bsdutils
	echo 'int main(void) { return 0; }' | gcc -g -x c - -o app
	cat >job.sh <<-'END'
		set -m
		sledmap record -- timeout 10 sh -c 'stty -echo && stty echo && ./app'
		echo "status $?"
	END
	contains "$(script -qec "bash job.sh" /dev/null </dev/null)" "status 0"
}
