// Stretches of link-time addresses.
#pragma once

#include "db/base/search.h"
#include "db/base/vec.h"

struct address_range {
	uint64_t start, end;
};

typedef VEC(struct address_range) address_range_list;

static inline int compare_address_ranges(const void *left, const void *right)
{
	const struct address_range *one = left, *other = right;
	return one->start != other->start ? COMPARE(one->start, other->start)
	                                  : COMPARE(one->end, other->end);
}

// How many rows of a VEC, sorted by a leading uint64_t address, start at or before `address`.
#define ROWS_UP_TO(vec, address)                                                                   \
	rows_up_to((vec)->items, (vec)->count, sizeof *(vec)->items, address)

// The range of a sorted list that holds `address`, or NULL.
static inline const struct address_range *address_range_find(const address_range_list *ranges,
                                                             uint64_t address)
{
	size_t count = ROWS_UP_TO(ranges, address);
	return count && address < ranges->items[count - 1].end ? &ranges->items[count - 1] : NULL;
}
