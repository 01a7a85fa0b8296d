#!/usr/bin/env bats
# Events, counts and sums against llvm-xray: on real logs, and on the files of its own tests.

load ../helpers
load ../xray

# "ID COUNT SUM" from the table of `llvm-xray account` on standard input.
account_rows() {
	tr -d '[],' | awk '$1 ~ /^[0-9]+$/ { print $1, $2, $8 }'
}

# The same from the one run, which is unbound. SCALE turns nanoseconds into account's unit.
top_rows() {
	query '.[] | select(.completed_calls > 0) | "\(.name[1:]) \(.completed_calls) \(.sum_ns)"' top |
		sort -n | awk -v scale="$1" '{ print $1, $2, $3 * scale }'
}

# same_rows OURS THEIRS: account prints six decimals.
same_rows() {
	[[ -n $2 ]]
	equal "$(paste <(echo "$1") <(echo "$2") |
		awk '$1 != $4 || $2 != $5 || ($3 - $6) ^ 2 > 1e-12')" ""
}

# agrees TOOL: about the one log here, which it then deletes.
agrees() {
	local theirs
	sledmap ingest --unbound xray-log.*
	theirs=$("$1" convert -f yaml xray-log.* | yaml_facts)
	[[ -n $theirs ]]
	# llvm-xray's sort is not stable, and two threads may log in the same nanosecond.
	diff <(sledmap events --format yaml | yaml_facts | sort) <(sort <<<"$theirs")
	diff <(sledmap events --format yaml | grep -o 'tsc: [0-9]\+') <(grep -o 'tsc: [0-9]\+' <<<"$theirs")
	if [[ ${2-} != events-only ]]; then
		same_rows "$(top_rows 1e-9)" "$("$1" account xray-log.* | account_rows)"
	fi
	rm -r .sledmap xray-log.*
}

check_version() {
	local tool=llvm-xray-$1
	need "clang++-$1" "clang-$1"
	need "$tool" "llvm-$1"
	CLANGXX=clang++-$1 build_session shapes
	CLANGXX=clang++-$1 build_session calculator
	trace ./shapes
	agrees "$tool"
	trace ./calculator 10
	agrees "$tool"
	trace ./calculator 12 3
	agrees "$tool" events-only
	session fdr "$UNFILTERED" ./shapes custom
	agrees "$tool" events-only
	session fdr "$UNFILTERED" ./shapes
	agrees "$tool"

	# llvm-xray cannot read profiling mode, so a basic log of the same work is the oracle.
	trace ./calculator 1
	sledmap --db basic ingest --binary calculator xray-log.*
	rm xray-log.*
	session profiling "per_thread_allocator_max=1048576" ./calculator 1
	sledmap ingest --binary calculator xray-log.*
	equal "$(path_counts)" "$(path_counts --db basic)"
}

@test "logs of clang 14 agree with llvm-xray" {
	check_version 14
}

@test "logs of clang 19 agree with llvm-xray" {
	check_version 19
}

@test "logs of clang 22 agree with llvm-xray" {
	check_version 22
}

@test "the YAML that llvm-xray writes gives the figures of its log" {
	need llvm-xray-19 llvm-19
	build calculator
	trace ./calculator 4 2
	llvm-xray-19 convert -f yaml -symbolize -m calculator xray-log.* >trace.yaml
	sledmap --db log ingest --binary calculator xray-log.*
	sledmap ingest --binary calculator trace.yaml
	equal "$(sledmap top --format csv)" "$(sledmap --db log top --format csv)"
}

@test "llvm-xray's own logs convert to the YAML that it expects" {
	need_public_data
	local data=$PUBLIC_DATA/llvm-xray expected command input checked=0
	while IFS=$'\t' read -r expected _ _ _ command; do
		[[ $expected == convert-* && $command != *" -m "* ]] || continue
		read -r _ _ input _ <<<"$command"
		sledmap --db "$expected" ingest --unbound "$data/$input"
		diff <(sledmap --db "$expected" events --format yaml) "$data/expected/$expected"
		checked=$((checked + 1))
	done <"$data/expected/MANIFEST.tsv"
	equal $checked 9
}

@test "llvm-xray's own traces give the figures that it expects" {
	need_public_data
	local data=$PUBLIC_DATA/llvm-xray name
	for name in deduce-tail-call simple-case simple-sorting; do
		rm -rf .sledmap
		sledmap ingest --unbound "$data/account-$name.yaml"
		local scale=1e-9
		[[ $(caveats) == *unknown-frequency* ]] && scale=1
		same_rows "$(top_rows $scale)" "$(account_rows <"$data/expected/account-$name.1.out")"
	done
}

@test "where llvm-xray gives up on its own traces, there is a caveat" {
	need_public_data
	local pair
	for pair in account-empty-stack-error:exits-without-entry account-keep-going:frames-unwound \
		stack-empty-case:empty-log stack-keep-going:exits-without-entry; do
		rm -rf .sledmap
		sledmap ingest --unbound "$PUBLIC_DATA/llvm-xray/${pair%:*}.yaml"
		contains "$(caveats)" "${pair#*:}"
	done
	rm -r .sledmap
	sledmap ingest --unbound "$PUBLIC_DATA/llvm-xray/stack-multithread.yaml"
	equal "$(path_counts)" "#1;#1=1 #1;#2;#3=2 #1;#2=2 #1=3 #2;#3=1 #2=1"
}
