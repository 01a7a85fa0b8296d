#!/usr/bin/env bash
# Checks the reading of DWARF on large programs that others wrote: `lookup` against llvm-symbolizer,
# and the narrow readers against libdw. ADDRESSES=N samples N instructions of each program.
source "$(dirname "$0")/../bench/harness.bash"

symbolizer=$(llvm_tool llvm-symbolizer)
units=${SLEDMAP_BUILD:-$ROOT/build}/tests/unit

# check BINARY [DEBUG_FILE]
check() {
	sledmap index "$1" 2>/dev/null
	"$ROOT/tests/oracle/lookup_agreement.py" "$1" "--llvm=${symbolizer#llvm-symbolizer}" \
		--debug-file "${2:-$1}" --most "${ADDRESSES:-50000}" --explained 2>/dev/null | tail -n 1
	"$units/dwarf_reading_test" "${2:-$1}" >/dev/null
}

workload actions
rustc -g -O "$FIXTURES/debug_info/words.rs" -o words
libc=$(realpath "$(cc -print-file-name=libc.so.6)")
libc_id=$(readelf -n "$libc" | awk '/Build ID/ { print substr($3, 1, 2) "/" substr($3, 3) }')

check actions
check words
check "$(realpath "$(command -v python3.11-dbg)")"
check "$libc" "/usr/lib/debug/.build-id/$libc_id.debug"
"$units/dwarf_names_test" actions words >/dev/null
