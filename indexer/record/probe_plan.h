// Chooses where a binary's probes go, from its index. Offsets are from `binary_facts.code_base`.
#pragma once

#include "db/tables/index.h"
#include "indexer/binary/elf/elf_file.h"

struct probe {
	uint32_t offset; // of the instruction that is changed
	// A breakpoint stands for a stretch of code that is entered only at its start and holds no
	// call but as its last instruction. It sits at the start, or behind a sled there.
	uint32_t start;
	uint32_t value; // the stretch's size, or a sled's XRay id
};

typedef VEC(struct probe) probe_list;

// Each appends probes in ascending order of offset.
void plan_breakpoints(const struct index *index, const struct elf_file *file, probe_list *probes);
void plan_sleds(const struct index *index, probe_list *probes);
