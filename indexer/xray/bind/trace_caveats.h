// Finds a trace's blind spots and repairs, and from them whether it is complete.
// docs/reference/caveats.md is the specification.
#pragma once

#include "db/tables/run.h"
#include "indexer/xray/bind/trace_binding.h"

// Adds the caveats to `entry`, which has its objects, and sets `complete` in each. Fills
// `unvouched`.
void trace_judge(const struct trace *trace, const struct trace_binding *binding,
                 struct run_entry *entry, struct run_tables *tables);
