// Judges spots by the control flow of the source. An instruction that ran may have been hoisted,
// and a statement that ran may have left no instruction on the path that was taken, so each
// statement is weighed with its neighbours. docs/reference/lines.md has the rules.
#pragma once

#include "query/analysis/lines/spots/spots.h"

// Gives each of the sorted spots its final verdict.
void spots_judge(struct spots *spots);
