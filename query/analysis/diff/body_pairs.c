#include "query/analysis/diff/body_pairs.h"

#include "db/tables/index_search.h"

enum { AMBIGUOUS = NONE - 1, NEIGHBOURS_TRIED = 64 };

struct body_side {
	const struct build *build;
	const struct index *index;
	uint32_t count;
	uint32_t *partners;
	uint64_t *contents; // a hash of the code, and of the names of the imports that it calls
};

struct pairing {
	struct body_side sides[SIDE_COUNT];
	vec_u32 fresh; // old bodies whose pairs have not been followed yet
};

static uint32_t first_folded(const struct body_side *side, uint32_t body)
{
	return index_folded_bodies(side->index, body).first;
}

static bool is_free(const struct body_side *side, uint32_t body)
{
	return body < side->count && side->partners[body] == NONE &&
	       first_folded(side, body) == body;
}

static void pair(struct pairing *pairing, uint32_t old, uint32_t new)
{
	if (!is_free(&pairing->sides[OLD], old) || !is_free(&pairing->sides[NEW], new))
		return;
	pairing->sides[OLD].partners[old] = new;
	pairing->sides[NEW].partners[new] = old;
	VEC_PUSH(&pairing->fresh, old);
}

static struct span calls_of(const struct body_side *side, uint32_t body)
{
	return index_body_code(side->index, body)->calls;
}

// 0 unless it calls another object, whose names a stripped binary keeps.
static uint64_t hash_import(const struct body_side *side, const struct call *call)
{
	bool is_foreign = call->import && call->callee == NONE;
	return is_foreign ? hash_string(index_string(side->index, call->import)) : 0;
}

static void side_init(struct body_side *side, const struct build *build)
{
	uint32_t count = index_body_count(build->index);
	*side = (struct body_side){ build, build->index, count, xcalloc(count, sizeof(uint32_t)),
		                    xcalloc(count, sizeof(uint64_t)) };
	for (uint32_t body = 0; body < count; body++) {
		struct span calls = calls_of(side, body);
		side->partners[body] = NONE;
		side->contents[body] = build_digest(build, build->partner, body);
		for (uint32_t i = 0; i < calls.count; i++)
			side->contents[body] +=
			        hash_import(side, index_call(side->index, calls.first + i));
	}
}

// 0 if the body has no such key.
typedef uint64_t body_key(const struct body_side *side, uint32_t body);

static uint64_t key_by_name(const struct body_side *side, uint32_t body)
{
	const struct body *row = index_body(side->index, body);
	return row->flags & (BODY_COLD | BODY_CLONE) ? 0 : side->build->keys[row->function];
}

static uint64_t key_by_content(const struct body_side *side, uint32_t body)
{
	return is_free(side, body) ? side->contents[body] : 0;
}

// Pairs the bodies whose key only one body of each side has.
static void pair_unique(struct pairing *pairing, body_key *key_of)
{
	struct map holders[SIDE_COUNT] = { 0 };
	for (enum side each = OLD; each < SIDE_COUNT; each++) {
		const struct body_side *side = &pairing->sides[each];
		for (uint32_t body = 0; body < side->count; body++) {
			uint64_t key = key_of(side, body);
			uint32_t first = first_folded(side, body);
			if (key && map_intern(&holders[each], key, first) != first)
				map_put(&holders[each], key, AMBIGUOUS);
		}
	}
	for (uint32_t body = 0; body < pairing->sides[OLD].count; body++) {
		uint64_t key = key_of(&pairing->sides[OLD], body);
		pair(pairing, map_get(&holders[OLD], key), map_get(&holders[NEW], key));
	}
	map_free(&holders[OLD]);
	map_free(&holders[NEW]);
}

static bool are_equal(const struct pairing *pairing, uint32_t old, uint32_t new)
{
	return old < pairing->sides[OLD].count && new < pairing->sides[NEW].count &&
	       pairing->sides[OLD].contents[old] == pairing->sides[NEW].contents[new];
}

// The bodies without a partner that it calls, each once, in the order of the calls.
static void list_free_callees(const struct body_side *side, uint32_t body, vec_u32 *callees)
{
	SCOPED(map_free) struct map met = { 0 };
	struct span calls = calls_of(side, body);
	for (uint32_t i = 0; i < calls.count; i++) {
		uint32_t callee = index_call(side->index, calls.first + i)->callee;
		if (is_free(side, callee) && map_intern(&met, callee, i) == i)
			VEC_PUSH(callees, callee);
	}
}

static void pair_callees(struct pairing *pairing, uint32_t old, uint32_t new)
{
	SCOPED(vec_free) vec_u32 old_callees = { 0 };
	SCOPED(vec_free) vec_u32 new_callees = { 0 };
	list_free_callees(&pairing->sides[OLD], old, &old_callees);
	list_free_callees(&pairing->sides[NEW], new, &new_callees);
	if (old_callees.count == new_callees.count)
		for (size_t i = 0; i < old_callees.count; i++)
			pair(pairing, old_callees.items[i], new_callees.items[i]);
}

// Equal code calls the same functions in the same order. Equal neighbours are a pair too.
static void follow_fresh_pairs(struct pairing *pairing)
{
	for (size_t next = 0; next < pairing->fresh.count; next++) {
		uint32_t old = pairing->fresh.items[next], new = pairing->sides[OLD].partners[old];
		if (are_equal(pairing, old, new))
			pair_callees(pairing, old, new);
		if (are_equal(pairing, old + 1, new + 1))
			pair(pairing, old + 1, new + 1);
		if (are_equal(pairing, old - 1, new - 1))
			pair(pairing, old - 1, new - 1);
	}
	pairing->fresh.count = 0;
}

// The imports and the paired bodies that it calls, in terms that both sides share.
static void list_targets(const struct pairing *pairing, enum side each, uint32_t body,
                         vec_u64 *targets)
{
	const struct body_side *side = &pairing->sides[each];
	struct span calls = calls_of(side, body);
	for (uint32_t i = 0; i < calls.count; i++) {
		const struct call *call = index_call(side->index, calls.first + i);
		if (hash_import(side, call))
			VEC_PUSH(targets, hash_import(side, call));
		else if (call->callee != NONE && side->partners[call->callee] != NONE)
			VEC_PUSH(targets,
			         each == OLD ? call->callee : side->partners[call->callee]);
	}
	vec_u64_sort_unique(targets);
}

// The share of their call targets that two bodies have in common.
static double likeness(const vec_u64 *old, const vec_u64 *new)
{
	size_t shared = 0;
	for (size_t i = 0, k = 0; i < old->count && k < new->count;) {
		int order = COMPARE(old->items[i], new->items[k]);
		shared += !order;
		i += order <= 0;
		k += order >= 0;
	}
	return shared ? (double)shared / (double)(old->count + new->count - shared) : 0;
}

// The bodies without a partner from `first` on.
static struct span free_run(const struct body_side *side, uint32_t first)
{
	struct span run = { first };
	while (first + run.count < side->count && side->partners[first + run.count] == NONE &&
	       run.count < NEIGHBOURS_TRIED)
		run.count++;
	return run;
}

// The linker keeps the order of the source, so a changed function still follows its old neighbour.
// Where as many lie between two pairs on both sides, they pair up in order.
static void pair_even_gap(struct pairing *pairing, struct span old, struct span new)
{
	uint32_t old_end = old.first + old.count, new_end = new.first + new.count;
	bool closed = old_end == pairing->sides[OLD].count
	                      ? new_end == pairing->sides[NEW].count
	                      : pairing->sides[OLD].partners[old_end] == new_end;
	if (closed && old.count == new.count)
		for (uint32_t i = 0; i < old.count; i++)
			pair(pairing, old.first + i, new.first + i);
}

// Pairs the two that are most alike, for as long as most of their call targets are shared.
static void pair_alike_in_gap(struct pairing *pairing, struct span old, struct span new)
{
	vec_u64 targets[SIDE_COUNT][NEIGHBOURS_TRIED] = { 0 };
	for (uint32_t i = 0; i < old.count; i++)
		list_targets(pairing, OLD, old.first + i, &targets[OLD][i]);
	for (uint32_t k = 0; k < new.count; k++)
		list_targets(pairing, NEW, new.first + k, &targets[NEW][k]);
	for (bool found = true; found;) {
		double best = 0.5;
		uint32_t best_old = NONE, best_new = NONE;
		for (uint32_t i = old.first; i < old.first + old.count; i++)
			for (uint32_t k = new.first; k < new.first + new.count; k++) {
				if (!is_free(&pairing->sides[OLD], i) ||
				    !is_free(&pairing->sides[NEW], k))
					continue;
				double score = 2 * are_equal(pairing, i, k) +
				               likeness(&targets[OLD][i - old.first],
				                        &targets[NEW][k - new.first]);
				if (score > best) {
					best = score;
					best_old = i;
					best_new = k;
				}
			}
		found = best_old != NONE;
		pair(pairing, best_old, best_new);
	}
	for (uint32_t i = 0; i < NEIGHBOURS_TRIED; i++) {
		vec_free(&targets[OLD][i]);
		vec_free(&targets[NEW][i]);
	}
}

typedef void gap_step(struct pairing *pairing, struct span old, struct span new);

// Takes the gap at the start, and the one behind each pair.
static void for_each_gap(struct pairing *pairing, gap_step *step)
{
	const struct body_side *old = &pairing->sides[OLD];
	for (uint32_t first = 0; first < old->count; first++) {
		if (old->partners[first] != NONE || (first && old->partners[first - 1] == NONE))
			continue;
		struct span new =
		        free_run(&pairing->sides[NEW], first ? old->partners[first - 1] + 1 : 0);
		if (new.count)
			step(pairing, free_run(old, first), new);
	}
	follow_fresh_pairs(pairing);
}

// Bodies that nothing tells apart pair up in their order.
static void pair_remaining_equals(struct pairing *pairing)
{
	const struct body_side *old = &pairing->sides[OLD], *new = &pairing->sides[NEW];
	SCOPED(map_free) struct map first = { 0 };
	SCOPED(free_pointer) uint32_t *next = xcalloc(new->count, sizeof *next);
	for (uint32_t body = new->count; body--;) {
		if (!is_free(new, body))
			continue;
		next[body] = map_intern(&first, new->contents[body], AMBIGUOUS);
		map_put(&first, new->contents[body], body);
	}
	for (uint32_t body = 0; body < old->count; body++) {
		uint32_t partner = map_get(&first, old->contents[body]);
		if (!is_free(old, body) || partner >= new->count)
			continue;
		pair(pairing, body, partner);
		map_put(&first, old->contents[body], next[partner]);
	}
}

uint32_t *body_pairs_find(const struct build *old, const struct build *new)
{
	struct pairing pairing = { 0 };
	side_init(&pairing.sides[OLD], old);
	side_init(&pairing.sides[NEW], new);
	pair_unique(&pairing, key_by_name);
	pair_unique(&pairing, key_by_content);
	follow_fresh_pairs(&pairing);
	pair_unique(&pairing, key_by_content);
	follow_fresh_pairs(&pairing);
	for_each_gap(&pairing, pair_alike_in_gap);
	for_each_gap(&pairing, pair_even_gap);
	uint32_t *partners = pairing.sides[OLD].partners;
	for (uint32_t body = 0; body < pairing.sides[OLD].count; body++)
		if (partners[body] != NONE)
			pair_callees(&pairing, body, partners[body]);
	follow_fresh_pairs(&pairing);
	pair_remaining_equals(&pairing);

	vec_free(&pairing.fresh);
	free(pairing.sides[NEW].partners);
	free(pairing.sides[NEW].contents);
	free(pairing.sides[OLD].contents);
	return partners;
}
