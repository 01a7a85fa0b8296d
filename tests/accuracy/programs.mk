# Run by accuracy.sh, in a directory of the workloads. Builds each program as NAME, the way it would
# ship but for XRay, and as NAME.covered, for llvm-cov.

CLANG ?= $(shell command -v clang-19 || echo clang)
CLANGXX ?= $(shell command -v clang++-19 || echo clang++)
SOURCES := $(ROOT)/fixtures/accuracy
GOOGLETEST := /usr/src/googletest
REGEX_SYNTAX := $(lastword $(wildcard /usr/share/cargo/registry/regex-syntax-0.*))

# Counters that live in a mapped file also count what runs after exit() and in death tests.
RELOCATE := -runtime-counter-relocation
COVERED := -fprofile-instr-generate -fcoverage-mapping -mllvm $(RELOCATE) -w
TRACED := -O2 -g -fxray-instrument -fxray-instruction-threshold=1 -w

.DELETE_ON_ERROR:

images:
	$(CLANG) $(TRACED) -I/usr/include/stb $(SOURCES)/images.c -lm -o $@
images-gcc:
	gcc -O2 -g -w -I/usr/include/stb $(SOURCES)/images.c -lm -o $@
images.covered:
	$(CLANG) $(COVERED) -I/usr/include/stb $(SOURCES)/images.c -lm -o $@

# A copy, since llvm-cov and sledmap both leave out what lies in the system's headers.
include/nlohmann:
	mkdir -p include && cp -r /usr/include/nlohmann $@
documents: | include/nlohmann
	$(CLANGXX) $(TRACED) -Iinclude $(SOURCES)/documents.cc -o $@
documents-gcc: | include/nlohmann
	g++ -O2 -g -w -Iinclude $(SOURCES)/documents.cc -o $@
documents.covered: | include/nlohmann
	$(CLANGXX) $(COVERED) -Iinclude $(SOURCES)/documents.cc -o $@

actions:
	ln -sf "$$(WORKLOADS=$(CURDIR)/.. $(ROOT)/tests/bench/workloads.sh actions)" $@
vpath %.cc $(addprefix $(GOOGLETEST)/,googletest/src googlemock/src googlemock/test)
INCLUDES := $(addprefix -I$(GOOGLETEST)/,googletest googletest/include googlemock googlemock/include)
actions.covered: gmock-actions_test.o gtest-all.o gmock-all.o gmock_main.o
	$(CLANGXX) $(COVERED) -pthread $^ -o $@
%.o: %.cc
	$(CLANGXX) $(COVERED) $(INCLUDES) -c $< -o $@
.INTERMEDIATE: gmock-actions_test.o gtest-all.o gmock-all.o gmock_main.o

# $(call rust,FLAGS): both builds must mangle alike.
FEATURES := $(patsubst %,--cfg 'feature="unicode%"',-age -bool -case -gencat -perl -script -segment)
RUSTC := MAKEFLAGS= RUSTC_BOOTSTRAP=1 rustc --edition 2018 --cap-lints allow -C symbol-mangling-version=v0
define rust
$(RUSTC) $(1) $(FEATURES) --crate-type rlib --crate-name regex_syntax $(REGEX_SYNTAX)/src/lib.rs \
	-o lib$@.rlib
$(RUSTC) $(1) --extern regex_syntax=lib$@.rlib $(SOURCES)/patterns.rs -o $@
rm lib$@.rlib
endef
patterns:
	$(call rust,-g -O -Z instrument-xray=always -C linker=$(CLANG) -C link-arg=-fxray-instrument)
patterns.covered:
	$(call rust,-C instrument-coverage -Z share-generics=no)
