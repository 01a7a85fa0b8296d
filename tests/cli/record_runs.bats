#!/usr/bin/env bats
# Which runs a command makes, and what is kept in them.
load ../helpers
load ../record

processes() {
	compile processes gcc -O2 -g -w harm/processes.c -pthread
}

has_status() {
	[[ $(statuses "$1") == "$2" ]]
}

@test "the command's arguments are kept nowhere, in any mode" {
	compile hazards "$CLANG" "${XRAY[@]}" record/hazards.c -pthread
	for mode in probe sleds basic perf; do
		run sledmap record --mode $mode --keep kept ./hazards return --password=opensesame
		[[ $mode == perf || $status == 0 ]]
	done
	sledmap coverage hazards --format html -o report.html
	sledmap export --tables tables
	sledmap runs --format json >runs.json
	equal "$(grep -rl opensesame .sledmap kept report.html tables runs.json)" ""
	sledmap ingest --db again kept
	equal "$(query length runs --db again)" "$(query length runs)"
}

@test "a full TMPDIR loses nothing, or is found before the command runs" {
	compile hazards "$CLANG" "${XRAY[@]}" record/hazards.c -pthread
	mkdir full
	unshare -rm mount -t tmpfs -o size=4k none full || skip_refused "mounting a tmpfs"
	local cramped=(unshare -rm sh -c 'mount -t tmpfs -o size=4k none full && TMPDIR=full exec "$@"' sh)
	"${cramped[@]}" sledmap record ./hazards return
	equal "$(statuses reached unreached)" "ran never-ran"
	run -125 "${cramped[@]}" sledmap record --mode basic sh -c 'touch started'
	contains "$output" "no space is left"
	[[ ! -e started ]]
}

@test "--split makes a run of each execution, tagged with its test or its name" {
	processes
	sledmap record --split --tag nightly sh -c \
		'SLEDMAP_TEST=first ./processes return; SLEDMAP_TEST=second ./processes return; ./processes unreached'
	equal "$(query '[.[].tags | join("+")] | sort | join(" ")' runs)" \
		"first+nightly nightly+processes nightly+second"
	equal "$(query '.[].status' functions --name reached --run tag:second)" ran
	equal "$(query '.[].status' functions --name reached --run tag:processes)" never-ran
	equal "$(statuses reached unreached)" "ran ran"
}

@test "--every stores the run so far, and each state replaces the one before" {
	processes
	mkfifo orders
	sledmap record --every 50ms --keep kept ./processes serve orders >out 3>&- &
	exec 7>orders
	await has_status serve ran
	equal "$(statuses reached)" never-ran
	cp kept/*.recording early
	echo reach >&7
	await has_status reached ran
	exec 7>&-
	wait $!
	sledmap ingest kept early
	equal "$(query length runs) $(find kept -type f | wc -l) $(statuses reached)" "1 1 ran"
}

@test "SIGUSR1 to the pid that is printed stores the run, and does not reach the program" {
	processes
	mkfifo orders
	sledmap record --every 24h ./processes serve orders 2>said 3>&- &
	exec 7>orders
	kill -USR1 "$(grep -oP 'USR1 \K[0-9]+' said)"
	await has_status serve ran
	exec 7>&-
	wait $!
}

@test "--split and --every say what they cannot be combined with" {
	refuses 125 "--split needs --mode probe or --mode sleds" record --split --mode perf true
	refuses 125 "cannot be combined" record --split --every 1s true
}

@test "build tools are left out wherever they are, and what they run is recorded" {
	processes
	mkdir tools
	for tool in cargo ctest x86_64-linux-gnu-gcc-12 build-script-build; do
		compile tools/$tool gcc -O1 -g -w harm/processes.c -pthread
	done
	for runner in cargo ctest; do
		watched tools/$runner bare-exec ./processes return
		equal "$(query '.[].name' binaries)" processes
	done
	for builder in x86_64-linux-gnu-gcc-12 build-script-build; do
		unchanged tools/$builder bare-exec ./processes return
		contains "$(<said)" "nothing was recorded"
	done
}

@test "a command that fails or crashes is said to, in its run" {
	compile hazards "$CLANG" "${XRAY[@]}" record/hazards.c -pthread
	run -139 sledmap record ./hazards crash
	contains "$(sledmap runs --format json)" "ended by signal 11"
	equal "$(query '.[].complete' runs)" true
}
