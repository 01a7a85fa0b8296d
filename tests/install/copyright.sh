#!/usr/bin/env bash
# usage: copyright.sh ARCHIVE...
# Prints the copyright file of the Debian package: the notices of the libraries that are linked in,
# as the distribution ships them.
set -euo pipefail

echo "sledmap contains the third-party code whose notices follow. The shared libraries that it"
echo "loads have theirs in their own packages, and docs/install.md lists all of them."
# xxHash is compiled in from its header.
for file in "$@" /usr/include/xxhash.h; do
	package=$(dpkg-query --search "$(realpath "$file")" | cut -d: -f1)
	printf '\n==== %s, from the package %s ====\n\n' "${file##*/}" "$package"
	cat "/usr/share/doc/$package/copyright"
done
