// The calls whose merging could leave a function without code, as a Bloom filter of their names. A
// template has thousands of instances, and few hosts merge any call of theirs.
#pragma once

#include "query/analysis/survival/survival.h"

typedef uint64_t name_filter;

static inline name_filter filter_of_name(uint32_t name)
{
	return 2ULL << name % 63;
}

name_filter filter_of_callee(const struct outline_map *map, const struct child *child);

// Whether a call like it could leave only the calls that it makes. A function that never returns is
// cut down to its last call, wherever the arguments decide which that is. One that is called here
// and inlined elsewhere may be cut down too.
static inline bool child_may_dissolve(const struct index *index, const struct child *child)
{
	uint32_t callee = child->call == NONE ? NONE : index_call(index, child->call)->callee;
	return child->copy != NONE ||
	       (callee != NONE &&
	        ((index_body_code(index, callee)->flags & CODE_NEVER_RETURNS) ||
	         index_function(index, index_body(index, callee)->function)->copies.count));
}

struct merge_keys {
	struct survival *survival;
	name_filter *known; // for each function and then each definition; 0 until it is
};

void merge_keys_init(struct merge_keys *keys, struct survival *survival);
void merge_keys_free(struct merge_keys *keys);

name_filter keys_of_function(struct merge_keys *keys, uint32_t function);

// Of all its functions, or of its steps if none has a record.
name_filter keys_of_definition(struct merge_keys *keys, uint32_t definition);
