#!/usr/bin/env bash
# usage: packages.sh GROUP...
# Installs the packages of those groups of packages.txt that are missing, and says which. With
# INSTALL_DEPS=0, or without apt, it only lists them, and fails unless all are optional.
# INSTALL_DEPS=skip checks nothing.
set -euo pipefail

list=$(dirname "$0")/packages.txt
[[ ${INSTALL_DEPS:-1} != skip ]] || exit 0

# Prints the groups' entries, one to a line.
entries() {
	local group words
	while read -r group words; do
		[[ -z $group || " $* " != *" $group "* ]] || tr -s ' ' '\n' <<<"$words"
	done <"$list" | sort -u
}

# Prints those of the named packages that apt's lists have.
offered_of() {
	LC_ALL=C apt-cache policy "$@" 2>/dev/null |
		awk '/^[^ ]/ { sub(/:$/, ""); name = $0 } $1 == "Candidate:" && $2 != "(none)" { print name }'
}

# Sets `wanted` to the packages to install, and `required` to how many of them are not optional.
choose_packages() {
	local installed offered entry name unsure=()
	wanted=() required=0
	installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p')
	while read -r entry; do
		grep -qxF "${entry%%[|?]*}" <<<"$installed" || unsure+=("$entry")
	done < <(entries "$@")
	((${#unsure[@]})) || return 0

	# shellcheck disable=SC2046 # one word for each name
	offered=$(offered_of $(tr '|?' '  ' <<<"${unsure[*]}"))
	for entry in "${unsure[@]}"; do
		for name in $(tr '|?' '  ' <<<"$entry") ''; do
			[[ -n $name ]] || break
			! grep -qxF "$name" <<<"$installed" || continue 2
			! grep -qxF "$name" <<<"$offered" || break
		done
		# What the distribution lacks must not cost an `apt-get update` on every run.
		[[ -n $name || $entry != *\? || -z $(apt-get indextargets) ]] || continue
		wanted+=("${name:-${entry%%[|?]*}}")
		[[ $entry == *\? ]] || required=$((required + 1))
	done
}

# Lists what is missing, and exits.
stop() {
	echo "Missing packages: ${wanted[*]}" >&2
	((required)) || { echo "They are optional: going on without them." >&2 && exit 0; }
	echo "$1" >&2
	echo "Install them with: sudo apt-get install ${wanted[*]}" >&2
	exit 1
}

if ! command -v apt-get >/dev/null; then
	echo "This system has no apt. Install what it calls these Debian packages:" >&2
	entries "$@" | sed 's/|[^?]*//; s/?$/ (optional)/; s/^/  /' >&2
	echo "Then run the same make command with INSTALL_DEPS=skip." >&2
	exit 1
fi

choose_packages "$@"
((${#wanted[@]})) || exit 0

[[ ${INSTALL_DEPS:-1} != 0 ]] || stop "INSTALL_DEPS=0, so they are not installed."
as_root=()
if ((EUID != 0)); then
	command -v sudo >/dev/null || stop "Installing them takes root, and there is no sudo."
	as_root=(sudo)
fi

# One unreachable repository makes the update fail, though the others may have all we need.
"${as_root[@]}" apt-get -qq update || true
choose_packages "$@"
((${#wanted[@]})) || exit 0
echo "Installing missing packages: ${wanted[*]}" >&2
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
	apt-get -qq -o DPkg::Lock::Timeout=600 install --no-install-recommends "${wanted[@]}" >/dev/null ||
	stop "apt-get could not install them."
