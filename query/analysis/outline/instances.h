// An instance is a function's code in one place: a body, or an inlined copy. Its children are what
// became of the calls in its source: the copies inlined straight into it, and its own call
// instructions.
#pragma once

#include "query/analysis/outline/long_statements.h"

struct instance {
	uint32_t host; // a body that is no cold part
	uint32_t copy; // or NONE for the host itself
};

struct child {
	uint32_t function; // or NONE, for an import or a pointer
	uint32_t import;   // the short hash of an import's name, or 0
	uint32_t copy,
	        call;  // one of them is NONE. For a store both are, and `import` is its offset.
	uint32_t line; // 0 if it has none in the instance's file
	uint32_t column;
};

struct children {
	const struct child *items; // by line
	uint32_t count;
};

typedef VEC(struct child) child_list;

struct instances {
	const struct index *index;
	// The children of each body, then of each copy, then of each function; NULL until known.
	_Atomic(const struct kept_children *) *known;
	_Atomic uint64_t *samples; // for each function: its host plus 1 and its copy, once known
	// For each call: the first row of `lines` behind it plus 1, once known.
	_Atomic uint32_t *lines_after;
	atomic_uchar *guests;    // for each function: function_is_guest() plus 1, once known
	bool is_helper;          // those four are another's
	struct map import_names; // by string
	child_list stores, found, merged;
	vec_u32 calls, inner_calls;
	struct long_statements statements;
	struct arena arena;
};

void instances_init(struct instances *instances, struct step_cache *steps);
// One for a second thread, with `steps` of its own. What either finds, both know; so free it last.
void instances_init_helper(struct instances *helper, struct step_cache *steps,
                           const struct instances *owner);
void instances_free(struct instances *instances);

uint32_t instance_function(const struct index *index, struct instance instance);

// Or NULL.
const struct line *line_of_call(struct instances *instances, uint32_t call);

// It has no line.
struct child child_of_call(struct instances *instances, uint32_t row);

static inline bool child_is_indirect(const struct index *index, const struct child *child)
{
	return child->call != NONE && (index_call(index, child->call)->flags & CALL_INDIRECT);
}

// They last as long as `instances`.
struct children instance_children(struct instances *instances, struct instance instance);

// The instance that shows most of a function: its main body, else its copy with the most code. The
// host is NONE if it has neither.
struct instance instance_sample(struct instances *instances, uint32_t function);

// The children of all its instances together, but each call of the source only once for each form.
// Overloads and templates are resolved alike in all of them.
struct children function_children(struct instances *instances, uint32_t row);

// The instance's own instructions that store to memory, as children without a function. It borrows
// them until the next call.
struct children instance_stores(struct instances *instances, struct instance instance);

// Whether the instance has an instruction on the step's line that refers to data of that name.
bool instance_refers_to(struct instances *instances, struct instance instance,
                        const struct step *step);

// The children on the lines where a step's call would be. Not all of them are that call.
struct children children_near(struct children children, const struct step *step);

bool child_matches(const struct outline_map *map, const struct child *child,
                   const struct step *step);

// Whether a store near a write is that write.
static inline bool store_matches(const struct child *store, const struct step *write)
{
	return !write->column || store->column == write->column;
}

// Whether there is a child for each call of the step's name on its line.
bool children_show_step(const struct outline_map *map, struct children children,
                        const struct step *step);
