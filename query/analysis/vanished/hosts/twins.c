#include "query/analysis/vanished/hosts/twins.h"

#include "db/tables/index_search.h"
#include "query/analysis/code/call_sites.h"
#include "query/analysis/code/units.h"
#include "query/analysis/vanished/hosts/twin_arms.h"

bool function_may_have_twins(const struct index *index, uint32_t row)
{
	const struct function *function = index_function(index, row);
	if (function->file >= index_source_count(index) ||
	    !source_was_read(index_source(index, function->file)))
		return false;
	if (index_source(index, function->file)->language == LANGUAGE_RUST)
		return true;
	uint32_t body = function_first_host(index, row);
	uint32_t unit = body == NONE ? NONE : index_body(index, body)->unit;
	return unit_is_optimised_by_gcc(index, unit);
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
	if (row == NONE)
		return map_get(&map->generators, child->function) != NONE &&
		       row_lists_has(&map->generated, step->name);
	if (map->definitions[row].kind != DEFINITION_FUNCTION)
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
	if (!near.count || !(name_is_kind(map, step->name, DEFINITION_FUNCTION) ||
	                     row_lists_has(&map->generated, step->name)))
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

// A twin whose address may be compared stays, as one call on the line of its head. Returns the body
// that it calls, or NONE.
static uint32_t thunk_target(const struct twins *twins, uint32_t body)
{
	const struct outline_map *map = twins->map;
	const struct index *index = map->index;
	struct span calls = index_body_code(index, body)->calls;
	uint32_t function = index_body(index, body)->function, row = map->definition_of[function];
	uint32_t use = map_get(&map->generators, function);
	if (calls.count != 1 ||
	    (row == NONE ? use == NONE : map->definitions[row].flags & DEFINITION_IMPLICIT))
		return NONE;
	const struct call *call = index_call(index, calls.first);
	const struct line *line = index_line_at(index, call_address(index, calls.first));
	struct child child = child_of_call(twins->instances, calls.first);
	if (call->callee == NONE || child.function == function || !line ||
	    line->line != index_function(index, function)->line)
		return NONE;
	// The functions that one use of a macro writes may well call one another.
	uint32_t other_use = map_get(&map->generators, child.function);
	if (row == NONE ? other_use == NONE || other_use == use
	                : !could_be_identical(map, &(struct step){ map->definitions[row].name },
	                                      &child))
		return NONE;
	child.line = line->line;
	struct steps steps = steps_expand(twins->survival->steps, row == NONE ? use : row);
	for (uint32_t at = 0; at < steps.count; at++)
		if (child_matches(map, &child, &steps.items[at]))
			return NONE;
	return call->callee;
}

static void note_thunks(struct twins *twins)
{
	const struct index *index = twins->map->index;
	for (uint32_t body = 0; body < index_body_code_count(index); body++) {
		uint32_t target = unit_is_optimised_by_gcc(index, index_body(index, body)->unit)
		                          ? thunk_target(twins, body)
		                          : NONE;
		if (target == NONE ||
		    !function_may_have_twins(index, index_body(index, target)->function) ||
		    index_source(index,
		                 index_function(index, index_body(index, target)->function)->file)
		                    ->language != LANGUAGE_C)
			continue;
		struct span callers = index_body_code(index, target)->callers;
		for (uint32_t at = callers.first; at < callers.first + callers.count; at++) {
			uint32_t call = *index_caller(index, at);
			if (!call_is_silent(twins->observed, call_host(index, call), call))
				bitmap_add(&twins->called_as_other,
				           index_body(index, target)->function);
		}
	}
}

// gcc can inline the first part of a function in its twin, under the twin's lines. Only the call of
// the other part then shows it.
static void note_split_parts(struct twins *twins)
{
	const struct outline_map *map = twins->map;
	const struct index *index = map->index;
	for (uint32_t body = 0; body < index_body_code_count(index); body++) {
		uint32_t function = index_body(index, body)->function;
		if (!body_is_split_part(index, body) || map->definition_of[function] == NONE)
			continue;
		const struct definition *own = &map->definitions[map->definition_of[function]];
		struct span callers = index_body_code(index, body)->callers;
		for (uint32_t at = callers.first; at < callers.first + callers.count; at++) {
			uint32_t call = *index_caller(index, at);
			const struct line *line = line_of_call(twins->instances, call);
			if (line &&
			    (line->file != own->source || line->line < own->first_line ||
			     line->line > own->last_line) &&
			    !call_is_silent(twins->observed, call_host(index, call), call))
				bitmap_add(&twins->called_as_other, function);
		}
	}
}

// Whether the child ran for its own place in the source.
static bool ran_as_itself(const struct twins *twins, uint32_t host, const struct child *child)
{
	const struct observed *observed = twins->observed;
	if (child->copy != NONE)
		return (observed->copies[child->copy] & MARK_RAN) &&
		       !bitmap_has(&twins->shared_copies, child->copy);
	return !child_is_silent(observed, host, child) &&
	       !bitmap_has(&twins->shared_calls, child->call) &&
	       !(unit_is_optimised_by_gcc(observed->index,
	                                  index_body(observed->index, host)->unit) &&
	         call_may_be_shared(observed->index, child->call));
}

static void note_named_calls(struct twins *twins, struct instance instance, const struct step *step,
                             struct bitmap *called)
{
	struct children near = children_near(instance_children(twins->instances, instance), step);
	for (const struct child *child = near.items; child < near.items + near.count; child++)
		if (child->function != NONE && !bitmap_has(called, child->function) &&
		    child_matches(twins->map, child, step) &&
		    ran_as_itself(twins, instance.host, child) &&
		    count_places(near, child->function) <= GREATER(step->repeats, 1))
			bitmap_add(called, child->function);
}

// What is inlined in a copy is shared with it.
static void note_shared_arm(struct twins *twins, const struct child *kept)
{
	const struct index *index = twins->map->index;
	bitmap_add(&twins->called_as_other, kept->function);
	if (kept->copy == NONE) {
		bitmap_add(&twins->shared_calls, kept->call);
		return;
	}
	for (uint32_t copy = kept->copy, end = index_copy_end(index, copy); copy < end; copy++) {
		bitmap_add(&twins->called_as_other, index_copy(index, copy)->function);
		bitmap_add(&twins->shared_copies, copy);
	}
}

void twins_note(struct twins *twins, struct instance instance, struct steps steps,
                step_state *states)
{
	for (uint32_t at = 0; at < steps.count; at++) {
		const struct child *kept =
		        steps.items[at].flags & MENTION_CALL
		                ? twin_in_other_arm(twins->merges, instance, steps, at)
		                : NULL;
		if (states[at] & STEP_TWINNED)
			bitmap_add(&twins->called_as_other,
			           twin_of_step(twins, instance, steps, &steps.items[at]));
		if (kept) {
			states[at] = STEP_RAN | STEP_TWINNED;
			note_shared_arm(twins, kept);
		}
	}
	pointer_twins_find(&twins->pointers, twins->merges, instance, steps);
	for (uint32_t at = 0; at < steps.count; at++)
		note_named_calls(twins, instance, &steps.items[at],
		                 states[at] & STEP_FOR_NAMESAKE   ? &twins->called_as_other
		                 : states[at] & STEP_FOR_INSTANCE ? &twins->called_as_instance
		                                                  : &twins->called_by_name);
}

bool twins_doubt(const struct twins *twins, uint32_t function)
{
	return (bitmap_has(&twins->called_as_other, function) ||
	        bitmap_has(&twins->called_as_instance, function)) &&
	       !bitmap_has(&twins->called_by_name, function);
}

void twins_init(struct twins *twins, struct merges *merges)
{
	const struct observed *observed = merges->observed;
	struct survival *survival = merges->survival;
	uint32_t count = index_function_count(observed->index);
	*twins = (struct twins){ observed,
		                 survival->map,
		                 survival->instances,
		                 survival,
		                 merges,
		                 bitmap_new(count),
		                 bitmap_new(count),
		                 bitmap_new(count),
		                 bitmap_new(index_copy_count(observed->index)),
		                 bitmap_new(index_call_count(observed->index)) };
	twins->pointers.doubted = &twins->called_as_other;
	note_thunks(twins);
	note_split_parts(twins);
}

void twins_free(struct twins *twins)
{
	bitmap_free(&twins->shared_copies);
	bitmap_free(&twins->shared_calls);
	vec_free(&twins->pointers.merged);
	bitmap_free(&twins->called_by_name);
	bitmap_free(&twins->called_as_other);
	bitmap_free(&twins->called_as_instance);
}
