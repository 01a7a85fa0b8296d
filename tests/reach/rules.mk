# `make unreachable` checks the field `reach` against runs and the linker, and `make chains` checks
# `why --between` against an unoptimised trace. PROGRAMS=images chooses one program.

.PHONY: unreachable chains
unreachable chains:
	@tests/packages.sh build demo test accuracy
	@$(MAKE) $(QUIETLY) all
	@SLEDMAP_BUILD='$(abspath $(BUILD))' tests/reach/$@.sh $(PROGRAMS)
