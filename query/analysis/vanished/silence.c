#include "query/analysis/vanished/silence.h"

#include "db/base/limits.h"
#include "db/base/search.h"
#include "db/tables/index_search.h"
#include "query/analysis/code/code_ranges.h"

enum answer { UNASKED, NO, YES };

bool child_is_silent(const struct silence *silence, struct instance parent,
                     const struct child *child)
{
	const struct observed *observed = silence->observed;
	if (child->copy != NONE)
		return marks_are_silent(observed, observed->copies[child->copy]);
	const struct call *call = index_call(observed->index, child->call);
	if (call->callee != NONE && marks_are_silent(observed, observed->bodies[call->callee]))
		return true;
	return observed->is_silent(observed->context, parent.host, call->offset);
}

static bool is_indirect(const struct index *index, const struct child *child)
{
	return child->call != NONE && (index_call(index, child->call)->flags & CALL_INDIRECT);
}

static bool child_is_witness(struct silence *silence, const struct child *child)
{
	return child->copy != NONE ? copy_is_unentered(silence, child->copy)
	                           : call_stays(silence->survival, child->call);
}

// A `throw` calls the runtime from its own line.
static uint8_t judge_throw(struct silence *silence, struct instance instance,
                           struct children children, const struct step *step)
{
	bool has_call = false;
	children = children_near(children, step);
	for (const struct child *child = children.items; child < children.items + children.count;
	     child++) {
		if (!child_is_silent(silence, instance, child))
			return STEP_RAN;
		has_call |= child->call != NONE && call_has_effects(silence->survival, child->call);
	}
	return has_call ? STEP_WITNESS : 0;
}

static uint8_t judge_step(struct silence *silence, struct instance instance,
                          struct children children, const struct step *step)
{
	const struct index *index = silence->observed->index;
	unsigned places = 0, indirect = 0;
	uint32_t last_column = NONE;
	bool all_witness = true, ran = false, all_moved = true;
	children = children_near(children, step);
	for (const struct child *child = children.items; child < children.items + children.count;
	     child++) {
		bool matches = child_matches(silence->survival->map, child, step);
		// A virtual call, or what is left of one that gcc inlined on a guess.
		if (!matches && !(is_indirect(index, child) &&
		                  (step->flags & (MENTION_MEMBER | MENTION_POINTER))))
			continue;
		bool silent = child_is_silent(silence, instance, child);
		ran |= !silent;
		indirect += !matches;
		places +=
		        matches && (child->column != last_column || (step->flags & STEP_IN_MACRO));
		last_column = matches ? child->column : last_column;
		all_witness = all_witness && silent && child_is_witness(silence, child);
		// A call without effects may have been moved to where its value is used.
		all_moved = all_moved && silent && child->call != NONE &&
		            !call_stays(silence->survival, child->call);
	}
	bool is_shown = places >= step->repeats || (indirect && (step->flags & MENTION_POINTER));
	bool is_witness =
	        all_witness && step_is_sure_call(step) &&
	        (is_shown || step_leaves_trace(silence->survival, children, step, FOLDING_FREE));
	return (is_shown && !all_moved ? STEP_SHOWN : 0) | (ran ? STEP_RAN : 0) |
	       (is_witness && (places || indirect) ? STEP_WITNESS : 0) |
	       (indirect ? STEP_INDIRECT : 0);
}

// The function's source makes a call before it can return, and the copy shows that it did not.
static bool has_entry_witness(struct silence *silence, struct instance instance, uint32_t function)
{
	struct survival *survival = silence->survival;
	uint32_t definition = survival->map->definition_of[function];
	if (definition == NONE || map_get(&survival->map->rivals, definition) != NONE)
		return false;
	struct steps steps = steps_expand(survival->steps, definition);
	struct children children = instance_children(survival->instances, instance);
	for (const struct step *step = steps.items; step < steps.items + steps.count; step++) {
		if (step_is_sure_call(step) && !step->depth &&
		    (judge_step(silence, instance, children, step) & STEP_WITNESS))
			return true;
		if (step->flags & MENTION_JUMP)
			break;
	}
	return false;
}

// The last line of the statements that every call of the function runs, or 0 if that is not known.
// They end at its first branch.
static uint32_t last_certain_line(const struct index *index, const struct function *function)
{
	if (function->file >= index_source_count(index))
		return 0;
	struct span span = index_source(index, function->file)->statements;
	const struct statement *rows = index_statement_span(index, span);
	uint32_t at = rows_below(rows, span.count, sizeof *rows, function->line + 1ULL);
	while (at && rows[at - 1].line == function->line && !(rows[at - 1].flags & STATEMENT_ENTRY))
		at--;
	if (!at || !(rows[at - 1].flags & STATEMENT_ENTRY))
		return 0;
	at--;
	while (at + 1 < span.count && rows[at].successors == 1 && rows[at + 1].dominator == -1 &&
	       !(rows[at].flags & STATEMENT_EXITS) &&
	       !(rows[at + 1].flags & (STATEMENT_LOOP | STATEMENT_ENTRY | STATEMENT_OUTSIDE)))
		at++;
	if (at + 1 == span.count)
		return 0;
	// A line counts only if nothing on it is conditional. A test's branch, though, comes first.
	const struct statement *next = &rows[at + 1];
	bool is_whole = next->line > rows[at].line || (next->flags & STATEMENT_OUTSIDE);
	return rows[at].line - !is_whole;
}

// A store or a branch is not moved under a later test, as a computation may be. So a silent one on
// a line that every call runs shows that there was no call.
static bool holds_first_statement(struct survival *survival, uint32_t copy)
{
	const struct index *index = survival->index;
	uint32_t row = index_copy(index, copy)->function,
	         definition = survival->map->definition_of[row];
	const struct function *function = index_function(index, row);
	uint32_t last = definition == NONE ? 0 : last_certain_line(index, function);
	if (function_is_straight(survival, row))
		last = function->line;
	if (!last || last < function->line)
		return false;
	// A macro can hide a test.
	struct steps steps = definition == NONE ? (struct steps){ 0 }
	                                        : steps_expand(survival->steps, definition);
	for (const struct step *step = steps.items;
	     steps.count && step < steps.items + steps.count && step->line <= last; step++)
		if ((step->flags & (STEP_IN_MACRO | MENTION_MACRO)) &&
		    (step->depth || (step->flags & MENTION_JUMP)))
			last = step->macro_line - 1;
	struct span ranges = index_copy_ranges(index, copy);
	for (uint32_t i = 0; i < ranges.count; i++) {
		struct code_range range = *index_range(index, ranges.first + i);
		uint32_t end = range.offset + range.size;
		for (uint32_t at = item_lower_bound(&index->item, INDEX_LINES, range.offset);
		     at + 1 < index_line_count(index) && index_line(index, at)->offset < end;
		     at++) {
			const struct line *line = index_line(index, at);
			uint32_t line_end = index_line(index, at + 1)->offset;
			struct code_range code = { line->offset,
				                   LESSER(line_end, end) - line->offset };
			if (line->file == function->file && line->line >= function->line &&
			    line->line <= last &&
			    (range_has_store(index, code) || range_count_branches(index, code)))
				return true;
		}
	}
	return false;
}

bool copy_is_unentered(struct silence *silence, uint32_t copy)
{
	struct survival *survival = silence->survival;
	if (silence->unentered[copy] == UNASKED && survival->recursion < LIMIT_SOURCE_NESTING) {
		const struct inline_copy *row = index_copy(survival->index, copy);
		survival->recursion++;
		bool unentered = holds_first_statement(survival, copy) ||
		                 has_entry_witness(silence, (struct instance){ row->body, copy },
		                                   row->function) ||
		                 (!(row->flags & COPY_UNPLACED) &&
		                  function_leaves_trace(survival, row->function, FOLDING_FREE));
		survival->recursion--;
		silence->unentered[copy] = unentered ? YES : NO;
	}
	return silence->unentered[copy] == YES;
}

// What comes before a witness in its block would have led to it, unless a jump or a call that did
// not return came between.
static void spread_back(struct steps steps, uint32_t witness, uint8_t *states)
{
	uint16_t depth = steps.items[witness].depth;
	for (uint32_t at = witness; at && steps.items[at].kept >= depth; at--) {
		if ((steps.items[at - 1].flags & MENTION_JUMP) ||
		    (states[at - 1] & (STEP_RAN | STEP_DEAD)))
			break;
		states[at - 1] |= STEP_DEAD;
	}
}

void spread_witnesses(struct steps steps, uint8_t *states)
{
	uint32_t dead_depth = NONE; // of the outermost open block in which a witness was passed
	for (uint32_t at = 0; at < steps.count; at++) {
		const struct step *step = &steps.items[at];
		if (step->kept < dead_depth || (step->flags & MENTION_LABEL) ||
		    ((step->flags & MENTION_CASE) && step->depth <= dead_depth) ||
		    (states[at] & STEP_RAN))
			dead_depth = NONE;
		if (dead_depth == NONE && (states[at] & STEP_WITNESS)) {
			dead_depth = step->depth;
			spread_back(steps, at, states);
		}
		if (dead_depth != NONE)
			states[at] |= STEP_DEAD;
	}
}

void judge_steps(struct silence *silence, struct instance instance, struct steps steps,
                 uint8_t *states)
{
	struct children children = instance_children(silence->survival->instances, instance);
	for (uint32_t at = 0; at < steps.count; at++)
		if (steps.items[at].flags & MENTION_THROW)
			states[at] = judge_throw(silence, instance, children, &steps.items[at]);
		else if (steps.items[at].flags & MENTION_CALL)
			states[at] = judge_step(silence, instance, children, &steps.items[at]);
		else
			states[at] = 0;
	spread_witnesses(steps, states);
}
