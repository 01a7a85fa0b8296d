#!/usr/bin/env bash
# Indexing one big binary, a release tree, and that tree again.
source "$(dirname "$0")/harness.bash"

gsymutil=$(llvm_tool llvm-gsymutil)
workload gmock
workload actions

compare "index gmock" --aim 3 --prepare "rm -rf .sledmap" \
	"sledmap index gmock" "$gsymutil --convert gmock --quiet -o gmock.gsym"
compare_size "the store of gmock" .sledmap gmock.gsym

# As releases ship: a full binary, a stripped one with its debug file, and many small programs.
mkdir -p dist/bin dist/debug
cp -L gmock dist/bin/
objcopy --only-keep-debug actions dist/debug/actions.debug
strip -o dist/bin/actions actions
find /usr/bin -maxdepth 1 -type f -readable -size -200k | sort | sed -n 1,300p | xargs cp -t dist/bin
sledmap --db again index dist 2>/dev/null

compare "index an unchanged tree of $(find dist -type f | wc -l) files again" --aim 50 \
	--peer-name "the first time" --peer-prepare "rm -rf first" \
	"sledmap --db again index dist" "sledmap --db first index dist"
