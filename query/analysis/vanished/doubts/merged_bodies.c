#include "query/analysis/vanished/doubts/merged_bodies.h"

// False if its source is not known.
static bool add_steps(struct doubts *doubts, uint32_t function)
{
	uint32_t first = doubts->map->definition_of[function];
	for (uint32_t row = first; row != NONE; row = next_rival(doubts->map, first, row)) {
		struct steps steps = steps_expand(doubts->survival->steps, row);
		doubts->cut |= steps.cut;
		for (uint32_t at = 0; at < steps.count; at++)
			doubts_add_step(doubts, (struct caller){ row, NONE, NONE },
			                &steps.items[at], 0);
	}
	return first != NONE;
}

void merged_bodies_follow(struct doubts *doubts, const struct observed *observed)
{
	const struct index *index = doubts->index;
	SCOPED(vec_free) vec_u32 merged = { 0 };
	for (uint32_t row = 0; row < index_body_count(index); row++)
		if ((index_body(index, row)->flags & BODY_MERGED) &&
		    !marks_are_silent(observed, observed->bodies[row]))
			VEC_PUSH(&merged, index_body(index, row)->function);
	if (!merged.count)
		return;
	VEC_EACH (function, &merged)
		if (doubts->map->definition_of[*function] != NONE)
			doubts_add_inlined_early(doubts, doubts->map->definition_of[*function],
			                         *function);
	doubts_spread(doubts);
	struct doubts own;
	doubts_init(&own, doubts->survival, doubts->builds);
	own.start_up = START_UP_UNDESCRIBED; // that code says nothing of its copies either
	// Only C names all that it calls.
	bool is_known = doubts->builds->all_c;
	VEC_EACH (function, &merged)
		is_known = is_known && add_steps(&own, *function);
	doubts_spread(&own);
	for (uint32_t row = 0; row < index_function_count(index); row++)
		doubts->functions[row].may_be_in_merged = !is_known || own.cut ||
		                                          own.functions[row].ground ||
		                                          doubts->map->definition_of[row] == NONE;
	free(own.functions);
	doubts_free(&own);
}
