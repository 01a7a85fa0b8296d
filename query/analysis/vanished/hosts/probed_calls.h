// What clang's pseudo-probes show of the calls that were inlined, whether they left code or not.
#pragma once

#include "query/analysis/outline/step_flow.h"

// A zeroed one is empty.
struct probed_calls {
	struct map sites;         // by host, caller and the callee's name: how many have probes
	struct row_lists entries; // the probes of those calls, by the low half of that key
	struct row_lists of_host; // rows of the probes
};

void probed_calls_init(struct probed_calls *calls, const struct outline_map *map);
void probed_calls_free(struct probed_calls *calls);

// Whether the host has probes for a call such as the copy's.
bool probed_calls_hold(const struct probed_calls *calls, const struct outline_map *map,
                       uint32_t copy);

// Gives STEP_SHOWN to the calls of a name, if each of them has probes in the host.
void probed_calls_show(const struct probed_calls *calls, uint32_t host, uint32_t caller,
                       struct steps steps, step_state *states);

// The key in `entries` of the probes that mark such calls.
uint32_t probed_calls_key(uint32_t host, uint32_t caller, uint32_t name);
