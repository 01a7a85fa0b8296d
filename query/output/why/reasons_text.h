// Reasons as JSON, and as paragraphs for a terminal.
#pragma once

#include "query/analysis/reasons/reasons.h"

// Appends an array of objects: `code`, `text` and the evidence.
void reasons_add_json(struct text *out, const struct reasons *reasons);

// Appends each code with its text beside it, wrapped to `width` (0: unbroken).
void reasons_add_prose(struct text *out, const struct reasons *reasons, bool verbose, size_t width,
                       bool colour);

// The value of the first piece of evidence, as JSON.
void reason_add_first_fact(struct text *out, const struct reason *reason);
