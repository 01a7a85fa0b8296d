#!/usr/bin/env bats
# Source is found, named and filtered as its user knows it, however the build was laid out.

load ../helpers

# A project whose headers hold only macros, so that the debug info does not name them.
write_project() {
	mkdir -p tree/app/src tree/include tree/obj-x/src
	echo '#define START 0' >tree/obj-x/config.h
	echo '#define TWICE(x) (2 * (x))' >tree/include/twice.h
	echo 'static inline int half(int x) { return x / 2; }' >tree/app/src/half.h
	cat >tree/app/src/main.c <<-'END'
		#include "config.h"
		#include "half.h"
		#include "twice.h"
		int spare(int x) { return TWICE(x); }
		int main(int count, char **words) { return half(count) + START; }
	END
}

@test "headers are found in a separate build directory, and beside the project" {
	write_project
	cd tree/obj-x/src
	gcc -O2 -g -I.. -I../../include ../../app/src/main.c -o app
	lacks "$(sledmap index app 2>&1)" "not found"
	rm -r .sledmap ../config.h
	contains "$(sledmap index app 2>&1)" "1 source file not found, such as config.h"
}

@test "a generated header is that of the binary's own build, wherever in it" {
	write_project
	rm tree/obj-x/config.h
	local top=$PWD build
	for build in tree/app/debug tree/app/release elsewhere; do
		mkdir -p "$build/private"
		touch "$build/CMakeCache.txt"
		echo '#define START 0' >"$build/private/config.h"
		(cd "$build" && gcc -O2 -g -Iprivate "-I$top/tree/include" "$top/tree/app/src/main.c" -o app)
		lacks "$(sledmap index "$build/app" 2>&1)" "not found"
	done
}

@test "a distribution's prefix map leaves paths that start from the top of the project" {
	write_project
	local top=$PWD/tree compiler
	for compiler in gcc "gcc -gdwarf-4" "$CLANG" "$CLANG -gdwarf-4"; do
		(cd tree/obj-x/src && $compiler -O0 -g "-ffile-prefix-map=$top=." -I.. "-I$top/include" \
			"$top/app/src/main.c" -o "$top/app.bin")
		sledmap index tree/app.bin
		equal "$compiler: $(query '[.[].file] | unique | join(" ")' functions tree/app.bin)" \
			"$compiler: app/src/half.h app/src/main.c"
	done
	(cd tree/app/src && gcc -O0 -g "-ffile-prefix-map=$top=." -I../../obj-x -I../../include ./main.c -o "$top/app.bin")
	sledmap index tree/app.bin
	equal "$(query '[.[].file] | unique | join(" ")' functions tree/app.bin)" "app/src/half.h app/src/main.c"
}

@test "from a build directory, a table names source from there, and --file takes that name" {
	write_project
	cd tree/obj-x
	gcc -O2 -g -I. -I../include ../app/src/main.c -o app
	sledmap index app
	contains "$(sledmap functions --name spare)" " ../app/src/main.c:4 "
	equal "$(query '.[].name' functions --file ../app/src/half.h)" half
	equal "$(query '.[].name' functions --file ./app/ --exclude ./main.c)" half
}

@test "a filter that matches nothing says so, and what was probably meant" {
	write_project
	gcc -O2 -g -Itree/obj-x -Itree/include tree/app/src/main.c -o app
	sledmap index app
	contains "$(sledmap never-ran --file mian.c 2>&1)" "--file mian.c matches no source file of the selected binaries. Did you mean main.c?"
	contains "$(sledmap lines --file half.h --file lib/core/main.c 2>&1)" "Did you mean main.c?"
	contains "$(sledmap coverage --file src 2>&1)" "Did you mean src/?"
	contains "$(sledmap functions --name sprae 2>&1)" "--name matches no function"
	contains "$(sledmap functions --crate shop 2>&1)" "--crate names no crate"
	lacks "$(sledmap functions --name spare --file half.h 2>&1)" warning
}

@test "source is read alike whichever way its lines end" {
	local ending
	for ending in '\n' '\r\n' '\r'; do
		printf "%s$ending" 'int puts(const char *);' 'int main(int count, char **words)' '{' \
			'if (count > 1)' 'puts("some"); // LCOV_EXCL_LINE' 'if (count > 2)' 'puts("many");' '}' >main.c
		gcc -O0 -g main.c -o app
		sledmap record ./app
		equal "$(query '.[].line' lines --status never-ran)" 7
	done
}

@test "a function whose prototype is in a precompiled header is placed at its definition" {
	mkdir src
	printf '%s\n' 'int run(int);' '#define API(name) int name(int)' 'API(first);' 'int second(int);' >src/api.h
	printf '#pragma GCC system_header\n#include "api.h"\n' >src/all.h
	cat >src/main.c <<-'END'
		int printf(const char *, ...);
		static inline int scale(int x) { return x * 7; }
		int run(int x)
		{
			return printf("%d\n", scale(2)) < x;
		}
		static inline int shift(int x) { return x + 9; }
		static inline int negate(int x) { return -x; }
		int first(int x) { return printf("%d\n", shift(2)) < x; }
		#ifndef _WIN32
		int second(int x) { return printf("%d\n", negate(2)) < x; }
		#else
		int second(int x) { return 0; }
		#endif
		int main(int count, char **words) { return run(count) + first(count) + second(count); }
	END
	local compiler
	for compiler in "gcc -O0" "gcc -O2 -flto" "gcc -O2"; do
		$compiler -g -x c-header -include src/all.h -c /dev/null -o src/all.h.gch
		$compiler -g -include src/all.h src/main.c -o app
		rm -rf .sledmap
		sledmap record ./app
		equal "$compiler: $(query '.[] | "\(.file | sub(".*/"; "")):\(.line)"' functions --name run)" "$compiler: main.c:3"
		equal "$(query length never-ran)" 0
	done
	rm -r .sledmap
	mkdir elsewhere && mv src elsewhere
	sledmap record ./app
	sledmap index --source-dir elsewhere app
	equal "$(query '.[].doubt' functions --name scale)" vanished
}

@test "under LTO, a header that was not found may call what seems unused" {
	mkdir -p deep/project generated
	echo '#define SCALED(x) scale(x)' >generated/scaled.h
	cd deep/project
	cat >main.c <<-'END'
		#include "scaled.h"
		int printf(const char *, ...);
		static inline int scale(int x) { return x * 7; }
		int main(void) { return printf("%d\n", SCALED(2)) < 0; }
	END
	gcc -O2 -g -flto -I../../generated main.c -o app
	rm -r ../../generated
	sledmap record ./app
	equal "$(query '.[].doubt' functions --name scale)" no-source
}

@test "a function that a macro renames ran, and an attribute that only forbids leaves -O0 exact" {
	cat >main.c <<-'END'
		#define NO_TAIL_CALL __attribute__((optimize("no-optimize-sibling-calls")))
		#define yyalloc own_alloc
		#define yyfree own_free
		int printf(const char *, ...);
		void yyalloc(int size) { printf("alloc %d\n", size); }
		void yyfree(int size) { printf("free\n"); }
		#include "odd.icc"
		int main(int count, char **words) { yyalloc(count); yyfree(count); return count > 3 && is_odd(count); }
	END
	echo 'int is_odd(int number) { return number % 2; }' >odd.icc
	gcc -O2 -g main.c -o app
	sledmap record ./app
	equal "$(query 'map(.status) | join(" ")' functions --name 'own_*')" "ran ran"
	gcc -O0 -g main.c -o app
	sledmap record ./app
	equal "$(query '.[].name' never-ran)" is_odd
	lacks "$(sledmap index app 2>&1)" "source file"
}

@test "a function may have been called by the name of its asm label" {
	cat >main.c <<-'END'
		int scale(int x) __asm__("scale_v2");
		int scale(int x) { return x * 21; }
		int scale_v2(int);
		int main(void) { return scale_v2(3) != 63; }
	END
	local compiler
	for compiler in "$CLANG -O2" "gcc -O2 -flto"; do
		$compiler -g main.c -o app
		sledmap record ./app
		equal "$compiler: $(query length never-ran)" "$compiler: 0"
	done
}

@test "a throw under an #if may not have been compiled" {
	cat >main.cc <<-'END'
		int level;
		static int scale(int x) {
		#ifdef STRICT
			level++;
			throw x;
		#endif
			return x * 21;
		}
		static int outer(int x) { return scale(x); }
		int unused(int x) { return outer(x) + 1; }
		int main() { return outer(3) != 63; }
	END
	local compiler
	for compiler in "$CLANG" gcc; do
		$compiler -O2 -g main.cc -o app
		sledmap record ./app
		equal "$compiler: $(query '.[].name' never-ran)" "$compiler: unused(int)"
	done
}

@test "a statement after an #endif is certain, unless an #if has cut another from its head" {
	cat >main.c <<-'END'
		#include <stdio.h>
		static int after(int x) { return x * 21; }
		static int behind(int x) { return x * 23; }
		__attribute__((noinline)) int whole(int x) {
			if (x > 5) {
		#ifdef QUIET
				x++;
		#endif
				puts("large");
				return after(3);
			}
			return 0;
		}
		__attribute__((noinline)) int split(int x) {
			if (x > 5)
		#ifdef QUIET
				x++;
		#else
				puts("large");
		#endif
			return behind(3);
		}
		int main(int argc, char **argv) { return whole(argc) + split(argc) != 69; }
	END
	gcc -O2 -g main.c -o app
	sledmap record ./app
	equal "$(query '.[].name' never-ran)" after
}

@test "source from the second of the link is not taken as edited when the binary is in a tarball" {
	echo 'int main(void) { return 0; }' >main.c
	gcc -g main.c -o app
	touch -d '2026-01-01 00:00:00.2' main.c
	touch -d '2026-01-01 00:00:00.8' app
	tar cf app.tar app
	lacks "$(sledmap index app.tar 2>&1)" edited
	touch -d '2026-01-01 00:00:01' main.c
	contains "$(sledmap --db other index app.tar 2>&1)" edited
}

@test "a function of two builds is shown where the newer one has it" {
	echo 'int main(void) { return 0; }' >main.c
	gcc -g main.c -o first
	sledmap record ./first
	sed -i '1s,^,\n,' main.c
	gcc -g main.c -o second
	sledmap record ./second
	equal "$(query '.[].line' functions first second)" 2
}

@test "a call under an #if proves nothing of a copy that was compiled without it" {
	cat >step.h <<-'END'
		#include <stdio.h>
		static inline int scale(int x) { return x * 21; }
		static inline int step(int x) {
		#ifdef TRACE
			printf("step %d\n", x);
			puts("once more");
		#endif
			return scale(3);
		}
	END
	printf '#define TRACE\n#include "step.h"\nint traced(int x) { return step(x) + scale(x); }\n' >traced.c
	printf '#include "step.h"\nint main(int argc, char **argv) { return step(argc) != 63; }\n' >main.c
	$CLANG -O2 -g main.c traced.c -o app
	sledmap record ./app
	equal "$(query '.[].name' never-ran)" traced
}

@test "nothing is read from the flow of a function whose braces depend on an #if" {
	cat >main.c <<-'END'
		#include <stdio.h>
		static int scale(int x) { return x * 21; }
		__attribute__((noinline)) int work(int x) {
		#ifdef ALWAYS
			{
		#else
			if (x > 7) {
		#endif
				printf("%d\n", x);
				puts("large");
			}
			return scale(3);
		}
		int main(int argc, char **argv) { return work(argc) != 63; }
	END
	sed 's/^#else/#endif\n#ifndef ALWAYS/' main.c >unpaired.c
	sed 's/if (x > 7) {/if (x < 7) { return scale(3);/; /^\s*return scale/s/scale(3)/0/' main.c >inner.c
	local file
	for file in main.c unpaired.c inner.c; do
		gcc -O2 -g $file -o app
		sledmap record ./app
		equal "$file: $(query length never-ran)" "$file: 0"
	done
}

@test "a tool finds the headers of the library beside it" {
	mkdir -p project/{lib,tool}
	echo 'typedef int level;' >project/lib/api.h
	echo '#define UNUSED(name) (void)name' >project/lib/internal.h
	printf '%s\n' '#include "api.h"' '#include "internal.h"' 'level depth;' 'void rare(void) { depth++; }' \
		'int main(int argc, char **argv) { UNUSED(argv); if (argc > 1) rare(); }' >project/tool/main.c
	mkdir build
	(cd build && gcc -O2 -g "-I$OLDPWD/project/lib" "$OLDPWD/project/tool/main.c" -o tool)
	run -0 sledmap record build/tool
	lacks "$output" "not found"
	equal "$(query '.[].name' never-ran)" rare
}

@test "the trial programs of CMake and Meson are not part of a build, and git ignores the store" {
	git init -q
	mkdir -p build/{CMakeFiles/CompilerIdC,meson-private}
	echo 'int main(void) { return STATUS; }' >main.c
	gcc -DSTATUS=0 main.c -o build/app
	gcc -DSTATUS=1 main.c -o build/CMakeFiles/CompilerIdC/a.out
	gcc -DSTATUS=2 main.c -o build/meson-private/sanitycheckc.exe
	sledmap index build
	equal "$(query '.[].name' binaries)" app
	lacks "$(git status --short)" .sledmap
}

@test "libtool's wrapper and .la file stand for their binaries" {
	need libtool libtool-bin
	echo 'int count; void used(void) {} void unused(void) { count++; }' >api.c
	echo 'void used(void); int main(void) { used(); }' >main.c
	libtool --tag=CC --mode=compile gcc -g -shared -c api.c
	libtool --tag=CC --mode=link gcc -shared api.lo -rpath /opt/lib -o libapi.la
	libtool --tag=CC --mode=link gcc -g main.c libapi.la -o app
	sledmap index app libapi.la
	sledmap record ./app
	equal "$(query 'map("\(.name) \(.status)") | sort | join(", ")' functions app libapi.la)" \
		"main ran, unused never-ran, used ran"
}
