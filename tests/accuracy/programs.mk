# Run by accuracy.sh, in a directory of the workloads. Builds PROGRAM.BUILD: the program as it
# would ship from one toolchain, or with the build `covered`, for llvm-cov.

CLANG ?= $(shell command -v clang-19 || echo clang)
CLANGXX ?= $(shell command -v clang++-19 || echo clang++)
GOOGLETEST := /usr/src/googletest
crate = $(lastword $(wildcard /usr/share/cargo/registry/$(1)-[0-9]*))

.DELETE_ON_ERROR:
.SECONDARY:

XRAY := -fxray-instrument -fxray-instruction-threshold=1
FLAGS.clang := -O2 -g $(XRAY)
FLAGS.clang-lto := -O2 -g $(XRAY) -flto=thin -fuse-ld=lld -Wl,--gc-sections
FLAGS.probes := -O2 -g -fpseudo-probe-for-profiling
FLAGS.clang-O0 := -O0 -g
FLAGS.gcc := -O2 -g
FLAGS.gcc-lto := -O2 -g -flto
# Counters that live in a mapped file also count what runs after exit() and in death tests.
FLAGS.covered := -fprofile-instr-generate -fcoverage-mapping -mllvm -runtime-counter-relocation
C = $(if $(filter gcc%,$*),gcc,$(CLANG)) $(FLAGS.$*) -w -Isource
C++ = $(if $(filter gcc%,$*),g++,$(CLANGXX)) $(FLAGS.$*) -w -Isource

# Both builds must mangle alike.
RUST_FLAGS.rustc := -g -O -Z instrument-xray=always -C linker=$(CLANG) -C link-arg=-fxray-instrument
RUST_FLAGS.rustc-lto := -g -O -C lto -C codegen-units=1
RUST_FLAGS.rustc-plain := -g -O
RUST_FLAGS.rustc-O1 := -g -C opt-level=1
RUST_FLAGS.rustc-O0 := -g
RUST_FLAGS.covered := -C instrument-coverage -Z share-generics=no
RUST = MAKEFLAGS= RUSTC_BOOTSTRAP=1 rustc --edition 2018 --cap-lints allow \
	-C symbol-mangling-version=v0 $(RUST_FLAGS.$*)

$(wildcard $(ROOT)/fixtures/accuracy/*): ;

# Sources are copied here, since llvm-cov and sledmap both leave out the system's headers.
$(addprefix source/,$(notdir $(wildcard $(ROOT)/fixtures/accuracy/*))): source/%: $(ROOT)/fixtures/accuracy/%
	mkdir -p source && cp $< $@
source/%: /usr/include/%
	mkdir -p source && cp -r $< $@
source/duktape:
	mkdir -p source && cp -r /usr/share/duktape $@ && sed -i '/^#line /d' $@/duktape.c
source/regex-syntax source/semver source/json: source/%:
	mkdir -p source && cp -r $(call crate,$*) $@

images.%: source/images.c | source/stb
	$(C) -Isource/stb $< -lm -o $@

scripts.%: source/scripts.c | source/duktape
	$(C) -Isource/duktape $< source/duktape/duktape.c -lm -o $@

documents.%: source/documents.cc | source/nlohmann
	$(C++) $< -o $@

settings.%: source/settings.cc | source/toml++
	$(C++) -std=c++17 $< -o $@

ACTIONS := googlemock/test/gmock-actions_test.cc googletest/src/gtest-all.cc \
	googlemock/src/gmock-all.cc googlemock/src/gmock_main.cc
INCLUDES := $(addprefix -I$(GOOGLETEST)/,googletest googletest/include googlemock googlemock/include)
actions.clang:
	ln -sf "$$(WORKLOADS=$(CURDIR)/.. $(ROOT)/tests/bench/workloads.sh actions)" $@
actions.%:
	$(C++) $(INCLUDES) $(ACTIONS:%=$(GOOGLETEST)/%) -pthread -o $@

# rustc names its temporary files by the stem of the output, so two builds must not share one.
UNICODE := $(patsubst %,--cfg 'feature="unicode%"',-age -bool -case -gencat -perl -script -segment)
patterns.%: source/patterns.rs | source/regex-syntax
	$(RUST) $(UNICODE) --crate-type rlib --crate-name regex_syntax source/regex-syntax/src/lib.rs \
		-o lib$@.rlib
	$(RUST) --extern regex_syntax=lib$@.rlib $< -o $@.new
	rm lib$@.rlib && mv $@.new $@

versions.%: | source/semver
	$(RUST) --cfg 'feature="std"' --crate-type rlib --crate-name semver source/semver/src/lib.rs \
		-o lib$@.rlib
	$(RUST) --test --extern semver=lib$@.rlib source/semver/tests/test_version_req.rs -o $@.new
	rm lib$@.rlib && mv $@.new $@

values.%: | source/json
	$(RUST) --crate-type rlib --crate-name json source/json/src/lib.rs -o lib$@.rlib
	$(RUST) --test --extern json=lib$@.rlib source/json/tests/value.rs -o $@.new
	rm lib$@.rlib && mv $@.new $@
