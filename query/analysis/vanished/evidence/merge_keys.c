#include "query/analysis/vanished/evidence/merge_keys.h"

#include "db/base/limits.h"

#define ANY_NAME UINT64_MAX

name_filter filter_of_callee(const struct outline_map *map, const struct child *child)
{
	if (child->function == NONE)
		return filter_of_name(child->import);
	name_filter filter = 0;
	(void)index_function(map->index, child->function); // checks the row
	for (uint32_t at = map->first_name[child->function];
	     at < map->first_name[child->function + 1]; at++)
		filter |= filter_of_name(map->names[at]);
	return filter;
}

static name_filter keys_of_step(struct merge_keys *keys, struct children children,
                                const struct step *step)
{
	const struct outline_map *map = keys->survival->map;
	name_filter filter = filter_of_name(step->name);
	bool is_placed = false;
	children = children_near(children, step);
	for (const struct child *child = children.items; child < children.items + children.count;
	     child++)
		if (child_matches(map, child, step)) {
			is_placed = true;
			filter |= child_may_dissolve(map->index, child)
			                  ? keys_of_function(keys, child->function)
			                  : 0;
		}
	if (!is_placed)
		ROWS_EACH (link, &map->named, step->name)
			filter |= keys_of_definition(keys, link->row);
	return filter;
}

static name_filter keys_of_steps(struct merge_keys *keys, uint32_t definition,
                                 struct children children)
{
	struct steps steps = steps_expand(keys->survival->steps, definition);
	name_filter filter = 0;
	for (const struct step *step = steps.items; step < steps.items + steps.count; step++)
		filter |= step->flags & MENTION_CALL ? keys_of_step(keys, children, step) : 0;
	return filter;
}

static name_filter find_for_function(struct merge_keys *keys, uint32_t function)
{
	uint32_t row = keys->survival->map->definition_of[function];
	struct children children = function_children(keys->survival->instances, function);
	name_filter filter = row == NONE ? 0 : keys_of_steps(keys, row, children);
	for (const struct child *child = children.items; child < children.items + children.count;
	     child++)
		filter |= filter_of_callee(keys->survival->map, child) |
		          (child_may_dissolve(keys->survival->index, child)
		                   ? keys_of_function(keys, child->function)
		                   : 0);
	return filter;
}

static name_filter find_for_definition(struct merge_keys *keys, uint32_t row)
{
	const struct outline_map *map = keys->survival->map;
	if (builds_may_have_lost(keys->survival->builds, map, row))
		return keys_of_steps(keys, row, (struct children){ 0 });
	name_filter filter = 0;
	ROWS_EACH (link, &map->functions, row)
		filter |= keys_of_function(keys, link->row);
	return filter;
}

// What is still being found may hold any name. One bit is always set, to show that it is known.
static name_filter find_once(struct merge_keys *keys, name_filter *known, uint32_t row,
                             name_filter (*find)(struct merge_keys *, uint32_t))
{
	if (*known || keys->survival->recursion >= LIMIT_SOURCE_NESTING)
		return *known ? *known : ANY_NAME;
	*known = ANY_NAME;
	keys->survival->recursion++;
	*known = find(keys, row) | 1;
	keys->survival->recursion--;
	return *known;
}

name_filter keys_of_function(struct merge_keys *keys, uint32_t function)
{
	(void)index_function(keys->survival->index, function); // checks the row
	return find_once(keys, &keys->known[function], function, find_for_function);
}

name_filter keys_of_definition(struct merge_keys *keys, uint32_t definition)
{
	size_t slot = (size_t)index_function_count(keys->survival->index) + definition;
	return find_once(keys, &keys->known[slot], definition, find_for_definition);
}

void merge_keys_init(struct merge_keys *keys, struct survival *survival)
{
	size_t count = (size_t)index_function_count(survival->index) +
	               index_definition_count(survival->index);
	*keys = (struct merge_keys){ survival, xcalloc(count, sizeof *keys->known) };
}

void merge_keys_free(struct merge_keys *keys)
{
	free(keys->known);
}
