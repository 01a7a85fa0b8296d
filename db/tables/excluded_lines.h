// The lines that the source asks coverage tools to leave out, with LCOV_EXCL_LINE and its kin.
#pragma once

#include "db/tables/index.h"

bool index_line_is_excluded(const struct index *index, uint32_t file, uint32_t line);
