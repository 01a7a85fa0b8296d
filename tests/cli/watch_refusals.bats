#!/usr/bin/env bats
# What `watch` will not do, and how it says so.
load ../helpers
load ../watch

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	build_service service
}

@test "wrong usage is refused before anything else" {
	refuses 2 "needs a PATH or --pid" watch
	refuses 2 "--pid takes a process id, not 'nginx'" watch --pid nginx
	refuses 2 "'5' is not a duration" watch --every 5 service
	refuses 2 "--renew takes at least 1000ms" watch --renew 5ms service
	refuses 2 "needs --keep" watch --plan service.plan service
}

@test "each missing capability is named" {
	need_uprobes
	need setpriv util-linux
	need_lease
	without() {
		setpriv --bounding-set "$1" sledmap watch --for 1ms "${@:2}" service 2>&1
	}
	run -4 without -sys_admin,-bpf,-perfmon
	contains "$output" "needs CAP_BPF and CAP_PERFMON"
	run -4 without -sys_admin,-perfmon
	contains "$output" "needs CAP_PERFMON"
	run -4 without -sys_admin,-bpf
	contains "$output" "needs CAP_BPF"
	lacks "$output" CAP_PERFMON
	chown 65534 service
	run -4 without -lease
	contains "$output" "CAP_LEASE"
	without -lease --force
	without -all,+bpf,+perfmon,+lease
}

@test "in a user namespace the capabilities are not blamed, and the tests skip with the reason" {
	unshare -r true || skip_refused "user namespaces"
	need_uprobes
	run -4 unshare -r sledmap watch --for 1ms service
	contains "$output" "the cause is a user namespace"
	run -0 unshare -r bats --filter 'nothing starts' "$BATS_TEST_DIRNAME/watch.bats"
	contains "$output" "# skip kernel refuses: the kernel refuses BPF to this process"
}

@test "a kernel without the links is named, with the version that has them" {
	need strace strace
	strace -o /dev/null true || skip_refused ptrace
	ASAN_OPTIONS=detect_leaks=0 run -4 strace -o /dev/null -e inject=bpf:error=EINVAL sledmap watch --for 1ms service
	contains "$output" "this kernel ($(uname -r)) has no uprobe_multi links"
	contains "$output" "Linux 6.6"
}

@test "a C library or a loader needs --force, under any name" {
	need_uprobes
	local soname
	for soname in libc.so.6 ld-linux-x86-64.so.2 ld-musl-x86_64.so.1; do
		compile runtime gcc -O2 -shared -fPIC "-Wl,-soname,$soname" record/plugin.c
		refuses 2 "runtime: it is the C library or the loader" watch --for 1ms service runtime
	done
	runs_are .id ""
	sledmap watch --for 1ms --force runtime
}

@test "a system directory needs --force" {
	need_uprobes
	mkdir own
	mv service own
	# The directory is ours, in a mount namespace of its own.
	unshare --mount mount --bind own /usr/libexec || skip_refused "mount namespaces"
	in_system() {
		unshare --mount sh -c 'mount --bind own /usr/libexec && exec "$@"' - sledmap watch --for 1ms "$@"
	}
	run -2 in_system /usr/libexec
	contains "$output" "/usr/libexec is a system directory"
	in_system /usr/libexec/service
	in_system --force /usr/libexec
}

@test "files that cannot be watched are named, with the cause" {
	need_uprobes
	refuses 3 "missing: No such file" watch missing
	echo text >notes
	refuses 3 "cannot watch notes: " watch notes
	mkfifo pipe
	refuses 3 "cannot watch pipe: it is not a regular file" watch pipe
	refuses 3 "there is no process 2147483647" watch --pid 2147483647
	exec 9>>service
	refuses 3 "cannot watch service: it is open for writing" watch service
	exec 9>&-
	refuses 4 "notes/kept: cannot keep recordings there" watch --keep notes/kept service
	compile relocated.so gcc -O2 -g -shared -fno-pic -mcmodel=large -Wl,-z,notext record/plugin.c
	refuses 3 "DT_TEXTREL" watch relocated.so
	need ld.lld lld
	compile foreign.so "$CLANG" --target=aarch64-linux-gnu -fuse-ld=lld -shared -fPIC -nostdlib sled_map/freestanding.c
	refuses 3 "it is for aarch64" watch foreign.so
}
