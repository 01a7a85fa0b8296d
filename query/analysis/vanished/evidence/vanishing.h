// Why a call of a function may have left no trace.
#pragma once

#include "db/base/hash.h"
#include "db/base/text.h"
#include "db/tables/index.h"

// In order of precedence.
enum vanishing_ground {
	GROUND_NONE,
	GROUND_CALL,        // code that may have run calls it, and has no instruction for that call
	GROUND_SILENT_COPY, // a copy stayed silent, but nothing shows that it was not entered
	GROUND_POINTER,     // such code takes its address, or makes it as a closure
	GROUND_IMPLICIT,    // it is called without being named, and such code uses its type
	GROUND_UNNAMED,     // no source that can be read says what calls it
	GROUND_CONSTANT,    // rustc may have evaluated it
	GROUND_OTHER_INSTANCE, // of its template may have run, and has no record
	GROUND_NO_SOURCE,      // code ran that could have folded it, and whose source is missing
	GROUND_OTHER_BINARY,   // one that has no record of it may have folded a call
	// Another kind: its body ran, or the copy that holds it, but only for calls that name other
	// functions.
	GROUND_MERGED,
	GROUND_TWIN,
};

struct vanishing {
	uint32_t ground;       // enum vanishing_ground
	uint32_t source, line; // where; or 0. For GROUND_NO_SOURCE, the file that is missing.
	bool was_entered;      // code of a copy ran, and the source shows that it did not stray
	bool ran_own_lines;    // with GROUND_MERGED: if only for another instance of its template
	bool is_forced;        // it is inlined even without optimisation
	bool has_stand_in;     // merged code may have done its work, calls and all
	bool may_be_in_merged; // a BODY_MERGED that may have run could have inlined it
};

// The same in every binary that was built from that text.
static inline uint64_t key_of_source_line(const struct source_facts *source, uint32_t line)
{
	return hash_combine(source->content_hash, line);
}

// Whether the file should have been read, and was not.
bool source_is_missing(const struct index *index, uint32_t file);

// Appends the ground as a plain sentence. `place` is its file and line, or NULL.
void vanishing_describe(enum vanishing_ground ground, const char *place, struct text *out);

// Such as "call" or "silent-copy".
const char *vanishing_ground_name(enum vanishing_ground ground);

// What a call through a pointer may have been folded into: the function of that name, or one that
// is in the table of that name, or that a vanished call of it may have returned.
struct target {
	uint32_t name;
	uint32_t arities; // that the call can reach
	uint32_t table;   // that it is an entry of, or 0
	bool is_called;
};
