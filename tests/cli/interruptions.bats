#!/usr/bin/env bats
# Commands that are killed, and commands that meet each other. `make stress` runs more of each.

load ../helpers
load ../store

: "${KILLS:=2}" "${SEED:=1}" "${RUNS_PER_WRITER:=3}"

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	jobs_program app
	job_log backup.log app backup
	mkdir dist logs
	binary_variants app dist/app 1 4
	log_variants backup.log logs/log 1 3
	sledmap --db bare index app
	sledmap --db full index --tag old dist
	sledmap --db full ingest --binary app logs
	cp -r full sparse
	sledmap --db sparse remove --binary tag:old
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	ln -s "$BATS_FILE_TMPDIR"/{app,backup.log,dist,logs,bare,full,sparse} .
	RANDOM=$SEED
}

start_from() {
	rm -rf .sledmap
	[[ $1 == nothing ]] || cp -rH "$1" .sledmap
}

# Every item is as it was or as it will be, and the same command then finishes the job.
recovers() {
	if [[ -e .sledmap/data.mdb ]]; then
		sledmap check
		contents .sledmap >now
		equal "$(sort -u before after | comm -23 now -)" ""
		equal "$(comm -12 before after | comm -23 - now)" ""
		# What is already gone cannot be named again.
		[[ $1 == remove ]] && cmp -s now after && return
	fi
	sledmap "$@"
	equal "$(contents .sledmap)" "$(<after)"
	equal "$(cd .sledmap && echo *)" "data.mdb lock.mdb"
}

# survives_kills STORE ARGUMENT...: kills the command before each of its writes in turn, and then
# $KILLS times at random moments.
survives_kills() {
	local start=$1 began took status write=0 kills=0
	shift
	start_from "$start"
	: >before
	[[ $start == nothing ]] || contents .sledmap >before
	began=${EPOCHREALTIME/[.,]/}
	sledmap "$@"
	took=$((${EPOCHREALTIME/[.,]/} - began))
	contents .sledmap >after

	while start_from "$start"; do
		# Short runs take a seeded sample of the writes.
		((write += KILLS > 2 ? 1 : 1 + RANDOM % (write + 2)))
		status=0
		with_mishap SIGNAL_AT_WRITE="$write" sledmap "$@" || status=$?
		((status)) || break
		equal "$status" 137
		recovers "$@"
	done
	((write > 2))

	while ((kills < KILLS)); do
		start_from "$start"
		status=0
		timeout --foreground --preserve-status -s KILL "$((1 + RANDOM * took / 32768))e-6" \
			sledmap "$@" || status=$?
		((status)) || { took=$((took * 9 / 10)) && continue; }
		equal "$status" 137
		recovers "$@"
		((++kills))
	done
}

@test "index survives SIGKILL, even while it creates the store" {
	survives_kills nothing index dist/
}

@test "ingest survives SIGKILL" {
	survives_kills bare ingest --binary app logs/
}

@test "merge survives SIGKILL" {
	survives_kills bare merge full
}

@test "remove survives SIGKILL" {
	survives_kills full remove --binary tag:old
}

@test "compact survives SIGKILL" {
	survives_kills sparse compact
}

write_runs() {
	local log
	for log in "own.$1".log.*; do
		sledmap ingest --binary "own.$1" "$log" || return
	done
}

read_until_done() {
	local seen=0 runs
	until [[ -e finished ]]; do
		sledmap runs --format jsonl >"runs.$1" && mapfile runs <"runs.$1" &&
			((${#runs[@]} >= seen)) && seen=${#runs[@]} &&
			sledmap functions app >/dev/null 2>&1 || return
	done
}

# crowd COMMAND...: runs it beside eight writers and eight readers, of which none may fail.
crowd() {
	local number process writers=() readers=() failures=0
	start_from bare
	binary_variants app own 1 8
	for number in {1..8}; do
		log_variants backup.log "own.$number.log" "${number}001" $((number * 1000 + RUNS_PER_WRITER))
	done
	for number in {1..8}; do
		read_until_done "$number" 3>&- &
		readers+=($!)
		write_runs "$number" 3>&- &
		writers+=($!)
	done
	"$@" || ((++failures))
	for process in "${writers[@]}"; do
		wait "$process" || ((++failures))
	done
	touch finished
	for process in "${readers[@]}"; do
		wait "$process" || ((++failures))
	done
	equal "$failures" 0
	equal "$(query length runs)" $((8 * RUNS_PER_WRITER))
	sledmap check
}

@test "eight writers and eight readers share a store whose map must grow" {
	binary_variants app extra 1 16
	crowd sledmap index extra.*
	# The first map is 1 MiB.
	(($(stat -Lc %s bare/data.mdb) < 1 << 20 && $(stat -c %s .sledmap/data.mdb) > 1 << 20))
}

@test "writers that create one store at the same moment lose nothing" {
	printf '%s\0' dist/* | xargs -0 -n 1 -P 4 sledmap index
	equal "$(query length binaries)" 4
}

compact_often() {
	for _ in 1 2 3; do
		sledmap compact || return
	done
}

@test "compact beside writers and readers loses nothing" {
	crowd compact_often
}

# start_reader [WRAPPER...]: starts $reader, which has the store open and waits for more addresses.
start_reader() {
	local questions answers
	mkfifo questions answers
	"$@" sledmap lookup app --format jsonl <questions >answers 3>&- &
	reader=$!
	exec {questions}>questions {answers}<answers
	nm app | sed -n 's/^\(.*\) T main$/0x\1/p' >&"$questions"
	read -r -t 20 <&"$answers"
}

@test "two containers share a store, although both processes are number 1" {
	local container=(unshare --pid --fork --kill-child) status=0
	((EUID == 0)) || container+=(--map-root-user)
	"${container[@]}" true || skip_refused "a PID namespace"
	start_from bare
	start_reader "${container[@]}"
	"${container[@]}" sledmap ingest --binary app backup.log
	"${container[@]}" sledmap --db copy merge .sledmap
	"${container[@]}" sledmap functions nothing || status=$?
	equal "$status" 3
	kill -KILL "$reader"
	equal "$(query length --db copy runs)" 1
}

@test "compact waits for an open store, and says so when it gives up" {
	start_from sparse
	start_reader
	refuses 4 "another process has the store open" compact --wait 0
	kill "$reader"
	sledmap compact
}

@test "Ctrl-C stops a writer in the middle of its commit" {
	start_from bare
	run -130 with_mishap SIGNAL=2 SIGNAL_AT_WRITE=1 env --default-signal=INT sledmap index dist/
	equal "$(query length binaries)" 1
	sledmap check
}

@test "Ctrl-C while record indexes its program leaves no temporary directory" {
	temporary=$(mktemp -d)
	sledmap index /bin/true
	run -130 with_mishap SIGNAL=2 SIGNAL_AT_WRITE=1 TMPDIR="$temporary" \
		env --default-signal=INT sledmap record ./app
	rmdir "$temporary"
}

churn() {
	for _ in {1..6}; do
		sledmap merge full
		sledmap remove --binary tag:old
	done
}

@test "a killed reader does not make the file grow" {
	start_from bare
	churn
	local settled writer
	settled=$(stat -c %s .sledmap/data.mdb)
	start_reader
	# LMDB forgets dead readers by itself whenever nobody has the store open. An ingest that
	# waits for its input keeps it open, and holds no snapshot.
	mkfifo log
	sledmap ingest --unbound log 3>&- &
	exec {writer}>log
	kill -KILL "$reader"
	churn
	cat backup.log >&"$writer"
	exec {writer}>&-
	wait $!
	(($(stat -c %s .sledmap/data.mdb) < 2 * settled))
}
