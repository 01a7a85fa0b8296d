// Whether a file on disk is the source that a binary was compiled from.
#pragma once

#include "db/base/text.h"
#include "db/base/vec.h"
#include "db/records/source.h"

// Whether the index can tell by the content. Otherwise only the file's age speaks.
static inline bool source_has_digest(const struct source_facts *source)
{
	return source->flags & SOURCE_HAS_MD5 || source_was_read(source);
}

bool source_matches(const struct source_facts *source, const struct text *content,
                    uint64_t modified_ns);

typedef VEC(struct named_line {
	const char *name;
	uint32_t line;
}) named_lines;

// How many of the functions `text` has on their lines. 0 if that is under half: a macro may hide
// some names, but another program's file shares only the likes of main().
size_t source_count_functions(const char *text, const named_lines *functions);
