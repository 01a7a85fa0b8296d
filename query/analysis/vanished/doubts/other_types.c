#include "query/analysis/vanished/doubts/other_types.h"

#include "db/base/limits.h"

static bool is_always_kept(const struct outline_map *map, uint32_t row)
{
	ROWS_EACH (link, &map->functions, row)
		if (!function_is_kept(map->index, link->row))
			return false;
	return true;
}

bool step_may_vanish_for_other_types(struct doubts *doubts, uint32_t caller,
                                     const struct step *step)
{
	// Rust's library has quiet types for most traits, and its source is not read.
	if ((step->flags & MENTION_MEMBER) &&
	    index_source(doubts->index, doubts->map->definitions[caller].source)->language ==
	            LANGUAGE_RUST &&
	    !receiver_of_step(&doubts->overloads.receivers, caller, step))
		return true;
	struct span named =
	        overloads_named_by(&doubts->overloads, &doubts->map->definitions[caller], step);
	for (uint32_t at = named.first; at < named.first + named.count; at++) {
		uint32_t row = doubts->overloads.callees.items[at];
		ROWS_EACH (link, &doubts->map->functions, row)
			if (row != caller && doubts_may_vanish(doubts, link->row, FOLDING_FREE))
				return true;
		if (!row_lists_has(&doubts->map->functions, row) ||
		    (!is_always_kept(doubts->map, row) && doubts_may_lack_instance(doubts, row) &&
		     template_may_vanish_for_other_types(doubts, row)))
			return true;
	}
	return false;
}

// `function` is an instance that shows which of the calls leave a trace.
static bool has_quiet_way(struct doubts *doubts, uint32_t row, uint32_t function)
{
	struct children children = function_children(doubts->survival->instances, function);
	struct steps steps = steps_expand(doubts->survival->steps, row);
	SCOPED(free_pointer) step_state *states = xcalloc(steps.count + 1, sizeof *states);
	bool has_compiled_arms = doubts->map->definitions[row].flags & DEFINITION_ASKS_TYPES;
	bool may_lose_call = false, keeps_call = false;
	for (uint32_t at = 0; at < steps.count; at++) {
		const struct step *step = &steps.items[at];
		has_compiled_arms |= !(~step->flags & (MENTION_COMPILED | MENTION_ARM));
		states[at] = step->flags & MENTION_THROW ? STEP_WITNESS : 0;
		if (!step_is_sure_call(step) ||
		    !step_leaves_trace(doubts->survival, children, step, FOLDING_FREE))
			continue;
		bool may_vanish = step_may_vanish_for_other_types(doubts, row, step);
		states[at] = may_vanish ? 0 : STEP_WITNESS;
		may_lose_call |= may_vanish;
		keeps_call |= !may_vanish;
	}
	// What is too large to inline stays so, if it keeps calls on its other paths.
	bool may_shrink = has_compiled_arms || !keeps_call ||
	                  (may_lose_call && !is_always_kept(doubts->map, row));
	return may_shrink && !spread_witnesses(steps, states);
}

bool template_may_vanish_for_other_types(struct doubts *doubts, uint32_t row)
{
	const struct row_link *first =
	        row_link_at(&doubts->map->functions, map_get(&doubts->map->functions.heads, row));
	uint32_t answer = map_get(&doubts->quiet_templates, row);
	if (!first || answer != NONE || doubts->survival->recursion >= LIMIT_SOURCE_NESTING)
		return first && answer;
	map_put(&doubts->quiet_templates, row, false); // a recursion must end some other way
	doubts->survival->recursion++;
	answer = has_quiet_way(doubts, row, first->row);
	doubts->survival->recursion--;
	map_put(&doubts->quiet_templates, row, answer);
	return answer;
}

static bool looks_dead(const struct doubts *doubts, const struct observed *observed, uint32_t row)
{
	ROWS_EACH (link, &doubts->map->functions, row)
		if (doubts->functions[link->row].ground || function_ran(observed, link->row))
			return false;
	return true;
}

void templates_share_doubt(struct doubts *doubts, const struct observed *observed)
{
	for (uint32_t row = 0; row < index_definition_count(doubts->index); row++) {
		if (!bitmap_has(&doubts->ran_unrecorded, row) || !looks_dead(doubts, observed, row))
			continue;
		const struct definition *own = &doubts->map->definitions[row];
		ROWS_EACH (link, &doubts->map->functions, row)
			doubts_mark(doubts, link->row,
			            (struct vanishing){ GROUND_OTHER_INSTANCE, own->source,
			                                own->first_line });
	}
}
