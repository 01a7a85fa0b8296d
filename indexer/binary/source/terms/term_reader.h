// The state of one terms_read(), shared by its parts. Places are rows of `list`, and a range of
// them stops before `end`. A term is named by its row, or by NONE if it is not known.
#pragma once

#include "db/base/limits.h"
#include "indexer/binary/source/terms/terms.h"

struct places {
	uint32_t begin, end;
};

enum local_kind {
	LOCAL_UNKNOWN,
	LOCAL_TYPED,   // `from` spells its type
	LOCAL_VALUE,   // it is the expression `from`
	LOCAL_ELEMENT, // it is held by that expression
	LOCAL_PAYLOAD, // it is held by the variant whose path `from` spells
	LOCAL_ITEM,    // a closure's parameter: it is held by the value that ends before `from.end`
};

struct local {
	enum local_kind kind;
	struct places from, visible;
	uint32_t place;   // of its name
	uint32_t earlier; // the last of the same name, or NONE
};

struct generic_parameter {
	uint32_t name;
	uint8_t position; // TERM_ANY_NUMBER if no argument is simply this parameter
	uint8_t flags;
};

struct import {
	uint32_t name, scope;
	bool is_library;
};

struct term_reader {
	const struct tokens *tokens;
	const struct token *list;
	bool is_rust;
	struct terms *terms;
	struct map nested;        // by the place where a function or closure begins: where it ends
	struct map closure_names; // by the same
	struct map import_rows;   // by the name that Rust's `use` brings in
	VEC(struct import) imports;

	// Of the definition at hand.
	uint32_t self;
	VEC(struct generic_parameter) parameters; // the innermost last
	VEC(struct local) locals;                 // of the outermost function around it
	struct map last_local;                    // by name
	struct map known;                         // terms, by the place of a call or a local
	unsigned recursion;
};

static inline bool reader_at(const struct term_reader *reader, uint32_t at, const char *spelling)
{
	return token_is(reader->tokens, &reader->list[at], spelling);
}

// types.c

// Whether the token is one of `words`, each of which has a space on both sides.
bool reader_at_any(const struct term_reader *reader, uint32_t at, const char *words);

uint32_t term_add(struct term_reader *reader, struct term term, uint32_t operand);

// The same, but NONE for an operand that is not known.
uint32_t term_wrap(struct term_reader *reader, enum term_kind kind, uint32_t name,
                   uint32_t operand);

uint32_t type_read(struct term_reader *reader, struct places type);

// The place after the token at `at`, its group, or the generic arguments that it opens.
uint32_t type_skip(const struct term_reader *reader, uint32_t at, uint32_t end);

// The first `kind` outside brackets and generic arguments, or `end`.
uint32_t type_find(const struct term_reader *reader, uint32_t at, uint32_t end, uint16_t kind);

// Where the path begins whose last name, or last `>`, is at `last`.
uint32_t path_begin(const struct term_reader *reader, uint32_t last);

// The `<` that the `>` at `close` ends, or 0.
uint32_t angles_begin(const struct term_reader *reader, uint32_t close);

void imports_read(struct term_reader *reader);
const struct import *import_find(const struct term_reader *reader, uint32_t name);

// locals.c

// Lists the variables of a function and of all that is nested in it. `open` begins its parameters.
void locals_read(struct term_reader *reader, uint32_t open, uint32_t end);

// The variable that the name at `at` means, or NULL.
const struct local *local_find(const struct term_reader *reader, uint32_t at);

// In C, where the type begins if the name at `at` is being declared; else 0.
uint32_t declared_type_begin(const struct term_reader *reader, uint32_t at);

// calls.c

// Adds the calls in a body, but for those of what is nested in it. `result` spells what it returns.
void calls_read(struct term_reader *reader, struct places body, struct places result);
