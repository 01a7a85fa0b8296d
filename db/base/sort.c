#include "db/base/sort.h"

#include "db/base/vec.h"

// With shorter stretches than this, qsort() is quicker.
enum { LONG_STRETCH = 8 };

struct sorting {
	char *items;
	size_t count, size;
	item_order *compare;
};

// Lists where each ascending stretch ends, unless there is only one. False if there are too many.
static bool find_stretches(const struct sorting *sorting, size_t most_breaks, vec_u64 *ends)
{
	size_t size = sorting->size, total = sorting->count * size;
	for (size_t at = size; at < total; at += size) {
		if (sorting->compare(sorting->items + at - size, sorting->items + at) <= 0)
			continue;
		if (ends->count == most_breaks)
			return false;
		VEC_PUSH(ends, at);
	}
	if (ends->count)
		VEC_PUSH(ends, total);
	return true;
}

// Merges the neighbours [left, right) and [right, end). `spare` has room for the first.
static void merge(const struct sorting *sorting, char *left, char *right, const char *end,
                  char *spare)
{
	size_t size = sorting->size;
	if (sorting->compare(right - size, right) <= 0)
		return;
	while (left < right && sorting->compare(left, right) <= 0)
		left += size;
	const char *spare_end = mempcpy(spare, left, (size_t)(right - left));
	for (; spare < spare_end && right < end; left += size) {
		bool takes_spare = sorting->compare(spare, right) <= 0;
		memcpy(left, takes_spare ? spare : right, size);
		spare += takes_spare ? size : 0;
		right += takes_spare ? 0 : size;
	}
	memcpy(left, spare, (size_t)(spare_end - spare));
}

static bool merge_stretches(const struct sorting *sorting, size_t most_breaks)
{
	SCOPED(vec_free) vec_u64 ends = { 0 }; // in bytes
	if (!find_stretches(sorting, most_breaks, &ends))
		return false;
	if (!ends.count)
		return true;
	SCOPED(free_string) char *spare = xmalloc_array(sorting->count, sorting->size);
	while (ends.count > 1) {
		size_t merged = 0;
		for (size_t i = 0; i < ends.count; i += 2) {
			uint64_t start = merged ? ends.items[merged - 1] : 0;
			uint64_t end = ends.items[LESSER(i + 1, ends.count - 1)];
			if (ends.items[i] < end)
				merge(sorting, sorting->items + start,
				      sorting->items + ends.items[i], sorting->items + end, spare);
			ends.items[merged++] = end;
		}
		ends.count = merged;
	}
	return true;
}

void sort_items(void *items, size_t count, size_t size, item_order *compare)
{
	if (count > 1 && !merge_stretches(&(struct sorting){ items, count, size, compare },
	                                  count / LONG_STRETCH))
		qsort(items, count, size, compare);
}

void sort_stably(void *items, size_t count, size_t size, item_order *compare)
{
	merge_stretches(&(struct sorting){ items, count, size, compare }, count);
}

// It is stable, and passes over the bytes that all values share.
static void radix_sort(uint64_t *values, size_t count, unsigned lowest_bit)
{
	uint64_t differing = 0;
	for (size_t i = 0; i < count; i++)
		differing |= values[i] ^ values[0];
	SCOPED(free_pointer) uint64_t *spare = xmalloc_array(count, sizeof *spare);
	uint64_t *from = values;
	for (unsigned shift = lowest_bit; shift < 64; shift += 8) {
		if (!(differing >> shift & 0xff))
			continue;
		uint64_t *to = from == values ? spare : values;
		size_t starts[257] = { 0 };
		for (size_t i = 0; i < count; i++)
			starts[(from[i] >> shift & 0xff) + 1]++;
		for (size_t digit = 1; digit < COUNT_OF(starts); digit++)
			starts[digit] += starts[digit - 1];
		for (size_t i = 0; i < count; i++)
			to[starts[from[i] >> shift & 0xff]++] = from[i];
		from = to;
	}
	if (from != values)
		memcpy(values, from, count * sizeof *values);
}

void sort_u64(uint64_t *values, size_t count)
{
	enum { MANY = 1024 };
	if (count < MANY)
		sort_items(values, count, sizeof *values, compare_u64);
	else
		radix_sort(values, count, 0);
}

void sort_by_high_half(uint64_t *values, size_t count)
{
	radix_sort(values, count, 32);
}
