#!/usr/bin/env bats
# `index` finds debug info wherever it lives, and never uses that of another build.

load ../helpers
load ../store

teardown() {
	[[ -z ${server:-} ]] || kill "$server"
}

# split_build [FLAG...]: makes ./full, a stripped dist/app, and ./app.debug. Nothing links them
# but the build id.
split_build() {
	compile full "$CLANG" "${XRAY[@]}" -Wl,--build-id demo/main.c demo/stock.c "$@"
	mkdir -p dist
	objcopy --only-keep-debug full app.debug
	strip -o dist/app full
}

link_debug() {
	objcopy --add-gnu-debuglink=app.debug dist/app
}

build_id() {
	readelf -n "$1" 2>/dev/null | sed -n 's/.*Build ID: //p'
}

# into_build_id_tree FILE ROOT
into_build_id_tree() {
	local id
	id=$(build_id "$1")
	mkdir -p "$2/.build-id/${id:0:2}"
	mv "$1" "$2/.build-id/${id:0:2}/${id:2}.debug"
}

inlined() {
	query '[.[].name] | sort | join(" ")' inlined-away "$@"
}

# The store holds just dist/app, and knows what only its DWARF can tell.
has_debug_info() {
	equal "$(query '.[] | "\(.name) \(.debug_info)"' binaries "$@")" "app full"
	equal "$(inlined "$@")" "print_quoted report_bad_line skip_blanks"
}

has_no_debug_info() {
	equal "$(query '.[].debug_info' binaries)" none
}

@test "a debuglink is followed to each of the usual places, without a build id" {
	split_build -Wl,--build-id=none
	link_debug
	mkdir symbols
	local place number=0
	for place in dist dist/.debug symbols "symbols$PWD/dist" symbols/any/where; do
		mkdir -p "$place"
		cp app.debug "$place/"
		sledmap --db "db$((++number))" index --debug-dir symbols dist/app
		has_debug_info --db "db$number"
		rm "$place/app.debug"
	done
}

@test "a debuglink whose CRC differs is not used" {
	split_build
	link_debug
	{ cat app.debug && echo changed; } >dist/app.debug
	run -0 sledmap index dist
	contains "$output" "dist/app.debug: its CRC is not the one in .gnu_debuglink"
	has_no_debug_info
}

@test "the debug file of another build is not used" {
	split_build -O1
	mv app.debug old.debug
	split_build
	mv old.debug dist/app.debug
	run -0 sledmap index dist
	contains "$output" "it is of another build"
	has_no_debug_info
}

@test "a build id that was set by hand does not join different code" {
	split_build -O0 -Wl,--build-id=0x12345678
	mv app.debug old.debug
	split_build -Wl,--build-id=0x12345678
	run -0 sledmap index dist old.debug
	contains "$output" "its code lies elsewhere"
	has_no_debug_info
}

@test "a damaged debug file is warned of, and the binary is still stored" {
	split_build
	head -c 2000 app.debug >dist/app.debug
	run -0 sledmap index dist/app
	contains "$output" "not using the debug file"
	has_no_debug_info
}

@test "a build-id tree is searched" {
	split_build
	into_build_id_tree app.debug symbols
	sledmap index --debug-dir symbols dist
	has_debug_info
}

@test "an unstripped copy under --debug-dir lends its debug info, and is not indexed" {
	split_build
	mkdir -p symbols/obj
	mv full symbols/obj/unstripped
	settle
	sledmap index --debug-dir symbols dist
	has_debug_info
	equal "$(query '.[].result' index symbols)" indexed
}

@test "the system's debug files are found" {
	local libc id
	libc=$(cc -print-file-name=libm.so.6)
	id=$(build_id "$libc")
	need "/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug" libc6-dbg
	sledmap index "$libc"
	contains "$(query '.[].file' functions --all --name __ieee754_j0)" e_j0.c
}

@test "a debug file in the same batch is found in either order, and is no binary" {
	split_build
	mkdir a z
	cp app.debug a/unrelated-name
	cp app.debug z/unrelated-name
	run -0 sledmap --db before index a dist
	equal "${lines[-1]}" "1 indexed, 0 already known, 1 debug file, 0 skipped, 0 failed"
	sledmap --db after index dist z
	has_debug_info --db before
	has_debug_info --db after
}

@test "every shard sees every debug file" {
	split_build
	for number in 1 2 3 4; do
		mkdir "tree$number"
		cp dist/app "tree$number/"
		cp app.debug "tree$number/symbols$number"
		for shard in 1 2; do sledmap --db "db$number-$shard" index --shard $shard/2 "tree$number"; done
		equal "$(for db in "db$number"-?; do query '.[].debug_info' --db "$db" binaries; done)" full
	done
}

@test "a debug file that arrives later upgrades its binary, whose runs are kept" {
	split_build
	sledmap index --tag v1 dist
	trace dist/app >/dev/null
	sledmap ingest xray-log.*
	has_no_debug_info
	run -0 sledmap index --tag symbols app.debug
	contains "${lines[-1]}" "1 upgraded"
	has_debug_info
	equal "$(query '.[].tags | join(" ")' binaries)" v1
	equal "$(query '.[].calls' functions --name item_parse)" 3
	equal "$(query '.[].status' functions --name print_quoted)" never-ran
}

@test "a debug file that arrives later is matched by CRC when there is no build id" {
	split_build -Wl,--build-id=none
	link_debug
	sledmap index dist
	sledmap index app.debug
	has_debug_info
}

@test "a debug file that appears beside an unchanged binary is noticed" {
	split_build
	settle
	sledmap index dist/app
	mv app.debug dist/
	equal "$(query '.[].result' index dist/app)" upgraded
	has_debug_info
	rm dist/app.debug
	equal "$(query '.[].result' index dist/app)" known
	has_debug_info
}

@test "a debug file that came first is remembered" {
	split_build
	run -0 sledmap index app.debug
	contains "$output" "is no binary of its own"
	equal "$(query length binaries)" 0
	sledmap index dist
	has_debug_info
}

@test "a debug file for a binary that is gone says what to do" {
	split_build
	sledmap index dist
	mv dist moved
	run -0 sledmap index app.debug
	contains "$output" "that build is no longer there"
	sledmap index moved
	has_debug_info
}

@test "the next release's debug file is not taken for the last one's" {
	split_build -O1
	sledmap index dist
	split_build
	mv app.debug dist/
	run -0 sledmap index dist
	lacks "$output" warning
	equal "$(query 'map(.debug_info) | sort | join(" ")' binaries)" "full none"
}

@test "merge keeps every place where a debug file was seen" {
	split_build
	mkdir kept gone
	cp app.debug kept
	mv app.debug gone
	sledmap --db one index kept
	sledmap --db two index gone
	rm -r gone
	local order
	for order in "one two" "two one"; do
		rm -rf .sledmap
		# shellcheck disable=SC2086 # two words
		sledmap merge $order
		sledmap index dist/app
		has_debug_info
		sledmap check
	done
}

@test "a debug file upgrades a binary that came through merge" {
	split_build
	sledmap --db shard index dist
	sledmap merge shard
	sledmap index app.debug
	has_debug_info
}

@test "a debug file cannot stand for its binary" {
	split_build
	trace dist/app >/dev/null
	refuses 3 "holds only debug info" ingest --binary app.debug xray-log.*
}

@test "a full binary and its stripped copy share debug info and runs" {
	split_build
	sledmap index dist
	trace dist/app >/dev/null
	sledmap ingest xray-log.*
	sledmap index full
	equal "$(query 'map(.build_id) | "\(length) \(unique | length)"' binaries)" "2 1"
	for binaries in full dist/app "full dist/app"; do
		# shellcheck disable=SC2086 # one operand or two
		equal "$(query '[.[].name] | sort | join(" ")' never-ran $binaries)" "print_csv print_quoted"
		# shellcheck disable=SC2086
		equal "$(query '.[].calls' functions --name item_parse $binaries)" 3
	done
}

@test "compressed debug files are read" {
	split_build
	for method in zlib zlib-gnu zstd; do
		objcopy --compress-debug-sections=$method app.debug dist/app.debug ||
			skip "this objcopy lacks $method"
		sledmap --db "$method" index dist
		has_debug_info --db "$method"
	done
}

# dwz_build FLAG...: makes dist/app, which shares DWARF with another program through ./common.
dwz_build() {
	need dwz dwz
	mkdir dist
	compile dist/app gcc -O2 -g -Wl,--build-id demo/main.c demo/stock.c
	compile other gcc -O2 -g -Wl,--build-id -DOTHER -fno-plt demo/main.c demo/stock.c
	dwz -m common "$@" dist/app other
}

@test "a dwz file is found by its relative name" {
	dwz_build -M ../common
	sledmap index dist
	has_debug_info
}

@test "a dwz file is found under --debug-dir, through a separate debug file" {
	dwz_build -M /usr/lib/debug/.dwz/sledmap-test.debug
	objcopy --only-keep-debug dist/app app.debug
	strip dist/app
	into_build_id_tree app.debug symbols
	into_build_id_tree common symbols
	sledmap index --debug-dir symbols dist
	has_debug_info
}

@test "a DWARF 5 supplementary file is found in the batch" {
	dwz_build --dwarf-5 -M /nowhere/shared.sup
	sledmap index dist common
	has_debug_info
}

@test "a missing dwz file makes debug info partial until it arrives" {
	dwz_build -M /nowhere/shared.debug
	sledmap index dist
	equal "$(query '.[].debug_info' binaries)" partial
	sledmap index common
	has_debug_info
}

@test "the dwz file of another build is not used" {
	dwz_build -M "$PWD/common"
	compile one gcc -O1 -g demo/main.c demo/stock.c
	cp one two
	dwz -m common one two
	run -0 sledmap index dist
	contains "$output" "it is of another build"
	equal "$(query '.[].debug_info' binaries)" partial
}

# Makes dist/app, and moves its .dwo files from where they were built to ./objects.
dwo_build() {
	mkdir dist built
	(cd built && "$CLANG" -O2 -g -gsplit-dwarf -c "$FIXTURES"/demo/{main,stock}.c)
	"$CLANG" built/*.o -o dist/app
	mv built objects
}

@test ".dwo files that arrive later upgrade their binary" {
	dwo_build
	sledmap index dist
	equal "$(query '.[].debug_info' binaries)" partial
	equal "$(query '.[].result' index dist)" known
	mv objects built
	equal "$(query '.[].result' index dist)" upgraded
	has_debug_info
}

@test ".dwo files are found under --debug-dir, and in a later batch" {
	dwo_build
	sledmap --db at-once index --debug-dir objects dist
	has_debug_info --db at-once
	sledmap index dist
	sledmap index objects
	has_debug_info
}

@test "a .dwp that arrives later upgrades its binary" {
	local dwp
	dwp=$("$CLANG" -print-prog-name=llvm-dwp)
	need "$dwp" llvm
	dwo_build
	sledmap index dist
	mkdir symbols
	"$dwp" objects/*.dwo -o symbols/app.dwp
	sledmap index symbols
	has_debug_info
}

@test "MiniDebugInfo names the functions of a stripped binary" {
	need xz xz-utils
	split_build
	objcopy --strip-debug app.debug mini
	xz mini
	objcopy --add-section .gnu_debugdata=mini.xz dist/app
	sledmap index dist
	equal "$(query '.[].debug_info' binaries)" symbols
	equal "$(query '.[] | "\(.name) \(.inlined_copies)"' functions --name print_csv)" "print_csv null"

	head -c 100 mini.xz >cut.xz
	objcopy --update-section .gnu_debugdata=cut.xz dist/app
	run -0 sledmap --db other index dist
	contains "$output" "its xz data is damaged"
}

# Serves ./served on a free port of the loopback address, and names it as the only server.
start_server() {
	need python3 python3
	PATH=$PATH:/sbin ldconfig -p | grep libdebuginfod.so.1 >/dev/null || skip "missing package: libdebuginfod1"
	python3 -u -m http.server --bind 127.0.0.1 --directory served 0 >started 2>requests 3>&- &
	server=$!
	for _ in {1..200}; do grep -q port started || sleep 0.1; done
	DEBUGINFOD_URLS=http://127.0.0.1:$(sed -n 's/.* port \([0-9]*\).*/\1/p' started)
	export DEBUGINFOD_URLS DEBUGINFOD_CACHE_PATH=$PWD/cache no_proxy=127.0.0.1
}

@test "debuginfod is asked only with --debuginfod" {
	split_build
	install -D app.debug "served/buildid/$(build_id dist/app)/debuginfo"
	start_server
	sledmap index dist
	has_no_debug_info
	equal "$(<requests)" ""
	run sledmap index --debuginfod dist
	[[ $output != *"no network support"* ]] || skip "missing package: libdebuginfod1"
	equal "$status" 0
	has_debug_info
}
