// XRay's sleds, as plans see them.
#pragma once

#include "db/tables/index.h"
#include "indexer/record/plan/plan.h"

enum { X86_SLED_SIZE = 11, AARCH64_SLED_SIZE = 32 };

static inline bool is_entry_sled(const struct sled *sled)
{
	return sled->kind == SLED_ENTRY || sled->kind == SLED_ENTRY_ARGUMENT;
}

static inline bool code_starts_with(const struct elf_file *file, uint64_t address,
                                    const char *bytes, size_t size)
{
	struct cursor code = elf_file_at(file, address);
	return code.size >= size && !memcmp(code.data, bytes, size);
}

// Adds a probe for each entry sled, as --mode sleds watches them.
void plan_sleds(const struct index *index, const struct elf_file *file, struct plan *plan);
