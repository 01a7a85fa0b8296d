#include "query/analysis/vanished/entries.h"

#include "db/tables/index_search.h"
#include "query/analysis/code/call_sites.h"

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

// The line of the instance's own source that the code at `offset` stands for, or 0.
static uint32_t line_in_instance(const struct index *index, struct instance instance,
                                 struct children children, uint32_t offset)
{
	if (instance.copy != NONE && !copy_holds(index, instance.copy, offset))
		return 0;
	for (const struct child *child = children.items; child < children.items + children.count;
	     child++)
		if (child->copy != NONE && copy_holds(index, child->copy, offset))
			return child->line;
	const struct line *line = index_line_at(index, index_facts(index)->code_base + offset);
	return line && line->file == index_function(index, instance_function(index, instance))->file
	               ? line->line
	               : 0;
}

// Whether ways meet at the offset, and lead straight to a call that never returns. gcc likes to
// share such an end, so any branch may have come to it.
static bool is_shared_dead_end(const struct index *index, uint32_t offset)
{
	uint32_t row = item_lower_bound(&index->item, INDEX_BLOCKS, offset + 1ULL) - 1;
	if (row == NONE || !(index_block(index, row)->flags & BLOCK_JOINS))
		return false;
	enum { GOES_ON = BLOCK_FALLS | BLOCK_JUMPS | BLOCK_EXITS | BLOCK_DISPATCHES };
	while ((index_block(index, row)->flags & GOES_ON) == BLOCK_FALLS &&
	       row + 1 < index_block_count(index))
		row++;
	return !(index_block(index, row)->flags & GOES_ON);
}

// Whether the copy's code ran where ways meet that parted in the step's own block of the source,
// and none of which can leave that block. They then meet in the source too.
static bool follows_own_branch(const struct silence *silence, struct instance instance,
                               struct steps steps, uint32_t at, uint32_t copy)
{
	const struct index *index = silence->observed->index;
	struct span ranges = index_copy_ranges(index, copy);
	uint32_t start = ranges.count ? index_range(index, ranges.first)->offset : NONE;
	uint32_t block =
	        ranges.count && silence->observed->has_run &&
	                        silence->observed->has_run(silence->observed->context, start)
	                ? body_block_before(index, instance.host, start)
	                : NONE;
	if (block == NONE || !(index_block(index, block)->flags & BLOCK_JOINS) ||
	    index_block(index, block)->dominator == NONE)
		return false;
	const struct block *fork = index_block(index, index_block(index, block)->dominator);
	uint32_t line = line_in_instance(index, instance,
	                                 instance_children(silence->survival->instances, instance),
	                                 fork->offset + fork->size - 1);
	const struct step *step = &steps.items[at];
	if (!line || line >= step->macro_line)
		return false;
	for (uint32_t end = at + 1; end && steps.items[end - 1].line >= line; end--) {
		const struct step *earlier = &steps.items[end - 1];
		if (earlier->kept < step->depth ||
		    (earlier->flags & (MENTION_JUMP | MENTION_LABEL)) ||
		    ((earlier->flags & MENTION_CASE) && earlier->depth == step->depth))
			return false;
	}
	return true;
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
			                         : copy_holds(index, child->copy, offset))) {
				states[at] |= STEP_STUCK;
				return true;
			}
	}
	if (before != NONE)
		states[before] |= STEP_STUCK;
	return before != NONE;
}

static bool mark_stuck_calls(struct silence *silence, struct instance instance, struct steps steps,
                             step_state *states)
{
	const struct index *index = silence->observed->index;
	if (silence->stuck_host != instance.host) {
		silence->stuck_host = instance.host;
		SCOPED(vec_free) vec_u32 calls = { 0 };
		host_calls(index, body_host(index, instance.host), &calls);
		silence->stuck_calls.count = 0;
		VEC_EACH (call, &calls)
			if (silence->observed->has_run && call_is_stuck(silence->observed, *call))
				VEC_PUSH(&silence->stuck_calls, *call);
	}
	bool reaches_steps = true;
	VEC_EACH (call, &silence->stuck_calls)
		if (instance.copy == NONE ||
		    copy_holds(index, instance.copy, index_call(index, *call)->offset))
			reaches_steps &= mark_stuck_call(silence, instance, steps, *call, states);
	return reaches_steps;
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
	for (uint32_t at = 0; at < steps.count; at++) {
		uint32_t copy = copy_of_step(silence, children, &steps.items[at]);
		states[at] |= (copy != NONE &&
		               ((observed->copies[copy] & MARK_RAN) ||
		                (marks_are_moved(observed->copies[copy]) &&
		                 follows_own_branch(silence, instance, steps, at, copy)))) ||
		                              made_own_call(silence, children, &steps.items[at])
		                      ? STEP_PROVED
		                      : 0;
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
		if (copy == NONE || !marks_are_moved(observed->copies[copy]))
			continue;
		uint32_t entry = copy_entry_offset(observed->index, copy);
		if (entry == NONE || !is_shared_dead_end(observed->index, entry))
			bitmap_add(entered, copy);
	}
}

bool copy_made_call(const struct observed *observed, uint32_t copy)
{
	const struct index *index = observed->index;
	struct span span = index_copy_ranges(index, copy);
	const struct code_range *ranges = index_range_span(index, span);
	for (const struct code_range *range = ranges;
	     observed->has_run && range < ranges + span.count; range++)
		for (uint32_t row = item_lower_bound(&index->item, INDEX_CALLS, range->offset);
		     row < index_call_count(index) &&
		     index_call(index, row)->offset - range->offset < range->size;
		     row++)
			if (observed->has_run(observed->context, index_call(index, row)->offset))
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
