#include "query/analysis/witness.h"

#include "db/index_search.h"
#include "query/analysis/call_sites.h"

// Clang 14 sinks the like stores of two branches into one that keeps the location of either. These
// are the oldest versions that are known not to; rustc 1.82 has LLVM 19.
enum { OLDEST_CAREFUL_CLANG = 19, OLDEST_CAREFUL_RUSTC = 82 };

static bool names_version(const char *producer, const char *prefix, long oldest)
{
	const char *found = strstr(producer, prefix);
	return found && strtol(found + strlen(prefix), NULL, 10) >= oldest;
}

static bool marks_merged_code(const struct index *index, uint32_t unit)
{
	const char *producer =
	        unit == NONE ? "" : index_string(index, index_unit(index, unit)->producer);
	return names_version(producer, "clang version ", OLDEST_CAREFUL_CLANG) ||
	       names_version(producer, "rustc version 1.", OLDEST_CAREFUL_RUSTC);
}

struct witness_search witness_search_in(const struct proved_code *code, uint32_t host)
{
	bool careful = marks_merged_code(code->index, index_body(code->index, host)->unit);
	const struct body_code *own = index_body_code(code->index, host);
	// Without a branch or a selection, there is nothing that code could have been hoisted over.
	bool straight =
	        own->blocks.count == 1 && !(own->flags & (CODE_SELECTS | CODE_HAS_COLD_PARTS));
	return (struct witness_search){ code, host,
		                        !careful   ? TRUST_CALLS
		                        : straight ? TRUST_ALL
		                                   : TRUST_STORES };
}

static struct witness call_in(const struct proved_code *code, uint32_t part,
                              struct code_range range)
{
	struct span calls = index_body_code(code->index, part)->calls;
	for (uint32_t row = body_call_from(code->index, part, range.offset);
	     row < calls.first + calls.count; row++) {
		uint32_t offset = index_call(code->index, row)->offset;
		if (offset - range.offset >= range.size)
			break;
		if (code->calls[row])
			return (struct witness){ offset, code->calls[row] };
	}
	return (struct witness){ 0 };
}

// The first store in [start, end), or NONE.
static uint32_t store_in(const struct index *index, uint32_t start, uint32_t end)
{
	uint32_t row = item_lower_bound(&index->item, INDEX_STORES, start);
	return row < index_store_count(index) && *index_store(index, row) < end
	               ? *index_store(index, row)
	               : NONE;
}

static struct witness other_in(const struct witness_search *search, uint32_t part,
                               struct code_range range)
{
	const struct index *index = search->code->index;
	struct span blocks = index_body_code(index, part)->blocks;
	uint32_t range_end = range.offset + range.size;
	for (uint32_t row = body_block_before(index, part, range.offset);
	     row < blocks.first + blocks.count && index_block(index, row)->offset < range_end;
	     row++) {
		const struct block *block = index_block(index, row);
		struct proved_block proved = search->code->blocks[row];
		uint32_t start = GREATER(block->offset, range.offset);
		uint32_t end = LESSER(block->offset + block->size, LESSER(range_end, proved.end));
		if (start >= end)
			continue;
		uint32_t offset = search->trust == TRUST_ALL ? start : store_in(index, start, end);
		if (offset != NONE)
			return (struct witness){ offset, proved.premise };
	}
	return (struct witness){ 0 };
}

struct witness witness_find(const struct witness_search *search, uint32_t copy)
{
	const struct index *index = search->code->index;
	struct span span = index_copy_ranges(index, copy);
	const struct code_range *ranges = index_range_span(index, span);
	bool split = index_body_code(index, search->host)->flags & CODE_HAS_COLD_PARTS;
	struct witness found = { 0 };
	for (uint32_t i = 0; i < span.count && !found.premise; i++) {
		uint32_t part = split ? index_body_at(index, index_facts(index)->code_base +
		                                                     ranges[i].offset)
		                      : search->host;
		if (part != NONE)
			found = call_in(search->code, part, ranges[i]);
		if (part != NONE && !found.premise && search->trust != TRUST_CALLS)
			found = other_in(search, part, ranges[i]);
	}
	return found;
}
