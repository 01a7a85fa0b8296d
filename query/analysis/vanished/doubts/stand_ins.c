// Casts doubt on the functions whose work the code of another may have done.
#include "db/base/limits.h"
#include "db/names/go_name.h"
#include "query/analysis/vanished/doubts/doubts.h"

#include <dwarf.h>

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
	if (row_lists_has(&doubts->map->functions, row) ||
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

static void add_merged_instances(struct doubts *doubts, struct merges *merges, struct caller caller,
                                 const struct step *step, uint32_t row)
{
	uint32_t host = merges->host, fresh = (uint32_t)doubts->merged.count;
	uint32_t types = step->flags & MENTION_FORWARDS ? caller.types : NONE;
	uint64_t question = merge_question_of_definition(merges, row);
	if (map_get(&doubts->merged, question) != NONE ||
	    map_intern(&doubts->merged, types == NONE ? question : hash_combine(question, types),
	               fresh) != fresh)
		return;
	struct vanishing why = { GROUND_CALL, doubts->map->definitions[caller.definition].source,
		                 step->line };
	ROWS_EACH (link, &doubts->map->functions, row)
		if (types == NONE || may_take_parameters(&doubts->overloads, types, link->row))
			add_if_merged(doubts, merges, host, link->row, why);
	follow_if_merged(doubts, merges, host, row);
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
		if (builds_share_unit(doubts->builds, own->source, map->definitions[row].source) &&
		    definition_may_be_merged(merges, host, row))
			add_merged_instances(doubts, merges, caller, step, row);
	}
}

static bool function_is_silent(const struct observed *observed, uint32_t row)
{
	const struct index *index = observed->index;
	const struct function *function = index_function(index, row);
	for (uint32_t i = 0; i < function->bodies.count; i++)
		if (observed->bodies[*index_function_body(index, function->bodies.first + i)] &
		    MARK_RAN)
			return false;
	for (uint32_t i = 0; i < function->copies.count; i++)
		if (observed->copies[*index_function_copy(index, function->copies.first + i)] &
		    MARK_RAN)
			return false;
	return true;
}

void doubts_add_merged_implicit(struct doubts *doubts, struct merges *merges)
{
	const struct outline_map *map = doubts->map;
	for (uint32_t row = 0; row < index_definition_count(doubts->index); row++) {
		if (!doubts->queued[row] || !(map->definitions[row].flags & DEFINITION_IMPLICIT))
			continue;
		ROWS_EACH (link, &map->functions, row)
			if (!doubts->functions[link->row].ground &&
			    function_is_silent(merges->observed, link->row))
				add_if_merged(doubts, merges, ANY_HOST, link->row,
				              doubts->wanted[row]);
	}
}

void doubts_add_twin(struct doubts *doubts, uint32_t row, uint32_t function, struct vanishing why)
{
	uint32_t fresh = (uint32_t)doubts->merged.count;
	if (map_intern(&doubts->merged, map_key(row, function), fresh) != fresh)
		return;
	ROWS_EACH (link, &doubts->map->functions, row)
		if (function == NONE || link->row == function)
			doubts_mark(doubts, link->row, why);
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
	SCOPED(narrowing_free)
	struct narrowing narrowing = narrowing_of(&doubts->overloads, caller, step);
	for (uint32_t at = named.first; at < named.first + named.count; at++)
		ROWS_EACH (link, &map->functions, doubts->overloads.callees.items[at])
			if (!function_is_only_called(doubts->index, link->row) &&
			    narrowing_allows(&narrowing, link->row))
				doubts_add_twin(
				        doubts, doubts->overloads.callees.items[at], link->row,
				        (struct vanishing){ GROUND_CALL, own->source, step->line });
}

void doubts_add_wrapped(struct doubts *doubts, uint32_t row)
{
	const struct index *index = doubts->index;
	const struct body *body = index_body(index, row);
	uint32_t file = index_function(index, body->function)->file;
	if (index_unit(index, body->unit)->language != DW_LANG_Go ||
	    (file &&
	     !ends_with(index_string(index, index_file(index, file)->path), "<autogenerated>")))
		return;
	// That of a method value ends in "-fm".
	const char *method = go_name_leaf(index_string(index, body->symbol));
	uint32_t name = (uint32_t)hash_bytes(method, strcspn(method, "-"));
	ROWS_EACH (link, &doubts->map->named, name) {
		const struct definition *wrapped = &doubts->map->definitions[link->row];
		if (wrapped->kind == DEFINITION_FUNCTION)
			doubts_add_definition(doubts, link->row,
			                      (struct vanishing){ GROUND_IMPLICIT, wrapped->source,
			                                          wrapped->first_line });
	}
}
