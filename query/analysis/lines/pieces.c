#include "query/analysis/lines/pieces.h"

#include "db/tables/index_search.h"

// Each cursor is the first row of its table that the cutting has not passed.
struct cutter {
	const struct index *index;
	struct pieces *pieces;
	uint32_t start, end; // of the body
	uint32_t line, call;
};

// Copies come in preorder, so an inner one paints over those that hold it.
static void paint_copies(const struct cutter *cutter, struct span copies)
{
	vec_u32 *copy_at = &cutter->pieces->copy_at;
	copy_at->count = 0;
	VEC_RESERVE(copy_at, cutter->end - cutter->start);
	memset(copy_at->items, 0xff, (cutter->end - cutter->start) * sizeof *copy_at->items);
	for (uint32_t copy = copies.first; copy < copies.first + copies.count; copy++) {
		struct span span = index_copy_ranges(cutter->index, copy);
		const struct code_range *ranges = index_range_span(cutter->index, span);
		for (uint32_t i = 0; i < span.count; i++) {
			uint32_t end = LESSER(ranges[i].offset + ranges[i].size, cutter->end);
			for (uint32_t at = GREATER(ranges[i].offset, cutter->start); at < end; at++)
				copy_at->items[at - cutter->start] = copy;
		}
	}
}

static uint16_t take_calls(struct cutter *cutter, uint32_t end)
{
	const struct index *index = cutter->index;
	uint16_t flags = 0;
	for (; cutter->call < index_call_count(index) &&
	       index_call(index, cutter->call)->offset < end;
	     cutter->call++)
		flags |= PIECE_CALLS;
	return flags;
}

// The piece that starts at `offset`, and ends at `end` or before.
static struct piece take_piece(struct cutter *cutter, uint32_t offset, uint32_t end)
{
	const struct index *index = cutter->index;
	const uint32_t *copy_at = cutter->pieces->copy_at.items;
	struct piece piece = { .offset = offset, .copy = copy_at[offset - cutter->start] };
	uint32_t rows = index_line_count(index);
	while (cutter->line < rows && index_line(index, cutter->line)->offset <= offset)
		cutter->line++;
	if (cutter->line < rows)
		end = LESSER(end, index_line(index, cutter->line)->offset);
	const struct line *row = cutter->line ? index_line(index, cutter->line - 1) : NULL;
	if (row && !(row->flags & LINE_END)) {
		piece.file = row->file;
		piece.line = row->line;
		piece.column = row->column;
	}
	while (offset < end && copy_at[offset - cutter->start] == piece.copy)
		offset++;
	piece.size = offset - piece.offset;
	piece.flags = take_calls(cutter, offset);
	return piece;
}

static void cut_block(struct cutter *cutter, uint32_t start, uint32_t size, uint16_t flags)
{
	uint32_t end = LESSER(start + size, cutter->end);
	for (uint32_t at = GREATER(start, cutter->start); at < end;) {
		struct piece piece = take_piece(cutter, at, end);
		piece.flags |= at == start ? PIECE_STARTS_BLOCK | flags : flags & PIECE_IN_JOIN;
		if (piece.flags & PIECE_CALLS) {
			const struct call *last = index_call(cutter->index, cutter->call - 1);
			piece.flags |=
			        last->offset + last->length == end && !(last->flags & CALL_TAIL)
			                ? PIECE_ENDS_IN_CALL
			                : 0;
		}
		VEC_PUSH(&cutter->pieces->list, piece);
		at += piece.size;
	}
}

void pieces_cut(struct pieces *pieces, const struct index *index, uint32_t body)
{
	const struct body *own = index_body(index, body);
	uint32_t start = (uint32_t)(own->address - index_facts(index)->code_base);
	pieces->list.count = 0;
	if (start + own->size <= start)
		return;
	struct cutter cutter = {
		.index = index,
		.pieces = pieces,
		.start = start,
		.end = start + own->size,
		.line = item_lower_bound(&index->item, INDEX_LINES, start),
		.call = item_lower_bound(&index->item, INDEX_CALLS, start),
	};
	paint_copies(&cutter, index_body(index, own->owner)->copies);
	struct span span = body < index_body_code_count(index)
	                           ? index_body_code(index, body)->blocks
	                           : (struct span){ 0 };
	const struct block *blocks = index_block_span(index, span);
	for (uint32_t i = 0; i < span.count; i++) {
		bool follows_test =
		        !i || (blocks[i].dominator == span.first + i - 1 &&
		               blocks[i].offset == blocks[i - 1].offset + blocks[i - 1].size);
		cut_block(&cutter, blocks[i].offset, blocks[i].size,
		          blocks[i].flags & BLOCK_JOINS ? PIECE_IN_JOIN
		          : follows_test                ? PIECE_FOLLOWS_TEST
		                                        : 0);
	}
	if (!span.count) // no decoder knows this machine
		cut_block(&cutter, start, own->size, 0);
}

void pieces_free(struct pieces *pieces)
{
	vec_free(&pieces->list);
	vec_free(&pieces->copy_at);
}
