// Where in the file each probe of a plan goes. It may sit further into its stretch, if the first
// instruction is not fit for one. If none is, the branches that lead there are probed instead.
#pragma once

#include "indexer/record/plan/fitness.h"
#include "indexer/record/plan/plan.h"

// A probe on a branch, which notes the processor's flags.
struct guard {
	uint32_t probe; // the one that it stands in for
	// Bit N: the branch leads there when the flags are N, as bpf.h has them.
	uint32_t conditions;
};

// A zeroed one is empty.
struct sites {
	vec_u64 offsets;          // for each probe, and then for each guard
	VEC(struct guard) guards; // by probe
};

void sites_choose(const struct plan *plan, const struct elf_file *file, struct sites *sites);
void sites_free(struct sites *sites);

// The site that a process passes once, at `address`, as it starts or loads the file.
uint64_t site_of_start(const struct elf_file *file, uint64_t address);
