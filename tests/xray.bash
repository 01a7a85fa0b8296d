# shellcheck shell=bash
# What the tests of XRay logs share. Load it after helpers.

# shellcheck disable=SC2034 # used by the tests
UNFILTERED="func_duration_threshold_us=0"

# build NAME [ARGUMENT...]: compiles fixtures/xray/NAME/NAME.c or .cpp to ./NAME.
build() {
	local name=$1
	shift
	if [[ -f $FIXTURES/xray/$name/$name.cpp ]]; then
		compile "$name" "$CLANGXX" "${XRAY[@]}" "xray/$name/$name.cpp" "$@"
	else
		compile "$name" "$CLANG" "${XRAY[@]}" -pthread "xray/$name/$name.c" "$@"
	fi
}

# build_session NAME [ARGUMENT...]: as build, for a C program that can also run under `session`.
build_session() {
	local name=$1
	shift
	compile "$name" "$CLANGXX" "${XRAY[@]}" -pthread -Wl,--wrap=main \
		-fxray-modes=xray-basic,xray-fdr,xray-profiling \
		-x c "xray/$name/$name.c" -x c++ xray/session/session.cpp "$@"
}

# session MODE OPTIONS COMMAND...: runs it in FDR or profiling mode, leaving xray-log.* here.
session() {
	SESSION_MODE=xray-$1 SESSION_OPTIONS=$2 "${@:3}"
}

# The caveat codes of the one run, sorted.
caveats() {
	query '[.[0].caveats[].code] | sort | join(" ")' runs
}

# caveat_count CODE
caveat_count() {
	query ".[0].caveats[] | select(.code == \"$1\") | .count" runs
}

is_complete() {
	query '.[0].complete' runs
}

# field_of FUNCTION FIELD [ARGUMENT...]: from `functions`.
field_of() {
	query ".[] | select(.name == \"$1\") | .$2" functions "${@:3}"
}

# "NAME=CALLS ..." for all that `top` lists, by name.
call_counts() {
	query 'map("\(.name)=\(.calls)") | sort | join(" ")' top "$@"
}

# "a;b=CALLS ..." for all that `stacks` lists, sorted.
path_counts() {
	query 'map("\(.stack | join(";"))=\(.calls)") | sort | join(" ")' stacks "$@"
}

# overwrite FILE OFFSET BYTES: BYTES is a printf format.
overwrite() {
	# shellcheck disable=SC2059
	printf "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# The records of a YAML trace on standard input, one to a line, with the fields that are facts of
# the log. llvm-xray gives an event the id and type of earlier records, and mangles binary data.
yaml_facts() {
	sed -nE '/^  - \{/ {
		s/function: ('\''[^'\'']*'\''|[^,]*), //
		/kind: function/ s/type: [0-9]+, //
		/kind: (custom|typed)-event/ s/func-id: [0-9]+, //
		/kind: typed-event/ s/, data: .*//
		s/data: '\''?([^'\'']*)'\''? \}/data: \1/
		p
	}'
}
