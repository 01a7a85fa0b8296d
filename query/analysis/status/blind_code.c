#include "query/analysis/status/blind_code.h"

#include "query/analysis/status/sightings.h"

static bool has_only_listed_callers(const struct index *index, uint32_t row)
{
	const struct body *body = index_body(index, row);
	uint32_t entered_otherwise =
	        BODY_EXPORTED | BODY_CONSTRUCTOR | BODY_DESTRUCTOR | BODY_RESOLVER | BODY_FOLDED;
	return row < index_body_code_count(index) && !(body->flags & entered_otherwise) &&
	       body->address != index_facts(index)->entry_point &&
	       (index_body_code(index, row)->flags &
	        (CODE_DECODED | CODE_ADDRESS_TAKEN | CODE_UNLISTED_CALLERS)) == CODE_DECODED;
}

// A body that nothing watched, such as one without a sled, stayed silent if all its callers did.
static bool any_may_have_run(const struct index *index, const uint8_t *marks, enum body_flag kind)
{
	SCOPED(bitmap_free) struct bitmap met = bitmap_new(index_body_count(index));
	SCOPED(vec_free) vec_u32 waiting = { 0 };
	for (uint32_t row = 0; row < index_body_count(index); row++)
		if (index_body(index, row)->flags & kind)
			VEC_PUSH(&waiting, row);
	while (waiting.count) {
		uint32_t row = index_body(index, waiting.items[--waiting.count])->owner;
		if (marks[row] & (MARK_RAN | MARK_MAYBE))
			return true;
		if ((marks[row] & MARK_WATCHED_FULLY) || bitmap_has(&met, row))
			continue;
		if (!has_only_listed_callers(index, row))
			return true;
		bitmap_add(&met, row);
		struct span callers = index_body_code(index, row)->callers;
		for (uint32_t i = 0; i < callers.count; i++)
			VEC_PUSH(
			        &waiting,
			        index_call(index, *index_caller(index, callers.first + i))->caller);
	}
	return false;
}

uint32_t blind_code_that_ran(const struct index *index, const uint8_t *marks)
{
	return (any_may_have_run(index, marks, BODY_BLIND) ? BODY_BLIND : 0U) |
	       (any_may_have_run(index, marks, BODY_MERGED) ? BODY_MERGED : 0U);
}
