#include "query/analysis/lists/symbol_lists.h"

#include "db/base/map.h"
#include "db/names/symbol_name.h"
#include "db/tables/index_search.h"

static int compare_calls(const void *left, const void *right)
{
	const struct listed_function *one = *(const struct listed_function *const *)left;
	const struct listed_function *other = *(const struct listed_function *const *)right;
	return one->calls != other->calls ? COMPARE(other->calls, one->calls) : COMPARE(one, other);
}

static bool is_new(struct map *seen, const char *symbol, size_t length)
{
	uint32_t fresh = (uint32_t)seen->count;
	return map_intern(seen, hash_bytes(symbol, length), fresh) == fresh;
}

static void add_stems(const struct function_list *list, struct member member, struct map *seen,
                      struct arena *arena, vec_string *symbols)
{
	const struct index *index = list->selection->subjects.items[member.subject].index;
	const struct function *function = index_function(index, member.function);
	if (function->flags & FUNCTION_UNNAMED)
		return;
	const uint32_t *offsets = index_function_symbol_span(index, function->symbols);
	for (uint32_t i = 0; i < function->symbols.count; i++) {
		const char *symbol = index_string(index, offsets[i]);
		size_t length = symbol_stem_length(symbol);
		if (length && is_new(seen, symbol, length))
			VEC_PUSH(symbols, arena_substring(arena, symbol, length));
	}
}

void symbols_to_instrument(const struct function_list *list, uint64_t skipped, struct arena *arena,
                           vec_string *symbols)
{
	SCOPED(vec_free) VEC(const struct listed_function *) rows = { 0 };
	VEC_EACH (row, &list->functions)
		VEC_PUSH(&rows, row);
	VEC_SORT(&rows, compare_calls);

	SCOPED(map_free) struct map seen = { 0 };
	for (size_t i = 0; i < rows.count; i++) {
		struct span members = rows.items[i]->members;
		if (i < skipped && rows.items[i]->calls)
			continue;
		for (uint32_t at = members.first; at < members.first + members.count; at++)
			add_stems(list, list->members.items[at], &seen, arena, symbols);
	}
	VEC_SORT(symbols, compare_string);
}

struct ranked_symbol {
	uint32_t rank;
	const char *symbol;
};

typedef VEC(struct ranked_symbol) ranking;

static int compare_ranks(const void *left, const void *right)
{
	const struct ranked_symbol *one = left, *other = right;
	return one->rank != other->rank ? COMPARE(one->rank, other->rank)
	                                : strcmp(one->symbol, other->symbol);
}

static struct error *rank_run(const struct selection *selection, uint32_t subject,
                              struct subject_run seen_by, const struct map *listed, ranking *ranks)
{
	const struct index *index = selection->subjects.items[subject].index;
	SCOPED(run_close) struct run *run = NULL;
	TRY(selection_open_run(selection, seen_by.run, &run));
	struct span rows = run_sites_around(run, seen_by.object);
	for (uint32_t i = rows.first; i < rows.first + rows.count; i++) {
		const struct site *site = run_site(run, i);
		uint32_t row =
		        site->object == seen_by.object ? index_body_shown_by(index, site) : NONE;
		const struct body *body = row == NONE ? NULL : index_body(index, row);
		if (body && body->symbol &&
		    map_get(listed, map_key(subject, body->function)) != NONE)
			VEC_PUSH(ranks, (struct ranked_symbol){
			                        site->order, index_string(index, body->symbol) });
	}
	return NULL;
}

// Sorts, and keeps each symbol's earliest rank.
static void keep_earliest(ranking *ranks)
{
	VEC_SORT(ranks, compare_ranks);
	SCOPED(map_free) struct map seen = { 0 };
	size_t kept = 0;
	VEC_EACH (ranked, ranks)
		if (is_new(&seen, ranked->symbol, strlen(ranked->symbol)))
			ranks->items[kept++] = *ranked;
	ranks->count = kept;
}

struct error *symbols_in_first_order(const struct function_list *list, vec_string *symbols,
                                     size_t *unranked)
{
	SCOPED(map_free) struct map listed = { 0 };
	VEC_EACH (row, &list->functions)
		for (uint32_t i = 0; i < row->members.count; i++) {
			struct member member = list->members.items[row->members.first + i];
			map_put(&listed, map_key(member.subject, member.function), 0);
		}

	const struct selection *selection = list->selection;
	SCOPED(vec_free) ranking ranks = { 0 };
	for (uint32_t subject = 0; subject < selection->subjects.count; subject++)
		VEC_EACH (seen_by, &selection->subjects.items[subject].runs) {
			TRY(rank_run(selection, subject, *seen_by, &listed, &ranks));
			keep_earliest(&ranks);
		}
	*unranked = 0;
	VEC_EACH (ranked, &ranks) {
		VEC_PUSH(symbols, ranked->symbol);
		*unranked += ranked->rank == NONE;
	}
	return NULL;
}
