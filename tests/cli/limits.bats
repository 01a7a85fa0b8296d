#!/usr/bin/env bats
# Input past each limit of docs/reference/limits.md meets a refusal or a caveat, soon and in little memory.

load ../helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	compile excess gcc -O2 store/excess.c
}

# within MEBIBYTES STATUS PART ARGUMENT...: as `refuses`, in that much address space. Sanitizers
# need terabytes of it.
within() (
	[[ -n ${SANITIZED:-} ]] || ulimit -v $(($1 * 1024)) -t 20
	refuses "${@:2}"
)

# repeated COUNT TEXT
repeated() {
	head -c "$1" /dev/zero | tr '\0' "$2"
}

# library_with SYMBOL...: builds ./library.
library_with() {
	local symbol
	for symbol in "$@"; do
		printf '.globl %s\n.type %s, %%function\n%s: nop\n' "$symbol" "$symbol" "$symbol"
	done | gcc -shared -nostdlib -x assembler - -o library
}

@test "docs/reference/limits.md gives every limit, with its value" {
	local name value
	{
		printf '#include "db/base/limits.h"\n#include <stdio.h>\nint main(void) {\n'
		sed -n 's/^\t\(LIMIT_[A-Z_]*\) =.*/printf("\1 %d\\n", \1);/p' "$ROOT/db/base/limits.h"
		echo '}'
	} | gcc -I "$ROOT" -x c - -o print
	./print >limits
	[[ -s limits ]]
	while read -r name value; do
		[[ $name != *_BYTES ]] || value=$(numfmt --to=iec-i --suffix=B --format=%.0f "$value")
		equal "$name $(awk -F '|' -v name="\`${name#LIMIT_}\`" \
			'index($2, name) { gsub(/[ ,]/, "", $3); print $3 }' "$ROOT/docs/reference/limits.md")" "$name $value"
	done <limits
}

@test "a name past the limit is refused, and a shorter one is kept whole" {
	library_with "$(repeated 1000000 a)"
	within 200 0 "1 function" index library
	equal "$(query '.[].symbol | length' functions --all)" 1000000
	library_with "$(repeated 2000000 a)"
	within 200 3 "longer than the limit" index library
}

@test "a symbol too long to demangle, or that demangles to too much, is shown as it is" {
	local long bomb=_Z1f1aIiiE digit
	long=_Z1f$(repeated 20000 P)i
	# Each argument is a pair of the one before, so the text doubles 30 times.
	for digit in {0..9} {A..T}; do
		bomb+=S_IS${digit}_S${digit}_E
	done
	library_with "$long" "$bomb" _Z1f1aIiiES_IS0_S0_E
	within 200 0 "3 functions" index library
	equal "$(query 'map(.name == .symbol) | sort | join(" ")' functions --all)" "false true true"
}

@test "inlining past the limit leaves the debug info partial" {
	compile deep gcc -shared -nostdlib -Wa,--defsym,DEPTH=70000 store/nested.s
	within 200 0 "debug info: partial" index deep
	equal "$(query '.[] | select(.name == "inner").inlined_copies' functions)" null
}

@test "debug sections that decompress to too much are refused" {
	library_with f
	truncate -s 100M zeros
	objcopy --add-section .debug_info=zeros library
	objcopy --compress-debug-sections library
	rm zeros
	within 100 3 "decompress to over" index library
}

@test "a stack past the limit leaves a caveat" {
	./excess deep 1100000 | within 200 0 paths-cut ingest --unbound -
	equal "$(query '.[].calls' top)" 1100000
}

@test "call paths past the limit leave a caveat, and too little memory for them is said" {
	./excess paths 4200000 | within 1000 0 paths-cut ingest --unbound --max-events 0 -
	[[ -n ${SANITIZED:-} ]] ||
		./excess paths 4200000 | within 60 4 "out of memory" ingest --unbound -
	equal "$(query length runs)" 1
}

@test "a log that decompresses to too much is refused" {
	{ ./excess deep 0 && head -c 600M /dev/zero; } | zstd -1 >log.zst
	within 200 3 "decompresses to over 2000 times" ingest --unbound log.zst
}

@test "a line past the limit is refused by its number" {
	{ echo 'app 1 1.000000: 1 cycles: 1000 main+0x1 (/app)' && repeated 5000000 a; } >profile
	within 200 3 "line 2" ingest profile
}

@test "a sample's frames past the limit are dropped, with a caveat" {
	{ echo 'app 1 1.000000: 1 cycles:' && seq -f $'\t%g f+0x1 (/app)' 9000; } >profile
	within 200 0 "stacks-cut" ingest profile
	equal "$(query '.[].stack | length' stacks)" 8192
}

@test "YAML nested past the limit is refused" {
	printf -- '---\nheader:\n  version: 3\n  type: 0\n  cycle-frequency: 1\nextra: %s\n' \
		"$(repeated 100000 '[')" >trace.yaml
	within 200 3 "nested deeper than the limit of 64" ingest --unbound trace.yaml
}

@test "a store works in little address space, and says so when it has too little" {
	[[ -z ${SANITIZED:-} ]] || skip "sanitizers need address space"
	within 64 0 "1 indexed" index excess
	within 64 0 main functions
	./excess sites 300000 | sledmap ingest --unbound --max-events 0 -
	local mebibytes status
	for mebibytes in 16 20 24 32 48; do
		status=0
		(ulimit -v $((mebibytes * 1024)) && exec sledmap top --format csv) >rows 2>said || status=$?
		((status == 0)) || { equal "$status" 4 && contains "$(<said)" "ulimit -v"; }
	done
}

@test "a compressed section with no method is damage, whatever size it claims" {
	compile app "$CLANG" -O2 -g demo/main.c demo/stock.c
	objcopy --compress-debug-sections=zlib app
	local offset
	offset=$(readelf -SW app | sed -n 's/.*\.debug_info *PROGBITS *[0-9a-f]* \([0-9a-f]*\).*/\1/p')
	# Method 0, then a size of 2^56.
	printf '\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\1' | dd of=app bs=1 seek=$((16#$offset)) conv=notrunc status=none
	run -0 sledmap index app
	contains "$output" "its DWARF is damaged"
}
