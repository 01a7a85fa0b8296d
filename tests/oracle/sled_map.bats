#!/usr/bin/env bats
# The sled map against llvm-xray, and against the symbol table where llvm-xray cannot read it.

load ../helpers

our_sleds() {
	query '.[] | "\(.xray_id) \(.address) \(.function_address) \(.kind) \(.always_instrument)"' sleds "$1"
}

their_sleds() {
	"llvm-xray-$2" extract "$1" | tr -d , | awk '$3 == "id:" {
		sub(/^function-enter$/, "entry", $10); sub(/^function-exit$/, "exit", $10)
		sub(/^log-args-enter$/, "entry-args", $10)
		print $4, tolower($6), tolower($8), $10, $12
	}'
}

# agrees_with_llvm_xray BINARY LLVM_VERSION
agrees_with_llvm_xray() {
	sledmap index "$1"
	local expected
	expected=$(their_sleds "$1" "$2")
	contains "$expected" " entry "
	equal "$(our_sleds "$1")" "$expected"
}

# every_linker_agrees CLANG_VERSION
every_linker_agrees() {
	need "clang++-$1" "clang-$1"
	need "llvm-xray-$1" "llvm-$1"
	need "ld.lld-$1" "lld-$1"
	local linker placement
	compile kinds.o "clang++-$1" "${XRAY[@]}" -fPIE -c sled_map/kinds.cc
	for linker in bfd gold lld; do
		for placement in -pie -no-pie; do
			"clang++-$1" -fxray-instrument "-fuse-ld=$linker" "$placement" kinds.o -o "$linker$placement"
			agrees_with_llvm_xray "$linker$placement" "$1"
		done
	done
	compile guarded "clang++-$1" "${XRAY[@]}" -fcf-protection sled_map/kinds.cc
	agrees_with_llvm_xray guarded "$1"
	equal "$(query '[.[].kind] | unique | join(" ")' sleds guarded)" \
		"custom-event entry entry-args exit tail-exit"
}

# cross_compile TARGET [FLAG...]: builds ./TARGET. The runtime's entry points are left undefined.
cross_compile() {
	need clang-22 clang-22
	need ld.lld-22 lld-22
	need llvm-xray-22 llvm-22
	local target=$1
	shift
	compile "$target.o" clang-22 "--target=$target" -O2 -g -fPIC -Xclang -fxray-instrument \
		-Xclang -fxray-instruction-threshold=1 "$@" -c sled_map/freestanding.c
	ld.lld-22 -shared -Bsymbolic "$target.o" -o "$target"
}

@test "ids, addresses and kinds equal llvm-xray's for clang 14 with each linker, PIE or not" {
	every_linker_agrees 14
}

@test "ids, addresses and kinds equal llvm-xray's for clang 19 with each linker, PIE or not" {
	every_linker_agrees 19
}

@test "ids, addresses and kinds equal llvm-xray's for clang 22 with each linker, PIE or not" {
	every_linker_agrees 22
}

@test "the maps of other architectures equal llvm-xray's" {
	for target in aarch64-linux-gnu armv7a-linux-gnueabihf powerpc64le-linux-gnu \
		loongarch64-linux-gnu riscv64-linux-gnu; do
		cross_compile "$target"
		agrees_with_llvm_xray "$target" 22
	done
}

@test "on every architecture, word size and byte order, sleds and inlined copies find their functions" {
	for pair in aarch64:aarch64 aarch64_be:aarch64_be armv7a:arm powerpc64le:ppc64le mips:mips \
		mipsel:mipsel mips64:mips64 mips64el:mips64el s390x:s390x riscv32:riscv32 \
		riscv64:riscv64 loongarch64:loongarch64 hexagon:hexagon; do
		target=${pair%:*}-linux
		cross_compile "$target"
		sledmap index "$target"
		equal "$(query ".[] | select(.name == \"$target\") | [.arch, .debug_info] | join(\" \")" binaries)" \
			"${pair#*:} full"
		equal "$(query '.[] | select(.kind == "entry") | "\(.xray_id) \(.name) \(.always_instrument)"' sleds "$target")" \
			$'1 leaf true\n2 forwards false\n3 main false'
		equal "$(query '.[] | "\(.name) \(.line) \(.inlined_copies)"' inlined-away "$target")" "square 4 1"
	done
}

@test "sleds of versions 0 and 1 are read, also through a PIE's relocations" {
	need ld.lld lld
	for placement in -pie -no-pie; do
		compile old "$CLANG" -fuse-ld=lld "$placement" sled_map/absolute_map.S
		sledmap index old
		main=$((0x$(nm old | awk '$3 == "main" { print $1 }')))
		equal "$(query '.[] | "\(.xray_id) \(.name) \(.address) \(.kind) \(.version)"' sleds old)" \
			"$(printf '1 main %#x entry 0\n1 main %#x exit 1' "$main" $((main + 13)))"
	done
}

@test "a map that is not a whole number of sleds, or of an unknown version, is refused" {
	compile app "$CLANG" "${XRAY[@]}" sled_map/freestanding.c
	objcopy --dump-section xray_instr_map=map app
	head -c -8 map >short
	objcopy --update-section xray_instr_map=short app cut
	refuses 3 "not a whole number of 32-byte sleds" index cut
	printf '\x09' | dd of=map bs=1 seek=18 conv=notrunc status=none
	objcopy --update-section xray_instr_map=map app future
	refuses 3 "sled 0 has the unknown version 9" index future
	[[ ! -e .sledmap ]]
}
