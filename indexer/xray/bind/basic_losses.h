// The ways in which basic mode loses records. Completeness is shown, never assumed: each check
// here looks for evidence that its kind of loss did not happen.
#pragma once

#include "indexer/xray/bind/trace_binding.h"

// Adds a caveat to `entry` for each. True if none of them keeps the run from being complete.
bool basic_losses_ruled_out(const struct trace *trace, const struct trace_binding *binding,
                            struct run_entry *entry);
