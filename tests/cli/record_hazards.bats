#!/usr/bin/env bats
# A recorded program behaves as it does alone, and what it ran is seen, whatever it does.
load ../helpers
load ../record

setup() {
	enter_test_directory
	compile hazards "$CLANG" "${XRAY[@]}" record/hazards.c -pthread
}

# holds COMMAND...: it is watched in both modes.
holds() {
	MODE=probe watched "$@" && MODE=sleds watched "$@"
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

@test "XRay may patch its sleds beside other threads" {
	compile tracing "$CLANGXX" "${XRAY[@]}" record/self_tracing.cc -pthread
	for mode in probe sleds; do
		rm -rf .sledmap
		sledmap record --mode $mode ./tracing threaded
		equal "$(statuses while_patched unreached)" "ran never-ran"
	done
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
	equal "$(statuses plugin_{resolver,constructor,destructor,answer})" "ran ran ran never-ran"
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

@test "a child with a cleared environment is recorded" {
	holds env -i ./hazards return
}

@test "a static program is recorded" {
	compile static gcc -O2 -g -w -static record/hazards.c -pthread
	run -7 sledmap record ./static quit
	equal "$(statuses reached unreached)" "ran never-ran"
}

@test "a process that may not make its text writable is recorded" {
	./hazards deny-writable-text /bin/true || skip_refused "PR_SET_MDWE"
	holds ./hazards deny-writable-text ./hazards quit
}

@test "a signal to the recorder reaches the program, and the run is stored" {
	sledmap record ./hazards wait 3>&- &
	await test -e ready
	kill -TERM $!
	wait $! || ended=$?
	equal "$ended $(statuses reached unreached)" "143 ran never-ran"
}

@test "the program blocks and ignores the signals that it would unrecorded" {
	local show=(grep -E '^Sig(Blk|Ign)' /proc/self/status)
	equal "$(sledmap record -- "${show[@]}" 2>/dev/null)" "$("${show[@]}")"
	equal "$(trap '' PIPE && sledmap record -- "${show[@]}" 2>/dev/null)" "$(trap '' PIPE && "${show[@]}")"
}
