#!/usr/bin/env bats
# export --tables. tests/oracle/clickhouse.bats loads the tables into a database.

load ../helpers
load ../store

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	jobs_program app
	job_log backup.log app backup
	sledmap ingest --binary app backup.log
}

# named FILTER TABLE: prints jq's FILTER of the rows, in which `name` turns a key into a name.
named() {
	jq -rs --slurpfile functions out/functions.jsonl \
		"INDEX(\$functions[]; .function) as \$keyed | def name: \$keyed[.].name; $1" "out/$2.jsonl"
}

@test "hits, copies, calls and sleds join the functions by key" {
	sledmap export --tables out
	equal "$(named 'map("\(.function | name) \(.calls)") | sort | join(", ")' hits)" \
		"backup 1, main 1, step 40"
	equal "$(named '.[] | select(.function | name == "roll_back").host | name' inlined_copies)" restore
	equal "$(named 'map(select(.caller | name == "main").callee | name | values) | unique | join(" ")' calls)" \
		"backup migrate report restore step"
	equal "$(named '.[] | [.address, .kind, (.function | name)] | @tsv' sleds)" \
		"$(query '.[] | [.address, .kind, .name] | @tsv' sleds)"
	equal "$(jq -r .run out/hits.jsonl out/runs.jsonl | uniq)" "$(query '.[].id' runs)"
}

@test "keys are the same in every store, and twins share theirs" {
	strip -o stripped app
	sledmap --db other index stripped app
	sledmap export --tables one
	sledmap --db other export --tables two
	equal "$(jq -r .code {one,two}/binaries.jsonl | uniq -c | awk '{ print $1 }')" 3
	equal "$(jq -c '[.code, .function, .identity]' two/functions.jsonl)" \
		"$(jq -c '[.code, .function, .identity]' one/functions.jsonl)"
}

@test "CSV tables have the columns of the ClickHouse schema, in its order" {
	sledmap export --tables out --format csv
	equal "$(cd out && grep -m1 '' -- *.csv | tr -d '\r')" "$(awk '
		/^CREATE/ { printf "%s.csv:", $3; comma = "" }
		/^    / { printf "%s%s", comma, $1; comma = "," }
		/^\)/ { print "" }' "$ROOT/docs/clickhouse/schema.sql" | sort)"
}

@test "naming a binary exports it and its runs alone" {
	jobs_program next -DSECOND_RELEASE
	sledmap index next
	sledmap export --tables out next
	equal "$(jq -r .name out/binaries.jsonl)" next
	[[ ! -s out/runs.jsonl && ! -s out/hits.jsonl ]]
}
