// Whether a function has effects or stores, without which a call of it can be deleted or moved.
#include "db/tables/index_search.h"
#include "query/analysis/code/call_sites.h"
#include "query/analysis/code/code_ranges.h"
#include "query/analysis/code/units.h"
#include "query/analysis/survival/library_calls.h"
#include "query/analysis/survival/purity.h"
#include "query/analysis/survival/questions.h"

static bool symbol_has_effects(struct survival *survival, uint32_t symbol)
{
	uint32_t answer = map_get(&survival->imports, symbol);
	if (answer == NONE) {
		answer = !library_call_may_fold(index_string(survival->index, symbol));
		map_put(&survival->imports, symbol, answer);
	}
	return answer;
}

bool call_has_effects(struct survival *survival, uint32_t row)
{
	const struct index *index = survival->index;
	const struct call *call = index_call(index, row);
	if (call->callee == NONE)
		return !call->import || symbol_has_effects(survival, call->import);
	const struct body *callee = index_body(index, call->callee);
	if (!symbol_has_effects(survival, callee->symbol))
		return false;
	return is_opaque(index, callee) ||
	       (index_body_code(index, call->callee)->flags & CODE_NEVER_RETURNS) ||
	       function_has_effects(survival, callee->function);
}

static bool instance_has_effects(struct survival *survival, struct instance instance)
{
	struct children children = instance_children(survival->instances, instance);
	for (const struct child *child = children.items; child < children.items + children.count;
	     child++)
		if (child->call != NONE ? call_has_effects(survival, child->call)
		                        : function_has_effects(survival, child->function))
			return true;
	return false;
}

static bool find_effects(struct survival *survival, uint32_t function)
{
	struct instance sample = instance_sample(survival->instances, function);
	if (sample.host == NONE ||
	    function_is_declared_pure(survival->map, &survival->builds->without_purity, function))
		return false;
	if (sample.copy != NONE)
		return instance_has_effects(survival, sample);
	SCOPED(vec_free) vec_u32 calls = { 0 };
	host_calls(survival->index, body_host(survival->index, sample.host), &calls);
	VEC_EACH (call, &calls)
		if (call_has_effects(survival, *call))
			return true;
	return false;
}

bool function_has_effects(struct survival *survival, uint32_t function)
{
	return ask_once(survival, survival->effects, function, find_effects);
}

static bool call_stores(struct survival *survival, uint32_t row)
{
	uint32_t callee = index_call(survival->index, row)->callee;
	return callee != NONE &&
	       symbol_has_effects(survival, index_body(survival->index, callee)->symbol) &&
	       function_stores(survival, index_body(survival->index, callee)->function);
}

bool call_stays(struct survival *survival, uint32_t call)
{
	const struct call *row = index_call(survival->index, call);
	// Go's compiler neither moves nor deletes a call that it does not inline.
	if (unit_is_go(survival->index, index_body(survival->index, row->caller)->unit))
		return true;
	uint32_t symbol = index_callee_symbol(survival->index, row);
	return call_has_effects(survival, call) || call_stores(survival, call) ||
	       library_call_writes(index_string(survival->index, symbol));
}

static bool find_stores(struct survival *survival, uint32_t function)
{
	const struct index *index = survival->index;
	struct instance sample = instance_sample(survival->instances, function);
	// A copy may write the caller's variable for it.
	if (sample.host == NONE || sample.copy != NONE)
		return false;
	const struct body *body = index_body(index, sample.host);
	struct span calls = index_body_code(index, sample.host)->calls;
	for (uint32_t row = calls.first; row < calls.first + calls.count; row++)
		if (call_stores(survival, row))
			return true;
	return range_has_store(
	        index,
	        (struct code_range){ (uint32_t)(body->address - index_facts(index)->code_base),
	                             body->size });
}

bool function_stores(struct survival *survival, uint32_t function)
{
	return ask_once(survival, survival->stores, function, find_stores);
}

bool function_stores_to_global(struct survival *survival, uint32_t function)
{
	const struct index *index = survival->index;
	uint32_t row = survival->map->definition_of[function];
	if (row != NONE && survival->map->definitions[row].arity == 1 &&
	    !survival->map->definitions[row].scope)
		return function_stores(survival, function); // it has no parameter to store through
	struct span bodies = index_function(index, function)->bodies;
	for (uint32_t i = 0; i < bodies.count; i++)
		if (index_body_code(index, *index_function_body(index, bodies.first + i))->flags &
		    CODE_STORES_GLOBAL)
			return true;
	return false;
}
