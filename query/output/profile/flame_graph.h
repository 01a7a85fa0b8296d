// A flame graph as one SVG element, roots at the top. It reads without its script, which adds
// zoom, search and keyboard control.
#pragma once

#include "query/analysis/profile/profile_paths.h"

// Appends an <svg> element, which is a whole SVG file and may also stand inline in an HTML page.
// It follows the page's `color-scheme`, and keeps its zoom and search in the address, as the keys
// `flame` and `find` of the fragment. It touches nothing else outside it.
void flame_graph_add(struct text *out, const struct profile *profile, const call_paths *paths,
                     const char *title);
