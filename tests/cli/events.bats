#!/usr/bin/env bats
# The events command, and YAML traces as input.

load ../helpers
load ../xray

# yaml FREQUENCY "THREAD KIND ID TSC"...: prints a trace.
yaml() {
	local record thread kind id tsc
	printf 'header: { version: 3, type: 0, cycle-frequency: %s }\nrecords:\n' "$1"
	for record in "${@:2}"; do
		read -r thread kind id tsc <<<"$record"
		echo "  - { func-id: $id, thread: $thread, process: 5, kind: function-$kind, tsc: $tsc }"
	done
}

listed() {
	query 'map("\(.seq):\(.t_ns):\(.tid):\(.kind)\(.name)") | join(" ")' events "$@"
}

@test "threads are merged in time order, with ties in file order" {
	yaml 2000000000 "6 enter 2 120" "6 exit 2 140" "5 enter 1 100" "5 exit 1 140" >trace.yaml
	sledmap ingest --unbound trace.yaml
	equal "$(listed)" "0:0:5:enter#1 1:10:6:enter#2 2:20:6:exit#2 3:20:5:exit#1"
	equal "$(listed --thread 6 --limit 1)" "1:10:6:enter#2"
	refuses 2 "no selected run has it" events --thread 7
}

@test "runs with different clocks are merged by time" {
	yaml 1000000000 "5 enter 1 100" "5 exit 1 300" >one.yaml
	yaml 2000000000 "6 enter 2 400" "6 exit 2 800" >two.yaml
	sledmap ingest --unbound --tag both one.yaml two.yaml
	equal "$(listed --run tag:both)" "0:0:5:enter#1 1:100:6:enter#2 2:200:5:exit#1 3:300:6:exit#2"
}

@test "a run keeps its earliest events, says so, and counts them all" {
	build calculator
	trace ./calculator 12 3
	sledmap --db all ingest --binary calculator xray-log.*
	sledmap ingest --binary calculator --max-events 700 xray-log.*
	equal "$(listed)" "$(listed --db all --limit 700)"
	equal "$(sledmap top --format csv)" "$(sledmap --db all top --format csv)"
	local total
	total=$(query length --db all events)
	equal "$(query '.[0] | "\(.truncated) \(.records)"' runs)" "true $total"
	contains "$(sledmap events --limit 1 2>&1)" "--max-events all"
}

@test "chrome slices nest and all end, also across exceptions" {
	build throws
	trace ./throws 1
	sledmap ingest --binary throws xray-log.*
	sledmap events --format chrome -o trace.json
	equal "$(jq -r '[.traceEvents[] | select(.ph != "M") | .ph + .name] | join(" ")' trace.json)" \
		"Bmain Bcatcher Bpasser Bthrower Ethrower Bcleanup Ecleanup Epasser Bafter Eafter Ecatcher Blast Elast Emain"
	equal "$(jq '.traceEvents[-1].ts * 1000 | round' trace.json)" "$(query '.[-1].t_ns' events)"
	equal "$(sledmap events --format chrome --limit 2 | jq -r '[.traceEvents[].ph] | add')" MBBEE
}

@test "payloads stay text in every format, and come back from YAML" {
	yaml 1 >trace.yaml
	printf '%s\n' '  - { kind: custom-event, tsc: 1, data: "it'\''s \"x\" \\ \u00e9\n\e[2J" }' \
		'  - { kind: typed-event, type: 9, tsc: 2, data: "\0\x01" }' >>trace.yaml
	sledmap ingest --unbound trace.yaml
	equal "$(query '.[0].data' events)" $'it\'s "x" \\ \xc3\xa9\n\e[2J'
	lacks "$(sledmap events)" $'\e'
	sledmap events --format chrome | jq -e '.traceEvents[2].args == { data: "\\x00\\x01", type: 9 }'
	sledmap events --format yaml | sledmap --db again ingest --unbound -
	equal "$(query 'map([.data_hex, .type])' --db again events)" "$(query 'map([.data_hex, .type])' events)"
}

@test "a clock that steps back costs no time, and is counted" {
	yaml 0 "5 enter 1 1000" "5 enter 2 1010" "5 exit 2 900" "5 exit 1 905" >trace.yaml
	sledmap ingest --unbound trace.yaml
	equal "$(query 'map("\(.name)=\(.total_ns)") | join(" ")' top)" "#1=15 #2=0"
	equal "$(caveat_count clock-stepped-back)" 1
	contains "$(caveats)" unknown-frequency
}

@test "a new thread under an old id starts with an empty stack" {
	yaml 1000 "6 enter 1 1" "6 enter 2 2" "6 enter 1 9000" "6 exit 1 9001" >trace.yaml
	sledmap ingest --unbound trace.yaml
	equal "$(path_counts) $(caveat_count tid-reused)" "#1;#2=1 #1=2 1"
}

@test "YAML reads the same with CRLF, a byte-order mark, UTF-16 or block style" {
	yaml 1000 "5 enter 1 1" "5 exit 1 3" >clean
	{ printf '\xef\xbb\xbf# saved on Windows\n' && cat clean; } | sed 's/$/\r/' >windows
	iconv -t UTF-16 clean >wide
	sed '/^  - /{s/[{}] *//g;s/, /\n    /g}' clean >block
	for file in clean windows wide block; do
		sledmap --db "$file.db" ingest --unbound $file
		equal "$(listed --db "$file.db")" "0:0:5:enter#1 1:2000000:5:exit#1"
	done
}

@test "YAML that is cut keeps its whole records, and wrong YAML is refused by line" {
	yaml 1000 "5 enter 1 1" "5 exit 1 3" | head -c -9 >cut.yaml
	sledmap ingest --unbound cut.yaml
	equal "$(query '.[0].records' runs)" 1
	contains "$(caveats)" torn-tail
	yaml 1000 "5 enter 1 1" "5 leave 1 3" >kind.yaml
	refuses 3 'line 4: unknown kind "function-leave"' ingest --unbound kind.yaml
	yaml 1000 "5 enter 1 soon" >number.yaml
	refuses 3 'line 3: tsc is "soon"' ingest --unbound number.yaml
	{ yaml 1000 && printf 'other: ' && printf '[%.0s' {1..5000}; } >deep.yaml
	refuses 3 "nested deeper" ingest --unbound deep.yaml
}

@test "a function of two binaries has each event's own object, and both in top" {
	for name in till kiosk; do
		compile "$name" "$CLANG" "${XRAY[@]}" "-Wl,--defsym=$name=0" reports/shop/till.c reports/shop/lib/cart.c
		sledmap record --mode basic --tag shop -- "./$name"
	done
	equal "$(query 'map(select(.name == "cart_add").object) | unique | join(" ")' events --run tag:shop)" "kiosk till"
	equal "$(query '.[].object' top --run tag:shop --name cart_add)" "kiosk, till"
}
