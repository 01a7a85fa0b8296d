# make           builds build/sledmap, and installs nothing
# make demo      shows it at work
# make test      runs the tests; docs/testing.md also has lint, bench and the longer checks
# make install   docs/install.md also has uninstall, dist and deb
#
# demo, test, lint and bench first install the packages they need; INSTALL_DEPS=0 only lists them.
# Each rules.mk adds the rules of its own directory.

VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

LIBRARIES := lmdb libdw libelf capstone nettle libxxhash libzstd zlib liblzma yaml-0.1
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-Wformat=2 -Wvla -Wno-missing-field-initializers
LANGUAGE = -std=gnu11 -pthread $(WARNINGS)
LIBRARY_CFLAGS := $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES) 2>/dev/null))
LIBRARY_FLAGS := $(shell $(PKG_CONFIG) --libs $(LIBRARIES) 2>/dev/null)

# Capstone's tables are full of pointers, and relocating them takes longer than a whole `lookup`.
# A program at a fixed address that has its own copy needs none of that. FAST_START=0 links an
# ordinary position-independent program against the shared library.
FAST_START ?= 1
CAPSTONE_ARCHIVE := $(wildcard $(shell $(PKG_CONFIG) --variable=libdir capstone 2>/dev/null)/libcapstone.a)
ifeq ($(FAST_START)$(if $(CAPSTONE_ARCHIVE),,no),1)
LIBRARY_FLAGS := -no-pie $(patsubst -lcapstone,$(CAPSTONE_ARCHIVE),$(LIBRARY_FLAGS))
endif

PROJECT_CPPFLAGS = -I. -D_GNU_SOURCE -DSLEDMAP_VERSION='"$(VERSION)"' $(LIBRARY_CFLAGS) $(CPPFLAGS)
PROJECT_CFLAGS = $(LANGUAGE) $(SANITIZE) $(CFLAGS)
PROJECT_LIBS = -Wl,--as-needed $(LIBRARY_FLAGS) -liberty -lm -ldl $(LDLIBS)

SOURCES := $(sort $(shell find db indexer query -name '*.c' -not -path 'indexer/probe/*'))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
MAIN := $(BUILD)/query/main.o
ARCHIVE := $(BUILD)/libsledmap.a

# A target that installs packages builds in a second make, which sees them, on every core.
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
QUIETLY = -s --no-print-directory $(PARALLEL)

.DELETE_ON_ERROR:
.PHONY: all clean libraries
all: $(BUILD)/sledmap

include $(sort $(shell find db indexer query tests fixtures -name rules.mk))

# Says what to install, where the compiler would only miss a header.
libraries:
	@$(PKG_CONFIG) --print-errors --short-errors --exists $(LIBRARIES) || \
		{ INSTALL_DEPS=0 tests/packages.sh build; exit 1; }

$(BUILD)/%.o: %.c | libraries
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CPPFLAGS) $(PROJECT_CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/sledmap: $(OBJECTS)
	$(CC) $(PROJECT_CFLAGS) $(LDFLAGS) $^ $(PROJECT_LIBS) -o $@

$(ARCHIVE): $(filter-out $(MAIN),$(OBJECTS))
	rm -f $@
	$(AR) rcsT $@ $^

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d)
