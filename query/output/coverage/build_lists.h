// Files that compilers and linkers read.
#pragma once

#include "db/base/vec.h"
#include "query/output/text/output.h"

// For clang's -fxray-attr-list: these symbols get sleds, and nothing else does.
void attribute_list_write(struct output *output, const vec_string *symbols);

// For lld's --symbol-ordering-file. The format has no quoting, so it returns how many symbols it
// had to leave out.
size_t symbol_order_write(struct output *output, const vec_string *symbols);
