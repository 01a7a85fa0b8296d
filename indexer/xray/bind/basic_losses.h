// The ways in which basic mode loses records. A log does not say under which options it was made,
// nor how its threads ended, so it vouches only for the functions that no such loss could have
// hidden.
#pragma once

#include "indexer/xray/bind/trace_binding.h"
#include "indexer/xray/bind/unvouched.h"

struct basic_losses {
	bool has_sign;     // the log or its code shows that records may be lost
	bool is_unbounded; // they could be of any function
};

// Adds a caveat to `entry` for each loss, and to `unvouched` what each could have hidden.
struct basic_losses basic_losses_find(const struct trace *trace,
                                      const struct trace_binding *binding, struct run_entry *entry,
                                      struct unvouched *unvouched);
