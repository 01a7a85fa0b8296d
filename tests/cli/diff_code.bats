#!/usr/bin/env bats
# What `diff` calls changed, and how it matches functions whose names or files differ.

load ../helpers
load ../releases

CHANGES='map("\(.change) \(.name)") | sort | join(", ")'
EXPECTED="added audit, changed clamp, changed copy_name, changed describe, changed pick"

# releases COMPILER FLAG...: ./v1 and ./v2.
releases() {
	compile v1 "$@" -O2 -DRELEASE=1 releases/server.c
	compile v2 "$@" -O2 -DRELEASE=2 releases/server.c
}

@test "changed lists the functions whose code differs, and none that only moved" {
	local flags
	for flags in "gcc -g" "gcc -g0 -fno-pie -no-pie" "gcc -g -fno-plt -fPIC -shared" "$CLANG -g" \
		"$CLANG -g -fno-pie -no-pie" "$CLANG ${XRAY[*]}"; do
		# shellcheck disable=SC2086 # several words
		releases $flags
		sledmap index v1 v2
		equal "$flags: $(query "$CHANGES" diff v1 v2)" "$flags: $EXPECTED"
	done
	run -1 sledmap diff v1 v2 --change changed --exit-code
}

@test "addresses are masked on AArch64 too" {
	need aarch64-linux-gnu-gcc gcc-aarch64-linux-gnu
	releases "$CLANG" --target=aarch64-linux-gnu -g -fPIC -shared
	sledmap index v1 v2
	equal "$(query "$CHANGES" diff v1 v2)" "$EXPECTED"
}

@test "stripped functions match by content, and by their place when that changed" {
	releases gcc -g -Wl,--build-id=none
	sledmap index v1 v2
	strip -o bare1 v1
	strip -o bare2 v2
	sledmap index bare1 bare2
	local places='map("\(.change) \(.old_address) \(.new_address)") | sort | join(", ")'
	equal "$(query "$places" diff bare1 bare2)" "$(query "$places" diff v1 v2)"
	equal "$(query "$CHANGES" diff bare1 v2)" "$EXPECTED"
	equal "$(query "$CHANGES" diff v1 bare1)" ""
}

@test "functions match across -g and -g0" {
	local compiler
	for compiler in "$CLANGXX" g++; do
		compile with "$compiler" -O2 -g -DINLINE_HELPERS reports/shapes/shapes.cc
		compile without "$compiler" -O2 -g0 -DINLINE_HELPERS reports/shapes/shapes.cc -Wl,--build-id=none
		sledmap index with without
		equal "$compiler: $(query "$CHANGES" diff with without)" "$compiler: "
		contains "$(sledmap diff without with 2>&1)" "not compared, as the two sides differ in debug info"
	done
	compile v1 gcc -O2 -g0 -DRELEASE=1 releases/server.c
	compile v2 gcc -O2 -g -DRELEASE=2 releases/server.c
	sledmap index v1 v2
	equal "$(query "$CHANGES" diff v1 v2)" "$EXPECTED"
}

@test "Rust functions match across the two manglings" {
	need_rust
	local flags=(-O -Z unstable-options reports/ledger/ledger.rs) level
	for level in 2 0; do
		RUSTC_BOOTSTRAP=1 compile legacy rustc "${flags[@]}" -C debuginfo=$level -C symbol-mangling-version=legacy
		RUSTC_BOOTSTRAP=1 compile v0 rustc "${flags[@]}" -C debuginfo=$level -C symbol-mangling-version=v0 --cfg second
		sledmap index legacy v0
		equal "$(query "$CHANGES" diff legacy v0 --change added,removed)" \
			"added ledger::open_books, removed ledger::close_books"
		equal "$(query length diff legacy v0 --name '*balance*' --name '*show*')" 0
	done
}

@test "two packages are compared program by program" {
	local number
	for number in 1 2; do
		mkdir -p root/usr/{bin,lib}
		compile root/usr/bin/stock gcc -O2 -g demo/main.c demo/stock.c
		compile "root/usr/lib/libserver.so.$number" gcc -O2 -g -fPIC -shared -DRELEASE=$number releases/server.c
		split_debug "root/usr/lib/libserver.so.$number" symbols
		make_deb "app$number.deb" root
		make_deb "app$number.ddeb" symbols
		rm -r root symbols
	done
	sledmap index app?.deb
	equal "$(query "$CHANGES" diff app1.deb app2.deb)" "$EXPECTED"
	sledmap index app?.ddeb
	equal "$(query "$CHANGES" diff app1.deb app2.deb)" "$EXPECTED"
	equal "$(query 'map(.binary) | unique | .[]' diff app1.deb app2.deb)" libserver.so.2
}

# release TAG NAME=FILE...: indexes those files, always in ./dist, and packs them as TAG.tar.
release() {
	local each
	rm -rf dist
	mkdir dist
	for each in "${@:2}"; do
		cp "${each#*=}" "dist/${each%=*}"
	done
	tar cf "$1.tar" dist
	sledmap index --tag "$1" dist
}

@test "binaries that changed places are compared by their paths" {
	local places='map("\(.binary) \(.change) \(.name)") | sort | join(", ")'
	echo 'int serve(void) { return 1; } int main(void) { return 1; }' >server.c
	echo 'int ask(void) { return 2; } int main(void) { return 2; }' >client.c
	gcc -g server.c -o server
	gcc -g client.c -o client
	release before a=server b=client
	release after a=client b=server
	local expected="a added ask, a changed main, a removed serve, b added serve, b changed main, b removed ask"
	equal "$(query "$places" diff tag:before tag:after)" "$expected"
	sledmap --db merged merge .sledmap
	equal "$(query "$places" --db merged diff tag:before tag:after)" "$expected"
	sledmap index before.tar after.tar
	equal "$(query "$places" diff before.tar after.tar)" "$expected"
	release renamed c=client d=server
	equal "$(query length diff tag:before tag:renamed)" 0
}

@test "a binary that lies at two paths is compared at the one where it changed" {
	releases gcc -g
	release before a=v1 b=v1
	release after a=v1 b=v2
	equal "$(query "$CHANGES" diff tag:before tag:after)" "$EXPECTED"
	equal "$(query "$CHANGES" diff tag:after tag:before --change changed)" "${EXPECTED#*, }"
}

# in_two_checkouts SOURCE OTHER_SOURCE: ./single, and ./mixed whose second source was compiled
# in another checkout.
in_two_checkouts() {
	local checkout
	for checkout in farm/one farm/two/deeper; do
		mkdir -p "$checkout"
		cp -r "$FIXTURES"/reports/shop/* "$checkout"
		(cd "$checkout" && gcc -g -c "$1" -o first.o && gcc -g -Dmain=second_main -c "$2" -o second.o)
	done
	gcc farm/one/{first,second}.o -o single -Wl,--unresolved-symbols=ignore-all
	gcc farm/one/first.o farm/two/deeper/second.o -o mixed -Wl,--unresolved-symbols=ignore-all
}

are_one_program() {
	sledmap index single mixed
	equal "$(query "$CHANGES" diff single mixed)" ""
	equal "$(query length functions single mixed)" "$(query length functions single)"
	equal "$(query 'map(.binary) | sort | join(" ")' history "$1")" "mixed single"
}

@test "a program compiled in two checkouts has the build root of one, by its sources" {
	in_two_checkouts till.c lib/cart.c
	are_one_program cart_add
}

@test "a program compiled in two checkouts that are gone has the build root of one, by its headers" {
	in_two_checkouts till.c audit.c
	rm -r farm
	are_one_program second_main
}

@test "code that names another variable, field or function has changed, unless that was renamed" {
	cat >main.c <<-'END'
		#include <stdio.h>
		#include <stdlib.h>
		#include <strings.h>
		#include <string.h>
		#define PICK(old, new) __builtin_choose_expr(RELEASE == 1, old, new)
		#if RELEASE == 2
		#define total sum
		long added[9] = { 1 };
		#endif
		struct { long is_admin, is_guest; } user;
		long first, second, total, table[64];
		char pool[16 << 20];
		typedef int order(const void *, const void *);
		long field(void) { return PICK(user.is_admin, user.is_guest); }
		long *variable(void) { return PICK(&first, &second); }
		void stream(char *text) { fputs(text, PICK(stdout, stderr)); }
		void callback(char *rows) { qsort(rows, 9, 8, (order *)PICK(strcmp, strcasecmp)); }
		int limit(int size) { return size > PICK(5, 8) << 20; }
		long renamed(void) { return total; }
		long span(long *at) { return at == table || at == table + 64; }
		int same_limit(int size) { return size > 5 << 20; }
		int main(void) { return 0; }
	END
	local flags release
	for flags in gcc "gcc -fno-pie -no-pie" "$CLANG -fPIC -shared -fvisibility=hidden" "$CLANG -fuse-ld=lld"; do
		for release in 1 2; do
			$flags -O2 -g -DRELEASE=$release main.c -o v$release
		done
		sledmap index v1 v2
		equal "$flags: $(query 'map(.name) | sort | join(" ")' diff v1 v2)" \
			"$flags: callback field limit stream variable"
	done
}

# has_changes NAMES COMPILER...: with each, those functions of main.c change with -DNEW.
has_changes() {
	local flags
	for flags in "${@:2}"; do
		$flags -O2 -g main.c -o v1
		$flags -O2 -g -DNEW main.c -o v2
		sledmap index v1 v2
		equal "$flags: $(query 'map(.name | sub("[(].*"; "")) | sort | join(" ")' diff v1 v2)" "$flags: $1"
	done
}

@test "a pointer past an array is told from one to the next variable by the source" {
	cat >main.c <<-'END'
		#define END (table + 8)
		long before[4] = { 1 };
		#ifdef NEW
		long below[4] = { 1 };
		#endif
		long table[8] = { 1 };
		#ifdef NEW
		long above[4] = { 1 };
		#endif
		long after[4] = { 1 };
		long *end(void) { return table + 8; }
		static inline long *last(void) { return END; }
		int at_end(long *at) { return at == last(); }
		#ifdef NEW
		long *lower(void) { return below; }
		long *upper(void) { return above; }
		long *inner(void) { return above + 2; }
		#else
		long *lower(void) { return before; }
		long *upper(void) { return after; }
		long *inner(void) { return after + 2; }
		#endif
		int main(void) { return 0; }
	END
	has_changes "inner lower upper" gcc "gcc -fno-pie -no-pie" "$CLANG" "$CLANGXX -x c++"
	sed -i 's/^long [a-z]*\[/__thread &/' main.c
	has_changes "inner lower upper" gcc "$CLANG" "gcc -fPIC -shared" "gcc -fPIC -shared -fvisibility=hidden" \
		"gcc -fPIC -shared -ftls-model=initial-exec"
}

write_thread_locals() {
	cat >main.c <<-'END'
		#ifdef NEW
		#define PICK(old, new) new
		__thread long first[5], set[3] = { 1 };
		#else
		#define PICK(old, new) old
		#endif
		__thread __attribute__((visibility("hidden"))) long count, total, rows[9];
		__thread __attribute__((visibility("hidden"))) struct { long low, high; } range;
		#ifdef NEW
		__thread long last[7];
		#endif
		long get(void) { return count; }
		long *address(void) { return &count; }
		long add(long at) { total += at; return rows[at]++ + total; }
		long field(void) { return PICK(range.low, range.high); }
		long variable(void) { return PICK(count, total); }
		long *pointer(void) { return PICK(&count, &total); }
		long far(long *at) { return count + at[PICK(100, 101)]; }
		long constant(long size) { return count * (size + PICK(0x12345, 0x12346)); }
		int main(void) { return 0; }
	END
}

@test "a thread-local variable may move, but another one is a change" {
	write_thread_locals
	has_changes "constant far field pointer variable" gcc "gcc -fPIC" "gcc -static" "$CLANG" \
		"gcc -fPIC -shared -ftls-model=local-dynamic" "$CLANG -fPIC -fuse-ld=lld" "$CLANG -fPIC -shared"
}

@test "a thread-local variable may move on AArch64 too" {
	need aarch64-linux-gnu-gcc gcc-aarch64-linux-gnu
	write_thread_locals
	has_changes "constant far field pointer variable" "$CLANG --target=aarch64-linux-gnu" \
		"$CLANG --target=aarch64-linux-gnu -fPIC"
}

@test "a gate whose --file matches nothing does not pass" {
	releases gcc -g0
	sledmap index v1 v2
	run -3 sledmap diff v1 v2 --file server.c --exit-code
	contains "$output" "--file server.c matches no source file"
}

@test "history keeps a release's tag and place when its unstripped twin is indexed" {
	local release
	for release in 1 2 3 4; do
		echo "int main(void) { return $release; }" >main.c
		gcc -g main.c -o full$release
		strip -o app$release full$release
		sledmap index --tag v$release app$release
	done
	sledmap index full?
	equal "$(query 'map(.tags[]) | join(" ")' history main)" "v1 v2 v3 v4"
}
