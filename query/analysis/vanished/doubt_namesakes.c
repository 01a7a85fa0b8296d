// Of two identical functions, gcc may keep one and leave no code of the other. Where both have the
// same name, the source seems to name what the code calls, and so shows nothing amiss.
#include "query/analysis/vanished/doubts.h"

// It was neither inlined nor compiled, so it is unused or was merged.
static bool may_be_merged_away(const struct function *function)
{
	return !function->bodies.count && !function->copies.count &&
	       !(function->flags &
	         (FUNCTION_INLINED | FUNCTION_CODE_DROPPED | FUNCTION_FROM_SOURCE));
}

void doubts_find_namesakes(struct doubts *doubts)
{
	const struct outline_map *map = doubts->map;
	for (uint32_t row = 0; row < index_function_count(doubts->index); row++)
		if (map->definition_of[row] != NONE &&
		    may_be_merged_away(index_function(doubts->index, row)))
			row_lists_add(&doubts->merged_away,
			              map->definitions[map->definition_of[row]].name, row);
}

static bool step_may_mean(struct doubts *doubts, struct caller caller, const struct step *step,
                          uint32_t function)
{
	const struct outline_map *map = doubts->map;
	const struct definition *own = &map->definitions[caller.definition];
	uint32_t row = map->definition_of[function], source = map->definitions[row].source;
	if ((index_function(doubts->index, function)->flags & FUNCTION_INTERNAL) &&
	    source != own->source && bitmap_has(&doubts->builds->main_files, source) &&
	    bitmap_has(&doubts->builds->main_files, own->source))
		return false;
	struct span named = overloads_named_by(&doubts->overloads, own, step);
	uint32_t at = named.first;
	while (at < named.first + named.count && doubts->overloads.callees.items[at] != row)
		at++;
	if (at == named.first + named.count ||
	    !builds_share_unit(doubts->builds, own->source, source))
		return false;
	SCOPED(narrowing_free)
	struct narrowing narrowing = narrowing_of(&doubts->overloads, caller, step);
	return narrowing_allows(&narrowing, function);
}

step_state doubts_add_namesakes(struct doubts *doubts, struct caller caller,
                                const struct step *step, uint32_t kept)
{
	const struct outline_map *map = doubts->map;
	struct vanishing why = { GROUND_CALL, map->definitions[caller.definition].source,
		                 step->line };
	step_state found = 0;
	if (map->definition_of[kept] == NONE)
		return 0;
	ROWS_EACH (link, &doubts->merged_away, step->name)
		if (map->definitions[map->definition_of[link->row]].arity ==
		            map->definitions[map->definition_of[kept]].arity &&
		    step_may_mean(doubts, caller, step, link->row)) {
			doubts_add_twin(doubts, link->row, why);
			found |= map->definition_of[link->row] == map->definition_of[kept]
			                 ? STEP_FOR_INSTANCE
			                 : STEP_FOR_NAMESAKE;
		}
	return found;
}
