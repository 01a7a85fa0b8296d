// When two linkage names stand for one function: clone suffixes aside, and whichever variant of
// a constructor or destructor they name.
#pragma once

#include "db/base/error.h"

struct linkage {
	const char *text;     // the whole name, suffix and all
	uint32_t length : 31; // of its stem
	// It has no suffix, and cannot name a part of another function. That is known without a
	// look at the text, which is seldom in the cache.
	uint32_t is_plain : 1;
	uint32_t hash; // equal for names of one function
};

struct linkage linkage_of(const char *symbol);

// For a source name that stands in for a linkage name, and has no suffix.
struct linkage linkage_of_name(const char *name);

// Whether its suffix marks a clone or a cold part, rather than only making the name unique.
bool linkage_names_clone(const struct linkage *name);

bool linkage_same_stem(const struct linkage *one, const struct linkage *other);
bool linkage_same_function(const struct linkage *one, const struct linkage *other);

// Whether two symbols demangle to one name, or cannot be demangled.
bool symbols_read_alike(const char *one, const char *other);

// For a name over LIMIT_NAME_BYTES.
MUST_USE struct error *error_name_too_long(void);

// Whether it is a C++ or Rust symbol.
static inline bool symbol_is_mangled(const char *symbol)
{
	return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

// Whether a mangled symbol spells out the identifier that `name` starts with, as in "5parse".
bool symbol_spells(const char *symbol, const char *name);
