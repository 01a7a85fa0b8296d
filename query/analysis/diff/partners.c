#include "query/analysis/diff/partners.h"

#include "db/io/path.h"

// In order of falling certainty.
enum likeness { SAME_CODE, SAME_THREE_NAMES, SAME_TWO_NAMES, SAME_NAME, SAME_STEM, LIKENESS_COUNT };

static uint64_t key_of(const struct build *build, enum likeness likeness)
{
	const struct binary_entry *entry = build->subject->entry;
	uint64_t name =
	        likeness == SAME_STEM ? hash_of_stem(binary_name(entry))
	        : likeness == SAME_CODE
	                ? hash_combine(entry->code_digest,
	                               hash_bytes(entry->build_id.bytes, entry->build_id.size))
	                : hash_string(path_tail(binary_path(entry), SAME_NAME + 1 - (int)likeness));
	return hash_combine(name, hash_string(entry->arch));
}

static void join(struct build *old, struct build *new)
{
	old->partner = new;
	new->partner = old;
}

// Several that are alike pair up in their order.
static void join_alike(struct matching *matching, enum likeness likeness)
{
	SCOPED(map_free) struct map first = { 0 };
	size_t count = matching->builds[OLD].count;
	SCOPED(free_pointer) uint32_t *next = xcalloc(count, sizeof *next);
	for (uint32_t row = (uint32_t)count; row--;) {
		if (matching->builds[OLD].items[row].partner)
			continue;
		uint64_t key = key_of(&matching->builds[OLD].items[row], likeness);
		next[row] = map_intern(&first, key, (uint32_t)count);
		map_put(&first, key, row);
	}
	VEC_EACH (new, &matching->builds[NEW]) {
		uint64_t key = key_of(new, likeness);
		uint32_t row = map_get(&first, key);
		if (new->partner || row >= count)
			continue;
		join(&matching->builds[OLD].items[row], new);
		map_put(&first, key, next[row]);
	}
}

void partners_find(struct matching *matching)
{
	if (matching->builds[OLD].count == 1 && matching->builds[NEW].count == 1)
		join(matching->builds[OLD].items, matching->builds[NEW].items);
	for (enum likeness likeness = 0; likeness < LIKENESS_COUNT; likeness++)
		join_alike(matching, likeness);
}
