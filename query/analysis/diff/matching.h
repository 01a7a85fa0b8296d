// Which functions of two selections are the same. Each function gets a key, and those with equal
// keys are compared as one. docs/reference/comparing.md has the rules.
#pragma once

#include "query/analysis/diff/variable_names.h"
#include "query/analysis/selection/selection.h"

enum side { OLD, NEW, SIDE_COUNT };

static inline enum side other_side(enum side side)
{
	return side == OLD ? NEW : OLD;
}

// One subject of one side.
struct build {
	const struct subject *subject;
	const struct index *index;
	// The other side's build of the same program, or NULL. Several can have one partner, if
	// that lies at several paths.
	struct build *partner;
	const char *path; // where it lies on its side
	uint64_t *keys;   // for each function
	struct variable_names *variables;
};

// A zeroed one is empty.
struct matching {
	VEC(struct build) builds[SIDE_COUNT]; // as the subjects are ordered
	struct identities identities;
	struct map sides; // by key: bit N is set if side N has it
};

// With `rollup`, the instances of a template and its overloads share a key.
void matching_build(const struct selection selections[SIDE_COUNT], bool rollup,
                    struct matching *matching);
void matching_free(struct matching *matching);

static inline bool matching_has_both(const struct matching *matching, uint64_t key)
{
	return map_get(&matching->sides, key) == (1 << OLD | 1 << NEW);
}

static inline bool builds_are_twins(const struct build *one, const struct build *other)
{
	return binaries_are_twins(one->subject->entry, other->subject->entry);
}

// It and its partner are each other's, and differ.
static inline bool build_is_replaced(const struct build *build)
{
	return build->partner && build->partner->partner == build &&
	       !builds_are_twins(build, build->partner);
}

static inline bool build_names(const struct build *build, uint32_t function)
{
	return !(index_function(build->index, function)->flags & FUNCTION_UNNAMED);
}

static inline uint64_t build_key_of_body(const struct build *build, uint32_t body)
{
	return build->keys[index_body(build->index, body)->function];
}

// Its size stands in where the index has no hash of the code.
static inline uint64_t build_digest(const struct build *build, const struct build *other,
                                    uint32_t body)
{
	return index_has_table(build->index, INDEX_CODE_DIGESTS) &&
	                       index_has_table(other->index, INDEX_CODE_DIGESTS)
	               ? index_code_digest(build->index, body)->hash
	               : index_body(build->index, body)->size;
}
