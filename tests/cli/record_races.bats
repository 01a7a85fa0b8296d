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

@test "a thread that execs is not left stopped if the recorder is slow to look" {
	cat >slow.c <<-'END'
		#include <sys/syscall.h>
		#include <unistd.h>
		int waitid(int type, int id, void *news, int options)
		{
			usleep(20000);
			return syscall(SYS_waitid, type, id, news, options, 0);
		}
	END
	cat >main.c <<-'END'
		#include <pthread.h>
		#include <unistd.h>
		static void *again(void *words)
		{
			return (void *)(long)execv("./app", (char **)words + 1);
		}
		int main(int argc, char **argv)
		{
			pthread_t thread;
			if (argc > 1 && !pthread_create(&thread, 0, again, argv))
				pause();
		}
	END
	gcc -shared -fPIC slow.c -o slow.so
	gcc -g main.c -o app -pthread
	LD_PRELOAD=$PWD/slow.so ASAN_OPTIONS=${ASAN_OPTIONS-}:verify_asan_link_order=0 \
		timeout -k 1 30 sledmap record ./app {1..40}
}
