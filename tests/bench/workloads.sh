#!/usr/bin/env bash
# usage: workloads.sh actions|gmock[.covered]
# Prints the path of a real program to measure, and builds it first if it is not there. Both are
# googletest's own tests, from Debian's `googletest` package, with XRay on every function:
#   actions  googlemock's tests of actions: 16 MB, a minute of compiling
#   gmock    eleven files of googlemock's tests: 90 MB, six minutes
# With .covered it is the same program, built for llvm-cov instead.
# They are kept in $WORKLOADS (build/workloads), and their objects in obj/ there.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
directory=${WORKLOADS:-$here/../../build/workloads}

if [[ $# != 1 || ! $1 =~ ^(actions|gmock)(\.covered)?$ ]]; then
	echo "usage: $0 actions|gmock[.covered]" >&2
	exit 2
fi
mkdir -p "$directory"
cd "$directory"
if [[ ! -x $1 ]]; then
	if [[ ! -d /usr/src/googletest ]]; then
		echo "$0: missing package: googletest" >&2
		exit 1
	fi
	echo "Building the workload $1 in $PWD, once." >&2
	MAKEFLAGS='' flock . make -s -j"$(nproc)" -f - "$1" <"$here/workloads.mk" >&2
fi
echo "$PWD/$1"
