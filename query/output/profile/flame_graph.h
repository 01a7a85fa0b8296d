// A flame graph as one SVG element, roots at the top. It reads without its script, which adds
// zoom, search and keyboard control.
#pragma once

#include "query/analysis/profile/profile_paths.h"

// Appends an <svg> element, which is a whole SVG file and may also stand inline in an HTML page.
// Its script and styles touch nothing outside it, and it follows the page's `color-scheme`.
void flame_graph_add(struct text *out, const struct profile *profile, const call_paths *paths,
                     const char *title);
