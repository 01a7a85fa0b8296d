// Code of a copy ran, which may have been moved or merged. The copy was entered all the same if the
// source leaves no other way.
#pragma once

#include "query/analysis/vanished/hosts/silence.h"

// Adds such copies among the instance's children to `entered`. `states` are from judge_steps().
void prove_entries(struct silence *silence, struct instance instance, struct steps steps,
                   step_state *states, struct bitmap *entered);

// The same for a copy that begins in the block in which its entered caller does.
void prove_inner_entry(const struct observed *observed, uint32_t copy, struct bitmap *entered);

// The same for a host in which each call of the source has code, so that none was merged away.
void prove_unmerged_entries(const struct observed *observed, uint32_t host, struct bitmap *entered);

bool copy_made_call(const struct observed *observed, uint32_t copy);

// Whether a call in it ran, and is not known ever to have returned.
bool instance_is_stuck(struct silence *silence, struct instance instance);
