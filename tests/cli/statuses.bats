#!/usr/bin/env bats
# Form and status, from real compilers and real XRay logs.

load ../helpers

# With a deeper shadow stack, the XRay runtime crashes in an ELF destructor: it has unmapped it.
export BASIC_OPTIONS=func_duration_threshold_us=0

# traced PROGRAM: indexes it, traces one run and ingests the log.
traced() {
	trace "./$1"
	sledmap index "$1"
	sledmap ingest xray-log."$1".*
}

c_program() {
	compile app "$CLANG" "${XRAY[@]}" "$@" statuses/main.c statuses/other.c
	traced app
}

cpp_program() {
	compile shapes "$CLANGXX" "${XRAY[@]}" statuses/shapes.cpp
	traced shapes
}

# judged GLOB [ARGUMENT...]: "form status" of each function that matches, by file and line.
judged() {
	query '[.[] | "\(.form) \(.status)"] | join(", ")' functions --name "$@"
}

# A copy on every path through its host may be proved to have run; else it may have.
ran_or_may_have() {
	[[ $1 == "$2 ran" || $1 == "$2 maybe-ran" ]] || equal "$1" "$2 maybe-ran"
}

@test "C: never-ran lists exactly the functions that did not run" {
	c_program
	equal "$(query '.[0].complete' runs)" true
	equal "$(query '[.[] | "\(.name)@\(.file | split("/")[-1])"] | sort | join(" ")' never-ran)" \
		"header_unreached@shared.h idle_caller@main.c inlined_in_idle_caller@main.c never_called@main.c same_name@other.c"
}

@test "C: each function has its form and status" {
	c_program
	equal "$(judged never_called)" "body never-ran"
	equal "$(judged busy_caller)" "body ran"
	ran_or_may_have "$(judged copy_only_ran)" body+inlined
	ran_or_may_have "$(judged inlined_in_busy_caller)" inlined-away
	equal "$(judged inlined_on_skipped_path)" "inlined-away maybe-ran"
	equal "$(judged inlined_in_idle_caller)" "inlined-away never-ran"
	equal "$(judged same_name)" "body ran, body never-ran"
	equal "$(judged without_sled)" "body unobserved"
	equal "$(query '.[] | [.line, .calls, .evidence] | tojson' functions --name busy_caller)" '[28,50,["xray"]]'
}

@test "C: a static inline in a header is one function with a copy in each unit" {
	c_program
	equal "$(query '.[] | "\(.file | split("/")[-1]):\(.line) \(.inlined_copies)"' functions --name header_helper)" "shared.h:9 2"
	equal "$(query '[.[] | "\(.host):\(.call_line)"] | sort | join(" ")' inlined-away --sites --name header_helper)" \
		"busy_caller:32 other_unit:10"
}

@test "C: what only ELF constructors and destructors reach is not-seen" {
	c_program
	equal "$(query '[.[] | "\(.name) \(.doubt)"] | join(", ")' functions --status not-seen)" \
		"reached_only_at_exit outside-log, at_exit outside-log, reached_only_early outside-log, before_logging outside-log"
}

@test "C: what a signal handler reaches is not-seen, once the handler is installed" {
	compile handler "$CLANG" "${XRAY[@]}" statuses/handler.c
	traced handler
	equal "$(judged reached_from_handler)" "body never-ran"
	rm xray-log.*
	trace ./handler install
	sledmap ingest xray-log.*
	equal "$(query '.[] | "\(.status) \(.doubt)"' functions --name reached_from_handler)" "not-seen outside-log"
	equal "$(judged never_called)" "body never-ran"
}

@test "C: --unfired lists silent sleds even where a copy ran" {
	c_program
	local unfired
	unfired=$(query '.[].name' functions --unfired)
	contains "$unfired" copy_only_ran
	contains "$unfired" never_called
	lacks "$unfired" busy_caller
	lacks "$unfired" without_sled
}

@test "C: inlined-away lists those without a body, and --partly those with one" {
	c_program
	equal "$(query '[.[].name] | join(" ")' inlined-away)" \
		"inlined_in_busy_caller inlined_on_skipped_path inlined_in_idle_caller header_helper header_unreached"
	equal "$(query '[.[] | select(.form == "body+inlined").name] | join(" ")' inlined-away --partly)" copy_only_ran
}

@test "C: a second run that takes the other paths leaves nothing never-ran" {
	c_program
	rm xray-log.*
	trace ./app more
	sledmap ingest --tag more xray-log.*
	equal "$(query length never-ran)" 0
	equal "$(query '.[0].calls' functions --name busy_caller)" 100
	equal "$(query length never-ran --run "$(query '.[0].id' runs)")" 5
	equal "$(query '.[0].calls' functions --name never_called --run tag:more)" 1
}

@test "C: a log made with XRay's default options proves nothing never-ran" {
	BASIC_OPTIONS='' c_program
	equal "$(judged never_called)" "body not-seen"
	run -0 sledmap never-ran
	contains "$output" "0 of 18 functions never ran"
	contains "$output" "func_duration_threshold_us=0"
}

@test "C: without -g a silent function is only not-seen, and its copies are unknown" {
	c_program -g0
	equal "$(query '.[] | [.status, .inlined_copies, .file] | tojson' functions --name copy_only_ran)" '["not-seen",null,null]'
	equal "$(judged busy_caller)" "body ran"
	equal "$(query length never-ran)" 0
	run -0 sledmap inlined-away
	contains "$output" "inlined copies are unknown"
}

@test "C: exit sleds show that a function ran, never that it did not" {
	compile exits.o "$CLANG" "${XRAY[@]}" -fxray-instrumentation-bundle=function-exit -c statuses/exits_only.c
	compile app "$CLANG" "${XRAY[@]}" statuses/main.c "$PWD/exits.o"
	traced app
	equal "$(judged other_unit)" "body ran"
	equal "$(judged exits_idle)" "body unobserved"
	equal "$(judged never_called)" "body never-ran"
}

@test "C: twins folded by --icf=all may each have run, and so may what is inlined in them" {
	need ld.lld lld
	local linker
	for linker in lld gold; do
		rm -rf .sledmap xray-log.*
		compile twins "$CLANG" "${XRAY[@]}" -ffunction-sections "-fuse-ld=$linker" -Wl,--icf=all statuses/twins.c
		traced twins
		equal "$(judged called_twin)" "body maybe-ran"
		equal "$(judged idle_twin)" "body maybe-ran"
		equal "$(judged 'inside_*')" "inlined-away maybe-ran, inlined-away maybe-ran"
		equal "$(judged 'silent_*')" "body never-ran, body never-ran"
	done
}

@test "C++: template instances and overloads are judged one by one" {
	cpp_program
	equal "$(judged 'scale<int>')" "body ran"
	equal "$(judged 'scale<double>')" "body never-ran"
	equal "$(judged 'geometry::draw(int)')" "body ran"
	equal "$(judged 'geometry::draw(double)')" "body never-ran"
	equal "$(judged 'offset<double>')" "inlined-away never-ran"
	ran_or_may_have "$(judged 'offset<int>')" inlined-away
	equal "$(judged 'Shape::paint')" "body never-ran"
}

@test "C++: --rollup joins the instances of a template, and not overloads" {
	cpp_program
	equal "$(query '.[] | "\(.name) \(.status) \(.symbols | length)"' functions --rollup --name scale)" "geometry::scale ran 2"
	equal "$(query '.[] | "\(.name) \(.status)"' functions --rollup --name shear)" "geometry::shear never-ran"
	equal "$(judged draw --rollup)" "body ran, body never-ran"
}

@test "C++: the variants of a constructor are one function" {
	cpp_program
	equal "$(query '.[] | "\(.status) \(.symbols | sort | join(" "))"' functions --name 'geometry::Shape::Shape')" \
		"ran _ZN8geometry5ShapeC1Ev _ZN8geometry5ShapeC2Ev"
}

@test "C++: a 2 KB symbol is stored, demangled and found" {
	cpp_program
	local symbol
	symbol=$(query '.[0].symbol' functions --name 'long_not*')
	equal "${#symbol}" 2055
	equal "$(query '.[] | .name | length' why "$symbol")" 2050
	equal "$(judged 'long_ran*')" "body ran"
}

@test "Rust: each function has its form and status, under either mangling" {
	need_rust
	local mangling
	for mangling in legacy v0; do
		rm -rf .sledmap xray-log.*
		compile_rust ledger -Z unstable-options -C "symbol-mangling-version=$mangling" statuses/ledger.rs
		traced ledger
		equal "$(query '.[] | "\(.name):\(.line) \(.status)"' functions --name never_called)" "ledger::never_called:7 never-ran"
		equal "$(judged busy_caller)" "body ran"
		ran_or_may_have "$(judged inlined_in_busy_caller)" inlined-away
		equal "$(judged inlined_in_idle_caller)" "inlined-away never-ran"
		equal "$(judged same_name)" "body ran, body never-ran"
		equal "$(query '[.[].status] | sort | join(" ")' functions --name post)" "never-ran ran"
		equal "$(judged post --rollup)" "body ran"
		equal "$(query '[.[].file | split("/")[-1]] | unique | join(" ")' never-ran)" ledger.rs
	done
}

@test "without a run everything is unobserved, and the note says how to add one" {
	compile app "$CLANG" "${XRAY[@]}" statuses/main.c statuses/other.c
	sledmap index app
	equal "$(query '[.[].status] | unique | join(" ")' functions)" unobserved
	run -0 sledmap never-ran
	contains "$output" "18 functions are undecided (18 unobserved)"
	contains "$output" "sledmap record"
}

@test "toolchain code is hidden and counted, and --all shows it" {
	c_program
	local hidden=$(($(query length functions --all) - $(query length functions)))
	((hidden > 100))
	run -0 sledmap functions
	contains "$output" "$hidden toolchain functions hidden"
	equal "$(query '.[0].toolchain' functions --all --name _start)" true
}

@test "across binaries a function ran if it ran in any, and never-ran needs them all" {
	c_program
	compile app2 "$CLANG" "${XRAY[@]}" -fno-omit-frame-pointer statuses/main.c statuses/other.c
	sledmap index app2
	equal "$(judged never_called app app2)" "body unobserved"
	trace ./app2 more
	sledmap ingest xray-log.app2.*
	equal "$(judged never_called app app2)" "body ran"
	equal "$(judged never_called app)" "body never-ran"
	equal "$(query '.[] | "\(.status) \(.reasons | length > 1)"' why never_called app app2)" "ran true"
}
