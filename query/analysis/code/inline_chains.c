#include "query/analysis/code/inline_chains.h"

#include "db/system/workers.h"
#include "db/tables/index_search.h"

enum { ADDRESSES_PER_PART = 1024 };

struct search {
	struct inline_chains *chains;
	const struct index *index;
	vec_u64 order; // by address, so that neighbours find their rows in the cache
};

static void add_frames(const struct index *index, uint64_t address, vec_u32 *copies,
                       chain_frame_list *frames)
{
	const struct line *line = index_line_at(index, address);
	uint32_t body = index_body_at(index, address);
	struct call_site place = line ? (struct call_site){ line->file, line->line, line->column }
	                              : (struct call_site){ 0 };
	copies->count = 0;
	if (body != NONE)
		index_copies_at(index, body, address, copies);
	for (size_t left = copies->count; left--;) {
		uint32_t copy = copies->items[left];
		VEC_PUSH(frames,
		         (struct chain_frame){ index_copy(index, copy)->function, NONE, place });
		place = *index_call_site(index, copy);
	}
	VEC_PUSH(frames,
	         (struct chain_frame){ body == NONE ? NONE : index_body(index, body)->function,
	                               body, place });
}

static void find_part(void *context, size_t part, unsigned worker)
{
	(void)worker;
	const struct search *search = context;
	SCOPED(vec_free) vec_u32 copies = { 0 };
	chain_frame_list frames = { 0 };
	size_t end = LESSER((part + 1) * ADDRESSES_PER_PART, search->order.count);
	for (size_t i = part * ADDRESSES_PER_PART; i < end; i++) {
		struct inline_chain *chain =
		        &search->chains->chains.items[(uint32_t)search->order.items[i]];
		uint32_t first = (uint32_t)frames.count;
		add_frames(search->index, chain->address, &copies, &frames);
		chain->part = (uint32_t)part;
		chain->frames = (struct span){ first, (uint32_t)frames.count - first };
	}
	search->chains->parts.items[part] = frames;
}

void inline_chains_find(struct inline_chains *chains, const struct index *index)
{
	struct search search = { chains, index };
	VEC_EACH (chain, &chains->chains)
		VEC_PUSH(&search.order,
		         map_key((uint32_t)chain->address, (uint32_t)search.order.count));
	VEC_SORT(&search.order, compare_u64);
	while (chains->parts.count * ADDRESSES_PER_PART < chains->chains.count)
		VEC_PUSH(&chains->parts, (chain_frame_list){ 0 });
	workers_run(chains->parts.count, find_part, &search);
	vec_free(&search.order);
}

void inline_chains_free(struct inline_chains *chains)
{
	VEC_EACH (part, &chains->parts)
		vec_free(part);
	vec_free(&chains->parts);
	vec_free(&chains->chains);
}
