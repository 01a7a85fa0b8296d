// Which calls in the source of an instance are proved not to have been made, and which left no
// trace to judge them by.
#pragma once

#include "query/analysis/vanished/joins.h"
#include "query/analysis/vanished/twins.h"

struct silence {
	const struct observed *observed;
	struct survival *survival;
	uint8_t *unentered; // for each copy: an answer, once it is known
	struct merges merges;
	struct twins twins;
	struct joins joins;
	uint32_t stuck_host;
	vec_u32 stuck_calls; // in that host: those that ran, and are not known to have returned
};

void silence_init(struct silence *silence, const struct observed *observed,
                  struct survival *survival);
void silence_free(struct silence *silence);

// Whether a silent copy is proved never to have been entered. Silence alone does not show that: the
// path that ran may have been folded, or merged into the caller's code.
bool copy_is_unentered(struct silence *silence, uint32_t copy);

// Fills `states`, one for each step. True if the instance is proved not to have been entered.
bool judge_steps(struct silence *silence, struct instance instance, struct steps steps,
                 step_state *states);

// Whether no call of the instance can have come to its end, though none of its calls was seen not
// to return. `states` are those of judge_steps().
bool witnesses_bar_every_way(struct silence *silence, struct instance instance, struct steps steps,
                             const step_state *states);

// For an instance of which one of those two holds. If it ran all the same, its witnesses are
// false: the optimiser may have given a path a way round a test whose outcome it knew there.
void withdraw_witnesses(struct silence *silence, struct instance instance, struct steps steps,
                        step_state *states);
