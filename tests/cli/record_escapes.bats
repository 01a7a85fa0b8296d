#!/usr/bin/env bats
# Every process is followed; one that cannot be runs unchanged, and casts doubt as far as it could reach.
load ../helpers
load ../record

processes() {
	compile processes gcc -O2 -g -w harm/processes.c -pthread "$@"
}

@test "a program is followed through any exec" {
	processes
	watched ./processes bare-exec ./processes return
	watched ./processes exec-in-thread ./processes return
	watched ./processes exec-from-memory ./processes return
	compile launcher gcc -O2 -w -static -s harm/processes.c -pthread
	watched sh -c './launcher bare-exec ./processes return'
}

@test "helpers that never load the program cost nothing" {
	processes
	watched sh -c '/sbin/ldconfig --version; env -i true; ./processes return'
	mkfifo orders
	exec 7<>orders
	# The helper outlives the recording, and ends when the pipe is closed.
	watched sh -c 'head -c 1 <orders >/dev/null 2>&1 3>&- 7>&- & ./processes return'
	exec 7>&-
}

@test "a stripped copy is recorded if its twin is known, and else casts doubt on it" {
	processes
	strip processes -o stripped
	sledmap record sh -c './processes return; ./stripped unreached'
	equal "$(statuses unreached)" ran
	rm -r .sledmap
	sledmap record sh -c './stripped unreached; ./processes return'
	equal "$(statuses unreached)" not-seen
}

@test "a process that changes user and then loads a library is recorded" {
	processes
	compile libplugin.so gcc -O2 -g -shared -fPIC record/plugin.c
	./processes load-as-nobody ./libplugin.so || skip_refused "changing user"
	unchanged ./processes load-as-nobody ./libplugin.so
	[[ $(<said) != *CAP_SYS_PTRACE* ]] || skip_refused "tracing another user"
	equal "$(statuses reached plugin_third_load plugin_unreached)" "ran ran never-ran"
}

@test "a program may trace its child, which then runs unwatched" {
	processes
	for scenario in trace-me attach; do
		unchanged ./processes $scenario
		contains "$(<said)" process-escaped
		equal "$(statuses reached)" not-seen
	done
}

@test "LeakSanitizer finds what it finds alone, and the run is complete" {
	processes -fsanitize=address
	ASAN_OPTIONS='' watched ./processes leak
	ASAN_OPTIONS='' watched ./processes leak some
	contains "$(<said)" "100 byte(s) leaked in 10 allocation(s)"
}

@test "a program that looks for a debugger finds none" {
	processes
	watched ./processes find-debugger
}

@test "a setgid program gets its group, and runs unwatched" {
	processes
	cp processes privileged
	chgrp 12345 privileged 2>/dev/null || skip_refused "chgrp to a foreign group"
	chmod g+s privileged
	[[ $(./privileged show-group) == 12345 ]] || skip_refused "setgid on this file system"
	as_ordinary_user
	unchanged ./privileged show-group
	contains "$(<said)" "is setuid or setgid"
	equal "$(statuses reached)" unobserved
	unchanged sh -c './processes unreached; ./privileged show-group'
	equal "$(statuses reached)" not-seen
}

@test "a setgid file that cannot be run costs nothing" {
	processes
	mkdir privileged
	chgrp 12345 privileged 2>/dev/null || skip_refused "chgrp to a foreign group"
	chmod g+s privileged
	as_ordinary_user
	watched sh -c './privileged; ./processes return'
}

@test "with the /proc of another pid namespace, the command runs unwatched" {
	processes
	unshare -rpf --mount-proc unshare -pf true || skip_refused "pid namespaces"
	RUNNER='unshare -rpf --mount-proc unshare -pf' unchanged ./processes show-group
	contains "$(<said)" "another pid namespace"
	equal "$(statuses reached)" unobserved
}

# Only a forced unmount ends a process that waits for its FUSE server.
through_fuse() {
	timeout -s KILL 20 sledmap record sh -ec "bindfs files mounted; $1; umount mounted" 2>said 3>&- ||
		{ umount -fl mounted && return 1; }
}

@test "a FUSE server is let go when code is loaded through it, and not before" {
	need bindfs bindfs
	processes
	mkdir files mounted
	cp processes files
	compile files/libplugin.so gcc -O2 -g -shared -fPIC record/plugin.c
	{ bindfs files mounted && umount mounted; } || skip_refused FUSE
	through_fuse 'ls mounted; ./processes return'
	equal "$(statuses reached unreached)" "ran never-ran"
	for loads in 'mounted/processes return' 'LD_PRELOAD=mounted/libplugin.so ./processes return'; do
		rm -r .sledmap
		through_fuse "$loads"
		contains "$(<said)" "is a FUSE server"
		equal "$(statuses reached)" ran
	done
}

@test "a process that shuts the recorder out goes on unwatched" {
	processes
	as_ordinary_user
	unchanged ./processes close-memory
	equal "$(statuses reached)" not-seen
}

@test "where ptrace is taken, the command runs and nothing is claimed" {
	[[ -z ${SANITIZED:-} ]] || skip "the leak check cannot run under strace"
	processes
	RUNNER='strace -f -o /dev/null' unchanged ./processes show-group
	contains "$(<said)" "ptrace is refused"
	equal "$(statuses reached)" unobserved
}

@test "a daemon goes on unharmed after the recording has ended" {
	processes
	mkfifo orders
	for scenario in daemon daemon-without-leader; do
		rm -rf .sledmap
		sledmap record ./processes $scenario orders >out 2>said 3>&-
		contains "$(<said)" process-outlived
		equal "$(statuses reached)" not-seen
		echo reach >orders
		await grep served out
	done
}

@test "--wait follows a daemon to its end" {
	processes
	mkfifo orders
	sledmap record --wait ./processes daemon orders 3>&- &
	echo reach >orders
	wait $!
	equal "$(statuses reached unreached)" "ran never-ran"
}

@test "a program outlives a recorder that is killed, and its run so far is stored" {
	processes
	mkfifo orders
	sledmap record ./processes serve orders >out 2>said 3>&- &
	exec 7>orders
	kill -KILL $!
	await grep 'recorded probe run' said
	echo reach >&7
	await grep served out
	equal "$(statuses serve reached)" "ran not-seen"
}
