#!/usr/bin/env bats
# `lookup` against llvm-symbolizer, on every instruction. `make oracle` does it on large programs.

load ../helpers

C=(debug_info/first.c debug_info/second.c)
CXX=(debug_info/shapes.cc debug_info/other.cc)

# agrees BINARY [OPTION...]: also fails if no address was in inlined code.
agrees() {
	need python3 python3
	need llvm-symbolizer-19 llvm-19
	sledmap index "$1"
	run "$ROOT/tests/oracle/lookup_agreement.py" --llvm=-19 --explained "$@"
	echo "$output"
	equal "$status" 0
	lacks "$output" "(0 in inlined code)"
}

# build_agrees COMPILER ARGUMENT...
build_agrees() {
	compile app "$@"
	agrees app
}

@test "lookup agrees on clang's DWARF 4 and 5, in 32- and 64-bit format" {
	build_agrees "$CLANGXX" -O2 -gdwarf-4 "${CXX[@]}"
	build_agrees "$CLANGXX" -O2 -gdwarf-5 -gdwarf64 "${CXX[@]}"
	build_agrees "$CLANGXX" "${XRAY[@]}" "${CXX[@]}"
}

@test "lookup agrees on gcc's DWARF 4 and 5, with cold parts and clones" {
	build_agrees gcc -O3 -gdwarf-4 "${C[@]}"
	build_agrees g++ -O2 -gdwarf-5 "${CXX[@]}"
}

@test "lookup agrees under LTO and ThinLTO" {
	need ld.lld lld
	build_agrees "$CLANGXX" -O2 -g -flto -fuse-ld=lld "${CXX[@]}"
	build_agrees "$CLANGXX" -O2 -g -flto=thin -fuse-ld=lld "${CXX[@]}"
	build_agrees g++ -O2 -g -flto "${CXX[@]}"
}

@test "lookup agrees with line tables only, and with a section for each basic block" {
	build_agrees "$CLANGXX" -O2 -gline-tables-only "${CXX[@]}"
	build_agrees "$CLANGXX" -O2 -g -fbasic-block-sections=all "${CXX[@]}"
}

@test "lookup agrees on split DWARF 4 and 5" {
	for build in "$CLANGXX -gdwarf-4" "$CLANGXX -gdwarf-5" "g++ -gdwarf-4" "g++ -gdwarf-5"; do
		$build -O2 -gsplit-dwarf -c "${CXX[@]/#/$FIXTURES/}"
		g++ shapes.o other.o -o app
		agrees app
	done
}

@test "lookup agrees on a Rust program" {
	need_rust
	compile app rustc -g -O debug_info/words.rs
	agrees app --most 5000
}

@test "lookup agrees on big-endian and 32-bit code" {
	need ld.lld lld
	for target in aarch64_be-linux i686-linux mips-linux; do
		build_agrees "$CLANG" "--target=$target" -O2 -g -fPIC -shared -nostdlib -fuse-ld=lld sled_map/freestanding.c
	done
}
