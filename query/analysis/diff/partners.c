#include "query/analysis/diff/partners.h"

#include "db/io/path.h"

// One build can lie at several paths, and each may have another build on the other side.
struct place {
	struct build *build;
	const char *path;
	bool is_paired;
};

typedef VEC(struct place) place_list;

// What two places must have in common.
struct common {
	int names; // the last so many of the path
	bool code, stem;
};

static uint64_t key_of(const struct place *place, struct common common)
{
	const struct binary_entry *entry = place->build->subject->entry;
	uint64_t key = common.stem ? hash_of_stem(path_name(place->path))
	                           : hash_string(path_tail(place->path, common.names));
	if (common.code)
		key = hash_combine(key + entry->code_digest,
		                   hash_bytes(entry->build_id.bytes, entry->build_id.size));
	return hash_combine(key, hash_string(entry->arch));
}

// A path at which the code changed says more than one at which it did not.
static void offer_partner(struct place *place, struct build *partner)
{
	struct build *build = place->build;
	place->is_paired = true;
	if (build->partner &&
	    (!builds_are_twins(build, build->partner) || builds_are_twins(build, partner)))
		return;
	build->partner = partner;
	build->path = place->path;
}

static void join(struct place *old, struct place *new)
{
	offer_partner(old, new->build);
	offer_partner(new, old->build);
}

// Several that are alike pair up in their order.
static void join_alike(place_list places[SIDE_COUNT], struct common common)
{
	SCOPED(map_free) struct map first = { 0 };
	size_t count = places[OLD].count;
	SCOPED(free_pointer) uint32_t *next = xcalloc(count, sizeof *next);
	for (uint32_t row = (uint32_t)count; row--;) {
		if (places[OLD].items[row].is_paired)
			continue;
		uint64_t key = key_of(&places[OLD].items[row], common);
		next[row] = map_intern(&first, key, (uint32_t)count);
		map_put(&first, key, row);
	}
	VEC_EACH (new, &places[NEW]) {
		uint64_t key = key_of(new, common);
		uint32_t row = map_get(&first, key);
		if (new->is_paired || row >= count)
			continue;
		join(&places[OLD].items[row], new);
		map_put(&first, key, next[row]);
	}
}

static void list_places(const struct selection *selection, struct build *builds, place_list *places)
{
	SCOPED(vec_free) subject_paths paths = { 0 };
	selection_list_paths(selection, &paths);
	VEC_EACH (each, &paths) {
		struct build *build = &builds[each->subject];
		build->path = build->path ? build->path : each->path;
		VEC_PUSH(places, (struct place){ build, each->path });
	}
}

static int most_names(const place_list *places)
{
	int most = 0;
	VEC_EACH (place, places) {
		int names = 0;
		for (const char *at = place->path; *at; at++)
			names += *at == '/';
		most = GREATER(most, names);
	}
	return most;
}

// Code only breaks ties between paths, or two binaries that changed places would pair up with
// themselves.
void partners_find(const struct selection selections[SIDE_COUNT], struct matching *matching)
{
	place_list places[SIDE_COUNT] = { 0 };
	for (enum side side = OLD; side < SIDE_COUNT; side++)
		list_places(&selections[side], matching->builds[side].items, &places[side]);
	if (matching->builds[OLD].count == 1 && matching->builds[NEW].count == 1)
		join(places[OLD].items, places[NEW].items);
	for (int names = most_names(&places[OLD]); names; names--) {
		join_alike(places, (struct common){ names, .code = true });
		join_alike(places, (struct common){ names });
	}
	join_alike(places, (struct common){ .code = true });
	join_alike(places, (struct common){ .stem = true });
	vec_free(&places[OLD]);
	vec_free(&places[NEW]);
}

static bool has_replaced_twin(const struct matching *matching, enum side side,
                              const struct build *twin)
{
	VEC_EACH (build, &matching->builds[side])
		if (builds_are_twins(build, twin) && build->partner &&
		    !builds_are_twins(build, build->partner))
			return true;
	return false;
}

bool partners_were_shuffled(const struct matching *matching, const struct build *old)
{
	return build_is_replaced(old) && (has_replaced_twin(matching, NEW, old) ||
	                                  has_replaced_twin(matching, OLD, old->partner));
}
