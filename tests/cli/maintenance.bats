#!/usr/bin/env bats
# check, remove, compact and merge on sound stores.

load ../helpers
load ../store

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	jobs_program app
	jobs_program next -DSECOND_RELEASE
	job_log backup.log app backup
	job_log report.log app report
	job_log restore.log next restore
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cp "$BATS_FILE_TMPDIR"/{app,next,*.log} .
}

fill() {
	sledmap index --tag v1 app
	sledmap index --tag v2 next
	sledmap ingest --binary app --tag nightly backup.log
	sledmap ingest --binary app report.log
	sledmap ingest --binary next --tag nightly restore.log
}

sources() {
	query 'map(.source | sub(".*/"; "")) | sort | join(" ")' runs
}

never_ran() {
	query 'map(.name) | sort | join(" ")' never-ran "$@"
}

@test "check passes a sound store, and says what it holds" {
	fill
	run -0 sledmap check
	contains "$output" ".sledmap is sound: 2 binaries and 3 runs"
	equal "$(query length check)" 0
}

@test "commands that need a store say how to make one, and make none" {
	refuses 4 "there is no store yet" check
	refuses 4 "sledmap index BINARY" runs
	refuses 4 "there is no store yet" compact
	refuses 4 "there is no store yet" remove --unused
	refuses 3 "backup.log" index backup.log
	refuses 3 "not a store" merge elsewhere
	[[ ! -e .sledmap ]]
	mkdir -p .sledmap src/deep
	cd src/deep
	refuses 4 "--db ../../.sledmap" runs
}

@test "removing a run by id takes its evidence away" {
	fill
	equal "$(never_ran app)" "migrate restore roll_back"
	sledmap remove --run "$(query '.[] | select(.source | endswith("report.log")).id[:12]' runs)"
	equal "$(never_ran app)" "migrate report restore roll_back"
	sledmap check
}

@test "after the last run is removed, the one before it is the default" {
	fill
	sledmap remove --run tag:nightly
	equal "$(sources)" report.log
	equal "$(never_ran)" "backup migrate restore roll_back"
}

@test "a dry run lists what would go and writes nothing" {
	fill
	cp .sledmap/data.mdb before
	equal "$(query 'map(.kind) | join(" ")' remove --binary tag:v1 --force --dry-run)" "binary run run"
	cmp .sledmap/data.mdb before
}

@test "a binary that has runs goes only with --force, and nothing else goes without it" {
	fill
	refuses 3 "--force" remove --binary app --run tag:nightly
	equal "$(sources)" "backup.log report.log restore.log"
	sledmap remove --binary app --force
	equal "$(sources)" restore.log
	equal "$(query '.[].name' binaries)" next
	sledmap check
}

@test "a removed binary can be indexed again" {
	sledmap index app
	sledmap remove --binary app
	sledmap index app
	equal "$(query '.[].name' binaries)" app
}

@test "--older-than spares what is newer" {
	with_mishap CLOCK_SHIFT=-86400 sledmap ingest --binary app backup.log
	with_mishap CLOCK_SHIFT=-86400 sledmap index next
	equal "$(query length remove --older-than 2d --unused)" 0
	sledmap ingest --binary app report.log
	equal "$(query 'map(.name | sub(".*/"; "")) | join(" ")' remove --older-than 12h --unused)" \
		"next backup.log"
	refuses 2 "such as 90d" remove --older-than 90
	refuses 2 "nothing was chosen" remove
}

@test "--unused keeps the debug info of a stripped twin that has runs" {
	strip -o stripped app
	sledmap index app next
	sledmap ingest --binary stripped backup.log
	equal "$(query '.[].name | sub(".*/"; "")' remove --unused)" next
}

@test "compact gives the space back and keeps the answers" {
	fill
	binary_variants next copy 1 12
	sledmap index --tag copies copy.*
	sledmap remove --binary tag:copies
	chmod 640 .sledmap/data.mdb
	local before listed
	before=$(stat -c %s .sledmap/data.mdb) listed=$(contents .sledmap)
	sledmap compact
	(($(stat -c %s .sledmap/data.mdb) < before / 3))
	equal "$(stat -c %a .sledmap/data.mdb)" 640
	equal "$(contents .sledmap)" "$listed"
	equal "$(never_ran app)" "migrate restore roll_back"
	sledmap check
}

@test "merged stores answer as one store does, in any order and however often" {
	fill
	sledmap --db one index --tag v1 app
	sledmap --db one ingest --binary app --tag nightly backup.log
	sledmap --db two ingest --binary app report.log backup.log
	sledmap --db three index --tag v2 next
	sledmap --db three ingest --binary next --tag nightly restore.log
	sledmap --db forward merge one two three
	sledmap --db backward merge three two one
	cp backward/data.mdb before
	sledmap --db backward merge two backward one three
	cmp backward/data.mdb before
	local store
	for store in forward backward; do
		equal "$(contents "$store")" "$(contents .sledmap)"
		equal "$(sledmap --db "$store" functions --format csv)" "$(sledmap functions --format csv)"
		equal "$(sledmap --db "$store" top app --format csv)" "$(sledmap top app --format csv)"
		sledmap --db "$store" check
	done
}

@test "a merge keeps the index that has debug info, whichever comes first" {
	mkdir debug
	objcopy --only-keep-debug app debug/app.debug
	strip -g app
	sledmap --db thin index app
	sledmap --db full index debug/app.debug app
	equal "$(query '.[].debug_info' --db thin binaries)" symbols
	sledmap --db one merge thin full
	sledmap --db other merge full thin
	equal "$(query '.[].debug_info' --db one binaries)" full
	equal "$(contents other)" "$(contents one)"
}

@test "a merge goes on past a directory that is no store" {
	sledmap --db one index app
	refuses 3 "missing: not a store" merge missing one
	equal "$(query '.[].name' binaries)" app
}

@test "shards indexed by GNU parallel merge to the whole release" {
	mkdir dist
	binary_variants app dist/app 1 9
	parallel --will-cite sledmap --db part{} index --tag v1 --shard {}/3 dist ::: 1 2 3
	local part total=0
	for part in part?; do
		((total += $(query length --db "$part" binaries)))
	done
	equal "$total" 9
	sledmap merge part?
	sledmap --db whole index --tag v1 dist
	equal "$(contents .sledmap)" "$(contents whole)"
}
