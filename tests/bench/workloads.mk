# Run by workloads.sh, in the directory of the workloads.

CLANGXX ?= $(shell command -v clang++-19 || echo clang++)
GOOGLETEST := /usr/src/googletest
VPATH := $(addprefix $(GOOGLETEST)/,googletest/src googlemock/src googlemock/test)
INCLUDES := $(addprefix -I$(GOOGLETEST)/,googletest googletest/include googlemock googlemock/include)

CORE := gtest-all gmock-all gmock_main gmock-actions_test
SUITES := cardinalities function-mocker internal-utils matchers-arithmetic matchers-comparisons \
	matchers-containers matchers-misc more-actions nice-strict spec-builders

.DELETE_ON_ERROR:

actions: $(CORE:%=obj/%.o)
	$(CLANGXX) -fxray-instrument -pthread $^ -o $@

# The suites were written as programs of their own, and some define the same helpers.
gmock: $(CORE:%=obj/%.o) $(SUITES:%=obj/gmock-%_test.o)
	$(CLANGXX) -fxray-instrument -pthread -Wl,--allow-multiple-definition $^ -o $@

obj/%.o: %.cc
	@mkdir -p $(@D)
	$(CLANGXX) -O2 -g -fxray-instrument -fxray-instruction-threshold=1 -w $(INCLUDES) -c $< -o $@

COVERED := -fprofile-instr-generate -fcoverage-mapping

actions.covered: $(CORE:%=obj/%.covered.o)
	$(CLANGXX) $(COVERED) -pthread $^ -o $@

gmock.covered: $(CORE:%=obj/%.covered.o) $(SUITES:%=obj/gmock-%_test.covered.o)
	$(CLANGXX) $(COVERED) -pthread -Wl,--allow-multiple-definition $^ -o $@

obj/%.covered.o: %.cc
	@mkdir -p $(@D)
	$(CLANGXX) $(COVERED) -w $(INCLUDES) -c $< -o $@
