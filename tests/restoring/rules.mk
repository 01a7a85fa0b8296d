# `make restoring` checks the call edges that --restore gives against an unoptimised build's.

.PHONY: restoring
restoring:
	@tests/packages.sh build demo accuracy
	@$(MAKE) $(QUIETLY) all
	@SLEDMAP_BUILD='$(abspath $(BUILD))' tests/restoring/restoring.sh
