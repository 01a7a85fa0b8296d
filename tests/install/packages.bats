#!/usr/bin/env bats
# tests/packages.sh, on a list of its own, with apt's real lists. Nothing is ever installed.

load ../helpers

# check ENTRY...
check() {
	need apt-get apt
	cp "$ROOT/tests/packages.sh" .
	printf 'wanted %s\nother no-such-package-of-another-group\n' "$*" >packages.txt
	INSTALL_DEPS=0 ./packages.sh wanted
}

@test "nothing is said when every package is there" {
	run -0 check bash 'no-such-package|coreutils'
	equal "$output" ""
}

@test "INSTALL_DEPS=0 lists what is missing, and stops" {
	run -1 check bash no-such-package
	contains "$output" "Missing packages: no-such-package"
	lacks "$output" another-group
}

@test "an optional package that the distribution lacks stops nothing" {
	run -0 check bash 'no-such-package?'
}

@test "a system without apt gets the list" {
	mkdir bin
	for tool in bash dirname tr sort sed; do ln -s "$(command -v "$tool")" bin/; done
	run -1 env PATH="$PWD/bin" INSTALL_DEPS=1 "$ROOT/tests/packages.sh" build
	contains "$output" "no apt"
	contains "$output" liblmdb-dev
}
