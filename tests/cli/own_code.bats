#!/usr/bin/env bats
# Lists are about the project's own code, in a Cargo workspace, a Go module and a C++ test.

load ../helpers

REGISTRY=/usr/share/cargo/registry
UUID=/usr/share/gocode/src/github.com/google/uuid

enter_workspace() {
	need_rust
	need cargo cargo-web
	compgen -G "$REGISTRY/semver-1*" >/dev/null || skip "missing package: librust-semver-dev"
	cp -r "$FIXTURES/cargo/." .
	mkdir .cargo
	printf '[source.crates-io]\nreplace-with = "packaged"\n[source.packaged]\ndirectory = "%s"\n' \
		"$REGISTRY" >.cargo/config.toml
}

enter_module() {
	need go golang-go
	need "$UUID" golang-github-google-uuid-dev
	cp -r "$FIXTURES/go/." .
	mkdir -p vendor/github.com/google
	cp -rL "$UUID" vendor/github.com/google
	printf '# github.com/google/uuid v1.3.0\n## explicit\ngithub.com/google/uuid\n' >vendor/modules.txt
	export GOCACHE=$FIXTURE_CACHE/go GOFLAGS=-buildvcs=false GOPROXY=off
}

# names COMMAND ARGUMENT...: the names that it lists, sorted, on one line.
names() {
	query '[.[].name] | sort | join(", ")' "$@"
}

@test "cargo test speaks of the workspace alone" {
	enter_workspace
	sledmap record -- cargo test --offline
	equal "$(names functions --status ran)" \
		"<shop::Price as core::fmt::Display>::fmt, <shop::Size as core::cmp::PartialEq>::eq, shop::discount, shop::doubled, shop::is_supported, shop::total, till::receipt"
	equal "$(names never-ran)" "shop::cheapest, shop::refuse, till::main"
	equal "$(names functions --name grams)" shop::str::grams
	equal "$(query '[.[].file | sub(".*/(?<crate>[a-z]+)/src"; .crate)] | unique | join(" ")' lines)" "shop/lib.rs till/main.rs"
	equal "$(query '.[] | "\(.line) \(.size > 0)"' functions --name doubled)" "46 true"
	equal "$(query 'map("\(.line) \(.status)") | join(", ")' lines --name doubled)" "46 ran, 47 not-seen"
	equal "$(query 'map("\(.line) \(.status)") | join(", ")' lines --name cheapest)" "39 never-ran, 40 never-ran"
	contains "$(sledmap coverage 2>&1)" "of dependencies (--dependencies)"

	contains "$(names functions --tests)" "discounts::half, discounts::halves,"
	contains "$(names functions --tests)" "shop::checks::is_rejected,"
	contains "$(names functions --dependencies)" semver::Version::parse
	lacks "$(names functions --dependencies --tests)" core::fmt::Arguments
	contains "$(names functions --crate shop)" "<shop::Price as core::fmt::Display>::fmt"
	lacks "$(names functions --crate shop)" till::
	contains "$(sledmap functions --crate semver --name parse)" " semver-1"
}

# enter_package: makes a package `small` whose src/lib.rs is standard input.
enter_package() {
	need_rust
	need cargo cargo-web
	mkdir src tests benches
	printf '[package]\nname = "small"\nversion = "0.1.0"\nedition = "2021"\n' >Cargo.toml
	cat >src/lib.rs
}

@test "what a doctest without debug info may have inlined is not never-ran" {
	enter_package <<-'END'
		/// ```
		/// assert_eq!(small::next(small::double(1)), 3);
		/// ```
		pub fn next(count: i32) -> i32 { step(count) }
		fn step(count: i32) -> i32 { count + 1 }
		#[inline(always)]
		pub fn double(count: i32) -> i32 { count * 2 }
		pub fn greet(is_loud: bool) { if is_loud { shout() } else { println!("hello") } }
		#[inline(never)]
		fn shout() { println!("HELLO") }
		#[test]
		fn greets() { greet(std::hint::black_box(false)) }
	END
	sledmap record -- cargo test --offline
	equal "$(names never-ran)" small::shout
	CARGO_PROFILE_RELEASE_DEBUG=true sledmap record -- cargo test --offline --release
	equal "$(names never-ran)" small::shout
}

@test "a raw identifier is one function, and a constant in an unused one is a line" {
	enter_package <<-'END'
		pub fn r#type() -> i32 { std::hint::black_box(1) }
		pub fn is_admin() -> bool {
		    true
		}
		pub fn check(level: i32) -> bool { level > 5 && is_admin() }
		#[test]
		fn checks() { check(1); }
	END
	echo '#[test] fn types() { small::r#type(); }' >tests/types.rs
	sledmap record -- cargo test --offline
	equal "$(names never-ran)" small::is_admin
	equal "$(query 'map(.line) | tostring' lines --status never-ran)" "[2,3]"
}

@test "an unused function goes with its closure, and the check that derive(Eq) writes is hidden" {
	enter_package <<-'END'
		#[derive(PartialEq, Eq)]
		pub struct Level(pub u8);
		pub fn used() {}
		pub fn unused(level: Option<u8>) -> bool {
		    level.map_or(false, |level| level > 1)
		}
	END
	echo 'fn main() { small::used() }' >src/main.rs
	sledmap record -- cargo run --offline
	equal "$(query '.[].functions | join(" ")' never-ran --groups)" "small::unused small::unused::{{closure}}"
}

@test "tests are hidden under LTO too, and so is a benchmark with its own harness" {
	enter_package <<-'END'
		#[inline(never)]
		pub fn greet() { println!("hello") }
		#[test]
		fn greets() { greet() }
	END
	printf '[[bench]]\nname = "speed"\nharness = false\n[profile.release]\nlto = true\ndebug = true\n' >>Cargo.toml
	echo 'fn main() { small::greet() }' >benches/speed.rs
	sledmap record -- cargo test --offline --release --all-targets
	equal "$(names functions)" small::greet
	contains "$(names functions --tests)" speed::main
}

@test "a release without debug info is told the setting that adds it" {
	enter_workspace
	contains "$(sledmap record -- cargo test --offline --release -p shop --lib 2>&1)" CARGO_PROFILE_RELEASE_DEBUG=true
	contains "$(sledmap never-ran 2>&1)" "build with CARGO_PROFILE_RELEASE_DEBUG=true"
	equal "$(query '[.[].name | select(contains("shop::") | not)] | tostring' functions)" "[]"
	contains "$(query '.[].name' functions --dependencies)" semver::
}

@test "a distribution's googletest is the toolchain's, though it has no debug info" {
	need /usr/include/gtest/gtest.h libgtest-dev
	compile checks g++ -O1 -g own_code/checks.cc -lgtest_main -lgtest -pthread
	sledmap record -- ./checks
	equal "$(query '.[0].debug_info' binaries)" full
	equal "$(query '[.[].file] | unique | length' functions)" 1
	equal "$(names never-ran)" "spare(int)"
}

@test "a Go program has its lines and its inlined copies, with DWARF or without" {
	enter_module
	for flags in "" "-s -w"; do
		go build -ldflags="$flags" -o store .
		sledmap record -- ./store
		equal "$(query '[.[] | "\(.line) \(.form)"] | join(", ")' never-ran)" "10 inlined-away, 25 inlined-away, 46 body, 53 discarded"
		equal "$(query '[.[].file | sub(".*/"; "")] | unique | join(" ")' functions)" "cart.go main.go"
		contains "$(names functions --dependencies)" github.com/google/uuid.New
		for name in Add Cart.Add '(*Cart).Add' 'shop.(*Cart).Add'; do
			contains "$(sledmap why "$name")" "shop/cart.go:18"
		done
		equal "$(query '[.[].line] | tostring' why report)" "[46]"
		contains "$(sledmap why refuse)" "inlined into shop.(*Cart).Add"
	done
}

@test "go test speaks of the module alone" {
	enter_module
	sledmap record -- go test -count=1 ./...
	equal "$(names never-ran)" "example.com/store/shop.(*Cart).Clear, example.com/store/shop.refuse, example.com/store/shop.report"
	lacks "$(names functions)" TestTotal
	contains "$(names functions --tests)" TestTotal
}

@test "the function table of newer versions of Go gives lines and nested copies" {
	compile app gcc -static -nostdlib -s -Wl,-e,0 store/go_table.s
	sledmap index app
	equal "$(query '[.[] | "\(.name):\(.line) \(.size)"] | join(", ")' inlined-away --sites)" \
		"main.outer:19 12, main.inner.func1:29 8"
}

@test "a damaged function table of Go's is noted, and crashes nothing" {
	enter_module
	go build -ldflags="-s -w" -o whole .
	local start size part
	read -r start size < <(readelf -SW whole | sed -n 's/.* \.gopclntab *[A-Z]* *[0-9a-f]* \([0-9a-f]*\) \([0-9a-f]*\).*/\1 \2/p')
	for part in 2 4 7 9; do
		cp whole store
		head -c 20000 /dev/zero | tr '\0' '\377' |
			dd of=store bs=1 seek=$((0x$start + 0x$size * part / 10)) conv=notrunc status=none
		sledmap index store 2>>said
	done
	contains "$(<said)" "is damaged"
}

@test "Go: a silent call counts even if its function seems to have no effects" {
	enter_module
	mkdir tool
	cat >tool/main.go <<-'END'
		package main

		import "os"

		//go:noinline
		func usage() { println("usage") }

		func main() {
			if len(os.Args) > 1 {
				usage()
			}
		}
	END
	go build -o app ./tool
	sledmap record ./app
	equal "$(names never-ran)" main.usage
}

@test "Go: a silent write barrier does not make its line never-ran" {
	enter_module
	mkdir tool
	cat >tool/main.go <<-'END'
		package main

		type link struct{ next, previous *link }

		//go:noinline
		func detach(item *link) {
			item.previous.next = item.next
			item.next.previous = item.previous
			item.next = nil
			item.previous = nil
		}

		func main() { detach(&link{new(link), new(link)}) }
	END
	go build -o app ./tool
	sledmap record ./app
	equal "$(query 'map(select(.line >= 7 and .line <= 10).status) | length > 0 and all(. != "never-ran")' lines)" true
}

@test "Go: lines are judged by the flow of the source" {
	enter_module
	go build -o app "$FIXTURES/lines/flow.go"
	sledmap record ./app
	local marked
	marked=$(grep -nE '// [a-z-]*ran$' "$FIXTURES/lines/flow.go" | sed 's,:.*// , ,')
	equal "$(query '.[] | "\(.line) \(.status)"' lines | grep -Fx "$marked")" "$marked"
}

@test "Go: a case is tested though its statements do not run" {
	enter_module
	go build -o app "$FIXTURES/proof/spelled/case_expression.go"
	sledmap record ./app
	equal "$(query 'map(select(.name == "main.ran_limit").status) | join(" ")' functions)" maybe-ran
}

@test "Go: the spills for a closure do not make its line run" {
	enter_module
	go build -o app "$FIXTURES/lines/closures.go"
	sledmap record ./app
	equal "$(query 'map(select(.line | IN(18, 21)) | .status != "ran") | tostring' lines)" "[true,true]"
}

@test "Go: a variable does not cast doubt on a method of its name" {
	enter_module
	mkdir tool
	cat >tool/main.go <<-'END'
		package main

		import "os"

		type node struct{ depth int }

		func (n *node) level() int { return n.depth }

		func main() {
			level := len(os.Args)
			println(level)
		}
	END
	go build -o app ./tool
	sledmap record ./app
	contains "$(names never-ran)" level
}
