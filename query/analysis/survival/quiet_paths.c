#include "query/analysis/survival/quiet_paths.h"

#include "db/base/row_lists.h"
#include "db/base/search.h"
#include "query/analysis/code/call_sites.h"

enum node_state { UNVISITED, LOUD, QUIET, ON_PATH };

// The nodes are the blocks, and then one that stands for every switch.
struct path_search {
	VEC(struct block) blocks; // by offset
	VEC(struct span) calls;   // for each block
	uint8_t *states;
	struct row_lists predecessors; // among the quiet nodes
	vec_u32 waiting, exits;
	block_test *leaves_trace;
	void *context;
};

static uint32_t block_at(const struct path_search *search, uint32_t offset)
{
	uint32_t count = (uint32_t)search->blocks.count;
	uint32_t row = rows_below(search->blocks.items, count, sizeof(struct block), offset);
	return row < count && search->blocks.items[row].offset == offset ? row : NONE;
}

static void visit(struct path_search *search, uint32_t from, uint32_t node)
{
	if (node == NONE) { // it leads to code that is not listed, which may do anything
		VEC_PUSH(&search->exits, from);
		return;
	}
	if (search->states[node] == UNVISITED) {
		bool is_loud = node < search->blocks.count &&
		               search->leaves_trace(search->context, &search->blocks.items[node],
		                                    search->calls.items[node]);
		search->states[node] = is_loud ? LOUD : QUIET;
		if (!is_loud)
			VEC_PUSH(&search->waiting, node);
	}
	if (search->states[node] == QUIET)
		row_lists_add(&search->predecessors, node, from);
}

static void visit_successors(struct path_search *search, uint32_t node)
{
	uint32_t dispatcher = (uint32_t)search->blocks.count;
	if (node == dispatcher) {
		for (uint32_t row = 0; row < dispatcher; row++)
			if (search->blocks.items[row].flags & BLOCK_CASE)
				visit(search, node, row);
		return;
	}
	const struct block *block = &search->blocks.items[node];
	if (block->flags & (BLOCK_EXITS | BLOCK_JUMPS_FAR))
		VEC_PUSH(&search->exits, node);
	if (block->flags & BLOCK_FALLS)
		visit(search, node, block_at(search, block->offset + block->size));
	if (block->flags & BLOCK_JUMPS)
		visit(search, node,
		      block_at(search, block->offset + (uint32_t)block_jump(block->flags)));
	if (block->flags & BLOCK_DISPATCHES)
		visit(search, node, dispatcher);
}

static void list_blocks(const struct index *index, uint32_t host, struct path_search *search)
{
	SCOPED(vec_free) vec_u32 parts = { 0 };
	host_parts(index, host, &parts);
	vec_u32_sort_unique(&parts);
	VEC_EACH (part, &parts) {
		struct span span = index_body_code(index, *part)->blocks;
		VEC_APPEND(&search->blocks, index_block_span(index, span), span.count);
		struct span calls = index_body_code(index, *part)->calls;
		const struct call *rows = index_call_span(index, calls);
		uint32_t next = 0;
		for (size_t at = search->calls.count; at < search->blocks.count; at++) {
			const struct block *block = &search->blocks.items[at];
			while (next < calls.count && rows[next].offset < block->offset)
				next++;
			uint32_t first = next;
			while (next < calls.count &&
			       rows[next].offset - block->offset < block->size)
				next++;
			VEC_PUSH(&search->calls,
			         (struct span){ calls.first + first, next - first });
		}
	}
}

void quiet_paths_find(const struct index *index, uint32_t host, block_test *leaves_trace,
                      void *context, struct quiet_paths *paths)
{
	struct path_search search = { .leaves_trace = leaves_trace, .context = context };
	list_blocks(index, host, &search);
	search.states = xcalloc(search.blocks.count + 1, 1);
	uint32_t entry = block_at(&search, (uint32_t)(index_body(index, host)->address -
	                                              index_facts(index)->code_base));
	if (entry != NONE)
		visit(&search, entry, entry);
	while (search.waiting.count)
		visit_successors(&search, search.waiting.items[--search.waiting.count]);
	while (search.exits.count) {
		uint32_t node = search.exits.items[--search.exits.count];
		if (search.states[node] == ON_PATH)
			continue;
		search.states[node] = ON_PATH;
		ROWS_EACH (link, &search.predecessors, node)
			VEC_PUSH(&search.exits, link->row);
	}
	VEC_EACH (block, &search.blocks)
		if (search.states[block - search.blocks.items] == ON_PATH)
			VEC_PUSH(&paths->code, (struct code_range){ block->offset, block->size });
	vec_free(&search.blocks);
	vec_free(&search.calls);
	vec_free(&search.waiting);
	vec_free(&search.exits);
	row_lists_free(&search.predecessors);
	free(search.states);
}

void quiet_paths_free(struct quiet_paths *paths)
{
	vec_free(&paths->code);
}

bool quiet_paths_overlap(const struct quiet_paths *paths, struct code_range range)
{
	uint32_t before = rows_below(paths->code.items, (uint32_t)paths->code.count, sizeof range,
	                             (uint64_t)range.offset + range.size);
	return before && paths->code.items[before - 1].offset + paths->code.items[before - 1].size >
	                         range.offset;
}
