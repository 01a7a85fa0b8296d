// Decides which of the functions that share a name a call in the source means, by the rules of its
// language: the type of the receiver, the scope, and the number of arguments. It does not know the
// types of arguments, so overloads that differ only in those stay open.
#pragma once

#include "query/analysis/outline/source_types.h"

enum likelihood { CALL_RULED_OUT, CALL_POSSIBLE, CALL_CERTAIN };

// A function of the index; or with NONE, one of which the binary has no record at all.
struct call_end {
	uint32_t function;
	const char *name; // readable
};

struct namesake {
	uint32_t definition; // NONE if a macro wrote it
	uint32_t source;
	struct source_type owner;
	uint8_t flags; // of its signature
	uint8_t least, most;
	bool is_member, is_wanted;
	bool has_twin; // an overload takes as many arguments
};

// All that have the name of one function, which is the wanted one.
struct namesakes {
	struct source_types *types;
	struct call_end wanted;
	uint32_t name;
	VEC(struct namesake) list;
	struct source_type instance_owner; // as the wanted one's name spells it
	bool in_library;                   // the standard library has one too
	bool is_constructor;
	bool is_one_of_many; // the name stands for one instance or overload, and the source for
	                     // several
};

void namesakes_find(struct source_types *types, struct call_end wanted,
                    struct namesakes *namesakes);
void namesakes_free(struct namesakes *namesakes);

// The spelling of the type that a function, or the one around a closure, is a member of; or NULL.
const char *call_end_owner(struct source_types *types, struct call_end end);

// Whether the call at `place` means the wanted one.
enum likelihood namesakes_judge(const struct namesakes *namesakes, struct term_place place);
