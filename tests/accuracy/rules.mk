# `make accuracy` compares `record` with llvm-cov; `make accuracy PROGRAMS=images.gcc` on one program.
# `make random SEEDS='1 2'` looks for wrong verdicts in random programs.

SEEDS ?= $(shell seq 1 100) $(shell seq -f r%g 1 100)

.PHONY: accuracy random
accuracy:
	@tests/packages.sh build demo accuracy
	@$(MAKE) $(QUIETLY) all
	@SLEDMAP_BUILD='$(abspath $(BUILD))' tests/accuracy/accuracy.sh $(PROGRAMS)

random:
	@tests/packages.sh build demo test
	@$(MAKE) $(QUIETLY) all
	@SLEDMAP_BUILD='$(abspath $(BUILD))' tests/accuracy/random.sh $(SEEDS)
