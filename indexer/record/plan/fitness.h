// Which instructions can take a uprobe. The kernel runs a probed instruction in a copy of its own,
// and cannot do that rightly for all.
#pragma once

#include "indexer/binary/decode/decoder.h"

// In place of a file offset, for a stretch that has no instruction fit for a probe.
enum {
	SITE_NOWHERE = 0,
	SITE_BEFORE_NEXT = 1, // it runs on into the next stretch, so it is silent if that one is
};

static inline bool site_is_placed(uint64_t site)
{
	return site > SITE_BEFORE_NEXT;
}

// The file offset of the first fit instruction from `address`, and before `end` unless it is the
// very first.
uint64_t first_fit(struct decoder *decoder, const struct elf_file *file, uint64_t address,
                   uint64_t end);

// That of an instruction in the stretch which traps for less, and which nothing can keep the thread
// from reaching; or SITE_NOWHERE.
uint64_t cheap_fit(struct decoder *decoder, const struct elf_file *file, uint64_t address,
                   uint64_t end);

// That of a nop at `address` which first_fit() passes over, if the code from `earlier` up to there
// ends in a call; or SITE_NOWHERE.
uint64_t fit_after_call(struct decoder *decoder, const struct elf_file *file, uint64_t earlier,
                        uint64_t address);
