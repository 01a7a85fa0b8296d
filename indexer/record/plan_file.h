// Writes the plan that the probe library carries out for one object.
#pragma once

#include "indexer/binary/elf/elf_file.h"
#include "indexer/record/session.h"

// Sets the target's `probes` and `plan`, or its `obstacle`.
MUST_USE struct error *plan_file_write(struct session *session, uint32_t row,
                                       const struct elf_file *file);
