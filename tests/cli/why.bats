#!/usr/bin/env bats
# Each reason code, with a near miss that does not show it.

load ../helpers

export BASIC_OPTIONS=func_duration_threshold_us=0

build_frames() {
	compile frames "$CLANG" "${XRAY[@]}" "$@" why/frames.c
	sledmap index frames
}

traced_frames() {
	build_frames "$@"
	trace ./frames
	sledmap ingest xray-log.frames.*
}

# codes FUNCTION [ARGUMENT...]
codes() {
	query '[.[].reasons[].code] | join(" ")' why "$@"
}

# reason CODE FILTER FUNCTION [ARGUMENT...]: jq's FILTER of that reason.
reason() {
	local code=$1 filter=$2
	shift 2
	query ".[].reasons[] | select(.code == \"$code\") | $filter" why "$@"
}

@test "seen: a function that appeared has its calls and callers" {
	traced_frames
	equal "$(codes calls_leaf)" seen
	equal "$(reason seen '[.calls, .callers[].name, .callers[].calls] | tojson' calls_leaf)" '[20,"calls_framed",20]'
	lacks "$(codes uncalled)" seen
}

@test "inlined-away: into which functions, at which lines, and which of those ran" {
	traced_frames
	equal "$(reason inlined-away '[.sites[] | "\(.host):\(.line) \(.host_status)"] | join(", ")' wholly_inlined)" \
		"host:41 ran, idle_host:47 never-ran"
	lacks "$(codes partly_inlined)" inlined-away
}

@test "partly-inlined: a body beside the copies" {
	traced_frames
	equal "$(reason partly-inlined '.sites[] | "\(.host):\(.line)"' partly_inlined)" host:42
	lacks "$(codes wholly_inlined)" partly-inlined
	lacks "$(codes leaf)" inlined
}

@test "inferred: the proof is shown" {
	traced_frames
	equal "$(reason inferred .host partly_inlined)" host
	lacks "$(codes host)" inferred
}

@test "tail-call: with the target and the decoded jump" {
	traced_frames
	local address
	address=$(query '.[0].address' functions --name leaf)
	equal "$(reason tail-call '.jumps[] | "\(.target) \(.instruction) \(.line)"' jumps_to_leaf)" "leaf jmp $address 14"
	lacks "$(codes calls_leaf)" tail-call
}

@test "folded: names the twin, and only when the linker folded them" {
	need ld.lld lld
	compile twins "$CLANG" "${XRAY[@]}" -ffunction-sections -fuse-ld=lld -Wl,--icf=all statuses/twins.c
	compile apart "$CLANG" "${XRAY[@]}" -ffunction-sections -fuse-ld=lld statuses/twins.c
	sledmap index twins apart
	equal "$(reason folded '.with[]' called_twin twins)" idle_twin
	lacks "$(codes called_twin apart)" folded
}

@test "no-sled: with its size, and whether its unit has any" {
	traced_frames
	local size
	size=$(query '.[0].size' functions --name without_sled)
	equal "$(reason no-sled '"\(.size) \(.unit_has_sleds)"' without_sled)" "$size true"
	contains "$(reason no-sled .text without_sled)" likely
	lacks "$(codes leaf)" no-sled

	compile plain.o "$CLANG" -O2 -g -c statuses/other.c
	compile mixed "$CLANG" "${XRAY[@]}" statuses/main.c "$PWD/plain.o"
	sledmap index mixed
	equal "$(reason no-sled .unit_has_sleds other_unit mixed)" false
}

@test "not-called: the nearest callers that ran, or that only indirect calls reach it" {
	traced_frames
	equal "$(reason not-called '.callers[] | "\(.name):\(.line) \(.through)"' uncalled)" "main:82 null"
	equal "$(reason not-called '.callers[] | "\(.name):\(.line) \(.through)"' deep_uncalled)" "main:82 uncalled"
	equal "$(reason not-called '[.indirect_only, .callers] | tojson' only_by_pointer)" '[true,[]]'
	equal "$(reason not-called '[.indirect_only, .callers] | tojson' idle_host)" '[false,[]]'
	lacks "$(codes leaf)" not-called
}

@test "filtered: the caveat that could hide it, and no claim that it was not called" {
	BASIC_OPTIONS='' traced_frames
	equal "$(codes uncalled)" filtered
	contains "$(reason filtered .text uncalled)" func_duration_threshold_us=0
	rm -r .sledmap xray-log.*
	traced_frames
	lacks "$(codes uncalled)" filtered
}

@test "frameless-callee: a leaf that gcc gives no frame" {
	compile frames gcc -O2 -g -fno-omit-frame-pointer -fno-ipa-ra -w why/frames.c
	compile framed "$CLANG" -O2 -g -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer why/frames.c
	sledmap index frames framed
	equal "$(reason frameless-callee '.callees[].target' calls_leaf frames)" leaf
	lacks "$(codes calls_framed frames)" frameless-callee
	lacks "$(codes calls_leaf framed)" frameless-callee
}

@test "untraced-object: a library that XRay could not patch" {
	compile libother.so "$CLANG" "${XRAY[@]}" -fPIC -shared statuses/other.c
	compile app "$CLANG" "${XRAY[@]}" statuses/main.c "-L$PWD" -lother
	LD_LIBRARY_PATH=. trace ./app
	sledmap index app libother.so
	sledmap ingest xray-log.app.*
	equal "$(query '.[0].status' why other_unit libother.so)" unobserved
	contains "$(reason untraced-object .text other_unit libother.so)" -fxray-shared
	lacks "$(codes never_called app)" untraced-object
}

@test "no-debug-info: for a silent function, and for one that cannot be found" {
	traced_frames -g0
	contains "$(codes partly_inlined)" no-debug-info
	equal "$(codes wholly_inlined)" "not-in-binary no-debug-info"
	rm -r .sledmap xray-log.*
	traced_frames
	lacks "$(codes partly_inlined)" no-debug-info
}

@test "outside-log: reached from an ELF destructor" {
	compile app "$CLANG" "${XRAY[@]}" statuses/main.c statuses/other.c
	trace ./app
	sledmap ingest --binary app xray-log.app.*
	equal "$(codes reached_only_at_exit)" outside-log
	equal "$(codes never_called)" not-called
}

@test "not-in-binary: a row and exit 0, with near names and the builds that have it" {
	compile app "$CLANG" "${XRAY[@]}" statuses/main.c statuses/other.c
	sledmap index --tag v1 app
	traced_frames
	equal "$(query '.[] | [.name, .status] | tojson' why calls_laef)" '["calls_laef",null]'
	equal "$(reason not-in-binary '.near[0]' calls_laef)" calls_leaf
	equal "$(reason not-in-binary '.builds[] | "\(.name) \(.tags[0])"' never_called)" "app v1"
	lacks "$(codes never_called app)" not-in-binary
	contains "$(sledmap why frames.c)" "functions --file frames.c"
	contains "$(sledmap why frames.c:1)" "None starts on or above that line"
	contains "$(sledmap why flames.c:60)" "names no file flames.c"
}

@test "a FUNCTION is a symbol, a name in any spelling, a place, an id or a glob" {
	compile shapes "$CLANGXX" "${XRAY[@]}" statuses/shapes.cpp
	sledmap index shapes
	found() {
		query '[.[] | select(.status).symbol] | sort | join(" ")' why "$1"
	}
	local paint=_ZNK8geometry5Shape5paintEv spelling
	for spelling in "$paint" paint Shape::paint geometry::Shape::paint 'paint()' 'geometry::Shape::paint() const' \
		shapes.cpp:50 statuses/shapes.cpp:52 '*::pai?t' "id:$(query '.[0].xray_id' functions --name paint)"; do
		equal "$spelling: $(found "$spelling")" "$spelling: $paint"
	done
	equal "$(found draw)" "_ZN8geometry4drawEd _ZN8geometry4drawEi"
	equal "$(found 'draw( int )')" _ZN8geometry4drawEi
	equal "$(found 'scale<int>')" _ZN8geometry5scaleIiEEvT_
	equal "$(found 'operator<')" _ZNK8geometry5ShapeltERKS0_
	equal "$(found hape::paint)" ""
	contains "$(script -qec "stty cols 26; sledmap why paint" /dev/null)" $'geometry::Shape::paint\033'
}

@test "the prose names the function, its place and status, then each reason" {
	traced_frames
	run -0 --separate-stderr sledmap why uncalled --path-map "$FIXTURES=src"
	equal "${lines[0]}" "uncalled  src/why/frames.c:60  never-ran"
	contains "${lines[1]}" "not-called  It was watched throughout, and not called."
	contains "${lines[1]}" "main at frames.c:82"
}

@test "the prose has the cause that matters, and --verbose the rest" {
	compile app gcc -O2 -g reach/app.c reach/library.c
	sledmap record -- ./app
	equal "$(codes audit)" "not-called tail-call"
	run -0 sledmap why audit
	contains "${lines[1]}" not-called
	lacks "$output" "leaves by a jump"
	contains "$output" "--verbose adds tail-call"
	contains "$(sledmap why audit --verbose)" "leaves by a jump"
}

@test "the status of an inlined call is not pinned on its host" {
	compile app gcc -O2 -g reach/app.c reach/library.c
	sledmap record -- ./app x
	contains "$(reason inlined-away .text report_title)" "report at app.c:18 (this call ran)"
	lacks "$(reason inlined-away .text inlined_in_orphan)" never-ran
}

@test "the chain that keeps a function alive crosses tables and binaries" {
	compile libreach.so gcc -O2 -g -shared -fPIC reach/library.c
	compile app gcc -O2 -g reach/app.c "$PWD/libreach.so"
	sledmap record -- ./app
	chain() {
		query '.[0] | [.reach, (.chain[] | "\(.name):\(.line) \(.kind)")] | join(", ")' why "$1"
	}
	equal "$(chain behind_called)" "called, main:58 call, library_called:9 call"
	equal "$(reason not-called '[.indirect_only, .callers[].name] | tojson' library_called)" '[false,"main"]'
	equal "$(chain behind_handler)" "pointer, main:64 address, handlers [slot 1]:null table, on_stop:29 call"
	equal "$(chain behind_export)" "exported, library_unused:18 call"
	equal "$(chain orphan)" unreachable
	contains "$(sledmap why library_slot_two)" "main at app.c:62 in app > library_table [slot 1] > library_slot_two"
}

@test "seen: the real caller is named when its frame is hidden" {
	compile chain "$CLANG" "${XRAY[@]}" code/chain.c
	trace ./chain
	sledmap ingest --binary chain xray-log.chain.*
	equal "$(reason seen '.callers[] | "\(.name) \(.called_by)"' leaf)" "main tail_caller"
	equal "$(reason seen '.callers[] | "\(.name) \(.called_by)"' worker)" "main unlogged"
	equal "$(reason seen '.callers[] | "\(.name) \(.called_by)"' shared)" "main null"
}

@test "split: gcc's partial inlining is no call of the function by itself" {
	compile split gcc -O2 -g why/split.c
	contains "$(nm split)" checked.part
	sledmap index split
	equal "$(reason split .part checked)" checked.part.0
	equal "$(reason partly-inlined '[.sites[].caller] | sort | join(" ")' checked)" "first second"
}

@test "FILE:LINE gives the best match alone" {
	mkdir -p src/util
	printf 'int top(void)\n{\n\treturn 1;\n}\nint deep(void), other(void);\nint main(void) { return top() + deep() + other(); }\n' >src/a.c
	printf '\n\n\nint deep(void) { return 2; }\n' >src/util/a.c
	printf 'int other(void)\n{\n\tauto f = [] { return 3; };\n\treturn f();\n}\n' | sed '1s/^/extern "C" /' >src/b.cc
	gcc -g src/a.c src/util/a.c src/b.cc -o app
	sledmap index app
	found() {
		query '[.[].name] | join(" ")' why "$1"
	}
	equal "$(found util/a.c:4)" deep
	equal "$(found src/a.c:4)" top
	equal "$(found b.cc:4)" other
}

@test "a function that only a profile names is known" {
	printf 'app 1 1.0: 1 cycles:\n\tffffffff81000010 do_idle+0x10 ([kernel.kallsyms])\n\tffffffff81000200 start_kernel+0x20 ([kernel.kallsyms])\n\n' >perf.txt
	sledmap ingest perf.txt
	equal "$(query '.[] | [.status, .reasons[0].samples, .reasons[0].callers[].name] | tojson' why do_idle)" '["ran",1,"start_kernel"]'
	run sledmap why nonesuch
	((status != 0))
}

@test "a remedy is in the function's language, and is not one that was applied" {
	traced_frames
	lacks "$(reason no-sled .text without_sled)" threshold
	need_rust
	compile ledger rustc -g -O statuses/ledger.rs
	sledmap index ledger
	local said
	said=$(query '.[].reasons[].text' why 'ledger::*' ledger)
	contains "$said" '#[inline(never)]'
	lacks "$said" noinline
	lacks "$said" ' -f'
}

@test "the prose gives a sentence once, however many binaries share it" {
	compile one gcc -O2 -g reach/app.c reach/library.c
	compile two gcc -O2 -g -no-pie reach/app.c reach/library.c
	sledmap index one two
	run -0 sledmap why report_title one two
	equal "$(grep -c 'it was inlined into' <<<"$output")" 1
	lacks "$output" "In one"
}

@test "of several binaries, those that decide the status speak, and a cause is given once" {
	cp "$FIXTURES"/manual/*.[ch] .
	echo 'int main(void) { return 0; }' >idle.txt
	local others
	mapfile -t others < <(grep -L '^int main' ./*.c)
	gcc -O2 -g "${others[@]}" -x c idle.txt -o a_idle
	gcc -O2 -g ./*.c -o busy
	gcc -O2 -g -no-pie ./*.c -o busy_too
	sledmap record -- sh -c './a_idle; ./busy; ./busy_too'
	run -0 sledmap why checksum_text
	contains "${lines[1]}" "In busy and busy_too: It ran."
	equal "$(grep -c 'leaves by a jump' <<<"$output")" 1
	contains "${lines[-1]}" "--verbose adds not-called"
	contains "$(sledmap why checksum_text --verbose)" "In a_idle: It was watched"
	equal "$(query '.[0].reasons[0].code' why checksum_text)" seen
}

@test "an answer that reads only the function's part of each run equals the one that reads it all" {
	compile libreach.so gcc -O2 -g -shared -fPIC reach/library.c
	compile several "$CLANG" "${XRAY[@]}" reach/app.c "$PWD/libreach.so"
	sledmap record -- ./several
	sledmap record -- ./several report
	equals_whole_answer
	sledmap record --mode basic -- ./several audit it
	equals_whole_answer
}

equals_whole_answer() {
	local name
	for name in $(query '.[].name' functions several --status ran); do
		equal "$(query '.[] | tojson' why "$name" several)" \
			"$(query ".[] | select(.name == \"$name\") | tojson" why '*' several)"
	done
	[[ $name ]]
}

@test "host-ran: a copy that has no instruction, in code that ran" {
	cat >main.c <<-'END'
		int printf(const char *, ...);
		const char *failure;
		const char *last_failure(void) { return failure; }
		int main(int count, char **words)
		{
			if (count > 1) {
				printf("many\n");
				failure = "many";
			} else {
				failure = words[0];
			}
			if (count != 3)
				printf("%s\n", last_failure());
		}
	END
	gcc -O2 -g main.c -o app
	sledmap record ./app
	contains "$(codes last_failure)" host-ran
	contains "$(sledmap why last_failure)" "-O0 would settle it"
	lacks "$(codes main)" host-ran
}
