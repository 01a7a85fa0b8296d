#include "query/analysis/diff/code_change.h"

#include "db/names/symbol_name.h"
#include "db/tables/index_search.h"

struct digested_body {
	uint64_t digest;
	uint32_t body;
};

typedef VEC(struct digested_body) body_list;

static int compare_bodies(const void *left, const void *right)
{
	const struct digested_body *one = left, *other = right;
	return one->digest != other->digest ? COMPARE(one->digest, other->digest)
	                                    : COMPARE(one->body, other->body);
}

// By digest, and with folded code once.
static void list_bodies(const struct build_functions *side, const struct build *other,
                        body_list *bodies)
{
	const struct index *index = side->build->index;
	SCOPED(vec_free) vec_u32 rows = { 0 };
	VEC_EACH (function, &side->functions) {
		struct span own = index_function(index, *function)->bodies;
		for (uint32_t i = 0; i < own.count; i++)
			VEC_PUSH(&rows, index_folded_bodies(
			                        index, *index_function_body(index, own.first + i))
			                        .first);
	}
	vec_u32_sort_unique(&rows);
	VEC_EACH (row, &rows)
		VEC_PUSH(bodies,
		         (struct digested_body){ build_digest(side->build, other, *row), *row });
	VEC_SORT(bodies, compare_bodies);
}

struct call_end {
	const struct build *build;
	const struct call *call;
};

// Folded code and code without a name have no one name, and a renamed function has a new one.
static bool has_lasting_name(const struct matching *matching, struct call_end end)
{
	const struct body *body = index_body(end.build->index, end.call->callee);
	return !(body->flags & BODY_FOLDED) && build_names(end.build, body->function) &&
	       matching_has_both(matching, end.build->keys[body->function]);
}

// The key of the function that has this symbol, or 0.
static uint64_t key_of_symbol(const struct build *build, const char *symbol)
{
	SCOPED(vec_free) vec_u32 functions = { 0 };
	index_functions_with_symbol(build->index, symbol, &functions);
	return functions.count ? build->keys[functions.items[0]] : 0;
}

static bool imports_differ(struct call_end old, struct call_end new)
{
	const char *old_symbol = index_string(old.build->index, old.call->import);
	const char *new_symbol = index_string(new.build->index, new.call->import);
	if (!*old_symbol || !*new_symbol || !strcmp(old_symbol, new_symbol))
		return false;
	// A call of the binary's own IFUNC names the resolver, by any of its aliases.
	uint64_t old_key = key_of_symbol(old.build, old_symbol);
	if (old_key && old_key == key_of_symbol(new.build, new_symbol))
		return false;
	SCOPED(text_free) struct text old_name = { 0 };
	SCOPED(text_free) struct text new_name = { 0 };
	symbol_add_demangled(&old_name, old_symbol);
	symbol_add_demangled(&new_name, new_symbol);
	return strcmp(text_string(&old_name), text_string(&new_name)) != 0;
}

static bool targets_differ(const struct matching *matching, struct call_end old,
                           struct call_end new)
{
	if (old.call->callee == NONE || new.call->callee == NONE)
		return imports_differ(old, new);
	if (build_key_of_body(old.build, old.call->callee) ==
	    build_key_of_body(new.build, new.call->callee))
		return false;
	return (has_lasting_name(matching, old) && has_lasting_name(matching, new)) ||
	       build_digest(old.build, new.build, old.call->callee) !=
	               build_digest(new.build, old.build, new.call->callee);
}

// A digest masks the targets of calls with all other addresses. The same code lists other calls
// only where one side is stripped, and takes its cold part for another function.
static bool calls_differ(const struct matching *matching, const struct build *old,
                         uint32_t old_body, const struct build *new, uint32_t new_body)
{
	struct span old_calls = index_body_code(old->index, old_body)->calls;
	struct span new_calls = index_body_code(new->index, new_body)->calls;
	if (old_calls.count != new_calls.count)
		return false;
	for (uint32_t i = 0; i < old_calls.count; i++)
		if (targets_differ(
		            matching,
		            (struct call_end){ old, index_call(old->index, old_calls.first + i) },
		            (struct call_end){ new, index_call(new->index, new_calls.first + i) }))
			return true;
	return false;
}

static bool has_equal_neighbour(const body_list *bodies, size_t row)
{
	uint64_t digest = bodies->items[row].digest;
	return (row && bodies->items[row - 1].digest == digest) ||
	       (row + 1 < bodies->count && bodies->items[row + 1].digest == digest);
}

bool code_differs(const struct matching *matching, const struct build_functions sides[SIDE_COUNT])
{
	SCOPED(vec_free) body_list old = { 0 };
	SCOPED(vec_free) body_list new = { 0 };
	list_bodies(&sides[OLD], sides[NEW].build, &old);
	list_bodies(&sides[NEW], sides[OLD].build, &new);
	if (old.count != new.count)
		return true;
	for (size_t i = 0; i < old.count; i++)
		if (old.items[i].digest != new.items[i].digest ||
		    (!has_equal_neighbour(&old, i) &&
		     calls_differ(matching, sides[OLD].build, old.items[i].body, sides[NEW].build,
		                  new.items[i].body)))
			return true;
	return false;
}
