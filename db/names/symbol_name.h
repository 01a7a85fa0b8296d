// Linkage names: their suffixes, their readable form, and the short name they are found by.
// symbol_name.c reads symbols; readable_name.c takes readable names apart.
#pragma once

#include "db/base/text.h"
#include "db/base/vec.h"

// The length of `symbol` without a version ("@@GLIBC_2.17") or the suffixes that compilers give
// to clones (".cold", ".part.0", ".constprop.1", ".isra.0", ".llvm.123", ".lto_priv.0").
size_t symbol_stem_length(const char *symbol);

// Whether it has either of Rust's manglings.
bool symbol_is_rust(const char *symbol);

// Appends the readable form of a C++ or Rust symbol, with neither clone suffix nor Rust hash.
// Any other symbol, and one past the limits on length, is appended as its stem.
void symbol_add_demangled(struct text *out, const char *symbol);

// The part of a readable name that follows its return type: all of it, if it has none.
const char *name_skip_return_type(const char *name);

// Appends a readable name without return type, parameters and qualifiers:
// "int ns::f<int>(char) const" gives "ns::f<int>".
void name_add_bare(struct text *out, const char *name);

// Appends a readable name without its template or generic arguments: "a::b<c>::f" gives "a::b::f".
void name_add_without_arguments(struct text *out, const char *name);

// Both at once: "int ns::f<int>(char) const" gives "ns::f".
void name_add_brief(struct text *out, const char *name);

// Appends what the last component is a member of: "int a::B<c>::f(char)" and Rust's
// "<a::B<c> as d::E>::f" both give "a::B<c>".
void name_add_owner(struct text *out, const char *name);

// Appends one template or generic argument of the last component. False if there is no such one.
bool name_add_argument(struct text *out, const char *name, size_t position);

// How many parameters it lists, or NONE if it has no list, as in C and Rust.
uint32_t name_count_parameters(const char *name);

// Appends a hash for each template argument of a C++ function's own, and for each parameter. Types
// that differ only in `const`, `volatile` and references hash alike. A parameter that is an array
// also gets the hash of the pointer that it decays to.
void name_add_type_hashes(const char *name, vec_u32 *arguments, vec_u32 *parameters);

// The hash that functions are found by: that of the last component of a readable name, without
// scope, template arguments or parameters. "int ns::f<int>(char)", "f<int>" and "f" hash alike.
uint32_t name_short_hash(const char *name);
