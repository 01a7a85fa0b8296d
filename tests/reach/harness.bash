# shellcheck shell=bash
# Shared by the scripts beside it. They work in a scratch directory, on the accuracy programs.

export LC_ALL=C
ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build=${SLEDMAP_BUILD:-$ROOT/build}
programs=${WORKLOADS:-$ROOT/build/workloads}/accuracy
export PATH=$build:$PATH
unset SLEDMAP_DB

scratch=$(mktemp -d "${TMPDIR:-/var/tmp}/sledmap-reach.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$programs"
programs=$(cd "$programs" && pwd)
cd "$scratch" || exit

build_programs() {
	MAKEFLAGS='' make -s -j"$(nproc)" -C "$programs" -f "$ROOT/tests/reach/programs.mk" \
		ROOT="$ROOT" "$@" >&2
}

# record_program ARGUMENT... PROGRAM: records its workload.
record_program() {
	local workload=()
	[[ ${*: -1} != */documents.* ]] || workload=(cbor flat)
	sledmap record "$@" "${workload[@]}" >said 2>&1 || { tail said >&2 && return 1; }
}
