#include "query/analysis/vanished/hosts/bypasses.h"

#include "db/tables/index_search.h"
#include "query/analysis/vanished/hosts/entries.h"
#include "query/analysis/vanished/hosts/forks.h"

struct review {
	struct silence *silence;
	struct instance instance;
	struct children children;
	struct steps steps;
	step_state *states;
	bool has_withdrawn;
};

static bool is_silent_step(step_state state)
{
	return (state & STEP_WITNESS) || (state & (STEP_SHOWN | STEP_RAN)) == STEP_SHOWN;
}

// A copy whose start ran may only have been moved there, but doubt needs no proof.
static bool child_seems_run(const struct observed *observed, const struct child *child)
{
	if (child->copy != NONE && (observed->copies[child->copy] & MARK_RAN))
		return true;
	uint32_t start = child_start(observed->index, child);
	return start != NONE && observed->has_run && observed->has_run(observed->context, start);
}

static bool step_seems_run(const struct review *review, uint32_t at)
{
	const struct step *step = &review->steps.items[at];
	// An assignment of what a call on its line returned
	if (step->flags & MENTION_WRITE)
		return (review->states[at] & STEP_RAN) &&
		       !(step->flags & (STEP_UNSURE | STEP_IN_MACRO)) && at &&
		       (step[-1].flags & MENTION_CALL) && step[-1].line == step->line &&
		       !step_starts_run(step);
	if (!(review->states[at] & STEP_RAN) || !step_is_sure_call(step) || step->repeats > 1)
		return false;
	struct children near = children_near(review->children, step);
	for (const struct child *child = near.items; child < near.items + near.count; child++)
		if (child_matches(review->silence->survival->map, child, step) &&
		    child_seems_run(review->silence->observed, child))
			return true;
	return false;
}

// The way round a copy is also one round the copies in it, but it folds only tests.
static void forget_inner_copies(struct silence *silence, uint32_t copy)
{
	const struct index *index = silence->observed->index;
	for (uint32_t inner = copy + 1, end = index_copy_end(index, copy); inner < end; inner++)
		if (!function_leaves_trace(silence->survival, index_copy(index, inner)->function,
		                           FOLDING_TO_EXIT))
			silence_forget_copy(silence, inner);
}

static void withdraw(struct review *review, uint32_t at)
{
	if (!is_silent_step(review->states[at]))
		return;
	// On the way round it, the target may have been known, or the call merged with another. A
	// store is dropped from a path that overwrites it.
	if ((review->states[at] & STEP_INDIRECT) ||
	    (review->steps.items[at].flags & MENTION_WRITE) ||
	    host_ran_merged_call(&review->silence->merges, review->instance.host,
	                         review->steps.items[at].name)) {
		review->states[at] &= (step_state)~STEP_WITNESS;
		review->has_withdrawn = true;
	}
	struct children near = children_near(review->children, &review->steps.items[at]);
	for (const struct child *child = near.items; child < near.items + near.count; child++)
		if (child->copy != NONE && !function_leaves_trace(review->silence->survival,
		                                                  child->function, FOLDING_FREE)) {
			silence_forget_copy(review->silence, child->copy);
			forget_inner_copies(review->silence, child->copy);
			review->has_withdrawn |= review->states[at] & STEP_WITNESS;
			review->states[at] &= (step_state)~STEP_WITNESS;
		}
}

// Control went on from each step that ran, as far as a jump.
static void review_what_follows(struct review *review)
{
	bool is_passed = true;
	for (uint32_t at = 0, depth = 0; at < review->steps.count; at++) {
		const struct step *step = &review->steps.items[at];
		depth = LESSER(depth, step->kept);
		if (is_passed && step->depth <= depth && is_silent_step(review->states[at]) &&
		    !instance_is_stuck(review->silence, review->instance))
			withdraw(review, at);
		if ((step->flags & MENTION_JUMP) && !(review->states[at] & STEP_DEAD))
			is_passed = false;
		if ((!is_passed || step->depth > depth) && step_seems_run(review, at)) {
			is_passed = true;
			depth = step->depth;
		}
	}
}

// And it came to each such step, from as far back as a label.
static void review_what_precedes(struct review *review)
{
	bool is_passed = false;
	for (uint32_t at = review->steps.count, depth = 0; at--;) {
		const struct step *step = &review->steps.items[at];
		if (is_passed && step->depth <= depth)
			withdraw(review, at);
		if ((!is_passed || step->depth > depth) && step_seems_run(review, at)) {
			is_passed = true;
			depth = step->depth;
		}
		if ((step->flags & MENTION_LABEL) ||
		    ((step->flags & MENTION_CASE) && step->depth <= depth))
			is_passed = false;
		depth = LESSER(depth, step->kept);
	}
}

// The source joins an arm and the way round it before the step. If the code does not, the copy
// serves that arm alone, and the other way may have had its call folded.
static bool copy_serves_one_arm(const struct review *review, uint32_t at, uint32_t copy)
{
	const struct step *steps = review->steps.items;
	while (at && (steps[at - 1].flags & MENTION_WRITE) && steps[at - 1].depth <= steps[at].kept)
		at--;
	for (uint32_t arm = at - 1; arm < at && steps[arm].depth > steps[at].kept; arm--) {
		if (steps[arm].flags & MENTION_JUMP)
			return false;
		if (!(steps[arm].flags & MENTION_CALL) || !is_silent_step(review->states[arm]))
			continue;
		struct children near = children_near(review->children, &steps[arm]);
		for (const struct child *child = near.items; child < near.items + near.count;
		     child++)
			if (child_matches(review->silence->survival->map, child, &steps[arm]) &&
			    child->copy != copy &&
			    copy_continues_child(review->silence->observed->index,
			                         review->instance.host, child, copy))
				return true;
	}
	return false;
}

static void review_forks(struct review *review)
{
	struct silence *silence = review->silence;
	for (uint32_t at = 0; at < review->steps.count; at++) {
		if (!is_silent_step(review->states[at]))
			continue;
		struct children near = children_near(review->children, &review->steps.items[at]);
		for (const struct child *child = near.items; child < near.items + near.count;
		     child++)
			if (child->copy != NONE &&
			    !function_leaves_trace(silence->survival, child->function,
			                           FOLDING_TO_EXIT) &&
			    (copy_lies_in_earlier_arm(&silence->joins, silence->observed,
			                              review->instance, review->children,
			                              review->steps, child) ||
			     copy_serves_one_arm(review, at, child->copy)))
				withdraw(review, at);
	}
}

static bool line_ran_jump(const struct review *review, uint32_t line)
{
	const struct observed *observed = review->silence->observed;
	const struct index *index = observed->index;
	struct span span = index_body_code(index, review->instance.host)->blocks;
	const struct block *blocks = index_block_span(index, span);
	for (const struct block *block = blocks; block < blocks + span.count; block++) {
		uint32_t last = block->offset + block->size - 1;
		if ((block->flags & (BLOCK_FALLS | BLOCK_JUMPS)) == BLOCK_JUMPS &&
		    observed->has_run(observed->context, last) &&
		    line_in_instance(index, review->instance, review->children, last) == line)
			return true;
	}
	return false;
}

// Of two versions of a call, one may have become a jump to a like call elsewhere.
static void review_shared_calls(struct review *review)
{
	for (uint32_t at = 0; review->silence->observed->has_run && at < review->steps.count;
	     at++) {
		const struct step *step = &review->steps.items[at];
		if ((review->states[at] & STEP_WITNESS) && (step->flags & MENTION_CALL) &&
		    host_ran_merged_call(&review->silence->merges, review->instance.host,
		                         step->name) &&
		    line_ran_jump(review, step->line))
			withdraw(review, at);
	}
}

// That holds whether code of the instance ran or not.
static void forget_chosen_copies(const struct review *review)
{
	for (uint32_t at = 0; at < review->steps.count; at++) {
		const struct step *step = &review->steps.items[at];
		struct children near = step->flags & MENTION_CHOOSES
		                               ? children_near(review->children, step)
		                               : (struct children){ 0 };
		for (const struct child *child = near.items; child < near.items + near.count;
		     child++) {
			if (child_may_be_chosen_away(review->silence->survival, step, child))
				silence_forget_copy(review->silence, child->copy);
			// It may pass the argument on, in code that was duplicated for each value.
			if (child->copy != NONE && !child_is_silent(review->silence->observed,
			                                            review->instance.host, child))
				forget_inner_copies(review->silence, child->copy);
		}
	}
}

void withdraw_bypassed(struct silence *silence, struct instance instance, struct steps steps,
                       step_state *states, bool seems_unentered)
{
	const struct observed *observed = silence->observed;
	uint8_t marks = instance.copy == NONE ? observed->bodies[instance.host]
	                                      : observed->copies[instance.copy];
	struct review review = { silence, instance,
		                 instance_children(silence->survival->instances, instance), steps,
		                 states };
	forget_chosen_copies(&review);
	if (!(marks & (MARK_RAN | MARK_MAYBE)) ||
	    !states_have(steps, states, STEP_WITNESS | STEP_SHOWN))
		return;
	for (uint32_t at = 0; seems_unentered && at < steps.count; at++)
		withdraw(&review, at);
	review_what_follows(&review);
	review_what_precedes(&review);
	review_forks(&review);
	review_shared_calls(&review);
	if (!review.has_withdrawn && !seems_unentered)
		return;
	for (uint32_t at = 0; at < steps.count; at++)
		states[at] &= (step_state)~STEP_DEAD;
	mark_discarded_arms(silence->survival, instance_function(observed->index, instance), steps,
	                    states);
	spread_witnesses(steps, states);
}
