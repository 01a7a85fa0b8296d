#include "indexer/xray/fold/duration_counts.h"

#include "db/base/vec.h"
#include "db/records/ticks.h"

static size_t capacity_of(const struct duration_counts *counts)
{
	return counts->slots ? (size_t)1 << counts->capacity_bits : 0;
}

static struct duration_count *find_slot(const struct duration_counts *counts, uint64_t key)
{
	size_t at = key * 0x9e3779b97f4a7c15 >> (64 - counts->capacity_bits);
	size_t mask = capacity_of(counts) - 1;
	while (counts->slots[at].count && counts->slots[at].key != key)
		at = (at + 1) & mask;
	return &counts->slots[at];
}

static void grow(struct duration_counts *counts)
{
	struct duration_counts old = *counts;
	counts->capacity_bits = GREATER(old.capacity_bits + 1, 8U);
	counts->slots = xcalloc((size_t)1 << counts->capacity_bits, sizeof *counts->slots);
	for (size_t i = 0; i < capacity_of(&old); i++)
		if (old.slots[i].count)
			*find_slot(counts, old.slots[i].key) = old.slots[i];
	free(old.slots);
}

void duration_counts_set_frequency(struct duration_counts *counts, uint64_t ticks_per_second)
{
	counts->ns_per_tick =
	        ticks_per_second ? (double)NS_PER_SECOND / (double)ticks_per_second : 1;
	if (!counts->slots)
		grow(counts);
}

void duration_counts_free(struct duration_counts *counts)
{
	free(counts->slots);
	*counts = (struct duration_counts){ 0 };
}

void duration_counts_add(struct duration_counts *counts, uint32_t histogram, uint32_t bucket,
                         uint64_t count)
{
	uint64_t key = (uint64_t)(histogram + 1) << 32 | bucket;
	struct duration_count *slot = find_slot(counts, key);
	counts->used += !slot->count;
	*slot = (struct duration_count){ key, slot->count + count };
	if (counts->used * 2 > capacity_of(counts))
		grow(counts);
}

uint64_t duration_counts_below(const struct duration_counts *counts, uint64_t ns)
{
	uint64_t below = 0;
	for (size_t i = 0; i < capacity_of(counts); i++)
		if (duration_bucket(&counts->slots[i]) < bucket_of(ns))
			below += counts->slots[i].count;
	return below;
}

void duration_counts_sort(struct duration_counts *counts)
{
	size_t kept = 0;
	for (size_t i = 0; i < capacity_of(counts); i++)
		if (counts->slots[i].count)
			counts->slots[kept++] = counts->slots[i];
	if (kept)
		qsort(counts->slots, kept, sizeof *counts->slots, compare_u64);
}
