// Adds to the spots what the runs showed of a host's code, and what each hit is worth.
#pragma once

#include "query/analysis/lines/spots/host_walk.h"

// The host's instances, pieces and their spots are listed.
void code_hits_add(struct host_walk *walk);

// What the runs show of some code of the host.
struct verdict judge_code(const struct host_walk *walk, uint32_t offset, uint32_t size);

// `hit` is what it shows if the verdict is that the code ran.
static inline void spot_add_verdict(struct spot *spot, struct verdict verdict, enum hit hit,
                                    uint8_t *best_hit)
{
	if (verdict.status == STATUS_RAN) {
		spot->seen |= verdict.evidence;
		*best_hit = (uint8_t)GREATER(*best_hit, hit);
	} else if (verdict.status != STATUS_NEVER_RAN) {
		spot->verdict = verdict_join(spot->verdict, verdict);
	}
}
