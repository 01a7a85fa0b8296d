#include "query/analysis/lines/spots/spots.h"

// The row of a place, which is the count of the spots if it is new.
static uint32_t row_of(struct spots *spots, uint32_t file, uint32_t line, uint32_t column)
{
	return map_intern(&spots->rows, hash_combine(map_key(file, line), column),
	                  (uint32_t)spots->list.count);
}

static void add_silent(struct spots *spots, uint32_t file, uint32_t line, uint32_t column,
                       uint32_t statement)
{
	struct verdict silent = { STATUS_NEVER_RAN };
	VEC_PUSH(&spots->list,
	         (struct spot){ file, line, statement, (uint16_t)column, .verdict = silent,
	                        .function = silent, .unseen = silent });
}

uint32_t spots_intern(struct spots *spots, uint32_t file, uint32_t line, uint32_t column)
{
	column = LESSER(column, UINT16_MAX);
	uint32_t row = row_of(spots, file, line, column);
	if (row == spots->list.count)
		add_silent(spots, file, line, column,
		           source_graph_row_at(&spots->graphs.items[file], line, column));
	return row;
}

void spots_add_hop(struct spots *spots, struct hop hop)
{
	uint32_t fresh = (uint32_t)spots->hops.count;
	if (map_intern(&spots->known_hops,
	               hash_combine(map_key(hop.file, hop.from), map_key(hop.to, hop.skips_test)),
	               fresh) == fresh)
		VEC_PUSH(&spots->hops, hop);
}

static void merge_spot(struct spot *spot, const struct spot *later)
{
	if (later->inlines_abort && spot->unseen.status == STATUS_NEVER_RAN)
		spot->facts |= SPOT_INLINES_ABORT;
	spot->facts |= later->facts;
	spot->has_twin |= later->has_twin;
	spot->has_stand_in |= later->has_stand_in;
	spot->keeps_call |= later->keeps_call;
	spot->has_test |= later->has_test;
	spot->may_be_folded |= later->may_be_folded;
	spot->is_optimised |= later->is_optimised;
	spot->from_gcc |= later->from_gcc;
	spot->from_go |= later->from_go;
	spot->ends_scope |= later->ends_scope;
	spot->follows_rival |= later->follows_rival;
	spot->has_silent_part |= later->has_silent_part;
	spot->code_hit = GREATER(spot->code_hit, later->code_hit);
	spot->marker_hit = GREATER(spot->marker_hit, later->marker_hit);
	spot->holders += later->holders;
	spot->seen |= later->seen;
	spot->verdict = verdict_join(spot->verdict, later->verdict);
	spot->function = verdict_join(spot->function, later->function);
	spot->unseen = verdict_join(spot->unseen, later->unseen);
}

void spots_merge(struct spots *spots, const struct spots *later)
{
	VEC_EACH (spot, &later->list) {
		uint32_t row = row_of(spots, spot->file, spot->line, spot->column);
		if (row == spots->list.count)
			add_silent(spots, spot->file, spot->line, spot->column, spot->statement);
		merge_spot(&spots->list.items[row], spot);
	}
	VEC_EACH (hop, &later->hops)
		spots_add_hop(spots, *hop);
}

static int compare_hops(const void *one, const void *other)
{
	const struct hop *a = one, *b = other;
	uint64_t left = map_key(a->file, a->from), right = map_key(b->file, b->from);
	return left == right ? COMPARE(a->to, b->to) : COMPARE(left, right);
}

// Spots are large, so their rows are sorted: by column, then line, then file, each time stably.
void spots_sort(struct spots *spots)
{
	map_free(&spots->rows);
	VEC_SORT(&spots->hops, compare_hops);
	size_t count = spots->list.count;
	const struct spot *items = spots->list.items;
	SCOPED(free_pointer) uint64_t *keys = xmalloc_array(count, sizeof *keys);
	for (uint32_t row = 0; row < count; row++)
		keys[row] = map_key(items[row].column, row);
	sort_by_high_half(keys, count);
	for (size_t i = 0; i < count; i++)
		keys[i] = map_key(items[(uint32_t)keys[i]].line, (uint32_t)keys[i]);
	sort_by_high_half(keys, count);
	for (size_t i = 0; i < count; i++)
		keys[i] = map_key(items[(uint32_t)keys[i]].file, (uint32_t)keys[i]);
	sort_by_high_half(keys, count);
	struct spot *sorted = xmalloc_array(count, sizeof *sorted);
	for (size_t i = 0; i < count; i++)
		sorted[i] = items[(uint32_t)keys[i]];
	free(spots->list.items);
	spots->list.items = sorted;
	spots->list.capacity = count;
}

void spots_free(struct spots *spots)
{
	vec_free(&spots->list);
	vec_free(&spots->hops);
	map_free(&spots->known_hops);
	VEC_EACH (graph, &spots->graphs)
		source_graph_release(graph);
	vec_free(&spots->graphs);
	map_free(&spots->rows);
}
