// Follows a call that has no code to the functions of which only merged code may be left.
#pragma once

#include "query/analysis/outline/narrowing.h"
#include "query/analysis/vanished/evidence/findings.h"
#include "query/analysis/vanished/evidence/merges.h"

struct merged_calls {
	struct merges *merges;
	struct overloads *overloads;
	finding_list *findings; // gets a FINDING_STAND_IN for each such function
	struct map followed;    // questions; zeroed at first
};

void merged_calls_free(struct merged_calls *calls);

// For a call that is not shown in `host`.
void merged_calls_follow(struct merged_calls *calls, uint32_t host, struct caller caller,
                         const struct step *step);

// For a function that no step names, if it is not known to have run.
void merged_calls_follow_unnamed(struct merged_calls *calls, uint32_t function,
                                 struct vanishing why);
