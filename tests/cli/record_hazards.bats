#!/usr/bin/env bats
# A recorded program behaves as it does alone, and what it ran is seen, whatever it does.
load ../helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	[[ $(uname -m) == x86_64 ]] || skip "breakpoints are for x86-64"
	compile hazards "$CLANG" "${XRAY[@]}" record/hazards.c -pthread
	ulimit -c 0
}

statuses() {
	local name
	for name; do
		query '.[].status' functions --name "$name" 2>/dev/null
	done | xargs
}

# holds COMMAND...: in both modes, with the output and the status that it has alone.
holds() {
	local mode alone recorded
	alone=$("$@" 2>/dev/null || echo "exit $?")
	for mode in probe sleds; do
		rm -rf .sledmap
		recorded=$(sledmap record --mode $mode -- "$@" 2>said || echo "exit $?")
		equal "$mode $*: $recorded" "$mode $*: $alone" || return
		equal "$mode $*: $(statuses reached unreached)" "$mode $*: ran never-ran" ||
			{ cat said && return 1; }
	done
}

@test "hits survive _exit, a crash and SIGKILL" {
	holds ./hazards quit
	holds ./hazards crash
	holds ./hazards die
}

@test "threads may race through one probe" {
	holds ./hazards race
}

@test "a thread may block every signal, by any means" {
	for means in in-thread by-attribute by-syscall by-assembly by-context in-handler in-timer; do
		holds ./hazards block-$means
	done
}

@test "a program keeps its own SIGTRAP handler, and dies of a trap that it does not handle" {
	holds ./hazards own-trap
	holds ./hazards fatal-trap
}

@test "children of fork, vfork, posix_spawn and exec are recorded" {
	for means in fork vfork spawn exec; do
		holds ./hazards $means
	done
}

@test "the program has no descriptor of the recorder's, and may close its own" {
	sledmap index hazards
	equal "$(sledmap record ./hazards descriptors)" "$(./hazards descriptors)"
	holds ./hazards descriptors
}

@test "a program may be started through the loader" {
	holds /lib64/ld-linux-x86-64.so.2 ./hazards return
}

@test "a program that turns XRay on itself gets its events, and is still recorded" {
	compile tracing "$CLANGXX" "${XRAY[@]}" record/self_tracing.cc -pthread
	for mode in probe sleds; do
		rm -rf .sledmap
		equal "$(sledmap record --mode $mode ./tracing)" "12 events"
		equal "$(statuses before_patching while_patched after_unpatching unreached)" \
			"ran ran ran never-ran"
	done
}

@test "sleds that XRay patches beside other threads leave the run incomplete" {
	compile tracing "$CLANGXX" "${XRAY[@]}" record/self_tracing.cc -pthread
	run -0 sledmap record --mode sleds ./tracing threaded
	contains "$output" "text-patched"
	equal "$(statuses while_patched unreached)" "ran not-seen"
	sledmap record ./tracing threaded
	equal "$(statuses unreached)" "never-ran"
}

@test "a library is armed before its resolvers and constructors, at start and at each dlopen" {
	compile libplugin.so "$CLANG" "${XRAY[@]}" -shared -fPIC -Wl,-z,now record/plugin.c
	for mode in probe sleds; do
		rm -rf .sledmap
		equal "$(sledmap record --mode $mode ./hazards plugin ./libplugin.so | xargs)" "40 41 42"
		equal "$(statuses plugin_{resolver,constructor,destructor,third_load,unreached})" \
			"ran ran ran ran never-ran"
	done
	compile linked "$CLANG" "${XRAY[@]}" record/hazards.c -Wl,--no-as-needed,-z,now "$PWD/libplugin.so"
	rm -rf .sledmap
	sledmap record ./linked
	equal "$(statuses plugin_{resolver,constructor,destructor,third_load})" "ran ran ran never-ran"
}

@test "the program's own LD_PRELOAD is kept" {
	[[ -z ${SANITIZED:-} ]] || skip "the sanitizer's runtime must be loaded first"
	compile libplugin.so "$CLANG" "${XRAY[@]}" -shared -fPIC -Wl,-z,now record/plugin.c
	LD_PRELOAD=./libplugin.so sledmap record ./hazards return
	equal "$(statuses reached plugin_constructor)" "ran ran"
}

@test "a program may be linked to an allocator with much static TLS" {
	compile liballocator.so gcc -O2 -shared -fPIC record/allocator.c
	compile hazards "$CLANG" "${XRAY[@]}" record/hazards.c -Wl,--no-as-needed "$PWD/liballocator.so"
	holds ./hazards spawn
}

@test "a child that escapes makes the run incomplete" {
	run -0 sledmap record sh -c './hazards return; env -i ./hazards unreached'
	contains "$output" "hazards ran unrecorded: it was started without LD_AUDIT"
	equal "$(statuses reached unreached)" "ran not-seen"
	equal "$(query '.[].complete' runs)" false
}

@test "a child that outlives the command makes the run incomplete" {
	child=$(sledmap record ./hazards linger 2>said)
	kill "$child"
	contains "$(<said)" process-outlived
	equal "$(statuses unreached)" not-seen
}

@test "a static program runs, is said to be unrecorded, and is unobserved" {
	compile static gcc -O2 -g -static record/busy.c
	run -0 sledmap record ./static 0
	contains "$output" "it is statically linked"
	equal "$(statuses main descend)" "unobserved unobserved"
}

@test "a setgid program runs, is said to be unrecorded, and is unobserved" {
	chgrp 12345 hazards 2>/dev/null || skip_refused "chgrp to a foreign group"
	chmod g+s hazards
	[[ $(findmnt -no OPTIONS -T .) != *nosuid* ]] || skip_refused "the file system is nosuid"
	run -7 sledmap record ./hazards quit
	contains "$output" "it is setuid or setgid"
	equal "$(statuses reached)" unobserved
}

@test "text that cannot be made writable is said to be, and is unobserved" {
	cp hazards denier
	echo >>denier
	./denier deny-writable-text /bin/true || skip_refused "PR_SET_MDWE"
	run -7 sledmap record --exclude denier ./denier deny-writable-text ./hazards quit
	contains "$output" "its text cannot be made writable"
	equal "$(statuses reached)" unobserved
}

@test "a signal to the recorder reaches the program, and the run is stored" {
	sledmap record ./hazards wait 3>&- &
	until [[ -e ready ]]; do sleep 0.02; done
	kill -TERM $!
	wait $! || ended=$?
	equal "$ended $(statuses reached unreached)" "143 ran never-ran"
}

@test "the program blocks and ignores the signals that it would unrecorded" {
	local show=(grep -E '^Sig(Blk|Ign)' /proc/self/status)
	equal "$(sledmap record -- "${show[@]}" 2>/dev/null)" "$("${show[@]}")"
	equal "$(trap '' PIPE && sledmap record -- "${show[@]}" 2>/dev/null)" "$(trap '' PIPE && "${show[@]}")"
}
