#!/usr/bin/env bats
# What an earlier release stored still answers, and is brought up to date.

load ../helpers
load ../store

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	jobs_program app
	job_log backup.log app backup
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cp "$BATS_FILE_TMPDIR"/{app,backup.log} .
}

age() {
	"$SLEDMAP_BUILD/tests/tools/age_store" "${1:-.sledmap}"
}

stale() {
	query 'map(.stale) | join(" ")' "$@" binaries
}

load_format_1() {
	need mdb_load lmdb-utils
	rm -rf .sledmap
	mkdir .sledmap
	mdb_load -f "$ROOT/tests/formats/1.dump" .sledmap 2>/dev/null
}

# The number after the magic in the root's value.
format() {
	mdb_dump .sledmap | sed -n 's/^ 736c65646d6170000\(.\)000000.*/\1/p'
}

@test "a stale index answers and says so, and index redoes it and keeps its runs and tags" {
	sledmap ingest --binary app backup.log
	sledmap index --tag v1 app
	local before answers
	before=$(contents .sledmap) answers=$(sledmap functions --format csv)
	age
	equal "$(stale)" true
	contains "$(sledmap binaries)" STALE
	contains "$(sledmap never-ran 2>&1)" "the index of app is stale"
	equal "$(query '.[].status' functions --name backup)" ran

	equal "$(query '.[].result' index app)" upgraded
	equal "$(contents .sledmap)" "$before"
	equal "$(sledmap functions --format csv)" "$answers"
	lacks "$(sledmap binaries)" STALE
	equal "$(query '.[].result' index app)" known
}

@test "record and index --stale redo a stale index" {
	cp app gone
	echo >>gone
	sledmap index app gone
	rm gone
	age
	sledmap record -- ./app
	equal "$(stale)" "false true"
	age
	run -0 sledmap index --stale
	contains "$output" "gone: stays stale"
	equal "$(stale)" "false true"
}

@test "a stale index stays when its debug info is gone" {
	mkdir debug
	objcopy --only-keep-debug app debug/app.debug
	strip -g app
	sledmap index --debug-dir debug app
	age
	rm -r debug
	run -0 sledmap index app
	contains "$output" "its stale index is kept"
	equal "$(query '.[] | "\(.stale) \(.debug_info)"' binaries)" "true full"
}

@test "a merge keeps the newer analysis, whichever comes first" {
	sledmap --db old index app
	sledmap --db new index app
	age old
	sledmap --db one merge old new
	sledmap --db other merge new old
	equal "$(stale --db one) $(stale --db other)" "false false"
}

@test "format 1 is read as it is, also where nothing can be written" {
	load_format_1
	rm .sledmap/lock.mdb
	cp .sledmap/data.mdb before
	chmod a-w .sledmap .sledmap/data.mdb
	local powerless=()
	((EUID)) || powerless=(setpriv --bounding-set=-dac_override)
	"${powerless[@]}" "$ROOT/tests/formats/answers.sh" .sledmap >answers
	chmod u+w .sledmap
	diff "$ROOT/tests/formats/1.answers" answers
	equal "$(ls .sledmap)" data.mdb
	cmp before .sledmap/data.mdb
}

@test "the runs of format 1 are not complete, and show no arguments" {
	load_format_1
	grep -q "app restore" .sledmap/data.mdb
	equal "$(query '.[] | "\(.source | sub("^/.*/"; "")) \(.complete) \(.caveats[].code)"' runs | xargs)" \
		"log false old-analysis ./app false old-analysis"
	sledmap --db merged merge .sledmap
	sledmap export --tables tables
	sledmap coverage --format html -o report.html
	sledmap compact
	run -1 grep -r "app restore" merged tables report.html .sledmap
}

@test "a migration that is killed leaves one format or the other, whole" {
	local write status formats=''
	for ((write = 1, status = 137; status; write++)); do
		load_format_1
		status=0
		with_mishap SIGNAL_AT_WRITE="$write" sledmap index app || status=$?
		((status == 0 || status == 137))
		sledmap check
		"$ROOT/tests/formats/answers.sh" .sledmap >answers
		equal "$(grep -vxFf answers "$ROOT/tests/formats/1.answers")" ""
		formats+=$(format)
	done
	[[ $formats =~ ^1+2+$ ]]
}
