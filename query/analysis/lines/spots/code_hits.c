#include "query/analysis/lines/spots/code_hits.h"

#include "db/tables/index_search.h"
#include "query/analysis/inference/inference.h"
#include "query/analysis/lines/spots/approach.h"

struct verdict judge_code(const struct host_walk *walk, uint32_t offset, uint32_t size)
{
	if (!host_ran(walk))
		return walk->instances.items[0].verdict;
	const struct sightings *sightings = walk->sightings;
	uint8_t seen = 0;
	bool watched = true, complete = false;
	VEC_EACH (view, &sightings->views) {
		bool probed = offset + size <= view->unwatched.size &&
		              !bitmap_has_any(&view->unwatched, offset, size);
		seen |= bitmap_has_any(&view->hits, offset, size) ? view->evidence : 0;
		watched &= probed || !bitmap_has(&view->bodies, walk->host);
		complete |= probed && view->complete;
	}
	if (!seen && inference_proves_range(sightings->inference, walk->host,
	                                    (struct code_range){ offset, size }))
		seen = MARK_INFERRED;
	if (seen)
		return (struct verdict){ STATUS_RAN, seen, DOUBT_NONE };
	if (!watched || (sightings->bodies[walk->host] & MARK_INFERRED))
		return (struct verdict){ STATUS_MAYBE_RAN, 0, DOUBT_HOST_RAN };
	return complete ? (struct verdict){ STATUS_NEVER_RAN }
	                : (struct verdict){ STATUS_NOT_SEEN, 0, DOUBT_INCOMPLETE_RUNS };
}

// The pieces of two holders may alternate, and each is to count once.
static void add_holder(struct host_walk *walk, struct level level)
{
	struct spot *spot = level.spot;
	uint32_t holder = level.instance->holder, fresh = (uint32_t)walk->held.count;
	if (!holder || holder == spot->last_holder)
		return;
	if (map_intern(&walk->held, map_key(holder, (uint32_t)(spot - walk->spots->list.items)),
	               fresh) == fresh)
		spot->holders++;
	spot->last_holder = holder;
}

static void add_call(struct spot *spot, const struct piece *piece, bool is_inlined)
{
	if (!(piece->flags & PIECE_ENDS_IN_CALL))
		spot->facts |= SPOT_CALLS;
	else if (!is_inlined)
		spot->facts |= SPOT_ABORTS;
	else if (spot->unseen.status == STATUS_NEVER_RAN)
		spot->inlines_abort = true; // a call that vanished did not reach its abort or panic
}

// gcc gives a call that has lost its line that of the code above it, which may be another
// function's.
static bool is_in_own_function(const struct host_walk *walk, struct level level)
{
	if (level.spot->statement == NONE)
		return true;
	const struct function *function =
	        index_function(walk->sightings->index, level.instance->function);
	return function->file < index_file_count(walk->sightings->index) &&
	       walk->files[function->file] == level.spot->file &&
	       source_graph_starts_at(graph_of(walk, level.spot), level.spot->statement,
	                              function->line);
}

static bool call_may_vanish(const struct host_walk *walk, uint32_t function)
{
	return walk->vanished && function != NONE &&
	       (walk->vanished[function].ground == GROUND_CALL ||
	        walk->vanished[function].ground == GROUND_OTHER_BINARY);
}

// What holds of the code whether it ran or not.
static void add_facts(struct host_walk *walk, const struct piece *piece, struct verdict verdict)
{
	const struct instance *innermost = &walk->instances.items[piece->instance];
	const struct index *index = walk->sightings->index;
	uint32_t body =
	        piece->flags & PIECE_CALLS ? index_call(index, piece->last_call)->callee : NONE;
	bool callee_may_vanish =
	        body != NONE && call_may_vanish(walk, index_body(index, body)->function);
	EACH_LEVEL (level, walk, piece) {
		struct spot *spot = level.spot;
		bool may_vanish = (piece->flags & PIECE_CALLS) &&
		                  call_may_vanish(walk, level.instance->function);
		bool is_folded = may_vanish && callee_may_vanish;
		callee_may_vanish = may_vanish;
		if (!spot)
			continue;
		spot->keeps_call |= (piece->flags & PIECE_CALLS) &&
		                    (!is_folded || spot->unseen.status == STATUS_NEVER_RAN);
		spot_add_verdict(spot, verdict, HIT_MOVABLE, &spot->code_hit);
		add_holder(walk, level);
		spot->has_silent_part |= level.instance->holder && verdict.status != STATUS_RAN;
		if ((piece->flags & PIECE_CALLS) && is_in_own_function(walk, level))
			add_call(spot, piece, level.instance != innermost);
		if ((piece->flags & PIECE_CALLS) && verdict.status == STATUS_RAN)
			spot->facts |=
			        piece->flags & PIECE_ENDS_IN_CALL ? SPOT_ABORT_RAN : SPOT_CALL_RAN;
		spot->facts |= piece->flags & (PIECE_BRANCHES | PIECE_STORES) ? SPOT_FIRM : 0;
		spot->has_test |= (piece->flags & PIECE_BRANCHES) != 0;
		if (piece->flags & PIECE_BRANCHES)
			spot->facts |= level.instance == innermost ? SPOT_BRANCHES : 0;
		if (level.instance->holder && spot->statement != NONE &&
		    statement_chooses(&graph_of(walk, spot)->rows[spot->statement]))
			map_put(&walk->tests, test_key(walk, level.instance, spot->statement), 0);
	}
}

static bool leads_its_line(const struct piece *first, const struct piece *piece)
{
	for (const struct piece *at = piece; at-- > first;)
		if (at->line == piece->line && at->file == piece->file &&
		    at->instance == piece->instance)
			return false;
	return true;
}

// An instruction without a line of its own has that of the one above it, whatever block that is in.
static bool has_borrowed_line(const struct host_walk *walk, const struct cut_block *block,
                              const struct piece *piece)
{
	return piece == block_pieces(walk, block) && block->inherits_line &&
	       !(piece->flags & PIECE_CALLS) && block != walk->pieces.blocks.items &&
	       !((block[-1].flags & BLOCK_FALLS) && state_of(walk, block - 1)->may_have_run &&
	         !state_of(walk, block - 1)->only_borrows);
}

static void add_block_facts(struct host_walk *walk, const struct cut_block *block)
{
	const struct piece *first = block_pieces(walk, block);
	bool may_have_run = false;
	for (const struct piece *piece = first; piece < first + block->pieces.count; piece++) {
		struct spot *spot = level_of(walk, piece).spot;
		if (spot && !(spot->facts & SPOT_LEADS) && leads_its_line(first, piece))
			spot->facts |= SPOT_LEADS;
		struct verdict verdict = judge_code(walk, piece->offset, piece->size);
		may_have_run |= verdict.status < STATUS_NOT_SEEN;
		if (walk->is_optimised || verdict.status != STATUS_RAN ||
		    !has_borrowed_line(walk, block, piece))
			add_facts(walk, piece, verdict);
	}
	bool only_borrows = !walk->is_optimised && block->pieces.count == 1 &&
	                    has_borrowed_line(walk, block, first);
	VEC_PUSH(&walk->blocks, (struct block_state){ may_have_run, only_borrows, NONE });
}

static void note_branches(struct host_walk *walk, const struct cut_block *block,
                          const struct piece *piece)
{
	EACH_LEVEL (level, walk, piece) {
		struct instance *instance = level.instance;
		if (instance->block != block) {
			instance->block = block;
			instance->branch = instance->later_line = NONE;
		}
		if (level.spot && level.spot->statement != NONE &&
		    statement_branches(&graph_of(walk, level.spot)->rows[level.spot->statement]))
			instance->branch = LESSER(instance->branch, level.spot->statement);
	}
}

// Code that shares a basic block with an earlier branch of the source was hoisted over that branch,
// or made a part of a select. Without source, the sign is code of an earlier line that follows it.
static bool may_be_hoisted(struct level level)
{
	return level.spot->statement == NONE ? level.instance->later_line < level.spot->line
	                                     : level.instance->branch < level.spot->statement;
}

// If a piece was hoisted out of a call, it proves nothing of what is inside that call either.
static void weigh_piece(struct host_walk *walk, const struct cut_block *block,
                        const struct piece *piece, struct verdict verdict)
{
	bool has_effect = (piece->flags & PIECE_CALLS) || verdict.evidence == MARK_INFERRED;
	bool is_firm = has_effect || (piece->flags & (PIECE_BRANCHES | PIECE_STORES));
	walk->levels.count = 0;
	bool has_news = false;
	EACH_LEVEL (level, walk, piece) {
		if (!level.spot)
			continue;
		VEC_PUSH(&walk->levels, level);
		has_news |= level.spot->code_hit != HIT_PROVED ||
		            (is_firm && !(level.spot->facts & SPOT_FIRM_HIT));
	}
	for (size_t i = has_news ? walk->levels.count : 0; i--;) {
		struct level level = walk->levels.items[i];
		if (!has_effect && may_be_hoisted(level) &&
		    !approach_passed_switch(walk, block, piece, level))
			return;
		enum hit hit = verdict.evidence == MARK_INFERRED
		                       ? HIT_PROVED
		                       : approach_weigh(walk, block, piece, level, is_firm);
		if (level.instance->verdict.status == STATUS_RAN || has_effect)
			level.spot->code_hit = (uint8_t)GREATER(level.spot->code_hit, hit);
		level.spot->facts |= is_firm && hit == HIT_PROVED ? SPOT_FIRM_HIT : 0;
	}
}

static void weigh_block(struct host_walk *walk, const struct cut_block *block)
{
	const struct piece *first = block_pieces(walk, block), *end = first + block->pieces.count;
	for (const struct piece *piece = first; piece < end; piece++)
		note_branches(walk, block, piece);
	for (const struct piece *piece = end; piece-- > first;) {
		struct verdict verdict = judge_code(walk, piece->offset, piece->size);
		if (verdict.status == STATUS_RAN && !has_borrowed_line(walk, block, piece))
			weigh_piece(walk, block, piece, verdict);
		EACH_LEVEL (level, walk, piece)
			if (level.spot)
				level.instance->later_line =
				        LESSER(level.instance->later_line, level.spot->line);
	}
}

static void mark_merged(struct host_walk *walk, const struct piece *piece)
{
	EACH_LEVEL (level, walk, piece)
		if (level.spot)
			level.spot->facts |= SPOT_MERGED;
}

// What the tail call that ends a block calls; 0 if it ends in none with all of `flags`.
static uint64_t tail_target(const struct host_walk *walk, const struct cut_block *block,
                            unsigned flags)
{
	const struct piece *last = block_pieces(walk, block) + block->pieces.count - 1;
	if (!(block->flags & BLOCK_EXITS) || !(last->flags & PIECE_CALLS))
		return 0;
	const struct index *index = walk->sightings->index;
	const struct call *call = index_call(
	        index,
	        item_lower_bound(&index->item, INDEX_CALLS, block->offset + block->size) - 1);
	return (call->flags & flags) == flags ? map_key(call->callee, call->import) : 0;
}

// A branch to a tail call becomes a conditional tail call, under the line of the branch.
static void find_merged_tail_calls(struct host_walk *walk)
{
	struct map targets = { 0 };
	VEC_EACH (block, &walk->pieces.blocks) {
		uint64_t target =
		        state_of(walk, block)->may_have_run && (block->flags & BLOCK_FALLS)
		                ? tail_target(walk, block, CALL_TAIL | CALL_CONDITIONAL)
		                : 0;
		if (target)
			map_put(&targets, target, 0);
	}
	VEC_EACH (block, &walk->pieces.blocks) {
		uint64_t target = targets.count ? tail_target(walk, block, CALL_TAIL) : 0;
		if (target && map_get(&targets, target) != NONE)
			mark_merged(walk, block_pieces(walk, block) + block->pieces.count - 1);
	}
	map_free(&targets);
}

// LLVM gives no line to a call that it has merged from several. Silent code that leads to one set
// up its arguments for one path, and another path may have needed none.
static void find_merged_call(struct host_walk *walk, const struct cut_block *block)
{
	const struct piece *piece = block_pieces(walk, block), *end = piece + block->pieces.count;
	while (piece < end && !piece->line && !(piece->flags & PIECE_CALLS))
		piece++;
	if (piece == end || piece->line)
		return;
	for (uint32_t way = state_of(walk, block)->first_way; way != NONE;
	     way = walk->ways.items[way].next) {
		const struct cut_block *from =
		        &walk->pieces.blocks.items[walk->ways.items[way].from];
		if (!state_of(walk, from)->may_have_run && (block->flags & BLOCK_CASE))
			mark_merged(walk, block_pieces(walk, from) + from->pieces.count - 1);
	}
}

// Notes on a function's head that it made a call which has no line.
static void note_lineless_call(struct host_walk *walk, const struct piece *piece)
{
	if (piece->line || (piece->flags & (PIECE_CALLS | PIECE_ENDS_IN_CALL)) != PIECE_CALLS ||
	    judge_code(walk, piece->offset, piece->size).status != STATUS_RAN)
		return;
	const struct function *function = index_function(
	        walk->sightings->index, walk->instances.items[piece->instance].function);
	uint32_t head = intern_spot(walk, function->file, function->line, 0);
	if (head != NONE)
		walk->spots->list.items[head].facts |= SPOT_MERGED;
}

void code_hits_add(struct host_walk *walk)
{
	walk->blocks.count = 0;
	if (host_ran(walk))
		pieces_find_stores(&walk->pieces, walk->sightings->index);
	VEC_EACH (block, &walk->pieces.blocks)
		add_block_facts(walk, block);
	if (host_ran(walk)) {
		approach_link_blocks(walk);
		find_merged_tail_calls(walk);
		VEC_EACH (block, &walk->pieces.blocks) {
			if (!state_of(walk, block)->may_have_run)
				continue;
			weigh_block(walk, block);
			find_merged_call(walk, block);
		}
		VEC_EACH (piece, &walk->pieces.list)
			note_lineless_call(walk, piece);
	}
	map_free(&walk->held);
	map_free(&walk->tests);
}
