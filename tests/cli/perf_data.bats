# perf.data: its containers, its events, and which binary its frames are given to.

load ../helpers
load ../perf

samples_in() {
	perf script -i "$1" -G -F tid | wc -l
}

records() {
	query '.[].records' runs "$@"
}

# set_bytes FILE OFFSET BYTES, the last as for printf.
set_bytes() {
	printf '%b' "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

@test "each public perf.data gives its listed number of samples" {
	need_public_data
	checked=0
	while read -r file samples; do
		sledmap ingest --db "$file" --unbound "$PUBLIC_DATA/perf-data/$file"
		equal "$file $(records --db "$file")" "$file $samples"
		equal "$(query 'map(.self_samples) | add' top --db "$file")" "$samples"
		checked=$((checked + 1))
	done < <(tail -n +2 "$PUBLIC_DATA/perf-data/samples.tsv")
	((checked >= 6))
}

@test "a sample shows that its whole inline chain ran, and silence shows nothing" {
	usual_recording
	sledmap ingest perf.data
	equal "$(query '.[] | "\(.status) \(.evidence[0])"' functions --name inlined_work)" "ran perf"
	equal "$(status_of never_called)" unobserved
	equal "$(query '.[].complete' runs)" false
	equal "$(query length never-ran)" 0
}

@test "self sums to the whole, and a recursive function counts once in each sample" {
	usual_recording
	sledmap ingest perf.data
	samples=$(samples_in perf.data)
	equal "$(query 'map(.self_samples) | add' top)" "$samples"
	equal "$(query 'map(.self_ns) | add' top)" $((samples * 250000))
	equal "$(query 'map(.samples) | add' stacks)" "$samples"
	equal "$(query '.[] | .total_samples == .self_samples' top --name recurse)" true
	contains "$(sledmap stacks --format folded)" "main;recurse;recurse;recurse"
	equal "$(query 'map(select(.object == "busy").name) | join(" ")' top --thread 'a 12*')" in_thread
}

@test "a system library is indexed for its symbols, and stays out of the default selection" {
	usual_recording
	sledmap ingest perf.data
	contains "$(query '.[].name' binaries)" libc.so
	equal "$(query length functions --all --name qsort)" 0
	equal "$(query length functions --name in_library)" 1
	contains "$(query '.[].object' top)" libc.so
}

@test "pipe mode, zstd and outer compression give the figures of the text" {
	build_busy
	perf_record - -g ./busy >pipe.data
	perf_record packed.data -g -z -m 4 -F 10000 ./busy
	perf_record plain.data -g ./busy
	for name in pipe packed plain; do
		perf script -i $name.data | sledmap ingest --db $name-text -
		gzip -c $name.data | sledmap ingest --db $name -
		contains "$(own_figures $name)" "in_child "
		equal "$(own_figures $name)" "$(own_figures $name-text)"
		equal "$(query '.[0].event' top --db $name)" cpu-clock:u
	done
}

@test "events are never added up, and only a clock is time" {
	build_busy
	EVENTS=cpu-clock:u,page-faults/period=1/u perf_record perf.data -g ./busy
	sledmap ingest perf.data
	faults=$(perf script -i perf.data -G -F event | grep -c page-faults)
	equal "$(records)" "$(samples_in perf.data)"
	equal "$(query 'map(.self_samples) | add' top)" $(($(records) - faults))
	contains "$(sledmap top 2>&1)" "--event or --run can choose page-faults"
	equal "$(query '[(map(.self_weight) | add), (map(.self_ns) | add)] | tojson' top --event page-faults)" \
		"[$faults,null]"
	refuses 2 "choose --event cpu-clock:u" top --event cycles
}

@test "each counter of a sampled group gets what it gained" {
	compile overloads "$CLANGXX" "${FRAME_POINTERS[@]}" perf/overloads.cc
	EVENTS='{cpu-clock,page-faults}:Su' perf_record perf.data --no-inherit -g ./overloads
	sledmap ingest perf.data
	for event in cpu-clock page-faults; do
		equal "$(query 'map(.self_weight) | add' top --event $event)" \
			"$(perf script -i perf.data -G -F period,event | awk "/$event/ { sum += \$1 } END { print sum }")"
	done
}

@test "code that XRay has patched and remapped keeps its names, and its time stays apart" {
	build_busy "${XRAY[@]}" -fuse-ld=lld
	trace perf_record perf.data -g ./busy
	contains "$(perf script -i perf.data --show-mmap-events)" "rwxp $PWD/busy"
	sledmap ingest perf.data
	perf script -i perf.data | sledmap ingest --db text -
	sampled=$(own_figures text)
	contains "$sampled" "host "
	equal "$(own_figures .sledmap)" "$sampled"

	sledmap ingest xray-log.busy.*
	equal "$(query '.[] | [.event, .calls, .self_samples] | tojson' top --name recurse)" '["xray",4,null]'
	equal "$(query '.[] | .calls' top --name recurse --event cpu-clock)" null
}

@test "what a killed recorder leaves is read to its last whole record" {
	build_busy
	perf_record probe.data true
	# shellcheck disable=SC2016 # for the inner shell, whose parent is perf
	run perf record -q -N --no-bpf-event -e cpu-clock:u -g -m 1 -o perf.data sh -c './busy; kill -9 $PPID'
	equal "$status" 137
	sledmap ingest perf.data
	contains "$(caveats)" torn-tail
	equal "$(status_of host)" ran
	equal "$(query '.[0].event' top)" cpu-clock:u
}

@test "lost records are counted" {
	build_busy
	# shellcheck disable=SC2016 # for the inner shell, whose parent is perf
	perf_record perf.data -g -m 1 -F 10000 sh -c 'kill -STOP $PPID; ./busy; kill -CONT $PPID; ./busy'
	sledmap ingest perf.data
	lost=$(perf script -i perf.data --show-lost-events 2>/dev/null | awk '/PERF_RECORD_LOST/ { sum += $NF } END { print sum }')
	((lost > 0))
	(($(query '.[].caveats[] | select(.code == "records-lost").count' runs) >= lost))
	perf script -i perf.data --show-lost-events | sledmap ingest --db text -
	equal "$(query '.[].caveats[] | select(.code == "records-lost").count' runs --db text)" "$lost"
}

@test "a word that only looks like a return address is no evidence" {
	[[ $(uname -m) == x86_64 ]] || skip "the fixture is x86-64 assembly"
	# With XRay the word points into a sled, which also calls once it is patched.
	compile false_frame "$CLANG" "${XRAY[@]}" "${FRAME_POINTERS[@]}" perf/false_frame.c
	perf_record perf.data -g ./false_frame
	perf script -i perf.data >perf.txt
	contains "$(<perf.txt)" innocent+0x4
	for input in perf.data perf.txt; do
		sledmap ingest --db "of-$input" $input
		equal "$(status_of innocent --db "of-$input")" unobserved
		contains "$(sledmap stacks --db "of-$input" --format folded)" "[unknown];mislead "
		contains "$(caveats --db "of-$input")" false-frames
	done
}

@test "a rebuilt binary is never taken for the recorded one" {
	build_busy
	perf_record with-id.data -g ./busy
	perf_record no-id.data -g -z ./busy
	perf_record mmap-id.data --buildid-mmap ./busy
	perf script -i with-id.data >default.txt
	perf script -i with-id.data -F tid,period,ip,sym,dso >plain.txt
	build_busy -DREBUILT
	touch ./*.data ./*.txt # as a copy would be
	perf script -i with-id.data >later.txt
	for input in *.data *.txt; do
		sledmap index --db "of-$input" busy
		sledmap ingest --db "of-$input" "$input"
		contains "$input $(caveats --db "of-$input")" binary-changed
		equal "$(query length functions --db "of-$input" busy --status ran)" 0
		refuses 3 "recorded from another build" ingest --db "of-$input" --binary busy "$input"
	done
	contains "$(query '.[] | "\(.name) \(.object)"' top --db of-default.txt)" "host busy"
	sledmap ingest --db of-default.txt --binary busy --force default.txt
	equal "$(status_of host --db of-default.txt)" ran
	contains "$(caveats --db of-default.txt)" forced-binding
}

@test "the recorded build is found in the store after it is replaced or deleted" {
	build_busy
	perf_record with-id.data -g ./busy
	perf_record no-id.data -g -z ./busy
	perf script -i with-id.data >perf.txt
	sledmap index --tag old busy
	build_busy -DREBUILT
	sledmap index --tag new busy
	for fate in replaced deleted; do
		for input in with-id.data no-id.data perf.txt; do
			cp -r .sledmap $fate-$input
			sledmap ingest --db $fate-$input $input
			equal "$(status_of host tag:old --db $fate-$input)" ran
			equal "$(status_of host tag:new --db $fate-$input)" unobserved
		done
		rm -f busy
	done
}

@test "a binary that has moved is missing, until --binary says where it is" {
	build_busy
	perf_record perf.data -g ./busy
	mv busy renamed
	sledmap ingest perf.data
	contains "$(caveats)" binary-missing
	equal "$(query 'map(select(.object == "busy").name[:2]) | unique | join(" ")' top)" 0x
	sledmap ingest perf.data --binary renamed
	equal "$(status_of host)" ran
	compile other "$CLANGXX" perf/overloads.cc
	refuses 3 "no sample lies in" ingest perf.data --binary other
}

@test "damage is refused by name, and a cut file keeps its whole records" {
	usual_recording
	head -c 60 perf.data >short.data
	refuses 3 "short.data: the header is cut short" ingest short.data
	data=$(od -An -tu8 -j40 -N8 perf.data | tr -d ' ')
	cp perf.data zeroed.data
	set_bytes zeroed.data $((data + 6)) '\0\0'
	refuses 3 "a record is shorter than its header" ingest zeroed.data
	cp perf.data swapped.data
	set_bytes swapped.data 0 2ELIFREP
	refuses 3 "big-endian" ingest swapped.data

	head -c $((data + $(od -An -tu8 -j48 -N8 perf.data) / 2 + 3)) perf.data >cut.data
	sledmap ingest cut.data
	contains "$(caveats)" torn-tail
	(($(records) > 0 && $(records) < $(samples_in perf.data)))
}

@test "threads that inherit a :S group each keep their own count" {
	build_busy
	local events='{cpu-clock/inherit/,page-faults/inherit/}:uS'
	perf record -q -N -e "$events" -o probe.data true 2>/dev/null ||
		skip "before Linux 6.12, threads cannot inherit such a group"
	EVENTS=$events perf_record perf.data -c 250000 ./busy
	sledmap ingest perf.data
	equal "$(query 'map(.self_samples) | add' top)" "$(records)"
	contains "$(query '.[].name' top)" in_child
}

@test "the folder of perf record --threads is one run, with every sample in its function" {
	build_busy
	for form in "" -z; do
		rm -rf folder .sledmap
		perf_record folder --threads $form -c 250000 -g ./busy
		run -0 sledmap ingest folder
		lacks "$output" skipped
		sledmap ingest folder/*
		equal "$(records)" "$(samples_in folder)"
		equal "$(query '.[].self_samples' top --name after_exec)" "$(perf script -i folder -G -F ip,sym | grep -c after_exec)"
	done
	refuses 3 "only the head" ingest - <folder/data
}

@test "a sample on code that was hoisted out of a call does not show that the call was made" {
	compile hoisted gcc -O2 -g perf/hoisted.c
	perf_record perf.data -c 100000 ./hoisted
	sledmap ingest perf.data
	contains "$(query '.[].name' top --restore)" spread
	equal "$(status_of spread)" maybe-ran
	equal "$(query '.[] | select(.line == 7) | .status' lines)" maybe-ran
	equal "$(status_of mix)" ran
}
