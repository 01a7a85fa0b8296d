#include "query/analysis/lines/spots/stray_pieces.h"

#include "query/analysis/code/code_ranges.h"
#include "query/analysis/lines/spots/code_hits.h"

// Whether control enters the spot's statement by its first instruction.
static bool has_one_entry(const struct host_walk *walk, const struct spot *spot)
{
	if (!spot || spot->statement == NONE || spot->from_go || graph_of(walk, spot)->is_rust)
		return false;
	return !(graph_of(walk, spot)->rows[spot->statement].flags &
	         (STATEMENT_ENTRY | STATEMENT_NO_PROOF | STATEMENT_ECHO | STATEMENT_SUSPENDS |
	          (spot->from_gcc ? STATEMENT_LOOP : 0)));
}

// What follows a lambda is entered by way of what precedes it.
static uint64_t statement_key(const struct host_walk *walk, struct level level)
{
	uint32_t row = level.spot->statement;
	const struct statement *statement = &graph_of(walk, level.spot)->rows[row];
	if (statement->flags & STATEMENT_TRAILS)
		row += (uint32_t)statement->dominator;
	return hash_combine(test_key(walk, level.instance, row), level.spot->file);
}

// A landing pad that holds the destructors of the scope may come before the statement. One that
// starts a handler leads to the rest of it.
static bool is_cleanup_before(const struct host_walk *walk, const struct piece *early,
                              const struct piece *late)
{
	const struct index *index = walk->sightings->index;
	uint32_t pad = block_before(index, early->offset), row = block_before(index, late->offset);
	if (pad == NONE || index_block(index, pad)->dominator != NONE ||
	    index_block(index, pad)->offset == walk->entry ||
	    (index_block(index, pad)->flags & BLOCK_JOINS))
		return false;
	while (row > pad && row != NONE && index_block(index, row)->dominator < row)
		row = index_block(index, row)->dominator;
	return row != pad;
}

static bool ends_scope(const struct host_walk *walk, const struct spot *spot,
                       const struct piece *first, const struct piece *piece)
{
	uint32_t flags = graph_of(walk, spot)->rows[spot->statement].flags;
	// A jump calls nothing, so it needs no call as evidence if it has other code.
	if ((flags & STATEMENT_LEAVES) && (piece->flags & ~first->flags & PIECE_CALLS))
		return true;
	uint64_t place = map_key(piece->line, piece->column);
	uint64_t start = map_key(first->line, first->column);
	// gcc gives it a later place than the statement's start. It repeats a jump on each way to
	// it.
	if (spot->from_gcc && (place < start || (place == start && (flags & STATEMENT_IDLE))))
		return false;
	return judge_code(walk, first->offset, first->size).status >= STATUS_NOT_SEEN &&
	       judge_code(walk, piece->offset, piece->size).status == STATUS_RAN;
}

static void disown_scope_ends(struct host_walk *walk)
{
	SCOPED(map_free) struct map firsts = { 0 }; // pieces, by their statement
	const struct piece *pieces = walk->pieces.list.items;
	for (uint32_t at = 0; at < walk->pieces.list.count; at++) {
		struct level level = level_of(walk, &pieces[at]);
		if (!has_one_entry(walk, level.spot))
			continue;
		uint32_t first = map_intern(&firsts, statement_key(walk, level), at);
		if (first != at && is_cleanup_before(walk, &pieces[first], &pieces[at]))
			map_put(&firsts, statement_key(walk, level), at);
	}
	for (uint32_t at = 0; at < walk->pieces.list.count; at++) {
		struct level level = level_of(walk, &pieces[at]);
		if (!has_one_entry(walk, level.spot))
			continue;
		const struct piece *first = &pieces[map_get(&firsts, statement_key(walk, level))];
		if (ends_scope(walk, level.spot, first, &pieces[at]))
			walk->piece_spots.items[at] = NONE;
	}
}

// A test whose ways lead to one place loses its branch, and runs into the jump of one of them.
static bool is_shared_jump(const struct host_walk *walk, const struct piece *piece)
{
	const struct spot *jump = level_of(walk, piece).spot,
	                  *test = level_of(walk, piece - 1).spot;
	return has_one_entry(walk, jump) && jump->from_gcc && has_one_entry(walk, test) &&
	       test->file == jump->file &&
	       (graph_of(walk, jump)->rows[jump->statement].flags & STATEMENT_LEAVES) &&
	       source_graph_guards(graph_of(walk, jump), test->statement, jump->statement);
}

static void mark_shared_jumps(struct host_walk *walk, const struct cut_block *block)
{
	const struct piece *first = block_pieces(walk, block);
	for (const struct piece *piece = first + 1; piece < first + block->pieces.count; piece++)
		if (is_shared_jump(walk, piece) &&
		    judge_code(walk, piece->offset, piece->size).status == STATUS_RAN)
			level_of(walk, piece).spot->facts |= SPOT_MERGED;
}

void stray_pieces_disown(struct host_walk *walk)
{
	disown_scope_ends(walk);
	VEC_EACH (block, &walk->pieces.blocks)
		mark_shared_jumps(walk, block);
}

bool is_stray_destructor(const struct host_walk *walk, const struct spot *spot, uint32_t symbol)
{
	if (spot->statement == NONE || !graph_of(walk, spot)->arms[spot->statement].in_bare_scope)
		return false;
	const char *text = index_string(walk->sightings->index, symbol);
	return ends_with(text, "D1Ev") || ends_with(text, "D2Ev");
}
