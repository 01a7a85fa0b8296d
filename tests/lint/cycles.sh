#!/usr/bin/env bash
# Checks that no folder includes itself by way of others. tsort names the folders of each cycle.
set -euo pipefail
cd "$(dirname "$0")/../.."

grep -rE --include='*.[chS]' '^# *include "' db indexer query |
	sed -E 's,/[^/:]+:# *include ", ,; s,/[^/"]+".*,,' | sort -u | tsort >/dev/null
