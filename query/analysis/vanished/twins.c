#include "query/analysis/vanished/twins.h"

#include "query/analysis/vanished/vanished.h"

bool function_may_have_twins(const struct index *index, uint32_t row)
{
	const struct function *function = index_function(index, row);
	if (function->file >= index_source_count(index) ||
	    !source_was_read(index_source(index, function->file)))
		return false;
	if (index_source(index, function->file)->language == LANGUAGE_RUST)
		return true;
	uint32_t body =
	        function->bodies.count ? *index_function_body(index, function->bodies.first)
	        : function->copies.count
	                ? index_copy(index, *index_function_copy(index, function->copies.first))
	                          ->body
	                : NONE;
	uint32_t unit = body == NONE ? NONE : index_body(index, body)->unit;
	return unit != NONE && !(index_unit(index, unit)->flags & UNIT_UNOPTIMISED) &&
	       starts_with(index_string(index, index_unit(index, unit)->producer), "GNU");
}

// The places in the source from which the children call a function.
static unsigned count_places(struct children children, uint32_t function)
{
	unsigned count = 0;
	const struct child *last = NULL;
	for (const struct child *child = children.items; child < children.items + children.count;
	     child++)
		if (child->function == function) {
			count +=
			        !last || last->column != child->column || last->line != child->line;
			last = child;
		}
	return count;
}

static bool could_be_identical(const struct outline_map *map, const struct step *step,
                               const struct child *child)
{
	uint32_t row = map->definition_of[child->function];
	if (row == NONE || map->definitions[row].kind != DEFINITION_FUNCTION)
		return false;
	const struct definition *kept = &map->definitions[row];
	// rustc merges after it has inlined.
	if (index_source(map->index, kept->source)->language == LANGUAGE_RUST)
		return child->call != NONE;
	if (kept->flags & DEFINITION_IMPLICIT)
		return false;
	ROWS_EACH (link, &map->named, step->name)
		if (map->definitions[link->row].kind == DEFINITION_FUNCTION &&
		    map->definitions[link->row].arity == kept->arity &&
		    !map->definitions[link->row].scope == !kept->scope)
			return true;
	return false;
}

// The calls that the step's line makes of the child's name.
static unsigned count_named(const struct outline_map *map, struct steps steps,
                            const struct step *step, const struct child *child)
{
	const struct step *first = step, *end = steps.items + steps.count;
	while (first > steps.items && first[-1].line >= step->macro_line)
		first--;
	unsigned count = 0;
	for (const struct step *other = first;
	     other < end && (other <= step || other->macro_line <= step->line); other++)
		count += child_matches(map, child, other);
	return count;
}

static uint32_t twin_among(const struct twins *twins, struct instance instance, struct steps steps,
                           const struct step *step)
{
	const struct outline_map *map = twins->map;
	uint32_t host = instance.host;
	struct children near = children_near(instance_children(twins->instances, instance), step);
	if (!near.count || !name_is_kind(map, step->name, DEFINITION_FUNCTION))
		return NONE;
	for (const struct child *child = near.items; child < near.items + near.count; child++)
		if (child->function != NONE && !child_matches(map, child, step) &&
		    !child_is_silent(twins->observed, host, child) &&
		    could_be_identical(map, step, child) &&
		    function_may_have_twins(map->index, child->function) &&
		    count_places(near, child->function) > count_named(map, steps, step, child))
			return child->function;
	return NONE;
}

uint32_t twin_of_step(const struct twins *twins, struct instance instance, struct steps steps,
                      const struct step *step)
{
	const struct index *index = twins->map->index;
	uint32_t twin = twin_among(twins, instance, steps, step);
	// A call that gcc redirects can fall out of its copy, and keep its line.
	struct instance whole = { instance.host, NONE };
	if (twin == NONE && instance.copy != NONE &&
	    index_function(index, instance_function(index, whole))->file ==
	            index_function(index, instance_function(index, instance))->file)
		twin = twin_among(twins, whole, steps, step);
	return twin;
}

void twins_note(struct twins *twins, struct instance instance, struct steps steps,
                const step_state *states)
{
	struct children children = instance_children(twins->instances, instance);
	const struct observed *observed = twins->observed;
	for (uint32_t at = 0; at < steps.count; at++) {
		const struct step *step = &steps.items[at];
		if (states[at] & STEP_TWINNED)
			bitmap_add(&twins->called_as_other,
			           twin_of_step(twins, instance, steps, step));
		struct children near = children_near(children, step);
		for (const struct child *child = near.items; child < near.items + near.count;
		     child++)
			if (child->function != NONE &&
			    !bitmap_has(&twins->called_by_name, child->function) &&
			    child_matches(twins->map, child, step) &&
			    (child->copy == NONE ? !child_is_silent(observed, instance.host, child)
			                         : observed->copies[child->copy] & MARK_RAN) &&
			    count_places(near, child->function) <= GREATER(step->repeats, 1))
				bitmap_add(&twins->called_by_name, child->function);
	}
}

bool twins_doubt(const struct twins *twins, uint32_t function)
{
	return bitmap_has(&twins->called_as_other, function) &&
	       !bitmap_has(&twins->called_by_name, function);
}

void twins_init(struct twins *twins, const struct observed *observed, struct survival *survival)
{
	uint32_t count = index_function_count(observed->index);
	*twins = (struct twins){ observed, survival->map, survival->instances, bitmap_new(count),
		                 bitmap_new(count) };
}

void twins_free(struct twins *twins)
{
	bitmap_free(&twins->called_by_name);
	bitmap_free(&twins->called_as_other);
}
