# The long checks of installing and building, which are not part of `make test`.

BARE_ROOT ?= $(BUILD)/bare

.PHONY: check-bare check-compilers check-libraries
check-bare: dist
	@tests/packages.sh bare
	tests/install/bare_root.sh $(TARBALL) $(BARE_ROOT) $(STEPS)

# Each builds everything without a warning, and runs $(TESTS) if given, else the CLI and unit tests.
OTHER_BUILD_TESTS = $(if $(filter file,$(origin TESTS)),TESTS='$$(BEHAVIOUR_TESTS)') \
	FIXTURE_CACHE='$(FIXTURE_CACHE)' CFLAGS='$(CFLAGS) -Werror'
COMPILERS ?= gcc-12 clang-14 clang-19 clang-22

check-compilers:
	@tests/packages.sh toolchains
	@for compiler in $(COMPILERS); do \
		echo "== $$compiler =="; \
		$(MAKE) --no-print-directory test CC=$$compiler BUILD=$(BUILD)/$$compiler \
			$(OTHER_BUILD_TESTS) || exit; \
	done

NEW_LIBRARIES ?= $(abspath $(BUILD))/new-libraries

$(NEW_LIBRARIES):
	micromamba create --yes --quiet --prefix $@ --override-channels --channel conda-forge \
		'libcapstone>=5,<6' 'elfutils>=0.192' libiconv

# The headers there include GNU libiconv's, which hides the C library's.
check-libraries: | $(NEW_LIBRARIES)
	PKG_CONFIG_PATH=$(NEW_LIBRARIES)/lib/pkgconfig $(MAKE) --no-print-directory test \
		BUILD=$(BUILD)/with-new-libraries LDFLAGS=-Wl,-rpath,$(NEW_LIBRARIES)/lib \
		LDLIBS=-liconv $(OTHER_BUILD_TESTS)
