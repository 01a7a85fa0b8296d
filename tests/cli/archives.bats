#!/usr/bin/env bats
# `index` on packages, tarballs, zip files and container images.

load ../helpers
load ../releases

# numbered OUTPUT NUMBER: a small program whose build id is that number.
numbered() {
	mkdir -p "$(dirname "$1")"
	compile numbered.tmp cc -O2 -g demo/main.c demo/stock.c -Wl,--build-id=0xfeedfacecafe0000
	LC_ALL=C sed "s/\xfe\xed\xfa\xce\xca\xfe\x00\x00/$(printf %08d "$2")/" numbered.tmp >"$1"
	rm numbered.tmp
}

# binaries_in PATH: indexes it into a store of its own, and prints each binary's hash and its name
# inside PATH.
binaries_in() {
	rm -rf own
	query '.[] | select(.sha256) | "\(.sha256) \(.path)"' index --db own "$1" 2>/dev/null |
		sed "s, $PWD/$1!\?/, ," | sort
}

make_root() {
	numbered root/usr/bin/app 1
	numbered "root/usr/lib/größe 2.so" 2
	ln root/usr/bin/app root/usr/bin/again
	ln root/usr/bin/app root/usr/bin/thrice
	ln -s "$(command -v cat)" root/usr/bin/cat
	ln -s ../../../../../../../../../../usr/bin/ls root/usr/bin/ls
	echo text >root/notes
	compile root/stock.o cc -c demo/stock.c
	EXPECTED=$(binaries_in root)
	equal "$(wc -l <<<"$EXPECTED")" 4
}

make_packages() {
	numbered root/usr/bin/app 1
	split_debug root/usr/bin/app symbols
	make_deb app.deb root
	make_deb app-dbgsym.ddeb symbols
	rm -r root symbols
}

@test "tarballs, zip files and Debian packages give what their tree gives" {
	need zip zip
	make_root
	local file
	for file in root.tar root.tar.{gz,bz2,xz,zst}; do tar -caf "$file" -C root .; done
	tar -c --format=pax -C root . >pax.tar
	cp root.tar.gz without-suffix
	(cd root && zip -qry ../root.zip . && zip -qr - . -x usr/bin/{cat,ls} | cat >../piped.zip)
	for file in none gzip xz zstd; do make_deb "$file.deb" root "-Z$file"; done
	for file in *.tar* without-suffix *.zip *.deb; do
		equal "$file: $(binaries_in "$file")" "$file: $EXPECTED"
	done
}

@test "an RPM gives what its tree gives" {
	need rpmbuild rpm
	make_root
	printf '%s\n' "Name: app" "Version: 1" "Release: 1" "Summary: s" "License: none" "AutoReqProv: no" \
		%description %install "cp -a $PWD/root/usr %buildroot" %files /usr >app.spec
	local payload
	for payload in w6.gzdio w3.xzdio w3.zstdio; do
		rpmbuild --quiet -bb app.spec -D "_topdir $PWD/top" -D "_tmppath $PWD" -D "_dbpath $PWD/rpmdb" \
			-D "_binary_payload $payload" -D '__os_install_post %{nil}' -D '_build_id_links none' \
			-D 'debug_package %{nil}'
		mv top/RPMS/*/*.rpm app.rpm
		equal "$payload: $(binaries_in app.rpm)" "$payload: $EXPECTED"
	done
}

@test "a debug package serves its binaries, whether it comes with, before or after them" {
	make_packages
	mkdir lent && cp app-dbgsym.ddeb lent
	sledmap --db together index app.deb app-dbgsym.ddeb
	sledmap --db before index app-dbgsym.ddeb
	sledmap --db before index app.deb
	sledmap --db after index app.deb
	equal "$(query '.[].debug_info' binaries --db after)" none
	contains "$(sledmap --db after index app-dbgsym.ddeb 2>&1)" "1 upgraded"
	sledmap --db lender index --debug-dir lent app.deb
	for store in together before after lender; do
		equal "$store $(query '.[].debug_info' binaries --db $store)" "$store full"
	done
}

@test "a debug package serves a program that is recorded later" {
	make_packages
	sledmap index app-dbgsym.ddeb
	dpkg-deb -x app.deb installed
	chmod +x installed/usr/bin/app
	sledmap record -- installed/usr/bin/app
	equal "$(query '.[].debug_info' binaries app)" full
}

@test "split DWARF, and a debug file without a build id, are found in an archive" {
	mkdir -p root/bin
	cc -O2 -g -gsplit-dwarf "$FIXTURES"/demo/{main,stock}.c -o root/bin/split
	compile root/bin/linked cc -O2 -g demo/main.c demo/stock.c -Wl,--build-id=none
	objcopy --only-keep-debug root/bin/linked root/linked.debug
	objcopy --strip-all --add-gnu-debuglink=root/linked.debug root/bin/linked
	tar -czf root.tgz root
	rm -r root
	sledmap index root.tgz
	equal "$(query 'map(.debug_info) | join(" ")' binaries)" "full full"
}

@test "source that was edited between building and packing counts as edited" {
	mkdir root
	cp "$FIXTURES"/demo/*.[ch] .
	touch -d '3 hours ago' ./*.[ch]
	gcc -O2 -g main.c stock.c -o root/app
	touch -d '2 hours ago' root/app
	tar -cf early.tar root
	lacks "$(sledmap --db early index early.tar 2>&1)" stock.c
	touch -d '1 hour ago' stock.c
	tar -cf late.tar root
	contains "$(sledmap --db late index late.tar 2>&1)" stock.c
}

@test "notes that differ only in counts and examples are given once" {
	mkdir root
	compile root/one gcc -O2 -g "-ffile-prefix-map=$FIXTURES=/gone" demo/main.c demo/stock.c
	compile root/two gcc -O2 -g "-ffile-prefix-map=$FIXTURES=/gone" -DRELEASE=1 releases/server.c
	run -0 sledmap index root
	equal "$(grep -c 'not found' <<<"$output")" 1
	contains "$output" "root/one, and likewise 1 more"
}

@test "the root of an unpacked debug package serves as --debug-dir" {
	numbered app 1
	split_debug app package
	sledmap index --debug-dir package app
	equal "$(query '.[].debug_info' binaries)" full
}

@test "archives are found in a tree and in one another, and a query can name them" {
	make_packages
	numbered root/tool 2
	mkdir dist
	mv app.deb app-dbgsym.ddeb root
	tar -czf dist/release.tar.gz -C root .
	tar -czf dist/source.tar.gz -C "$FIXTURES" demo
	run -0 sledmap index dist
	equal "${lines[-1]}" "2 indexed, 0 already known, 1 debug file, 1 skipped, 0 failed"
	ln -s dist current
	equal "$(query 'map(.name) | sort | join(" ")' binaries current/release.tar.gz)" "app tool"
	equal "$(query '.[].name' binaries 'current/release.tar.gz!/app.deb')" app
	equal "$(query '.[].debug_info' binaries 'current/release.tar.gz!/app.deb!/usr/bin/app')" full
	run -0 sledmap functions dist/release.tar.gz
	rm -r dist
	equal "$(query length binaries dist/release.tar.gz)" 2
}

@test "an archive that is built again stands for its new binaries alone" {
	numbered root/app 1
	tar -cf app.tar root
	sledmap index app.tar
	numbered root/app 2
	tar -cf app.tar root
	refuses 3 "is not indexed" functions app.tar
	refuses 3 "has changed since it was indexed" functions 'app.tar!/root/app'
	sledmap index app.tar
	for name in app.tar 'app.tar!/root/app'; do
		equal "$(query '.[].sha256' binaries "$name")" "$(sha256sum <root/app | cut -c-64)"
	done
}

@test "nothing is unpacked to disk, and an unchanged archive is not opened again" {
	need strace strace
	strace -o /dev/null true || skip_refused ptrace
	make_packages
	local traced=(env ASAN_OPTIONS=detect_leaks=0 strace -f -o calls -e "trace=open,openat")
	"${traced[@]}" sledmap index app.deb app-dbgsym.ddeb
	equal "$(grep -E 'O_CREAT|O_TMPFILE' calls | grep -vE 'sledmap|\.mdb')" ""
	# A file that was written within the clock's present tick is not remembered.
	for _ in {1..200}; do
		"${traced[@]}" sledmap index app.deb app-dbgsym.ddeb
		grep -q 'deb"' calls || break
	done
	lacks "$(<calls)" 'deb"'
}

@test "more packages than stay in memory are read again for their debug info" {
	numbered root/app 1
	split_debug root/app symbols
	mkdir dist
	tar -cf dist/0-symbols.tar symbols
	tar -cf app.tar root
	for number in {1..300}; do ln app.tar "dist/app$number.tar"; done
	(ulimit -n 300 && sledmap index dist)
	equal "$(query '.[].debug_info' binaries dist/app1.tar)" full
}

make_layers() {
	numbered one/bin/kept 1
	numbered one/bin/deleted 2
	numbered one/bin/replaced 3
	numbered one/bin/now-a-script 4
	numbered one/gone/deep/tool 5
	numbered one/emptied/old 6
	numbered one/now-a-file/tool 7
	numbered one/bin/returns 8
	numbered two/bin/replaced 9
	numbered two/emptied/new 10
	ln two/emptied/new two/emptied/linked
	touch two/bin/.wh.{deleted,returns} two/.wh.gone two/emptied/.wh..wh..opq two/now-a-file
	echo '#!/bin/sh' >two/bin/now-a-script
	numbered three/bin/returns 11
	mkdir empty
	make_layout layout one two empty three
}

@test "an image gives the binaries of its unpacked root" {
	need umoci umoci
	need skopeo skopeo
	make_layers
	umoci raw unpack --rootless --image layout:latest root
	local expected file
	expected=$(binaries_in root)
	equal "$(cut -d' ' -f2 <<<"$expected" | sort | xargs)" \
		"bin/kept bin/replaced bin/returns emptied/linked emptied/new"
	tar -cf layout.tar -C layout .
	skopeo --insecure-policy --tmpdir . copy -q oci:layout:latest docker-archive:saved.tar:app:1
	gzip -k saved.tar
	for file in layout layout.tar saved.tar saved.tar.gz; do
		equal "$file: $(binaries_in $file)" "$file: $expected"
	done
	tar -cf folder.tar layout
	equal "$(binaries_in folder.tar)" "${expected// / layout!/}"
}

@test "each image of several has its own name, and signatures are passed over" {
	numbered one/app 1
	numbered two/app 2
	make_layout layout one
	local first second proof inner
	first=$(jq '.manifests[0] | del(.annotations) | .platform.architecture = "amd64"' layout/index.json)
	make_layout layout two
	second=$(jq '.manifests[0] | del(.annotations) | .platform.architecture = "arm64"' layout/index.json)
	proof=$(echo '{"layers":[{"mediaType":"application/vnd.in-toto+json","digest":"sha256:0"}]}' |
		add_blob layout manifest.v1+json)
	inner=$(echo '{"manifests":['"$first,$second,$proof"',{"digest":"sha256:absent"}]}' |
		add_blob layout index.v1+json)
	echo '{"manifests":['"$inner]}" >layout/index.json
	equal "$(binaries_in layout | cut -d' ' -f2 | sort | xargs)" "amd64!/app arm64!/app"
	sledmap index layout
	equal "$(query '.[].sha256' binaries 'layout!/arm64')" "$(sha256sum <two/app | cut -c-64)"
}

@test "an image that lacks a layer, or has a damaged manifest, is refused" {
	numbered one/app 1
	make_layout layout one
	cp -r layout linked
	local layer
	layer=$(cd layout && find blobs -type f -size +2) # the manifests are smaller
	mv "layout/$layer" layer
	refuses 3 "this layer is missing" index layout
	ln -sf "$PWD/layer" "linked/$layer"
	refuses 3 "this layer is missing" index linked
	head -c 200 layer >"layout/$layer"
	refuses 3 "cut short or damaged" index layout
	echo '{"manifests": [' >layout/index.json
	refuses 3 "image is incomplete or damaged: index.json" index layout
	{ printf '[{"RepoTags":[],' && head -c 5M /dev/zero | tr '\0' ' '; } >manifest.json
	tar -cf saved.tar manifest.json one
	refuses 3 "manifest.json is longer than 4 MiB" index saved.tar
	echo '{"name": "a web page"}' >manifest.json
	tar -cf page.tar manifest.json one
	run -0 sledmap index page.tar
}

@test "a damaged archive is named, and the rest is stored" {
	make_packages
	numbered root/app 2
	mkdir dist
	tar -c root | gzip >whole.tgz
	head -c -300 app.deb >dist/cut.deb
	head -c -6 whole.tgz >dist/cut.tgz
	{ head -c -8 whole.tgz && printf CRC! && tail -c 4 whole.tgz; } >dist/wrong-sum.tgz
	head -c 3000 root/app >root/cut
	cp dist/cut.deb root/inner.deb
	tar -cf dist/mixed.tar root
	run -3 sledmap index dist
	contains "$output" "dist/cut.deb: archive is cut short or damaged"
	contains "$output" "dist/cut.tgz: archive is cut short or damaged"
	contains "$output" "dist/wrong-sum.tgz: archive is cut short or damaged: cannot decompress the gzip"
	contains "$output" "dist/mixed.tar!/root/cut: ELF file is cut short"
	contains "$output" "dist/mixed.tar!/root/inner.deb: archive is cut short"
	equal "${lines[-1]}" "1 indexed, 0 already known, 0 skipped, 5 failed"
}

@test "an archive without a program is refused, and names cannot lead out of one" {
	tar -czf source.tgz -C "$FIXTURES" demo
	refuses 3 "found no ELF program" index source.tgz
	echo text | gzip >notes.gz
	refuses 3 "notes.gz: is not an ELF file" index notes.gz
	numbered app 1
	tar -cPf up.tar --transform 's,^,../../,' app
	equal "$(query '.[].path' index up.tar)" "$PWD/up.tar!/app"
}

@test "archives that expand or nest past the limits are refused, and sparse files do not count" {
	numbered root/app 1
	truncate -s 1T root/lastlog
	tar -cSf sparse.tar root
	run -0 sledmap index sparse.tar
	tar -c root/lastlog 2>/dev/null | head -c 1M | xz -0 >bomb.tar.xz || true
	refuses 3 "bomb.tar.xz: unpacks to over 2000 times its size" index bomb.tar.xz
	tar -cf 0.tar root/app
	for level in {1..8}; do tar -cf "$level.tar" "$((level - 1)).tar"; done
	run -0 sledmap index 7.tar
	refuses 3 "0.tar: lies inside 8 other archives" index 8.tar
}

@test "the shards of an archive cover it once" {
	for number in {1..8}; do numbered "root/app$number" "$number"; done
	tar -cf all.tar root
	for shard in 1 2 3; do query '.[].path' index --db "part$shard" --shard $shard/3 all.tar; done >taken
	equal "$(sort taken)" "$(printf '%s\n' "$PWD/all.tar!/root/app"{1..8})"
}
