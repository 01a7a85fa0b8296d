#!/usr/bin/env bats
# A short pass of each fuzz target, from a fixed seed. `make fuzz` gives each ten minutes.

load ../helpers

setup_file() {
	need "$CLANG" clang-19
	need "$("$CLANG" --print-file-name="libclang_rt.fuzzer-$(uname -m).a")" libclang-rt-19-dev
	make -s -C "$ROOT" fuzzers BUILD="$SLEDMAP_BUILD" FUZZ_CC="$CLANG"
}

# fuzz TARGET RUNS
fuzz() {
	run -0 env SLEDMAP_BUILD="$SLEDMAP_BUILD" "$ROOT/tests/fuzz/run.sh" . -seed=1 -runs="$2" "$1"
	[[ -n $(ls "$1/seeds") ]]
	contains "$output" "Done $2 runs"
}

need_perf() {
	need perf linux-perf
	perf record -q --no-buildid-cache -e cpu-clock:u -o trial true || skip_refused "perf record"
}

@test "mutated ELF files are read or refused" {
	fuzz elf 1500
}

@test "mutated pseudo-probes are read or refused" {
	fuzz probes 3000
}

@test "mutated archives are read or refused" {
	need zip zip
	fuzz archive 1000
}

@test "mutated image manifests are read or refused" {
	fuzz image-manifest 3000
}

@test "mutated store values are read or refused" {
	need mdb_dump lmdb-utils
	fuzz chunks 3000
}

@test "mutated basic logs are read or refused" {
	fuzz basic 2000
}

@test "mutated FDR logs are read or refused" {
	fuzz fdr 2000
}

@test "mutated profiling logs are read or refused" {
	fuzz profiling 2000
}

@test "mutated YAML traces are read or refused" {
	fuzz yaml 2000
}

@test "mutated perf script text is read or refused" {
	need_perf
	fuzz perf-text 500
}

@test "mutated perf.data files are read or refused" {
	need_perf
	fuzz perf-data 400
}

@test "mutated recordings are read or refused" {
	fuzz recording 2000
}

@test "mutated plan files are read or refused" {
	fuzz plan 3000
}

@test "mutated source is outlined" {
	fuzz source 3000
}

@test "mutated diffs are read or refused" {
	fuzz diff 3000
}
