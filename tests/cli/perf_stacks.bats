# What a profile's stacks are worth as a whole, and who is told first.

load ../helpers
load ../perf

# first_note ARGUMENT...: the first line that sledmap writes to standard error.
first_note() {
	sledmap "$@" 2>&1 >/dev/null | sed -n 1p
}

need_x86_64() {
	[[ $(uname -m) == x86_64 ]] || skip "other ABIs keep frame pointers"
}

@test "a build without frame pointers is said first by ingest, top, stacks and why" {
	need_x86_64
	compile busy "$CLANG" -O2 -g -fomit-frame-pointer perf/busy.c perf/library.c -pthread
	perf_record perf.data -c 250000 -g ./busy
	local said='busy was built without frame pointers; (9[0-9]|100)% of stacks are broken.*-fno-omit-frame-pointer'
	run -0 sledmap ingest perf.data
	[[ ${lines[1]} =~ $said ]]
	[[ $(first_note top) =~ $said && $(first_note stacks) =~ $said ]]
	[[ $(query '.[0].reasons[0].text' why main) =~ $said ]]
	lacks "$(sledmap why main)" brief
	sledmap coverage --format html -o report.html
	grep -q '"spoilsStacks":true' report.html

	perf script -i perf.data | sledmap ingest --db text -
	[[ $(first_note top --db text) =~ $said ]]
}

@test "whole stacks, unwound stacks and samples without stacks are not called broken" {
	usual_recording
	compile plain "$CLANG" -O2 -g -fomit-frame-pointer perf/busy.c perf/library.c -pthread
	perf_record flat.data -c 250000 ./plain
	perf_record dwarf.data -c 1000000 --call-graph dwarf ./plain
	for name in flat dwarf; do perf script -i "$name.data" >"$name.txt"; done
	sledmap ingest perf.data flat.* dwarf.*
	equal "$(query length runs)" 5
	lacks "$(caveats)" stacks-broken
}

@test "a launcher is not blamed for the stacks of the program that it starts" {
	need_x86_64
	"$CLANG" -O2 -g -fno-omit-frame-pointer -xc - -o printing <<-'END'
		#include <stdio.h>
		int main(void) { for (int i = 0; i < 1000000; i++) snprintf((char[32]){ 0 }, 32, "%f", i * 0.1); }
	END
	# shellcheck disable=SC2016 # the launcher expands it
	perf_record perf.data -c 250000 -g sh -c 'while [ $((i += 1)) -lt 5000 ]; do :; done; exec ./printing'
	run -0 sledmap ingest perf.data
	[[ $output == *stacks-broken* ]] || skip "this C library keeps frame pointers"
	[[ $output == *"stacks-broken: libc.so"* ]]
}

@test "the remedy for broken stacks is in the language of the code" {
	need_x86_64
	need_rust
	compile spin rustc -g -O -C force-frame-pointers=no perf/spin.rs
	perf_record perf.data -c 250000 -g ./spin
	run -0 sledmap ingest perf.data
	contains "$output" "Build with -C force-frame-pointers=yes"
	lacks "$output" -fno-omit-frame-pointer
}

@test "a system program, whose code is not decoded, is judged by its unwind table" {
	need_x86_64
	seq 300000 >numbers
	perf_record perf.data -c 250000 -g -- gzip -k numbers
	(($(perf script -i perf.data -F ip | grep -c .) < 2 * $(perf script -i perf.data -G -F ip | wc -l))) || skip "gzip has frame pointers"
	run -0 sledmap ingest perf.data
	contains "$output" "gzip was built without frame pointers"
	contains "$output" "--call-graph dwarf"
}

# pipe_data SAMPLE_TYPE BRANCH_SAMPLE_TYPE [RECORD_TYPE]: a perf.data of one event and no sample,
# for what only special hardware writes.
pipe_data() {
	python3 -c '
import struct, sys
sample_type, branch_type, *records = (int(word, 0) for word in sys.argv[1:])
event = struct.pack("<IIQQQ40xQ", 0, 80, 0, 1000, sample_type, branch_type)
out = b"PERFILE2" + struct.pack("<QIHH", 16, 64, 0, 8 + len(event)) + event
sys.stdout.buffer.write(out + b"".join(struct.pack("<IHH8x", kind, 0, 16) for kind in records))' "$@"
}

@test "LBR stacks and a hardware trace, which are not read, have caveats" {
	pipe_data 0x827 0x801 | sledmap ingest --db lbr -
	contains "$(caveats --db lbr)" lbr-stacks
	pipe_data 0x7 0 70 | sledmap ingest --db trace -
	equal "$(caveats --db trace)" hardware-trace
}

@test "--own folds the toolchain's frames into their caller, and loses no sample" {
	compile sorting "$CLANGXX" "${FRAME_POINTERS[@]}" perf/sorting.cc
	perf_record perf.data -c 250000 -g ./sorting
	sledmap ingest perf.data
	contains "$(sledmap stacks --format folded)" "arrange(std::vector<unsigned int, std::allocator<unsigned int> >&);void std::"
	for restore in "" --restore; do
		equal "$(query 'map(select(.file // "" | contains("sorting.cc") | not).name) - ["[other code]"] | length' top --own $restore)" 0
		equal "$(query 'map(.self_samples) | add' top --own $restore)" "$(query '.[].records' runs)"
		equal "$(query 'map(select(.name == "scramble(unsigned int)"))[0].stack | [.[0], length] | join(" ")' stacks --own $restore)" "main 4"
	done
}

@test "--own gives a traced caller the time, and not the calls, of what it folds" {
	compile sorting "$CLANGXX" "${XRAY[@]}" perf/sorting.cc
	sledmap record --mode basic -- ./sorting
	local total
	total=$(query '.[].total_ns' top --name arrange)
	equal "$(query '.[] | "\(.self_ns) \(.calls)"' top --own --name arrange)" "$total 1"
	lacks "$(query '.[].name' top --own)" introsort
}
