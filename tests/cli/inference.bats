#!/usr/bin/env bats
# What an XRay log and the disassembly prove together, and what they must not claim.
load ../helpers

# record_proofs COMPILER FLAG...
record_proofs() {
	compile proofs "$1" "${XRAY[@]}" "${@:2}" code/proofs.cc
	rm -rf .sledmap xray-log.*
	trace ./proofs unwind 2>/dev/null
	sledmap ingest --binary proofs xray-log.* 2>/dev/null
}

inferred() {
	query '.[] | select(.evidence == ["inferred"]) | .name' functions --name "$1" 2>/dev/null |
		LC_ALL=C sort | xargs
}

rule() {
	query '.[0].reasons[] | select(.code == "inferred") | .rule' why "$1"
}

@test "each rule proves its function, and no trap is taken for proof" {
	local flags
	for flags in -O2 -O3 '-fno-pie -no-pie'; do
		# shellcheck disable=SC2086 # several flags
		record_proofs "$CLANGXX" $flags
		equal "$(inferred 'proved_*')" \
			'proved_by_call_edge proved_by_exit proved_by_only_caller proved_by_return proved_without_sled'
		equal "$(query '.[].name' functions --name 'idle_*' --status ran)" ''
		(($(query length functions --name 'idle_*' --status maybe-ran) >= 8))
	done
}

@test "why shows the rule of each proof" {
	record_proofs "$CLANGXX" -O2
	equal "$(rule proved_by_exit) $(rule proved_without_sled) $(rule proved_by_return)" 'exit exit return'
	equal "$(rule proved_by_only_caller) $(rule proved_by_call_edge)" 'only-caller call-edge'
	contains "$(sledmap why proved_by_exit | xargs)" 'An exit from exits was logged'
}

@test "a log that may have lost frames proves nothing by its call edges" {
	compile proofs "$CLANGXX" "${XRAY[@]}" -O2 code/proofs.cc
	trace ./proofs 2>/dev/null
	sledmap ingest --partial --binary proofs xray-log.*
	contains "$(inferred 'proved_*')" proved_by_exit
	lacks "$(inferred 'proved_*')" proved_by_call_edge
}

@test "a store or plain arithmetic is a witness only where it cannot have been moved" {
	need clang-19 clang-19
	need clang-14 clang-14
	record_proofs clang++-19 -O2
	equal "$(inferred 'witness_*')" 'witness_arithmetic witness_store'
	record_proofs clang++-14 -O2
	equal "$(inferred 'witness_*')" ''
}

# INFERENCE_SEEDS="$(seq 100)" tries many more.
@test "on random programs, all that is inferred did run" {
	local seed compiler
	for seed in ${INFERENCE_SEEDS:-3}; do
		"$ROOT/tests/oracle/code/random_program.py" "$seed" >random.c
		gcc -DREPORT random.c -o report
		./report | LC_ALL=C sort -u >ran
		for compiler in clang-14 clang-19 clang-22; do
			need $compiler $compiler
			rm -rf .sledmap xray-log.*
			$compiler "${XRAY[@]}" random.c -o random
			trace ./random 2>/dev/null
			sledmap ingest --binary random xray-log.* 2>/dev/null
			inferred 'small*' | tr ' ' '\n' >claimed
			echo "# seed $seed, $compiler: $(wc -l <claimed) inferred"
			(($(wc -l <claimed) > 3))
			equal "$(LC_ALL=C comm -23 claimed ran)" ''
		done
	done
}
