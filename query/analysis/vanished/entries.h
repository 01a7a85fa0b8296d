// Code of a copy ran, which may have been moved or merged. The copy was entered all the same if the
// source leaves no other way.
#pragma once

#include "query/analysis/vanished/silence.h"

// Adds such copies among the instance's children to `entered`. `states` are from judge_steps().
void prove_entries(struct silence *silence, struct instance instance, struct steps steps,
                   step_state *states, struct bitmap *entered);
