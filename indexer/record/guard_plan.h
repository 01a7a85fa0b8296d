// Finds the system call instructions that the probe library must see first: those of exec and
// mprotect, and with `signals` those that set signal actions and masks.
#pragma once

#include "indexer/binary/elf/elf_file.h"
#include "indexer/probe/protocol.h"

typedef VEC(struct guard) guard_list;

// Appends them in ascending order.
void plan_guards_of(const struct elf_file *file, bool signals, guard_list *guards);
