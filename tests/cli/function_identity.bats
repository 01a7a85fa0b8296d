#!/usr/bin/env bats
# Which symbols and DIEs the index takes for one function.

load ../helpers

C=(debug_info/first.c debug_info/second.c)
CXX=(debug_info/shapes.cc debug_info/other.cc)

indexed() {
	compile app "$@"
	sledmap index app
}

# described NAME: "FILE:LINE FORM COPIES" for each function of that name.
described() {
	query '.[] | "\(.file // "" | sub(".*/"; "")):\(.line) \(.form) \(.inlined_copies)"' functions app --name "$1"
}

symbols_of() {
	query '.[].symbols | sort | join(" ")' functions app --name "$1"
}

@test "two statics of one name are two functions, and a header's static inline is one" {
	for compiler in "$CLANG" gcc; do
		indexed "$compiler" -O2 -g -ffunction-sections -Wl,--gc-sections "${C[@]}"
		equal "$(described helper)" $'first.c:10 body 0\nsecond.c:5 body 0'
		equal "$(described clamp)" "shared.h:6 body+inlined 3"
	done
}

@test "cold parts, clones and aliases belong to their function" {
	indexed gcc -O3 -g "${C[@]}"
	equal "$(symbols_of check)" "check check.cold verify"
	contains "$(symbols_of scale)" "scale scale.constprop.0"
	cold=0x$(nm app | awk '$3 == "check.cold" { print $1 }')
	equal "$(query '.[-1].name' lookup app "$cold")" check
}

@test "without DWARF, statics stay apart and cold parts still find their function" {
	indexed gcc -O2 "${C[@]}"
	equal "$(described helper)" $':null body null\n:null body null'
	contains "$(symbols_of check)" "check check.cold"
}

@test "the variants of a constructor or destructor are one function, the deleting one too" {
	for compiler in "$CLANGXX" g++; do
		indexed "$compiler" -O2 -g "${CXX[@]}"
		equal "$(symbols_of 'Shape::Shape')" "_ZN5ShapeC1Ei _ZN5ShapeC2Ei"
		equal "$(symbols_of 'Shape::~Shape')" "_ZN5ShapeD0Ev _ZN5ShapeD1Ev _ZN5ShapeD2Ev"
		equal "$(symbols_of 'cipher::RC?')" $'_ZN6cipher3RC2Ev\n_ZN6cipher3RC4Ev'
	done
}

# statuses NAME...: "NAME STATUS" for each function that has one of these names, on one line.
statuses() {
	query '[.[] | "\(.name) \(.status)"] | join(", ")' functions "${@/#/--name=}"
}

@test "the pieces of a coroutine, thunks and parallel regions belong to their function" {
	for build in "$CLANGXX -O0 -g" "$CLANGXX -O2 -g" "g++ -fopenmp -O2 -g" "g++ -fopenmp -O2"; do
		# shellcheck disable=SC2086 # several words
		indexed $build -std=c++20 identity/parts.cc
		equal "$(query '[.[].name | select(test("count|spread|tuned|Both::[~r]"))] | sort | join(" ")' functions app)" \
			"Both::right() Both::~Both() count(int) count_down(int) spread(int) tuned(int)"
	done
}

@test "a resolver that ran does not make the function that it resolves run" {
	for compiler in "$CLANG" gcc; do
		compile app "$compiler" -O2 -g identity/variants.c
		sledmap record -- ./app
		equal "$(statuses 'used*' 'unused*')" "used ran, unused never-ran"
	done
	compile app gcc -O2 -s -rdynamic identity/variants.c
	sledmap record -- ./app
	equal "$(statuses 'chosen*')" "chosen.resolver ran"
}

@test "two definitions of one name are two functions" {
	for compiler in "$CLANG" gcc; do
		compile fast.o "$compiler" -O2 -g -DFAST -c identity/twin.c
		compile app "$compiler" -O2 -g "$PWD/fast.o" identity/twin.c identity/overriding.c
		sledmap record -- ./app
		equal "$(statuses step hook)" "hook ran, step ran, hook never-ran, step never-ran"
	done
}

@test "two sides of an #ifdef stay apart when their binaries are joined" {
	compile fast "$CLANG" -O2 -g -DFAST identity/twin.c identity/overriding.c
	compile slow "$CLANG" -O2 -g -Dslow=fast identity/twin.c identity/overriding.c
	sledmap index fast slow
	equal "$(query '[.[] | .binaries | join("+")] | join(" ")' functions fast slow --name step --name main)" "fast+slow fast slow"
	equal "$(query '[.[].line] | sort | join(" ")' why step fast slow)" "6 21"
	equal "$(query length why main fast slow)" 1
}

@test "a header that is reached through a link is one file" {
	cp "${C[@]/#/$FIXTURES/}" "$FIXTURES/debug_info/shared.h" .
	ln -s . linked
	gcc -O2 -g first.c linked/second.c -o app
	sledmap index app
	equal "$(query '[.[].file] | join(" ")' functions app --name clamp)" "$PWD/shared.h"
}

@test "a static of C keeps its name when clang makes its symbol unique" {
	indexed "$CLANG" -O2 -g -funique-internal-linkage-names "${C[@]}"
	equal "$(query '[.[].name] | join(" ")' functions app --name 'helper*')" "helper helper"
}

@test "Rust's closures stay apart when binaries are joined, and its instances have their arguments" {
	need_rust
	compile one rustc -g identity/closures.rs
	compile two rustc -g -C metadata=other identity/closures.rs
	sledmap record -- ./one
	sledmap record -- ./two
	equal "$(query '[.[] | "\(.status) \(.binaries | length)"] | sort | join(", ")' functions one two --name 'parse::*')" \
		"never-ran 2, ran 2"
	equal "$(query '[.[].name] | join(" ")' never-ran one two --name twice)" "closures::twice::<f64>"
}

@test "C++ functions of internal linkage are told apart, though gcc gives them no linkage name" {
	for compiler in "$CLANGXX" g++; do
		indexed "$compiler" -O2 -g "${CXX[@]}"
		equal "$(described '*Local::run')" $'other.cc:6 body 0\nshapes.cc:35 body 0'
		equal "$(described geometry::area)" $'shapes.h:28 body+inlined 2\nshapes.h:34 inlined-away 1'
		equal "$(described 'main::*operator()*')" "shapes.cc:47 inlined-away 1"
		equal "$(described twice)" $'shapes.h:20 body 0\nshapes.h:20 body 0'
	done
}

@test "LTO does not split or join functions" {
	need ld.lld lld
	for build in "$CLANG -flto -fuse-ld=lld" "$CLANG -flto=thin -fuse-ld=lld" "gcc -flto -fno-ipa-icf"; do
		# shellcheck disable=SC2086 # several words
		indexed $build -O2 -g "${C[@]}"
		equal "$(described helper)" $'first.c:10 body 0\nsecond.c:5 body 0'
		equal "$(described clamp)" "shared.h:6 body+inlined 3"
		[[ $(described second_entry) == "second.c:10 "*"inlined"*" 1" ]]
	done
}

@test "what --gc-sections discarded is listed, and has no copy or line, with any linker" {
	need ld.lld lld
	for linker in bfd gold lld; do
		for version in 4 5; do
			compile first.o "$CLANG" -O2 "-gdwarf-$version" -ffunction-sections -c "${C[0]}"
			compile second.o "$CLANG" -O2 "-gdwarf-$version" -ffunction-sections -c "${C[1]}"
			"$CLANG" -pie "-fuse-ld=$linker" -Wl,--gc-sections first.o second.o -o app
			sledmap index app
			equal "$(described unreferenced)" "first.c:42 discarded 0"
			equal "$(described clamp)" "shared.h:6 body+inlined 3"
			start=$(query '.[0].address' functions app --all --name _start)
			equal "$(query '.[] | [.name, .line] | tostring' lookup app "$start")" '["_start",null]'
		done
	done
}

@test "a function with a record and no code is listed, counted and explained" {
	for compiler in "$CLANG" gcc; do
		indexed "$compiler" -O2 -g -ffunction-sections -Wl,--gc-sections identity/codeless.c
		equal "$(described dropped)" "codeless.c:9 discarded 0"
		contains "$(query '[.[].name] | join(" ")' inlined-away app)" only_in_dropped
		contains "$(sledmap why dropped app)" "the linker dropped it"
	done
	contains "$(sledmap why folded_away app)" "left no instruction of it"
	equal "$(query '.[0].functions' coverage app)" 4
}

@test "assembly needs no size and no type, its tables are no functions, and it spoils nothing" {
	for debug in -g -g0; do
		compile assembly.o gcc "$debug" -c debug_info/assembly.S
		indexed gcc -O2 -g "${C[@]}" "$PWD/assembly.o"
		equal "$(query '[.[] | "\(.name) \(.size)"] | sort | .[]' functions app --name 'size*' --name untyped --name inner_label --name table)" \
			$'sized 8\nsizeless 6\nuntyped 7'
		equal "$(described clamp)" "shared.h:6 body+inlined 1003"
	done
}

@test "a stripped binary's functions come from its sleds, or else from its unwind table" {
	indexed "$CLANG" "${XRAY[@]}" -s sled_map/freestanding.c
	equal "$(query '[.[] | select(.name == .address and .size > 20) | .xray_id] | sort | tostring' functions app)" "[1,2,3]"
	compile full "$CLANG" -O2 -Wl,--build-id=none sled_map/freestanding.c
	strip full -o bare
	sledmap index full bare
	leaf=$(query '.[0] | "\(.address) \(.size)"' functions full --name leaf)
	contains "$(query '.[] | "\(.name) \(.size)"' functions bare)" "$leaf"
}

@test "compressed sections, dwz and split DWARF all give the index that plain DWARF gives" {
	need dwz dwz
	need llvm-dwp-19 llvm-19
	listed() {
		sledmap --db "$1.db" index "$1"
		query '.[] | del(.binaries) | tojson' --db "$1.db" functions --all
		query '.[] | del(.binary) | tojson' --db "$1.db" inlined-away --all --partly --sites
	}
	g++ -O2 -g -c "${CXX[@]/#/$FIXTURES/}"
	g++ shapes.o other.o -o plain
	expected=$(listed plain)
	for method in zlib zlib-gnu zstd; do
		objcopy "--compress-debug-sections=$method" plain "$method"
		equal "$(listed "$method")" "$expected"
	done
	cp plain shrunk && cp plain sibling && dwz -m "$PWD/common" shrunk sibling
	equal "$(listed shrunk)" "$expected"
	for version in 4 5; do
		"$CLANGXX" -O2 "-gdwarf-$version" "${CXX[@]/#/$FIXTURES/}" -o "whole$version"
		"$CLANGXX" -O2 "-gdwarf-$version" -gsplit-dwarf -c "${CXX[@]/#/$FIXTURES/}"
		"$CLANGXX" shapes.o other.o -o "split$version"
		expected=$(listed "whole$version")
		equal "$(listed "split$version")" "$expected"
		cp "split$version" "packaged$version"
		llvm-dwp-19 shapes.dwo other.dwo -o "packaged$version.dwp"
		rm ./*.dwo
		equal "$(listed "packaged$version")" "$expected"
	done
}

@test "a project's functions are the same ones wherever and however it is built" {
	for tree in one deep/two; do
		mkdir -p "$tree"/{src,include,build}
		cp "${C[@]/#/$FIXTURES/}" "$tree/src"
		cp "$FIXTURES/debug_info/shared.h" "$tree/include"
	done
	(cd one && gcc -O2 -g -Iinclude src/*.c -o ../inside)
	(cd one/src && gcc -O2 -g -I../include ./*.c -o ../../among)
	(cd deep/two/build && "$CLANG" -O2 -g -I"$PWD/../include" "$PWD"/../src/*.c -o ../../../beside)
	gcc -O2 -g -Ideep/two/include deep/two/src/*.c -o above
	sledmap index inside among beside above
	for binary in among beside above; do
		equal "$(query 'map(.binaries | length) | tostring' functions inside "$binary" --name helper --name clamp)" "[2,2,2]"
	done
}

@test "programs that are built in their own directories do not share a main.c" {
	local program
	for program in one/cat one/ls two/ls; do
		mkdir -p $program
		cat >$program/main.c <<-END
			#include <stdio.h>
			void usage(void) { puts("$program"); }
			int main(int argc, char **argv) { if (argc > 1) usage(); }
		END
		(cd $program && gcc -g main.c -o "${program#*/}")
	done
	sledmap record -- sh -c 'one/cat/cat --help; one/ls/ls'
	equal "$(query '.[].file' never-ran)" "$PWD/one/ls/main.c"
	sledmap record -- two/ls/ls --help
	equal "$(query 'map(.status) | join(" ")' functions --name usage one/cat/cat one/ls/ls two/ls/ls)" "ran ran"
}

@test "a test's stub does not vouch for the file that it replaces" {
	mkdir src tests
	echo 'void log_open(void); int main(int argc, char **argv) { if (argc > 1) log_open(); }' >src/app.c
	cp src/app.c tests/check.c
	echo 'int is_open; void log_open(void) { is_open = 1; }' >src/log.c
	echo 'void log_open(void) {}' >tests/log.c
	(cd src && gcc -g app.c log.c -o app)
	(cd tests && gcc -g check.c log.c -o check)
	sledmap record -- sh -c 'src/app; tests/check open'
	equal "$(query '.[].file' never-ran)" "$PWD/src/log.c"
}

@test "programs of one name that one command ran keep their own files, also in lcov" {
	local name
	for name in parse print; do
		mkdir $name
		printf 'int %s;\nvoid work(void) { %s++; }\n' $name $name >$name/test.c
		echo 'int main(int argc, char **argv) { if (argc > 1) work(); }' >>$name/test.c
		(cd $name && gcc -g test.c -o test)
	done
	sledmap record -- sh -c 'parse/test work; print/test'
	equal "$(query '.[].file' never-ran)" "$PWD/print/test.c"
	rm -r parse print
	mkdir elsewhere && mv .sledmap elsewhere && cd elsewhere
	equal "$(sledmap coverage --format lcov | grep ^SF: | xargs)" "SF:parse/test.c SF:print/test.c"
}

@test "what ran in a build without debug info is not never-ran in the one with it" {
	echo 'int sink; void api(void) { sink++; }' >api.c
	echo 'void api(void); int main(int argc, char **argv) { if (argc > 1) api(); }' >main.c
	gcc -O2 -g main.c api.c -o debug
	gcc -O3 main.c api.c -o release
	sledmap record -- sh -c './debug; ./release api'
	equal "$(query 'map("\(.name) \(.status)") | join(", ")' functions)" "api ran, main ran"
	equal "$(query '.[].status' lines --file api.c)" ran
}

@test "releases without source stay one project though a file was rewritten" {
	local release
	for release in 1 2; do
		mkdir v$release
		echo 'void api(void); int main(int argc, char **argv) { if (argc > 1) api(); }' >v$release/main.c
		echo 'void api(void) {}' >v$release/api.c
		echo "void only_in_$release(void) {}" >v$release/extra.c
		(cd v$release && gcc -g ./*.c -o app && rm ./*.c)
	done
	sledmap record v1/app api
	sledmap record v2/app
	equal "$(query '.[].status' functions --name api v1/app v2/app)" ran
}

PLACES='map("\(.name) \(.file) \(.status)") | sort | join(", ")'

# compile_in DIRECTORY COMMAND...: as a recursive make does with -ffile-prefix-map=$PWD=.
compile_in() {
	(cd "$1" && "${@:2}" -g "-ffile-prefix-map=$PWD=.")
}

write_modules() {
	local module
	mkdir -p tree/{a,b,include}
	echo 'static inline int twice(int x) { return 2 * x; }' >tree/include/twice.h
	for module in a b; do
		cat >tree/$module/util.c <<-END
			#include "../include/twice.h"
			static int helper(int x) { return x == '$module'; }
			int run_$module(int x) { return helper(twice(x)); }
		END
	done
	cat >tree/main.c <<-'END'
		#include "include/twice.h"
		int run_a(int), run_b(int);
		int main(int argc, char **argv) { return argc > 1 ? run_b(twice(argc)) : run_a(argc); }
	END
}

build_modules() {
	compile_in tree/a "$@" -c util.c
	compile_in tree/b "$@" -c util.c
	compile_in tree "$@" main.c a/util.o b/util.o -o app
}

@test "units that a prefix map puts in . are placed by their source" {
	write_modules
	local compiler
	for compiler in gcc "gcc -gdwarf-4 -gz" "$CLANG"; do
		# shellcheck disable=SC2086 # several words
		build_modules $compiler
		sledmap record --source-dir tree tree/app
		equal "$compiler: $(query "$PLACES" functions --name helper --name twice)" \
			"$compiler: helper a/util.c ran, helper b/util.c never-ran, twice include/twice.h ran"
	done
}

@test "a header that units reach from different depths is one file without the source" {
	write_modules
	build_modules gcc
	mv tree/app .
	rm -r tree
	sledmap record ./app
	equal "$(query "$PLACES" functions --name twice)" "twice include/twice.h ran"
}

@test "a header that programs reach from different depths is one file" {
	write_modules
	printf '#include "include/twice.h"\nint main(int n, char **v) { return n > 1 && twice(n); }\n' >tree/top.c
	printf '#include "../include/twice.h"\nint main(int n, char **v) { return !twice(n); }\n' >tree/a/low.c
	compile_in tree gcc top.c -o ../top
	compile_in tree/a gcc low.c -o ../../low
	rm -r tree
	sledmap record -- sh -c './top; ./low'
	equal "$(query 'map(.status) | join(" ")' functions --name twice)" ran
}

# write_program NAME BLANK_LINES
write_program() {
	mkdir -p "$1"
	{
		head -c "$2" /dev/zero | tr '\0' '\n'
		echo "int usage(void) { return sizeof \"$1\" == 0; }"
		echo 'int main(int argc, char **argv) { return argc > 1 && usage(); }'
	} >"$1/main.c"
}

@test "programs whose directories a prefix map hides do not share a main.c" {
	local program
	for program in cat ls; do
		write_program $program 0
		compile_in $program gcc main.c -o $program
	done
	sledmap record -- sh -c 'cat/cat --help; ls/ls'
	equal "$(query "$PLACES" never-ran)" "usage ls/main.c never-ran"
}

@test "without the source, an MD5 or the lines of functions tell two main.c apart" {
	local build compiler lines target program
	for build in "$CLANG 0" "gcc 3"; do
		read -r compiler lines <<<"$build"
		for target in . /build /build/PROGRAM; do
			write_program cat 0
			write_program ls "$lines"
			for program in cat ls; do
				(cd $program && $compiler -g "-ffile-prefix-map=$PWD=${target/PROGRAM/$program}" main.c -o $program)
				rm $program/main.c
			done
			sledmap record -- sh -c 'cat/cat --help; ls/ls'
			equal "$build $target: $(query 'map(.status) | sort | join(" ")' functions --name usage)" \
				"$build $target: never-ran ran"
			equal "$build $target: $(query 'map(.status) | sort | join(" ")' lines --name usage)" \
				"$build $target: never-ran ran"
		done
	done
}

@test "the lines of two files with one path stay apart in lcov and in a gate" {
	local program
	for program in cat ls; do
		write_program $program 0
		(cd $program && "$CLANG" -g "-ffile-prefix-map=$PWD=/build" main.c -o $program)
	done
	sledmap record -- sh -c 'cat/cat --help; ls/ls'
	equal "$(sledmap coverage --format lcov 2>/dev/null | grep -E '^(SF:|DA:1,)' | xargs)" \
		"SF:cat/main.c DA:1,1 SF:ls/main.c DA:1,0"
	mkdir elsewhere
	equal "$(env -C elsewhere sledmap --db ../.sledmap coverage --format lcov 2>/dev/null | grep ^SF: | xargs)" \
		"SF:[cat]/build/main.c SF:[ls]/build/main.c"
	(cd ls && diff -u /dev/null main.c >change.diff) || true
	SLEDMAP_DB=$PWD/.sledmap run -1 env -C ls sledmap coverage --changed change.diff --fail-under 100
	contains "$output" "1 of 2 changed lines ran"
}

@test "one main.c in two programs stays one file without the source" {
	write_program app 0
	compile_in app gcc main.c -o ../first
	compile_in app gcc -O1 -fno-inline main.c -o ../second
	rm -r app
	sledmap record -- sh -c './first --help; ./second'
	equal "$(query 'map(.status) | join(" ")' functions --name usage)" ran
}

# write_utils DIRECTORY FACTOR: two util.c with the same static functions, of which b's use FACTOR.
write_utils() {
	mkdir -p "$1"/{a,b}
	printf '%s\n' 'static int same_line(int x) { return x; }' 'static int check(int x)' '{' 'return x + 1;' '}' \
		'int run_a(int x) { return check(same_line(x)); }' >"$1/a/util.c"
	printf '%s\n' "static int same_line(int x) { return x * $2; }" '' "static int check(int x) { return x * $2; }" \
		'int run_b(int x) {' 'return check(same_line(x));' '}' >"$1/b/util.c"
}

@test "two util.c of one binary stay apart without the source, and lcov finds them in the checkout" {
	local compiler factor top=$PWD
	for compiler in gcc "$CLANG"; do
		for factor in 77 79; do
			write_utils tree $factor
			echo 'int run_a(int), run_b(int); int main(int n, char **v) { return n > 1 ? run_b(n) : !run_a(n); }' >tree/main.c
			build_modules "$compiler"
			mkdir -p away
			mv tree/app away/v$factor
		done
		cd away
		sledmap index v77
		sledmap record ./v79
		equal "$(query 'map("\(.file) \(.status)") | sort | join(", ")' functions --name same_line)" \
			"[run_a]/util.c ran, [run_b]/util.c never-ran"
		equal "$(query 'map("\(.name) \(.file)") | sort | join(", ")' diff v77 v79)" \
			"check [run_b]/util.c, same_line [run_b]/util.c"
		cd ../tree
		sledmap --db ../away/.sledmap coverage --format lcov -o coverage.info
		equal "$(grep ^SF: coverage.info | xargs)" "SF:main.c SF:a/util.c SF:b/util.c"
		cd "$top"
	done
}

@test "a file that is compiled twice into one binary stays one without the source" {
	printf '%s\n' 'static int helper(int x) { return x; }' '#if WIDE' 'int wide(int x) { return helper(x); }' \
		'#else' 'int main(void) { return helper(0); }' '#endif' >twice.c
	compile_in . gcc -c -DWIDE twice.c -o wide.o
	compile_in . gcc twice.c wide.o -o app
	rm twice.c
	sledmap record ./app
	equal "$(query "$PLACES" functions --name helper)" "helper twice.c ran"
}

@test "the util.c of two programs stay apart without the source" {
	local map module
	for map in /nowhere "$PWD/tree/MODULE"; do
		write_utils tree 77
		for module in a b; do
			echo "int run_$module(int); int main(int n, char **v) { return n > 1 && !run_$module(n); }" >tree/$module/$module.c
			(cd tree/$module && gcc -g "-ffile-prefix-map=${map/MODULE/$module}=." ./*.c -o ../../$module)
		done
		rm -r tree
		sledmap record -- sh -c './a run; ./b'
		equal "$map: $(query 'map(.status) | sort | join(" ")' functions --name same_line --name check)" \
			"$map: never-ran never-ran ran ran"
	done
}

@test "instances of a static template stay apart in several binaries, though gcc inlined one" {
	cat >api.cc <<-'END'
		volatile int sink;
		template <class T> static void work(T value) { sink = value; }
		void (*volatile rare)(long) = work<long>;
		int main(int argc, char **) { work(argc); return FLAVOUR; }
	END
	g++ -O2 -g -DFLAVOUR=0 api.cc -o first
	g++ -O2 -g -DFLAVOUR=1 api.cc -o second
	sledmap record -- sh -c './second; ./first'
	equal "$(query 'map("\(.name) \(.status == "ran")") | sort | join(", ")' functions --name work)" \
		"void work<long>(long) false, work<int> true"
}
