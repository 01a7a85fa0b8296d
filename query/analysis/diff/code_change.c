#include "query/analysis/diff/code_change.h"

#include "db/names/symbol_name.h"
#include "db/tables/index_search.h"
#include "query/analysis/diff/operand_change.h"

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
static bool has_lasting_name(const struct matching *matching, const struct build *build,
                             uint32_t row)
{
	const struct body *body = index_body(build->index, row);
	return !(body->flags & BODY_FOLDED) && build_names(build, body->function) &&
	       matching_has_both(matching, build->keys[body->function]);
}

static bool are_other_functions(const struct matching *matching, const struct build *old,
                                uint32_t old_body, const struct build *new, uint32_t new_body)
{
	if (build_key_of_body(old, old_body) == build_key_of_body(new, new_body))
		return false;
	return (has_lasting_name(matching, old, old_body) &&
	        has_lasting_name(matching, new, new_body)) ||
	       build_digest(old, new, old_body) != build_digest(new, old, new_body);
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
	return are_other_functions(matching, old.build, old.call->callee, new.build,
	                           new.call->callee);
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

static bool operand_differs(const struct matching *matching, struct operand_end old,
                            struct operand_end new)
{
	const struct operand *one = old.operand, *other = new.operand;
	if (one->kind == OPERAND_NUMBER || other->kind == OPERAND_NUMBER)
		return one->kind != other->kind || numbers_differ(old, new);
	if (one->kind == other->kind && one->kind <= OPERAND_POINTS)
		return data_operands_differ(old, new);
	if (may_be_one_constant(old, new))
		return false;
	if (one->kind != other->kind)
		return true;
	if (one->kind == OPERAND_LINKED)
		return one->target != other->target;
	return one->offset != other->offset ||
	       are_other_functions(matching, old.build, one->target, new.build, other->target);
}

static bool operands_differ(const struct matching *matching, const struct build *old,
                            uint32_t old_body, const struct build *new, uint32_t new_body)
{
	struct span old_rows = index_operands_of(old->index, old_body);
	struct span new_rows = index_operands_of(new->index, new_body);
	for (uint32_t i = 0, j = 0; i < old_rows.count && j < new_rows.count;) {
		struct operand_end one = { old, index_operand(old->index, old_rows.first + i) };
		struct operand_end other = { new, index_operand(new->index, new_rows.first + j) };
		i += one.operand->position <= other.operand->position;
		j += one.operand->position >= other.operand->position;
		if (one.operand->position == other.operand->position &&
		    operand_differs(matching, one, other))
			return true;
	}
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
		     (calls_differ(matching, sides[OLD].build, old.items[i].body, sides[NEW].build,
		                   new.items[i].body) ||
		      operands_differ(matching, sides[OLD].build, old.items[i].body,
		                      sides[NEW].build, new.items[i].body))))
			return true;
	return false;
}
