# shellcheck shell=bash
# Makes packages and images, for the tests, the fuzz seeds and the benchmarks.

# make_deb OUTPUT ROOT [OPTION...]: a Debian package of the files in ROOT.
make_deb() {
	mkdir -m 755 "$2/DEBIAN"
	printf '%s\n' "Package: app" "Version: 1" "Architecture: all" "Maintainer: Nobody <no@body>" \
		"Description: for a test" >"$2/DEBIAN/control"
	dpkg-deb --root-owner-group "${@:3}" --build "$2" "$1" >/dev/null
	rm -r "$2/DEBIAN"
}

# split_debug PROGRAM ROOT: strips it, and puts its debug file in ROOT as a debug package has it.
split_debug() {
	local id
	id=$(readelf -n "$1" | awk '/Build ID/ { print $3 }')
	mkdir -p "$2/usr/lib/debug/.build-id/${id:0:2}"
	objcopy --only-keep-debug --compress-debug-sections "$1" \
		"$2/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
	strip "$1"
}

# add_blob LAYOUT MEDIA_TYPE: stores standard input in an OCI layout, and prints its descriptor.
add_blob() {
	local digest
	mkdir -p "$1/blobs/sha256"
	digest=$(tee "$1/new" | sha256sum | cut -c-64)
	mv "$1/new" "$1/blobs/sha256/$digest"
	printf '{"mediaType":"application/vnd.oci.image.%s","digest":"sha256:%s","size":%s}\n' \
		"$2" "$digest" "$(stat -c %s "$1/blobs/sha256/$digest")"
}

# make_layout LAYOUT DIRECTORY...: an OCI layout of one image, tagged latest, with a layer for each
# directory.
make_layout() {
	local layout=$1 directory layers='' ids='' config manifest
	for directory in "${@:2}"; do
		layers+=${layers:+,}$(tar -c -C "$directory" . | gzip -n | add_blob "$layout" layer.v1.tar+gzip)
		ids+=${ids:+,}\"sha256:$(tar -c -C "$directory" . | sha256sum | cut -c-64)\"
	done
	config=$(echo '{"architecture":"amd64","os":"linux","rootfs":{"type":"layers","diff_ids":['"$ids]}}" |
		add_blob "$layout" config.v1+json)
	manifest=$(echo '{"schemaVersion":2,"config":'"$config"',"layers":['"$layers]}" |
		add_blob "$layout" manifest.v1+json)
	echo '{"imageLayoutVersion":"1.0.0"}' >"$layout/oci-layout"
	jq '{schemaVersion: 2, manifests: [.annotations["org.opencontainers.image.ref.name"] = "latest"]}' \
		<<<"$manifest" >"$layout/index.json"
}
