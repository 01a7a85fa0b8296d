// Which calls in the source of an instance are proved not to have been made, and which left no
// trace to judge them by.
#pragma once

#include "query/analysis/vanished/observed.h"
#include "query/analysis/vanished/survival.h"

struct silence {
	const struct observed *observed;
	struct survival *survival;
	uint8_t *unentered; // for each copy: an answer, once it is known
};

enum step_state {
	STEP_SHOWN = 1 << 0,    // the instance has a child for it, which speaks for it
	STEP_WITNESS = 1 << 1,  // that child proves that the call was not made
	STEP_RAN = 1 << 2,      // code of that child may have run
	STEP_DEAD = 1 << 3,     // by the control flow around a witness, it was not reached
	STEP_INDIRECT = 1 << 4, // a call through a pointer may be it
};

bool child_is_silent(const struct silence *silence, struct instance parent,
                     const struct child *child);

// Whether a silent copy is proved never to have been entered. Silence alone does not show that: the
// path that ran may have been folded, or merged into the caller's code.
bool copy_is_unentered(struct silence *silence, uint32_t copy);

// Fills `states`, one for each step.
void judge_steps(struct silence *silence, struct instance instance, struct steps steps,
                 uint8_t *states);

// Sets STEP_DEAD where a STEP_WITNESS implies it.
void spread_witnesses(struct steps steps, uint8_t *states);
