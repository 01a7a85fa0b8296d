#include "query/analysis/code/call_sites.h"

#include "db/base/search.h"
#include "db/tables/index_search.h"

uint32_t body_host(const struct index *index, uint32_t body)
{
	uint32_t owner = index_body(index, body)->owner;
	return index_body(index, owner)->flags & BODY_FOLDED
	               ? index_folded_bodies(index, owner).first
	               : owner;
}

uint32_t function_first_host(const struct index *index, uint32_t row)
{
	const struct function *function = index_function(index, row);
	if (function->bodies.count)
		return *index_function_body(index, function->bodies.first);
	return function->copies.count
	               ? index_copy(index, *index_function_copy(index, function->copies.first))
	                         ->body
	               : NONE;
}

void host_parts(const struct index *index, uint32_t host, vec_u32 *parts)
{
	parts->count = 0;
	VEC_PUSH(parts, host);
	if (!(index_body_code(index, host)->flags & CODE_HAS_COLD_PARTS))
		return;
	struct span folded = index_folded_bodies(index, host);
	for (uint32_t member = folded.first; member < folded.first + folded.count; member++) {
		struct span bodies =
		        index_function(index, index_body(index, member)->function)->bodies;
		for (uint32_t i = 0; i < bodies.count; i++) {
			uint32_t body = *index_function_body(index, bodies.first + i);
			if (body != member && index_body(index, body)->owner == member)
				VEC_PUSH(parts, body);
		}
	}
}

void host_calls(const struct index *index, uint32_t host, vec_u32 *calls)
{
	SCOPED(vec_free) vec_u32 parts = { 0 };
	host_parts(index, host, &parts);
	VEC_EACH (part, &parts) {
		struct span span = index_body_code(index, *part)->calls;
		for (uint32_t i = 0; i < span.count; i++)
			VEC_PUSH(calls, span.first + i);
	}
}

// The first call at or after `offset`. Searching a body's own few is far quicker than searching
// all.
static uint32_t first_call_from(const struct index *index, uint32_t body, uint32_t offset)
{
	struct span own = index_body_code(index, body)->calls;
	uint32_t first = own.first - (own.first != 0);
	uint32_t end = LESSER(own.first + own.count + 1, index_call_count(index));
	if (first >= end || offset <= index_call(index, first)->offset ||
	    offset > index_call(index, end - 1)->offset)
		return item_lower_bound(&index->item, INDEX_CALLS, offset);
	const struct call *calls = index_call_span(index, (struct span){ first, end - first });
	return first + rows_below(&calls->offset, end - first, sizeof *calls, offset);
}

void copy_calls(const struct index *index, uint32_t copy, vec_u32 *calls)
{
	struct span span = index_copy_ranges(index, copy);
	const struct code_range *ranges = index_range_span(index, span);
	uint32_t body = index_copy(index, copy)->body;
	for (uint32_t i = 0; i < span.count; i++)
		for (uint32_t row = first_call_from(index, body, ranges[i].offset);
		     row < index_call_count(index) &&
		     index_call(index, row)->offset - ranges[i].offset < ranges[i].size;
		     row++)
			VEC_PUSH(calls, row);
}

bool call_never_returns(const struct index *index, uint32_t row)
{
	const struct call *call = index_call(index, row);
	uint32_t last = call->flags & CALL_TAIL
	                        ? NONE
	                        : body_block_before(index, call->caller, call->offset);
	const struct block *block = last == NONE ? NULL : index_block(index, last);
	return block && block->offset + block->size == call->offset + call->length &&
	       !(block->flags & BLOCK_FALLS);
}

bool call_resumes_unwinding(const struct index *index, uint32_t row)
{
	const struct call *call = index_call(index, row);
	return call_never_returns(index, row) &&
	       !strcmp(index_string(index, index_callee_symbol(index, call)), "_Unwind_Resume");
}

static void part_calls_to(const struct index *index, uint32_t part, uint32_t callee, vec_u32 *calls)
{
	struct span own = index_body_code(index, part)->calls;
	struct span span = index_body_code(index, callee)->callers;
	const uint32_t *callers = index_caller_span(index, span);
	uint32_t low = rows_below(callers, span.count, sizeof *callers, own.first);
	for (; low < span.count && callers[low] < own.first + own.count; low++)
		VEC_PUSH(calls, callers[low]);
}

void host_calls_to(const struct index *index, uint32_t host, uint32_t callee, vec_u32 *calls)
{
	if (!(index_body_code(index, host)->flags & CODE_HAS_COLD_PARTS)) {
		part_calls_to(index, host, callee, calls);
		return;
	}
	SCOPED(vec_free) vec_u32 parts = { 0 };
	host_parts(index, host, &parts);
	VEC_EACH (part, &parts)
		part_calls_to(index, *part, callee, calls);
}

bool host_callers_known(const struct index *index, uint32_t host)
{
	uint32_t flags = index_body_code(index, host)->flags;
	if (!(flags & CODE_DECODED) || flags & (CODE_ADDRESS_TAKEN | CODE_UNLISTED_CALLERS))
		return false;
	struct span folded = index_folded_bodies(index, host);
	for (uint32_t member = folded.first; member < folded.first + folded.count; member++)
		if (index_body(index, member)->flags &
		    (BODY_EXPORTED | BODY_CONSTRUCTOR | BODY_DESTRUCTOR | BODY_RESOLVER))
			return false;
	return true;
}

bool import_may_call_back(const char *import)
{
	static const char *const plain[] = {
		"_Unwind_Resume",
		"_ZdaPv",
		"_ZdaPvm",
		"_ZdlPv",
		"_ZdlPvm",
		"_Znam",
		"_Znwm",
		"__assert_fail",
		"__cxa_allocate_exception",
		"__cxa_begin_catch",
		"__cxa_free_exception",
		"__cxa_guard_abort",
		"__cxa_guard_acquire",
		"__cxa_guard_release",
		"__errno_location",
		"__stack_chk_fail",
		"__tls_get_addr",
		"bcmp",
		"calloc",
		"cos",
		"exp",
		"free",
		"ldexp",
		"log",
		"malloc",
		"memchr",
		"memcmp",
		"memcpy",
		"memmove",
		"memset",
		"pow",
		"pthread_mutex_lock",
		"pthread_mutex_unlock",
		"realloc",
		"sin",
		"sqrt",
		"strchr",
		"strcmp",
		"strlen",
		"strncmp",
	};
	return !bsearch(&import, plain, COUNT_OF(plain), sizeof *plain, compare_string) &&
	       !starts_with(import, "_ZNSt7__cxx1112basic_stringI") &&
	       !starts_with(import, "_ZNKSt7__cxx1112basic_stringI");
}

bool body_is_split_part(const struct index *index, uint32_t body)
{
	const struct body *row = index_body(index, body);
	return row->owner == body && row->flags & BODY_CLONE &&
	       strstr(index_string(index, row->symbol), ".part.");
}

// gcc places its own call at the function's name.
bool copy_rejoins_split(const struct index *index, uint32_t copy)
{
	const struct inline_copy *row = index_copy(index, copy);
	const struct function *function = index_function(index, row->function);
	const struct call_site *site = index_call_site(index, copy);
	if (site->line != function->line || site->file != function->file)
		return false;
	uint32_t unit = index_body(index, row->body)->unit;
	return unit != NONE &&
	       starts_with(index_string(index, index_unit(index, unit)->producer), "GNU ") &&
	       index_copy_caller(index, copy) == row->function;
}

uint32_t body_call_from(const struct index *index, uint32_t body, uint32_t offset)
{
	struct span span = index_body_code(index, body)->calls;
	return span.first +
	       rows_below(index_call_span(index, span), span.count, sizeof(struct call), offset);
}

uint32_t body_block_before(const struct index *index, uint32_t body, uint32_t offset)
{
	struct span span = index_body_code(index, body)->blocks;
	uint32_t count = rows_below(index_block_span(index, span), span.count, sizeof(struct block),
	                            offset + 1ULL);
	return count ? span.first + count - 1 : NONE;
}

uint32_t call_at(const struct index *index, uint64_t address)
{
	uint64_t offset = address - index_facts(index)->code_base;
	uint32_t after =
	        offset < UINT32_MAX ? item_lower_bound(&index->item, INDEX_CALLS, offset + 1) : 0;
	if (!after)
		return NONE;
	const struct call *call = index_call(index, after - 1);
	return offset - call->offset < call->length ? after - 1 : NONE;
}

uint32_t copy_entry_offset(const struct index *index, uint32_t copy)
{
	uint32_t row = item_lower_bound(&index->item, INDEX_COPY_ENTRIES, copy);
	if (row == index_copy_entry_count(index) || index_copy_entry(index, row)->copy != copy)
		return NONE;
	return index_copy_entry(index, row)->offset;
}

bool copy_is_borrowed_part(const struct index *index, uint32_t copy)
{
	const struct function *function = index_function(index, index_copy(index, copy)->function);
	const struct call_site *site = index_call_site(index, copy);
	if (site->line != function->line || site->file != function->file)
		return false;
	// A macro may write both a function and an initialiser that calls it.
	const struct function *caller = index_function(index, index_copy_caller(index, copy));
	return caller->line != function->line && !(caller->flags & FUNCTION_ARTIFICIAL);
}

bool body_repeats_call(const struct index *index, uint32_t row)
{
	const struct body *body = index_body(index, row);
	if (!(body->flags & BODY_CLONE) || row >= index_body_code_count(index))
		return false;
	const char *symbol = index_string(index, body->symbol);
	if (ends_with(symbol, ".resume") || ends_with(symbol, ".destroy") ||
	    ends_with(symbol, ".cleanup") || strstr(symbol, ".omp_outlined"))
		return true;
	bool may_pass_on = starts_with(symbol, "_ZT") || ends_with(symbol, "D0Ev");
	struct span calls = index_body_code(index, row)->calls;
	for (uint32_t i = 0; may_pass_on && i < calls.count; i++) {
		uint32_t callee = index_call(index, calls.first + i)->callee;
		if (callee != NONE && index_body(index, callee)->function == body->function)
			return true;
	}
	return false;
}
