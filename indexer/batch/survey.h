// Tells what a file is. A binary or debug file that is unchanged is not opened, and of a file that
// is not ELF only the first bytes are read.
#pragma once

#include "indexer/batch/batch_file.h"

// Sets the role and its fields; a binary's job is started. Only a failure of the store or the
// system is returned.
MUST_USE struct error *survey_file(const struct debug_places *places, struct batch_file *file);

// The memo that spares the next survey a look at a debug file. It borrows `file`.
struct memo survey_memo(const struct batch_file *file, struct arena *arena);
