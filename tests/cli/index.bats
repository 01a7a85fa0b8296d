#!/usr/bin/env bats
# `index` on files and trees.

load ../helpers
load ../store

# program OUTPUT [FLAG...]
program() {
	mkdir -p "$(dirname "$1")"
	compile program.tmp "$CLANG" "${XRAY[@]}" demo/main.c demo/stock.c "${@:2}"
	mv program.tmp "$1"
}

# A small program. Its number is its build id, so each differs and all have one size.
numbered() {
	mkdir -p "$(dirname "$1")"
	compile numbered.tmp cc -O2 -g demo/main.c demo/stock.c -Wl,--build-id=0xfeedfacecafe0000
	LC_ALL=C sed "s/\xfe\xed\xfa\xce\xca\xfe\x00\x00/$(printf %08d "$2")/" numbered.tmp >"$1"
	rm numbered.tmp
}

results() {
	query 'map("\(.path | split("/") | last):\(.result)") | sort | join(" ")' index "$@"
}

@test "a tree is indexed, and what is not a binary is passed over" {
	program dist/bin/app
	numbered dist/lib/deep/er/tool 1
	echo 'echo hello' >dist/bin/script.sh
	: >dist/empty
	compile dist/stock.o cc -c -g demo/stock.c
	ar rc dist/libstock.a dist/stock.o
	run -0 sledmap index --tag v1 dist
	equal "${lines[-1]}" "2 indexed, 0 already known, 4 skipped, 0 failed"
	equal "$(query 'map("\(.name) \(.tags)") | sort | join(", ")' binaries)" 'app ["v1"], tool ["v1"]'
	equal "$(query '.[] | select(.name == "app").sha256' binaries)" "$(sha256sum <dist/bin/app | cut -c-64)"
}

@test "a tree without a binary is refused, and no store is made" {
	mkdir dist
	echo text >dist/notes
	refuses 3 "found no ELF program" index dist
	[[ ! -e .sledmap ]]
}

@test "link loops, FIFOs and devices do no harm" {
	numbered dist/app 1
	numbered elsewhere/other 2
	ln -s . dist/here
	ln -s .. dist/up
	ln -s two dist/one
	ln -s one dist/two
	ln -s nowhere dist/broken
	ln -s /dev/zero dist/zero
	ln -s app dist/alias
	mkfifo dist/pipe
	run -0 timeout 20 sledmap index dist
	equal "${lines[-1]}" "1 indexed, 0 already known, 6 skipped, 0 failed"
	contains "$output" "dist/up: a link to a directory elsewhere is followed only if you name it"
	refuses 3 "dist/pipe: is not a regular file" index dist/pipe
}

@test "a link out of the tree is followed only if it is named" {
	numbered real/app 1
	numbered far/tool 2
	ln -s ../far/tool real/relative
	ln -s "$(command -v cat)" real/absolute
	ln -s real current
	equal "$(results current)" "app:indexed cat:skipped tool:skipped"
	contains "$(sledmap index current 2>&1)" "a link out of the tree is followed only if you name it"
	equal "$(results current current/relative)" "app:known cat:skipped tool:indexed"
}

@test "a broken file is named, and the rest is stored" {
	numbered dist/good 1
	head -c 3000 dist/good >dist/cut
	run -3 sledmap index dist
	contains "$output" "dist/cut: ELF file is cut short"
	equal "${lines[-1]}" "1 indexed, 0 already known, 0 skipped, 1 failed"
	equal "$(query '.[].name' binaries)" good
}

@test "a named file that is no binary is refused with the reason, and no store is made" {
	echo text >notes
	compile stock.o cc -c -g demo/stock.c
	ar rc libstock.a stock.o
	refuses 3 "notes: is not an ELF file" index notes
	refuses 3 "stock.o: is a relocatable object" index stock.o
	refuses 3 "libstock.a: is an archive" index libstock.a
	refuses 3 "absent: cannot be read: No such file" index absent
	[[ ! -e .sledmap ]]
}

@test "known content only gains the new path and tag" {
	numbered one/app 1
	sledmap index --tag v1 one
	cp -r one two
	cp one/app two/copy
	equal "$(results --tag v2 two)" "app:known copy:known"
	equal "$(query '.[].tags | join(" ")' binaries)" "v1 v2"
	rm -r one two
	equal "$(query length binaries copy)" 1
}

@test "of two copies in one batch, the first is indexed and the second is known" {
	numbered dist/a 1
	cp dist/a dist/b
	equal "$(results --jobs 8 dist)" "a:indexed b:known"
}

@test "the store may lie inside the tree" {
	numbered app 1
	sledmap index .
	equal "$(results .)" "app:known"
}

# traced SYSTEM_CALLS ARGUMENT...: runs sledmap, and lists those calls in ./calls.
traced() {
	need strace strace
	strace -o /dev/null true || skip_refused ptrace
	ASAN_OPTIONS=${ASAN_OPTIONS-}:detect_leaks=0 strace -f -o calls -e "trace=$1" sledmap "${@:2}"
}

@test "an unchanged tree is not opened again, and nothing is written" {
	numbered dist/full 1
	numbered dist/stripped 2
	numbered dist/split 3
	objcopy --only-keep-debug dist/split dist/split.debug
	strip dist/stripped dist/split
	settle
	sledmap index dist
	traced open,openat,fsync,fdatasync index dist
	contains "$(<calls)" '/dist"'
	lacks "$(<calls)" /dist/
	lacks "$(<calls)" sync\(
}

@test "many small binaries share a few disk syncs" {
	for number in {1..30}; do numbered "dist/app$number" "$number"; done
	traced fsync,fdatasync index dist
	equal "$(query length binaries)" 30
	(($(grep -c 'sync(' calls) <= 6))
}

@test "a file rewritten in place, with its old size and time, is not taken for its old self" {
	numbered app 1
	numbered next 2
	touch -r app next
	settle
	sledmap index app
	cp --preserve=timestamps next app
	refuses 3 "not indexed" functions app
	equal "$(query '.[].sha256' index app)" "$(sha256sum <next | cut -c-64)"
}

@test "the shards of a tree cover it once, wherever it lies" {
	for number in {1..12}; do numbered "here/dist/d$((number % 3))/app$number" "$number"; done
	cp -r here/dist there
	local shard all=()
	for shard in 1 2 3; do
		all[shard]=$(results --db "a$shard" --shard $shard/3 here/dist/)
		equal "$(results --db "b$shard" --shard $shard/3 "$PWD/there")" "${all[shard]}"
		[[ -n ${all[shard]} ]]
	done
	equal "$(tr ' ' '\n' <<<"${all[*]}" | sort)" "$(printf 'app%d:indexed\n' {1..12} | sort)"
	equal "$(results --db c --shard 0/3 there)" "${all[3]}"
}

@test "a shard that gets no file still leaves a store to merge" {
	numbered dist/app 1
	for shard in 1 2 3; do sledmap --db "part$shard" index --shard $shard/3 dist; done
	sledmap merge part1 part2 part3
	equal "$(query '.[].name' binaries)" app
}

@test "wrong options are refused" {
	for value in 4/3 1/0 1 a/b -1/2; do refuses 2 "not part I of N" index --shard=$value .; done
	refuses 2 "no such directory" index --debug-dir absent .
	refuses 2 DEBUGINFOD_URLS index --debuginfod .
}

@test "one thread and many store the same" {
	program dist/app
	program dist/other -O1
	numbered dist/tool 1
	for jobs in 1 8; do
		sledmap --db "db$jobs" index --jobs "$jobs" --tag all dist 2>"said$jobs"
		sledmap --db "db$jobs" functions --all tag:all --format json >"functions$jobs"
		sledmap --db "db$jobs" sleds tag:all --format json >"sleds$jobs"
	done
	grep -q print_csv functions1
	cmp said1 said8
	cmp functions1 functions8
	cmp sleds1 sleds8
}

@test "a terminal gets a progress bar, and a pipe does not" {
	need script bsdutils
	numbered dist/a 1
	numbered dist/b 2
	run -0 script -qec "sledmap index dist" /dev/null
	contains "$output" "] 0 of 2 binaries"
	run -0 sledmap --db other index dist
	lacks "$output" "of 2 binaries"
}
