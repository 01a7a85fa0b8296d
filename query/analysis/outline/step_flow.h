// What the control flow of a definition's steps makes of the evidence about some of them.
#pragma once

#include "query/analysis/outline/steps.h"

enum step_fact {
	STEP_SHOWN = 1 << 0,      // the instance has a child for it, which speaks for it
	STEP_WITNESS = 1 << 1,    // it is proved that control did not pass it
	STEP_RAN = 1 << 2,        // code of it may have run
	STEP_DEAD = 1 << 3,       // by the control flow around a witness, it was not reached
	STEP_INDIRECT = 1 << 4,   // a call through a pointer may be it
	STEP_STOPS = 1 << 5,      // a call between it and the next step may not have returned
	STEP_PROVED = 1 << 6,     // it is proved to have been reached
	STEP_DISPATCHED = 1 << 7, // it is shown as a virtual call, or as the reading of a table
	STEP_TWINNED = 1 << 8,    // an identical function may have run in its place
	STEP_STUCK =
	        1 << 9, // a call at it or behind it ran, and is not known ever to have returned
	STEP_ALL_INDIRECT =
	        1 << 10, // its line has a call instruction for each call through a pointer
	// What its code calls may stand in for an identical namesake, or only for another instance.
	STEP_FOR_NAMESAKE = 1 << 11,
	STEP_FOR_INSTANCE = 1 << 12,
	STEP_MISPLACED = 1 << 13, // a call of its name ran in the host, under another line
};

typedef uint16_t step_state; // enum step_fact

static inline bool states_have(struct steps steps, const step_state *states, enum step_fact fact)
{
	for (uint32_t at = 0; at < steps.count; at++)
		if (states[at] & fact)
			return true;
	return false;
}

// Sets STEP_DEAD where the witnesses imply it. True if no call of the definition can have begun.
bool spread_witnesses(struct steps steps, step_state *states);

// Gives STEP_PROVED to the steps that every path to a proved one takes, and to those that must
// follow one, or the entry if that is proved. Call it after spread_witnesses().
void spread_proofs(struct steps steps, bool was_entered, step_state *states);
