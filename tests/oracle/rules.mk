# `make oracle` compares the reading of DWARF with LLVM's and libdw's on large programs.

.PHONY: oracle
oracle:
	@tests/packages.sh build demo test toolchains bench oracle
	@$(MAKE) $(QUIETLY) all unit-tests
	@SLEDMAP_BUILD='$(abspath $(BUILD))' tests/oracle/large_programs.sh
