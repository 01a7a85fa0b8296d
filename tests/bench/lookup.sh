#!/usr/bin/env bash
# One lookup, 100,000 of them at random instructions of gmock, and one `why`.
source "$(dirname "$0")/harness.bash"

gsymutil=$(llvm_tool llvm-gsymutil)
symbolizer=$(llvm_tool llvm-symbolizer)
workload gmock
sledmap index gmock 2>/dev/null
"$gsymutil" --convert gmock --quiet -o gmock.gsym >/dev/null

"$(llvm_tool llvm-objdump)" -d -j .text --no-show-raw-insn gmock |
	awk '$1 ~ /^[0-9a-f]+:$/ { sub(/:/, "", $1); print "0x" $1 }' |
	shuf -n 100000 --random-source gmock.gsym >addresses
address=$(head -n 1 addresses)

compare "one lookup" --aim 4 --runs 30 \
	"sledmap lookup gmock $address" "$gsymutil --address $address gmock.gsym"
compare "100,000 lookups" --aim 3 --shell \
	"sledmap lookup gmock <addresses" "$symbolizer --obj gmock <addresses"
compare "100,000 lookups, as JSON" --aim 3 --shell \
	"sledmap lookup gmock --format jsonl <addresses" \
	"$symbolizer --obj gmock --output-style JSON <addresses"

sledmap record -- ./gmock --gtest_filter='-*Death*' >/dev/null 2>&1
compare "one why, with a probe run" --aim 4 --runs 30 \
	"sledmap why testing::UnitTest::Run" "$gsymutil --address $address gmock.gsym"
