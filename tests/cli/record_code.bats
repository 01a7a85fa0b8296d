#!/usr/bin/env bats
# `record` writes only to instructions, and works for any kind of program.
load ../helpers
load ../record

own_code() {
	compile own_code "$@" -O2 -g -w -fcf-protection=none harm/own_code.c harm/tables.S
}

@test "tables in code and code in tables keep their bytes" {
	for linker in bfd gold; do
		own_code gcc -fuse-ld=$linker
		watched ./own_code tables
		equal "$(statuses labelled_table)" ""
	done
	own_code "$CLANG"
	watched ./own_code tables
}

@test "a function that is entered in its middle ran, with debug info and without" {
	own_code gcc
	strip --strip-debug own_code -o symbols_only
	for program in ./own_code ./symbols_only; do
		unchanged $program share-code
		equal "$(statuses borrower lender hidden_lender)" "ran ran ran"
	done
}

@test "each segment of code is watched, though they share a page of the file" {
	need ld.lld lld
	own_code gcc -fuse-ld=lld -DOWN_SEGMENT='".far"' -Wl,--section-start=.far=0x800000
	watched ./own_code other-segment
	equal "$(statuses far_away)" ran
}

@test "a segment that is writable from the start runs unwatched" {
	own_code gcc -DOWN_SEGMENT='".far,\"awx\",@progbits #"'
	unchanged ./own_code other-segment overwrite
	contains "$(<said)" text-patched
	equal "$(statuses reached)" ran
	lacks "$(statuses far_away)" never-ran
}

@test "a restartable sequence finishes" {
	own_code gcc
	watched ./own_code restartable-sequence
}

@test "text that is dropped or moved is still watched" {
	own_code gcc
	watched ./own_code drop-text
	watched ./own_code move-text
	watched ./own_code reload-text
}

@test "a shared copy in place of the text runs unwatched, and keeps no breakpoint" {
	own_code gcc
	for how in plain writable sealed ipc; do
		RUNNER='timeout 60' unchanged ./own_code share-text $how
		contains "$(<said)" text-patched
		lacks "$(statuses reached unreached)" never-ran
	done
}

@test "a part of the code that is mapped again is in doubt, and only that part" {
	own_code gcc
	watched ./own_code map-part-again
	equal "$(statuses built_in) $(query '.[].complete' runs)" "unobserved true"
}

@test "a program that patches its code finds it as compiled, and is not complete" {
	own_code gcc
	unchanged ./own_code break-in-text
	unchanged ./own_code patch-text
	contains "$(<said)" text-patched
	lacks "$(statuses answer unreached)" never-ran
}

@test "a mock may put back the code that it read before" {
	own_code gcc
	unchanged ./own_code restore-text
	unchanged ./own_code restore-text with-handler
	equal "$(statuses answer)" ran
}

@test "a copy of the program's code runs, and a breakpoint that it generates is its own" {
	own_code gcc
	unchanged ./own_code copy-text
	contains "$(<said)" "ran unwatched in the copy"
	lacks "$(statuses answer)" never-ran
	watched ./own_code trap-in-generated-code
}

@test "static programs are recorded, with glibc and with musl" {
	need musl-gcc musl-tools
	for compiler in "gcc -static" "gcc -static-pie" "musl-gcc -static" musl-gcc; do
		# shellcheck disable=SC2086 # a command and its flags
		compile plain $compiler -O2 -g harm/plain.c
		watched ./plain
	done
}

@test "a library may have many thread-locals, and the environment stays as it is" {
	compile libtls.so gcc -O2 -shared -fPIC -DTHREAD_LOCALS harm/plain.c
	compile plain gcc -O2 -g -DUSES_THREAD_LOCALS harm/plain.c "$PWD/libtls.so"
	watched ./plain
	unchanged env -u _
}

@test "a Go program is recorded, with the child that it starts" {
	need go golang-go
	for mode in exe pie; do
		GOCACHE=$FIXTURE_CACHE/go go build -buildmode=$mode -o workers "$FIXTURES/harm/workers.go"
		unchanged ./workers
		equal "$(statuses main.reached) $(query '.[].complete' runs)" "ran true"
	done
}

@test "the C library and the loader can be recorded too" {
	compile signals gcc -O2 -g -w harm/signals.c -pthread
	equal "$(sledmap record --include '*' ./signals trap-pending)" "$(./signals trap-pending)"
	equal "$(query '.[] | [.complete, (.binaries | length)] | join(" ")' runs)" "true 3"
}

@test "under valgrind a program runs unwatched, and no run vouches for it" {
	need valgrind valgrind
	compile plain gcc -O2 -g harm/plain.c
	unchanged sh -c './plain; valgrind -q --tool=none ./plain x'
	contains "$(<said)" "plain was not watched"
	equal "$(statuses reached unreached)" "ran not-seen"
}

@test "nor does one for a program that an emulator ran" {
	need qemu-x86_64 qemu-user
	compile plain gcc -O2 -g harm/plain.c
	unchanged sh -c './plain; qemu-x86_64 ./plain x'
	equal "$(statuses reached unreached)" "ran not-seen"
}

@test "a run is not complete beside a program that could not be watched" {
	compile plain gcc -O2 -g harm/plain.c
	compile narrow gcc -m32 -g -nostdlib -static harm/narrow.S
	./narrow || skip_refused "32-bit programs"
	watched sh -c './plain; ./narrow'
	contains "$(<said)" "narrow was not watched"
	contains "$(<said)" "not complete"
}

@test "a run without a hit is not complete" {
	compile plain gcc -O2 -g harm/plain.c
	run -0 sledmap record --mode sleds ./plain
	contains "$output" nothing-hit
	equal "$(query '.[].complete' runs)" false
}
