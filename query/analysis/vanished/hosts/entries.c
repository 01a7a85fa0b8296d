#include "query/analysis/vanished/hosts/entries.h"

#include "db/tables/index_search.h"
#include "query/analysis/code/call_sites.h"
#include "query/analysis/code/code_ranges.h"
#include "query/analysis/code/statement_rows.h"
#include "query/analysis/vanished/hosts/twin_arms.h"

// The only copy that the step can have become, or NONE.
static uint32_t copy_of_step(const struct silence *silence, struct children children,
                             const struct step *step)
{
	uint32_t copy = NONE, count = 0;
	children = step_is_sure_call(step) && step->repeats == 1 &&
	                           !step_may_dispatch(silence->survival->map, step)
	                   ? children_near(children, step)
	                   : (struct children){ 0 };
	for (uint32_t i = 0; i < children.count; i++)
		if (child_matches(silence->survival->map, &children.items[i], step)) {
			count += copy == NONE ||
			         index_copy(silence->observed->index, copy)->function !=
			                 children.items[i].function;
			uint32_t other = children.items[i].copy;
			if (other != NONE &&
			    (copy == NONE || !marks_are_silent(silence->observed,
			                                       silence->observed->copies[other])))
				copy = other;
		}
	return count == 1 ? copy : NONE;
}

// Whether a call instruction of the step ran, which no other path can have come to share.
static bool made_own_call(const struct silence *silence, struct children children,
                          const struct step *step)
{
	children = step_is_sure_call(step) && step->repeats == 1 && silence->observed->has_run
	                   ? children_near(children, step)
	                   : (struct children){ 0 };
	for (const struct child *child = children.items; child < children.items + children.count;
	     child++)
		if (child->call != NONE && child_matches(silence->survival->map, child, step) &&
		    !call_may_be_shared(silence->observed->index, child->call) &&
		    silence->observed->has_run(
		            silence->observed->context,
		            index_call(silence->observed->index, child->call)->offset))
			return true;
	return false;
}

// Whether ways meet at the offset, and lead straight to a call that never returns. gcc likes to
// share such an end, so any branch may have come to it.
static bool is_shared_dead_end(const struct index *index, uint32_t offset)
{
	uint32_t row = block_before(index, offset);
	if (row == NONE || !(index_block(index, row)->flags & BLOCK_JOINS))
		return false;
	enum { GOES_ON = BLOCK_FALLS | BLOCK_JUMPS | BLOCK_EXITS | BLOCK_DISPATCHES };
	while ((index_block(index, row)->flags & GOES_ON) == BLOCK_FALLS &&
	       row + 1 < index_block_count(index))
		row++;
	return !(index_block(index, row)->flags & GOES_ON);
}

// A hit on a shared dead end behind the call does not show that it returned.
static bool call_is_stuck(const struct observed *observed, uint32_t row)
{
	const struct index *index = observed->index;
	const struct call *call = index_call(index, row);
	if ((call->flags & CALL_TAIL) || !observed->has_run(observed->context, call->offset))
		return false;
	uint32_t back = call->offset + call->length,
	         own = body_block_before(index, call->caller, call->offset);
	if (own == NONE || !observed->has_run(observed->context, back))
		return true;
	const struct block *block = index_block(index, own);
	return block->offset + block->size == back &&
	       (!(block->flags & BLOCK_FALLS) || is_shared_dead_end(index, back));
}

// False if the call may come before all the steps.
static bool mark_stuck_call(struct silence *silence, struct instance instance, struct steps steps,
                            uint32_t call, step_state *states)
{
	const struct index *index = silence->observed->index;
	struct children children = instance_children(silence->survival->instances, instance);
	uint32_t offset = index_call(index, call)->offset;
	uint32_t line = line_in_instance(index, instance, children, offset), before = NONE;
	for (uint32_t at = 0; at < steps.count && steps.items[at].macro_line <= line; at++) {
		struct children near = children_near(children, &steps.items[at]);
		before = steps.items[at].line < line ? at : before;
		for (const struct child *child = near.items; child < near.items + near.count;
		     child++)
			if (child_matches(silence->survival->map, child, &steps.items[at]) &&
			    (child->copy == NONE ? child->call == call
			                         : index_copy_holds(index, child->copy, offset))) {
				states[at] |= STEP_STUCK;
				return true;
			}
	}
	if (before != NONE)
		states[before] |= STEP_STUCK;
	return before != NONE;
}

static void find_stuck_calls(struct silence *silence, uint32_t host)
{
	const struct index *index = silence->observed->index;
	if (silence->stuck_host == host)
		return;
	silence->stuck_host = host;
	SCOPED(vec_free) vec_u32 calls = { 0 };
	host_calls(index, body_host(index, host), &calls);
	silence->stuck_calls.count = 0;
	VEC_EACH (call, &calls)
		if (silence->observed->has_run && call_is_stuck(silence->observed, *call))
			VEC_PUSH(&silence->stuck_calls, *call);
}

static bool instance_holds(const struct index *index, struct instance instance, uint32_t call)
{
	return instance.copy == NONE ||
	       index_copy_holds(index, instance.copy, index_call(index, call)->offset);
}

bool instance_is_stuck(struct silence *silence, struct instance instance)
{
	find_stuck_calls(silence, instance.host);
	VEC_EACH (call, &silence->stuck_calls)
		if (instance_holds(silence->observed->index, instance, *call))
			return true;
	return false;
}

static bool mark_stuck_calls(struct silence *silence, struct instance instance, struct steps steps,
                             step_state *states)
{
	find_stuck_calls(silence, instance.host);
	bool reaches_steps = true;
	VEC_EACH (call, &silence->stuck_calls)
		if (instance_holds(silence->observed->index, instance, *call))
			reaches_steps &= mark_stuck_call(silence, instance, steps, *call, states);
	return reaches_steps;
}

static void add_entered(const struct observed *observed, uint32_t copy, struct bitmap *entered)
{
	const struct index *index = observed->index;
	SCOPED(vec_free) vec_u32 calls = { 0 };
	copy_calls(index, copy, &calls);
	bool made_shared = false, made_own = false;
	VEC_EACH (call, &calls) {
		uint32_t offset = index_call(index, *call)->offset;
		if (observed->has_run && observed->has_run(observed->context, offset))
			*(is_shared_dead_end(index, offset) ? &made_shared : &made_own) = true;
	}
	uint32_t entry = copy_entry_offset(index, copy);
	if ((entry == NONE || !is_shared_dead_end(index, entry)) && (made_own || !made_shared))
		bitmap_add(entered, copy);
}

void prove_inner_entry(const struct observed *observed, uint32_t copy, struct bitmap *entered)
{
	const struct index *index = observed->index;
	uint32_t entry =
	        marks_are_moved(observed->copies[copy]) ? copy_entry_offset(index, copy) : NONE;
	uint32_t outer = entry == NONE ? NONE : index_copy_parent(index, copy);
	if (outer == NONE ||
	    !((observed->copies[outer] & MARK_RAN) || bitmap_has(entered, outer)) ||
	    !observed->has_run(observed->context, entry) || copy_is_borrowed_part(index, copy) ||
	    copy_may_be_operand(index, copy) || test_before_copy(index, copy) != NONE)
		return;
	uint32_t block = block_before(index, entry);
	uint32_t outer_entry = copy_entry_offset(index, outer);
	if (block != NONE && outer_entry <= entry &&
	    outer_entry >= index_block(index, block)->offset)
		add_entered(observed, copy, entered);
}

void prove_entries(struct silence *silence, struct instance instance, struct steps steps,
                   step_state *states, struct bitmap *entered)
{
	const struct observed *observed = silence->observed;
	struct children children = instance_children(silence->survival->instances, instance);
	bool has_moved = false;
	for (uint32_t i = 0; i < children.count; i++)
		has_moved |= children.items[i].copy != NONE &&
		             marks_are_moved(observed->copies[children.items[i].copy]);
	if (!has_moved || map_get(&silence->survival->map->rivals,
	                          silence->survival->map->definition_of[instance_function(
	                                  silence->observed->index, instance)]) != NONE)
		return;
	for (const struct child *child = children.items; child < children.items + children.count;
	     child++)
		if (child->copy != NONE && marks_are_moved(observed->copies[child->copy]) &&
		    copy_follows_own_join(&silence->joins, observed, instance, children, steps,
		                          child))
			add_entered(observed, child->copy, entered);
	for (uint32_t at = 0; at < steps.count; at++) {
		uint32_t copy = copy_of_step(silence, children, &steps.items[at]);
		bool has_copy_run =
		        copy != NONE && !bitmap_has(&silence->twins.shared_copies, copy) &&
		        ((observed->copies[copy] & MARK_RAN) || bitmap_has(entered, copy));
		if (has_copy_run || (made_own_call(silence, children, &steps.items[at]) &&
		                     !call_has_lost_rival(silence->survival, instance, steps, at)))
			states[at] |= STEP_PROVED;
	}
	bool was_entered =
	        instance.copy == NONE
	                ? (observed->bodies[instance.host] & MARK_RAN) &&
	                          !(index_body(silence->observed->index, instance.host)->flags &
	                            BODY_CLONE)
	                : (observed->copies[instance.copy] & MARK_RAN) ||
	                          bitmap_has(entered, instance.copy);
	spread_proofs(steps, mark_stuck_calls(silence, instance, steps, states) && was_entered,
	              states);
	for (uint32_t at = 0; at < steps.count; at++) {
		uint32_t copy = states[at] & STEP_PROVED
		                        ? copy_of_step(silence, children, &steps.items[at])
		                        : NONE;
		if (copy != NONE && marks_are_moved(observed->copies[copy]))
			add_entered(observed, copy, entered);
	}
}

bool copy_made_call(const struct observed *observed, uint32_t copy)
{
	SCOPED(vec_free) vec_u32 calls = { 0 };
	copy_calls(observed->index, copy, &calls);
	VEC_EACH (call, &calls)
		if (observed->has_run &&
		    observed->has_run(observed->context,
		                      index_call(observed->index, *call)->offset))
			return true;
	return false;
}

void prove_unmerged_entries(const struct observed *observed, uint32_t host, struct bitmap *entered)
{
	const struct index *index = observed->index;
	struct span copies = index_body(index, host)->copies;
	for (uint32_t copy = copies.first; copy < copies.first + copies.count; copy++) {
		uint32_t entry = marks_are_moved(observed->copies[copy])
		                         ? copy_entry_offset(index, copy)
		                         : NONE;
		if (entry != NONE && !copy_is_borrowed_part(index, copy) &&
		    copy_made_call(observed, copy) && observed->has_run(observed->context, entry))
			bitmap_add(entered, copy);
	}
}
