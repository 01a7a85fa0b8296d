# Lines and changes in the HTML report.
load ../helpers
load ../reports

# Each line that has a mark, as NUMBER:MARK.
MARKS='print:[...document.querySelectorAll(".counted")].map((line) =>
	line.querySelector(".line-number").dataset.line + ":" + line.querySelector(".line-mark").dataset.sign).join(" ")'
DRESSED='wait:document.querySelector(".counted")'

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	need_browser
	cp "$FIXTURES/reports/fees/fees.c" .
	"$CLANG" -g fees.c -o fees
	sledmap record -- ./fees &>/dev/null
}

@test "every line has the mark that lines gives it, and the totals are those of coverage" {
	sledmap coverage --format html -o report.html
	local marks='map("\(.line):" + if .status == "never-ran" then "✕"
		elif .blocks_ran < .blocks then "\(.blocks_ran)/\(.blocks)" else "✓" end) | join(" ")'
	run -0 browse report.html 'text:.headline:first-child' key:3 "$DRESSED" "$MARKS"
	contains "${lines[0]}" "$(query '.[] | "of lines ran: \(.lines_ran) of \(.lines)"' coverage)"
	equal "${lines[1]}" "$(query "$marks" lines)"
	[[ ${lines[1]} == *✓* && ${lines[1]} == *✕* && ${lines[1]} == *" 8:"[0-9]/* ]]
}

@test "n goes to each stretch of lines that did not run, and opens only functions that did not" {
	sledmap coverage --format html -o report.html
	local where='print:currentPlace().fn ?? currentPlace().line'
	run -0 browse 'report.html#view=source' "$DRESSED" key:n "$where" key:n "$where" key:n "$where" \
		key:n "$where" key:p "$where"
	equal "$output" "$(one_a_line 9 refund 24 9 24)"
}

@test "a report of a change counts and shows only that, until the reader asks for all" {
	sed '9d;10d' fees.c >old.c
	run -1 diff -u --label a/fees.c --label b/fees.c old.c fees.c
	sledmap coverage --changed - --format html -o report.html <<<"$output"
	run -0 browse report.html 'text:.headline' key:2 'text:#function-list .function' key:3 "$DRESSED" "$MARKS" \
		text:summary load:#only-change 'wait:document.querySelector(".changed")' \
		'print:document.querySelectorAll(".changed").length' 'print:document.querySelectorAll(".counted").length'
	equal "$output" "$(one_a_line "0.0% of changed lines ran: 0 of 2" "100% of changed functions ran: 1 of 1" fee \
		"9:✕ 10:✕" "5 unchanged lines" "13 unchanged lines" 2 "$(query length lines)")"
}
