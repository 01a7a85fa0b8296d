#include "query/analysis/vanished/hosts/merged_calls.h"

#include "db/base/limits.h"

static bool is_new(struct merged_calls *calls, uint64_t question)
{
	uint32_t fresh = (uint32_t)calls->followed.count;
	return map_intern(&calls->followed, question, fresh) == fresh;
}

static void follow_function(struct merged_calls *calls, uint32_t host, uint32_t function,
                            struct vanishing why)
{
	struct merges *merges = calls->merges;
	struct survival *survival = merges->survival;
	uint32_t row = survival->map->definition_of[function];
	if (row == NONE || !builds_may_inline(survival->builds, survival->map, function) ||
	    !function_may_be_merged(merges, host, function) ||
	    !is_new(calls, merge_question_of_function(merges, function)))
		return;
	VEC_PUSH(calls->findings, (struct finding){ FINDING_STAND_IN, host, function, why, row });
	struct steps steps = steps_expand(survival->steps, row);
	SCOPED(free_pointer) step_state *states = xcalloc(steps.count + 1, sizeof *states);
	judge_merged_steps(merges, host, function, steps, states);
	survival->recursion++;
	for (uint32_t at = 0; at < steps.count && survival->recursion < LIMIT_SOURCE_NESTING; at++)
		if (states[at])
			merged_calls_follow(calls, host, (struct caller){ row, function, function },
			                    &steps.items[at]);
	survival->recursion--;
}

static void follow_unrecorded(struct merged_calls *calls, uint32_t host, uint32_t row)
{
	struct survival *survival = calls->merges->survival;
	if (row_lists_has(&survival->map->functions, row) ||
	    survival->recursion >= LIMIT_SOURCE_NESTING)
		return;
	struct steps steps = steps_expand(survival->steps, row);
	survival->recursion++;
	for (uint32_t at = 0; at < steps.count; at++)
		if (steps.items[at].flags & MENTION_CALL)
			merged_calls_follow(calls, host, (struct caller){ row, NONE, NONE },
			                    &steps.items[at]);
	survival->recursion--;
}

// `types` is as in struct caller.
static void follow_instances(struct merged_calls *calls, uint32_t host, uint32_t row,
                             uint32_t types, struct vanishing why)
{
	uint64_t question = merge_question_of_definition(calls->merges, row);
	if (map_get(&calls->followed, question) != NONE ||
	    !is_new(calls, types == NONE ? question : hash_combine(question, types)))
		return;
	ROWS_EACH (link, &calls->overloads->map->functions, row)
		if (types == NONE || may_take_parameters(calls->overloads, types, link->row))
			follow_function(calls, host, link->row, why);
	follow_unrecorded(calls, host, row);
}

void merged_calls_follow(struct merged_calls *calls, uint32_t host, struct caller caller,
                         const struct step *step)
{
	struct survival *survival = calls->merges->survival;
	const struct outline_map *map = survival->map;
	const struct definition *own = &map->definitions[caller.definition];
	struct vanishing why = { GROUND_CALL, own->source, step->line };
	if (!name_is_kind(map, step->name, DEFINITION_FUNCTION) ||
	    !host_ran_merged_code(calls->merges, host))
		return;
	if (caller.function != NONE && step_is_resolved(survival, caller.function, step)) {
		struct children near = children_near(
		        function_children(survival->instances, caller.function), step);
		for (const struct child *child = near.items; child < near.items + near.count;
		     child++)
			if (child->function != NONE && child_matches(map, child, step))
				follow_function(calls, host, child->function, why);
		return;
	}
	struct span named = overloads_named_by(calls->overloads, own, step);
	for (uint32_t i = 0; i < named.count; i++) {
		uint32_t row = calls->overloads->callees.items[named.first + i];
		if (builds_share_unit(survival->builds, own->source,
		                      map->definitions[row].source) &&
		    definition_may_be_merged(calls->merges, host, row))
			follow_instances(calls, host, row,
			                 step->flags & MENTION_FORWARDS ? caller.types : NONE, why);
	}
}

void merged_calls_follow_unnamed(struct merged_calls *calls, uint32_t function,
                                 struct vanishing why)
{
	if (!function_ran(calls->merges->observed, function))
		follow_function(calls, ANY_HOST, function, why);
}

void merged_calls_free(struct merged_calls *calls)
{
	map_free(&calls->followed);
}
