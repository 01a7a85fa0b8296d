// What the index holds about the source that a binary was compiled from. It keeps no text.
#pragma once

#include "db/records/table.h"

enum source_status {
	SOURCE_NOT_FOUND,
	SOURCE_EDITED,   // its MD5 differs from the debug info's, or it is newer than the binary
	SOURCE_LIBRARY,  // a language's standard library, which is never read
	SOURCE_FOUND,    // read: the debug info has no MD5, and it is no newer than the binary
	SOURCE_VERIFIED, // read: it has the debug info's MD5, or was embedded there
};

enum source_language { LANGUAGE_UNKNOWN, LANGUAGE_C, LANGUAGE_RUST, LANGUAGE_GO }; // C++ is as C

enum source_flag {
	SOURCE_HAS_MD5 = 1 << 0,
	SOURCE_TOOLCHAIN = 1 << 1, // as FILE_TOOLCHAIN
};

// Row N belongs to file N. The rows after those are headers that only an #include names.
struct source_facts {
	uint64_t content_hash; // XXH3-64 of its bytes, once it is read
	uint64_t built_ns;     // when the binary was last modified
	uint8_t md5[16];       // from the debug info
	uint32_t path;
	uint8_t status;   // enum source_status
	uint8_t language; // enum source_language
	uint16_t flags;
	struct span includes, statements, successors, exclusions;
};

static inline bool source_was_read(const struct source_facts *source)
{
	return source->status >= SOURCE_FOUND;
}

enum include_flag {
	INCLUDE_QUOTED = 1 << 0,
	INCLUDE_CONDITIONAL = 1 << 1, // under an #if other than the include guard
	INCLUDE_SYSTEM = 1 << 2,      // it names one of the system's headers
};

// An #include directive.
struct include {
	uint32_t name;
	uint32_t source; // or NONE
	uint32_t flags;
};

// Whether the compiler must have read a header of the program's own, which was not found.
static inline bool include_is_missing(const struct include *include)
{
	return include->source == NONE && include->flags == INCLUDE_QUOTED;
}

// clang-format off
#define SOURCE_TABLES(X) \
	X(INDEX_SOURCES, sources, source, struct source_facts, 0, 0) \
	X(INDEX_INCLUDES, includes, include, struct include, 0, 0)
// clang-format on
