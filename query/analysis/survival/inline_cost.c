#include "query/analysis/survival/inline_cost.h"

#include "query/analysis/code/units.h"

#include <dwarf.h>

// In LLVM's units, where an instruction costs 5. The limits are those of -O3.
enum {
	COST_OF_CALL = 35,
	COST_OF_BRANCH = 10,
	BYTES_PER_UNIT = 2,
	LLVM_LIMIT = 250,
	LLVM_HINTED_LIMIT = 325,
	GCC_LIMIT = 1000, // 200 instructions; it allows a hinted function six times as many
};

static bool may_be_forced_inline(struct step_cache *steps, uint32_t function)
{
	uint32_t row = steps->map->definition_of[function];
	// A prototype may say so too.
	return row == NONE || steps_expand(steps, row).is_forced ||
	       name_has_flag(steps->map, steps->map->definitions[row].name, DEFINITION_FORCED);
}

// The cost from which on the body is not inlined, or NONE.
static uint32_t limit_of(const struct index *index, const struct body *body)
{
	const struct function *function = index_function(index, body->function);
	if (body->unit == NONE || function->copies.count || (function->flags & FUNCTION_INLINED))
		return NONE;
	uint32_t language = index_unit(index, body->unit)->language;
	bool is_hinted = (function->flags & FUNCTION_DECLARED_INLINE) || language == DW_LANG_Rust;
	if (unit_is_from_gcc(index, body->unit) || language == DW_LANG_Go)
		return is_hinted ? NONE : GCC_LIMIT;
	return is_hinted ? LLVM_HINTED_LIMIT : LLVM_LIMIT;
}

struct bitmap tests_too_costly(struct step_cache *steps, uint32_t row)
{
	const struct index *index = steps->map->index;
	const struct body *body = index_body(index, row);
	const struct body_code *code = index_body_code(index, row);
	uint32_t limit = limit_of(index, body), count = code->blocks.count;
	uint64_t most = body->size / BYTES_PER_UNIT + (uint64_t)code->calls.count * COST_OF_CALL +
	                (uint64_t)count * COST_OF_BRANCH;
	if (limit == NONE || most < limit ||
	    (!code->callers.count && may_be_forced_inline(steps, body->function)))
		return (struct bitmap){ 0 };
	const struct block *blocks = index_block_span(index, code->blocks);
	const struct call *calls = index_call_span(index, code->calls);
	SCOPED(free_pointer) uint32_t *behind = xcalloc(count, sizeof *behind);
	struct bitmap tests = bitmap_new(count);
	for (uint32_t at = 0, call = 0; at < count; at++) {
		uint32_t cost = 1 + LESSER(blocks[at].size / BYTES_PER_UNIT, limit) +
		                block_branches(blocks[at].flags) * COST_OF_BRANCH;
		for (; call < code->calls.count &&
		       calls[call].offset < blocks[at].offset + blocks[at].size;
		     call++)
			cost = LESSER(cost + COST_OF_CALL, limit);
		// What is above a block that has reached the limit has reached it too.
		for (uint32_t above = at; above < count && behind[above] < limit;
		     above = blocks[above].dominator - code->blocks.first) {
			behind[above] += cost;
			if (behind[above] >= limit && (blocks[above].flags & BLOCK_TESTS_MEMORY))
				bitmap_add(&tests, above);
		}
	}
	return tests;
}
