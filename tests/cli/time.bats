# `top` and `stacks`: their arithmetic, their flags and their formats.

load ../helpers
load ../perf

ingest_timed() {
	sledmap ingest --unbound "$FIXTURES/perf/timed.yaml"
}

# A profile whose names would end a folded line, a script or a terminal's patience.
ingest_hostile_names() {
	printf '%b\n' 'app 7 1.000001: 5 cycles:' '\t10 a;b (/x)' '\t20 </script><script>alert(1)</script>]]> (/<y>&)' '' \
		'app 7 1.000002: 7 cycles:' '\t30 \e[31mred\r\xff (/x)' >perf.txt
	sledmap ingest --unbound perf.txt
}

@test "top counts recursion once in the total, and at every level in the sum" {
	ingest_timed
	equal "$(query '.[] | "\(.name) \(.calls) \(.self_ns) \(.total_ns) \(.sum_ns) \(.min_ns) \(.median_ns) \(.max_ns)"' top)" "\
#1 1 13 100 100 100 100 100
#2 2 40 80 130 50 80 80
#3 3 72 72 72 7 25 40"
	equal "$(query '.[0] | [.self_samples, .total_samples, .symbol] | tojson' top)" "[null,null,null]"
}

@test "--thread narrows top and stacks, and an unknown one lists those there are" {
	ingest_timed
	equal "$(query '.[] | "\(.name) \(.calls) \(.max_ns)"' top --thread 2)" "#3 1 25"
	equal "$(sledmap stacks --thread 2 --format folded)" "#3 25"
	equal "$(query 'map(.self_ns) | add' top --thread 1 --thread 2)" 125
	refuses 2 "threads include 1, 2" top --thread 3
}

@test "percentiles are within 1% across runs, and the rest is exact" {
	for part in 0 1 2; do
		awk -v part=$part 'BEGIN {
			print "---\nheader: { version: 3, type: 0, constant-tsc: true, nonstop-tsc: true, cycle-frequency: 1000000000 }\nrecords:"
			line = "  - { type: 0, func-id: 1, cpu: 0, thread: 1, kind: function-%s, tsc: %.0f }\n"
			for (call = part; call < 900; call += 3) {
				printf line, "enter", ++now
				printf line, "exit", now += 1000 + call * call * 7
			}
		}' >$part.yaml
		sledmap ingest --unbound --tag parts $part.yaml
	done
	# shellcheck disable=SC2016 # for jq
	equal "$(query '[range(900) | 1000 + . * . * 7] as $all | .[0] |
		[.calls == 900, .sum_ns == ($all | add), .min_ns == $all[0], .max_ns == $all[899],
		 (.median_ns / $all[450], .p90_ns / $all[810], .p99_ns / $all[891] | . > 0.99 and . < 1.01)] | all' \
		top --run tag:parts)" true
}

@test "stacks gives each path its self time, which sums to the whole" {
	ingest_timed
	equal "$(sledmap stacks --format folded)" "\
#1;#2;#2;#3 40
#1;#2 30
#3 25
#1 13
#1;#2;#2 10
#1;#3 7"
	equal "$(query '.[0] | [.stack, .self_ns, .calls, .samples] | tojson' stacks)" '[["#1","#2","#2","#3"],40,1,null]'
	equal "$(sledmap stacks --format folded --counts --limit 1)" "#1 1"
	contains "$(sledmap stacks 2>&1)" "#1 > #2 > #2 > #3"
}

@test "--focus keeps the paths through a function, and the filters look at the last one" {
	ingest_timed
	equal "$(query 'map(.self_ns) | add' stacks --focus id:2)" 80
	equal "$(sledmap stacks --name '#2' --format folded)" $'#1;#2 30\n#1;#2;#2 10'
	contains "$(sledmap stacks --focus absent 2>&1)" "no path goes through absent"
	refuses 2 "--sort does not apply" stacks --format svg --sort calls
	refuses 2 "--counts goes with" stacks --counts
}

@test "traced functions get their names, and builds are joined by identity" {
	for build in FIRST REBUILT; do
		mkdir $build
		(cd $build && build_busy "${XRAY[@]}" "-D$build" && trace ./busy again)
		sledmap ingest --binary $build/busy $build/xray-log.*
	done
	equal "$(query '.[] | "\(.name) \(.object) \(.calls)"' top FIRST/busy)" $'main busy 1\nafter_exec busy 1'
	equal "$(query '.[] | "\(.name) \(.calls)"' top FIRST/busy REBUILT/busy)" $'main 2\nafter_exec 2'
	equal "$(query '.[].stack | join(" ")' stacks --focus after_exec)" "main after_exec"
	equal "$(query '.[].name' top --exclude main --file '*/busy.c' --instrumented)" after_exec
}

@test "a run without times gives no rows and says how to get some" {
	build_busy
	sledmap record -- ./busy again
	run --separate-stderr sledmap top --format json
	equal "$status $(jq length <<<"$output")" "0 0"
	# shellcheck disable=SC2154 # set by run
	contains "$stderr" "--mode basic"
}

@test "names stay text in folded stacks" {
	ingest_hostile_names
	equal "$(sledmap stacks --format folded)" '\x1b[31mred\x0d\xff 7
</script><script>alert(1)</script>]]>;a:b 5'
}

@test "the flame graph is well-formed, needs no other file, and keeps names as text" {
	need xmllint libxml2-utils
	ingest_hostile_names
	sledmap stacks --format svg -o flame.svg
	equal "$(xmllint --xpath 'count(//*[local-name() = "script"])' flame.svg)" 1
	contains "$(xmllint --xpath 'string(//*[@class = "flame-frames"])' flame.svg)" \
		$'</script><script>alert(1)</script>]]>\n5 (41.67%), self 0, 1 sample, in <y>&'
	equal "$(grep -cE 'href|src=|url\(|@import' flame.svg)" 0
}

@test "the flame graph hovers, zooms and searches in a browser" {
	need chromium chromium
	ingest_timed
	{
		head -n 1 "$FIXTURES/perf/drive_flame_graph.html"
		sledmap stacks --format svg
		tail -n +2 "$FIXTURES/perf/drive_flame_graph.html"
	} >page.html
	page=$(chromium --headless --no-sandbox --disable-gpu --disable-background-networking \
		--user-data-dir="$PWD/browser" --dump-dom "file://$PWD/page.html" 2>/dev/null)
	equal "$(sed -n 's|^<pre id="result">\(.*\)</pre>|\1|p' <<<"$page")" \
		"before=64|hover=80 ns (64.00%), self 30 ns, 1 call, in [program]: #2|zoomed=100|hidden=2|after=64|keyboard=100|search=#3: 57.60%"
}

@test "pprof reads the profile and finds the same figures" {
	need go golang-go
	ingest_timed
	sledmap stacks --format pprof -o profile.pb.gz
	equal "$(go tool pprof -top -unit ns profile.pb.gz | awk '$NF ~ /^#/ { print $NF, $1, $4 }')" \
		$'#3 72ns 72ns\n#2 40ns 80ns\n#1 13ns 100ns'
	equal "$(go tool pprof -top -sample_index calls profile.pb.gz | awk '$NF == "#3" { print $1 }')" 3

	ingest_hostile_names
	sledmap stacks --format pprof -o names.pb.gz
	contains "$(go tool pprof -raw names.pb.gz)" '\x1b[31mred\x0d\xff'
}
