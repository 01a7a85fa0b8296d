// Follows the functions in doubt to what they would have called.
#include "db/tables/index_search.h"
#include "query/analysis/outline/owners.h"
#include "query/analysis/outline/varying_targets.h"
#include "query/analysis/vanished/doubts/other_types.h"

// A function whose call may have vanished, as one instance of it shows it.
struct vanished_call {
	struct caller caller;
	enum folding folding;
	struct children children;
	bool has_paths;
	struct quiet_paths paths;
};

static bool is_on_quiet_path(const struct index *index, const struct vanished_call *call,
                             const struct child *child)
{
	if (!call->has_paths)
		return true;
	if (child->call != NONE)
		return quiet_paths_overlap(
		        &call->paths,
		        (struct code_range){ index_call(index, child->call)->offset, 1 });
	struct span ranges = index_copy_ranges(index, child->copy);
	for (uint32_t i = 0; i < ranges.count; i++)
		if (quiet_paths_overlap(&call->paths, *index_range(index, ranges.first + i)))
			return true;
	// The part of it that only computes may have merged with the code around.
	return !ranges.count;
}

// Whether the step is shown, and whether it is a witness: a call that no quiet path makes.
static step_state judge_quiet_step(struct doubts *doubts, const struct vanished_call *call,
                                   const struct step *step)
{
	// What was inlined without a word leaves its traces where nobody can find them.
	step_state witness = doubts->start_up == START_UP_UNDESCRIBED ? 0 : STEP_WITNESS;
	if (step->flags & MENTION_THROW)
		return witness;
	struct children near = children_near(call->children, step);
	unsigned shown = 0, quiet = 0;
	for (const struct child *child = near.items; child < near.items + near.count; child++)
		if (child_matches(doubts->map, child, step)) {
			shown++;
			quiet += is_on_quiet_path(doubts->index, call, child) ||
			         (child->copy != NONE &&
			          !function_has_effects(doubts->survival, child->function));
		}
	if (!(step->flags & MENTION_CALL))
		return 0;
	if (!shown)
		return call->caller.function != NONE && step_is_sure_call(step) &&
		                       step_always_leaves_trace(
		                               doubts->survival, call->caller.function, step,
		                               doubts_folding(doubts, FOLDING_FREE))
		               ? witness
		               : 0;
	bool is_loud = (!quiet ||
	                step_leaves_trace(doubts->survival, call->children, step, call->folding)) &&
	               !step_may_vary(doubts->map, call->children, step) &&
	               !step_may_lack_children(doubts->survival, call->children, step);
	if (is_loud && call->caller.function == NONE)
		is_loud = !step_may_vanish_for_other_types(doubts, call->caller.definition, step);
	bool is_shown = shown >= step->repeats && call->caller.function != NONE &&
	                !step_may_dispatch(doubts->map, step);
	return (is_shown ? STEP_SHOWN : 0) | (is_loud && step_is_sure_call(step) ? witness : 0);
}

// Follows the steps that a call could take without leaving a trace.
static void follow_steps(struct doubts *doubts, const struct vanished_call *call)
{
	const struct outline_map *map = doubts->map;
	uint32_t row = call->caller.definition;
	struct steps steps = steps_expand(doubts->survival->steps, row);
	SCOPED(free_pointer) step_state *states = xcalloc(steps.count + 1, sizeof *states);
	doubts->cut |= steps.cut;
	for (uint32_t at = 0; at < steps.count; at++)
		states[at] = judge_quiet_step(doubts, call, &steps.items[at]);
	if (call->caller.function != NONE)
		mark_discarded_arms(doubts->survival, call->caller.function, steps, states);
	spread_witnesses(steps, states);
	for (uint32_t at = 0; at < steps.count; at++) {
		const struct step *step = &steps.items[at];
		if (states[at] & STEP_DEAD)
			continue;
		struct vanishing why = { GROUND_CALL, map->definitions[row].source, step->line };
		struct children near = children_near(call->children, step);
		for (const struct child *child = near.items; child < near.items + near.count;
		     child++)
			if (call->caller.function != NONE && child->function != NONE &&
			    child_matches(map, child, step))
				doubts_add_folded(doubts, child->function, why,
				                  (child->call != NONE &&
				                   call_was_kept(doubts->survival, child->call)) ||
				                                  call->folding == FOLDING_TO_EXIT
				                          ? FOLDING_TO_EXIT
				                          : FOLDING_FREE);
		doubts_add_step(doubts, call->caller, step, states[at]);
	}
}

// Follows the caller's definition, with the code of `function` to show which paths are quiet.
static void follow_like(struct doubts *doubts, struct caller caller, uint32_t function,
                        enum folding folding)
{
	struct instance sample = instance_sample(doubts->survival->instances, function);
	struct vanished_call call = { caller, doubts_folding(doubts, folding) };
	if (sample.host != NONE) {
		call.children = instance_children(doubts->survival->instances, sample);
		call.has_paths = doubts->start_up != START_UP_UNDESCRIBED &&
		                 instance_find_quiet_paths(doubts->survival, sample, call.folding,
		                                           &call.paths);
	}
	// A call without effects is deleted, whichever path it takes.
	call.has_paths &= function_has_effects(doubts->survival, function) ||
	                  function_stores(doubts->survival, function);
	for (; call.caller.definition != NONE && (!call.has_paths || call.paths.code.count);
	     call.caller.definition =
	             next_rival(doubts->map, caller.definition, call.caller.definition))
		follow_steps(doubts, &call);
	quiet_paths_free(&call.paths);
}

void doubts_add_misread(struct doubts *doubts, uint32_t function)
{
	uint32_t row = map_get(&doubts->map->misread, function);
	if (row == NONE || map_get(&doubts->misread, row) != NONE)
		return;
	map_put(&doubts->misread, row, 0);
	doubts_use_type(doubts, row);
	struct steps steps = steps_expand(doubts->survival->steps, row);
	doubts->cut |= steps.cut;
	// What was taken for its name may be a call.
	struct step own = { doubts->map->definitions[row].name,
		            .line = doubts->map->definitions[row].first_line,
		            .flags = MENTION_TYPE };
	for (uint32_t at = 0; at <= steps.count; at++) {
		struct step step = at < steps.count ? steps.items[at] : own;
		if (step.flags & MENTION_TYPE)
			step.flags = STEP_IN_MACRO;
		doubts_add_step(doubts, (struct caller){ row, NONE, NONE }, &step, 0);
	}
}

static void follow_function(struct doubts *doubts, uint32_t function, enum folding folding)
{
	uint32_t row = doubts->map->definition_of[function];
	if (row == NONE) {
		doubts_add_misread(doubts, function);
		return;
	}
	doubts_use_type(doubts, row);
	if (!function_is_guest(doubts->survival->instances, doubts->map, function))
		follow_like(doubts, (struct caller){ row, function, function }, function, folding);
}

static void note_unrecorded(struct doubts *doubts, uint32_t row)
{
	enum { MOST_LINES_BEFORE_NAME = 12 };
	const struct definition *definition = &doubts->map->definitions[row];
	const struct source_facts *source = index_source(doubts->index, definition->source);
	bitmap_add(&doubts->ran_unrecorded, row);
	if (!doubts->unrecorded_heads || definition->kind > DEFINITION_CLOSURE)
		return;
	for (uint32_t line = definition->first_line;
	     line <= definition->last_line &&
	     line - definition->first_line <= MOST_LINES_BEFORE_NAME;
	     line++)
		map_put(doubts->unrecorded_heads, key_of_source_line(source, line), 0);
}

// Such an instance is taken to be as foldable as some one that has a record, or as its callees.
static void follow_unrecorded(struct doubts *doubts, uint32_t row, uint32_t types)
{
	struct caller caller = { row, NONE, types };
	if (!row_lists_has(&doubts->map->functions, row)) {
		note_unrecorded(doubts, row);
		follow_steps(doubts, &(struct vanished_call){
		                             caller, doubts_folding(doubts, FOLDING_FREE) });
	}
	ROWS_EACH (link, &doubts->map->functions, row)
		if (doubts_may_vanish(doubts, link->row, FOLDING_FREE) &&
		    !function_is_guest(doubts->survival->instances, doubts->map, link->row)) {
			note_unrecorded(doubts, row);
			bool is_kept = function_is_kept(doubts->index, link->row);
			follow_like(doubts, caller, link->row,
			            is_kept ? FOLDING_TO_EXIT : FOLDING_FREE);
			if (!is_kept)
				return;
			break; // another may be far smaller
		}
	if (template_may_vanish_for_other_types(doubts, row)) {
		note_unrecorded(doubts, row);
		follow_steps(doubts, &(struct vanished_call){
		                             caller, doubts_folding(doubts, FOLDING_FREE) });
	}
}

static void follow_definition(struct doubts *doubts, uint32_t row)
{
	const struct outline_map *map = doubts->map;
	// A closure's functions may be listed under a rival.
	for (uint32_t rival = row; rival != NONE; rival = next_rival(map, row, rival))
		ROWS_EACH (link, &map->functions, rival)
			doubts_add_folded(doubts, link->row, doubts->wanted[row], FOLDING_FREE);
	doubts_add_unrecorded(doubts, row, NONE);
}

// Only a constructor is worth evaluating for its own sake.
static bool is_called_unnamed(const struct doubts *doubts, const struct definition *member)
{
	return (member->flags & DEFINITION_IMPLICIT) &&
	       (doubts->start_up != START_UP_EVALUATED || member->name == member->scope);
}

static void follow_name(struct doubts *doubts, uint32_t name)
{
	const struct outline_map *map = doubts->map;
	struct vanishing where = doubts->uses.items[map_get(&doubts->used_names, name)];
	where.ground = GROUND_IMPLICIT;
	ROWS_EACH (link, &map->named, name)
		if (map->definitions[link->row].kind >= DEFINITION_VARIABLE &&
		    !doubts->queued[link->row]) {
			doubts->queued[link->row] = true;
			doubts_add_task(doubts, TASK_DEFINITION, link->row);
		}
	ROWS_EACH (link, &map->members, name)
		if (doubts->wanted[link->row].ground ||
		    is_called_unnamed(doubts, &map->definitions[link->row]))
			doubts_add_definition(doubts, link->row, where);
}

void doubts_follow_tasks(struct doubts *doubts)
{
	for (size_t next = 0; next < doubts->tasks.count;) {
		struct doubt_task task = doubts->tasks.items[next++];
		if (task.kind == TASK_NAME)
			follow_name(doubts, task.subject);
		else if (task.kind == TASK_DEFINITION)
			follow_definition(doubts, task.subject);
		else if (task.kind == TASK_UNRECORDED)
			follow_unrecorded(doubts, task.subject, task.types);
		else
			follow_function(doubts, task.subject,
			                task.kind == TASK_FUNCTION ? FOLDING_FREE
			                                           : FOLDING_TO_EXIT);
	}
	doubts->tasks.count = 0;
}

void doubts_spread(struct doubts *doubts)
{
	doubts_follow_tasks(doubts);
	while (doubts->fragments_followed < doubts->fragments.count) {
		doubts_follow_fragments(doubts);
		doubts_follow_tasks(doubts);
	}
}
