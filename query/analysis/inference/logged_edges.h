// Which call instructions the caller-callee pairs of an XRay log must have come through. A pair
// alone proves little: the real caller may be unlogged, may have left by a tail call, or may have
// caught an exception from the frame that the log still has on top.
#pragma once

#include "db/tables/run.h"
#include "query/analysis/inference/proved_code.h"

// Whether every frame with a sled is in the run's log.
bool run_keeps_every_frame(const struct run_entry *entry);

// A zeroed one is empty.
struct logged_edges {
	struct map settled; // pairs that have nothing more to give
	vec_u8 callees;     // for each body, once known: what kind of callers it has
	vec_u32 sites;
};

// Adds to `code` what the call tree of a run without losses proves. `hosts` has, for each of its
// sites, the body in the binary of `code`, or NONE.
void logged_edges_add(struct logged_edges *edges, struct proved_code *code, const struct run *run,
                      const uint32_t *hosts);
void logged_edges_free(struct logged_edges *edges);
