// Our sorts beside qsort(), from arrays that are in order to those with no order at all.
#include "db/base/hash.h"
#include "db/base/vec.h"

#include <setjmp.h>

#include <cmocka.h>

static int compare_high_halves(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left >> 32, *(const uint64_t *)right >> 32);
}

// The low half of a value is its place, so a stable sort by the high half gives the full order.
static void expect_sorted(size_t count, size_t stretch, uint64_t key_mask)
{
	SCOPED(vec_free) vec_u64 values = { 0 };
	for (size_t i = 0; i < count; i++)
		VEC_PUSH(&values, ((hash_u64(i / stretch + 1) + i / 2) & key_mask) << 32 | i);
	uint64_t *copies[5];
	for (size_t i = 0; i < COUNT_OF(copies); i++) {
		copies[i] = xcalloc(count, sizeof(uint64_t));
		if (count)
			memcpy(copies[i], values.items, count * sizeof(uint64_t));
	}
	qsort(copies[0], count, sizeof(uint64_t), compare_u64);
	sort_items(copies[1], count, sizeof(uint64_t), compare_u64);
	sort_stably(copies[2], count, sizeof(uint64_t), compare_high_halves);
	sort_u64(copies[3], count);
	sort_by_high_half(copies[4], count);
	for (size_t i = COUNT_OF(copies); i--;) {
		assert_memory_equal(copies[i], copies[0], count * sizeof(uint64_t));
		free(copies[i]);
	}
}

static void every_sort_agrees_with_qsort(void **state)
{
	(void)state;
	static const size_t counts[] = { 1, 2, 3, 17, 100, 1023, 1024, 5001 };
	for (size_t i = 0; i < COUNT_OF(counts); i++)
		for (size_t stretch = 1; stretch < 10000; stretch *= 3)
			for (unsigned bits = 0; bits <= 32; bits += 8)
				expect_sorted(counts[i], stretch, (UINT64_C(1) << bits) - 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(every_sort_agrees_with_qsort) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
