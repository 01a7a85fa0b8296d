// Casts doubt on the functions whose work the code of another may have done.
#include "db/base/limits.h"
#include "query/analysis/vanished/doubts.h"

static void add_if_merged(struct doubts *doubts, struct merges *merges, uint32_t host,
                          uint32_t function, struct vanishing why)
{
	uint32_t row = doubts->map->definition_of[function], fresh = (uint32_t)doubts->merged.count;
	if (row == NONE || !builds_may_inline(doubts->builds, doubts->map, function) ||
	    !function_may_be_merged(merges, host, function) ||
	    map_intern(&doubts->merged, merge_question_of_function(merges, function), fresh) !=
	            fresh)
		return;
	doubts_mark(doubts, function, why);
	struct steps steps = steps_expand(doubts->survival->steps, row);
	SCOPED(free_pointer) step_state *states = xcalloc(steps.count + 1, sizeof *states);
	judge_merged_steps(merges, host, function, steps, states);
	struct caller caller = { row, function, function };
	doubts->survival->recursion++;
	for (uint32_t at = 0; at < steps.count; at++) {
		doubts_add_step(doubts, caller, &steps.items[at], 0);
		if (states[at] && doubts->survival->recursion < LIMIT_SOURCE_NESTING)
			doubts_add_merged(doubts, merges, host, caller, &steps.items[at]);
	}
	doubts->survival->recursion--;
}

static void follow_if_merged(struct doubts *doubts, struct merges *merges, uint32_t host,
                             uint32_t row)
{
	if (!unrecorded_may_be_merged(merges, host, row) ||
	    doubts->survival->recursion >= LIMIT_SOURCE_NESTING)
		return;
	struct steps steps = steps_expand(doubts->survival->steps, row);
	doubts->survival->recursion++;
	for (uint32_t at = 0; at < steps.count; at++)
		if (steps.items[at].flags & MENTION_CALL)
			doubts_add_merged(doubts, merges, host, (struct caller){ row, NONE, NONE },
			                  &steps.items[at]);
	doubts->survival->recursion--;
}

void doubts_add_merged(struct doubts *doubts, struct merges *merges, uint32_t host,
                       struct caller caller, const struct step *step)
{
	const struct outline_map *map = doubts->map;
	const struct definition *own = &map->definitions[caller.definition];
	struct vanishing why = { GROUND_CALL, own->source, step->line };
	if (!name_is_kind(map, step->name, DEFINITION_FUNCTION) ||
	    !host_ran_merged_code(merges, host))
		return;
	if (caller.function != NONE && step_is_resolved(doubts->survival, caller.function, step)) {
		struct children near = children_near(
		        function_children(doubts->survival->instances, caller.function), step);
		for (const struct child *child = near.items; child < near.items + near.count;
		     child++)
			if (child->function != NONE && child_matches(map, child, step))
				add_if_merged(doubts, merges, host, child->function, why);
		return;
	}
	struct span named = overloads_named_by(&doubts->overloads, own, step);
	for (uint32_t i = 0; i < named.count; i++) {
		uint32_t row = doubts->overloads.callees.items[named.first + i];
		uint32_t fresh = (uint32_t)doubts->merged.count;
		if (!definition_may_be_merged(merges, host, row) ||
		    !builds_share_unit(doubts->builds, own->source, map->definitions[row].source) ||
		    map_intern(&doubts->merged, merge_question_of_definition(merges, row), fresh) !=
		            fresh)
			continue;
		ROWS_EACH (link, &map->functions, row)
			add_if_merged(doubts, merges, host, link->row, why);
		follow_if_merged(doubts, merges, host, row);
	}
}

static void add_twin(struct doubts *doubts, uint32_t function, struct vanishing why)
{
	uint32_t row = doubts->map->definition_of[function], fresh = (uint32_t)doubts->merged.count;
	if (map_intern(&doubts->merged, map_key(NONE, function), fresh) != fresh)
		return;
	doubts_mark(doubts, function, why);
	struct steps steps = steps_expand(doubts->survival->steps, row);
	for (uint32_t at = 0; at < steps.count; at++)
		doubts_add_step(doubts, (struct caller){ row, function, function },
		                &steps.items[at], 0);
}

void doubts_add_twinned(struct doubts *doubts, struct caller caller, const struct step *step)
{
	const struct outline_map *map = doubts->map;
	const struct definition *own = &map->definitions[caller.definition];
	struct span named = overloads_named_by(&doubts->overloads, own, step);
	for (uint32_t at = named.first; at < named.first + named.count; at++)
		ROWS_EACH (link, &map->functions, doubts->overloads.callees.items[at])
			if (!function_is_only_called(doubts->index, link->row))
				add_twin(
				        doubts, link->row,
				        (struct vanishing){ GROUND_CALL, own->source, step->line });
}
