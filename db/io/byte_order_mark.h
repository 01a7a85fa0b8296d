// Windows tools begin a text file with a byte order mark, and PowerShell writes UTF-16.
#pragma once

#include "db/base/text.h"

#define UTF8_BYTE_ORDER_MARK "\xef\xbb\xbf"

// The length of UTF-8's mark if `bytes` begin with it, else 0.
size_t byte_order_mark_length(const void *bytes, size_t size);

// Appends a text file as UTF-8 without its mark. It is UTF-16 only if its mark says so.
void text_add_file(struct text *out, const void *bytes, size_t size);
