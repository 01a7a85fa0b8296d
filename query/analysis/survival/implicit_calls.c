#include "query/analysis/survival/implicit_calls.h"

#include "db/names/symbol_name.h"
#include "db/tables/index_search.h"
#include "query/analysis/code/call_sites.h"
#include "query/analysis/survival/questions.h"

static bool is_cleanup(const char *name)
{
	return strchr(name, '~') || starts_with(name, "operator delete");
}

static bool find_spelled_out(struct survival *survival, uint32_t function)
{
	const struct index *index = survival->index;
	const char *symbol = index_string(index, index_function(index, function)->symbol);
	uint32_t row = survival->map->definition_of[function];
	if (row == NONE ? symbol_is_rust(symbol) || !starts_with(symbol, "_Z")
	                : function_has_name(survival->map, function, name_short_hash("drop")))
		return false;
	SCOPED(text_free) struct text name = { 0 };
	index_add_function_name(index, function, &name);
	return !is_cleanup(text_string(&name));
}

bool child_is_spelled_out(struct survival *survival, const struct child *child)
{
	const struct index *index = survival->index;
	if (child->call != NONE && call_never_returns(index, child->call))
		return false;
	if (child->function != NONE)
		return ask_once(survival, survival->spelled_out, child->function, find_spelled_out);
	SCOPED(text_free) struct text name = { 0 };
	if (!starts_with(index_string(index, index_call(index, child->call)->import), "_Z"))
		return false;
	index_add_callee_name(index, child->call, &name);
	return !is_cleanup(text_string(&name));
}
