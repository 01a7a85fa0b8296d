# `make test` runs everything; `make test TESTS=tests/cli/index.bats` only what is named.

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c))
TEST_TOOLS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/tools/*.c))
BEHAVIOUR_TESTS := $(UNIT_TESTS) $(sort $(wildcard tests/cli/*.bats tests/oracle/*.bats))
TESTS ?= $(BEHAVIOUR_TESTS) $(sort $(wildcard tests/fuzz/*.bats tests/install/*.bats))
FIXTURE_CACHE ?= $(abspath $(BUILD))/fixtures
SANITIZED_BUILD = $(BUILD)/sanitized
# These spend their time in other programs, or go over code that the rest reach too.
SLOW_TESTS := tests/oracle/% $(patsubst %,tests/cli/%.bats,command_line export_lists \
	function_identity html_lines html_navigation html_report interruptions manual own_code \
	record_hazards record_races threads watch_servers record_escapes record_signals watch xray_modes \
	xray_libraries perf_stacks diff_code restore time table_export sled_sites build_layouts)

.PHONY: test test-sanitized test-sanitized-short unit-tests
test:
	@tests/packages.sh build demo test
	@$(MAKE) $(QUIETLY) all unit-tests
	@MAKEFLAGS= SLEDMAP_BUILD='$(abspath $(BUILD))' FIXTURE_CACHE='$(FIXTURE_CACHE)' \
		$(if $(PUBLIC_DATA),PUBLIC_DATA='$(abspath $(PUBLIC_DATA))') tests/run.sh $(TESTS)

# The sanitizers' own exit status, 1, would pass for a failed gate.
test-sanitized:
	@ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1 SANITIZED=1 \
		$(MAKE) --no-print-directory test BUILD='$(SANITIZED_BUILD)' CFLAGS='-O0 -g' \
		SANITIZE='-fsanitize=address,undefined -fno-sanitize-recover=all' \
		FIXTURE_CACHE='$(FIXTURE_CACHE)' $(if $(filter file,$(origin TESTS)),TESTS='$$(BEHAVIOUR_TESTS)')

test-sanitized-short:
	@$(MAKE) --no-print-directory test-sanitized TESTS='$$(filter-out $$(SLOW_TESTS),$$(BEHAVIOUR_TESTS))'

unit-tests: $(UNIT_TESTS) $(TEST_TOOLS)

$(UNIT_TESTS) $(TEST_TOOLS): %: %.o $(ARCHIVE)
	$(CC) $(PROJECT_CFLAGS) $(LDFLAGS) $^ $(PROJECT_LIBS) -lcmocka -o $@

-include $(UNIT_TESTS:=.d) $(TEST_TOOLS:=.d)
