load ../helpers
load ../reports

COUNTS='.[] | "\(.group | sub(".*/reports/"; "")) \(.functions) \(.ran) \(.maybe_ran) \(.unobserved) \(.not_seen) \(.never_ran)"'

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	build_shop
	record_log till ./till
}

@test "coverage counts each status, and the percentage that ran" {
	equal "$(query "$COUNTS" coverage)" "total 8 3 1 1 0 3"
	equal "$(query '.[0].percent' coverage)" 37.5
	run -0 sledmap coverage
	contains "$output" "37.5%"
	contains "$output" "3 of 8 functions ran"
	contains "$output" "toolchain functions hidden"
}

@test "coverage by directory and by file parts the total" {
	equal "$(query "$COUNTS" coverage --by dir)" "$(one_a_line "shop 6 2 1 1 0 2" "shop/lib 2 1 0 0 0 1")"
	equal "$(query "$COUNTS" coverage --by file)" "$(one_a_line "shop/lib/cart.c 2 1 0 0 0 1" \
		"shop/price.h 2 1 0 0 0 1" "shop/till.c 4 1 1 1 0 1")"
	equal "$(query 'map(.functions) | add' coverage --all --by dir)" "$(query length functions --all)"
	equal "$(query '.[-1].group' coverage --all --by file)" null
}

@test "coverage by bytes adds up the sizes that nm gives" {
	size_of() {
		nm -S -t d till | awk -v names="^($1)\$" '$4 ~ names { sum += $2 } END { print sum }'
	}
	local ran all
	ran=$(size_of 'main|cart_add|net_price')
	all=$((ran + $(size_of 'refund|cart_empty|gross_price|unwatched')))
	equal "$(query '.[0] | "\(.ran_bytes) \(.bytes)"' coverage)" "$ran $all"
	contains "$(sledmap coverage --bytes)" "$ran B"
	sledmap coverage --bytes --fail-under "$((100 * ran / all))"
	refuses 1 "of bytes ran" coverage --bytes --fail-under "$((100 * ran / all + 1))"
}

@test "coverage --instrumented counts only functions with sleds" {
	equal "$(query "$COUNTS" coverage --instrumented)" "total 6 3 0 0 0 3"
}

@test "--fail-under passes at the figure, fails above it, and still writes the report" {
	sledmap coverage --fail-under 37.5
	sledmap coverage --fail-under 37%
	refuses 1 "37.50% of functions ran, which is under 37.51%" coverage --fail-under 37.51
	refuses 1 "under 50%" coverage --fail-under 50 --format lcov -o till.info
	grep -q '^FNDA:3,cart_add$' till.info
}

@test "with no function to count, the percentage is null and every gate fails" {
	equal "$(query '.[0] | "\(.functions) \(.percent)"' coverage --name nothing)" "0 null"
	refuses 1 "no functions to count" coverage --name nothing --fail-under 0
}

@test "coverage refuses a bad percentage, and options that its format would drop" {
	for value in 101 -1 nan 0x10 1e1 "" 8,5; do
		refuses 2 "expected a percentage" coverage "--fail-under=$value"
	done
	refuses 2 "--limit does not apply to --format lcov" coverage --format lcov --limit 1
	refuses 2 "--undecided does not apply" coverage --undecided hit
}

@test "several binaries count as their union, and a header function ran if it ran in any" {
	record_log audit ./audit
	equal "$(query "$COUNTS" coverage till audit)" "total 9 5 1 1 0 2"
	equal "$(query "$COUNTS" coverage till audit --by file --file price.h)" "shop/price.h 2 2 0 0 0 0"
	equal "$(query "$COUNTS" coverage till audit --by binary)" \
		"$(one_a_line "audit 5 2 0 0 0 3" "till 8 3 1 1 0 3")"
}

@test "the order of ingesting changes no format" {
	trace ./till refund
	trace ./audit
	trace ./till
	local logs=(xray-log.*)
	sledmap --db forward index till audit
	sledmap --db backward index audit till
	for i in 0 1 2; do
		sledmap --db forward ingest "${logs[i]}"
		sledmap --db backward ingest "${logs[2 - i]}"
	done
	export SOURCE_DATE_EPOCH=1
	for format in table json csv lcov cobertura html; do
		sledmap --db forward coverage till audit --format "$format" -o one
		sledmap --db backward coverage audit till --format "$format" -o other
		cmp one other
	done
}

@test "lcov of a log has a record for each decided function, and no line that could pass for line coverage" {
	run -0 --separate-stderr sledmap coverage --format lcov --file till.c
	equal "$output" "$(one_a_line TN: "SF:$FIXTURES/reports/shop/till.c" FN:16,refund FN:21,main \
		FNDA:0,refund FNDA:1,main FNF:2 FNH:1 end_of_record)"
	# shellcheck disable=SC2154 # set by run
	contains "$stderr" "left out 2 maybe-ran or unobserved functions"
	contains "$stderr" "lines of binaries whose lines no run watched"
	equal "$(query '.[0].percent_lines' coverage)" null
	refuses 1 "no selected run watched these lines" coverage --lines --fail-under 1
}

@test "genhtml takes the lcov file without a warning, and agrees with --undecided" {
	need genhtml lcov
	for expected in "hit 5 of 8" "missed 3 of 8"; do
		sledmap coverage --format lcov --undecided "${expected%% *}" -o till.info
		run -0 genhtml -o pages till.info
		contains "$output" "(${expected#* } functions)"
		lacks "${output,,}" warning
	done
}

@test "template instances share a line record and keep their linkage names" {
	need genhtml lcov
	compile shapes "$CLANGXX" "${XRAY[@]}" reports/shapes/shapes.cc
	record_log shapes ./shapes
	sledmap coverage --format lcov --undecided missed -o shapes.info
	equal "$(grep -c '^FN:[0-9]*,_Z4area' shapes.info)" 2
	equal "$(grep '^DA:' shapes.info | cut -d, -f1 | uniq -d)" ""
	equal "$(grep '^FN:' shapes.info | grep -vE '^FN:[1-9][0-9]*,[^,]+$')" ""
	run -0 genhtml -o pages shapes.info
	lacks "${output,,}" warning
}

@test "cobertura has the same totals, and file names that start at its source" {
	need xmllint libxml2-utils
	sledmap coverage --format cobertura --undecided missed -o till.xml
	value() { xmllint --xpath "string($1)" till.xml; }
	equal "$(value 'count(//method)') $(value 'count(//method[@line-rate=1])')" "8 3"
	equal "$(value /coverage/@lines-valid) $(value /coverage/@lines-covered)" \
		"$(query '.[0] | "\(.lines) \(.lines_ran)"' coverage)"
	equal "$(value '//method[@name="cart_add"]//line/@hits')" 3
	equal "$(value //source)/$(value '//package[@name="lib"]//class/@filename')" \
		"$FIXTURES/reports/shop/lib/cart.c"

	sledmap coverage --format cobertura --path-map "$FIXTURES=$PWD/src" -o till.xml
	equal "$(value '//class[@name="cart.c"]/@filename')" src/reports/shop/lib/cart.c
}

@test "functions without a source line are counted in a note" {
	run -0 sledmap coverage --all --format lcov --undecided missed -o all.info
	local unplaced
	unplaced=$(query 'map(select(.line == null)) | length' functions --all)
	contains "${output//,/}" "left out $unplaced functions with no source line"
	equal "$(($(grep -c ^FN: all.info) + unplaced))" "$(query '.[0].functions' coverage --all)"
}

@test "coverage of a Rust program is the same in rows and in lcov" {
	need_rust
	need genhtml lcov
	compile_rust ledger reports/ledger/ledger.rs
	record_log ledger ./ledger
	sledmap coverage --format lcov --undecided missed --file ledger.rs -o ledger.info
	grep -q '^FNDA:0,.*close_books' ledger.info
	grep -q '^FNDA:1,.*Savings.*balance' ledger.info
	run -0 genhtml -o pages ledger.info
	contains "$output" "$(query '.[0] | "(\(.ran) of \(.functions) functions)"' coverage --file ledger.rs)"
	lacks "${output,,}" warning
}
