#include "query/analysis/inference/witness.h"

#include "db/base/search.h"
#include "db/tables/index_search.h"
#include "query/analysis/code/call_sites.h"

// Clang 14 sinks the like stores of two branches into one that keeps the location of either. These
// are the oldest versions that are known not to; rustc 1.82 has LLVM 19.
enum { OLDEST_CAREFUL_CLANG = 19, OLDEST_CAREFUL_RUSTC = 82 };

static bool names_version(const char *producer, const char *prefix, long oldest)
{
	const char *found = strstr(producer, prefix);
	return found && strtol(found + strlen(prefix), NULL, 10) >= oldest;
}

struct bitmap witness_careful_units(const struct index *index)
{
	struct bitmap careful = bitmap_new(index_unit_count(index));
	for (uint32_t unit = 0; unit < index_unit_count(index); unit++) {
		const char *producer = index_string(index, index_unit(index, unit)->producer);
		if (names_version(producer, "clang version ", OLDEST_CAREFUL_CLANG) ||
		    names_version(producer, "rustc version 1.", OLDEST_CAREFUL_RUSTC))
			bitmap_add(&careful, unit);
	}
	return careful;
}

static struct witness_part open_part(const struct index *index, uint32_t body)
{
	const struct body_code *code = index_body_code(index, body);
	uint64_t start = index_body(index, body)->address - index_facts(index)->code_base;
	struct span stores = { item_lower_bound(&index->item, INDEX_STORES, start) };
	stores.count = item_lower_bound(&index->item, INDEX_STORES,
	                                start + index_body(index, body)->size) -
	               stores.first;
	return (struct witness_part){ body,
		                      code->calls,
		                      code->blocks,
		                      stores.count,
		                      index_call_span(index, code->calls),
		                      index_block_span(index, code->blocks),
		                      index_store_span(index, stores) };
}

struct witness_search witness_search_in(const struct proved_code *code,
                                        const struct bitmap *careful_units, uint32_t host)
{
	const struct body_code *own = index_body_code(code->index, host);
	struct witness_search search = { code, host, TRUST_CALLS, open_part(code->index, host) };
	// Without a branch or a selection, there is nothing that code could have been hoisted over.
	bool straight =
	        own->blocks.count == 1 && !(own->flags & (CODE_SELECTS | CODE_HAS_COLD_PARTS));
	if (bitmap_has(careful_units, index_body(code->index, host)->unit))
		search.trust = straight ? TRUST_ALL : TRUST_STORES;
	return search;
}

static struct witness call_in(const struct witness_search *search, struct code_range range)
{
	const struct witness_part *part = &search->part;
	const uint32_t *premises = search->code->calls + part->calls.first;
	for (uint32_t i = rows_below(part->call_rows, part->calls.count, sizeof(struct call),
	                             range.offset);
	     i < part->calls.count && part->call_rows[i].offset - range.offset < range.size; i++)
		if (premises[i])
			return (struct witness){ part->call_rows[i].offset, premises[i] };
	return (struct witness){ 0 };
}

static struct witness proved_at(const struct witness_search *search, uint32_t offset)
{
	const struct witness_part *part = &search->part;
	uint32_t after = rows_below(part->block_rows, part->blocks.count, sizeof(struct block),
	                            offset + 1ULL);
	if (!after ||
	    offset - part->block_rows[after - 1].offset >= part->block_rows[after - 1].size)
		return (struct witness){ 0 };
	struct proved_block proved = search->code->blocks[part->blocks.first + after - 1];
	return (struct witness){ offset, offset < proved.end ? proved.premise : 0 };
}

static struct witness store_in(const struct witness_search *search, struct code_range range)
{
	const struct witness_part *part = &search->part;
	struct witness found = { 0 };
	for (uint32_t i =
	             rows_below(part->stores, part->store_count, sizeof(uint32_t), range.offset);
	     i < part->store_count && part->stores[i] - range.offset < range.size && !found.premise;
	     i++)
		found = proved_at(search, part->stores[i]);
	return found;
}

struct witness witness_in_range(struct witness_search *search, struct code_range range)
{
	const struct index *index = search->code->index;
	bool split = index_body_code(index, search->host)->flags & CODE_HAS_COLD_PARTS;
	uint32_t body = split ? index_body_at(index, index_facts(index)->code_base + range.offset)
	                      : search->host;
	if (body != NONE && body != search->part.body)
		search->part = open_part(index, body);
	struct witness found = call_in(search, range);
	if (found.premise || search->trust == TRUST_CALLS)
		return found;
	return search->trust == TRUST_ALL ? proved_at(search, range.offset)
	                                  : store_in(search, range);
}

struct witness witness_find(struct witness_search *search, uint32_t copy)
{
	struct span span = index_copy_ranges(search->code->index, copy);
	const struct code_range *ranges = index_range_span(search->code->index, span);
	struct witness found = { 0 };
	for (uint32_t i = 0; i < span.count && !found.premise; i++)
		found = witness_in_range(search, ranges[i]);
	return found;
}
