// The ways by which a call of an exported symbol reaches a function unseen, through any of the
// selected binaries.
#pragma once

#include "query/analysis/frames/function_chains.h"
#include "query/analysis/selection/selection.h"

struct crossing {
	const char *symbol;
	const struct subject *subject; // which exports it
	struct span frames;            // the hidden ones in that binary
	uint32_t next;                 // the crossing that they lead to, or NONE at the function
	bool is_contested;             // another selected binary exports a symbol on the way too
};

// A zeroed one is empty.
struct crossings {
	VEC(struct crossing) list;
	hidden_frames frames;
	bool cut_short;
};

void crossings_find(const struct selection *selection, const struct subject *subject,
                    uint32_t function, struct crossings *crossings);
void crossings_free(struct crossings *crossings);

// Whether the imports of `importer` can bind to it. One program never binds to another.
bool crossing_is_open_to(const struct crossing *crossing, const struct subject *importer);
