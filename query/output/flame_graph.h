// A flame graph as one SVG element with its script and styles inside: hover, zoom and search.
#pragma once

#include "query/analysis/profile_paths.h"

// Appends an <svg> element, which is a whole SVG file and may also stand inline in an HTML page.
// Its script and styles touch nothing outside it.
void flame_graph_add(struct text *out, const struct profile *profile, const call_paths *paths,
                     const char *title);
