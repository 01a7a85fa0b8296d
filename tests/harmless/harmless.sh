#!/usr/bin/env bash
# usage: harmless.sh [PROGRAM...]
# Runs programs from Debian's packages alone, and recorded with every object included, the C library
# too. Each must give the same output and status, and the recording must have hits.
set -euo pipefail
export LC_ALL=C

ROOT=$(cd "$(dirname "$0")/../.." && pwd)
SOURCES=$ROOT/fixtures/harm
export PATH=${SLEDMAP_BUILD:-$ROOT/build}:$PATH
unset SLEDMAP_DB DEBUGINFOD_URLS
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
ulimit -c 0
passed=0 failed=0

# same NAME COMMAND...: compares what the shell command in $FILTER makes of its standard output.
same() {
	local name=$1 hits
	shift
	{ "$@" 2>alone.said && echo "exit 0" || echo "exit $?"; } | sh -c "${FILTER:-cat}" >alone
	{ sledmap record --include '*' -- "$@" 2>said && echo "exit 0" || echo "exit $?"; } |
		sh -c "${FILTER:-cat}" >recorded
	hits=$(grep -oP '^recorded probe run .*: \K[1-9].*' said | tail -n 1 || true)
	if [[ $hits && $(wc -l <alone) -gt 1 ]] && diff alone recorded; then
		printf '%-44s same %5d lines, %s; %s\n' "$name" "$(wc -l <alone)" "$(tail -n 1 alone)" "$hits"
		passed=$((passed + 1))
	else
		echo "$name: DIFFERS"
		tail -n 20 said
		failed=$((failed + 1))
	fi
}

# The static library has symbols, and tables under some of them.
check_openssl() {
	gcc -O2 -g -w "$SOURCES/ciphers.c" -l:libcrypto.a -o ciphers
	seq 20000 >input
	# shellcheck disable=SC2016 # for the shell that is recorded
	local commands='for digest in md5 sha1 sha256 sha512 sha3-256 blake2b512; do openssl dgst -$digest input; done
		for cipher in aes-128-cbc aes-256-ctr camellia-128-cbc chacha20; do
			openssl enc -$cipher -k secret -nosalt -iter 10 -in input | cksum; done'
	local names=("all CPU extensions" "no SHA instructions" "no CPU extensions") masks=('~0:~0' '~0:~0x20000000' '0:0') i
	for i in "${!names[@]}"; do
		OPENSSL_ia32cap=${masks[i]} same "static libcrypto, ${names[i]}" ./ciphers
		OPENSSL_ia32cap=${masks[i]} same "openssl, ${names[i]}" sh -c "$commands"
	done
}

check_abseil() {
	# shellcheck disable=SC2046 # a list of flags
	g++ -O2 -g "$SOURCES/abseil.cc" -o abseil -pthread -ltcmalloc $(pkg-config --libs \
		absl_{failure_signal_handler,symbolize,stacktrace,synchronization,flat_hash_map})
	same "Abseil on tcmalloc" ./abseil
	same "Abseil's failure handler" ./abseil crash
}

check_asan() {
	clang-19 -O1 -g -w -fsanitize=address "$SOURCES/processes.c" -o asan -pthread
	FILTER="sed -n 's/^SUMMARY/&/p; /^exit/p'" same "AddressSanitizer's leak check" sh -c './asan leak some 2>&1'
}

check_jit() {
	same LuaJIT luajit -e 'local sum = 0
		for i = 1, 2e7 do sum = (sum * 31 + i) % 1000003 end
		print(sum, jit.status() == true, pcall(error, "caught"))'
	same Node.js node -e 'let sum = 0;
		for (let i = 0; i < 5e7; i++) sum = (sum * 31 + i) % 1000003;
		console.log(sum, require("child_process").execSync("echo child").toString());'
}

check_go() {
	GOCACHE=$scratch/go go test -c -buildmode=pie -o signal.test os/signal
	FILTER="sed -n 's/ ([0-9.]*s)//; /^ *---\|^PASS\|^FAIL\|^exit/p' | sort" \
		same "Go's tests of os/signal" ./signal.test -test.v -test.short
}

check_python() {
	local suite
	for suite in signal threading subprocess; do
		FILTER="grep -E ' \.\.\. (ok|FAIL|ERROR|skipped)|^exit '" \
			same "CPython's test_$suite" /usr/bin/python3 -m test -v "test_$suite"
	done
}

check_gdb() {
	gcc -O0 -g "$SOURCES/plain.c" -o plain
	FILTER="sed 's/process [0-9]*/process/; s/0x7f[0-9a-f]*/STACK/'" \
		same gdb gdb -q -batch -nx -ex 'break reached' -ex run -ex backtrace -ex continue ./plain
}

(($#)) || set -- openssl abseil asan jit go python gdb
for program; do
	"check_$program"
done
echo "$passed passed, $failed failed"
((failed == 0))
