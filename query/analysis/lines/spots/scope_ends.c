#include "query/analysis/lines/spots/scope_ends.h"

#include "query/analysis/code/code_ranges.h"
#include "query/analysis/lines/spots/code_hits.h"

// Whether control enters the spot's statement by its first instruction. gcc repeats a jump that
// opens a statement on each way to it.
static bool has_one_entry(const struct host_walk *walk, const struct spot *spot)
{
	if (!spot || spot->statement == NONE || spot->from_go || graph_of(walk, spot)->is_rust)
		return false;
	return !(graph_of(walk, spot)->rows[spot->statement].flags &
	         (STATEMENT_ENTRY | STATEMENT_NO_PROOF | STATEMENT_ECHO | STATEMENT_SUSPENDS |
	          (spot->from_gcc ? STATEMENT_LOOP | STATEMENT_IDLE : 0)));
}

// One that holds the destructors of the scope may come before the statement.
static bool is_landing_pad(const struct host_walk *walk, uint32_t offset)
{
	const struct index *index = walk->sightings->index;
	uint32_t row = block_before(index, offset);
	const struct block *block = row == NONE ? NULL : index_block(index, row);
	return !block || (block->dominator == NONE && block->offset != walk->entry &&
	                  !(block->flags & BLOCK_JOINS));
}

static bool ends_scope(const struct host_walk *walk, const struct spot *spot,
                       const struct piece *first, const struct piece *piece)
{
	// A jump calls nothing, so it needs no call as evidence if it has other code.
	if ((graph_of(walk, spot)->rows[spot->statement].flags & STATEMENT_LEAVES) &&
	    (piece->flags & ~first->flags & PIECE_CALLS))
		return true;
	return map_key(piece->line, piece->column) >= map_key(first->line, first->column) &&
	       judge_code(walk, first->offset, first->size).status >= STATUS_NOT_SEEN &&
	       judge_code(walk, piece->offset, piece->size).status == STATUS_RAN &&
	       !is_landing_pad(walk, first->offset);
}

void scope_ends_disown(struct host_walk *walk)
{
	SCOPED(map_free) struct map firsts = { 0 }; // pieces, by their instance and statement
	const struct piece *pieces = walk->pieces.list.items;
	for (uint32_t at = 0; at < walk->pieces.list.count; at++) {
		struct level level = level_of(walk, &pieces[at]);
		if (!has_one_entry(walk, level.spot))
			continue;
		uint32_t first = map_intern(
		        &firsts,
		        hash_combine(test_key(walk, level.instance, level.spot->statement),
		                     level.spot->file),
		        at);
		if (first != at && ends_scope(walk, level.spot, &pieces[first], &pieces[at]))
			walk->piece_spots.items[at] = NONE;
	}
}
