#!/usr/bin/env bats
# The static call graph and the basic blocks, against llvm-objdump and against the source.
load ../helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	OBJDUMP=$(command -v llvm-objdump-19 || echo llvm-objdump)
	need "$OBJDUMP" llvm
}

# decode BINARY: indexes it alone, into code.json, and holds that to the disassembly.
decode() {
	rm -rf .sledmap
	sledmap index "$1" 2>/dev/null >/dev/null
	"$SLEDMAP_BUILD/tests/oracle/code/dump" .sledmap >code.json
	"$ROOT/tests/oracle/code/against_objdump.py" "$OBJDUMP" "$1" <code.json >totals.json
}

# edges SYMBOL: "callee:flag:flag" for each of its calls.
edges() {
	jq -r --arg symbol "$1" 'select(.symbol == $symbol) | .calls[]
		| [.callee // .import // "?"] + .flags | join(":")' code.json | xargs
}

# flagged FLAG: the fixture's functions that have it.
flagged() {
	jq -r --arg flag "$1" 'select(.flags | index($flag)) | .symbol' code.json |
		while read -r symbol; do
			if grep -q "^[A-Za-z].* \**$symbol(" "$FIXTURES/code/shapes.c"; then echo "$symbol"; fi
		done | LC_ALL=C sort | xargs
}

# shapes_hold [TRIVIAL]
shapes_hold() {
	decode shapes
	equal "$(edges calls)" leaf
	equal "$(edges jumps)" leaf:tail
	equal "$(edges jumps_to_library)" puts:tail:import
	equal "$(edges jumps_through_pointer)" '?:tail:indirect'
	equal "$(edges switches | grep -o '?[a-z:]*')" '?:tail:indirect'
	equal "$(edges computes_goto)" ''
	equal "$(flagged address-taken)" \
		'main named_in_code named_in_data on_signal on_signal_from_data work'
	equal "$(flagged never-returns)" gives_up
	equal "$(flagged trivial)" "${1:-getter work}"
	contains "$(flagged signal-handler)" 'on_signal on_signal_from_data'
	lacks "$(flagged signal-handler)" work
}

need_x86_64() {
	[[ $(uname -m) == x86_64 ]] || skip "this is about x86-64 code"
}

@test "calls, tail jumps, imports, switches and pointers are told apart in clang's code" {
	need_x86_64
	local flags
	for flags in -fpie '-fno-pie -no-pie' '-fno-plt -fuse-ld=lld' '-fcf-protection -Wl,-z,ibtplt' \
		'-fuse-ld=lld -Wl,--pack-dyn-relocs=relr' '-fxray-instrument -fxray-instruction-threshold=1'; do
		# shellcheck disable=SC2086 # several flags
		compile shapes "$CLANG" -O2 -g $flags code/shapes.c -pthread
		echo "$flags"
		shapes_hold
		contains "$(flagged flow-known)" computes_goto
		contains "$(flagged flow-known)" switches
	done
}

@test "gcc's cold part belongs to its function, and the jumps between them are no calls" {
	need_x86_64
	compile shapes gcc -O2 -g code/shapes.c -pthread
	shapes_hold
	equal "$(edges splits)" leaf
	equal "$(edges splits.cold)" 'complain complain'
	equal "$(jq -s 'map({(.symbol): .}) | add | .["splits.cold"].blocks[0].dominator == .splits.address' \
		code.json)" true
}

@test "AArch64 code gives the same graph, with branch protection too" {
	need aarch64-linux-gnu-gcc gcc-aarch64-linux-gnu
	compile shapes aarch64-linux-gnu-gcc -O2 -g -mbranch-protection=standard code/shapes.c -pthread
	# Here `work` is a bare return, which moves nothing.
	shapes_hold getter
	compile shapes "$CLANG" --target=aarch64-linux-gnu -fuse-ld=lld -O2 -g code/shapes.c -pthread
	shapes_hold getter
}

@test "every label that clang gives to a case or a jump starts a block" {
	need_x86_64
	local flags
	for flags in -fpie '-fno-pie -no-pie'; do
		# shellcheck disable=SC2086 # several flags
		compile labelled "$CLANGXX" -O2 -g $flags -Wa,-L -Wl,--discard-none code/proofs.cc
		decode labelled
		equal "$(jq '.labels > 20 and .["flow-known"] == .functions' totals.json)" true
	done
}

@test "a library's call through its own PLT is resolved to the body" {
	compile shapes.so "$CLANG" -O2 -fPIC -shared code/shapes.c
	decode shapes.so
	equal "$(jq -c 'select(.symbol == "calls") | .calls[] | [.callee, .import]' code.json)" \
		'["leaf","leaf"]'
}

@test "starting a thread counts for the nearest caller that has a sled" {
	compile shapes "$CLANG" "${XRAY[@]}" code/shapes.c -pthread
	decode shapes
	equal "$(flagged starts-threads)" 'starts_thread uses_thread'
}

@test "a frame is set only by code built with frame pointers" {
	need_x86_64
	compile shapes gcc -O2 -fno-omit-frame-pointer code/shapes.c -pthread
	decode shapes
	contains "$(flagged sets-frame)" 'splits starts_thread'
	compile shapes gcc -O2 -fomit-frame-pointer code/shapes.c -pthread
	decode shapes
	equal "$(flagged sets-frame)" ''
}

@test "data among instructions leaves the graph incomplete, and makes up no edge" {
	need_x86_64
	compile undecodable gcc code/undecodable.s
	decode undecodable
	equal "$(edges main)" 'before after'
	equal "$(jq -c 'select(.symbol == "main") | .flags - ["address-taken"]' code.json)" \
		'[]'
	equal "$(jq 'select(.symbol == "decoy") | .flags | index("unlisted-callers") != null' code.json)" true
}

@test "the C++ library's calls and blocks agree with the disassembly" {
	decode "$(g++ -print-file-name=libstdc++.so.6)"
	equal "$(jq '.edges > 10000 and .decoded == .functions' totals.json)" true
}

@test "one job and eight give the same calls and blocks" {
	local library jobs
	library=$(g++ -print-file-name=libstdc++.so.6)
	for jobs in 1 8; do
		sledmap --db $jobs index --jobs $jobs "$library"
		"$SLEDMAP_BUILD/tests/oracle/code/dump" $jobs >$jobs.json
	done
	[[ -s 1.json ]]
	cmp 1.json 8.json
}
