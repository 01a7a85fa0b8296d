# Finding one's way in the HTML report: links, Back, search, lists and small windows.
load ../helpers
load ../reports

# report_depot [FILE...]: report.html, of a probe run of the depot in ./depot and any more files.
report_depot() {
	"$CLANG" -O1 -g depot/main.cc depot/*/util.c "$@" -o app
	sledmap record -- ./app &>/dev/null
	sledmap coverage --format html -o report.html 2>/dev/null
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	need_browser
	cp -r "$FIXTURES/reports/depot" .
	report_depot
}

@test "a reload and Back keep the search, the filter, the sort and the treemap's zoom" {
	local table='print:[byId("search").value, ...document.querySelectorAll("#function-list .function b")].map((e) => e.textContent ?? e).join(" ")'
	run -0 browse report.html 'click:#map-list [title="package/"]' key:/ type:t 'click:.chip:last-child' \
		'click:#headings .function' 'click:#headings .function' "$table" \
		go:reload "$table" key:1 'text:#crumbs b' 'click:.status-card.ran' "$table" \
		go:back go:back "$table" go:back "$table" go:back go:back "$table" go:back go:back 'text:#crumbs b'
	equal "$output" "$(one_a_line "t two three" "t two three" package/ " wrap main" \
		"t two three" "t three two" "t wrap two three" "$PWD/depot/")"
}

@test "a link opens the same function in a later report, or says that it has gone" {
	run -0 browse 'report.html#view=functions' key:/ 'type:wrap<double' key:Enter print:location.hash
	local link=$output
	mkdir aside
	echo 'int first(void) { return 0; }' >aside/first.c
	sed -i '1i // Every line moves.' depot/main.cc
	report_depot aside/first.c
	run -0 browse "report.html$link" "$OPENED" 'text:#detail dd:has(.link), #detail dd code' \
		'print:location.hash = "fn=gone&file=net/util.c"' 'wait:byId("detail").textContent.includes("gone")' \
		'text:#detail p'
	contains "$output" "depot/main.cc:9"
	contains "$output" "Box<double> wrap<double>(double)"
	contains "$output" "This report has no such function in net/util.c"
}

@test "the Source view shows the open function's file, and the panel never covers it" {
	local visible='print:{
		const { x, y } = document.querySelector(".current code").getBoundingClientRect();
		document.elementFromPoint(x + 20, y + 10).closest(".current") !== null }'
	run -0 browse 'report.html#view=source&file=main.cc' key:/ type:unpack key:Enter "$OPENED" \
		'click:#tabs :nth-child(3)' "$REVEALED" 'print:document.querySelector("#file-name .name").title' size:420x700 go:reload "$REVEALED" "$visible"
	equal "$output" "$(one_a_line net/util.c true)"
}

@test "the treemap's list ranks by unseen size, labels its figures and tells files of one name apart" {
	run -0 browse report.html 'print:[...document.querySelectorAll("#map-list .name")].map((name) => name.innerText.replace("\n", " ")).join("\n")' \
		'text:#map-side .list-headings span' \
		key:2 key:/ type:util.c 'text:#function-list .row:first-child .place'
	equal "$output" "$(one_a_line net/ package/ 'util.c net/' 'util.c package/' main.cc \
		"Most unseen code first" Unseen Ran net/util.c:4)"
}

@test "a word finds names, and only a file's name or a path finds a file's functions" {
	local search steps=()
	for search in pack package/ main.cc:11 net/util.c:7:2 'wrap<int'; do
		steps+=(key:/ "type:$search" 'text:#function-list .function' click:h1)
	done
	run -0 browse report.html "${steps[@]}"
	equal "$output" "$(one_a_line unpack one two three 'wrap<double>(double)' 'wrap<int>(int)' unpack 'wrap<int>(int)')"
}

@test "Next unseen opens the instance that did not run" {
	run -0 browse 'report.html#view=source&file=main.cc' 'wait:byId("code").firstChild' click:#next-gap \
		"$OPENED" 'text:#detail .toolbar .badge'
	equal "$output" ✕never-ran
}

@test "a deep flame graph follows the arrow keys, keeps its zoom, and is headed by its event" {
	{
		printf 'app 1 1.0: 3 page-faults:\n\t0 main (%s)\n' "$PWD/app"
		for depth in {60..1}; do printf '\t%x level%d+0x1 (/no/app)\n' "$depth" "$depth"; done
	} | sledmap ingest --binary app - 2>/dev/null
	sledmap coverage app --format html -o report.html 2>/dev/null
	local steps=() seen='print:[".flame-frame.current rect", ".flame-detail"].map((part) => {
		const { x, y } = document.querySelector(part).getBoundingClientRect();
		return document.elementFromPoint(x + 9, y + 9)?.closest(".current, .flame-header") != null })'
	for _ in {1..20}; do steps+=(key:ArrowDown); done
	run -0 browse 'report.html#view=flame' size:900x300 text:.flame-heading "${steps[@]}" "$seen" key:Enter \
		go:reload 'print:document.querySelectorAll(".above").length' go:back \
		'print:document.querySelectorAll(".above").length'
	equal "$output" "$(one_a_line "Where the page-faults events were counted" true,true 19 0)"
}

@test "the groups are those of never-ran, and links lead to members, hosts, callers and their lines" {
	compile export "$CLANG" -O1 -g reports/fees/export.c
	sledmap record -- ./export
	sledmap coverage --format html -o report.html
	local open='wait:document.querySelector("#detail h2")?.textContent ==='
	run -0 browse 'report.html#view=groups' 'text:#group-list .row > :is(.function, .form, .users, :nth-child(5))' \
		key:Enter "$OPENED" 'text:.members a' 'click:.members a' "$open 'quote'" 'text:.by-inlined a' \
		'click:.by-inlined a' "$open 'write_row'" 'text:.by-call a, .root a' 'click:.by-call .site' "$REVEALED" \
		'text:.current code'
	equal "$output" "$(query '.[] | .root, .reach, .referrers[0].name, .count' never-ran --groups 2>/dev/null
		one_a_line quote write_row write_row export.c:11 export_all export_all export.c:18 $'\t\twrite_row(*words++);')"
}
