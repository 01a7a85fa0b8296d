#!/usr/bin/env bats
# Windows of runs, when code was last seen, and what has gone unseen for some time.
load ../helpers
load ../watch

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	[[ $(uname -m) == x86_64 ]] || skip "breakpoints are for x86-64"
	build_service first
}

ANY=ran,maybe-ran,unobserved,not-seen,never-ran

# dates_of NAME [ARGUMENT...]
dates_of() {
	query '.[] | "\(.watched_since) \(.last_seen)"' functions --name "$@" 2>/dev/null
}

line_of() {
	grep -n -F "$1" "$FIXTURES/watch/service.c" | cut -d: -f1
}

@test "functions and lines are dated by the windows that watched and saw them" {
	served first 100 95 put audit get
	served first 95 40 audit get
	served first 40 0 get
	equal "$(query '.[0] | "\(.started_at) \(.ended_at)"' runs)" "$(days_ago 100) $(days_ago 95)"
	equal "$(dates_of on_put)" "$(days_ago 100) $(days_ago 95)"
	equal "$(dates_of inlined_audit)" "$(days_ago 100) $(days_ago 40)"
	equal "$(dates_of on_get)" "$(days_ago 100) $(days_ago 0)"
	equal "$(dates_of on_nothing)" "$(days_ago 100) null"
	equal "$(query ".[] | select(.line == $(line_of '"audit %ld')).last_seen" lines)" "$(days_ago 40)"

	handlers_are "$ANY" "inlined_purge on_nothing on_put" --unseen-for 90d
	handlers_are "$ANY" "inlined_audit inlined_purge on_nothing on_put" --unseen-for 30d
	handlers_are ran "on_put" --unseen-for 90d
	local lines
	lines=" $(query '.[].line' lines --unseen-for 90d | xargs) "
	contains "$lines" " $(line_of '	on_put();') "
	lacks "$lines" " $(line_of '	on_get();' | head -1) "
	lacks "$lines" " $(line_of '"audit %ld') "
	contains "$(sledmap functions --unseen-for 90d)" "LAST SEEN"
	lacks "$(sledmap functions)" "LAST SEEN"
}

@test "nothing is unseen for longer than it was watched, or after the watching ended" {
	served first 20 10 get
	handlers_are "$ANY" "" --unseen-for 30d
	contains "$(sledmap functions --unseen-for 30d 2>&1)" "no selected run was watching by"
	handlers_are "$ANY" "" --unseen-for 5d
	served first 5 0 get
	contains "$(sledmap lines --unseen-for 15d 2>&1)" "watched 66.6% of the time"
}

@test "a function is followed across releases, and a new one is as young as its release" {
	build_service second -DRELEASE=2
	served first 100 50 put
	served second 50 0 get
	handlers_are "$ANY" "inlined_audit inlined_purge on_nothing" --unseen-for 90d first second
	handlers_are "$ANY" "inlined_audit inlined_purge on_nothing on_novelty on_put" --unseen-for 45d first second
	equal "$(dates_of on_put first second)" "$(days_ago 100) $(days_ago 50)"
	equal "$(dates_of on_novelty first second)" "$(days_ago 50) null"
}

@test "many runs are dated day by day" {
	local day
	for day in 12 11 10 9 8 7 6 5 4 3; do
		served first "$day" $((day - 1)) "$( ((day == 8)) && echo put || echo get)"
	done
	equal "$(dates_of on_put)" "$(days_ago 12) $(days_ago 7)"
}

@test "a recent run that could not see a copy keeps it from being unseen" {
	compile traced "$CLANG" "${XRAY[@]}" -O0 '-Dinline=__attribute__((always_inline))' watch/service.c
	served traced 100 1 get
	handlers_are "$ANY" "inlined_audit inlined_purge on_nothing on_put" --unseen-for 90d
	sledmap record --mode sleds ./traced </dev/null
	handlers_are "$ANY" "on_nothing on_put" --unseen-for 90d
}
