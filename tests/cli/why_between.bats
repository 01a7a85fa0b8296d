#!/usr/bin/env bats
# `why --between`: the chains of hidden frames that the code has between two functions.
load ../helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	compile chain "$CLANG" "${XRAY[@]}" -fno-omit-frame-pointer code/chain.c
	sledmap index chain 2>/dev/null
}

chains() {
	query '.[] | [.frames[] | "\(.name):\(.kind)"] | "[" + join(" ") + "]"' why --between "$@"
}

@test "an inlined frame and a tail caller are named, with their lines and the jump" {
	equal "$(chains main leaf)" '[inlined:inlined tail_caller:tail-caller]'
	local lines
	lines=$(grep -n 'return tail_caller(\|return leaf(' "$FIXTURES/code/chain.c" | cut -d: -f1 | tac | xargs)
	equal "$(query '.[0].frames[].line' why --between main leaf | xargs)" "$lines"
	[[ $(query '.[0].frames[1].instruction' why --between main leaf) =~ ^(jmp|b)\  ]]
	contains "$(sledmap why --between main leaf)" 'main > inlined [inlined] > tail_caller [tail-caller] > leaf'
}

@test "each of several chains is a row" {
	equal "$(chains main shared | sort)" '[both:inlined left:inlined]
[both:inlined right:inlined]'
}

@test "a function without a sled is a hidden frame" {
	equal "$(chains main worker)" '[unlogged:no-sled]'
}

@test "either end may be inlined, and a direct call has no frames" {
	equal "$(chains inlined leaf)" '[tail_caller:tail-caller]'
	equal "$(chains main left)" '[both:inlined]'
	equal "$(chains left shared)" '[]'
}

@test "a caller is skipped only when its callee links no frame" {
	[[ $(uname -m) == x86_64 ]] || skip "the flags are for x86-64"
	compile framed "$CLANG" -O2 -g -fno-omit-frame-pointer code/chain.c
	compile frameless "$CLANG" -O2 -g -fno-omit-frame-pointer -momit-leaf-frame-pointer code/chain.c
	sledmap index framed frameless
	equal "$(chains main worker frameless)" '[unlogged:skipped]'
	equal "$(chains main worker framed)" ''
}

@test "no chain, an unknown name and a missing operand are each explained" {
	run -0 sledmap why --between leaf main
	contains "$output" 'no chain of hidden frames leads from leaf to main'
	run -0 sledmap why --between main nonesuch
	contains "$output" 'no function matches nonesuch'
	refuses 2 'needs two functions' why --between main
}

@test "a call through a pointer has candidates: first from the tables that the caller uses" {
	compile dispatch gcc -O2 -g why/dispatch.c
	sledmap index dispatch
	candidates() {
		query '[.[] | "\(.basis) \(.frames[].name) \(.held_by)"] | sort | join(", ")' why --between "$1" leaf dispatch
	}
	equal "$(candidates dispatch)" "pointer also_in_table table [slot 1], pointer in_table table [slot 0]"
	contains "$(candidates call_back)" "pointer stored_elsewhere main"
	lacks "$(candidates call_back)" never_stored
	contains "$(sledmap why --between dispatch leaf dispatch)" "(candidate: through a pointer in table [slot 0])"
}

@test "a pointer that a hidden frame calls has candidates too" {
	cat >main.c <<-'END'
		#define APART __attribute__((noinline))
		int (*volatile method)(int);
		APART int fast(int level) { return level * 3; }
		APART void choose(void) { method = fast; }
		APART int compress(int level) { return method(level + 1); }
		int release(int);
		int main(int argc, char **argv) { choose(); return compress(argc) + release(argc); }
	END
	echo 'int (*hook)(int); int release(int size) { return hook(size); }' >memory.c
	gcc -O2 -g main.c memory.c -o app
	sledmap index app
	equal "$(query '.[] | "\(.basis) \(.frames[].name) \(.held_by)"' why --between main fast app)" \
		"pointer compress choose"
}

@test "a call through a register that was loaded from the GOT is a direct one" {
	need_rust
	[[ $(uname -m) == x86_64 ]] || skip "only x86-64 calls through the GOT"
	compile libregisters.so rustc -g -O --crate-type cdylib why/registers.rs
	contains "$(objdump -d --disassemble=looping libregisters.so)" 'call   *%r'
	sledmap index libregisters.so
	equal "$(query '.[] | "\(.basis) \(.frames[].name)"' why --between looping leaf libregisters.so)" \
		"code registers::middle"
	equal "$(query '[.[].basis] | unique[]' why --between choosing '*leaf' libregisters.so)" pointer
}

@test "the parts of a function that gcc split are one frame" {
	compile split gcc -O2 -g why/split.c
	sledmap index split
	equal "$(chains first checked split)" '[]'
	equal "$(chains checked checked split)" ''
}

@test "a call that left no instruction is found in the source" {
	compile folded "$CLANG" -O2 -g reach/folded.c
	sledmap index folded
	equal "$(query '.[] | "\(.basis) \(.certain) \(.hidden)"' why --between main square folded)" "source true 0"
	contains "$(sledmap why --between main square folded)" "the call at folded.c:23 left no instruction"
	equal "$(query length why --between main cube folded)" 0
}

# bases BINARY CALLER CALLEE...: the basis of the chain to each, or a dash.
bases() {
	local callee
	for callee in "${@:3}"; do
		query '.[0].basis // "-"' why --between "$2" "$callee" "$1" 2>/dev/null
	done | xargs
}

@test "of C++ namesakes, the receiver's type and the number of arguments say which is called" {
	compile shapes "$CLANGXX" -O2 -g why/namesakes.cc
	sledmap index shapes
	local both=(Circle::corners Square::corners)
	equal "$(bases shapes use_field "${both[@]}")" 'source -'
	equal "$(bases shapes use_element "${both[@]}")" '- source'
	equal "$(bases shapes use_shadowed "${both[@]}")" '- source'
	equal "$(bases shapes use_parameter "${both[@]}")" '- source'
	equal "$(bases shapes Square::twice "${both[@]}")" '- source'
	equal "$(bases shapes use_arity 'Circle::scaled(int)' 'Circle::scaled(int, int)')" '- source'
	equal "$(bases shapes use_overload 'Circle::fits(int)' 'Circle::fits(double)')" 'name name'
	equal "$(bases shapes use_nothing "${both[@]}")" 'name -'
}

@test "of Rust namesakes, the type of a result, an element or a payload says which is called" {
	need_rust
	compile libshapes.so rustc -g -O --crate-type cdylib -A warnings why/namesakes.rs
	sledmap index libshapes.so
	local all=(Circle::corners Square::corners Circle::is_empty)
	equal "$(bases libshapes.so use_result "${all[@]}")" 'source - source'
	equal "$(bases libshapes.so use_element "${all[@]}")" '- source -'
	equal "$(bases libshapes.so use_payload "${all[@]}")" '- source -'
}

@test "a chain crosses from a program through its libraries" {
	compile libsecond.so gcc -O2 -g -shared -fPIC -DLIBRARY=2 why/crossing.c
	compile libfirst.so gcc -O2 -g -shared -fPIC -DLIBRARY=1 why/crossing.c
	compile program gcc -O2 -g why/crossing.c -Wl,--no-as-needed "$PWD/libfirst.so" "$PWD/libsecond.so"
	sledmap index --tag all program libfirst.so libsecond.so
	equal "$(chains main in_first tag:all)" '[wrapper:inlined]'
	equal "$(chains main innermost tag:all)" '[wrapper:inlined in_first:tail-caller in_second:tail-caller]'
	equal "$(query '.[] | "\(.certain) \(.binary) \([.frames[].binary][1]) \(.callee_binary)"' \
		why --between main innermost tag:all)" 'true program libfirst.so libsecond.so'
	equal "$(chains main innermost program libsecond.so)" ''
	compile libother.so gcc -O1 -g -shared -fPIC -DLIBRARY=1 why/crossing.c
	sledmap index --tag all libother.so
	equal "$(query '[.[].basis] | unique[]' why --between main innermost tag:all)" symbol
}

@test "where the linker folded two callees, the source says which is called" {
	compile shared "$CLANG" -O2 -g -ffunction-sections -fuse-ld=lld -Wl,--icf=all why/shared_code.c
	sledmap index shared
	equal "$(bases shared calls_first first_leaf second_leaf)" 'code -'
	equal "$(bases shared calls_second first_leaf second_leaf)" '- code'
	mkdir elsewhere
	cp "$FIXTURES/why/shared_code.c" elsewhere
	"$CLANG" -O2 -g -ffunction-sections -fuse-ld=lld -Wl,--icf=all elsewhere/shared_code.c -o sourceless
	rm -r elsewhere
	sledmap index sourceless
	equal "$(bases sourceless calls_first first_leaf second_leaf)" 'folded folded'
}
