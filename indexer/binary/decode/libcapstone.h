// Capstone, loaded when the first instruction needs it: its tables have 80,000 relocations.
#pragma once

#include <capstone/capstone.h>

#define CAPSTONE_FUNCTIONS(X) X(open) X(option) X(malloc) X(disasm_iter) X(free) X(close)
#define CAPSTONE_POINTER(name) __typeof__(cs_##name) *cs_##name;

struct libcapstone {
	CAPSTONE_FUNCTIONS(CAPSTONE_POINTER)
};

// Loads it if need be. If it is not installed, this says so and exits.
const struct libcapstone *libcapstone_load(void);
