// A piece of the report's data, which the page reads only when it needs it.
#pragma once

#include "db/base/text.h"

// Appends a <script> element that holds `json`, written with json_add_string(). Deflated, C++
// names shrink tenfold, as they repeat so much.
void block_add(struct text *out, const char *id, const struct text *json, bool deflated);
