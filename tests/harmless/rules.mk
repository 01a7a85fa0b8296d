# `make harmless` runs real programs alone and recorded; `make harmless PROGRAMS=openssl` one of them.

.PHONY: harmless
harmless:
	@tests/packages.sh build demo harmless
	@$(MAKE) $(QUIETLY) all
	@SLEDMAP_BUILD='$(abspath $(BUILD))' tests/harmless/harmless.sh $(PROGRAMS)
