# The library that `record` loads into programs. It takes none of the project's flags: it must
# not be sanitised, profiled or hardened into needing a C library.
PROBE_FLAGS := -I. -D_GNU_SOURCE -U_FORTIFY_SOURCE -std=gnu11 -O2 -g $(WARNINGS) -fPIC -shared \
	-ffreestanding -nostdlib -fvisibility=hidden -fno-stack-protector -mgeneral-regs-only \
	-fcf-protection=none -Wl,-z,defs -Wl,-z,now
PROBE_FLAGS_aarch64 := -mno-outline-atomics
PROBE_MACHINE := $(filter x86_64 aarch64,$(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null))))
PROBE_INPUTS := $(wildcard indexer/probe/*.[ch] indexer/probe/*/*) db/base/compiler.h
AARCH64_CC ?= aarch64-linux-gnu-gcc

# $(call link_probe,COMPILER,MACHINE[,MORE_SOURCES])
link_probe = mkdir -p $(@D) && $(1) $(PROBE_FLAGS) $(PROBE_FLAGS_$(2)) \
	$(wildcard indexer/probe/*.c indexer/probe/$(2)/*.[cS]) $(3) -lgcc -o $@

PROBE_LIBRARIES := $(if $(PROBE_MACHINE),$(BUILD)/libsledmap-probe.so $(BUILD)/libsledmap-probe-xray.so)
$(BUILD)/libsledmap-probe.so: $(PROBE_INPUTS)
	$(call link_probe,$(CC),$(PROBE_MACHINE))
$(BUILD)/libsledmap-probe-xray.so: $(PROBE_INPUTS)
	$(call link_probe,$(CC),$(PROBE_MACHINE),indexer/probe/xray/numbers.c)

# For programs under qemu-aarch64, where there is a cross compiler.
ifeq ($(PROBE_MACHINE),x86_64)
PROBE_LIBRARIES += $(if $(shell command -v $(AARCH64_CC)),$(BUILD)/libsledmap-probe-aarch64.so)
endif
$(BUILD)/libsledmap-probe-aarch64.so: $(PROBE_INPUTS)
	$(call link_probe,$(AARCH64_CC),aarch64)

all: $(PROBE_LIBRARIES)
