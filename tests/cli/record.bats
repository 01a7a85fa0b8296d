#!/usr/bin/env bats
# What `record` sees in each mode, which objects it records, and how it fails.
load ../helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	[[ $(uname -m) == x86_64 ]] || skip "breakpoints are for x86-64"
	compile hazards "$CLANG" "${XRAY[@]}" record/hazards.c -pthread
}

# named STATUS GLOB: the names of such functions, on one line.
named() {
	query '[.[].name | sub("\\(.*"; "")] | sort | join(" ")' functions --status "$1" --name "$2" 2>/dev/null
}

another_build() {
	compile "$1" "$CLANG" "${XRAY[@]}" -O1 record/hazards.c -pthread
}

recorded_binaries() {
	query '[.[].name] | sort | join(" ")' binaries
}

@test "probes tell apart the inlined copies of one body, from clang and from gcc" {
	for compiler in "$CLANGXX ${XRAY[*]}" "$CLANGXX -O2 -g -no-pie" "g++ -O2 -g"; do
		rm -rf .sledmap
		# shellcheck disable=SC2086 # a command and its flags
		compile inlined $compiler record/inlined.cc
		equal "$(sledmap record ./inlined 2)" "$(./inlined 2)"
		equal "$(named ran '[a-l]*')" "before_throw check in_handler in_next_case in_taken_case"
		equal "$(named never-ran '[a-l]*')" "after_throw in_other_case"
	done
	equal "$(query '.[].evidence[]' functions --name in_handler)" probe
}

@test "first hits are ranked, for the order of symbols" {
	sledmap record ./hazards fork
	equal "$(sledmap export --format symbol-order | grep -x -e main -e in_fork -e reached | xargs)" \
		"main in_fork reached"
}

@test "sleds leave the copies in a body that ran undecided, and runs add up" {
	compile inlined "$CLANGXX" "${XRAY[@]}" record/inlined.cc
	sledmap record --mode sleds --tag first ./inlined 0
	equal "$(named maybe-ran 'in_*')" "in_handler in_next_case in_other_case in_taken_case"
	equal "$(named never-ran check)" check
	sledmap record --mode sleds ./inlined 3
	equal "$(named ran check)" check
	equal "$(query '.[] | [.kind, .complete, .source] | join(",")' runs --run tag:first)" \
		"sleds,true,./inlined"
}

@test "a function that was inlined to no instruction is maybe-ran, in every complete mode" {
	compile vanishing "$CLANGXX" "${XRAY[@]}" record/vanishing.cc
	for mode in probe sleds basic; do
		rm -rf .sledmap
		sledmap record --mode $mode ./vanishing
		equal "$(named maybe-ran '*gone_*')" \
			"gone_base::~gone_base gone_checksum gone_wrapped record::gone_getter"
		equal "$(named never-ran 'kept_*')" "kept_called kept_helper kept_inlined"
	done
	equal "$(query '.[].reasons[].code' why gone_getter | grep -c vanished)" 1
}

@test "without debug info, function entries are still seen" {
	compile bare gcc -O2 record/hazards.c -w -pthread
	run -7 sledmap record ./bare quit
	equal "$(named ran '*reached')" reached
	equal "$(named not-seen '*reached')" unreached
}

@test "the command's streams, arguments and status are its own" {
	run -42 --separate-stderr sledmap record sh -c 'cat; printf "[%s]" "$@"; ./hazards; exit 42' \
		sh 'a b' '' --tag <<<input
	equal "$output" $'input\n[a b][][--tag]'
	equal "$(query '.[].source' runs)" sh
}

@test "its own failures are 125, 126 and 127" {
	refuses 127 "no-such-program: cannot run it" record no-such-program
	refuses 127 "write ./hazards" record hazards
	touch plain
	refuses 126 "Permission denied" record ./plain
	printf '#!/no/such/shell\n' >script && chmod +x script
	refuses 127 "interpreter" record ./script
	refuses 125 "--mode" record --mode fast ./hazards
	refuses 125 "plain: cannot keep recordings there" record --keep plain ./hazards
	[[ ! -e .sledmap ]]
}

@test "each program that make starts is recorded against its own content" {
	another_build other
	cp hazards same
	printf 'test:\n\t./hazards return\n\t./other unreached\n\tcd / && %s/same race\n' "$PWD" >Makefile
	sledmap record make test
	equal "$(query '.[] | [.complete, (.binaries | length)] | join(" ")' runs)" "true 2"
	equal "$(query '.[].name' functions --status ran --name '*reached' hazards)" reached
	equal "$(query '.[].name' functions --status ran --name '*reached' other)" unreached
	equal "$(query '.[].status' functions --name racer hazards)" ran
}

@test "a program that is rebuilt during the command is two binaries" {
	another_build next
	sledmap record sh -c './hazards return; mv next hazards; ./hazards unreached'
	equal "$(query length binaries)" 2
	equal "$(query '.[].name' functions --status ran --name '*reached' ./hazards)" unreached
}

@test "--include and --exclude choose the objects" {
	compile libplugin.so gcc -O2 -shared -fPIC record/plugin.c
	sledmap record ./hazards plugin ./libplugin.so
	equal "$(recorded_binaries)" hazards
	rm -r .sledmap
	sledmap record --include 'libplug*' --exclude ./hazards ./hazards plugin ./libplugin.so
	equal "$(recorded_binaries)" libplugin.so
	equal "$(named ran plugin_answer)" plugin_answer
}

@test "their globs start inside the project, unless they name its own directory" {
	mkdir -p tests/shop/tests
	cp hazards tests/shop/app
	another_build tests/shop/tests/unit
	cd tests/shop
	for glob in 'tests/*' '*test*' tests/ 'shop/tests/*' "$PWD/tests/*"; do
		rm -rf .sledmap
		sledmap record --exclude "$glob" sh -c './app return; tests/unit return'
		equal "$glob: $(recorded_binaries)" "$glob: app"
	done
}

@test "a command with nothing to record says so, and leaves no store or files" {
	mkdir tmp
	TMPDIR=$PWD/tmp run -1 sledmap record false
	contains "$output" "nothing was recorded"
	equal "$(find . | sort | paste -s -d' ')" ". ./hazards ./tmp"
}

@test "a kept recording is ingested elsewhere, once, and only for its own build" {
	sledmap record --keep kept/here ./hazards return
	mkdir elsewhere && mv hazards elsewhere/renamed
	another_build rebuilt
	export SLEDMAP_DB=there
	refuses 3 "which is not indexed" ingest kept/here
	refuses 3 "not recorded from this build" ingest --binary rebuilt --force kept/here
	sledmap index elsewhere
	sledmap ingest kept/here
	gzip -c kept/here/* | sledmap ingest -
	equal "$(query '.[] | [.id, .complete] | join(" ")' runs)" \
		"$(query '.[].id' runs --db .sledmap) true"
	equal "$(named never-ran '*reached')" unreached
}

@test "a recording of a stripped program binds to its unstripped twin" {
	compile full "$CLANG" "${XRAY[@]}" -Wl,--build-id record/hazards.c -pthread
	strip full -o shipped
	sledmap record --db production --mode sleds --keep kept ./shipped return
	rm shipped
	sledmap ingest --binary full kept
	equal "$(named ran '*reached'), $(named never-ran '*reached')" "reached, unreached"
}

@test "a damaged recording is refused" {
	sledmap record --keep kept ./hazards return
	head -c -20 kept/* >short
	refuses 3 "short: the recording is cut short or damaged" ingest short
	cp kept/* changed
	printf '\xff' | dd of=changed bs=1 seek=300 conv=notrunc status=none
	refuses 3 "checksum" ingest changed
	printf 'SLEDMAPR\x09\0\0\0\0\0\0\0........' >future
	refuses 3 "has format 9" ingest future
	equal "$(query length runs)" 1
}

@test "basic mode counts every call, through a crash, and binds each log" {
	another_build other
	run sledmap record --mode basic --keep kept sh -c './hazards race; ./other crash'
	equal "$(query '[.[] | .kind + " " + (.complete | tostring)] | join(" ")' runs)" \
		"xray-basic true xray-basic true"
	equal "$(query '.[].calls' functions --name reached hazards)" 8
	equal "$(query '.[].calls' functions --name reached other)" 1
	sledmap index --db there hazards other
	sledmap ingest --db there kept
	equal "$(query '.[].calls' functions --db there --name reached hazards)" 8
}

@test "basic mode survives an instrumented ELF destructor" {
	compile both "$CLANG" "${XRAY[@]}" record/hazards.c record/plugin.c -pthread
	sledmap record --mode basic ./both return
	equal "$(named ran '*reached')" reached
	equal "$(named never-ran plugin_destructor)" ""
}

@test "basic mode knows which library XRay gave which number" {
	need clang-22 clang-22
	local shared=("${XRAY[@]}" -fxray-shared -shared -fPIC record/plugin.c)
	compile liblinked.so clang-22 "${shared[@]}" -Dplugin_answer=linked_answer
	compile libplugin.so clang-22 "${shared[@]}"
	compile linked clang-22 "${XRAY[@]}" -rdynamic record/linked.c "$PWD/liblinked.so"
	sledmap record --mode basic --keep kept ./linked ./libplugin.so
	equal "$(awk '/^binary/ { sub(".*/", "", $4); print $3, $4 }' kept/*.capture | xargs)" \
		"0 linked 1 liblinked.so 2 libplugin.so"
	equal "$(query '.[].status' functions --name plugin_third_load libplugin.so)" ran
	equal "$(query '.[].calls' functions --name linked_answer liblinked.so)" 1
}

@test "basic mode says when a child escaped, or no log was written" {
	sledmap record --mode basic sh -c './hazards return; env -i ./hazards unreached'
	equal "$(query '.[].complete' runs) $(named not-seen '*reached')" "false unreached"
	compile bare gcc -O2 record/hazards.c -w -pthread
	run -0 sledmap record --mode basic ./bare
	contains "$output" "no program wrote an XRay log"
}

@test "perf mode samples the command, and exits as it did" {
	need perf linux-perf
	compile busy "$CLANG" -O2 -g -fno-omit-frame-pointer record/busy.c -pthread
	run sledmap record --mode perf sh -c './busy 1 35; exit 9'
	[[ $output != *"refuses perf_event_open"* ]] || skip_refused perf_event_open
	equal "$status $(query '.[].kind' runs)" "9 perf-data"
	equal "$(query '.[].evidence[]' functions --name descend busy)" perf
}

@test "perf mode explains a refusal" {
	[[ -z ${SANITIZED:-} ]] || skip "the leak check cannot run under strace"
	need strace strace
	strace -o /dev/null true || skip_refused ptrace
	run -125 strace -f -o /dev/null -e inject=perf_event_open:error=EACCES \
		sledmap record --mode perf ./hazards
	for word in perf_event_paranoid CAP_PERFMON seccomp; do
		contains "$output" $word
	done
}

@test "sleds are recorded on AArch64, where probe mode is refused" {
	need aarch64-linux-gnu-gcc gcc-aarch64-linux-gnu
	need qemu-aarch64 qemu-user
	# Compiled and linked apart, since XRay's runtime is not needed. Optimised, unreached() would
	# be undecided, as the index does not know which of AArch64's stores go to a global.
	compile arm.o "$CLANG" --target=aarch64-linux-gnu "${XRAY[@]}" -O0 -fPIE -c record/hazards.c
	compile arm aarch64-linux-gnu-gcc "$PWD/arm.o" -pthread
	local emulator=(qemu-aarch64 -L /usr/aarch64-linux-gnu)
	for hazard in race fork die; do
		rm -rf .sledmap
		equal "$(sledmap record --mode sleds "${emulator[@]}" ./arm $hazard || echo $?)" \
			"$(./hazards $hazard || echo $?)"
		equal "$(named ran '*reached'), $(named never-ran '*reached')" "reached, unreached"
	done
	refuses 125 "--mode sleds, --mode basic or --mode perf" record ./arm
}
