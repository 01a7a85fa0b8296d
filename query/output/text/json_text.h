// JSON strings, for the row formats and for whatever else writes JSON.
#pragma once

#include "db/base/text.h"

// Appends `string` in quotes, or null for NULL. Bytes that are not UTF-8 become U+FFFD, and
// control characters are escaped.
void json_add_string(struct text *out, const char *string);

// As json_add_string(), with `<`, `>` and `&` escaped too, for JSON inside HTML or SVG.
void json_add_embedded_string(struct text *out, const char *string);

// Appends an array of strings.
void json_add_strings(struct text *out, const char *const *strings, size_t count);

// Appends `"key":`, after a comma unless it is the first in its object. `key` needs no escaping.
void json_add_key(struct text *out, const char *key);

// Appends a comma unless the array or object has just begun.
void json_add_comma(struct text *out);

// Appends `{`, after a comma if one is due.
void json_begin_object(struct text *out);

// Each appends a key and its value.
void json_add_text(struct text *out, const char *key, const char *string);
void json_add_count_if(struct text *out, const char *key, bool known, uint64_t count);
void json_add_bool(struct text *out, const char *key, bool truth);
