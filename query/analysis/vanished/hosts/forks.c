#include "query/analysis/vanished/hosts/forks.h"

#include "db/tables/index_search.h"
#include "query/analysis/code/code_ranges.h"
#include "query/analysis/code/statement_rows.h"
#include "query/analysis/vanished/hosts/inlined_tests.h"

enum { MOST_BLOCKS_BETWEEN = 8 };

struct silent_call {
	struct joins *joins;
	const struct observed *observed;
	struct instance instance;
	struct children children;
	struct steps steps;
	const struct child *child;
	const struct source_facts *source;
};

static uint32_t last_offset(const struct block *block)
{
	return block->offset + block->size - 1;
}

static bool block_is_silent(const struct silent_call *call, uint32_t row)
{
	const struct observed *observed = call->observed;
	return observed->is_silent(observed->context, call->instance.host,
	                           index_block(observed->index, row)->offset);
}

// The first silent block on every way to the copy, or NONE. Its dominator ran.
static uint32_t first_silent_block(const struct silent_call *call)
{
	const struct index *index = call->observed->index;
	uint32_t start = copy_start(index, call->child->copy), silent = NONE;
	uint32_t row = start == NONE ? NONE : block_holding(index, call->instance.host, start);
	for (; row != NONE && block_is_silent(call, row); row = index_block(index, row)->dominator)
		silent = row;
	return row == NONE ? NONE : silent;
}

// Whether each way on from the statements of `line` can come to row `last`, or several of a
// `switch`.
static bool all_ways_can_come_to(struct joins *joins, const struct index *index,
                                 const struct source_facts *source, uint32_t line, uint32_t last)
{
	const struct statement *rows = index_statement_span(index, source->statements);
	uint32_t first = first_row_on(rows, source->statements.count, line);
	if (first >= last || last - first > MOST_STATEMENTS_BETWEEN)
		return false;
	bool leads[MOST_STATEMENTS_BETWEEN + 1] = { 0 };
	leads[last - first] = true;
	for (uint32_t row = last; row-- > first;) {
		const int32_t *successors = successors_of(joins, index, source, row);
		uint32_t leading = 0, farthest = 0;
		for (uint32_t i = 0; i < rows[row].successors; i++) {
			leading += successors[i] > 0 && (uint32_t)successors[i] <= last - row &&
			           leads[row - first + (uint32_t)successors[i]];
			farthest = GREATER(farthest, (uint32_t)GREATER(successors[i], 0));
		}
		leads[row - first] = leading;
		// A loop's body comes back to its head, and so to what follows the loop.
		bool all_lead =
		        leading > 1 ||
		        (rows[row].flags & STATEMENT_LOOP
		                 ? rows[row].successors < 2 ||
		                           (farthest <= last - row && leads[row - first + farthest])
		                 : leading == rows[row].successors);
		if (rows[row].line <= line && (!all_lead || (rows[row].flags & STATEMENT_EXITS)))
			return false;
	}
	return leads[0];
}

// Whether the test of a loop that kept control from silent code had run before, in another place.
// The first round was then peeled off, and its calls may have been folded.
static bool follows_peeled_round(const struct index *index, uint32_t host,
                                 const struct source_facts *source, uint32_t fork)
{
	uint64_t base = index_facts(index)->code_base;
	const struct line *test = index_line_at(index, base + fork);
	uint32_t statement = test && index_source(index, test->file) == source
	                             ? statement_holding(index, source, test->line, test->column)
	                             : NONE;
	if (statement == NONE ||
	    !(index_statement(index, source->statements.first + statement)->flags & STATEMENT_LOOP))
		return false;
	uint32_t row = block_holding(index, host, fork);
	for (unsigned count = 0; row != NONE && count < MOST_BLOCKS_BETWEEN; count++) {
		row = index_block(index, row)->dominator;
		const struct block *above = row == NONE ? NULL : index_block(index, row);
		const struct line *line = above && block_branches(above->flags)
		                                  ? index_line_at(index, base + last_offset(above))
		                                  : NULL;
		if (line && line->file == test->file && line->line == test->line &&
		    line->column == test->column)
			return true;
	}
	return false;
}

// Whether the test on that line leads to the call whatever its outcome.
static bool is_no_guard(const struct silent_call *call, uint32_t line)
{
	const struct index *index = call->observed->index;
	uint32_t row =
	        statement_holding(index, call->source, call->child->line, call->child->column);
	return row != NONE && !macro_may_skip(call->steps, line, line) &&
	       all_ways_can_come_to(call->joins, index, call->source, line, row);
}

// Whether a call that the source has between that line and the copy's own begins in the block.
static bool holds_earlier_call(const struct silent_call *call, uint32_t line, uint32_t last_line,
                               const struct block *block)
{
	struct children near = children_near(
	        call->children, &(struct step){ .line = last_line, .macro_line = line });
	for (const struct child *child = near.items;
	     child < near.items + near.count && child < call->child; child++)
		if (child_start(call->observed->index, child) - block->offset < block->size)
			return true;
	return false;
}

// In `a || b`, the way that skips the silent `b` may be one that leads to the call.
static bool skipped_operand(const struct silent_call *call, uint32_t line,
                            const struct block *silent)
{
	const struct index *index = call->observed->index;
	uint32_t row = statement_holding(index, call->source, line, UINT16_MAX);
	if (row == NONE || row + 1 >= call->source->statements.count)
		return false;
	const struct statement *guard =
	        index_statement(index, call->source->statements.first + row);
	uint32_t last_line = GREATER(
	        index_statement(index, call->source->statements.first + row + 1)->line - 1, line);
	if (call->source->language == LANGUAGE_RUST)
		return holds_earlier_call(call, line, line, silent);
	if (!(guard->flags & STATEMENT_COMPOUND))
		return false;
	uint32_t tested =
	        line_in_instance(index, call->instance, call->children, last_offset(silent));
	return holds_earlier_call(call, line, last_line, silent) ||
	       (tested >= line && tested <= last_line) ||
	       !block_continues_test(index, silent->dominator); // the other tests are gone
}

bool copy_lies_in_earlier_arm(struct joins *joins, const struct observed *observed,
                              struct instance instance, struct children children,
                              struct steps steps, const struct child *child)
{
	const struct index *index = observed->index;
	struct silent_call call = { joins, observed, instance, children, steps, child };
	uint32_t row = first_silent_block(&call);
	const struct block *silent = row == NONE ? NULL : index_block(index, row);
	if (!silent || !block_branches(index_block(index, silent->dominator)->flags))
		return false;
	uint32_t fork = last_offset(index_block(index, silent->dominator));
	// Control came into the instance by another way, for which its code was duplicated.
	if (instance.copy != NONE && !index_copy_holds(index, instance.copy, fork))
		return observed->copies[instance.copy] & MARK_RAN;
	uint32_t line = line_of_fork(joins, index, instance, children, fork);
	// A branch below the call in the source is in a round of a loop that was unrolled.
	if (!line || line >= child->line)
		return line > child->line ||
		       (line && holds_earlier_call(&call, line, line, silent));
	call.source = index_source(index,
	                           index_function(index, instance_function(index, instance))->file);
	if (follows_peeled_round(index, instance.host, call.source, fork))
		return true;
	if (silent->flags & BLOCK_JOINS)
		return is_no_guard(&call, line);
	return skipped_operand(&call, line, silent) ||
	       lines_inline_tests(joins->map, children, steps, line, line) ||
	       is_no_guard(&call, line);
}
