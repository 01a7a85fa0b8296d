// The jumps of a burst in a mapping's text: puts them in, and turns them back into breakpoints.
// No thread may be running in the mapping.
#pragma once

#include "indexer/record/ptrace/space.h"

// How many there can be at most.
uint32_t jumps_wanted(const struct mapping *mapping);

// Gives jumps to the probes in the stubs' copy of the text. False if that is not the file's code.
bool jumps_place(const struct mapping *mapping, struct stubs *stubs);

// False if some are stuck.
bool jumps_remove(const struct space *space, const struct mapping *mapping);

// Takes out any jump that overlaps the probe in that row.
void jumps_uncover(const struct space *space, const struct mapping *mapping, uint32_t row);

// Gives whether a breakpoint at `address` is the inside of a jump, and then takes that out.
bool jumps_mend(const struct space *space, const struct mapping *mapping, uint64_t address);

// For a thread that was taken out of the stub of the jump at `address`: does the stub's work.
void jumps_finish(const struct space *space, const struct mapping *mapping, uint64_t address);
