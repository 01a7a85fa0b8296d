// Reads a source file for the report to show.
#pragma once

#include "db/base/text.h"

enum source_state { SOURCE_OMITTED, SOURCE_MISSING, SOURCE_SHOWN, SOURCE_CHANGED };

// Fills `content` unless the answer is SOURCE_MISSING. A file modified after `indexed_at`, in
// seconds since 1970, is SOURCE_CHANGED.
//
// The path comes from a binary, and the report gets passed around. So only a regular text file
// that is named as source code is read: never a device, a key or /etc/passwd.
enum source_state source_text_read(const char *path, int64_t indexed_at, struct text *content);
