// A row of the statement graph holds until the next, so it also covers comments and directives, and
// it may be a mere declaration. A gate on changed lines must count none of those.
#pragma once

#include "indexer/binary/source/statements.h"

// Sets `active_lines` in the rows that were read from `tokens`.
void active_lines_count(const struct tokens *tokens, struct statement *rows, size_t count);
