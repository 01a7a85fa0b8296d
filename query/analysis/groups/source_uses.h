// References that only the source shows: a call that the optimiser found dead or folded, or one
// that #if left out. Deleting the function would still break a build.
#pragma once

#include "query/analysis/groups/source_graph.h"

// Adds an edge for each use of a name that can mean only one function or table. Members, overloads
// and templates are left to the code, but for those that the compiler may have evaluated itself.
void source_uses_add(struct source_graph *source, uint32_t subject);

// Drops the uses from the source that the code shows too, and gives tables their places. The places
// of the others have been looked up.
void source_uses_merge(struct source_graph *source);
