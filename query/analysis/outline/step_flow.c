#include "query/analysis/outline/step_flow.h"

// Block 0 is the whole definition. Blocks are numbered in the order in which they open.
struct step_block {
	uint32_t parent;
	uint32_t marks;       // of the step that describes it; 0 if none does
	uint32_t earlier_arm; // if it is MENTION_OTHERWISE, else 0
	bool has_later_arm;
	// Going forward: whether the step at hand can be reached, and the end of some arm so far.
	bool is_live, some_arm_ends;
	bool holds_escape; // a loop may come round to it from any step
	// Going backward: whether a path leads out without meeting a witness, from the step at
	// hand, from behind the block, and from a `case` in it or from the start of a later arm.
	bool escapes, escapes_after, escapes_within;
};

struct flow {
	struct steps steps;
	step_state *states;
	VEC(struct step_block) blocks;
	uint32_t *block_of; // for each step
};

static struct step_block *block_at(const struct flow *flow, uint32_t number)
{
	return &flow->blocks.items[number];
}

static uint32_t open_block(struct flow *flow, uint32_t parent, uint32_t marks, uint32_t last_closed)
{
	struct step_block block = { parent, marks, .is_live = block_at(flow, parent)->is_live };
	if ((marks & MENTION_OTHERWISE) && last_closed &&
	    (block_at(flow, last_closed)->marks & MENTION_ARM)) {
		block.earlier_arm = last_closed;
		block.some_arm_ends = block_at(flow, last_closed)->some_arm_ends;
		block_at(flow, last_closed)->has_later_arm = true;
	}
	VEC_PUSH(&flow->blocks, block);
	return (uint32_t)flow->blocks.count - 1;
}

// One of several arms must be taken, and any other block may be skipped.
static uint32_t close_block(struct flow *flow, uint32_t number, bool arm_follows)
{
	struct step_block *block = block_at(flow, number), *parent = block_at(flow, block->parent);
	block->some_arm_ends |= block->is_live;
	parent->holds_escape |= block->holds_escape;
	if (!arm_follows)
		parent->is_live = block->some_arm_ends || (parent->is_live && !block->earlier_arm);
	return block->parent;
}

static bool is_escape(const struct step *step, step_state state)
{
	return (state & (STEP_RAN | STEP_STOPS)) ||
	       (!(state & STEP_DEAD) &&
	        (step->flags & (MENTION_JUMP | MENTION_BREAK)) == MENTION_JUMP);
}

// A `case` in a loop or an `if` inside its `switch`.
static bool is_inner_case(const struct step *step, const struct step_block *block)
{
	return (step->flags & MENTION_CASE) && block->marks &&
	       (~block->marks & (MENTION_ARM | MENTION_BREAKABLE));
}

// Operands and initialisers need not be evaluated in the order of the text, so a call that was made
// past a witness may have had its arguments evaluated first.
static void revive_operands(struct flow *flow, uint32_t call)
{
	for (uint32_t at = call; at--;) {
		if (flow->steps.items[at].depth < flow->steps.items[call].depth ||
		    (flow->states[at] & (STEP_DEAD | STEP_WITNESS)) != STEP_DEAD)
			return;
		flow->states[at] &= (step_state)~STEP_DEAD;
	}
}

static void pass_forward(struct flow *flow, uint32_t at, uint32_t number)
{
	const struct step *step = &flow->steps.items[at];
	struct step_block *block = block_at(flow, number);
	if (step->flags & MENTION_CASE)
		block->is_live |= block_at(flow, block->parent)->is_live;
	if (!block->is_live && (flow->states[at] & (STEP_RAN | STEP_MISPLACED)) &&
	    (step->flags & MENTION_CALL))
		revive_operands(flow, at);
	if ((step->flags & MENTION_LABEL) || (flow->states[at] & STEP_RAN) ||
	    is_inner_case(step, block))
		for (uint32_t outer = number, left = step->depth + 1U; left--;
		     outer = block_at(flow, outer)->parent)
			block_at(flow, outer)->is_live = true;
	block->is_live &= !(flow->states[at] & STEP_WITNESS);
	flow->states[at] |= block->is_live ? 0 : STEP_DEAD;
	block->holds_escape |= is_escape(step, flow->states[at]);
}

static void walk_forward(struct flow *flow)
{
	VEC_PUSH(&flow->blocks, (struct step_block){ .is_live = true, .escapes = true });
	uint32_t number = 0, depth = 0, line_that_ran = 0;
	for (uint32_t at = 0; at < flow->steps.count; at++) {
		const struct step *step = &flow->steps.items[at];
		uint32_t marks = step->flags & MENTION_MARKS, last_closed = 0;
		bool is_later_arm = (marks & MENTION_OTHERWISE) && step->depth == step->kept + 1;
		for (; depth > step->kept; depth--) {
			last_closed = is_later_arm ? number : 0;
			number = close_block(flow, number,
			                     is_later_arm && depth == step->depth &&
			                             (block_at(flow, number)->marks & MENTION_ARM));
		}
		for (; depth < step->depth; depth++) {
			number = open_block(flow, number, depth + 1 == step->depth ? marks : 0,
			                    last_closed);
			// The test of a loop stands before its block.
			block_at(flow, number)->holds_escape = line_that_ran >= step->macro_line;
		}
		flow->block_of[at] = number;
		pass_forward(flow, at, number);
		line_that_ran =
		        flow->states[at] & (STEP_RAN | STEP_STOPS) ? step->line : line_that_ran;
	}
	while (number)
		number = close_block(flow, number, false);
}

// Steps back over the end of a block.
static void enter_backward(struct flow *flow, uint32_t number, uint32_t later_block)
{
	struct step_block *block = block_at(flow, number);
	block->escapes_after = block_at(flow, block->parent)->escapes;
	block->escapes =
	        block->escapes_after || (block->holds_escape && !(block->marks & MENTION_ARM));
	if (block->has_later_arm)
		block->escapes_within = block_at(flow, later_block)->escapes_within;
}

// Steps back over its start.
static uint32_t leave_backward(struct flow *flow, uint32_t number)
{
	struct step_block *block = block_at(flow, number), *parent = block_at(flow, block->parent);
	block->escapes_within |= block->escapes;
	if (!block->earlier_arm)
		parent->escapes =
		        block->escapes_within || (parent->escapes && !block->has_later_arm);
	return block->parent;
}

// A macro may stand for the loop that it leaves, so any block that is no arm may be that loop.
static bool break_escapes(const struct flow *flow, uint32_t number)
{
	for (; number; number = block_at(flow, number)->parent) {
		const struct step_block *block = block_at(flow, number);
		if (block->marks & MENTION_BREAKABLE)
			return block->escapes_after;
		if (!block->marks && block->escapes_after)
			return true;
	}
	return true;
}

static void pass_backward(struct flow *flow, uint32_t at, uint32_t number)
{
	const struct step *step = &flow->steps.items[at];
	step_state *state = &flow->states[at];
	struct step_block *block = block_at(flow, number);
	block->escapes |= is_escape(step, *state) ||
	                  ((step->flags & MENTION_BREAK) && break_escapes(flow, number));
	block->escapes &= !(*state & STEP_DEAD);
	*state |= block->escapes ? 0 : STEP_DEAD;
	block->escapes_within |= block->escapes && (step->flags & MENTION_CASE);
	if (block->escapes && is_inner_case(step, block))
		for (uint32_t outer = number; outer; outer = block_at(flow, outer)->parent)
			block_at(flow, outer)->escapes_within = true;
	block->escapes |= at && (state[-1] & STEP_STOPS);
}

static void walk_backward(struct flow *flow)
{
	SCOPED(vec_free) vec_u32 entered = { 0 };
	uint32_t number = 0, last_left = 0;
	for (uint32_t at = flow->steps.count; at--;) {
		for (uint32_t inner = flow->block_of[at]; inner != number;
		     inner = block_at(flow, inner)->parent)
			VEC_PUSH(&entered, inner);
		for (; entered.count; entered.count--)
			enter_backward(flow, VEC_LAST(&entered), last_left);
		number = flow->block_of[at];
		pass_backward(flow, at, number);
		for (uint32_t depth = flow->steps.items[at].depth;
		     depth > flow->steps.items[at].kept; depth--) {
			last_left = number;
			number = leave_backward(flow, number);
		}
	}
}

bool spread_witnesses(struct steps steps, step_state *states)
{
	if (!states_have(steps, states, STEP_WITNESS))
		return false;
	struct flow flow = { steps, states,
		             .block_of = xmalloc_array(steps.count, sizeof(uint32_t)) };
	walk_forward(&flow);
	walk_backward(&flow);
	bool escapes = block_at(&flow, 0)->escapes;
	free(flow.block_of);
	vec_free(&flow.blocks);
	return !escapes;
}

struct nesting {
	int depth, kept;
};

// A section under an #if is no branch. Where it was not compiled, it has no code to be proved.
static struct nesting *nest_without_sections(struct steps steps)
{
	struct nesting *nestings = xmalloc_array(steps.count, sizeof *nestings);
	SCOPED(vec_free) vec_u32 sections = { 0 }; // the depths of those that are open
	for (uint32_t at = 0; at < steps.count; at++) {
		const struct step *step = &steps.items[at];
		while (sections.count && VEC_LAST(&sections) > step->kept)
			sections.count--;
		nestings[at].kept = step->kept - (int)sections.count;
		if (step_opens_section(step))
			VEC_PUSH(&sections, step->depth);
		nestings[at].depth = step->depth - (int)sections.count;
	}
	return nestings;
}

void spread_proofs(struct steps steps, bool was_entered, step_state *states)
{
	SCOPED(free_pointer) struct nesting *nestings = nest_without_sections(steps);
	// The depth of the innermost open block in which control is known to be; -1 if there is
	// none.
	int depth = -1;
	for (uint32_t at = steps.count; at--;) {
		const struct step *step = &steps.items[at];
		struct nesting own = nestings[at];
		depth = states[at] & STEP_PROVED ? own.depth : depth;
		states[at] |= own.depth <= depth ? STEP_PROVED : 0;
		if (step->flags & MENTION_LABEL)
			depth = -1;
		else if ((step->flags & MENTION_CASE) && own.depth <= depth + 1)
			depth = LESSER(depth, own.depth - 1);
		depth = LESSER(depth, own.kept);
	}
	depth = was_entered ? 0 : -1;
	for (uint32_t at = 0; at < steps.count; at++) {
		const struct step *step = &steps.items[at];
		depth = LESSER(depth, nestings[at].kept);
		depth = states[at] & STEP_PROVED ? nestings[at].depth : depth;
		states[at] |= nestings[at].depth <= depth ? STEP_PROVED : 0;
		// A loop may never end.
		bool may_leave = (step->flags & MENTION_JUMP) ||
		                 (step->flags & MENTION_MARKS) == MENTION_BREAKABLE;
		// A step that must follow and was not passed shows that control left before it.
		bool is_belied = (states[at] & STEP_PROVED) && (states[at] & STEP_WITNESS);
		if ((may_leave && !(states[at] & STEP_DEAD)) || (states[at] & STEP_STUCK) ||
		    is_belied)
			depth = -1;
	}
}
