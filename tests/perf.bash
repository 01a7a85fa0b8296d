# shellcheck shell=bash
# For tests that record with the real perf.

FRAME_POINTERS=(-O2 -g -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer)

# perf_record OUTPUT ARGUMENT...: samples user code on the clock, unless EVENTS says otherwise.
perf_record() {
	need perf linux-perf
	local output=$1
	shift
	perf record -q -N --no-bpf-event -e "${EVENTS:-cpu-clock:u}" -o "$output" "$@" 2>perf.log && return
	perf record -q -N --no-bpf-event -e cpu-clock:u -o probe.data true 2>/dev/null ||
		skip_refused "perf may not record (sysctl kernel.perf_event_paranoid=2)"
	cat perf.log >&2
	return 1
}

# build_busy FLAG...: makes ./busy and the library that it needs.
# shellcheck disable=SC2120 # the tests pass flags
build_busy() {
	compile libbusy.so "$CLANG" "${FRAME_POINTERS[@]}" -shared -fPIC -Wl,-soname,libbusy.so \
		perf/library.c
	# shellcheck disable=SC2016 # for the loader
	compile busy "$CLANG" "${FRAME_POINTERS[@]}" "$@" perf/busy.c "$PWD/libbusy.so" -pthread \
		'-Wl,-rpath,$ORIGIN'
}

# usual_recording: ./perf.data, with call chains and a period of 250 us, for a test that leaves
# the program alone. The tests of one file share the recording, and the program is $BUSY.
usual_recording() {
	BUSY=$BATS_FILE_TMPDIR/busy
	if [[ ! -e $BATS_FILE_TMPDIR/recorded ]]; then
		cd "$BATS_FILE_TMPDIR" || return
		build_busy
		perf_record perf.data -c 250000 --period -g "$BUSY"
		: >recorded
		cd "$BATS_TEST_TMPDIR" || return
	fi
	cp "$BATS_FILE_TMPDIR/perf.data" .
}

# own_figures STORE [ARGUMENT...]: "SYMBOL SELF_SAMPLES TOTAL_SAMPLES SELF_WEIGHT" of the functions
# that have their source among the fixtures, sorted.
own_figures() {
	query '.[] | "\(.symbol) \(.self_samples) \(.total_samples) \(.self_weight)"' \
		top --file '*/fixtures/perf/*' --db "$@" | LC_ALL=C sort
}

# caveats [ARGUMENT...]: the codes of the runs' caveats, on one line.
caveats() {
	query '[.[].caveats[].code] | sort | join(" ")' runs "$@"
}

status_of() {
	query '.[].status' functions --name "$@"
}
