// The crate that a Rust function comes from, as its readable name tells.
#pragma once

#include "db/base/text.h"

// A stretch of that name; empty if it names no crate.
struct crate_name {
	const char *text;
	size_t length;
};

// `<a::Type as b::Trait>::f` may be in either crate. The file that defines it, or NULL, helps to
// tell.
struct crate_name crate_of_function(const char *name, const char *path);

// Whether a symbol is of a crate that rustdoc made of the examples in documentation.
bool symbol_is_of_doctest(const char *symbol);

// Whether `text` starts with the crate's name, where a package's `-` stands for `_`.
bool crate_starts(struct crate_name crate, const char *text);
