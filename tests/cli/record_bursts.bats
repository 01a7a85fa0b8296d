#!/usr/bin/env bats
# Many first hits in a row take no stop each, and the program cannot tell.
load ../helpers
load ../record

setup() {
	enter_test_directory
	compile bursts gcc -O2 -g -w -fcf-protection=none -pie -fPIE harm/bursts.c -pthread
}

# in_burst SCENARIO...
in_burst() {
	watched ./bursts "$@" && contains "$(<said)" "few stops"
}

# same_hits SCENARIO...: a burst gives the hits that breakpoints give, in their order.
same_hits() {
	in_burst "$@"
	rm -rf slow
	sledmap --db slow record --every 1h ./bursts "$@" 2>said.slow || true
	contains "$(<said.slow)" "many stops"
	equal "$(query '.[].records' runs)" "$(query '.[].records' --db slow runs)"
	equal "$(query 'map(.blocks_ran)' lines)" "$(query 'map(.blocks_ran)' --db slow lines)"
	equal "$(sledmap export --format symbol-order)" "$(sledmap --db slow export --format symbol-order)"
}

@test "a burst gives the hits that breakpoints give, in their order" {
	same_hits plain
}

@test "a stretch that is too short for a jump needs no stop, and what follows may be entered first" {
	same_hits short-stretches
	contains "$(<said)" "few stops in short ones"
	same_hits short-stretches skip
}

@test "a function that could be hooked has run if it crashes in its first instruction" {
	unchanged ./bursts crash-in-prologue
	equal "$(statuses named_crashing named_idle)" "ran never-ran"
}

@test "a function whose start is copied in a burst and run after it is not called silent" {
	unchanged ./bursts run-trampoline
	lacks "$(statuses named_hooked)" never-ran
}

@test "a function whose start is saved in a burst and written back is not called silent" {
	unchanged ./bursts restore-prologue
	lacks "$(statuses named_hooked)" never-ran
}

@test "its hits survive SIGKILL" {
	in_burst die
}

@test "threads and children may start in one" {
	in_burst threads
	in_burst children
	in_burst children by-syscall
}

@test "the program finds its own mappings, and its text read-only" {
	in_burst read-maps
	in_burst write-text
}

@test "a signal handler never finds the thread in a stub" {
	in_burst interrupt
}

@test "code may be entered in the middle of a jump" {
	in_burst enter-jump
}

@test "text that is copied in a burst may take the place of the original" {
	in_burst move-text
	unchanged ./bursts move-text shared
}

@test "a function that is copied in a burst runs elsewhere" {
	unchanged ./bursts copy-function
	contains "$(<said)" "few stops"
}

@test "the program may limit its memory or seal its text in a burst" {
	in_burst limit-memory
	RUNNER='timeout 60' in_burst seal-text
}

@test "a seccomp filter around the recorder leaves bursts out only if it would kill for them" {
	local memfd_create=319 reboot=169
	RUNNER="./bursts forbid $reboot" in_burst plain
	RUNNER="./bursts forbid $memfd_create" watched ./bursts plain
}

@test "a static program has bursts too, and one with a limit on its memory has none" {
	compile bursts gcc -O2 -g -w -static-pie harm/bursts.c -pthread
	in_burst threads
	watched prlimit --as=1000000000 ./bursts plain
	contains "$(<said)" "many stops"
}

@test "a process that outlives the recording gets its own pages back" {
	mkfifo orders
	exec 7<>orders
	sledmap record ./bursts outlive orders >out 2>said 3>&- 7>&-
	echo >&7
	await grep served out
	contains "$(<said)" "few stops"
	lacks "$(<out)" memfd
}
