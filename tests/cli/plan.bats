#!/usr/bin/env bats
# Plan files: made beside the debug info, and used where there is none.
load ../helpers
load ../watch

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	build_service service
	sledmap --db home plan service -o service.plan
	mkdir host
	strip -o host/service service
}

@test "a stripped program is watched from its plan, and its recording has copies and lines at home" {
	need_uprobes
	printf 'get\naudit\n' | sledmap --db recorded record ./service
	start_watch --plan service.plan --keep recordings host/service
	printf 'get\naudit\n' | host/service
	stop_watch
	[[ ! -e .sledmap ]]
	rm -r host service
	sledmap --db home ingest recordings
	handlers_are ran "inlined_audit on_get on_start" --db home
	diff <(verdicts recorded) <(verdicts home)
}

@test "a plan holds no name, and is the same each time" {
	lacks "$(zstd -dc service.plan | tr -d '\0')" service
	sledmap --db other plan service -o again.plan
	cmp service.plan again.plan
}

@test "a new release waits for its plan" {
	need_uprobes
	mkdir plans
	mv service.plan plans
	start_watch --plan plans --keep recordings host/service
	build_service second -DRELEASE=2
	strip -o staged second && mv staged host/service
	eventually has_said 1 "no plan is for this build"
	equal "$(echo get | host/service)" "2 bare"
	sledmap --db home plan second -o plans/second.plan
	kill -USR1 "$WATCHER"
	eventually has_said 2 '^watching'
	echo put | host/service
	stop_watch
	sledmap --db home ingest recordings
	handlers_are ran "on_put on_start" --db home second
}

@test "a plan of another build, or a damaged one, places no probe" {
	need_uprobes
	build_service second -DRELEASE=2
	refuses 3 "no plan is for this build" watch --plan service.plan --keep kept second
	refuses 3 "this is not a plan file" watch --plan service --keep kept host/service
	refuses 3 "absent.plan" watch --plan absent.plan --keep kept host/service
	head -c 60 service.plan >short.plan
	refuses 3 "short.plan: the plan file is cut short" watch --plan short.plan --keep kept host/service
	zstd -dc service.plan >changed.plan
	printf '\177' | dd of=changed.plan bs=1 seek=100 conv=notrunc
	refuses 3 "checksum does not match" watch --plan changed.plan --keep kept host/service
	printf 'SLEDMAPP\2\0\0\0--------' >newer.plan
	refuses 3 "has format 2, not 1" watch --plan newer.plan --keep kept host/service
	{ printf 'SLEDMAPP' && head -c 65M /dev/zero; } | zstd >huge.plan
	refuses 3 "over the limit of 64 MiB" watch --plan huge.plan --keep kept host/service
	equal "$(ls kept)" ""
}

@test "plan warns of a stripped binary, and leaves its output alone when it fails" {
	contains "$(sledmap plan host/service -o stripped.plan 2>&1)" "only the entries of functions"
	cp service.plan before
	refuses 3 "missing" plan service missing -o service.plan
	cmp before service.plan
	refuses 2 "needs -o FILE" plan service
}
