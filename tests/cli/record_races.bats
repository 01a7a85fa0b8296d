#!/usr/bin/env bats
# A recorded program never waits for ever on its supervisor.
load ../helpers
load ../record

setup() {
	enter_test_directory
	compile races gcc -O2 -g -w harm/races.c -pthread
}

@test "a process may be killed as it forks" {
	watched ./races killed-in-fork 40
}

@test "a process may be killed while the supervisor makes a call in it" {
	watched ./races killed-with-handler 100
}

@test "threads that stop without end do not starve another" {
	watched ./races busy-threads
}

@test "there may be more processes than the recorder has descriptors" {
	RUNNER='prlimit --nofile=100' unchanged ./races many-children
	contains "$(<said)" "is too low"
}

@test "a pipe ends when the command closes it" {
	mkfifo orders
	sledmap record sh -c 'exec >&- 5>&-; cat orders >/dev/null' 5>&1 | {
		cat
		: >orders
	}
}

@test "closed streams stay closed, and no message reaches the store" {
	sledmap index races
	# shellcheck disable=SC2016 # for the command's shell
	sledmap record sh -c '! test -e /proc/$$/fd/1 && ./races return &&
		test "$(readlink /proc/$PPID/fd/2)" = /dev/null' <&- >&- 2>&-
	equal "$(statuses reached)" ran
}
