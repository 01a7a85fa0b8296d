#!/usr/bin/env bash
# Questions to a store that holds gmock and a run of it, against the time that llvm-xray takes just
# to name gmock's sleds.
source "$(dirname "$0")/harness.bash"

peer="$(llvm_tool llvm-xray) extract --symbolize gmock"
workload gmock
sledmap record --mode basic -- ./gmock --gtest_filter='-*Death*' >/dev/null 2>&1

compare "never-ran on gmock" --aim 10 "sledmap never-ran" "$peer"
compare "coverage of gmock" --aim 10 "sledmap coverage" "$peer"
compare "why, of one function of gmock" --aim 50 "sledmap why testing::UnitTest::Run" "$peer"
compare "the HTML report of gmock" --aim 1 "sledmap coverage --format html -o gmock.html" "$peer"
