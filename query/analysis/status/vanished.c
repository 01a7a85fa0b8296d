#include "query/analysis/status/vanished.h"

#include "db/names/symbol_name.h"
#include "db/tables/index_search.h"
#include "query/analysis/code/call_sites.h"

#include <elf.h>

// In bytes of code. Each is about where wider limits stopped finding functions that had run, and
// only took away from those that had not.
enum {
	TINY_COPY = 8,          // the smallest of a function's copies
	TINY_COPY_AT_MOST = 16, // and the largest
	TINY_WRAPPER = 32,
	TINY_ALLOCATING_WRAPPER = 80,
};

struct suspect {
	struct sightings *sightings;
	const struct index *index;
	uint32_t row;
	const struct function *function;
	const uint32_t *bodies, *copies;
};

static bool has_call(const struct index *index, struct code_range range)
{
	uint32_t row = item_lower_bound(&index->item, INDEX_CALLS, range.offset);
	return row < index_call_count(index) &&
	       index_call(index, row)->offset - range.offset < range.size;
}

static bool has_store(const struct index *index, struct code_range range)
{
	uint32_t row = item_lower_bound(&index->item, INDEX_STORES, range.offset);
	return row < index_store_count(index) &&
	       *index_store(index, row) - range.offset < range.size;
}

static bool copy_has(const struct index *index, uint32_t copy,
                     bool (*has)(const struct index *, struct code_range))
{
	struct span ranges = index_copy_ranges(index, copy);
	for (uint32_t i = 0; i < ranges.count; i++)
		if (has(index, *index_range(index, ranges.first + i)))
			return true;
	return false;
}

static uint32_t copy_size(const struct index *index, uint32_t copy)
{
	struct span ranges = index_copy_ranges(index, copy);
	uint32_t size = 0;
	for (uint32_t i = 0; i < ranges.count; i++)
		size += index_range(index, ranges.first + i)->size;
	return size;
}

// The size that a body would have without XRay's sleds. An exit sled on x86-64 holds the `ret`.
static uint32_t size_without_sleds(const struct index *index, const struct body *body)
{
	if (!body->xray_id)
		return body->size;
	bool x86 = index_facts(index)->machine == EM_X86_64;
	struct span sleds = index_xray_function(index, body->xray_id - 1)->sleds;
	uint64_t sled_bytes = 0;
	for (uint32_t i = 0; i < sleds.count; i++)
		sled_bytes += !x86                                                    ? 32
		              : index_sled(index, sleds.first + i)->kind == SLED_EXIT ? 10
		                                                                      : 11;
	return body->size - (uint32_t)LESSER(sled_bytes, body->size);
}

static bool body_only_computes(const struct index *index, uint32_t row)
{
	const struct body *body = index_body(index, row);
	const struct body_code *code = index_body_code(index, row);
	struct code_range range = { (uint32_t)(body->address - index_facts(index)->code_base),
		                    body->size };
	return (code->flags & CODE_DECODED) && !code->calls.count && !has_store(index, range);
}

// Whether code ran that could have had `body`'s function inlined into it.
static bool was_within_reach(const struct suspect *suspect, uint32_t body)
{
	const struct bitmap *units = &suspect->sightings->units_that_ran;
	uint32_t flags = suspect->function->flags;
	bool everywhere = (index_facts(suspect->index)->flags & BINARY_LTO) ||
	                  ((flags & FUNCTION_DECLARED_INLINE) && !(flags & FUNCTION_INTERNAL));
	return everywhere ? bitmap_has_any(units, 0, units->size)
	                  : bitmap_has(units, index_body(suspect->index, body)->unit);
}

// A call that is left shows that the compiler would not, or could not, inline it.
static bool has_trivial_body(const struct suspect *suspect)
{
	if (suspect->function->bodies.count != 1)
		return false;
	const struct index *index = suspect->index;
	uint32_t body = suspect->bodies[0];
	const struct body_code *code = index_body_code(index, body);
	return (code->flags & CODE_TRIVIAL) && !code->callers.count &&
	       body_only_computes(index, body) && was_within_reach(suspect, body);
}

static bool is_private_to_unit(const struct suspect *suspect, uint32_t copy)
{
	const struct index *index = suspect->index;
	uint32_t unit = index_body(index, index_copy(index, copy)->body)->unit;
	return (suspect->function->flags & FUNCTION_INTERNAL) && unit != NONE &&
	       index_unit(index, unit)->file == suspect->function->file;
}

// Such a load or comparison is often folded into an instruction of the caller's. A static helper
// in a source file has few callers, which its copies mostly show; an accessor in a header has many.
static bool has_tiny_copies(const struct suspect *suspect)
{
	const struct index *index = suspect->index;
	uint32_t count = suspect->function->copies.count, smallest = UINT32_MAX;
	bool within_reach = false;
	for (uint32_t i = 0; i < count; i++) {
		uint32_t size = copy_size(index, suspect->copies[i]);
		if (size > TINY_COPY_AT_MOST)
			return false;
		smallest = LESSER(smallest, size);
	}
	if (smallest > TINY_COPY || is_private_to_unit(suspect, suspect->copies[0]))
		return false;
	for (uint32_t i = 0; i < count; i++) {
		uint32_t copy = suspect->copies[i];
		if (copy_has(index, copy, has_call) || copy_has(index, copy, has_store))
			return false;
		within_reach =
		        within_reach || was_within_reach(suspect, index_copy(index, copy)->body);
	}
	for (uint32_t i = 0; i < suspect->function->bodies.count; i++)
		if (!body_only_computes(index, suspect->bodies[i]))
			return false;
	return within_reach;
}

static bool is_allocation(const struct index *index, const struct call *call)
{
	const char *symbol =
	        index_string(index, call->callee == NONE ? call->import
	                                                 : index_body(index, call->callee)->symbol);
	return starts_with(symbol, "_Znw") || starts_with(symbol, "_Zna"); // operator new and new[]
}

// The thunk behind a std::function or a vtable. Where the optimiser sees through the pointer, it
// inlines all of that, and can fold away arithmetic, a call through a second pointer, and `new`.
static bool is_tiny_wrapper(const struct suspect *suspect, uint32_t row)
{
	const struct index *index = suspect->index;
	const struct body_code *code = index_body_code(index, row);
	const struct body *body = index_body(index, row);
	unsigned needed = CODE_DECODED | CODE_ADDRESS_TAKEN;
	if ((code->flags & needed) != needed || code->callers.count || !body->copies.count ||
	    (suspect->sightings->bodies[row] & MARK_RAN))
		return false;
	uint32_t size = size_without_sleds(index, body), limit = TINY_WRAPPER;
	if (size > TINY_ALLOCATING_WRAPPER)
		return false;
	for (uint32_t i = 0; i < code->calls.count; i++) {
		const struct call *call = index_call(index, code->calls.first + i);
		if (is_allocation(index, call))
			limit = TINY_ALLOCATING_WRAPPER;
		else if (!(call->flags & CALL_INDIRECT))
			return false;
	}
	return size <= limit && bitmap_has(&suspect->sightings->units_that_ran, body->unit);
}

static uint32_t find_tiny_wrapper(const struct suspect *suspect)
{
	const struct index *index = suspect->index;
	for (uint32_t i = 0; i < suspect->function->bodies.count; i++)
		if (is_tiny_wrapper(suspect, suspect->bodies[i]))
			return suspect->row;
	for (uint32_t i = 0; i < suspect->function->copies.count; i++) {
		uint32_t host = index_copy(index, suspect->copies[i])->body;
		if (is_tiny_wrapper(suspect, host))
			return index_body(index, host)->function;
	}
	return NONE;
}

// Whether the function has a copy among the rows from `first` on, before one of `depth` or less.
static bool has_copy_under(const struct suspect *suspect, uint32_t host, uint32_t first,
                           uint16_t depth)
{
	struct span copies = index_body(suspect->index, host)->copies;
	for (uint32_t row = first; row < copies.first + copies.count; row++) {
		const struct inline_copy *copy = index_copy(suspect->index, row);
		if (copy->depth <= depth)
			break;
		if (copy->function == suspect->row)
			return true;
	}
	return false;
}

static bool host_calls_it(const struct suspect *suspect, uint32_t host)
{
	SCOPED(vec_free) vec_u32 calls = { 0 };
	for (uint32_t i = 0; i < suspect->function->bodies.count; i++)
		host_calls_to(suspect->index, body_host(suspect->index, host),
		              body_host(suspect->index, suspect->bodies[i]), &calls);
	return calls.count != 0;
}

static bool ran_without_it(const struct suspect *suspect, uint32_t caller)
{
	const struct index *index = suspect->index;
	const struct function *function = index_function(index, caller);
	for (uint32_t i = 0; i < function->bodies.count; i++) {
		uint32_t row = *index_function_body(index, function->bodies.first + i);
		const struct body *body = index_body(index, row);
		if (body->owner == row &&
		    (suspect->sightings->bodies[row] & (MARK_RAN | MARK_MAYBE)) &&
		    !has_copy_under(suspect, row, body->copies.first, 0) &&
		    !host_calls_it(suspect, row))
			return true;
	}
	for (uint32_t i = 0; i < function->copies.count; i++) {
		uint32_t row = *index_function_copy(index, function->copies.first + i);
		const struct inline_copy *copy = index_copy(index, row);
		if ((sightings_of_copy(suspect->sightings, row) & (MARK_RAN | MARK_MAYBE)) &&
		    !has_copy_under(suspect, copy->body, row + 1, copy->depth) &&
		    !host_calls_it(suspect, copy->body))
			return true;
	}
	return false;
}

// There the call was either folded away or found dead. One that makes calls of its own cannot be
// folded away, so only copies without any count.
static uint32_t find_caller_without_it(const struct suspect *suspect)
{
	SCOPED(vec_free) vec_u32 callers = { 0 };
	bool can_fold = false;
	for (uint32_t i = 0; i < suspect->function->copies.count && !can_fold; i++)
		can_fold = !copy_has(suspect->index, suspect->copies[i], has_call);
	for (uint32_t i = 0; can_fold && i < suspect->function->copies.count; i++)
		VEC_PUSH(&callers, index_copy_caller(suspect->index, suspect->copies[i]));
	vec_u32_sort_unique(&callers);
	VEC_EACH (caller, &callers)
		if (ran_without_it(suspect, *caller))
			return *caller;
	return NONE;
}

struct vanishing vanishing_of(struct sightings *sightings, uint32_t row)
{
	const struct index *index = sightings->index;
	if (!index_body_code_count(index))
		return (struct vanishing){ GROUND_NONE, NONE };
	const struct function *function = index_function(index, row);
	struct suspect suspect = { sightings,
		                   index,
		                   row,
		                   function,
		                   index_function_body_span(index, function->bodies),
		                   index_function_copy_span(index, function->copies) };
	if (has_trivial_body(&suspect))
		return (struct vanishing){ GROUND_TRIVIAL_BODY, NONE };
	if (has_tiny_copies(&suspect))
		return (struct vanishing){ GROUND_TINY_COPIES, NONE };
	uint32_t witness = find_tiny_wrapper(&suspect);
	if (witness != NONE)
		return (struct vanishing){ GROUND_TINY_WRAPPER, witness };
	witness = find_caller_without_it(&suspect);
	return (struct vanishing){ witness != NONE ? GROUND_CALLER_WITHOUT_IT : GROUND_NONE,
		                   witness };
}

static void add_witness(const struct index *index, uint32_t function, struct text *out)
{
	SCOPED(text_free) struct text name = { 0 };
	index_add_function_name(index, function, &name);
	name_add_brief(out, text_string(&name));
}

void vanishing_describe(const struct index *index, struct vanishing vanishing, struct text *out)
{
	switch (vanishing.ground) {
	case GROUND_CALLER_WITHOUT_IT:
		add_witness(index, vanishing.witness, out);
		text_add(out, " calls it, and ran in a place that holds no instruction of it.");
		break;
	case GROUND_TRIVIAL_BODY:
		text_add(out, "Its body does next to nothing, and no direct call to it is left.");
		break;
	case GROUND_TINY_COPIES:
		text_add(out, "Where it is inlined it is only an instruction or two.");
		break;
	case GROUND_TINY_WRAPPER:
		text_add(out, "Its code is in ");
		add_witness(index, vanishing.witness, out);
		text_add(out, ", a tiny function that is called through pointers, which the "
		              "optimiser can see through.");
		break;
	case GROUND_NONE:
		break;
	}
}

const char *vanishing_ground_name(enum vanishing_ground ground)
{
	static const char *const names[] = {
		[GROUND_CALLER_WITHOUT_IT] = "caller-without-it",
		[GROUND_TRIVIAL_BODY] = "trivial-body",
		[GROUND_TINY_COPIES] = "tiny-copies",
		[GROUND_TINY_WRAPPER] = "tiny-wrapper",
	};
	return names[ground];
}
