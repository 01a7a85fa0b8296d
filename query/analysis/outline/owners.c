#include "query/analysis/outline/owners.h"

#include "db/tables/index_search.h"

static bool has_later_lines(struct instances *instances, uint32_t function)
{
	struct instance sample = instance_sample(instances, function);
	struct children children = { 0 };
	if (sample.host != NONE)
		children = instance_children(instances, sample);
	return children.count && children.items[children.count - 1].line >
	                                 index_function(instances->index, function)->line;
}

// The body is that of the function with code on its later lines, and of that one's other instances.
static bool find_guest(struct instances *instances, const struct outline_map *map,
                       uint32_t function)
{
	uint32_t row = map->definition_of[function];
	if (!definition_is_generated(map, &map->definitions[row]) ||
	    function_has_name(map, function, map->definitions[row].name) ||
	    has_later_lines(instances, function))
		return false;
	bool has_owner = false;
	ROWS_EACH (link, &map->functions, row) {
		if (!has_later_lines(instances, link->row))
			continue;
		if (function_has_name(map, function,
		                      index_function_short_name(map->index, link->row)))
			return false;
		has_owner = true;
	}
	return has_owner;
}

bool function_is_guest(struct instances *instances, const struct outline_map *map,
                       uint32_t function)
{
	uint8_t known = atomic_load_explicit(&instances->guests[function], memory_order_relaxed);
	if (!known) {
		known = 1 + find_guest(instances, map, function);
		atomic_store_explicit(&instances->guests[function], known, memory_order_relaxed);
	}
	return known - 1;
}
