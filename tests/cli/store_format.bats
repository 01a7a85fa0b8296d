#!/usr/bin/env bats
# docs/internals/store-format.md is true, and the stores of earlier releases still open.

load ../helpers
load ../store

PAGE=$ROOT/docs/internals/store-format.md

# run_c: compiles and runs the body of a main() from standard input.
run_c() {
	{
		printf '#include "db/catalog/catalog.h"\n#include <assert.h>\n#include <stdio.h>\nint main(void) {\n'
		cat
		echo '}'
	} | gcc -I "$ROOT" -D_GNU_SOURCE -x c - -o program
	./program
}

@test "each kept store opens whole, and can be merged" {
	need mdb_load lmdb-utils
	local dump
	for dump in "$ROOT"/tests/formats/*.dump; do
		rm -rf kept merged
		mkdir kept
		mdb_load -f "$dump" kept
		sledmap --db kept check
		"$ROOT/tests/formats/answers.sh" kept | diff "${dump%.dump}.answers" -
		sledmap --db merged merge kept
		equal "$(contents merged)" "$(contents kept)"
	done
	[[ -s $ROOT/tests/formats/$(sledmap --version | sed 's/.*format \([0-9]*\).*/\1/').dump ]]
}

@test "the manual lists every table, with its number and record" {
	run_c >tables <<-'END'
		#define SHOW(id, plural, singular, type, key, delta) \
			printf("%d %s %s %zu\n", id, #plural, #type, sizeof(type));
		SHOW(0, strings, , uint8_t, , ) INDEX_TABLES(SHOW)
		SHOW(0, strings, , uint8_t, , ) RUN_TABLES(SHOW)
	END
	sed -n '/^### [0-9]/{s/^### //;s/[`:,]//g;s/ bytes\?$//;p}' "$PAGE" | diff tables -
}

@test "the manual gives every field of every record its offset and size" {
	# Fields that follow each other up to the record's size leave none out.
	awk -F ' *[|] *' '
		function finish() { if (type) printf "static_assert(sizeof(%s) == %d, \"%s\");\n", type, end, type }
		/^#/ { finish(); end = 0; type = match($0, /struct [a-z_]+/) ? substr($0, RSTART, RLENGTH) : "" }
		type && $2 ~ /^[0-9]+$/ {
			gsub(/`/, "", $4)
			printf "static_assert(%d == %d && offsetof(%s, %s) == %d && sizeof((%s *)0)->%s == %d, \"%s.%s\");\n",
				end, $2, type, $4, $2, type, $4, $3, type, $4
			end = $2 + $3
		}' "$PAGE" >assertions
	grep -q 'struct body.address' assertions
	run_c <assertions
}

# documented HEADING SPACE FIELD...: reads fields of the first value in a key space, at the places
# that the manual gives.
documented() {
	local value field offset size
	value=$(mdb_dump .sledmap | awk -v key=" $2" '/^ / && ++line % 2 && index($0, key) == 1 && !found++ { getline; print $1 }')
	for field in "${@:3}"; do
		read -r offset size < <(awk -F ' *[|] *' -v heading="## $1" -v field="\`$field\`" \
			'/^#/ { here = $0 == heading } here && $4 == field { print $2, $3 }' "$PAGE")
		echo $((16#$(fold -w2 <<<"${value:2*offset:2*size}" | tac | tr -d '\n')))
	done | xargs
}

@test "the manual gives the places of an entry's fields" {
	need mdb_dump lmdb-utils
	jobs_program app
	job_log log app backup
	sledmap ingest --binary app --max-events 3 log
	equal "$(documented "A binary's entry" 42 functions instrumented sleds runs file_size debug_level build_id_size)" \
		"$(query '.[] | "\(.functions) \(.instrumented) \(.sleds)"' binaries) 1 $(stat -c %s app) 4 20"
	equal "$(documented "A run's entry" 52 records events format_version threads kind truncated)" "84 84 3 1 0 1"
}
