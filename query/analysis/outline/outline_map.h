// Joins the definitions of the source to the functions of the binary, and finds both by name.
#pragma once

#include "db/base/row_lists.h"
#include "db/tables/index.h"

struct outline_map {
	const struct index *index;
	const struct definition *definitions; // all of them
	struct row_lists named, members;      // definitions, by their name and by their scope
	struct row_lists functions;           // by their definition
	struct map traits;                    // by name
	struct row_lists aliases;             // and parameters of C++ templates; by name
	// The hashes that each function is found by, and where those of each start.
	uint32_t *names, *first_name;
	// Free functions that a macro wrote: by name, and the use of that macro for each. The first
	// also has those that the source defines under another name.
	struct row_lists generated;
	struct map generators;
	// For each function, or NONE: the source was not read, or a macro or the compiler wrote it.
	uint32_t *definition_of;
	// Of a definition that shares its lines with another closure, so that either could be the
	// function's: the next such, in a ring.
	struct map rivals;
	// For a function of C or C++ that suits no definition: the one that holds its line, and so
	// was misread.
	struct map misread;
	struct map renamed; // by function: what the source calls it, as in `#define yylex own_lex`
	uint32_t closure_names[2]; // of their functions, in C++ and in Rust
	bool macros_open_classes;  // so a definition without a scope may be a member
};

void outline_map_init(struct outline_map *map, const struct index *index);
void outline_map_free(struct outline_map *map);

static inline bool function_has_name(const struct outline_map *map, uint32_t function,
                                     uint32_t name)
{
	if (function >= index_function_count(map->index))
		return false;
	for (uint32_t at = map->first_name[function]; at < map->first_name[function + 1]; at++)
		if (map->names[at] == name)
			return true;
	return false;
}

static inline bool name_is_among(uint32_t name, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (name == (uint32_t)hash_string(names[i]))
			return true;
	return false;
}

// Whether it may be the closure that has the name.
bool function_is_closure_named(const struct outline_map *map, uint32_t function, uint32_t name);

static inline bool function_is_forced_inline(const struct outline_map *map, uint32_t function)
{
	uint32_t row = map->definition_of[function];
	return row != NONE && (map->definitions[row].flags & DEFINITION_FORCED);
}

enum { NAME_FLAG_SHIFT = 8 };

// What the definitions of a name add up to: a bit for each kind, and above those their flags.
static inline uint32_t name_traits(const struct outline_map *map, uint32_t name)
{
	uint32_t traits = map_get(&map->traits, name);
	return traits == NONE ? 0 : traits;
}

static inline bool traits_have_kind(uint32_t traits, enum definition_kind kind)
{
	return traits >> kind & 1;
}

static inline bool traits_have_flag(uint32_t traits, unsigned flags)
{
	return traits & flags << NAME_FLAG_SHIFT;
}

static inline bool name_is_kind(const struct outline_map *map, uint32_t name,
                                enum definition_kind kind)
{
	return traits_have_kind(name_traits(map, name), kind);
}

static inline bool name_has_flag(const struct outline_map *map, uint32_t name, unsigned flags)
{
	return traits_have_flag(name_traits(map, name), flags);
}

// Whether, in that definition, the name may be that of some other type than the class that has it.
bool name_may_be_alias(const struct outline_map *map, const struct definition *user, uint32_t name);

// Whether a macro writes its head or changes its name, which is then not known.
static inline bool definition_is_generated(const struct outline_map *map,
                                           const struct definition *definition)
{
	return (definition->flags & DEFINITION_GENERATED) ||
	       (definition->kind == DEFINITION_FUNCTION &&
	        name_is_kind(map, definition->name, DEFINITION_MACRO) &&
	        index_source(map->index, definition->source)->language == LANGUAGE_C);
}

// Goes round the rivals of `first`, and gives NONE after the last.
static inline uint32_t next_rival(const struct outline_map *map, uint32_t first, uint32_t row)
{
	row = map_get(&map->rivals, row);
	return row == first ? NONE : row;
}
