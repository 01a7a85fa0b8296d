#include "db/base/vec.h"

void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	*capacity = GREATER(needed, *capacity + *capacity / 2 + 8);
	return xrealloc_array(items, *capacity, item_size);
}

void vec_free(void *vec)
{
	vec_u8 any;
	memcpy(&any, vec, sizeof any);
	free(any.items);
	memset(vec, 0, sizeof any);
}

int compare_u32(const void *left, const void *right)
{
	return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

int compare_u64(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

int compare_string(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

#define DROP_REPEATS(values)                                                                       \
	size_t kept = 0;                                                                           \
	for (size_t i = 0; i < (values)->count; i++)                                               \
		if (!kept || (values)->items[i] != (values)->items[kept - 1])                      \
			(values)->items[kept++] = (values)->items[i];                              \
	(values)->count = kept

void vec_u32_sort_unique(vec_u32 *values)
{
	VEC_SORT(values, compare_u32);
	DROP_REPEATS(values);
}

void vec_u64_sort_unique(vec_u64 *values)
{
	sort_u64(values->items, values->count);
	DROP_REPEATS(values);
}

bool vec_string_has(const vec_string *strings, const char *text)
{
	VEC_EACH (string, strings)
		if (!strcmp(*string, text))
			return true;
	return false;
}

bool vec_string_insert(vec_string *sorted, const char *text)
{
	if (vec_string_has(sorted, text))
		return false;
	VEC_PUSH(sorted, text);
	size_t at = sorted->count - 1;
	for (; at && strcmp(sorted->items[at - 1], text) > 0; at--)
		sorted->items[at] = sorted->items[at - 1];
	sorted->items[at] = text;
	return true;
}
