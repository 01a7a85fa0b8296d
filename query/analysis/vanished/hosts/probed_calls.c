#include "query/analysis/vanished/hosts/probed_calls.h"

#include "db/tables/index_search.h"

static uint64_t key_of(uint32_t host, uint32_t caller, uint32_t name)
{
	return hash_combine(map_key(host, caller), name);
}

static void count_one(struct map *counts, uint64_t key)
{
	map_put(counts, key, map_intern(counts, key, 0) + 1);
}

void probed_calls_init(struct probed_calls *calls, const struct outline_map *map)
{
	const struct index *index = map->index;
	SCOPED(map_free) struct map counted = { 0 };
	for (uint32_t row = 0; row < index_pseudo_probe_count(index); row++) {
		const struct pseudo_probe *probe = index_pseudo_probe(index, row);
		if (probe->caller == NONE)
			continue;
		(void)index_function(index, probe->function); // checks the row
		uint32_t host = index_body(index, probe->body)->owner;
		row_lists_add(&calls->of_host, host, row);
		// A call can lose the probe of its entry, and keep those of a branch.
		if (!probe->site ||
		    map_intern(&counted, key_of(host, probe->caller, probe->site), row) != row)
			continue;
		const uint32_t *first = &map->first_name[probe->function];
		for (uint32_t at = first[0]; at < first[1]; at++) {
			uint64_t key = key_of(host, probe->caller, map->names[at]);
			count_one(&calls->sites, key);
			row_lists_add(&calls->entries, (uint32_t)key, row);
		}
	}
}

bool probed_calls_hold(const struct probed_calls *calls, const struct outline_map *map,
                       uint32_t copy)
{
	const struct inline_copy *row = index_copy(map->index, copy);
	const uint32_t *first = &map->first_name[row->function];
	return calls->sites.count && first[0] < first[1] &&
	       map_get(&calls->sites, key_of(row->body, index_copy_caller(map->index, copy),
	                                     map->names[*first])) != NONE;
}

void probed_calls_show(const struct probed_calls *calls, uint32_t host, uint32_t caller,
                       struct steps steps, step_state *states)
{
	if (!calls->sites.count)
		return;
	SCOPED(map_free) struct map wanted = { 0 };
	for (uint32_t at = 0; at < steps.count; at++)
		if (steps.items[at].flags & MENTION_CALL)
			count_one(&wanted, steps.items[at].name);
	for (uint32_t at = 0; at < steps.count; at++) {
		const struct step *step = &steps.items[at];
		uint32_t sites = map_get(&calls->sites, key_of(host, caller, step->name));
		if ((step->flags & MENTION_CALL) && sites != NONE &&
		    sites >= map_get(&wanted, step->name))
			states[at] |= STEP_SHOWN;
	}
}

uint32_t probed_calls_key(uint32_t host, uint32_t caller, uint32_t name)
{
	return (uint32_t)key_of(host, caller, name);
}

void probed_calls_free(struct probed_calls *calls)
{
	row_lists_free(&calls->entries);
	map_free(&calls->sites);
	row_lists_free(&calls->of_host);
}
