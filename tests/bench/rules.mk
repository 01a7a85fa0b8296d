# `make bench` runs every benchmark, and `make bench SUBJECT=index` only tests/bench/index.sh.

SUBJECT ?= $(filter-out workloads,$(sort $(basename $(notdir $(wildcard tests/bench/*.sh)))))

.PHONY: bench
bench:
	@tests/packages.sh build demo bench
	@$(MAKE) $(QUIETLY) all
	@for subject in $(SUBJECT); do \
		printf '\n== %s ==\n' $$subject; \
		SLEDMAP_BUILD='$(abspath $(BUILD))' bash tests/bench/$$subject.sh || exit; \
	done
