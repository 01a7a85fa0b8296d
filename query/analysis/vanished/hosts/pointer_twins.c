#include "query/analysis/vanished/hosts/pointer_twins.h"

#include "query/analysis/code/call_sites.h"
#include "query/analysis/code/units.h"
#include "query/analysis/vanished/hosts/twin_arms.h"

// Or NULL.
static const struct body *first_body(const struct index *index, uint32_t function)
{
	struct span bodies = index_function(index, function)->bodies;
	return bodies.count ? index_body(index, *index_function_body(index, bodies.first)) : NULL;
}

static bool has_merged_body(const struct index *index, uint32_t function)
{
	const struct body *body = first_body(index, function);
	return body && (body->flags & BODY_MERGED);
}

static void list_merged(struct pointer_twins *twins, const struct outline_map *map)
{
	for (uint32_t row = 0; row < index_function_count(map->index); row++)
		if (map->definition_of[row] != NONE &&
		    (has_merged_body(map->index, row) ||
		     function_first_host(map->index, row) == NONE))
			VEC_PUSH(&twins->merged, row);
	twins->is_listed = true;
}

static bool may_have_twin(struct pointer_twins *twins, struct survival *survival, uint32_t kept)
{
	const struct outline_map *map = survival->map;
	if (has_merged_body(map->index, kept))
		return true;
	if (!twins->is_listed)
		list_merged(twins, map);
	const struct body *body = first_body(map->index, kept);
	uint32_t own = map->definition_of[kept];
	VEC_EACH (other, &twins->merged) {
		const struct body *other_body = first_body(map->index, *other);
		uint32_t row = map->definition_of[*other];
		if (row != own && map->definitions[row].arity == map->definitions[own].arity &&
		    ((body && other_body && body->size == other_body->size) ||
		     definitions_make_same_calls(survival->steps, own, row)))
			return true;
	}
	return false;
}

static bool is_called_by_name(const struct outline_map *map, struct steps steps,
                              const struct child *child)
{
	for (const struct step *step = steps.items; step < steps.items + steps.count; step++)
		if ((step->flags & MENTION_CALL) && child_matches(map, child, step))
			return true;
	return false;
}

static void find_on_line(struct pointer_twins *twins, struct merges *merges,
                         struct instance instance, struct steps steps, const struct step *place)
{
	const struct outline_map *map = merges->survival->map;
	struct children near =
	        children_near(instance_children(merges->survival->instances, instance), place);
	for (const struct child *child = near.items; child < near.items + near.count; child++) {
		uint32_t row = child->function == NONE ? NONE : map->definition_of[child->function];
		if (row != NONE && map->definitions[row].kind == DEFINITION_FUNCTION &&
		    !(map->definitions[row].flags & DEFINITION_IMPLICIT) &&
		    child->function != instance_function(map->index, instance) &&
		    !bitmap_has(twins->doubted, child->function) &&
		    !child_is_silent(merges->observed, instance.host, child) &&
		    !is_called_by_name(map, steps, child) &&
		    may_have_twin(twins, merges->survival, child->function))
			bitmap_add(twins->doubted, child->function);
	}
}

void pointer_twins_find(struct pointer_twins *twins, struct merges *merges,
                        struct instance instance, struct steps steps)
{
	const struct outline_map *map = merges->survival->map;
	if (!unit_is_optimised_by_gcc(map->index, index_body(map->index, instance.host)->unit))
		return;
	// What is left of a twin is one call on the line of its head.
	uint32_t head = index_function(map->index, instance_function(map->index, instance))->line;
	find_on_line(twins, merges, instance, steps,
	             &(struct step){ .line = head, .macro_line = head });
	for (const struct step *step = steps.items; step < steps.items + steps.count; step++)
		if ((step->flags & MENTION_CALL) &&
		    !name_is_kind(map, step->name, DEFINITION_FUNCTION))
			find_on_line(twins, merges, instance, steps, step);
}
