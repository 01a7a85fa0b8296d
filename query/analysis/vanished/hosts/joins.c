#include "query/analysis/vanished/hosts/joins.h"

#include "db/tables/index_search.h"
#include "query/analysis/code/call_sites.h"
#include "query/analysis/code/statement_rows.h"

uint32_t line_in_instance(const struct index *index, struct instance instance,
                          struct children children, uint32_t offset)
{
	if (instance.copy != NONE && !index_copy_holds(index, instance.copy, offset))
		return 0;
	for (const struct child *child = children.items; child < children.items + children.count;
	     child++)
		if (child->copy != NONE && index_copy_holds(index, child->copy, offset))
			return child->line;
	const struct line *line = index_line_at(index, index_facts(index)->code_base + offset);
	return line && line->file == index_function(index, instance_function(index, instance))->file
	               ? line->line
	               : 0;
}

uint32_t copy_start(const struct index *index, uint32_t copy)
{
	uint32_t entry = copy_entry_offset(index, copy);
	struct span ranges = index_copy_ranges(index, copy);
	if (entry != NONE || !ranges.count)
		return entry;
	// Its first range may begin with the padding before a block.
	uint32_t start = index_range(index, ranges.first)->offset;
	uint32_t row = block_holding(index, index_copy(index, copy)->body, start);
	bool is_padding =
	        row != NONE && row + 1 < index_block_count(index) &&
	        start - index_block(index, row)->offset >= index_block(index, row)->size &&
	        index_copy_holds(index, copy, index_block(index, row + 1)->offset);
	return is_padding ? index_block(index, row + 1)->offset : start;
}

uint32_t child_start(const struct index *index, const struct child *child)
{
	if (child->copy != NONE)
		return copy_start(index, child->copy);
	return child->call == NONE ? NONE : index_call(index, child->call)->offset;
}

const int32_t *successors_of(struct joins *joins, const struct index *index,
                             const struct source_facts *source, uint32_t row)
{
	if (!joins->first_successors)
		joins->first_successors = xcalloc(index_statement_count(index), sizeof(uint32_t));
	const struct statement *rows = index_statement_span(index, source->statements);
	uint32_t *firsts = joins->first_successors + source->statements.first;
	for (uint32_t at = 0, next = source->successors.first, is_known = *firsts;
	     !is_known && at < source->statements.count; next += rows[at++].successors)
		firsts[at] = next + 1;
	return index_successor_span(index, (struct span){ firsts[row] - 1, rows[row].successors });
}

// Whether every way on from the statements of `line` comes to row `last`.
static bool must_come_to(struct joins *joins, const struct index *index,
                         const struct source_facts *source, uint32_t line, uint32_t last)
{
	const struct statement *rows = index_statement_span(index, source->statements);
	uint32_t first = first_row_on(rows, source->statements.count, line);
	if (first > last || last - first > MOST_STATEMENTS_BETWEEN)
		return false;
	for (uint32_t row = first; row < last; row++) {
		if ((rows[row].flags & (STATEMENT_EXITS | STATEMENT_OUTSIDE)) ||
		    (row > first && (rows[row].flags & STATEMENT_ENTRY)) ||
		    !(rows[row].successors || (rows[row].flags & STATEMENT_ECHO)))
			return false;
		const int32_t *successors = successors_of(joins, index, source, row);
		for (uint32_t i = 0; i < rows[row].successors; i++)
			if (row + (uint32_t)successors[i] - first > last - first)
				return false;
	}
	return true;
}

// A macro can hide a jump on the way, or a test around the call.
bool macro_may_skip(struct steps steps, uint32_t from, uint32_t line)
{
	for (const struct step *step = steps.items; step < steps.items + steps.count; step++)
		if ((step->flags & (STEP_IN_MACRO | MENTION_MACRO)) && step->line >= from &&
		    step->macro_line <= line &&
		    (step->line >= line || (step->flags & MENTION_JUMP)))
			return true;
	return false;
}

// It is mostly in the host, and else in a cold part.
uint32_t block_holding(const struct index *index, uint32_t host, uint32_t offset)
{
	uint64_t address = index_facts(index)->code_base + offset;
	const struct body *own = index_body(index, host);
	uint32_t body = address - own->address < own->size ? body_host(index, host)
	                                                   : index_body_at(index, address);
	return body == NONE ? NONE : body_block_before(index, body, offset);
}

uint32_t line_of_fork(struct joins *joins, const struct index *index, struct instance instance,
                      struct children children, uint32_t fork)
{
	if (fork != joins->fork || instance.host != joins->instance.host ||
	    instance.copy != joins->instance.copy) {
		joins->instance = instance;
		joins->fork = fork;
		joins->fork_line =
		        fork == NONE ? 0 : line_in_instance(index, instance, children, fork);
	}
	return joins->fork_line;
}

// The last instruction of the block from which all the ways to the join at `offset` part, or NONE.
static uint32_t fork_before(const struct index *index, uint32_t host, uint32_t offset)
{
	uint32_t row = block_holding(index, host, offset);
	if (row == NONE || !(index_block(index, row)->flags & BLOCK_JOINS) ||
	    index_block(index, row)->dominator == NONE)
		return NONE;
	const struct block *fork = index_block(index, index_block(index, row)->dominator);
	return fork->offset + fork->size - 1;
}

bool copy_follows_own_join(struct joins *joins, const struct observed *observed,
                           struct instance instance, struct children children, struct steps steps,
                           const struct child *child)
{
	const struct index *index = observed->index;
	uint32_t start = copy_start(index, child->copy);
	if (start == NONE || !observed->has_run || !observed->has_run(observed->context, start))
		return false;
	uint32_t fork = fork_before(index, instance.host, start);
	uint32_t line = line_of_fork(joins, index, instance, children, fork);
	if (!line || line > child->line || index_copy_holds(index, child->copy, fork) ||
	    macro_may_skip(steps, line, child->line))
		return false;
	const struct source_facts *source = index_source(
	        index, index_function(index, instance_function(index, instance))->file);
	uint32_t row = statement_holding(index, source, child->line, child->column);
	return row != NONE &&
	       !(index_statement(index, source->statements.first + row)->flags &
	         (STATEMENT_COMPOUND | STATEMENT_LOOP | STATEMENT_NO_PROOF | STATEMENT_ECHO |
	          STATEMENT_PUNCTUATION)) &&
	       must_come_to(joins, index, source, line, row);
}

bool copy_continues_child(const struct index *index, uint32_t host, const struct child *earlier,
                          uint32_t copy)
{
	uint32_t from = child_start(index, earlier), start = copy_start(index, copy);
	if (from == NONE || start == NONE)
		return false;
	uint32_t goal = block_holding(index, host, from), row = block_holding(index, host, start);
	for (unsigned steps = 0; row != NONE && row != goal; steps++)
		row = steps < MOST_STATEMENTS_BETWEEN ? index_block(index, row)->dominator : NONE;
	return row != NONE;
}

void joins_free(struct joins *joins)
{
	free(joins->first_successors);
}
