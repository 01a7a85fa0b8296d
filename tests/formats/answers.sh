#!/usr/bin/env bash
# usage: answers.sh STORE
# Prints what a kept store holds, through questions that between them read each kind of table. It
# names its fields, so that a later release may add others.
set -euo pipefail

ask() {
	echo "# ${*:2}"
	sledmap --db "$store" "${@:2}" --format json 2>/dev/null | jq -c ".[] | [$1]"
}

store=$1
ask '.sha256, .build_id, .name, .arch, .tags, .functions, .sleds, .debug_info' binaries
ask '.id, .kind, .tags, .records, .threads, .complete' runs
ask '.name, .file, .line, .address, .size, .xray_id, .form, .inlined_copies, .status, .calls' functions tag:kept
ask '.xray_id, .address, .kind, .bytes, .instructions, .state, .target' sleds tag:kept
ask '.name, .calls, .total_ns, .median_ns' top --run tag:traced
ask '.stack, .self_ns, .calls' stacks --run tag:traced
ask '.t_ns, .kind, .name' events --run tag:traced --limit 6
address=$(sledmap --db "$store" functions tag:kept --name restore --format json 2>/dev/null |
	jq -r '.[0].address')
ask '.name, .line, .inlined' lookup tag:kept "$(printf '0x%x' $((address + 11)))"
