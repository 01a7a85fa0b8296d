#!/usr/bin/env bats
# What stands at each sled: bytes, instructions, state, and the jump behind a tail sled.
load ../helpers

# build TARGET [COMPILER [FLAG...]]: indexes the fixture for that architecture, as ./sleds.
build() {
	need ld.lld lld
	compile sleds "${2:-$CLANG}" "--target=$1" "${XRAY[@]}" -fno-xray-link-deps -fuse-ld=lld \
		-nostdlib -static -Wl,-e,leaf "${@:3}" code/sleds.c
	rm -rf .sledmap
	sledmap index sleds 2>said >&2
}

targets() {
	query '.[] | select(.target) | "\(.name)>\(.target)"' sleds | xargs
}

# overwrite ADDRESS BYTES: in ./sleds, where BYTES has printf's escapes.
overwrite() {
	local address offset
	read -r address offset < <(readelf -SW sleds | sed -n 's/.* \.text *PROGBITS *\(\S*\) \(\S*\) .*/\1 \2/p')
	printf '%b' "$2" | dd of=sleds bs=1 seek=$(($1 - 16#$address + 16#$offset)) conv=notrunc status=none
}

@test "x86-64 sleds have their bytes, instructions and tail targets" {
	build x86_64-linux-gnu
	equal "$(query '.[] | select(.name == "leaf") | [.bytes, .state] + .instructions | join("|")' sleds)" \
		"eb09660f1f840000020000|unpatched|jmp .+11|nop word ptr [rax + rax + 0x200]
c32e660f1f840000020000|unpatched|ret|nop word ptr cs:[rax + rax + 0x200]"
	equal "$(targets)" 'jumps>leaf jumps_through_pointer>(indirect)'
}

@test "a patched sled and a damaged one are told from an untouched one" {
	build x86_64-linux-gnu
	local addresses
	mapfile -t addresses < <(query '.[].address' sleds)
	overwrite "${addresses[0]}" '\x41\xba\x01\0\0\0\xe8\0\0\0\0'
	overwrite "${addresses[1]}" '\x06\x06'
	sledmap index sleds
	equal "$(query '.[:3][].state' sleds sleds | xargs)" 'patched unexpected unpatched'
	equal "$(query '.[0].instructions[0]' sleds sleds)" 'mov r10d, 1'
}

@test "an AArch64 tail call has its target, whether its sled is an exit or a tail exit" {
	local compiler
	for compiler in clang-19 clang-22; do
		need $compiler $compiler
		build aarch64-linux-gnu $compiler
		equal "$(query '.[0].instructions | join(";")' sleds)" 'b .+32;nop;nop;nop;nop;nop;nop;nop'
		equal "$(targets)" 'jumps>leaf jumps_through_pointer>(indirect)'
	done
}

@test "sleds of other architectures are decoded where Capstone can" {
	need clang-22 clang-22
	local case
	for case in armv7-linux-gnueabihf=28 mips-linux-gnu=48 mips64el-linux-gnuabi64=64 \
		powerpc64le-linux-gnu=28 s390x-linux-gnu=18; do
		build "${case%=*}" clang-22 -fno-optimize-sibling-calls # a tail call crashes it on POWER
		equal "$case $(query '[.[].state] | unique[]' sleds)" "$case unpatched"
		equal "$(query '.[0] | "\(.bytes | length / 2) \(.instructions[0] | sub(".* "; ""))"' sleds)" \
			"${case#*=} .+${case#*=}"
		contains "$(<said)" 'calls are decoded only for x86-64 and AArch64'
	done
}

@test "without a decoder a sled keeps its bytes and state, and a note says so" {
	need clang-22 clang-22
	local target
	for target in riscv64-linux-gnu riscv32-linux-gnu hexagon-linux-musl loongarch64-linux-gnu; do
		build $target clang-22
		equal "$target $(query '[.[].state] | unique[]' sleds)" "$target unpatched"
	done
	equal "$(query '.[0] | "\(.bytes[:16]) \(.instructions)"' sleds)" '0030005000004003 null'
	contains "$(<said)" 'cannot decode its architecture'
}
