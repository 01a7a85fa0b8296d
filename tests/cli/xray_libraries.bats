#!/usr/bin/env bats
# Shared libraries in XRay logs. alpha and beta are patchable and linked in that order; fixed has
# sleds but no -fxray-shared.

load ../helpers
load ../xray

library() {
	compile "lib$1.so" clang-22 "${XRAY[@]}" -shared -fPIC "-DNAME=$1" "${@:2}" xray/libraries/library.c
}

setup() {
	need clang-22 clang-22
	cd "$BATS_TEST_TMPDIR" || return
	library alpha -fxray-shared -DEXTRA
	library beta -fxray-shared
	library plugin -fxray-shared
	library fixed
	compile main.o clang-22 "${XRAY[@]}" -c xray/libraries/main.c
	clang-22 -fxray-instrument main.o -L. -lalpha -lfixed -lbeta "-Wl,-rpath,$PWD" -rdynamic -o app
}

@test "object numbers follow from the order of linking" {
	trace ./app
	sledmap index app lib*.so
	sledmap ingest xray-log.*
	equal "$(call_counts)" "alpha_used=30 beta_used=20 main=1"
	equal "$(field_of alpha_unused status) $(field_of beta_unused status)" "never-ran never-ran"
	equal "$(query 'map(select(.name == "beta_used"))[0] | "\(.xray_id) \(.object)"' events)" \
		"$((1 << 24 | 1)) libbeta.so"
}

@test "a library that was never patchable is unobserved" {
	trace ./app
	sledmap index app lib*.so
	sledmap ingest xray-log.*
	equal "$(field_of fixed_used status libfixed.so)" unobserved
	equal "$(is_complete) $(caveats)" "true library-not-patchable"
}

@test "a number is not guessed past a library that is not indexed" {
	trace ./app
	sledmap index app libalpha.so
	sledmap ingest xray-log.*
	equal "$(call_counts)" "#$((1 << 24 | 1))=20 #$((2 << 24 | 3))=30 main=1"
	equal "$(caveat_count unnamed-library) $(field_of alpha_used status libalpha.so)" "2 unobserved"

	sledmap index libbeta.so
	sledmap ingest xray-log.*
	equal "$(call_counts)" "alpha_used=30 beta_used=20 main=1"
}

@test "a plug-in stays unnamed, and keeps the libraries incomplete, until --library names it" {
	trace ./app ./libplugin.so
	sledmap index app libalpha.so libbeta.so libfixed.so
	run -0 sledmap ingest xray-log.*
	contains "$output" "--library 3=PATH"
	equal "$(field_of alpha_unused status)" not-seen
	sledmap ingest --library 3=libplugin.so xray-log.*
	equal "$(field_of plugin_used calls) $(field_of alpha_unused status)" "1 never-ran"
	sledmap ingest --tag again xray-log.*
	equal "$(field_of plugin_used calls)" 1
}

@test "a library that the log contradicts is refused" {
	trace ./app
	sledmap index app
	refuses 3 "id 3 is out of range" ingest --library 2=libbeta.so xray-log.*
	refuses 3 "cannot be object 0" ingest --binary libalpha.so xray-log.*
}

@test "record names a plug-in by itself" {
	sledmap record --mode basic -- ./app ./libplugin.so
	equal "$(call_counts)" "alpha_used=30 beta_used=20 main=1 plugin_used=1"
}
