#!/usr/bin/env bash
# Indexing packages and images as they are, beside unpacking them first.
# shellcheck source=tests/bench/harness.bash
source "$(dirname "$0")/harness.bash"
# shellcheck source=tests/releases.bash
source "$ROOT/tests/releases.bash"
# shellcheck source=tests/store.bash
source "$ROOT/tests/store.bash"

# A large program with its debug package, and many small programs, as in a distribution's package.
workload actions
mkdir -p root/usr/bin
cp -L actions root/usr/bin/
split_debug root/usr/bin/actions symbols
find /usr/bin -maxdepth 1 -type f -readable -size -200k | sort | sed -n 1,300p | xargs cp -t root/usr/bin
make_deb app.deb root -Zxz
make_deb app-dbgsym.deb symbols -Zxz
make_layout image root symbols

compare "index a Debian package and its debug package" --aim 1 --shell \
	--prepare "rm -rf .sledmap" --peer-name "unpacked first" --peer-prepare "rm -rf .sledmap tree" \
	"sledmap index app.deb app-dbgsym.deb" \
	"dpkg-deb -x app.deb tree && dpkg-deb -x app-dbgsym.deb tree && sledmap index tree"
# shellcheck disable=SC2016 # the timed shell expands it
compare "index an image of the same files" --aim 1 --shell \
	--prepare "rm -rf .sledmap" --peer-name "unpacked first" --peer-prepare "rm -rf .sledmap tree; mkdir tree" \
	"sledmap index image" \
	'for layer in $(find image/blobs -type f -size +2); do tar -xzf "$layer" -C tree; done && sledmap index tree'

# Ten times the members should take ten times as long, and no more.
cc -O2 -g -Wl,--build-id=none "$FIXTURES/store/jobs.c" -o tiny
for count in 400 4000; do
	mkdir "$count"
	binary_variants tiny "$count/tiny" 1 "$count"
	(cd "$count" && seq -f notes%.0f $((10 * count)) | xargs touch)
	tar -czf "$count.tar.gz" "$count"
done
compare "index a tarball of 4,000 programs and 40,000 other files" --aim 0.09 \
	--prepare "rm -rf .sledmap" --peer-name "a tenth of them" --peer-prepare "rm -rf .sledmap" \
	"sledmap index 4000.tar.gz" "sledmap index 400.tar.gz"
