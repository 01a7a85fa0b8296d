// Lists of rows, by a number.
#pragma once

#include "db/base/map.h"
#include "db/base/vec.h"

// A zeroed one is empty.
struct row_lists {
	struct map heads;
	VEC(struct row_link {
		uint32_t row;
		uint32_t next;
	}) links;
};

static inline void row_lists_add(struct row_lists *lists, uint32_t key, uint32_t row)
{
	VEC_PUSH(&lists->links, (struct row_link){ row, map_get(&lists->heads, key) });
	map_put(&lists->heads, key, (uint32_t)lists->links.count - 1);
}

static inline void row_lists_free(struct row_lists *lists)
{
	map_free(&lists->heads);
	vec_free(&lists->links);
}

static inline const struct row_link *row_link_at(const struct row_lists *lists, uint32_t link)
{
	return link == NONE ? NULL : &lists->links.items[link];
}

#define ROWS_EACH(link, lists, key)                                                                \
	for (const struct row_link *link = row_link_at(lists, map_get(&(lists)->heads, key));      \
	     link; link = row_link_at(lists, link->next))

static inline bool row_lists_has(const struct row_lists *lists, uint32_t key)
{
	return map_get(&lists->heads, key) != NONE;
}
