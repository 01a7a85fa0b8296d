#include "query/analysis/lines/spots/pieces.h"

#include "db/tables/index_search.h"
#include "query/analysis/code/call_sites.h"
#include "query/analysis/code/units.h"

#include <wchar.h>

struct cutter {
	const struct index *index;
	struct pieces *pieces;
	uint32_t start, end; // of the body
	// Its rows of the line table that the cutting has not passed, and the last that it has.
	const struct line *next_line, *end_line, *line;
	uint32_t call;      // the first that it has not passed
	uint32_t next_call; // the offset of that, or NONE
	bool is_go;
};

// Copies come in preorder, so an inner one paints over those that hold it.
static void paint_copies(const struct cutter *cutter, struct span copies)
{
	vec_u32 *instance_at = &cutter->pieces->instance_at;
	instance_at->count = 0;
	VEC_RESERVE(instance_at, cutter->end - cutter->start);
	memset(instance_at->items, 0, (cutter->end - cutter->start) * sizeof *instance_at->items);
	for (uint32_t copy = copies.first; copy < copies.first + copies.count; copy++) {
		struct span span = index_copy_ranges(cutter->index, copy);
		const struct code_range *ranges = index_range_span(cutter->index, span);
		for (uint32_t i = 0; i < span.count; i++) {
			uint32_t start = GREATER(ranges[i].offset, cutter->start);
			uint32_t end = LESSER(ranges[i].offset + ranges[i].size, cutter->end);
			if (start < end)
				wmemset((wchar_t *)instance_at->items + (start - cutter->start),
				        (wchar_t)(copy - copies.first + 1), end - start);
		}
	}
}

static void go_to_call(struct cutter *cutter, uint32_t row)
{
	cutter->call = row;
	cutter->next_call = row < index_call_count(cutter->index)
	                            ? index_call(cutter->index, row)->offset
	                            : NONE;
}

// Go's compiler adds these behind tests of its own, and drops an allocation that does not escape.
// So a statement can run without them.
static bool is_go_slow_path(const struct index *index, uint32_t call)
{
	static const char *const helpers[] = {
		"runtime.gcWriteBarrier", "runtime.wb",
		"runtime.typedmem",       "runtime.memclrHasPointers",
		"runtime.panic",          "runtime.growslice",
		"runtime.memmove",        "runtime.memequal",
		"runtime.morestack",      "runtime.newobject",
		"runtime.make",           "runtime.conv",
		"runtime.concatstring",   "runtime.slicebytetostring",
		"runtime.stringtoslice",
	};
	uint32_t callee = index_call(index, call)->callee;
	const char *symbol =
	        callee == NONE ? "" : index_string(index, index_body(index, callee)->symbol);
	for (size_t i = 0; i < COUNT_OF(helpers); i++)
		if (starts_with(symbol, helpers[i]))
			return true;
	return false;
}

// The piece that starts at `offset`, and ends at `end` or before.
static struct piece take_piece(struct cutter *cutter, uint32_t offset, uint32_t end)
{
	const uint32_t *instance_at = cutter->pieces->instance_at.items;
	struct piece piece = { .offset = offset, .instance = instance_at[offset - cutter->start] };
	while (cutter->next_line != cutter->end_line && cutter->next_line->offset <= offset)
		cutter->line = cutter->next_line++;
	if (cutter->next_line != cutter->end_line)
		end = LESSER(end, cutter->next_line->offset);
	const struct line *row = cutter->line;
	if (row && !(row->flags & LINE_END)) {
		piece.file = row->file;
		piece.line = row->line;
		piece.column = row->column;
	}
	while (offset < end && instance_at[offset - cutter->start] == piece.instance)
		offset++;
	piece.size = offset - piece.offset;
	for (; cutter->next_call < offset; go_to_call(cutter, cutter->call + 1))
		piece.flags |= cutter->is_go && is_go_slow_path(cutter->index, cutter->call)
		                       ? 0
		                       : PIECE_CALLS;
	piece.last_call = cutter->call - 1;
	return piece;
}

static bool ends_in_call(const struct cutter *cutter, uint32_t end)
{
	const struct call *last = index_call(cutter->index, cutter->call - 1);
	return last->offset + last->length == end && !(last->flags & CALL_TAIL);
}

static void cut_block(struct cutter *cutter, struct block block)
{
	struct pieces *pieces = cutter->pieces;
	uint32_t start = GREATER(block.offset, cutter->start);
	uint32_t end = LESSER(block.offset + block.size, cutter->end);
	if (start >= end)
		return;
	struct cut_block cut = {
		start, end - start, block.flags, { (uint32_t)pieces->list.count }
	};
	for (uint32_t at = start; at < end; at += VEC_LAST(&pieces->list).size) {
		VEC_PUSH(&pieces->list, take_piece(cutter, at, end));
		// Go gives each instruction a line of its own.
		if (at == start && cutter->line && !cutter->is_go)
			cut.inherits_line = cutter->line->offset < start;
	}
	struct piece *last = &VEC_LAST(&pieces->list);
	if ((last->flags & PIECE_CALLS) && !(block.flags & BLOCK_FALLS) &&
	    ends_in_call(cutter, end))
		last->flags |= PIECE_ENDS_IN_CALL;
	bool has_own_line =
	        !(block.flags & BLOCK_JOINS) && !(cut.inherits_line && last->offset == start);
	if ((last->flags & PIECE_ENDS_IN_CALL) && !has_own_line &&
	    call_resumes_unwinding(cutter->index, last->last_call))
		last->line = last->instance = 0;
	last->flags |= block_branches(block.flags) ? PIECE_BRANCHES : 0;
	cut.pieces.count = (uint32_t)pieces->list.count - cut.pieces.first;
	VEC_PUSH(&pieces->blocks, cut);
}

void pieces_cut(struct pieces *pieces, const struct index *index, uint32_t body)
{
	const struct body *own = index_body(index, body);
	uint32_t start = (uint32_t)(own->address - index_facts(index)->code_base);
	if (start + own->size <= start)
		return;
	struct cutter cutter = { index, pieces, start, start + own->size };
	cutter.is_go = unit_is_go(index, own->unit);
	uint32_t first = item_lower_bound(&index->item, INDEX_LINES, start);
	uint32_t end = item_lower_bound(&index->item, INDEX_LINES, cutter.end);
	cutter.line = first ? index_line(index, first - 1) : NULL;
	if (first < end) {
		cutter.next_line = index_line_span(index, (struct span){ first, end - first });
		cutter.end_line = cutter.next_line + (end - first);
	}
	go_to_call(&cutter, item_lower_bound(&index->item, INDEX_CALLS, start));
	paint_copies(&cutter, index_body(index, own->owner)->copies);
	struct span span = body < index_body_code_count(index)
	                           ? index_body_code(index, body)->blocks
	                           : (struct span){ 0 };
	const struct block *blocks = index_block_span(index, span);
	for (uint32_t i = 0; i < span.count; i++)
		cut_block(&cutter, blocks[i]);
	if (!span.count) // no decoder knows this machine
		cut_block(&cutter, (struct block){ start, own->size });
}

void pieces_find_stores(struct pieces *pieces, const struct index *index)
{
	uint32_t row = 0, count = index_store_count(index), end = 0;
	VEC_EACH (piece, &pieces->list) {
		if (piece->offset != end)
			row = item_lower_bound(&index->item, INDEX_STORES, piece->offset);
		for (end = piece->offset + piece->size;
		     row < count && *index_store(index, row) < end; row++)
			piece->flags |= PIECE_STORES;
	}
}

void pieces_free(struct pieces *pieces)
{
	vec_free(&pieces->list);
	vec_free(&pieces->blocks);
	vec_free(&pieces->instance_at);
}
