// Reads a source file for the report to show.
#pragma once

#include "db/base/text.h"

enum source_state {
	SOURCE_OMITTED,
	SOURCE_SHOWN,
	SOURCE_CHANGED,
	// The report wanted these, and has no text for them.
	SOURCE_MISSING,
	SOURCE_UNREADABLE,
	SOURCE_NOT_CODE,
	SOURCE_NOT_TEXT,
	SOURCE_TOO_LARGE,
	SOURCE_STATE_COUNT
};

static inline bool source_has_text(enum source_state state)
{
	return state == SOURCE_SHOWN || state == SOURCE_CHANGED;
}

// Why a file is left out or in doubt, as a clause to follow a colon. NULL if neither holds.
const char *source_trouble(enum source_state state);

// Fills `content` if the answer has text. A file modified after `indexed_at`, in seconds since
// 1970, is SOURCE_CHANGED.
//
// The path comes from a binary, and the report gets passed around. So only a regular text file
// that is named as source code is read: never a device, a key or /etc/passwd.
enum source_state source_text_read(const char *path, int64_t indexed_at, struct text *content);
