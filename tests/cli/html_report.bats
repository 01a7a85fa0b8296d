load ../helpers
load ../reports

NAMES='text:#function-list .function b'

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	build_shop
	record_log till ./till
	sledmap coverage --format html -o report.html 2>/dev/null
}

# block ID [FILE]: the JSON of one of the report's small data blocks.
block() {
	sed -n "s|^<script id=\"$1\" type=\"application/json\">\(.*\)</script>\$|\1|p" "${2:-report.html}"
}

@test "the report gives its totals without a script" {
	contains "$(<report.html)" "8 functions: 3 ran, 1 maybe-ran, 1 unobserved, 0 not-seen, 3 never-ran."
}

@test "the report holds the source, unless told not to" {
	grep -q 'sorry, %s' report.html
	sledmap coverage --format html --no-source -o bare.html
	lacks "$(<bare.html)" 'sorry, %s'
}

@test "--path-map and --source-dir find moved source, and notes name what is missing or changed" {
	mkdir old && cp -r "$FIXTURES/reports/shop" old
	(cd old && "$CLANG" -g shop/till.c shop/lib/cart.c -o ../app)
	sledmap index app
	mv old moved
	run -0 sledmap coverage app --format html -o report.html
	contains "$output" "no source for 3 files, such as $PWD/old/shop/lib/cart.c: not found"
	touch -d tomorrow moved/shop/till.c
	echo >>moved/shop/price.h
	for where in "--path-map=$PWD/old=moved" --source-dir=moved; do
		run -0 sledmap coverage app --format html "$where" -o report.html
		contains "$output" "shop/price.h: it is not the text that was compiled"
		equal "$(block summary | jq -c '[.files[1:][] | .hasText and .notice == ""]')" "[true,false,true]"
	done
	cd moved
	run -0 sledmap coverage --db ../.sledmap ../app --format html -o report.html
	contains "$output" "no source for 1 file, ${PWD%/*}/old/shop/price.h"
}

@test "source that was edited between the build and indexing has a warning" {
	need_browser
	cp -r "$FIXTURES/reports/shop" .
	"$CLANG" -g shop/till.c shop/lib/cart.c -o with-md5
	gcc -g -w shop/till.c shop/lib/cart.c -o without
	sed -i '1i // Every line moves.' shop/till.c
	touch -d tomorrow shop/till.c
	sledmap index with-md5 without
	run -0 sledmap coverage without --format html -o report.html
	contains "$output" "shop/till.c: it was modified after the build"
	sledmap coverage with-md5 --format html -o report.html
	run -0 browse 'report.html#view=source&file=till.c' 'wait:byId("code").firstChild' text:#file-notice text:#verdicts
	contains "${lines[0]}" "not the text that was compiled"
	contains "${lines[1]}" "till.c may not be the text"
}

@test "a binary cannot draw a secret, a device or a pipe into the report" {
	cp -r "$FIXTURES/reports/shop" .
	"$CLANG" -g shop/till.c shop/lib/cart.c -o app
	sledmap index app
	rm -r shop
	echo "the launch code" >secret
	mkfifo pipe.c
	ln -s /dev/zero zero.h
	run -0 timeout 20 sledmap coverage app --format html --path-map "$PWD/shop/till.c=secret" \
		--path-map "$PWD/shop/lib/cart.c=pipe.c" --path-map "$PWD/shop/price.h=zero.h" -o report.html
	contains "$output" "no source for 1 file, secret: its extension is not that of source code"
	contains "$output" "no source for 2 files, such as pipe.c: it is not a regular text file"
	lacks "$(<report.html)" "launch code"
}

@test "a source file of many megabytes is shown, and one past the limit is said to be" {
	need_browser
	{
		echo '/*'
		yes 'A comment that runs through many passages, and fills the file to over 8 MiB.' | head -n 120000
		echo '*/ int main(void) { return 0; }'
	} >huge.c
	"$CLANG" -g huge.c -o huge
	sledmap index huge
	sledmap coverage huge --format html -o report.html
	run -0 browse 'report.html#view=source&file=huge.c&fn=main' "$REVEALED" 'text:.current .comment, .current .keyword' \
		'print:document.querySelectorAll(".line").length < 1000'
	equal "$output" "$(one_a_line '*/' int void return true)"
	cat huge.c huge.c huge.c huge.c >larger && mv larger huge.c
	run -0 sledmap coverage huge --format html -o report.html
	contains "$output" "huge.c: it is over 32 MiB"
	contains "$(block summary | jq -r '.files[1].notice')" "over 32 MiB"
}

@test "the overview agrees with coverage, and tells statuses apart without colour" {
	need_browser
	run -0 browse report.html text:#percent 'text:.status-card strong' 'text:.status-card .badge' \
		'print:getComputedStyle(document.body).colorScheme' scheme:dark \
		'wait:getComputedStyle(document.body).colorScheme === "dark"' key:t \
		'print:getComputedStyle(document.body).colorScheme' \
		'print:new Set(TEXTURE_STROKES.map(String)).size' \
		'click:.status-card.never-ran' 'wait:!byId("functions").hidden' text:#shown
	equal "$output" "$(one_a_line 37.5% 3 1 1 0 3 ✓ran ≈maybe-ran '?unobserved' ○not-seen ✕never-ran \
		light light 5 "3 of 8 functions")"
}

@test "the overview gives the runs' caveats, and there is a flame graph only with timing" {
	need_browser
	sledmap record --tag probed -- ./till
	BASIC_OPTIONS="func_duration_threshold_us=0 max_stack_depth=1" trace ./till
	sledmap ingest --tag shallow xray-log.*
	local tabs='text:header a:not([hidden])'
	sledmap coverage --format html --run tag:shallow -o report.html
	run -0 browse report.html text:#verdicts "$tabs" key:4 'text:#flame:not([hidden]) svg text'
	contains "$output" "The run is not complete."
	contains "$output" "$(block summary | jq -er '.runs[0].caveats[0].text' | tr -d '`')"
	contains "$output" "Flame graph"
	contains "$output" main

	sledmap coverage --format html --run tag:probed -o report.html
	run -0 browse report.html text:#verdicts "$tabs"
	contains "$output" "The run is complete."
	lacks "$output" "Flame graph"
}

@test "the trust box has a tick only if all is well, and speaks of sleds only if a run used them" {
	need_browser
	local signs='print:[...document.querySelectorAll(".finding:not(.info) b")].map((b) => b.textContent).join("|")'
	compile plain "$CLANG" -O2 -g reports/shop/till.c reports/shop/lib/cart.c
	sledmap record -- ./plain
	sledmap index audit
	sledmap coverage plain --format html -o report.html
	equal "$(browse report.html "$signs")" "The run is complete."
	sledmap coverage plain audit --format html -o report.html
	equal "$(browse report.html "$signs")" "There is no run of audit."
	# shellcheck disable=SC2016 # for the inner shell
	run -139 sledmap record -- sh -c './plain; kill -SEGV $$'
	sledmap coverage plain --format html -o report.html
	equal "$(browse report.html "$signs")" "Command failed, in 1 run:"
}

@test "the trust box gives a note that several binaries have once" {
	need_browser
	echo 'int main(void) { return STATUS; }' >main.c
	gcc -DSTATUS=0 main.c -o first
	gcc -DSTATUS=1 main.c -o second
	sledmap index first second
	sledmap coverage first second --format html -o report.html
	contains "$(browse report.html text:#verdicts)" ", and likewise 1 more:"
}

@test "the table searches, filters and sorts, and a row says what why says" {
	need_browser
	run -0 browse report.html key:/ 'type:PRICE _' "$NAMES" 'click:.chip:last-child' "$NAMES"
	equal "$(sort <<<"$output")" "$(one_a_line gross_price gross_price net_price)"

	run -0 browse 'report.html#view=functions' 'click:#headings :nth-child(2)' "$NAMES" \
		'click:#headings :nth-child(2)' 'text:#function-list .row:first-child .function b' \
		key:/ type:apolog key:Enter "$OPENED" 'text:.reasons li' key:Escape 'wait:byId("detail").hidden'
	equal "$output" "$(query 'map(.name) | sort | .[], .[-1]' functions 2>/dev/null
		query '.[0].reasons[].text' why apologise | tr -d '`')"
}

@test "the treemap zooms by mouse and by keyboard, down to a function's source" {
	need_browser
	local crumb='text:#crumbs b'
	run -0 browse report.html click:#treemap 'print:byId("crumbs").childElementCount > 1' \
		'click:#crumbs .link' key:Home key:Enter "$crumb" key:Enter "$crumb" \
		'text:#map-list .name, #map-list .badge' key:Backspace "$crumb" key:Enter key:Enter "$OPENED" \
		'click:#detail .link' "$REVEALED" text:.line.current
	equal "$output" "$(one_a_line true lib/ cart.c cart_empty ✕never-ran cart_add ✓ran lib/ \
		'✕never-ran__attribute__((noinline)) int cart_empty(int cents)')"
}

@test "the source has each status at its line, and n steps through what was not seen" {
	need_browser
	local marks='[...document.querySelectorAll(".gutter:has(.mark)")]'
	run -0 browse 'report.html#view=source&file=till.c' "wait:$marks.length" \
		"print:$marks.map((mark) => mark.querySelector('.line-number').dataset.line + mark.textContent).join(' ')" \
		key:n "$OPENED" 'text:#detail h2' key:n key:n 'wait:byId("detail").textContent.includes("refund")' \
		go:back 'wait:byId("detail").textContent.includes("apologise")'
	equal "$output" "$(one_a_line '6?unobserved 11≈maybe-ran 16✕never-ran 21✓ran' unwatched)"
}

@test "a report with no function, or no run, still opens and says so" {
	need_browser
	sledmap coverage --format html --name nothing -o report.html
	equal "$(browse report.html text:#percent key:2 key:Enter text:#shown)" \
		"$(one_a_line "No functions" "0 functions")"
	sledmap index audit
	sledmap coverage audit --format html -o report.html
	contains "$(browse report.html text:#verdicts)" "There are no runs yet."
}

@test "with 100,000 functions the table holds only the rows in view, and reaches them all" {
	need_browser
	compile many "$CLANG" reports/many/many.S
	sledmap index many
	sledmap coverage many --name 'task_*' --format html -o report.html
	(($(stat -c %s report.html) < 3000000))
	run -0 browse 'report.html#view=functions' text:#shown 'click:#headings :nth-child(2)' \
		'click:#function-list' key:Escape key:End 'text:#function-list [aria-selected=true] .function b' \
		'print:document.querySelectorAll(".row").length < 50' \
		key:/ type:task_73519 key:Enter 'wait:byId("detail").textContent.includes("task_73519")' text:#shown
	equal "$output" "$(one_a_line "100,000 functions" task_99999 true "1 of 100,000 functions")"
}
