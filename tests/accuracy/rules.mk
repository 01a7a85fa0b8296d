# `make accuracy` compares `record` with llvm-cov; `make accuracy PROGRAMS=images.gcc` on one program.

.PHONY: accuracy
accuracy:
	@tests/packages.sh build demo accuracy
	@$(MAKE) $(QUIETLY) all
	@SLEDMAP_BUILD='$(abspath $(BUILD))' tests/accuracy/accuracy.sh $(PROGRAMS)
