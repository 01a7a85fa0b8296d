# Real recordings, as perf.data and as each form of text, against `perf report`.

load ../helpers
load ../perf

LEAVES='host|recurse|in_thread|in_child|after_exec|in_library'
OWN="^(main|$LEAVES)$"

# As own_figures prints them. With a fixed period, a share of the whole gives a count back.
reported_figures() {
	local whole
	whole=$(perf script -i "$1" -G -F tid | wc -l)
	perf report -i "$1" --stdio --children --no-inline -g none --sort sym -n \
		--show-total-period -t '|' 2>/dev/null |
		awk -F '|' -v whole="$whole" -v own="$OWN" '
			{ sub(/^ *\[.\] /, "", $5); sub(/ +$/, "", $5) }
			$5 ~ own { printf "%s %d %.0f %d\n", $5, $3, $1 * whole / 100, $4 }' |
		LC_ALL=C sort
}

# figures_of TAG
figures_of() {
	own_figures .sledmap --run "tag:$1" | awk -v own="$OWN" '$1 ~ own'
}

# text_agrees EXPECTED SCRIPT_ARGUMENT...
text_agrees() {
	local expected=$1
	shift
	perf script -i perf.data "$@" | sledmap ingest --tag "text $*" -
	equal "$(figures_of "text $*")" "$expected"
	lacks "$(caveats)" "not-understood"
}

all_forms_agree() {
	perf_record perf.data -c 500000 --period "$@" ./busy
	local expected
	expected=$(reported_figures perf.data)
	contains "$expected" "after_exec "
	contains "$expected" "in_library "
	sledmap ingest --tag data perf.data
	equal "$(figures_of data)" "$expected"
	text_agrees "$expected"
	text_agrees "$expected" -F tid,period,ip,sym,dso --no-demangle
	text_agrees "$expected" --header --show-mmap-events --show-task-events \
		-F comm,pid,tid,time,period,event,ip,sym,symoff,dso
	rm busy libbusy.so
	equal "$(figures_of data)" "$expected"
}

@test "a PIE from bfd gives perf report's figures in every form" {
	build_busy -fuse-ld=bfd -fPIE -pie
	all_forms_agree -g
}

@test "a fixed-address program from bfd gives perf report's figures in every form" {
	build_busy -fuse-ld=bfd -no-pie
	all_forms_agree -g
}

@test "a PIE from lld gives perf report's figures in every form" {
	build_busy -fuse-ld=lld -fPIE -pie
	all_forms_agree -g
}

@test "a fixed-address program from lld gives perf report's figures in every form" {
	build_busy -fuse-ld=lld -no-pie
	all_forms_agree -g
}

@test "DWARF stacks give perf report's figures in every form" {
	build_busy -fuse-ld=lld -fomit-frame-pointer
	# After an exec, perf's own unwinder may stop at the leaf, and so leave main out.
	OWN="^($LEAVES)$" all_forms_agree --call-graph dwarf,2048
	equal "$(query '.[].stack[-2]' stacks --run tag:data --name after_exec | sort -u)" main
}

@test "without call chains, runtime addresses give perf report's figures" {
	build_busy -fuse-ld=lld -fPIE -pie
	perf_record perf.data ./busy
	expected=$(perf report -i perf.data --stdio --sort sym -F sample,period,sym 2>/dev/null |
		awk -v own="$OWN" '$4 ~ own { print $4, $1, $1, $2 }' | LC_ALL=C sort)
	contains "$expected" "in_thread "
	sledmap ingest --tag data perf.data
	equal "$(figures_of data)" "$expected"
	text_agrees "$expected"
	text_agrees "$expected" -F comm,period,ip,sym,dso
	text_agrees "$expected" --show-mmap-events -F tid,period,ip,dso
	text_agrees "$expected" -F tid,period,ip,sym,dso
	equal "$(status_of inlined_work --run "tag:text -F tid,period,ip,sym,dso")" ran
}

@test "the unwinder finds the callers that perf finds" {
	compile unwinding "$CLANG" -O2 -g -fomit-frame-pointer perf/unwinding.c
	perf_record perf.data -F 1000 --call-graph dwarf ./unwinding
	sledmap ingest --db data perf.data
	perf script -i perf.data | sledmap ingest --db text -
	# perf prints not even the leaf of a stack whose first caller is beyond its copy.
	equal "$(own_figures data --exclude huge_frame)" "$(own_figures text --exclude huge_frame)"
	lacks "$(caveats --db data) $(caveats --db text)" false-frames
	paths=$(sledmap stacks --db data --format folded)
	[[ $paths =~ main\;variable_frame\;sort_two\;[^\ ]+\;compare\  ]]
	[[ $paths =~ main\;[^\ ]+\;__restore_rt\;on_signal\  ]]
	contains $'\n'"$paths" $'\nhuge_frame '
	contains "$(caveats --db data)" stacks-cut
}

@test "kernel frames get the names that perf gives them" {
	need perf linux-perf
	[[ $(head -c 16 /proc/kallsyms) == *[1-9a-f]* && $(</proc/sys/kernel/perf_event_paranoid) -le 1 || $EUID == 0 ]] ||
		skip_refused "no kernel samples (sysctl kernel.perf_event_paranoid=1 kernel.kptr_restrict=0)"
	EVENTS=cpu-clock perf_record perf.data -g dd if=/dev/zero of=/dev/null bs=1M count=1000 status=none
	sledmap ingest --db data perf.data
	perf script -i perf.data | sledmap ingest --db text -
	kernel='[.[] | select(.object == "[kernel.kallsyms]" and .self_samples > 0) | [.name, .self_samples]] | sort | tojson'
	expected=$(query "$kernel" top --db text)
	[[ $expected != "[]" ]] || skip_refused "no kernel samples (sysctl kernel.perf_event_paranoid=1)"
	equal "$(query "$kernel" top --db data)" "$expected"
}
