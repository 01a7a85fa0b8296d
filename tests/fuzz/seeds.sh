#!/usr/bin/env bash
# usage: seeds.sh TARGET
# Fills ./seeds with inputs for one fuzz target, made from the fixtures, and makes the store that
# they belong to.
set -euo pipefail

FIXTURES=$(cd "$(dirname "$0")/../../fixtures" && pwd)
CLANG=$(command -v clang-19 || command -v clang-22 || echo clang)
XRAY=(-O2 -g -fxray-instrument -fxray-instruction-threshold=1)

# library NAME COMPILER FLAG...: without padding or start-up code, so that most bytes matter.
library() {
	"${@:2}" -shared -fPIC -nostdlib -Wl,-z,noseparate-code,-z,norelro,--build-id \
		"$FIXTURES/store/shapes.cc" -o "seeds/$1"
}

seeds_elf() {
	local clang=("$CLANG" "${XRAY[@]}" -fuse-ld=lld)
	library dwarf5 "${clang[@]}"
	library dwarf4 "${clang[@]}" -gdwarf-4 -fcf-protection
	library folded "${clang[@]}" -ffunction-sections -Wl,--icf=all
	library lines "${clang[@]}" -gline-tables-only -gz
	library split "${clang[@]}" -gsplit-dwarf -fsplit-dwarf-inlining -dumpdir ./
	library probes "${clang[@]}" -fpseudo-probe-for-profiling
	library stripped "${clang[@]}" -s
	library aarch64 "${clang[@]}" --target=aarch64-linux-gnu
	library arm "${clang[@]}" --target=armv7-linux-gnueabihf
	library gcc g++ -O2 -g -fno-use-cxa-atexit
	gcc -static -nostdlib -s -Wl,-z,noseparate-code,-z,norelro,-e,0 "$FIXTURES/store/go_table.s" -o seeds/go
}

seeds_probes() {
	local level size
	for level in 0 2; do
		"$CLANG" -O$level -g -fpseudo-probe-for-profiling "$FIXTURES/store/jobs.c" -o probed
		objcopy --dump-section .pseudo_probe_desc=names --dump-section .pseudo_probe=tree probed
		size=$(stat -c %s names)
		printf -v size '\\x%02x\\x%02x' $((size % 256)) $((size / 256))
		cat <(printf %b "$size") names tree >seeds/O$level
	done
}

program() {
	"$CLANG" "${XRAY[@]}" -fno-omit-frame-pointer "$@" -o app
	sledmap index app
}

# traced MODE OPTIONS
traced() {
	[[ -e app ]] || program --driver-mode=g++ -pthread "$FIXTURES/store/traced.cc" \
		-fxray-modes=xray-basic,xray-fdr,xray-profiling
	XRAY_OPTIONS=xray_logfile_base=seeds/ ./app "$@" 2>/dev/null
}

seeds_basic() {
	traced xray-basic func_duration_threshold_us=0
	traced xray-basic func_duration_threshold_us=0:max_stack_depth=3
}

seeds_fdr() {
	traced xray-fdr func_duration_threshold_us=0:buffer_size=4096:buffer_max=8:grace_period_ms=1
	traced xray-fdr func_duration_threshold_us=0:buffer_size=256:buffer_max=4:grace_period_ms=1
}

seeds_profiling() {
	traced xray-profiling grace_period_ms=1
}

seeds_yaml() {
	seeds_basic
	seeds_fdr
	local log
	for log in seeds/*; do
		"${CLANG/clang/llvm-xray}" convert -f yaml --symbolize -m app "$log" -o "$log.yaml" ||
			rm -f "$log.yaml" # it refuses some logs that have lost records
		rm "$log"
	done
}

# profile NAME FLAG...: where the kernel refuses perf, the target starts without this seed.
profile() {
	[[ -e app ]] || program "$FIXTURES/store/jobs.c"
	perf record -q --no-buildid-cache -e cpu-clock:u -F 500 "${@:2}" -o "seeds/$1" -- ./app 8000000 ||
		rm -f "seeds/$1"
}

seeds_perf_data() {
	profile flat
	profile frames -g --sample-cpu
	profile unwound --call-graph dwarf,256 -F 200
	profile compressed -g -z
	profile two-events -g -e task-clock:u --buildid-mmap
	profile piped -g
	[[ ! -e seeds/piped ]] || perf inject -i seeds/frames -o - >seeds/piped
}

seeds_perf_text() {
	profile frames -g
	profile flat
	local data
	for data in seeds/*; do
		[[ -e $data ]] || continue
		perf script -i "$data" >"$data.plain"
		perf script -i "$data" --header --show-mmap-events --show-task-events -F +pid >"$data.full"
		rm "$data"
	done
}

seeds_recording() {
	program "$FIXTURES/store/jobs.c"
	local mode
	for mode in probe sleds; do
		sledmap record --mode "$mode" --keep seeds -- ./app backup restore
	done
}

# Unpacked, and without the checksum, which the target adds.
seeds_plan() {
	program "$FIXTURES/store/jobs.c" -shared -fPIC -nostdlib
	sledmap plan app app -o packed
	zstd -dc packed | head -c -8 >seeds/twice
}

# Uncompressed, so that mutations reach the headers, and one of each compression.
seeds_archive() {
	# shellcheck source=tests/releases.bash
	source "$FIXTURES/../tests/releases.bash"
	mkdir -p root/bin
	"$CLANG" -O2 -s -shared -nostdlib -Wl,-z,noseparate-code,-z,norelro -xc - -o root/bin/app <<<'int f(void) { return 1; }'
	ln -f root/bin/app root/bin/hard
	ln -sf app root/bin/soft
	touch root/.wh.old
	tar -cf seeds/pax.tar --format=pax -b1 root
	local suffix
	for suffix in gz xz zst bz2; do tar -caf "seeds/root.tar.$suffix" root; done
	zip -qry0 seeds/root.zip root
	make_deb seeds/app.deb root -Znone
	make_layout layout root root/bin
	tar -cf seeds/image.tar -b1 -C layout .
}

# The files that image-manifest.c describes, parted by NUL bytes.
seeds_image_manifest() {
	local index='{"manifests":[{"digest":"sha256:1","annotations":{"org.opencontainers.image.ref.name":"v1"}}]}'
	local platforms='{"manifests":[{"digest":"sha256:2","platform":{"architecture":"arm","variant":"v7"}},{"digest":"sha256:2"}]}'
	local layers='{"layers":[{"mediaType":"a.tar+gzip","digest":"sha256:a"},{"digest":"sha256:b"}]}'
	printf '%s\0' '[{"RepoTags":["app:1"],"Layers":["blobs/sha256/a","b/layer.tar"]},{"Layers":[]}]' >seeds/docker
	printf '%s\0' '' "$index" "$layers" >seeds/layout
	printf '%s\0' '' "$index" "$platforms" "$layers" >seeds/platforms
}

# The first byte of an input chooses its language.
seeds_source() {
	local file
	for file in "$FIXTURES"/proof/{,hidden/}*.c*; do cat <(printf 0) "$file" >"seeds/${file##*/}"; done
	for file in "$FIXTURES"/proof/{,hidden/crate/}*.rs; do cat <(printf 1) "$file" >"seeds/${file##*/}"; done
	printf '1first ## token' >seeds/expression
	printf '0#define BEGIN_CLASS(name) class name { public:\n' >seeds/only-directives
	cat <(printf 2) "$FIXTURES/proof/folded.go" >seeds/go
	cat <(printf 2) "$FIXTURES/lines/flow.go" >seeds/go-flow
}

seeds_diff() {
	cp -r "$FIXTURES/lines/gate/src" old
	cp -r old new
	sed -i 11,14d old/price.c
	truncate -s -1 new/main.c
	mv new/price.h 'new/prix "é".h'
	diff -ruN old new >seeds/plain || (($? == 1))
	git diff --no-index -M old new >seeds/git || (($? == 1))
	rm -r old new
}

# Every value of a real store, without its checksum.
seeds_chunks() {
	seeds_basic
	sledmap ingest --force --binary app seeds/*
	rm seeds/*
	local value count=0
	mdb_dump "$SLEDMAP_DB" | sed -n '/^ /{n;s/^ //;s/.\{16\}$//;s/../\\x&/g;p}' |
		while read -r value; do
			((++count))
			printf %b "$value" >"seeds/$count"
		done
}

rm -f app
mkdir -p seeds
"seeds_${1//-/_}"
