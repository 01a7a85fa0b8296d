// Walks a unit's DIEs in file order. libdw supplies the abbreviations and interprets strings and
// references; the stepping is done here, because libdw decodes a DIE's attributes
// again for each one asked for, and a subtree again for each level above it.
#pragma once

#include "db/base/vec.h"
#include "indexer/binary/dwarf/form.h"

#include <elfutils/libdw.h>

// The attributes that the index needs.
enum field {
	FIELD_DECL_FILE,
	FIELD_DECL_LINE,
	FIELD_CALL_FILE,
	FIELD_CALL_LINE,
	FIELD_CALL_COLUMN,
	FIELD_INLINE,
	FIELD_EXTERNAL,
	FIELD_ARTIFICIAL,
	FIELD_DECLARATION,
	FIELD_ALL_CALLS,
	FIELD_LOW_PC,
	FIELD_ENTRY_PC,
	FIELD_HIGH_PC,
	FIELD_RANGES,
	FIELD_NAME,
	FIELD_LINKAGE_NAME,
	FIELD_ORIGIN, // the abstract origin, or the specification
	FIELD_COUNT,
};

struct die {
	Dwarf_Die handle;
	uint32_t tag;
	uint32_t depth;   // 0 for the unit's own DIE
	uint32_t present; // bit N: it has field N
	uint16_t forms[FIELD_COUNT];
	uint64_t values[FIELD_COUNT];       // as form_read() gives them
	const uint8_t *places[FIELD_COUNT]; // where they are, for libdw to interpret
};

struct die_walk {
	Dwarf_CU *unit;
	struct encoding encoding;
	struct cursor bytes; // the whole unit; an overrun means damage
	const uint8_t *first_die;
	size_t quick_end; // before here, a value can be had with one eight-byte load
	uint32_t depth;
	bool with_scopes;
	VEC(struct abbreviation) abbreviations; // by code
	VEC(struct attribute_step) steps;
};

// The walk meets functions and inlined copies; `with_scopes`, namespaces and types too.
void die_walk_begin(struct die_walk *walk, Dwarf_Die *unit, bool with_scopes);
void die_walk_free(struct die_walk *walk);

// False at the end, or at damage. `*lowest_depth` is the least depth of any DIE passed on the way,
// this one included: earlier DIEs of that depth or more are not its ancestors.
bool die_walk_next(struct die_walk *walk, struct die *die, uint32_t *lowest_depth);

// Reads a DIE of any unit. Its depth is unknown.
bool die_read(struct die_walk *walk, const Dwarf_Die *handle, struct die *die);

// As die_read(), through libdw alone. It leaves addresses unread.
bool die_read_slowly(const Dwarf_Die *handle, struct die *die);

static inline bool die_has(const struct die *die, enum field field)
{
	return die->present >> field & 1;
}

// 0 if it is absent.
static inline uint32_t die_number(const struct die *die, enum field field)
{
	return die_has(die, field) ? (uint32_t)die->values[field] : 0;
}

// NULL if it is absent or unreadable.
const char *die_string(const struct die *die, enum field field);

bool die_origin(const struct die *die, Dwarf_Die *origin);
