#!/usr/bin/env bats
# A damaged store gives the right answer or none. `make stress` tries more places.

load ../helpers
load ../store

: "${DAMAGES:=12}" "${SEED:=1}"
PAGE=$(getconf PAGESIZE)
QUESTIONS=("binaries" "runs" "functions app" "sleds app" "stacks app")

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	jobs_program traced
	job_log backup.log traced backup
	job_log report.log traced report
	log_variants backup.log variant 1 12
	# The same sleds without XRay's runtime: a small index, so more damage hits LMDB's own pages.
	jobs_program jobs.o -c
	"$CLANG" jobs.o -o app
	sledmap ingest --binary app variant.*
	sledmap ingest --binary app report.log
	local number
	for number in "${!QUESTIONS[@]}"; do
		ask "$number" >"answer.$number"
	done
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cp -r "$BATS_FILE_TMPDIR"/{.sledmap,answer.*} .
	ln -s "$BATS_FILE_TMPDIR"/{app,*.log} .
	cp .sledmap/data.mdb sound
	SIZE=$(stat -c %s sound) RANDOM=$SEED noticed=0
}

ask() {
	# shellcheck disable=SC2086 # a question is several words
	timeout 20 sledmap ${QUESTIONS[$1]} --format csv
}

# overwrite OFFSET: with standard input.
overwrite() {
	dd of=.sledmap/data.mdb oflag=seek_bytes seek="$1" conv=notrunc status=none
}

flip_bit() {
	local byte
	printf -v byte '\\x%02x' $(($(od -An -tu1 -j "$1" -N 1 .sledmap/data.mdb) ^ 1 << $2))
	printf %b "$byte" | overwrite "$1"
}

offsets_of() {
	grep -obUaF "$1" sound | cut -d: -f1
}

# Each question gets its old answer or status 4, check agrees, and a write does not crash. Then
# the store is made sound again.
answers_rightly_or_not_at_all() {
	local number status refused=0
	echo "damage: $*"
	for number in "${!QUESTIONS[@]}"; do
		status=0
		ask "$number" >answer 2>said || status=$?
		if ((status)); then
			contains "$(<said)" "the store is damaged"
			equal "$status" 4
			refused=1
		else
			equal "$(<answer)" "$(<"answer.$number")"
		fi
	done
	status=0
	timeout 20 sledmap check >/dev/null 2>&1 || status=$?
	((status == 1 || (status == 0 && !refused)))
	((noticed += status)) || true
	status=0
	timeout 20 sledmap ingest --binary app backup.log 2>said || status=$?
	((status == 0 || status == 4)) || equal "$status: $(<said)" "0 or 4"
	cp sound .sledmap/data.mdb
}

@test "flipped bits never change an answer" {
	local try offset
	for ((try = 0; try < DAMAGES; try++)); do
		# Every other one hits the start of a page, where LMDB keeps its structure.
		offset=$((RANDOM % (SIZE / PAGE) * PAGE + RANDOM % (try % 2 ? PAGE : 40)))
		flip_bit "$offset" $((RANDOM % 8))
		answers_rightly_or_not_at_all bit at "$offset"
	done
	# A path is in a live page for certain, and perhaps in dead ones too.
	for offset in $(offsets_of report.log); do
		flip_bit "$offset" 0
		answers_rightly_or_not_at_all path at "$offset"
	done
	((noticed))
}

@test "a damaged header never brings back an older store" {
	local try offset
	# The transaction number, by which LMDB picks the newer of its two headers.
	for offset in 144 $((PAGE + 144)); do
		head -c 1 /dev/zero | overwrite "$offset"
		answers_rightly_or_not_at_all zero at "$offset"
	done
	for ((try = 0; try < DAMAGES / 2; try++)); do
		offset=$((try % 2 * PAGE + RANDOM % 152))
		flip_bit "$offset" $((RANDOM % 8))
		answers_rightly_or_not_at_all bit at "$offset"
	done
}

@test "a write never goes into a page whose offsets are damaged" {
	local page status refused=0
	for ((page = 2; page < SIZE / PAGE; page++)); do
		flip_bit $((page * PAGE + 15)) 5 # where the page's nodes start
		status=0
		sledmap remove --older-than 0s >/dev/null 2>&1 || status=$?
		((status == 0 || (status == 4 && ++refused)))
		cp sound .sledmap/data.mdb
	done
	((refused))
}

@test "a zeroed page never changes an answer" {
	local page
	for ((page = 0; page < SIZE / PAGE; page += DAMAGES > 12 ? 1 : 1 + RANDOM % 6)); do
		head -c "$PAGE" /dev/zero | overwrite $((page * PAGE))
		answers_rightly_or_not_at_all page "$page"
	done
	((noticed))
}

@test "salvage goes on past any zeroed page" {
	local page status partly_saved=0
	for ((page = 2; page < SIZE / PAGE; page++)); do
		head -c "$PAGE" /dev/zero | overwrite $((page * PAGE))
		status=0
		sledmap --db "saved.$page" merge --salvage .sledmap 2>said || status=$?
		((status == 0 || status == 3)) || equal "$status: $(<said)" "0 or 3"
		! grep -q '^runs: [1-9]' said || ((status == 0 || ++partly_saved))
		cp sound .sledmap/data.mdb
	done
	((partly_saved))
}

@test "a cut tail never changes an answer" {
	local size
	for size in 0 100 "$PAGE" $((2 * PAGE)) $((SIZE / 3)) $((SIZE / 2 + 7)) $((SIZE - PAGE)); do
		truncate -s "$size" .sledmap/data.mdb
		answers_rightly_or_not_at_all cut at "$size"
	done
	((noticed >= 4))
}

@test "a lost key is damage and not a shorter list" {
	need mdb_dump lmdb-utils
	mdb_dump .sledmap >dump
	local space
	# The first key of each space is renamed, so that the number of keys still agrees.
	for space in 42 49 4c 52 54; do
		awk -v key=" $space" '/^ / && ++line % 2 && index($0, key) == 1 && !renamed++ {
			sub(key, " 7a") } 1' dump >less
		rm .sledmap/*
		mdb_load -f less .sledmap
		refuses 4 "the store is damaged" never-ran app
		run -1 sledmap check
	done
}

@test "check names the damaged run, and the recovery that it describes works" {
	local offset
	for offset in $(offsets_of report.log); do
		flip_bit "$offset" 0
	done
	refuses 4 "sledmap check" never-ran app
	refuses 4 "the store is damaged" compact
	refuses 4 "the store is damaged" --db new merge .sledmap
	refuses 1 "sledmap --db NEW merge --salvage .sledmap" check
	equal "$(sledmap check --format json | jq -r '.[] | select(.kind == "run").id')" \
		"$(grep report.log answer.1 | cut -d, -f1)"
	refuses 3 "only what is sound was merged" --db new merge --salvage .sledmap
	equal "$(query length --db new runs)" 12
	sledmap --db new ingest --binary app report.log
	sledmap --db new check
	equal "$(SLEDMAP_DB=new ask 2)" "$(<answer.2)"
}
