#!/usr/bin/env bats
# The installed command works from each way of getting it, once the sources are gone.

load ../helpers

setup() {
	# Another user cannot enter the directories that bats makes.
	place=$(mktemp -d)
	chmod 755 "$place"
	cd "$place" || return
}

teardown() {
	rm -rf "$place"
}

# Unoptimised, as the build is not what is tested.
make_in() {
	INSTALL_DEPS=0 make -s -j2 -C "$@" BUILD=build CFLAGS=-O0
}

as_plain_user() {
	if ((EUID == 0)); then
		setpriv --reuid=65534 --regid=65534 --clear-groups "$@"
	else
		"$@"
	fi
}

# works_from PREFIX
works_from() {
	mkdir -m 777 work
	compile work/stock cc -O2 -g demo/main.c demo/stock.c
	chmod 755 work/stock
	local installed=(as_plain_user env -i -C work "PATH=$1/bin:/usr/bin:/bin" sledmap)
	run -0 "${installed[@]}" record -- ./stock
	contains "$output" washers
	run -0 --separate-stderr "${installed[@]}" never-ran --format csv
	contains "$output" print_csv
	lacks "$output" print_table
	rm -rf work
}

@test "the tarball builds an installation and a package that both work without it" {
	make -s -C "$ROOT" dist BUILD="$PWD"
	tar xzf sledmap-*.tar.gz
	make_in sledmap-*/ install PREFIX="$PWD/my prefix"
	if command -v dpkg-shlibdeps >/dev/null; then
		make_in sledmap-*/ deb
		mv sledmap-*/build/*.deb sledmap.deb
	fi
	rm -rf sledmap-*
	works_from "$PWD/my prefix"

	need dpkg-shlibdeps dpkg-dev
	run -0 dpkg-deb --field sledmap.deb Depends
	contains "$output" liblmdb0
	contains "$output" libdw1
	contains "$output" libcapstone
	dpkg-deb --extract sledmap.deb unpacked
	contains "$(<unpacked/usr/share/doc/sledmap/copyright)" "libiberty.a, from the package"
	works_from "$PWD/unpacked/usr"
}

@test "a clone installs a command that works without it" {
	[[ -e $ROOT/.git ]] || skip "this is not a git checkout"
	git clone --quiet "file://$ROOT" clone
	make_in clone install PREFIX="$PWD/prefix"
	rm -rf clone
	works_from "$PWD/prefix"
}

@test "the program is position-independent, and loads the distribution's libraries" {
	run -0 readelf --file-header --dynamic "$SLEDMAP_BUILD/sledmap"
	contains "$output" "Position-Independent"
	contains "$output" libdw.so
	contains "$output" liblmdb.so
}

@test "the static program records with nothing beside it" {
	make -s -C "$ROOT" static BUILD="$(realpath --relative-to="$ROOT" "$SLEDMAP_BUILD")"
	install -D "$SLEDMAP_BUILD/static/sledmap" alone/bin/sledmap
	lacks "$(readelf --dynamic alone/bin/sledmap)" NEEDED
	works_from "$PWD/alone"
}

@test "install stages the manual and completions under DESTDIR, and uninstall takes all away" {
	local where=(BUILD="$(realpath --relative-to="$ROOT" "$SLEDMAP_BUILD")" DESTDIR="$PWD/stage" PREFIX=/opt/x)
	make -s -C "$ROOT" install "${where[@]}"
	cd stage/opt/x
	[[ -x bin/sledmap ]]
	grep -q '^\.TH' share/man/man1/sledmap.1
	grep -q never-ran share/bash-completion/completions/sledmap
	grep -q '^#compdef sledmap' share/zsh/site-functions/_sledmap
	grep -q never-ran share/fish/vendor_completions.d/sledmap.fish
	make -s -C "$ROOT" uninstall "${where[@]}"
	equal "$(find "$place/stage" -type f)" ""
}

@test "the same sources give the same tarball" {
	make -s -C "$ROOT" dist BUILD="$PWD/one"
	make -s -C "$ROOT" dist BUILD="$PWD/two"
	cmp one/*.tar.gz two/*.tar.gz
	equal "$(tar tzf one/*.tar.gz | cut -d/ -f2 | grep -v '^\.' | LC_ALL=C sort -u | xargs)" \
		"GNUmakefile README.md db docs fixtures indexer query tests"
}

@test "the demo shows what never ran, by a recording and by an XRay log" {
	run -0 "$FIXTURES/demo/demo.sh" demo
	cd demo
	equal "$(query '[.[].name] | sort | join(" ")' never-ran)" "print_csv print_quoted report_bad_line"
	equal "$(query '[.[].name] | sort | join(" ")' --db xray-store never-ran)" "print_csv print_quoted"
}
