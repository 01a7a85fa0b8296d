// One function, or each that a pattern names, in every build of a selection.
#pragma once

#include "query/analysis/lists/function_list.h"

// A function is followed by its identity, so a pattern that fits it in one build, such as an XRay
// id or FILE:LINE, finds it in all the others.
struct followed {
	uint64_t identity;
	const char *name, *path; // in the latest build where the pattern fits it
	uint32_t name_hash;
};

// A followed function in one build.
struct appearance {
	uint32_t followed; // in `history.functions`
	const struct subject *build;
	uint32_t function;          // in the build's index; NONE if it is absent
	struct listed_function row; // without its members
};

// A zeroed one is empty.
struct history {
	VEC(struct followed) functions;     // by name
	VEC(struct appearance) appearances; // by function, then by build from first indexed to last
	size_t builds, unrelated;           // builds with appearances, and without
	struct arena arena;
};

// Unless `every_build`, a function is not called absent from a build that shares neither its file
// name nor a source file with one that has a match: that is another program.
MUST_USE struct error *history_build(const struct selection *selection, const struct filter *filter,
                                     const char *pattern, bool every_build,
                                     struct history *history);
void history_free(struct history *history);
