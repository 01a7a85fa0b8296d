load ../helpers
load ../reports

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	build_shop
	record_log till ./till
}

never_ran() {
	query 'map(.name) | sort | join(" ")' never-ran "$@" 2>/dev/null
}

@test ".sledmapignore takes functions out of lists and coverage, and a note counts them" {
	equal "$(never_ran)" "cart_empty gross_price refund"
	one_a_line "# by hand only" "" "ref*  # rare" "shop/lib/" >.sledmapignore
	equal "$(never_ran)" gross_price
	equal "$(query '.[0] | "\(.ran) of \(.functions)"' coverage)" "2 of 5"
	contains "$(sledmap coverage 2>&1)" "3 functions left out by the ignore file"
}

@test "--ignore replaces the default file" {
	echo refund >.sledmapignore
	echo price.h >other
	equal "$(never_ran --ignore other)" "cart_empty refund"
	equal "$(never_ran --ignore /dev/null)" "cart_empty gross_price refund"
}

@test "a glob is for names or for paths, never both" {
	one_a_line 'shop*' 'name:*.c' 'file: refund' >.sledmapignore
	equal "$(never_ran)" "cart_empty gross_price refund"
	one_a_line 'file:lib' 'fun:gross_*' >.sledmapignore
	equal "$(never_ran)" refund
	one_a_line './shop/till.c' '**/price.h' >.sledmapignore
	equal "$(never_ran)" cart_empty
}

@test "a glob does not match the directories that the project lies in" {
	mkdir -p lib/tests/shop
	cd lib/tests/shop
	cp -r "$FIXTURES/demo" lib
	mv lib/main.c .
	gcc -O2 -g -Ilib main.c lib/stock.c -o stock
	sledmap index stock
	files() { query 'map(.file | sub(".*/"; "")) | unique | join(" ")' functions "$@" 2>/dev/null; }
	local glob
	for glob in 'lib/*' lib/ '*/lib/*' 's*' 'shop/lib/*' '*shop/lib/*' '*/sh*/lib/' '*/tests/*/lib/*' tests/shop/lib/ "$PWD/lib/*"; do
		equal "$glob: $(files --file "$glob")" "$glob: stock.c"
	done
	equal "$(files --exclude 'test*' --exclude 'tests/*/*.c')" "main.c stock.c"
	equal "$(files --file '*shop/*' --exclude '*o*/')" "main.c stock.c"
	equal "$(files --exclude '*shop/lib/*')" main.c
	one_a_line tests/ lib/ >.sledmapignore
	equal "$(files)" main.c
}

@test "C++ functions are ignored by scope, by bare name and by symbol" {
	compile shapes "$CLANGXX" "${XRAY[@]}" reports/shapes/shapes.cc
	record_log shapes ./shapes
	one_a_line 'geometry::Shape::*' describe '_Z4areaId*' 'file::main' >.sledmapignore
	equal "$(query '.[].name' functions)" "$(one_a_line "int area<int, int>(int, int)" main)"
}

@test "an ignore file reads the same however it was saved" {
	printf '\xef\xbb\xbfrefund\r\ncart.c\r\n' >windows
	printf 'refund\rcart.c' >mac
	printf '\t refund\xc2\xa0\n\n  FILE: cart.c \n' >pasted
	printf 'refund\r\ncart.c\r\n' | iconv -t UTF-16 >powershell
	printf '\xef\xbb\xbfrefund # \xf0\x9f\x92\xb8\ncart.c\n' | iconv -f UTF-8 -t UTF-16BE >swapped
	for saved in windows mac pasted powershell swapped; do
		equal "$saved: $(never_ran --ignore "$saved")" "$saved: gross_price"
	done
}

@test "a bad ignore file is refused with its name and line" {
	one_a_line refund '!main' >negated
	refuses 3 "negated: line 2: " never-ran --ignore negated
	one_a_line '' '' 'file: # later' >unfinished
	refuses 3 "unfinished: line 3: no glob" never-ran --ignore unfinished
	refuses 3 "absent" never-ran --ignore absent
	printf '\x7fELF\0\0' >binary
	refuses 3 "binary: it is not a text file" never-ran --ignore binary
	refuses 3 "too large" never-ran --ignore /dev/zero
}
