# shellcheck shell=bash
# For the tests of coverage, its formats and the HTML report.

# build_shop: ./till and ./audit, two programs that share a header and a library.
build_shop() {
	compile till "$CLANG" "${XRAY[@]}" reports/shop/till.c reports/shop/lib/cart.c
	compile audit "$CLANG" "${XRAY[@]}" reports/shop/audit.c reports/shop/lib/cart.c
}

# record_log TAG PROGRAM ARGUMENT...: one complete XRay log of the program, in the store.
record_log() {
	sledmap record --mode basic --tag "$1" -- "${@:2}" &>recorded || { cat recorded >&2 && false; }
}

# Steps that wait for the function's panel, and for its line in the source.
# shellcheck disable=SC2034 # used by the tests
OPENED='wait:byId("detail").querySelector("h2")' REVEALED='wait:document.querySelector(".line.current")'

# browse PAGE STEP...: takes the steps in headless Chromium; browse.js lists them.
browse() {
	node "$ROOT/tests/browser/browse.js" "$@"
}

need_browser() {
	need node nodejs
	need "${CHROMIUM:-chromium}" chromium
}

# one_a_line TEXT...: each on a line of its own, to compare with output.
one_a_line() {
	printf '%s\n' "$@"
}
