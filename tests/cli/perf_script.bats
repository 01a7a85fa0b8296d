# The text of `perf script`, as it is really written and saved.

load ../helpers
load ../perf

# folded_of FILE: its stacks, from a store of its own.
folded_of() {
	rm -rf scratch
	sledmap ingest --db scratch --unbound "$1" 2>/dev/null
	sledmap stacks --db scratch --format folded 2>/dev/null
}

@test "each public text gives its listed number of samples, with every line understood" {
	need_public_data
	checked=0
	while read -r file samples; do
		sledmap ingest --db "$file" --unbound "$PUBLIC_DATA/perf-script/$file"
		equal "$file $(query '.[].records' runs --db "$file")" "$file $samples"
		lacks "$(caveats --db "$file")" not-understood
		checked=$((checked + 1))
	done < <(tail -n +2 "$PUBLIC_DATA/perf-script/samples.tsv")
	((checked >= 10))
}

@test "every field set counts the same samples, with and without call chains" {
	usual_recording
	sledmap ingest perf.data
	samples=$(query '.[].records' runs)
	expected=$(own_figures .sledmap "$BUSY" --exclude in_library | awk '$2 { print $1, $2 }')
	contains "$expected" "in_thread "
	for form in ip,sym,dso comm,ip,sym,dso "comm,tid,ip,sym,dso -G" pid,tid,period,ip,sym,dso \
		"period,ip,sym,dso -G" event,ip,sym,dso "comm,tid,event,ip,sym,dso -G" \
		"time,ip,sym,dso -G" comm,tid,misc,time,period,ip,sym,dso +srcline "+srcline -G" \
		tid,ip,sym "ip,sym -G"; do
		# shellcheck disable=SC2086 # a form may be two words
		perf script -i perf.data -F $form | sledmap ingest --tag "$form" --binary "$BUSY" -
		equal "$form $(query '.[] | [.records, .caveats[].code] - ["false-frames", "stacks-cut"] | tojson' runs --run "tag:$form")" \
			"$form [$samples]"
		equal "$(own_figures .sledmap --run "tag:$form" --exclude in_library | awk '$2 { print $1, $2 }')" "$expected"
	done
}

@test "text saved with CRLF, a BOM or other spacing reads like the original" {
	usual_recording
	for fields in comm,tid,time,period,event,ip,sym,symoff,dso tid,period,ip,sym,dso; do
		for chains in "" -G; do
			perf script -i perf.data $chains -F $fields >perf.txt
			expected=$(folded_of perf.txt)
			contains "$expected" "host "
			for change in 's/$/\r/' '1s/^/\xef\xbb\xbf/' 's/^[ \t]*//' 's/^\t/    /' 's/ *$//' \
				's/  */ /g' '/^$/d' G; do
				sed "$change" perf.txt >changed.txt
				equal "$change $(folded_of changed.txt)" "$change $expected"
			done
			tr '\n' '\r' <perf.txt >changed.txt
			equal "$(folded_of changed.txt)" "$expected"
			printf %s "$(<perf.txt)" >changed.txt
			equal "$(folded_of changed.txt)" "$expected"
		done
	done
}

@test "awkward thread names, symbols and paths are split where perf joined them" {
	equal "$(folded_of "$FIXTURES/perf/awkward.txt")" "\
main;(anonymous namespace)::leaf(int) 400
main;[unknown] 300
main;clock_gettime;do_syscall_64 200
main;outer;inner 100
[unknown] 50"
	sledmap ingest --unbound "$FIXTURES/perf/awkward.txt"
	equal "$(caveats)" ""
	equal "$(query 'map(.object) | unique | tojson' top)" \
		'[null,"[kernel.kallsyms]","a b (x)","lib) (y.so","libc.so.6"]'
	equal "$(query 'map(.self_ns) | add' top --thread 'a 12 b:3')" 400
	equal "$(query 'map(.self_ns) | add' top --thread 8)" 300
	equal "$(query 'map(.self_ns) | add' top --thread '#1 \[x]')" 200
}

@test "a missing period is 1, and is not time" {
	printf 'app 7 1.5: cpu-clock:\n\t1234 leaf (/app)\n\n%.0s' 1 2 3 >perf.txt
	sledmap ingest --unbound perf.txt
	equal "$(query '.[] | [.self_samples, .self_weight, .self_ns] | tojson' top)" "[3,3,null]"
}

@test "the header names the event when the samples do not" {
	usual_recording
	perf script -i perf.data -F tid,period,ip,sym,dso >bare.txt
	perf script -i perf.data -F tid,period,ip,sym,dso --header >headed.txt
	sledmap ingest --db bare bare.txt
	sledmap ingest --db headed headed.txt
	equal "$(query '.[] | [.event, .self_ns] | tojson' top --db bare --name host)" '["unnamed",null]'
	equal "$(query '.[] | .self_ns / .self_samples' top --db headed --name host)" 250000
}

@test "lines that are not understood are counted, and the first is shown" {
	printf '%s\n' 'app 7 1.5: 9 cycles:' $'\t1234 leaf (/app)' '' 'Warning:' \
		'Processed 9 events and lost 1 chunks!' 'app 7 1.6: 9 cycles:' $'\t1234 leaf (/app)' >perf.txt
	run sledmap ingest --unbound perf.txt
	contains "$output" "Skipped 2 lines that were not understood. The first is line 4: Warning:"
	equal "$(folded_of perf.txt)" "leaf 18"
}

@test "other text is not taken for a profile" {
	refuses 3 "not a trace" ingest "$FIXTURES/perf/busy.c"
	seq 1000000 1000100 >numbers.txt
	refuses 3 "not a trace" ingest numbers.txt
}

@test "overloads that perf prints alike are told apart by address" {
	compile overloads "$CLANGXX" "${FRAME_POINTERS[@]}" -fuse-ld=lld perf/overloads.cc
	perf_record perf.data -g ./overloads
	sledmap ingest --db data perf.data
	contains "$(own_figures data)" _ZN6shapes4areaEd
	perf script -i perf.data | sledmap ingest --db chains -
	equal "$(own_figures chains)" "$(own_figures data)"
	perf script -i perf.data -G | sledmap ingest --db leaves -
	equal "$(own_figures leaves | cut -d' ' -f1,2)" "$(own_figures data | awk '$2 { print $1, $2 }')"
}

@test "without a usable address a frame is joined by name, unless the name is ambiguous" {
	compile overloads "$CLANGXX" "${FRAME_POINTERS[@]}" perf/overloads.cc
	perf_record perf.data -g ./overloads
	perf script -i perf.data -F tid,period,ip,sym,dso | sed -E 's/^\t *[0-9a-f]+/\t0/' >perf.txt
	run sledmap ingest perf.txt
	contains "$output" "an ambiguous name, such as shapes::area"
	contains "$(caveats)" joined-by-name
	equal "$(status_of '*hidden*')" ran
	equal "$(status_of 'shapes::area' | sort -u)" unobserved
	equal "$(status_of spin)" maybe-ran
	equal "$(query '.[].object' top --name shapes::area)" overloads

	sledmap export --tables out
	hidden=$(jq -r 'select(.name | test("hidden")).function' out/functions.jsonl)
	contains "$(jq -r .function out/hits.jsonl)" "${hidden:?}"
}

@test "a sample in a PLT stub is not one in the function of that name" {
	[[ $(uname -m) == x86_64 ]] || skip "stubs are named on x86-64 only"
	compile libstub.so "$CLANG" -O2 -g -shared -fPIC perf/stub.c
	stub=$(objdump -d libstub.so | awk '/<replaceable@plt>:/ { print $1 }')
	printf 'app 7 1.000001: 9 cycles:\n\t%s replaceable@plt+0x0 (%s)\n' "$stub" "$PWD/libstub.so" >perf.txt
	sledmap ingest perf.txt
	equal "$(query '.[].name' top)" replaceable@plt
	equal "$(status_of replaceable)" unobserved
}

@test "--event names the event of text that has none, and without it the output says so" {
	usual_recording
	perf script -i perf.data -F tid,period,ip,sym,dso >bare.txt
	run -0 sledmap ingest bare.txt
	contains "$output" "--event cpu-clock"
	contains "$(sledmap top 2>&1)" "--event cpu-clock"
	equal "$(query '.[0].self_ns' top)" null
	run -0 sledmap ingest --event cpu-clock bare.txt
	lacks "$output" "--event"
	equal "$(query 'map(.self_ns) | add' top)" $(($(query '.[].records' runs) * 250000))
}

@test "a Rust name that perf left half demangled is finished" {
	# shellcheck disable=SC2016 # Rust's escapes
	printf 'a 10 6.4: 1 cycles:\n\t401100 %s+0x4 (/no/app)\n\t401200 %s+0x4 (/no/app)\n' \
		'shop::Cart$LT$T$GT$::add::_$u7b$$u7b$closure$u7d$$u7d$::h0123456789abcdef' \
		'_$LT$shop..Till$u20$as$u20$core..ops..Drop$GT$::drop::hfedcba9876543210' | sledmap ingest -
	equal "$(sledmap stacks --format folded 2>/dev/null)" \
		'<shop::Till as core::ops::Drop>::drop;shop::Cart<T>::add::{{closure}} 1'
}
