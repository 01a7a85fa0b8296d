#!/usr/bin/env bats
# The field `reach`, its filter, and `never-ran --groups`.

load ../helpers

# build COMPILER FLAG...: the program and its library.
build() {
	compile libreach.so "$1" -O2 -g -shared -fPIC reach/library.c
	compile app "$1" -O2 -g "${@:2}" reach/app.c "$PWD/libreach.so"
}

recorded() {
	build gcc
	sledmap record -- ./app
}

# reached REACH [ARGUMENT...]
reached() {
	query '[.[].name] | sort | join(" ")' functions --reach "$@"
}

# group ROOT FILTER [ARGUMENT...]
group() {
	query ".[] | select(.root == \"$1\") | $2" never-ran --groups "${@:3}"
}

has_each_reach() {
	rm -rf .sledmap
	sledmap index app libreach.so
	equal "$(reached called app libreach.so)" "audit behind_called behind_constructor early library_called library_greet main report report_row report_title shared_helper"
	equal "$(reached pointer app libreach.so)" "behind_handler library_by_pointer library_slot_one library_slot_two on_start on_stop sort_key"
	equal "$(reached exported app libreach.so)" "behind_export library_unused"
	equal "$(reached "$1" app libreach.so)" "dead_first dead_second inlined_in_orphan library_hidden orphan ping pong"
}

@test "each function has its reach, without a run, from gcc and clang" {
	build gcc
	has_each_reach unreachable
	build "$CLANG" -fuse-ld=lld -Wl,--pack-dyn-relocs=relr -fno-plt
	has_each_reach unreachable
}

@test "a program at a fixed address, and one for AArch64, leave only tables in doubt" {
	build gcc -fno-pie -no-pie
	has_each_reach unreachable,unknown
	contains "$(reached unreachable app)" "orphan ping pong"
	need aarch64-linux-gnu-gcc gcc-aarch64-linux-gnu
	build aarch64-linux-gnu-gcc
	rm -r .sledmap
	sledmap index app libreach.so
	equal "$(reached unreachable app libreach.so)" "inlined_in_orphan library_hidden orphan ping pong"
	contains "$(reached pointer app libreach.so)" "library_by_pointer library_slot_one"
}

@test "a library alone has only its exports" {
	build gcc
	sledmap index libreach.so
	equal "$(reached called,pointer)" ""
	equal "$(reached unreachable)" library_hidden
}

@test "code that ran is a place to start from" {
	build gcc
	sledmap record -- ./app
	equal "$(reached called libreach.so)" library_greet
}

@test "a table that is used without its address being named is never unreachable" {
	local flags
	for flags in gcc 'gcc -fno-pie -no-pie' 'gcc -mcmodel=large' "$CLANG" "$CLANG -fno-pie -no-pie"; do
		# shellcheck disable=SC2086 # several words
		compile hidden $flags -O2 -g reach/hidden.c
		equal "$(./hidden | sort -u | wc -l)" 12
		rm -rf .sledmap
		sledmap index hidden
		equal "$flags: $(reached unreachable)" "$flags: unused"
	done
}

@test "what the index cannot show gives null" {
	build gcc -g0
	sledmap index app
	equal "$(query '.[] | select(.name == "orphan").reach' functions)" null
	equal "$(reached unreachable)" ""
}

@test "an index of the first release gives null, even for what ran" {
	mkdir .sledmap
	mdb_load -f "$ROOT/tests/formats/1.dump" .sledmap
	equal "$(query '[.[].reach] | unique | tojson' functions)" '[null]'
}

@test "--reach refuses an unknown word" {
	refuses 2 "'dead' is not a reach" never-ran --reach called,dead
}

@test "a group is a root and all that only it leads to, through tables too" {
	recorded
	equal "$(group report '[.functions, .data, .reach, .count, .lines] | tojson')" \
		'[["report","report_row","report_title","sort_key"],["report_hooks"],"called",4,11]'
	equal "$(group shared_helper '[.functions[], .referrers[].name] | join(" ")')" "shared_helper report audit"
	equal "$(query '.[] | select(.functions | index("ping")) | .functions | sort | join(" ")' never-ran --groups)" "ping pong"
}

@test "every function is in one group, and the largest comes first" {
	recorded
	equal "$(query '[.[].functions[]] | sort | join(" ")' never-ran --groups)" \
		"$(query '[.[].name] | sort | join(" ")' never-ran)"
	equal "$(query '[.[].size] | . == (sort | reverse)' never-ran --groups)" true
	equal "$(group on_stop .size)" "$(query '[.[].size] | add' never-ran --name on_stop --name behind_handler)"
}

@test "inlined code counts once: in its host's group, or else in its own" {
	recorded
	equal "$(group orphan .size)" "$(query '.[0].size' never-ran --name orphan)"
	equal "$(group inlined_in_orphan .size --name inlined_in_orphan)" \
		"$(query '.[0].size' inlined-away --sites --name inlined_in_orphan)"
}

@test "a group names the places that refer to its root" {
	recorded
	places() {
		group "$1" '[.referrers[] | "\(.kind) \(.name) \(.line) \(.binary)"] | join(", ")'
	}
	equal "$(places report)" "call main 54 app"
	equal "$(places on_stop)" "table handlers [slot 1] 30 app"
	equal "$(places library_by_pointer)" "address main 60 app, export null null libreach.so"
	equal "$(places orphan)" ""
}

@test "what an ignored function uses stays out of other groups" {
	recorded
	echo audit >.sledmapignore
	equal "$(group shared_helper '.functions | join(" ")')" shared_helper
	equal "$(group audit .root)" ""
}

@test "a call that was folded away makes the reach null, and keeps its function out of a group" {
	compile folded gcc -O2 -g reach/folded.c
	sledmap index folded
	equal "$(reached unknown)" square
	equal "$(reached unreachable)" "cube orphan trace_value"
	sledmap record -- ./folded
	equal "$(group orphan '.functions | join(" ")')" "orphan cube"
	equal "$(group trace_value '[.referrers[] | "\(.kind) \(.name) \(.line)"] | join(", ")')" \
		"call orphan 15, source main 22"
}

@test "Go has a reach, and no method that the runtime could call is unreachable" {
	need go golang-go
	cp "$FIXTURES/reach/methods.go" .
	GOCACHE=$FIXTURE_CACHE/go go build -o app methods.go
	sledmap index app
	equal "$(reached unreachable --all)" main.orphan
	equal "$(query '[.[].reach] | join(" ")' functions --name main.inTable --name main.rare)" "pointer called"
}

@test "a group's definitions can be deleted by their lines, and a template that ran is not among them" {
	cat >main.cc <<-'END'
		#include <cstdio>
		template <class T> void show(T x)
		{
			std::printf("%g\n", (double)x);
		}
		template <class T>
		void tell(T x)
		{
			std::printf("%d\n", (int)x);
		}
		void
		rare(int n)
		{
			show(n * 0.5);
			tell(n);
		}
		int main(int argc, char **) { show(argc); }
	END
	g++ -O2 -g main.cc -o app
	sledmap record ./app
	equal "$(group 'rare(int)' '[.count, .lines] | tojson')" "[3,11]"
	sed -i "$(group 'rare(int)' '.definitions[] | "\(.first_line),\(.last_line)d"')" main.cc
	equal "$(wc -l <main.cc)" 6
	g++ main.cc -o app
}

@test "a derive has no lines to delete, and the table names a user in the project" {
	need_rust
	cat >main.rs <<-'END'
		#[derive(Debug)]
		enum Mode {
		    Fast,
		    Slow(usize),
		}
		fn is_letter(byte: u8) -> bool { byte.is_ascii_alphabetic() }
		#[inline(never)] fn rare(word: &str) { println!("{}", word.bytes().any(is_letter)); }
		#[no_mangle] pub fn other(word: &str) -> bool { word.bytes().all(is_letter) }
		fn main() {
		    let count = std::env::args().count();
		    let mode = if count > 2 { Mode::Slow(count) } else { Mode::Fast };
		    if count > 5 { eprintln!("{mode:?}"); }
		    if let Some(word) = std::env::args().nth(1) { rare(&word); }
		}
	END
	rustc -O -g -Awarnings main.rs
	sledmap record ./main
	equal "$(query 'map(select(.line == 1) | [.lines, .definitions]) | tojson' never-ran --groups)" "[[null,[]]]"
	contains "$(sledmap never-ran --groups)" "main::rare at main.rs:7 and"
}

@test "calls of a member that gcc merged are all among its referrers" {
	cat >main.cc <<-'END'
		#include <cstdio>
		struct Pen { void width(int); };
		__attribute__((noinline)) void Pen::width(int width) { std::printf("%d\n", width); }
		int main(int argc, char **argv)
		{
			Pen pen;
			if (argc > 1 && argv[1][0] == 'a')
				pen.width(7);
			else if (argc > 1 && argv[1][0] == 'b')
				pen.width(7);
		}
	END
	g++ -O2 -g main.cc -o app
	sledmap record ./app
	equal "$(group 'Pen::width(int)' '[.referrers[].line] | unique | tojson')" "[8,10]"
}

@test "a definition starts at its return type, and one that shares a line has no range" {
	cat >main.cc <<-'END'
		#include <cstdio>
		typedef int VALUE;
		VALUE
		whole(int x)
		{
			return std::printf("%d", x);
		}
		struct One { __attribute__((used)) int crowded() { return std::puts("a"); } };
		#ifdef __GNUC__
		__attribute__((cold))
		#endif
		int split() { return std::puts("b"); }
		int main(int argc, char **)
		{
			auto later = [](int x) { return std::printf("%x", x); };
			return argc > 5 ? later(argc) : 0;
		}
	END
	g++ -g main.cc -o app
	sledmap record ./app
	equal "$(query '[length, [.[].definitions[] | .name, .first_line, .last_line]] | tojson' never-ran --groups)" \
		'[4,["whole(int)",3,7]]'
}

@test "Rust: a head may start on the line before its fn" {
	need_rust
	printf 'unsafe extern "C"\nfn rare() { println!("rare"); }\n' >main.rs
	echo 'fn main() { if std::env::args().count() > 5 { unsafe { rare() } } }' >>main.rs
	rustc -g main.rs
	sledmap record ./main
	equal "$(query 'map([.reach, .definitions[0].first_line]) | tojson' never-ran --groups)" '[["called",1]]'
}

# delete_unreferenced FILE: deletes the definitions of the groups that nothing refers to.
delete_unreferenced() {
	sed -i "$(query '.[] | select(.referrers == []) | .definitions[] | "\(.first_line),\(.last_line)d"' \
		never-ran --groups)" "$1"
}

@test "a definition has its requires-clauses" {
	cat >main.cc <<-'END'
		#include <concepts>
		template <class T>
		requires (sizeof(T) > 1) && std::integral<T>
		T bracketed(T x) { return x + 1; }
		template <class T>
		requires requires(T t) { t + 1; } || requires { typename T::type; }
		[[nodiscard]] T leading(T x) { return x + 2; }
		template <class T>
		T trailing(T x) requires requires { x + 1; }
		{ return x + 3; }
		template <class T>
		T compound(T x) requires requires (T t) { { t + 1 } -> std::integral; }
		{ return x + 4; }
		template <class T>
		T sized(T x) requires (sizeof(T) > 1)
		{ return x + 5; }
		int rare(int x) { return bracketed(x) + leading(x) + trailing(x) + compound(x) + sized(x); }
		int main() {}
	END
	g++ -std=c++20 -g main.cc -o app
	sledmap record ./app
	delete_unreferenced main.cc
	equal "$(cat main.cc)" $'#include <concepts>\nint main() {}'
}

@test "what only the compiler evaluates is a referrer" {
	cat >main.cc <<-'END'
		#define CHECK(x) static_assert(x, "")
		template <class T> constexpr T asserted(T x) { return x; }
		template <class T> constexpr T checked(T x) { return x; }
		template <class T> constexpr T folded(T x) { return x; }
		template <class T> constexpr T counted(T x) { return x; }
		template <class T> constexpr T sized(T x) { return x; }
		template <class T> T typed(T x) { return x; }
		template <class T> T returned(T x) { return x; }
		constexpr int overloaded(int x) { return x; }
		constexpr int overloaded(int x, int y) { return x + y; }
		struct Pen {
			static constexpr int width(int x) { return x; }
			int ink[sized(2)];
			int spare;
		};
		int spare(int x) { return x; }
		static_assert(asserted(1) && overloaded(1) && Pen::width(1));
		CHECK(checked(1));
		enum { COUNT = counted(1) };
		using Type = decltype(typed(1));
		auto declared() -> decltype(returned(1));
		int rare(int x)
		{
			return asserted(x) + asserted(1L * x) + checked(x) + folded(x) + folded(1L * x) + counted(x) +
				sized(x) + typed(x) + returned(x) + overloaded(x) + Pen::width(x) + spare(x);
		}
		int main() { constexpr int zero = folded(0); return zero; }
	END
	g++ -g main.cc -o app
	sledmap record ./app
	equal "$(group 'rare(int)' '.functions | join(" ")')" "rare(int) spare(int)"
	delete_unreferenced main.cc
	g++ main.cc -o app
}

@test "Rust: a definition has its attributes and doc comments" {
	need_rust
	cat >main.rs <<-'END'
		//! Kept.
		/// Gone,
		/// all of it.
		#[no_mangle]
		pub fn rare() { helper(); Pen.draw() }
		/** Gone
		 too. */
		#[cfg_attr(all(),
		    inline(never))]
		/// And this.
		fn helper() { println!("rare"); }
		struct Pen;
		impl Pen {
		    #[inline(never)]
		    pub(crate) fn draw(&self) { println!("drawn"); }
		}
		fn main() { if std::env::args().count() > 5 { rare() } }
	END
	rustc -g main.rs
	sledmap record ./main
	sed -i "$(group rare '.definitions[] | "\(.first_line),\(.last_line)d"')" main.rs
	equal "$(sed '$d' main.rs)" $'//! Kept.\nstruct Pen;\nimpl Pen {\n}'
}

@test "groups warn that their lines are those of a file that has been edited since" {
	cp "$FIXTURES"/demo/*.[ch] .
	gcc -O2 -g main.c stock.c -o stock
	sledmap record -- ./stock
	touch stock.c
	lacks "$(sledmap never-ran --groups 2>&1)" warning
	sed -i 13,16d stock.c
	contains "$(sledmap never-ran --groups --format json 2>&1)" "warning: stock.c was edited after the build"
}

@test "a closure that only a library calls is used by the function that it is written in" {
	need_rust
	cat >lazy.rs <<-'END'
		fn main() {
		    let first = std::env::args().next().unwrap_or_else(|| String::from("none"));
		    println!("{first}");
		}
	END
	rustc -g lazy.rs
	sledmap record -- ./lazy
	contains "$(sledmap never-ran --groups)" " lazy::main at lazy.rs:2"
}

@test "a referrer that several binaries have is one place to edit" {
	printf '%s\n' 'int count;' 'static void rare(void) { count++; }' 'void api(int n) { if (n > 1) rare(); }' >api.c
	echo 'void api(int); int main(int argc, char **argv) { api(argc * FACTOR); }' >test.c
	gcc -g -DFACTOR=0 test.c api.c -o first
	gcc -g -DFACTOR=1 test.c api.c -o second
	sledmap record -- sh -c './first; ./second'
	equal "$(query '.[].referrers[] | "\(.name) \(.line)"' never-ran --groups)" "api 3"
}
