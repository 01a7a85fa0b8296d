// Holds the files that a diff changes against the source that the binaries were built from.
#pragma once

#include "query/analysis/lines/changed_lines.h"

// Paths are the diff's, and borrowed from it. A zeroed one is empty.
struct changed_sources {
	vec_string unbuilt; // source files that no selected binary was built from
	vec_string edited;  // those that are not on disk as any of them compiled it
	// One of those in which the diff moves lines, and so counts some by the wrong numbers; or
	// NULL.
	const char *misplaced;
};

// `changed` has the lines that count.
void changed_sources_find(const struct selection *selection, const struct filter *filter,
                          const struct patch *patch, const struct line_list *changed,
                          struct changed_sources *sources);
void changed_sources_free(struct changed_sources *sources);

// Whether the diff changes source of the binary outside any function, as a macro or a type is.
bool patch_changes_declarations(const struct patch *patch, const struct filter *filter,
                                const struct index *index);
