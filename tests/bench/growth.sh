#!/usr/bin/env bash
# Ten times the input should take about ten times as long, and never a hundred. The larger size is
# 4,000 binaries in a run, 2,000 runs of --split, or 50,000 lines. archives.sh does the same for the
# members of an archive.
# shellcheck source=tests/bench/harness.bash
source "$(dirname "$0")/harness.bash"

MOST_GROWTH=15
: "${BENCH_SCALE:=100}" # percent of those sizes

quietly() {
	sledmap "$@" >said 2>&1 || { cat said >&2 && return 1; }
}

# grows TITLE COMMAND [PREPARATION]: times it in the directories `small` and `large`.
grows() {
	local small large
	small=$(cd small && bench_time "$2" "${3:-}" "${BENCH_RUNS:-3}" bash)
	large=$(cd large && bench_time "$2" "${3:-}" "${BENCH_RUNS:-3}" bash)
	awk -v title="$1" -v most=$MOST_GROWTH '{
		printf "  %-24s %8.1f ms -> %8.1f ms %8.1f MiB  %5.1fx the time, %4.1fx the CPU (%s)\n", title,
			$1 * 1000, $4 * 1000, $6 / 1024, $4 / $1, $5 / $2, ($4 / $1 <= most ? "linear" : "MISSED")
	}' <<<"$small $large"
}

# in_both_sizes TITLE LARGE_COUNT FUNCTION: lets FUNCTION COUNT fill each directory.
in_both_sizes() {
	local count=$(($2 * BENCH_SCALE / 100))
	echo "$1: $((count / 10)) and $count"
	rm -rf small large
	mkdir small large
	(cd small && "$3" $((count / 10)))
	(cd large && "$3" $count)
}

# Without a build id, copies that differ in their last bytes are not twins.
gcc -O2 -g -Wl,--build-id=none "$FIXTURES/store/jobs.c" -o jobs

many_binaries() {
	mkdir bin
	local number
	for ((number = 0; number < $1; number++)); do
		cat ../jobs - <<<"$number" >"bin/test_$number"
	done
	chmod +x bin/*
	# shellcheck disable=SC2016 # for the script to expand
	echo 'for test in bin/*; do $test backup; done' >all.sh
	quietly index bin
	quietly record -- sh all.sh
}

in_both_sizes "binaries in a run" 4000 many_binaries
grows record "sledmap --db again record -- sh all.sh" "rm -rf again && cp -r .sledmap again"
for query in never-ran "coverage --format lcov" "coverage --format html" "why report" \
	"export --tables tables" check; do
	grows "$query" "sledmap $query"
done

many_runs() {
	echo "for test in \$(seq $1); do SLEDMAP_TEST=test_\$test ../jobs backup; done" >all.sh
	quietly record --split -- sh all.sh
}

in_both_sizes "runs of --split" 2000 many_runs
grows "record --split" "sledmap --db again record --split -- sh all.sh" "rm -rf again"
for query in never-ran lines "runs --ran backup" "export --tables tables"; do
	grows "$query" "sledmap $query"
done

# Each function has five lines, and every other one runs.
many_lines() {
	awk -v functions=$(($1 / 5)) 'BEGIN {
		print "volatile int sink;"
		for (n = 0; n < functions; n++)
			printf "void step_%d(int given) {\n\tif (given > %d)\n\t\tsink += given;\n\tsink ^= %d;\n}\n", n, n % 3, n
		print "void (*steps[])(int) = {"
		for (n = 0; n < functions; n++)
			printf "step_%d,%s", n, n % 50 ? "" : "\n"
		printf "};\nint main(int count, char **words) {\n\tfor (int n = 0; n < %d; n += 2)\n", functions
		print "\t\tsteps[n](count);\n}"
	}' >long.c
	gcc -O1 -g long.c -o long
	quietly record -- ./long
}

in_both_sizes "lines of one file" 50000 many_lines
grows index "sledmap --db again index long" "rm -rf again"
for query in lines "coverage --format lcov" "coverage --format html" "never-ran --groups"; do
	grows "$query" "sledmap $query"
done
