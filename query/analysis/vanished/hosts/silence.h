// Which calls in the source of an instance are proved not to have been made, and which left no
// trace to judge them by.
#pragma once

#include "query/analysis/vanished/evidence/findings.h"
#include "query/analysis/vanished/hosts/joins.h"
#include "query/analysis/vanished/hosts/twins.h"

struct silence {
	const struct observed *observed;
	struct survival *survival;
	uint8_t *unentered; // for each copy: an answer, once it is known
	struct merges merges;
	struct twins twins;
	struct joins joins;
	struct overloads overloads;
	uint32_t stuck_host;
	vec_u32 stuck_calls; // in that host: those that ran, and are not known to have returned
	uint32_t named_host;
	struct map names; // of all that may have been called in that host
	uint32_t stray_host;
	vec_u64 stray_lines; // of its calls that ran outside their function: by file and line
	finding_list lost;   // by lost_copy_ran(), for the caller to take
};

void silence_init(struct silence *silence, const struct observed *observed,
                  struct survival *survival);
void silence_free(struct silence *silence);

// Whether a silent copy is proved never to have been entered. Silence alone does not show that: the
// path that ran may have been folded, or merged into the caller's code.
bool copy_is_unentered(struct silence *silence, uint32_t copy);

// Whether a constant argument on some path may have taken that path round the copy.
bool child_may_be_chosen_away(struct survival *survival, const struct step *step,
                              const struct child *child);

// Fills `states`, one for each step. True if the instance is proved not to have been entered.
bool judge_steps(struct silence *silence, struct instance instance, struct steps steps,
                 step_state *states);

// From here on, copy_is_unentered() is false for it.
void silence_forget_copy(struct silence *silence, uint32_t copy);
