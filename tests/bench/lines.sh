#!/usr/bin/env bash
# Line coverage, against llvm-cov on a coverage build of the same tests.
# shellcheck source=tests/bench/harness.bash
source "$(dirname "$0")/harness.bash"

# The tools must be of the version that compiled the workloads.
cov=$(command -v llvm-cov-19 || echo llvm-cov) profdata=$(command -v llvm-profdata-19 || echo llvm-profdata)
filter='--gtest_filter=-*Death*'
export LLVM_PROFILE_FILE=counts.profraw

for name in ${BENCH_WORKLOADS:-actions gmock}; do
	workload "$name"
	workload "$name.covered"
	export SLEDMAP_DB=$name.db
	run="sledmap record -- ./$name '$filter'"
	write="sledmap coverage --format lcov -o ours.info"
	peer_run="./$name.covered '$filter' && $profdata merge counts.profraw -o counts.profdata"
	peer_write="$cov export --format=lcov --instr-profile counts.profdata $name.covered >theirs.info"
	sledmap index "$name" 2>/dev/null
	cp -a "$SLEDMAP_DB" "$name.indexed"

	compare "record the $name tests, already indexed, and write lcov" --aim 2 --shell \
		--peer-name llvm-cov --prepare "rm -r $SLEDMAP_DB && cp -a $name.indexed $SLEDMAP_DB" \
		"$run && $write" "$peer_run && $peer_write"
	compare "write lcov of $name" --aim 1 --shell --peer-name "llvm-cov export" "$write" "$peer_write"
done

# Ten times the runs should take no more than ten times as long to search.
"$(llvm_tool clang)" -O2 -g "$FIXTURES"/lines/gate/src/*.c -o till
for count in 200 2000; do
	sledmap --db "$count" record --split -- \
		sh -c "for i in \$(seq $count); do SLEDMAP_TEST=test\$i ./till \$i; done" >/dev/null 2>&1
done
compare "runs --ran FILE:LINE, among 2,000 tests" --aim 0.1 --peer-name "among 200" \
	"sledmap --db 2000 runs --ran price.c:22" "sledmap --db 200 runs --ran price.c:22"
compare "lines, of 2,000 tests" --aim 0.1 --peer-name "of 200" "sledmap --db 2000 lines" "sledmap --db 200 lines"

# The same for ten times the lines.
for count in 5000 50000; do
	awk -v count="$count" 'BEGIN {
		print "volatile int sink;"
		for (i = 0; i < count; i++)
			printf "int f%d(int x)\n{\n\tif (x > %d)\n\t\tsink = x;\n\treturn sink;\n}\n", i, i
		print "int main(void) { return f0(0); }"
	}' >"many$count.c"
	"$(llvm_tool clang)" -g "many$count.c" -o "many$count"
	sledmap --db "many$count.db" record -- "./many$count" 2>/dev/null
done
compare "lcov of 200,000 lines" --aim 0.09 --peer-name "of 20,000" \
	"sledmap --db many50000.db coverage --format lcov" "sledmap --db many5000.db coverage --format lcov"
