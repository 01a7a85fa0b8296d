// Works out the types that the terms of the source stand for. What cannot be told is unknown: a
// wrong type would make a call certain that is not there.
#pragma once

#include "db/base/arena.h"
#include "query/analysis/outline/outline_map.h"

enum type_kind {
	TYPE_UNKNOWN,
	TYPE_CLASS,   // also a trait or a namespace, which have no `definition`
	TYPE_LIBRARY, // one of the language's own
	TYPE_HOLDER,  // as TERM_HOLDER
};

struct source_type {
	enum type_kind kind;
	uint32_t name;
	uint32_t definition;  // of the class; NONE if there is none, or several could be meant
	bool is_boxed;        // a smart pointer of Rust's was looked through
	const char *spelling; // as the names of functions have it, with its arguments; or NULL
	const char *outer;    // the spelling of the C++ class in which it was named, or NULL
	const struct source_type *element; // of a holder, or NULL
};

// A term, and where it is read.
struct term_place {
	const struct term *term;
	const struct term *first; // of its definition
	uint32_t definition;
	const char *function; // the name of that instance of the definition, or NULL
	const char *owner;   // the spelling of the type that the definition is a member of, or NULL
	uint32_t owner_name; // of that type, if it is known without a spelling; else 0
};

struct source_types {
	const struct outline_map *map;
	struct row_lists declarations; // the definitions with a TERM_DECLARES, by its name
	unsigned depth;
	size_t work;
	struct arena arena;
};

void source_types_init(struct source_types *types, const struct outline_map *map);
void source_types_free(struct source_types *types);

// Its `term` is the first of `*count`.
struct term_place terms_of_definition(const struct index *index, uint32_t definition,
                                      uint32_t *count);

// The signature of a function or a prototype; its `term` is NULL if it has none.
struct term_place signature_of(const struct index *index, uint32_t definition);

struct source_type type_of_operand(struct source_types *types, struct term_place place);

// That of which the function at `place` is a member. `name` is as in TERM_SELF.
struct source_type type_of_self(const struct source_types *types, struct term_place place,
                                uint32_t name);

// The class that a name means in a source file.
struct source_type type_named(const struct source_types *types, uint32_t name, uint32_t source);

// The same for a type as the name of a function spells it.
struct source_type type_spelled(const struct source_types *types, const char *spelling);

// Whether the two cannot be one class. Both are TYPE_CLASS or TYPE_LIBRARY.
bool types_differ(struct source_type one, struct source_type other);

// Whether a file of Rust's is the module of that name.
bool source_is_module(const struct index *index, uint32_t source, uint32_t name);

// How well it fits a path of modules: 1 if that has its own name, and 2 if its parent's too.
int source_fit_to_path(const struct index *index, uint32_t source, const char *path);

bool spelling_has_word(const char *spelling, uint32_t name);
