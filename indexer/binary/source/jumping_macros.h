// Marks the statements that a macro may jump out of. A macro is often defined in another file than
// its use, so this waits until all are read.
#pragma once

#include "db/tables/index.h"

void jumping_macros_mark(struct index_tables *tables);
