# LLVM's demangler comes only as an archive, with an interface in C++.
LLVM_CONFIG ?= $(firstword $(foreach config,llvm-config-19 llvm-config-18 llvm-config, \
	$(shell command -v $(config))) llvm-config)
LLVM_DEMANGLER := $(BUILD)/db/names/llvm_demangler.o
OBJECTS += $(LLVM_DEMANGLER)

$(LLVM_DEMANGLER): db/names/llvm_demangler.cc db/names/llvm_demangler.h | libraries
	@mkdir -p $(@D)
	$(CXX) -I. -isystem "$$($(LLVM_CONFIG) --includedir)" -std=c++17 -O2 -fPIC -fno-exceptions -Wall \
		-r -nostdlib -Wl,--wrap=malloc,--wrap=realloc,--wrap=free $< "$$($(LLVM_CONFIG) --libdir)/libLLVMDemangle.a" -o $@
