# `make keep-format` keeps a store of the present format for tests/cli/store_format.bats.

.PHONY: keep-format
keep-format: all
	@PATH='$(abspath $(BUILD))':"$$PATH" tests/formats/keep.sh
