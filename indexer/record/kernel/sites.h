// Where in the file each probe of a plan goes. The kernel runs a probed instruction in a copy of
// its own, and cannot do that rightly for all, so a probe may sit further into its stretch.
#pragma once

#include "indexer/record/plan/plan.h"

// In place of a file offset, for a stretch that has no instruction fit for a probe.
enum {
	SITE_NOWHERE = 0,
	SITE_BEFORE_NEXT = 1, // it runs on into the next stretch, so it is silent if that one is
};

static inline bool site_is_placed(uint64_t site)
{
	return site > SITE_BEFORE_NEXT;
}

// Appends a site for each probe.
void sites_choose(const struct plan *plan, const struct elf_file *file, vec_u64 *sites);

// The site that a process passes once, at `address`, as it starts or loads the file.
uint64_t site_of_start(const struct elf_file *file, uint64_t address);
