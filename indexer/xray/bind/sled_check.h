// Holds a log against a binary's sleds. This can only refute: swapped ids pass.
#pragma once

#include "db/base/text.h"
#include "indexer/xray/decode/trace.h"

// The number of ids in `object` that `index` cannot have logged. Unless it is NULL, `reasons` is
// given a phrase that names the first few.
size_t sleds_contradicted(const struct trace *trace, uint32_t object, const struct index *index,
                          struct text *reasons);
