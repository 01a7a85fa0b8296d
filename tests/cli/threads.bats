#!/usr/bin/env bats
# Work that is spread over threads gives the answers of one thread. `make tsan` runs these under
# ThreadSanitizer. The sledmap program is the input, as it has many units and many chunks.

load ../helpers
load ../store

ask_everything() {
	sledmap --db "$1" check 2>/dev/null
	sledmap --db "$1" functions --all --format csv large app
	sledmap --db "$1" functions --all --rollup --name '*store*' --format csv large
	sledmap --db "$1" inlined-away --partly --sites --format csv large
	sledmap --db "$1" never-ran --format csv app
	sledmap --db "$1" coverage --format lcov app
	sledmap --db "$1" top --restore --format csv app
	sledmap --db "$1" stacks --format csv app
}

@test "queries answer the same on one thread and on all" {
	(($(nproc) > 1)) || skip "there is only one core"
	jobs_program app
	cp "$SLEDMAP_BUILD/sledmap" large
	job_log log app 1000 backup
	sledmap index large
	sledmap ingest --binary app log
	ask_everything .sledmap >several
	(
		# The number of threads follows the cores that the process may use.
		shell=$BASHPID
		taskset -pc "$(taskset -pc "$shell" | sed 's/.*: //; s/[-,].*//')" "$shell" >/dev/null
		ask_everything .sledmap >one
	)
	cmp one several
}

@test "a store made on four threads answers as one made on one" {
	mkdir dist logs
	jobs_program app
	cp "$SLEDMAP_BUILD/sledmap" large
	binary_variants app dist/app 1 6
	job_log logs/long app 200000 backup
	job_log short app report
	log_variants short logs/short 1 8
	gzip -k1 logs/long
	local jobs
	for jobs in 1 4; do
		sledmap --db "on.$jobs" index --jobs "$jobs" large dist app
		sledmap --db "on.$jobs" ingest --jobs "$jobs" --binary app logs
		ask_everything "on.$jobs" >"answers.$jobs"
	done
	equal "$(query length --db on.4 runs)" 9
	cmp answers.1 answers.4
}

@test "a binary that is searched on two threads gets the answer that it gets on one" {
	awk 'BEGIN {
		print "#include <stdio.h>\nvolatile int zero;"
		for (i = 0; i < 2100; i++) {
			printf "static void ran_%d(char *p) { if (p) puts(p); }\n", i
			printf "static void idle_%d(void) { puts(\"%d\"); }\n", i, i
			printf "__attribute__((noinline)) void ran_host_%d(char *p)\n", i
			printf "{\nran_%d(p);\nif (zero)\nidle_%d();\n}\n", i, i
		}
		print "int main(int count, char **words) {"
		for (i = 0; i < 2100; i++)
			printf "ran_host_%d(words[count]);\n", i
		print "}"
	}' >many.c
	"$CLANG" -O1 -g many.c -o app
	sledmap record -- ./app
	equal "$(query 'map(.name[:5]) | [length, unique[]] | join(" ")' never-ran)" "2100 idle_"
	local first
	first=$(taskset -cp $$ | grep -o '[0-9]*' | sed -n 2p)
	diff <(sledmap why '*' --format jsonl) <(taskset -c "$first" sledmap why '*' --format jsonl)
}
