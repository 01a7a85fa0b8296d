#!/usr/bin/env bash
# Questions to a store that holds gmock and a run of it, against the time that llvm-xray takes just
# to name gmock's sleds.
source "$(dirname "$0")/harness.bash"

peer="$(llvm_tool llvm-xray) extract --symbolize gmock"
workload gmock
sledmap --db probe record -- ./gmock --gtest_filter='-*Death*' >/dev/null 2>&1
sledmap --db xray record --mode basic -- ./gmock --gtest_filter='-*Death*' >/dev/null 2>&1

# An XRay log is the harder case: what it leaves open is then proved from the disassembly.
for run in probe xray; do
	export SLEDMAP_DB=$run
	compare "never-ran, with a $run run" --aim 10 --same-peer "sledmap never-ran" "$peer"
	compare "coverage, with a $run run" --aim 10 --same-peer "sledmap coverage" "$peer"
	compare "why, of a function that was seen, with a $run run" --aim 50 --same-peer \
		"sledmap why testing::UnitTest::Run" "$peer"
	compare "why, of one that was not, with a $run run" --aim 50 --same-peer \
		"sledmap why ListTestsMatchingFilter" "$peer"
	compare "the HTML report, with a $run run" --aim 1 --same-peer \
		"sledmap coverage --format html -o gmock.html" "$peer"
done
