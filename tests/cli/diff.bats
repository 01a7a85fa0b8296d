load ../helpers
load ../reports

CHANGES='.[] | "\(.change) \(.name) \(.old) \(.new)"'

# release N: vN/app, indexed under the tag vN. Each is built from a checkout of its own.
release() {
	mkdir -p "v$1"
	compile "v$1/app" "$CLANG" "${XRAY[@]}" "-DRELEASE=$1" "-ffile-prefix-map=$FIXTURES=/checkout/$1" \
		reports/release/app.c
	sledmap index --tag "v$1" "v$1/app" 2>/dev/null
}

two_releases_with_runs() {
	for number in 1 2; do
		release "$number"
		record_log tests "v$number/app"
	done
}

@test "diff lists each kind of change between two releases" {
	two_releases_with_runs
	equal "$(query "$CHANGES" diff tag:v1 tag:v2)" "$(one_a_line \
		"added fresh null body" \
		"removed retired body null" \
		"changed never_called body body" \
		"changed main body body" \
		"sled-gained gains_sled no-sled sled" \
		"sled-lost loses_sled sled no-sled" \
		"now-inlined-away gets_inlined body inlined-away" \
		"no-longer-inlined-away gets_body inlined-away body" \
		"newly-ran wakes never-ran ran" \
		"no-longer-ran retires ran never-ran")"
	equal "$(query '.[0] | "\(.old_size) \(.new_size)"' diff v1/app v2/app)" \
		"null $(nm -S -t d v2/app | awk '$4 == "fresh" { print $2 + 0 }')"
	contains "$(sledmap diff tag:v1 tag:v2 2>&1)" "1 added, 1 removed, 2 changed, 1 sled-gained"
}

@test "a directory is no side of a diff, and the message says how to make it one" {
	release 1
	refuses 3 "sledmap index --tag NAME v1" diff v1 tag:v1
}

@test "--exit-code fails on a change, and only on those that were asked for" {
	two_releases_with_runs
	run -0 sledmap diff tag:v1 tag:v2
	run -1 sledmap diff tag:v1 tag:v2 --exit-code
	run -0 sledmap diff tag:v1 tag:v1 --exit-code
	run -0 sledmap diff tag:v1 tag:v2 --exit-code --change added,sled-lost --name wakes
	run -1 sledmap diff tag:v1 tag:v2 --exit-code --change added,newly-ran --name wakes
	refuses 2 "choose from added, removed" diff tag:v1 tag:v2 --change gone
	refuses 2 "diff compares two things" diff tag:v1
}

@test "a filter that fits one side only does not make functions seem added or removed" {
	two_releases_with_runs
	equal "$(query '.[].change' diff tag:v1 tag:v2 --status ran)" "$(one_a_line changed newly-ran no-longer-ran)"
	equal "$(query '.[].name' diff tag:v1 tag:v2 --instrumented --change added,removed)" \
		"$(one_a_line fresh retired)"
	equal "$(query '.[].name' diff tag:v1 tag:v2 --file '/checkout/1/*' --change added,removed)" retired
}

@test "a build without runs is not said to have stopped running anything" {
	release 1
	release 2
	record_log tests v1/app
	run -0 sledmap diff tag:v1 tag:v2 --change no-longer-ran --exit-code
	contains "$output" "NEW has no runs"
	equal "$(query "$CHANGES" diff tag:v1 tag:v2 --undecided --name steady)" \
		"no-longer-ran steady ran unobserved"
}

@test "diff compares two sets of runs of one binary, time included" {
	release 1
	record_log quick v1/app 0
	record_log slow v1/app 301
	equal "$(query '.[] | select(.name | test("wa|retires")) | "\(.change) \(.name)"' \
		diff --old-run tag:quick --new-run tag:slow)" \
		"$(one_a_line "newly-ran wakes" "no-longer-ran retires" "slower wait_ms")"
	equal "$(query '.[] | "\(.change) \(.old_self_ns > 250e6) \(.new_self_ns < .old_self_ns) \(.new_calls)"' \
		diff v1/app --old-run tag:slow --new-run tag:quick --name wait_ms)" "faster true true 1"
	run -0 sledmap diff --old-run tag:quick --new-run tag:slow --name wait_ms --exit-code
	run -1 sledmap diff --old-run tag:quick --new-run tag:slow --name wait_ms --exit-code --change slower
	equal "$(query length diff --old-run tag:slow --new-run tag:quick --name wait_ms --threshold 100)" 0
}

@test "functions match although addresses, ids and .llvm suffixes changed" {
	need ld.lld lld
	local sources=(reports/promoted/main.c reports/promoted/counter.c)
	local lto=(-flto=thin "-fuse-ld=lld${CLANG#clang}")
	compile plain "$CLANG" "${XRAY[@]}" "${sources[@]}"
	compile one "$CLANG" "${XRAY[@]}" "${lto[@]}" -DSTEP=2 "${sources[@]}"
	compile other "$CLANG" "${XRAY[@]}" "${lto[@]}" -DSTEP=3 "${sources[1]}" "${sources[0]}"
	[[ $(nm one | grep -o 'advance\.llvm.*') != "$(nm other | grep -o 'advance\.llvm.*')" ]]
	sledmap index plain one other
	run -0 sledmap diff one other --change added,removed --exit-code
	run -0 sledmap diff plain one --change added,removed --exit-code
}

@test "C++ helpers match whether they have a body or not, under clang and gcc" {
	for compiler in "$CLANGXX" g++; do
		compile apart "$compiler" -O2 -g reports/shapes/shapes.cc
		compile inlined "$compiler" -O2 -g -DINLINE_HELPERS reports/shapes/shapes.cc
		sledmap index apart inlined
		equal "$compiler: $(query '.[] | "\(.change) \(.line)"' diff apart inlined)" \
			"$compiler: $(one_a_line "changed 39" "now-inlined-away 19" "now-inlined-away 25")"
	done
}

@test "Rust functions match although their hashes changed, in both manglings" {
	need_rust
	for mangling in legacy v0; do
		local flags=(-g -O -Z unstable-options -C "symbol-mangling-version=$mangling" reports/ledger/ledger.rs)
		RUSTC_BOOTSTRAP=1 compile first rustc "${flags[@]}" -C metadata=first
		RUSTC_BOOTSTRAP=1 compile second rustc "${flags[@]}" -C metadata=second --cfg second \
			--remap-path-prefix "$FIXTURES=/elsewhere"
		[[ $(nm first | grep -o '_[RZ].*apply.*') != "$(nm second | grep -o '_[RZ].*apply.*')" ]]
		sledmap index first second
		equal "$(query '.[] | "\(.change) \(.name)"' diff first second)" \
			"$(one_a_line "added ledger::open_books" "removed ledger::close_books" "changed ledger::main")"
	done
}

@test "history gives a function's form and status in each build, oldest first" {
	two_releases_with_runs
	local rows='.[] | "\(.tags[-1]) \(.form) \(.status)"'
	equal "$(query "$rows" history retires)" "$(one_a_line "v1 body ran" "v2 body never-ran")"
	# These builds name a source path that is not there, and only source could prove more.
	equal "$(query "$rows" history gets_inlined)" "$(one_a_line "v1 body never-ran" "v2 inlined-away not-seen")"
	equal "$(query "$rows" history fresh)" "$(one_a_line "v1 absent null" "v2 body never-ran")"
	equal "$(query "$rows" history retires tag:v2)" "v2 body never-ran"
	refuses 3 "no build has a function that matches 'nonesuch'" history nonesuch
}

@test "history follows a function that the pattern fits in one build only" {
	two_releases_with_runs
	equal "$(query '.[] | "\(.name) \(.line)"' history /checkout/1/reports/release/app.c:18)" \
		"$(one_a_line "loses_sled 18" "loses_sled 24")"
}

@test "history leaves out other programs, unless they are named" {
	release 1
	build_shop
	sledmap index till
	run -0 sledmap history steady
	lacks "$output" till
	contains "$output" "1 build of other programs"
	equal "$(query '.[] | select(.binary == "till") | .form' history steady till tag:v1)" absent
}

@test "never-ran over several tags lists what was unseen in all of them, largest first" {
	two_releases_with_runs
	run -0 query '.[].name' never-ran tag:v1 tag:v2 --sort size
	contains "$output" never_called
	contains "$output" retired
	lacks "$output" wakes
	lacks "$output" retires
	equal "$(query 'map(.size // 0) | . == (sort | reverse)' never-ran tag:v1 tag:v2 --sort size)" true
}

@test "a function is one, though a program of its module alone has another build root" {
	compile whole "$CLANG" -O2 -g reports/modules/player/player.c reports/modules/codec/codec.c
	compile module "$CLANG" -O2 -g reports/modules/codec/selftest.c reports/modules/codec/codec.c
	sledmap record -- ./whole
	sledmap record -- ./module
	equal "$(query '.[] | "\(.name) \(.status)"' functions whole module --file codec.c)" \
		"$(one_a_line "encode ran" "decode ran")"
	equal "$(query length why encode whole module)" 1
	equal "$(query '.[].status' history encode | sort)" "$(one_a_line never-ran ran)"
	equal "$(query '.[].change' diff module whole --file codec.c)" "$(one_a_line newly-ran no-longer-ran)"
}
