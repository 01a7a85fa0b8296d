// The questions that most users of an index ask of it. Each reads only the chunks it needs.
#pragma once

#include "db/base/text.h"
#include "db/records/run.h"
#include "db/tables/index.h"

// The body that holds `address`, or NONE. Of folded bodies, the first.
uint32_t index_body_at(const struct index *index, uint64_t address);

// The bodies that share the code of `body`, itself among them.
struct span index_folded_bodies(const struct index *index, uint32_t body);

// The body that an XRay id stands for, or NONE. Of folded bodies, the first.
uint32_t index_body_of_id(const struct index *index, uint32_t xray_id);

// The body that a run's site lies in, or NONE. Of folded bodies, the first.
uint32_t index_body_of_site(const struct index *index, const struct site *site);

// The same, but NONE for a site that only labels a frame, and does not show that it ran.
uint32_t index_body_shown_by(const struct index *index, const struct site *site);

// The rows of `ranges` that belong to `copy`.
static inline struct span index_copy_ranges(const struct index *index, uint32_t copy)
{
	uint32_t first = index_copy(index, copy)->first_range;
	uint32_t end = copy + 1 < index_copy_count(index) ? index_copy(index, copy + 1)->first_range
	                                                  : index_range_count(index);
	return (struct span){ first, end - first };
}

bool index_copy_holds(const struct index *index, uint32_t copy, uint64_t offset);

// The copy that `copy` is inlined in, or NONE when that is its body's own function.
uint32_t index_copy_parent(const struct index *index, uint32_t copy);

// The first row behind `copy` and all that is inlined in it.
uint32_t index_copy_end(const struct index *index, uint32_t copy);

// The function whose source calls `copy`.
uint32_t index_copy_caller(const struct index *index, uint32_t copy);

// Replaces `chain` with the copies in `body` that hold `address`, outermost first.
void index_copies_at(const struct index *index, uint32_t body, uint64_t address, vec_u32 *chain);

// The line-table row for `address`, or NULL.
const struct line *index_line_at(const struct index *index, uint64_t address);

// Appends the functions listed under `hash` in the names table. Hashes collide: compare names.
void index_functions_hashed(const struct index *index, uint32_t hash, vec_u32 *functions);

// Appends the functions that have exactly this symbol.
void index_functions_with_symbol(const struct index *index, const char *symbol, vec_u32 *functions);

// Appends the function's readable name.
void index_add_function_name(const struct index *index, uint32_t function, struct text *out);

// The name_short_hash() of that.
uint32_t index_function_short_name(const struct index *index, uint32_t function);

// The rows of `xrefs` of which the node is the holder.
struct span index_xrefs_of(const struct index *index, uint32_t holder);
struct span index_operands_of(const struct index *index, uint32_t body);

// The string that names its callee or its import; 0 if it has neither.
static inline uint32_t index_callee_symbol(const struct index *index, const struct call *call)
{
	return call->callee == NONE ? call->import : index_body(index, call->callee)->symbol;
}

// Appends the readable name of what a row of `calls` leads to; "(indirect)" if it is not known.
void index_add_callee_name(const struct index *index, uint32_t call, struct text *out);

// What would add the debug info that the binary lacks, in the terms of its own build: "build with
// -g, or pass --debug-dir".
const char *index_debug_remedy(const struct index *index);

// The path of a source file, or NULL for the unknown one.
const char *index_file_path(const struct index *index, uint32_t file);
