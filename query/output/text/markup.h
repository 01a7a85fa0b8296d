// Text for XML, SVG and HTML.
#pragma once

#include "db/base/text.h"

// Appends `string` as element content, or as the value of a quoted attribute. XML cannot hold
// control characters or bytes that are not UTF-8 even as references, so they become \xNN, as they
// do on a terminal.
void markup_add_text(struct text *out, const char *string);

// Appends ` name="value"`.
void markup_add_attribute(struct text *out, const char *name, const char *value);
