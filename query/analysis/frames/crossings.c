#include "query/analysis/frames/crossings.h"

enum { MOST_CROSSINGS = 256 };

static bool is_program(const struct subject *subject)
{
	return index_facts(subject->index)->flags & BINARY_EXECUTABLE;
}

bool crossing_is_open_to(const struct crossing *crossing, const struct subject *importer)
{
	return importer != crossing->subject &&
	       !(is_program(importer) && is_program(crossing->subject));
}

static bool exports(const struct index *index, const char *symbol)
{
	for (uint32_t row = 0; row < index_export_count(index); row++)
		if (!strcmp(index_string(index, index_export(index, row)->symbol), symbol))
			return true;
	return false;
}

static bool is_contested(const struct selection *selection, const struct crossing *crossing)
{
	VEC_EACH (other, &selection->subjects)
		if (crossing_is_open_to(crossing, other) && exports(other->index, crossing->symbol))
			return true;
	return false;
}

static bool passes_through(const struct crossings *crossings, uint32_t row,
                           const struct subject *subject)
{
	while (row != NONE && crossings->list.items[row].subject != subject)
		row = crossings->list.items[row].next;
	return row != NONE;
}

static void add_ways(const struct selection *selection, const struct subject *subject,
                     struct chain_end goal, uint32_t next, struct crossings *crossings)
{
	const struct index *index = subject->index;
	SCOPED(function_chains_free) struct function_chains found = { 0 };
	function_chains_from_exports(index, goal, &found);
	crossings->cut_short |=
	        found.cut_short || crossings->list.count + found.chains.count > MOST_CROSSINGS;
	VEC_EACH (chain, &found.chains) {
		if (crossings->list.count == MOST_CROSSINGS)
			return;
		struct crossing crossing = {
			index_string(index, index_export(index, chain->export)->symbol),
			subject,
			{ (uint32_t)crossings->frames.count, chain->frames.count },
			next,
		};
		crossing.is_contested =
		        (next != NONE && crossings->list.items[next].is_contested) ||
		        is_contested(selection, &crossing);
		VEC_APPEND(&crossings->frames, found.frames.items + chain->frames.first,
		           chain->frames.count);
		VEC_PUSH(&crossings->list, crossing);
	}
}

void crossings_find(const struct selection *selection, const struct subject *subject,
                    uint32_t function, struct crossings *crossings)
{
	add_ways(selection, subject, (struct chain_end){ function }, NONE, crossings);
	for (uint32_t row = 0; row < crossings->list.count; row++)
		VEC_EACH (other, &selection->subjects)
			if (!is_program(other) && !passes_through(crossings, row, other))
				add_ways(selection, other,
				         (struct chain_end){ NONE,
				                             crossings->list.items[row].symbol },
				         row, crossings);
}

void crossings_free(struct crossings *crossings)
{
	vec_free(&crossings->list);
	vec_free(&crossings->frames);
}
