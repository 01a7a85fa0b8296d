#!/usr/bin/env bats
# One place in the source may stand for several calls, and a macro for one that no text shows.

load ../helpers

SPELLED=$FIXTURES/proof/spelled

# expect_nothing_dead COMPILER ARGUMENT...: functions named ran_ are listed, and none is never-ran.
expect_nothing_dead() {
	rm -rf .sledmap
	"$@" -g -o app
	sledmap record -- ./app
	equal "$*: $(query 'map(select(.name | test("^(int )?(\\w+::)?ran_")).status) | length > 0 and all(. != "never-ran")' functions)" \
		"$*: true"
}

@test "C: pasted names, unread macros, peeled loops and arguments that a test chooses" {
	local file compiler
	for file in "$SPELLED"/*.c; do
		for compiler in gcc "$CLANG"; do
			expect_nothing_dead "$compiler" -O2 "$file"
		done
	done
}

@test "C++: what one instance or overrider left says nothing of another" {
	local file compiler
	for file in "$SPELLED"/*.cc; do
		for compiler in g++ "$CLANGXX"; do
			expect_nothing_dead "$compiler" -O2 -std=c++17 "$file"
		done
	done
}

@test "C++: an alias may hold a lambda, or the length of an array" {
	expect_nothing_dead g++ -O2 -std=c++20 "$SPELLED/aliases.cxx"
}

@test "source of an unusual shape neither crashes nor slows the index" {
	printf '(void)count;\nTRACE\nint later;\n' >statements.inc
	printf '#define TRACE\nint main(int count, char **all)\n{\n#include "statements.inc"\n}\n' >fragment.c
	gcc -g fragment.c -o fragment
	local lambda=1
	for _ in {1..40}; do lambda="[a = $lambda] { return a; }()"; done
	printf '#ifdef UNSET\nint deep() { return %s; }\n#endif\nint main() {}\n' "$lambda" >captures.cc
	g++ -g captures.cc -o captures
	timeout 20 sledmap record -- sh -c './fragment; ./captures'
	equal "$(query 'map(.status) | join(" ")' functions)" "ran ran"
}

@test "nor does Rust with many a keyword in a macro's own syntax" {
	need_rust
	echo "macro_rules! skip { (\$(\$all:tt)*) => {} } fn main() { skip! { $(printf 'if %.0s' {1..32}) } }" >keywords.rs
	rustc -g keywords.rs
	timeout 20 sledmap index keywords
}

@test "Rust: an argument that a macro uses twice, and a guard of two parts" {
	need_rust
	expect_nothing_dead rustc -O "$SPELLED/both_arms.rs"
	expect_nothing_dead rustc -O "$SPELLED/skipped_operand.rs"
}

@test "Rust: what the compiler evaluates for a constant is not dead, even without optimisation" {
	need_rust
	local level
	for level in 3 0; do
		expect_nothing_dead rustc -A warnings -C opt-level=$level "$SPELLED/evaluated.rs"
		equal "$(query '.[].reasons[] | select(.code == "vanished") | .ground' why '*ran_field')" constant
	done
	equal "$(query '.[] | select(.name == "evaluated::unused").status' functions)" never-ran
}

@test "Rust: a type that only its imported variants name" {
	need_rust
	expect_nothing_dead rustc -O "$SPELLED/imported_variants.rs"
}

@test "Rust: a generic function does not look dead while an instance without a record ran" {
	need_rust
	expect_nothing_dead rustc -O "$SPELLED/quiet_clone.rs"
	equal "$(query '.[].reasons[] | select(.code == "vanished") | .ground' why '*ran_copy*')" other-instance
}

@test "gcc: a function that was inlined, though only the command line names it" {
	printf '#include "victim.h"\nint main(void) { return HASH(1); }\n' >defined.c
	cp "$SPELLED/victim.h" .
	expect_nothing_dead gcc -O2 '-DHASH(x)=ran_fold(x)' defined.c
}

@test "a macro that only a library's header uses" {
	need /usr/include/stb/stb_ds.h libstb-dev
	cp "$SPELLED/victim.h" .
	printf '%s\n' '#include "victim.h"' '#define STBDS_FREE(context, p) ran_fold(1)' \
		'#define STBDS_REALLOC(context, p, size) 0' '#include <stb/stb_ds.h>' \
		'int main(void) { static long cells[8]; long *array = cells + 7; arrfree(array); }' >hook.c
	expect_nothing_dead "$CLANG" -O2 -w hook.c
}

@test "a call in a clause of OpenMP" {
	cp "$SPELLED/victim.h" .
	printf '%s\n' '#include "victim.h"' 'int (*volatile kept)(int) = ran_fold;' 'int main(void) {' \
		'#pragma omp parallel num_threads(1 + ran_fold(1))' 'puts("one"); }' >clause.c
	expect_nothing_dead gcc -O2 -fopenmp clause.c
}

@test "a template argument that a default gives is not deduced" {
	printf '%s\n' 'template <class T, class U = int> int ran_add(T a, U b = 0) { return a + b; }' \
		'int plain(long n) { return ran_add(n); }' 'int main() { return plain(0); }' >defaulted.cc
	expect_nothing_dead g++ -O2 -flto defaulted.cc
}

# write_user FILE INCLUDE: a program whose only call of the function is in a macro of that header.
write_user() {
	mkdir -p "$(dirname "$1")"
	{ cat "$SPELLED/victim.h" && printf '#include %s\nint main(void) { return CHOSEN(1); }\n' "$2"; } >"$1"
}

@test "a header is read wherever it lies in the tree, and so are its namesakes" {
	mkdir -p lib/deep/inc include
	cp "$SPELLED/settings.h" lib/deep/inc
	write_user tests/main.c '<settings.h>'
	expect_nothing_dead "$CLANG" -O2 -Ilib/deep/inc tests/main.c
	expect_nothing_dead "$CLANG" -O2 "-ffile-prefix-map=$PWD=." -Ilib/deep/inc tests/main.c
	printf '#include "absent.h"\n#define CHOSEN(x) 0\n' >lib/settings.h
	printf '#define CHOSEN(x) 0\n' >include/settings.h
	expect_nothing_dead "$CLANG" -O2 -Ilib/deep/inc tests/main.c
	rm -r .sledmap
	lacks "$(sledmap index app 2>&1)" "not found"
}

@test "a test that lies deep in its project finds a header that has a name of the system's" {
	mkdir inc
	touch CMakeLists.txt
	cp "$SPELLED/settings.h" inc/error.h
	write_user tests/unit/main.c '"error.h"'
	cd tests/unit
	expect_nothing_dead "$CLANG" -O2 -I../../inc main.c
}

@test "a header is read behind a link, in a hidden directory, and after #include_next" {
	mkdir -p elsewhere project/{.generated,wrap,deep/real}
	cp "$SPELLED/settings.h" elsewhere/linked.h
	cd project
	ln -s ../elsewhere vendor
	ln -s . loop
	cp "$SPELLED/settings.h" .generated/hidden.h
	cp "$SPELLED/settings.h" deep/real/wrapped.h
	echo '#include_next <wrapped.h>' >wrap/wrapped.h
	local header
	for header in '<linked.h>' '<hidden.h>' '"wrap/wrapped.h"'; do
		write_user main.c "$header"
		expect_nothing_dead "$CLANG" -O2 -Ivendor -I.generated -Ideep/real main.c
	done
}

@test "a header in angle brackets may have a name of the system's, or no extension" {
	mkdir -p include/lib
	local header
	for header in error.h lib/Settings; do
		cp "$SPELLED/settings.h" "include/$header"
		write_user main.c "<$header>"
		expect_nothing_dead "$CLANG" -O2 -Iinclude main.c
		rm "include/$header"
	done
}

@test "a neighbour's header does not stand in for one that is missing" {
	mkdir other
	touch CMakeLists.txt
	write_user project/main.c '"settings.h"'
	cp "$SPELLED/settings.h" project
	echo '#define CHOSEN(x) 0' >other/settings.h
	cd project
	"$CLANG" -O2 -g main.c -o app
	rm settings.h
	sledmap record -- ./app
	equal "$(query '.[].status' functions --name ran_fold)" not-seen
}

@test "a pragma optimises a unit that was compiled without -O" {
	printf '%s\n' '#pragma GCC optimize("O3,inline")' 'int ran_square(int x) { return x * x; }' \
		'int main(void) { return ran_square(0); }' >fast.c
	expect_nothing_dead gcc fast.c
}

@test "an importer can fold what a module exports" {
	printf '%s\n' 'export module shapes;' 'export inline int ran_area(int x) { return x * x; }' \
		'export int (*kept)(int) = ran_area;' >shapes.cppm
	printf 'import shapes;\nint main() { return ran_area(0); }\n' >user.cc
	"$CLANGXX" -O2 -g -std=c++20 -c shapes.cppm -fmodule-output=shapes.pcm
	expect_nothing_dead "$CLANGXX" -O2 -std=c++20 -fprebuilt-module-path=. user.cc shapes.o
}

@test "LTO is known though it left no copy, or was linked at another level" {
	cp "$SPELLED/victim.h" victim.c
	printf 'int ran_fold(int);\nint main(int argc, char **argv) {\nran_fold(1);\nif (argc > 5)\nran_fold(argc);\n}\n' >twice.c
	printf 'int ran_fold(int);\nint main(void) { return ran_fold(1); }\n' >once.c
	gcc -O2 -g -flto -c victim.c twice.c
	expect_nothing_dead gcc -O0 -flto victim.o twice.o
	expect_nothing_dead "$CLANG" -O2 -flto=thin -fuse-ld=lld victim.c once.c
	echo 'int plain(void) { return 1; }' >plain.c
	"$CLANG" -O2 -g -c plain.c
	expect_nothing_dead "$CLANG" -O2 -flto=thin -fuse-ld=lld victim.c once.c plain.o
}

@test "a library's header may have run in a user without debug info" {
	sed 's/^int ran_fold/inline &/' "$SPELLED/victim.h" >library.h
	printf '#include "library.h"\nextern int ran_fold(int);\nint greet(void) { return puts("x") < 0; }\n' >library.c
	printf '#include "library.h"\nint greet(void);\nint main(void) { return ran_fold(1) + greet(); }\n' >user.c
	gcc -O2 -g -fPIC -shared library.c -o libgreet.so
	gcc -O2 user.c -L. -lgreet "-Wl,-rpath,$PWD" -o app
	sledmap record -- ./app
	equal "$(query '.[].status' functions --name ran_fold)" maybe-ran
}

@test "Rust: println! and write! are the calls that they stand for" {
	need_rust
	cat >main.rs <<-'END'
		use std::fmt::{self, Display};
		fn rare(count: usize) {
		    println!("{count}");
		}
		struct Count(usize);
		impl Display for Count {
		    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
		        write!(out, "{} in all", self.0)
		    }
		}
		fn main() {
		    let count = std::env::args().count();
		    if count > 5 {
		        rare(count);
		    }
		    if count > 7 {
		        eprintln!("{}", Count(count));
		    }
		    println!("done");
		}
	END
	rustc -O -g main.rs
	sledmap record ./main
	equal "$(query 'map(.line) | join(" ")' never-ran)" "2 7"
}

@test "C: a function may be called class" {
	cat >main.c <<-'END'
		#include <stdio.h>
		char *class(int *n) { return *n > 7 ? "a" : "b"; }
		int rare(int n) { return puts(class(&n)); }
		int main(void) { return 0; }
	END
	$CLANG -O2 -g main.c -o app
	sledmap record ./app
	equal "$(query 'map(.name) | join(" ")' never-ran)" "class rare"
}

@test "Rust: a write! to a sink may leave nothing" {
	need_rust
	cat >main.rs <<-'END'
		use std::io::{self, Write};
		fn ran_scale(x: usize) -> usize { x * 21 }
		fn ran_report(out: &mut dyn Write, count: usize) -> usize {
		    writeln!(out, "count {count}").unwrap();
		    ran_scale(3)
		}
		fn main() {
		    let count = std::env::args().count();
		    if count > 5 {
		        println!("{}", ran_report(&mut io::stdout(), count) + ran_scale(count));
		    }
		    println!("{}", ran_report(&mut io::sink(), count));
		}
	END
	expect_nothing_dead rustc -O main.rs
}

@test "C: a store that gcc keeps only on another path is no witness" {
	cat >main.c <<-'END'
		#include <stdio.h>
		int level;
		static int ran_mark(int x) { level = 78; return x + 77; }
		static int ran_scale(int x) { return x * 21; }
		__attribute__((noinline)) int work(int x)
		{
			int total = 0;
			level = 75;
			if (x > 3)
				for (int i = 0; i < x; i++)
					total += ran_mark(2) + ran_scale(1);
			return total;
		}
		int main(int argc, char **argv) { printf("%d\n", work(argc + 4)); }
	END
	expect_nothing_dead gcc -O1 main.c
}
