#!/usr/bin/env bash
# usage: bare_root.sh TARBALL DIRECTORY [demo|test|deb]...
# Proves that `make demo`, `make test` and `make deb` each work on a Debian that has nothing but
# make. Each step gets a fresh copy of one debootstrap root, DIRECTORY/base, which is made once.
# Takes root. $SUITE and $MIRROR go to debootstrap.
set -euo pipefail

tarball=$(realpath "$1")
mkdir -p "$2"
directory=$(realpath "$2")
shift 2
(($#)) || set -- demo test deb

((EUID == 0)) || { echo "$0: debootstrap and chroot take root" >&2 && exit 1; }
if [[ ! -d $directory/base ]]; then
	rm -rf "$directory/unfinished"
	debootstrap --variant=minbase --include=make "${SUITE:-bookworm}" "$directory/unfinished" \
		${MIRROR:+"$MIRROR"}
	mv "$directory/unfinished" "$directory/base"
fi

# fresh NAME: makes $root a new copy of the base.
fresh() {
	root=$directory/$1
	rm -rf "$root"
	cp -a --reflink=auto "$directory/base" "$root"
	cp /etc/hosts /etc/resolv.conf "$root/etc/"
}

# inside COMMAND: runs it in $root. The mounts are private to the command, and end with it.
inside() {
	# shellcheck disable=SC2016 # for the inner shell
	unshare --mount --propagation private sh -ec '
		mount -t proc proc "$1/proc"
		mount -t sysfs -o ro sysfs "$1/sys"
		mount -t devpts -o newinstance devpts "$1/dev/pts"
		exec chroot "$1" env -i HOME=/root PATH=/usr/sbin:/usr/bin sh -ec "$2"' - "$root" "$1" </dev/null
}

for step in "$@"; do
	echo "== make $step, with nothing but make installed =="
	fresh "$step"
	tar -xzf "$tarball" -C "$root/root"
	inside "cd /root/sledmap-* && make $step"
	[[ $step == deb ]] || continue

	echo "== the package, in another bare root and as a plain user =="
	built=$root
	inside "cc -O2 -g /root/sledmap-*/fixtures/demo/*.c -o /root/stock"
	fresh installed
	cp "$built"/root/sledmap-*/build/*.deb "$built/root/stock" "$root/tmp/"
	inside "apt-get -qq update && apt-get -qq install --no-install-recommends /tmp/*.deb >/dev/null
		cd /tmp && setpriv --reuid=65534 --regid=65534 --clear-groups \
			sh -ec 'sledmap record -- ./stock && sledmap never-ran | grep print_csv'"
done
