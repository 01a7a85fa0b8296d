// Finds a source file for the report to show, and checks it against what was compiled.
#pragma once

#include "db/io/source_places.h"
#include "db/records/source_match.h"

// From the best to the worst.
enum shown_source {
	SHOWN_OMITTED,
	SHOWN_AS_COMPILED,
	SHOWN_NEWER,
	SHOWN_DIFFERENT,
	// The report wanted these, and has no text for them.
	SHOWN_TOO_LARGE,
	SHOWN_NOT_TEXT,
	SHOWN_NOT_CODE,
	SHOWN_UNREADABLE,
	SHOWN_MISSING,
	SHOWN_COUNT
};

static inline bool shown_has_text(enum shown_source state)
{
	return state >= SHOWN_AS_COMPILED && state <= SHOWN_DIFFERENT;
}

// Why a file is left out or in doubt, as a clause to follow a colon. NULL if neither holds.
const char *shown_trouble(enum shown_source state);

// What the selected binaries know of one file.
struct source_origin {
	const char *path, *relative; // as the first one's debug info has them
	VEC(struct source_facts) facts;
};

// Tries each place where the file may be, and fills `content` if the answer has text.
enum shown_source source_text_find(const struct source_origin *origin, struct text *content);
