#!/usr/bin/env bats
# Full disks, missing rights, closed pipes and files that change while they are read.

load ../helpers
load ../store

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	jobs_program app
}

# in_own_mounts FUNCTION: runs it where it may mount on ./disk, unseen by other processes.
in_own_mounts() {
	mkdir disk
	unshare -rm mount -t tmpfs none disk || skip_refused "a private mount"
	unshare -rm bash -ec "$(declare -f refuses contains equal query "$1"); $1"
}

# Root may write anything unless it gives that up.
without_privilege() {
	if ((EUID)); then "$@"; else setpriv --bounding-set -dac_override "$@"; fi
}

fill_the_disk() {
	mount -t tmpfs -o size=3m none disk
	sledmap --db disk/store index app
	cat /dev/zero >disk/filler || true
	refuses 4 "No space left on device" --db disk/store index copy.1
	refuses 4 "make room" --db disk/store merge other
	refuses 4 "No space left on device" --db disk/store compact
	sledmap --db disk/store check
	equal "$(query length --db disk/store binaries)" 1
	rm disk/filler
	sledmap --db disk/store merge other
	sledmap --db disk/store check
}

@test "a full disk is named, the store is intact, and the command works once there is room" {
	binary_variants app copy 1 4
	sledmap --db other index copy.*
	in_own_mounts fill_the_disk
}

create_without_room() {
	local kibibytes
	mount -t tmpfs -o size=1m none disk
	for kibibytes in 0 4 8 12 40 76 84; do
		rm -rf disk/*
		head -c $((1024 - kibibytes))K /dev/zero >disk/filler
		refuses 4 "No space left on device" --db disk/store index app
		rm disk/filler
		sledmap --db disk/store index app
	done
}

@test "a disk that fills at any step of creating a store is named" {
	in_own_mounts create_without_room
}

@test "a limit on file size is a message and not a signal" {
	sledmap index app
	binary_variants app copy 1 1
	(ulimit -f 64 && refuses 4 "ulimit -f" index copy.1)
	chmod +x copy.1
	(ulimit -f 64 && refuses 125 "ulimit -f" record -- ./copy.1)
	sledmap check
}

write_output_without_room() {
	mount -t tmpfs -o size=16k none disk
	echo old >disk/list
	refuses 4 "No space left on device" functions --all --format json -o disk/list
	equal "$(ls -A disk) $(<disk/list)" "list old"
	refuses 4 "not a whole export" export --tables disk/tables
	equal "$(ls -A disk/tables)" binaries.jsonl
}

@test "-o onto a full disk leaves the old file and no other" {
	sledmap index app
	in_own_mounts write_output_without_room
}

use_read_only_mount() {
	mount --bind .sledmap disk
	mount -o remount,bind,ro disk
	equal "$(query '.[].name' --db disk binaries)" app
	sledmap --db copy merge disk
	refuses 4 "Read-only file system" --db disk index --tag v1 app
}

@test "a store on a read-only mount answers queries and refuses writes" {
	sledmap index app
	in_own_mounts use_read_only_mount
}

@test "a store without write permission answers queries and refuses writes" {
	sledmap index app
	without_privilege true || skip_refused "dropping a capability"
	chmod -R a-w .sledmap
	run -0 without_privilege sledmap check
	run -4 without_privilege sledmap index --tag v1 app
	chmod -R u+w .sledmap
	contains "$output" "cannot write the store: Permission denied"
}

@test "a closed pipe ends a query in silence" {
	local format both writer
	sledmap index app
	mkfifo pipe
	exec {both}<>pipe
	exec {writer}>pipe {both}<&-
	for format in table json jsonl csv; do
		sledmap sleds --format "$format" 1>&"$writer" 2>said
		equal "$(<said)" ""
	done
}

@test "a binary that shrinks while it is read is named, and nothing is stored" {
	run -3 with_mishap SHRINK=app sledmap index app
	[[ $output == *app:*shrank* || $output == *app:*changed* ]]
	[[ ! -e .sledmap ]]
}

@test "a log that shrinks while it is read is named, and nothing is stored" {
	job_log long.log app 100000
	sledmap index app
	run -3 with_mishap SHRINK=long.log sledmap ingest --binary app long.log
	[[ $output == *long.log:*shrank* ]]
	equal "$(query length runs)" 0
}
