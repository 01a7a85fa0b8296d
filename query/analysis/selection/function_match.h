// What a FUNCTION operand names.
#pragma once

#include "db/tables/index.h"

// Replaces `functions` with the matches, ascending. `pattern` is a symbol, a readable name with
// or without scope and parameters, FILE:LINE, id:XRAY_ID, or failing those a glob.
void functions_matching(const struct index *index, const char *pattern, vec_u32 *functions);
