// Compares where ways part and meet in the code with where they do in the source. They also meet
// where gcc has two branches share their end, and stay apart where the optimiser threads a jump.
#pragma once

#include "query/analysis/outline/instances.h"
#include "query/analysis/vanished/evidence/observed.h"

// One that has only a `map` is empty.
struct joins {
	const struct outline_map *map;
	uint32_t
	        *first_successors; // for each statement: its row of `successors` plus 1, once known
	// The last fork that was looked up, which often leads to many silent copies.
	struct instance instance;
	uint32_t fork, fork_line;
};

// Whether control comes to the copy only by way of that child of the same instance.
bool copy_continues_child(const struct index *index, uint32_t host, const struct child *earlier,
                          uint32_t copy);

void joins_free(struct joins *joins);

// Whether the child's code ran where ways meet that also meet in the source, before its call.
bool copy_follows_own_join(struct joins *joins, const struct observed *observed,
                           struct instance instance, struct children children, struct steps steps,
                           const struct child *child);

// The line of the instance's own source that the code at `offset` stands for, or 0.
uint32_t line_in_instance(const struct index *index, struct instance instance,
                          struct children children, uint32_t offset);

// Where gcc says that it begins, or else its first instruction; NONE if it has neither.
uint32_t copy_start(const struct index *index, uint32_t copy);
uint32_t child_start(const struct index *index, const struct child *child);

// For forks.c.

enum { MOST_STATEMENTS_BETWEEN = 256 };

const int32_t *successors_of(struct joins *joins, const struct index *index,
                             const struct source_facts *source, uint32_t row);
bool macro_may_skip(struct steps steps, uint32_t from, uint32_t line);
uint32_t block_holding(const struct index *index, uint32_t host, uint32_t offset);
uint32_t line_of_fork(struct joins *joins, const struct index *index, struct instance instance,
                      struct children children, uint32_t fork);
