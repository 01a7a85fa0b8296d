// Sorting that gains from what is in order already, as most of our arrays nearly are.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef int item_order(const void *left, const void *right);

// As qsort(). `items` may be NULL if there are none.
void sort_items(void *items, size_t count, size_t size, item_order *compare);

// The same, and equal items keep their order.
void sort_stably(void *items, size_t count, size_t size, item_order *compare);

// Ascending, and several times as quick as sort_items() on many.
void sort_u64(uint64_t *values, size_t count);

// The same by their upper 32 bits alone. Values that are equal there keep their order.
void sort_by_high_half(uint64_t *values, size_t count);
