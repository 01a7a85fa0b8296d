#include "query/analysis/outline/varying_targets.h"

#include "query/analysis/outline/overloads.h"
#include "query/analysis/outline/receivers.h"

static bool is_c_family(const struct outline_map *map, uint32_t row)
{
	return index_source(map->index, map->definitions[row].source)->language == LANGUAGE_C;
}

static bool may_be_virtual(const struct outline_map *map, const struct child *child)
{
	uint32_t row = child->function == NONE ? NONE : map->definition_of[child->function];
	if (row == NONE)
		return false;
	const struct definition *member = &map->definitions[row];
	return (member->flags & DEFINITION_VIRTUAL) ||
	       member_may_be_overridden(map, member->scope, member->name);
}

bool step_may_vary(const struct outline_map *map, struct children children, const struct step *step)
{
	if (!(step->flags & MENTION_CALL))
		return false;
	if (step->flags & MENTION_BOUND)
		return true;
	bool is_named = false, dispatches = step_may_dispatch(map, step);
	children = dispatches || (step->flags & MENTION_POINTER) ? children_near(children, step)
	                                                         : (struct children){ 0 };
	for (const struct child *child = children.items; child < children.items + children.count;
	     child++) {
		if (!child_matches(map, child, step))
			continue;
		uint32_t row = child->function == NONE ? NONE : map->definition_of[child->function];
		if (row == NONE || may_be_virtual(map, child) || !is_c_family(map, row))
			return true;
		is_named = true;
	}
	// A variable can share its name with functions.
	return (step->flags & MENTION_POINTER) && !is_named;
}

bool child_may_vary(const struct outline_map *map, struct children children, struct steps steps,
                    const struct child *child)
{
	uint32_t row = child->function == NONE ? NONE : map->definition_of[child->function];
	bool is_implicit = row != NONE && (map->definitions[row].flags & DEFINITION_IMPLICIT);
	// The address of an operator or a constructor is seldom to be had.
	if (is_implicit && is_c_family(map, row))
		return may_be_virtual(map, child);
	bool is_explained = row == NONE || is_implicit;
	for (const struct step *step = steps.items;
	     step < steps.items + steps.count && step->macro_line <= child->line; step++) {
		if (step->line >= child->line && step_may_vary(map, children, step))
			return true;
		is_explained |= child_matches(map, child, step);
	}
	return !is_explained;
}
