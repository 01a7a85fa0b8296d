# `make` builds build/sledmap. Each rules.mk adds the rules of its own directory.

VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

LIBRARIES := lmdb libdw libelf capstone nettle libxxhash libzstd zlib liblzma yaml-0.1
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-Wformat=2 -Wvla -Wno-missing-field-initializers
LIBRARY_CFLAGS := $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES) 2>/dev/null))
PROJECT_CPPFLAGS = -I. -D_GNU_SOURCE -DSLEDMAP_VERSION='"$(VERSION)"' $(LIBRARY_CFLAGS) $(CPPFLAGS)
PROJECT_CFLAGS = -std=gnu11 -pthread $(WARNINGS) $(SANITIZE) $(CFLAGS)
PROJECT_LIBS = -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -liberty -lm $(LDLIBS)

SOURCES := $(sort $(shell find db indexer query -name '*.c' -not -path 'indexer/probe/*'))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
MAIN := $(BUILD)/query/main.o
ARCHIVE := $(BUILD)/libsledmap.a
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c))

.PHONY: all clean unit-tests
all: $(BUILD)/sledmap

-include $(sort $(shell find db indexer query tests -name rules.mk))

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CPPFLAGS) $(PROJECT_CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/sledmap: $(OBJECTS)
	$(CC) $(PROJECT_CFLAGS) $(LDFLAGS) $^ $(PROJECT_LIBS) -o $@

$(ARCHIVE): $(filter-out $(MAIN),$(OBJECTS))
	rm -f $@
	$(AR) rcsT $@ $^

$(UNIT_TESTS): %: %.o $(ARCHIVE)
	$(CC) $(PROJECT_CFLAGS) $(LDFLAGS) $^ $(PROJECT_LIBS) -lcmocka -o $@

unit-tests: $(UNIT_TESTS)

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d) $(UNIT_TESTS:=.d)
