# shellcheck shell=bash
# Loaded by every bats file. Each test starts in an empty directory of its own, so its store is
# ./.sledmap there.

bats_require_minimum_version 1.5.0

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
FIXTURES=$ROOT/fixtures
: "${SLEDMAP_BUILD:=$ROOT/build}"
: "${FIXTURE_CACHE:=$ROOT/build/fixtures}"
export PATH=$SLEDMAP_BUILD:$PATH
: "${BATS_TEST_TIMEOUT:=600}" # seconds: a test that hangs fails, and the rest go on
unset SLEDMAP_DB XRAY_OPTIONS XRAY_BASIC_OPTIONS DEBUGINFOD_URLS

# The compilers for tests that are not about one version: the first of these that is installed.
for version in 19 22 14; do
	if command -v "clang-$version" >/dev/null; then
		: "${CLANG:=clang-$version}" "${CLANGXX:=clang++-$version}"
	fi
done
: "${CLANG:=clang}" "${CLANGXX:=clang++}"

# shellcheck disable=SC2034 # used by the tests
XRAY=(-O2 -g -fxray-instrument -fxray-instruction-threshold=1)

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# need COMMAND PACKAGE: skips the test without an optional toolchain. CI fails on such a skip.
need() {
	command -v "$1" >/dev/null || [[ -e $1 ]] || skip "missing package: $2"
}

need_rust() {
	need rustc rustc-web
	local minor
	minor=$(rustc --version | cut -d. -f2)
	((minor >= 70)) || skip "missing package: rustc-web (this rustc is too old for XRay)"
}

need_public_data() {
	[[ -n ${PUBLIC_DATA:-} ]] || skip "PUBLIC_DATA is not set"
}

# skip_refused REASON: skips because the kernel says no. CI only reports such a skip.
skip_refused() {
	skip "kernel refuses: $1"
}

# compile OUTPUT COMPILER ARGUMENT...: runs the compiler in fixtures/ and puts the result at
# OUTPUT. The result is cached by the command and by the directories of the fixtures it names.
compile() {
	local output=$1 argument key inputs=()
	shift
	for argument in "$@"; do
		if [[ $argument == /* && -f $argument ]]; then
			inputs+=("$argument")
		elif [[ -f $FIXTURES/$argument ]]; then
			inputs+=("$(dirname "$FIXTURES/$argument")")
		fi
	done
	key=$({
		printf '%s\n' "$FIXTURES" "${output##*/}" "$@"
		find "${inputs[@]:-/dev/null}" -maxdepth 2 -type f -exec cat {} +
	} | cksum -a sha1 --untagged)
	local cached=$FIXTURE_CACHE/${key%% *}/${output##*/}
	mkdir -p "${cached%/*}"
	(
		flock 9
		[[ -e $cached.done ]] || { cd "$FIXTURES" && "$@" -o "$cached" && : >"$cached.done"; }
	) 9>"$cached.lock"
	cp "$cached" "$output"
}

# compile_rust OUTPUT ARGUMENT...: an optimised Rust program with XRay on every function.
compile_rust() {
	local output=$1
	shift
	RUSTC_BOOTSTRAP=1 compile "$output" rustc -g -O -Z instrument-xray=always \
		-C "linker=$CLANG" -C link-arg=-fxray-instrument "$@"
}

# trace COMMAND...: runs it in XRay's basic mode with nothing filtered, leaving xray-log.* here.
trace() {
	XRAY_OPTIONS="patch_premain=true xray_mode=xray-basic" \
		XRAY_BASIC_OPTIONS="${BASIC_OPTIONS-func_duration_threshold_us=0 max_stack_depth=10000}" "$@"
}

# query FILTER ARGUMENT...: runs sledmap with --format json, and prints jq's FILTER of the rows.
query() {
	local filter=$1 rows
	shift
	rows=$(sledmap "$@" --format json) || return
	jq -r "$filter" <<<"$rows"
}

# equal ACTUAL EXPECTED
equal() {
	[[ $1 == "$2" ]] || {
		printf 'expected: %s\n  actual: %s\n' "$2" "$1" >&2
		return 1
	}
}

# contains TEXT PART
contains() {
	[[ $1 == *"$2"* ]] || {
		printf 'expected to find: %s\n              in: %s\n' "$2" "$1" >&2
		return 1
	}
}

# lacks TEXT PART
lacks() {
	[[ $1 != *"$2"* ]] || {
		printf 'expected not to find: %s\n                  in: %s\n' "$2" "$1" >&2
		return 1
	}
}

# refuses STATUS PART ARGUMENT...: sledmap exits with STATUS and says PART.
refuses() {
	local expected=$1 part=$2 said actual=0
	shift 2
	said=$(sledmap "$@" 2>&1) || actual=$?
	contains "$said" "$part" && equal "exit $actual" "exit $expected"
}

# Prints the name of every command.
sledmap_commands() {
	sledmap --help | sed -n '/^Commands:/,/^$/s/^  \([a-z-]*\) .*/\1/p'
}
