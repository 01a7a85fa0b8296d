#!/usr/bin/env bats
# The ingest command: inputs, binding, and what it refuses.

load ../helpers
load ../xray

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	build shapes
	trace ./shapes
	LOG=$(echo xray-log.*)
	COUNTS="jumper=20 logs_argument=2 main=1 recurse=6 target=23"
}

@test "a log is bound by the program in its file name" {
	sledmap index shapes
	run -0 sledmap ingest "$LOG"
	contains "$output" "of shapes: 104 records, complete"
	equal "$(call_counts)" "$COUNTS"
	equal "$(query '.[0] | "\(.kind) \(.threads) \(.truncated) \(.source)"' runs)" \
		"xray-basic 1 false $PWD/$LOG"
}

@test "the longest indexed name that fits wins, after any base" {
	build endings
	mv endings pes
	sledmap index shapes pes
	mv "$LOG" nightly-shapes.Ab3xQz
	sledmap ingest nightly-shapes.Ab3xQz
	equal "$(call_counts)" "$COUNTS"
}

@test "after the default base, the end of a name is not the name" {
	mv shapes pes
	sledmap index pes
	refuses 3 "no indexed program is named shapes" ingest "$LOG"
}

@test "--binary indexes a new path, and takes any selector" {
	mv "$LOG" renamed
	refuses 3 "--binary PATH" ingest renamed
	[[ ! -e .sledmap ]]
	sledmap ingest --binary shapes renamed
	local sha256
	sha256=$(query '.[0].sha256' binaries)
	rm shapes
	sledmap ingest --binary "sha256:${sha256:0:12}" renamed
	equal "$(call_counts)" "$COUNTS"
}

@test "--binary warns of a log that is named after another program" {
	lacks "$(sledmap ingest --binary shapes "$LOG" 2>&1)" warning
	mv "$LOG" xray-log.circles.Ab3xQz
	contains "$(sledmap ingest --binary shapes xray-log.* 2>&1)" "is named after circles"
}

@test "a log of another program is refused with its ids, and --force leaves a caveat" {
	build untaken
	sledmap index untaken
	refuses 3 "id 6 is out of range" ingest --binary untaken "$LOG"
	refuses 3 "id 4 logs an argument but has no sled for that" ingest --binary untaken "$LOG"
	equal "$(query length runs)" 0
	sledmap ingest --binary untaken --force "$LOG"
	contains "$(caveats)" forced-binding
	equal "$(is_complete)" false
}

@test "of two builds the one that fits is taken, and two that fit are listed" {
	mkdir other same
	build untaken
	mv untaken other/shapes
	sledmap index shapes other/shapes
	sledmap --db second index shapes
	sledmap ingest "$LOG"
	equal "$(call_counts) $(is_complete)" "$COUNTS true"

	compile same/shapes "$CLANG" "${XRAY[@]}" -fcf-protection xray/shapes/shapes.c
	sledmap --db second index same/shapes
	refuses 3 "2 builds of shapes fit this log equally" --db second ingest "$LOG"
	refuses 3 "$PWD/same/shapes" --db second ingest "$LOG"
}

@test "a stripped twin is not a second build" {
	build shapes -Wl,--build-id
	rm "$LOG"
	trace ./shapes
	mkdir stripped
	strip -o stripped/shapes shapes
	sledmap index shapes stripped/shapes
	sledmap ingest xray-log.*
	equal "$(call_counts)" "$COUNTS"
}

@test "ingesting again counts once, adds tags, and keeps the binding and the events" {
	mv "$LOG" renamed
	sledmap ingest --binary shapes --tag one --max-events 10 renamed
	run -0 sledmap ingest --tag two renamed
	contains "$output" "already stored"
	equal "$(call_counts)" "$COUNTS"
	equal "$(query 'map(.tags | join(",")) | join(" ")' runs) $(query length events)" "one,two 10"
	sledmap ingest --max-events all renamed
	equal "$(query length events)" 104
}

@test "--unbound names functions by id, until the log is bound" {
	sledmap ingest --unbound "$LOG"
	equal "$(call_counts)" "#1=23 #2=20 #3=6 #4=2 #6=1"
	equal "$(caveats) $(is_complete)" "unbound false"
	sledmap ingest --binary shapes "$LOG"
	equal "$(call_counts) $(query length runs)" "$COUNTS 1"
}

@test "gzip, zstd, xz, several streams and standard input give the same run" {
	need zstd zstd
	sledmap index shapes
	gzip -k "$LOG"
	zstd -q "$LOG"
	sledmap ingest "$LOG" "$LOG.gz" "$LOG.zst"
	{ head -c 1000 "$LOG" | gzip && tail -c +1001 "$LOG" | gzip; } | sledmap ingest -
	{ head -c 1000 "$LOG" | zstd && tail -c +1001 "$LOG" | zstd; } | sledmap ingest -
	{ head -c 1000 "$LOG" | xz && tail -c +1001 "$LOG" | xz -T2 --block-size=200; } | sledmap ingest -
	sledmap ingest - <"$LOG"
	equal "$(query length runs) $(is_complete) $(call_counts)" "1 true $COUNTS"
}

@test "a damaged compressed stream and a compression bomb are refused" {
	need zstd zstd
	gzip <"$LOG" >bad.gz
	overwrite bad.gz 100 '\377\377\377\377'
	refuses 3 "bad.gz: " ingest --unbound bad.gz
	{ head -c 32 "$LOG" && head -c 400M /dev/zero; } | zstd -1 >bomb.zst
	refuses 3 "times its size" ingest --unbound bomb.zst
}

@test "a folder is read past a bad log and other files, whatever the number of jobs" {
	mkdir -p logs/deeper
	mv "$LOG" logs
	(cd logs/deeper && trace ../../shapes && trace ../../shapes)
	head -c 20 logs/xray-log.* >logs/xray-log.shapes.cutcut
	echo "notes" >logs/README
	cp shapes logs
	run -3 sledmap ingest --binary shapes --jobs 4 logs
	contains "$output" "logs/xray-log.shapes.cutcut: an XRay log begins with a 32-byte header"
	contains "$output" "3 runs (3 new, 3 complete), 1 refused, 2 other files skipped"
	equal "$(field_of target calls)" 69
	local parallel=$output
	rm -r .sledmap
	run -3 sledmap ingest --binary shapes --jobs 1 logs
	equal "$output" "$parallel"
}

@test "an unknown version, type or record is refused by name, and stores nothing" {
	cp "$LOG" version && overwrite version 0 '\143'
	refuses 3 "unknown XRay basic log version 99" ingest --unbound version
	cp "$LOG" type && overwrite type 2 '\7'
	refuses 3 "unknown XRay log type 7" ingest --unbound type
	cp "$LOG" record && overwrite record 96 '\11'
	refuses 3 "offset 0x60: unknown record type 9" ingest --unbound record
	[[ ! -e .sledmap ]]
}

@test "what is no trace is refused with the next step" {
	mkdir empty
	: >nothing
	refuses 3 "nothing: the input is empty" ingest nothing
	refuses 3 "sledmap index" ingest shapes
	refuses 3 "missing: cannot open" ingest missing
	refuses 3 "no trace was found" ingest empty
	refuses 2 "expected N=BINARY" ingest --library libx.so "$LOG"
	refuses 2 "cannot go with" ingest --unbound --binary shapes "$LOG"
	refuses 2 "max-events" ingest --max-events some "$LOG"
	[[ ! -e .sledmap ]]
}

@test "a log that is older than its program gets a remark" {
	touch -d '1 hour ago' "$LOG"
	sledmap index shapes
	sledmap ingest "$LOG"
	equal "$(caveats)" log-predates-binary
}

@test "the default selection is all that the last command added, and no more" {
	rm -f xray-log.*
	build endings
	build calculator
	trace ./endings plain
	trace ./calculator 5
	sledmap index endings calculator
	sledmap ingest xray-log.*
	equal "$(query '[.[].binaries[]] | unique | join(" ")' functions)" "calculator endings"
	sledmap ingest xray-log.endings.*
	equal "$(query '[.[].binaries[]] | unique | join(" ")' functions)" endings
}
