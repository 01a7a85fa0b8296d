load ../helpers
load ../reports

SHOP=(reports/shop/till.c reports/shop/lib/cart.c)

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	build_shop
	record_log till ./till
}

# rebuild COMPILER SOURCE...: builds with ./list, and prints the symbols that llvm-xray finds sleds in.
rebuild() {
	(cd "$FIXTURES" && "$@" "${XRAY[@]}" "-fxray-attr-list=$OLDPWD/list" -o "$OLDPWD/rebuilt")
	"llvm-xray${CLANG#clang}" extract --symbolize --no-demangle rebuilt |
		sed -n "s/.*function-name: '\?\([^',]*\).*/\1/p" | LC_ALL=C sort -u | paste -sd' '
}

@test "an attribute list of the unseen functions puts sleds in them alone" {
	sledmap export --format attr-list --unseen -o list
	local tried=0
	for compiler in clang-14 clang-19 clang-22 "$CLANG"; do
		command -v "$compiler" || continue
		equal "$compiler: $(rebuild "$compiler" "${SHOP[@]}")" "$compiler: cart_empty gross_price refund"
		tried=$((tried + 1))
	done
	((tried))
}

@test "an attribute list can leave out the most called functions" {
	sledmap export --format attr-list --skip-hottest 2 -o list
	equal "$(rebuild "$CLANG" "${SHOP[@]}")" "cart_empty gross_price main refund"
	sledmap export --format attr-list --skip-hottest 100 --file cart.c -o list
	equal "$(rebuild "$CLANG" "${SHOP[@]}")" cart_empty
}

@test "an attribute list selects one template instance, and every variant of a constructor" {
	compile shapes "$CLANGXX" "${XRAY[@]}" reports/shapes/shapes.cc
	record_log shapes ./shapes
	sledmap export --format attr-list --name 'area<double, int>' --name Shape::Shape -o list
	equal "$(rebuild "$CLANGXX" reports/shapes/shapes.cc)" "_Z4areaIdiEiT_T0_ _ZN8geometry5ShapeC2Ei"
}

@test "an empty selection instruments nothing" {
	sledmap export --format attr-list --name nothing -o list
	(cd "$FIXTURES" && "$CLANG" "${XRAY[@]}" "-fxray-attr-list=$OLDPWD/list" -c "${SHOP[1]}" -o "$OLDPWD/cart.o")
	lacks "$(readelf -SW cart.o)" xray_instr_map
}

@test "a symbol order file lays the code out in order of first execution" {
	need ld.lld lld
	record_log refund ./till refund
	sledmap export --format symbol-order --run tag:refund -o order
	equal "$(<order)" "$(one_a_line main net_price cart_add refund)"
	(cd "$FIXTURES" && "$CLANG" "${XRAY[@]}" "${SHOP[@]}" -ffunction-sections -fuse-ld=lld \
		"-Wl,--symbol-ordering-file=$OLDPWD/order,--fatal-warnings" -o "$OLDPWD/rebuilt")
	equal "$(nm -n rebuilt | awk '$2 ~ /^[tT]$/ { print $3 }' | grep -A3 -x main)" "$(<order)"
	[[ $(nm -n till | awk '{ print $3 }' | grep -A3 -x main) != "$(<order)" ]]
	equal "$(sledmap export --format symbol-order 2>/dev/null)" "$(<order)"
}

@test "a probe recording gives the same order" {
	[[ $(uname -m) == x86_64 ]] || skip "only probes for x86-64 keep an order"
	sledmap record --tag probed -- ./till refund
	sledmap export --format symbol-order --run tag:probed --file 'shop/*' -o order
	equal "$(<order)" "$(one_a_line main net_price cart_add refund)"
}

@test "what a run without an order saw comes last, with a warning" {
	printf 'till 7 1.000000: 1000 cpu-clock:\n\t%s refund+0x0 (%s)\n\n' \
		"$(nm till | awk '$3 == "refund" { print $1 }')" "$PWD/till" | sledmap ingest --binary till -
	run -0 sledmap export --format symbol-order -o order
	contains "$output" "the runs keep no order for 1 symbol"
	equal "$(<order)" "$(one_a_line main net_price cart_add refund)"
}

@test "export says what it lacks, and refuses options that it would drop" {
	refuses 2 "Give --format attr-list" export
	refuses 2 "are for --format attr-list" export --format symbol-order --unseen
	refuses 2 "--unseen cannot go with" export --format attr-list --unseen --status ran
	refuses 2 "--name cannot go with --tables" export --tables out --name main
	refuses 2 "jsonl or csv" export --tables out --format attr-list
	sledmap index audit
	refuses 3 "no selected run saw" export audit --format symbol-order
	refuses 3 "no selected run counts calls" export audit --format attr-list --skip-hottest 1
}
