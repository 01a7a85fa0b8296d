# make fuzz [TARGETS="elf fdr"] [SECONDS_EACH=600]   fuzzes each parser under ASan and UBSan
# make stress                                        the long form of the kill and damage tests
# make tsan                                          the threaded paths under ThreadSanitizer

TRACE_FUZZERS := basic fdr profiling yaml perf-text perf-data recording
TARGETS ?= elf probes chunks diff source archive image-manifest plan $(TRACE_FUZZERS)
SECONDS_EACH ?= 600
FUZZ_CC ?= $(firstword $(shell command -v clang-19 || command -v clang-22) clang)
FUZZ_PROGRAMS := $(addprefix $(BUILD)/,elf probes chunks diff source archive image-manifest plan trace)

.PHONY: fuzz fuzzers fuzz-programs stress tsan
fuzz:
	@tests/packages.sh build demo test
	@$(MAKE) $(QUIETLY) all fuzzers
	@SLEDMAP_BUILD='$(abspath $(BUILD))' tests/fuzz/run.sh '$(BUILD)/fuzz/work' \
		-max_total_time=$(SECONDS_EACH) $(TARGETS)

fuzzers:
	@$(MAKE) $(QUIETLY) fuzz-programs BUILD='$(BUILD)/fuzz' CC='$(FUZZ_CC)' CFLAGS='-O1 -g' \
		SANITIZE='-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'

fuzz-programs: $(FUZZ_PROGRAMS) $(addprefix $(BUILD)/,$(TRACE_FUZZERS))

$(FUZZ_PROGRAMS): $(BUILD)/%: $(BUILD)/tests/fuzz/%.o $(filter-out $(BUILD)/query/%,$(OBJECTS))
	$(CC) $(PROJECT_CFLAGS) -fsanitize=fuzzer $(LDFLAGS) $^ $(PROJECT_LIBS) -o $@

$(BUILD)/diff: $(BUILD)/query/analysis/lines/patch.o

$(addprefix $(BUILD)/,$(TRACE_FUZZERS)): | $(BUILD)/trace
	ln -sf trace $@

LONG_TESTS := $(addprefix tests/cli/,interruptions.bats damage.bats watch_servers.bats)
stress:
	@KILLS=200 RUNS_PER_WRITER=50 DAMAGES=1000 WRITES=20000 WATCHER_KILLS=50 \
		$(MAKE) --no-print-directory test \
		TESTS='$(BUILD)/tests/unit/store_test $(LONG_TESTS)'

tsan:
	@TSAN_OPTIONS='exitcode=99 halt_on_error=1' SANITIZED=1 $(MAKE) --no-print-directory test \
		BUILD='$(BUILD)/tsan' CC='$(FUZZ_CC)' CFLAGS='-O0 -g' SANITIZE=-fsanitize=thread \
		FIXTURE_CACHE='$(FIXTURE_CACHE)' TESTS='$(BUILD)/tsan/tests/unit/store_test tests/cli/threads.bats'

-include $(wildcard $(BUILD)/tests/fuzz/*.d)
