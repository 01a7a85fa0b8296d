#!/usr/bin/env bash
# Checks that includes run one way: query -> indexer -> db -> db/base.
set -euo pipefail
cd "$(dirname "$0")/../.."

status=0

# forbid RULE HEADER_PATTERN GREP_ARGUMENT...
forbid() {
	local rule=$1 pattern=$2 found
	shift 2
	if found=$(grep -rnE --include='*.[ch]' "^# *include [<\"]($pattern)" "$@"); then
		printf '%s\n  ^ %s\n' "$found" "$rule" >&2
		status=1
	fi
}

forbid "includes name their path from the top" '\.\.?/' db indexer query
forbid "db/ knows nothing of indexer/ or query/" 'indexer/|query/' db
forbid "the plumbing knows nothing of the store" 'db/(records|lmdb|tables|catalog|maintenance)/' \
	db/base db/io db/names db/system
forbid "only db/ knows LMDB" 'lmdb\.h' indexer query
forbid "indexer/ knows nothing of query/" 'query/' indexer
forbid "in query/, only the commands that write touch indexer/" 'indexer/' query \
	--exclude={index,ingest,plan,record,watch}{,_*}.[ch]
forbid "analysis prints nothing" 'query/(cli|commands)/|query/output/(text/output|rows/rows)\.h' query/analysis
exit "$status"
