// How a virtual call can reach a function and leave its code silent.
#include "db/tables/index_search.h"
#include "query/analysis/survival/survival.h"

static struct bitmap functions_addressed_by_code(const struct index *index)
{
	struct bitmap functions = bitmap_new(index_function_count(index));
	SCOPED(vec_free) vec_u32 imported = { 0 };
	uint32_t bodies = index_body_count(index);
	for (uint32_t row = 0;
	     row < index_xref_count(index) && index_xref(index, row)->holder < bodies; row++) {
		const struct xref *xref = index_xref(index, row);
		struct span folded = xref->target < bodies
		                             ? index_folded_bodies(index, xref->target)
		                             : (struct span){ 0 };
		for (uint32_t body = folded.first; body < folded.first + folded.count; body++)
			bitmap_add(&functions, index_body(index, body)->function);
		if (xref->import)
			index_functions_with_symbol(index, index_string(index, xref->import),
			                            &imported);
	}
	VEC_EACH (function, &imported)
		bitmap_add(&functions, *function);
	return functions;
}

bool function_is_addressed(struct survival *survival, uint32_t function)
{
	if (!survival->addressed.words)
		survival->addressed = functions_addressed_by_code(survival->index);
	return bitmap_has(&survival->addressed, function);
}

static bool find_guess(struct survival *survival, uint32_t name)
{
	ROWS_EACH (named, &survival->map->named, name)
		ROWS_EACH (link, &survival->map->functions, named->row)
			if (function_is_addressed(survival, link->row) &&
			    !function_leaves_trace(survival, link->row, FOLDING_FREE))
				return true;
	return false;
}

bool name_may_be_guessed(struct survival *survival, uint32_t name)
{
	if (map_get(&survival->guesses, name) == NONE)
		map_put(&survival->guesses, name, find_guess(survival, name));
	return map_get(&survival->guesses, name);
}

bool destructor_is_replaced(const struct index *index, uint32_t function)
{
	struct span bodies = index_function(index, function)->bodies;
	for (uint32_t at = bodies.first; at < bodies.first + bodies.count; at++) {
		const struct body *body = index_body(index, *index_function_body(index, at));
		if (!(body->flags & BODY_CLONE) ||
		    !strstr(index_string(index, body->symbol), "D0Ev"))
			return false;
	}
	return bodies.count;
}
