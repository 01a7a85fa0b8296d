#!/usr/bin/env bats

load ../helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	compile app "$CLANG" -O2 -g sled_map/freestanding.c
	sledmap index app
	# leaf() begins with the first statement of square().
	leaf=$(query '.[0].address' functions --name leaf)
	main=$(query '.[0].address' functions --name main)
}

@test "an address gives a row for each frame, innermost first" {
	equal "$(query '.[] | "\(.address) \(.depth) \(.name) \(.file) \(.line):\(.column) \(.inlined)"' lookup app "$leaf")" \
		"$leaf 0 square $FIXTURES/sled_map/freestanding.c 6:7 true
$leaf 1 leaf $FIXTURES/sled_map/freestanding.c 12:9 false"
}

@test "the table shows the place in one cell, after --path-map" {
	run sledmap lookup app "${leaf#0x}" --path-map "$FIXTURES=/src"
	contains "${lines[1]}" "yes      /src/sled_map/freestanding.c:6:7   square"
}

@test "an address in no function is named by its value, with a note" {
	run --separate-stderr sledmap lookup app 0xffffffffffffffff 0x1 --format jsonl
	equal "$(jq -c '[.name, .symbol, .file, .line]' <<<"$output")" \
		$'["0xffffffffffffffff",null,null,null]\n["0x1",null,null,null]'
	# shellcheck disable=SC2154 # set by run
	contains "$stderr" "2 addresses are in no function of app"
}

@test "standard input may have a byte order mark, CRLF, blanks and comments" {
	printf '\xef\xbb\xbf%s\r\n\r\n# comment\n  %s\t%s' "$main" "${leaf^^}" "${main#0x}" >addresses
	equal "$(query '[.[].name] | join(" ")' lookup app <addresses)" "main square leaf main"
	equal "$(query length lookup app </dev/null)" 0
}

@test "each line of standard input is answered before the next is awaited" {
	coproc sledmap lookup app --format jsonl 3>&-
	local asking=${COPROC[1]} process=$COPROC_PID
	for address in "$main" 1; do
		echo "$address" >&"$asking"
		read -r -t 20 row <&"${COPROC[0]}"
		equal "$(jq -r .address <<<"$row")" "0x${address#0x}"
	done
	exec {asking}>&-
	wait "$process"
}

@test "many addresses keep their order" {
	awk -v one="$main" -v other="$leaf" 'BEGIN { for (i = 0; i < 20000; i++) print i % 2 ? one : other }' >addresses
	sledmap lookup app --format csv <addresses | awk -F, '$2 == 0 { print $1 }' >answered
	cmp answered addresses
}

@test "what is not an address is refused, and its line is named" {
	refuses 2 "'main' is not an address" lookup app main
	refuses 2 "is not an address" lookup app 0x10000000000000000
	printf '%s\n0x\n' "$main" | refuses 3 "standard input: line 2: '0x' is not an address" lookup app
}

@test "a tag of several binaries is refused with their list" {
	compile other "$CLANG" -O0 -g sled_map/freestanding.c
	sledmap index --tag both app other
	refuses 2 "names 2 binaries" lookup tag:both "$main"
}

@test "without DWARF the symbol is given, and a note says what is missing" {
	objcopy --strip-debug -R .note.gnu.build-id app bare
	sledmap index bare
	run sledmap lookup bare "$leaf" --format csv
	contains "$output" "$leaf,0,leaf,leaf,,,,false"
	contains "$output" "bare has no DWARF"
}
