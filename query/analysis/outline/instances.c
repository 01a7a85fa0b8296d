#include "query/analysis/outline/instances.h"

#include "db/base/search.h"
#include "db/names/symbol_name.h"
#include "db/tables/index_search.h"
#include "query/analysis/code/call_sites.h"
#include "query/analysis/code/units.h"
#include "query/analysis/outline/held_addresses.h"

// A function can have thousands of copies, and the first few show what it is like.
enum { COPIES_SAMPLED = 16 };

struct kept_children {
	uint32_t count;
	struct child items[];
};

uint32_t instance_function(const struct index *index, struct instance instance)
{
	return instance.copy != NONE ? index_copy(index, instance.copy)->function
	                             : index_body(index, instance.host)->function;
}

static uint32_t name_of_import(struct instances *instances, uint32_t symbol)
{
	uint32_t hash = map_get(&instances->import_names, symbol);
	if (hash != NONE)
		return hash;
	SCOPED(text_free) struct text name = { 0 };
	symbol_add_demangled(&name, index_string(instances->index, symbol));
	hash = LESSER(name_short_hash(text_string(&name)), NONE - 1);
	map_put(&instances->import_names, symbol, hash);
	return hash;
}

struct child child_of_call(struct instances *instances, uint32_t row)
{
	const struct index *index = instances->index;
	const struct call *call = index_call(index, row);
	struct child child = { .function = NONE, .copy = NONE, .call = row };
	if (call->callee != NONE)
		child.function = index_body(index, call->callee)->function;
	else if (call->import)
		child.import = name_of_import(instances, call->import);
	return child;
}

// Calls and lines are both in order, so one pass over a body serves all its calls.
static void find_lines_of_calls(struct instances *instances, uint32_t body)
{
	const struct index *index = instances->index;
	struct span span = index_body_code(index, body)->calls;
	const struct call *calls = index_call_span(index, span);
	if (!span.count)
		return;
	uint32_t first = item_lower_bound(&index->item, INDEX_LINES, calls->offset + 1ULL);
	uint32_t end =
	        item_lower_bound(&index->item, INDEX_LINES, calls[span.count - 1].offset + 1ULL);
	const struct line *lines = index_line_span(index, (struct span){ first, end - first });
	for (uint32_t i = 0, row = first; i < span.count; i++) {
		while (row < end && lines[row - first].offset <= calls[i].offset)
			row++;
		atomic_store_explicit(&instances->lines_after[span.first + i], row + 1,
		                      memory_order_relaxed);
	}
}

const struct line *line_of_call(struct instances *instances, uint32_t call)
{
	uint32_t body = index_call(instances->index, call)->caller;
	_Atomic uint32_t *known = &instances->lines_after[call];
	if (!atomic_load_explicit(known, memory_order_relaxed))
		find_lines_of_calls(instances, body);
	uint32_t count = atomic_load_explicit(known, memory_order_relaxed);
	const struct line *line = count < 2 ? NULL : index_line(instances->index, count - 2);
	return line && !(line->flags & LINE_END) ? line : NULL;
}

static void add_call(struct instances *instances, uint32_t row, uint32_t file, child_list *list)
{
	const struct line *line = line_of_call(instances, row);
	struct child child = child_of_call(instances, row);
	if (line && line->file == file) {
		child.line = line->line;
		child.column = line->column;
	}
	VEC_PUSH(list, child);
}

static void add_copies(const struct index *index, struct instance instance, uint32_t file,
                       child_list *list)
{
	struct span span = index_body(index, instance.host)->copies;
	uint32_t first = instance.copy == NONE ? span.first : instance.copy + 1;
	uint32_t depth = instance.copy == NONE ? 0 : index_copy(index, instance.copy)->depth;
	for (uint32_t row = first; row < span.first + span.count; row++) {
		const struct inline_copy *copy = index_copy(index, row);
		if (copy->depth <= depth)
			break;
		if (copy->depth > depth + 1)
			continue;
		const struct call_site *site = index_call_site(index, row);
		VEC_PUSH(list, (struct child){ copy->function, 0, row, NONE,
		                               site->file == file ? site->line : 0, site->column });
	}
}

static int compare_children(const void *left, const void *right)
{
	const struct child *one = left, *other = right;
	return COMPARE(map_key(one->line, one->column), map_key(other->line, other->column));
}

static struct children children_in(const struct kept_children *kept)
{
	return (struct children){ kept->items, kept->count };
}

static const struct kept_children *known_at(const struct instances *instances, size_t slot)
{
	return atomic_load_explicit(&instances->known[slot], memory_order_acquire);
}

static struct children keep_children(struct instances *instances, child_list *list, size_t slot)
{
	static const struct kept_children none;
	const struct kept_children *kept = &none;
	if (list->count) {
		VEC_SORT(list, compare_children);
		size_t size = list->count * sizeof *list->items;
		struct kept_children *fresh =
		        arena_alloc(&instances->arena, 1, sizeof *fresh + size);
		fresh->count = (uint32_t)list->count;
		memcpy(fresh->items, list->items, size);
		kept = fresh;
	}
	atomic_store_explicit(&instances->known[slot], kept, memory_order_release);
	return children_in(kept);
}

static void move_to_names(struct instances *instances, struct instance instance)
{
	const struct outline_map *map = instances->statements.steps->map;
	uint32_t row = map->definition_of[instance_function(map->index, instance)];
	if (row == NONE ||
	    !unit_is_from_gcc(map->index, index_body(map->index, instance.host)->unit))
		return;
	struct span span = long_statements_find(&instances->statements, row);
	const struct spread_call *calls = instances->statements.calls.items + span.first;
	VEC_EACH (child, &instances->found)
		for (uint32_t at =
		             rows_below(&calls->last_line, span.count, sizeof *calls, child->line);
		     at < span.count && calls[at].first_line <= child->line; at++)
			if (child_matches(map, child,
			                  &(struct step){ calls[at].name, .line = child->line }))
				child->line = calls[at].line;
}

static void find_children(struct instances *instances, struct instance instance)
{
	const struct index *index = instances->index;
	uint32_t file = index_function(index, instance_function(index, instance))->file;
	vec_u32 *calls = &instances->calls, *inner = &instances->inner_calls;
	instances->found.count = calls->count = inner->count = 0;
	add_copies(index, instance, file, &instances->found);
	if (instance.copy == NONE)
		host_calls(index, body_host(index, instance.host), calls);
	else
		copy_calls(index, instance.copy, calls);
	for (size_t i = 0; calls->count && i < instances->found.count; i++)
		copy_calls(index, instances->found.items[i].copy, inner);
	vec_u32_sort_unique(calls);
	vec_u32_sort_unique(inner);
	size_t next = 0;
	VEC_EACH (call, calls) {
		while (next < inner->count && inner->items[next] < *call)
			next++;
		if (next == inner->count || inner->items[next] != *call)
			add_call(instances, *call, file, &instances->found);
	}
	if (instances->found.count)
		move_to_names(instances, instance);
}

struct children instance_children(struct instances *instances, struct instance instance)
{
	const struct index *index = instances->index;
	(void)instance_function(index, instance); // checks the row
	size_t slot = instance.copy == NONE ? instance.host
	                                    : (size_t)index_body_count(index) + instance.copy;
	const struct kept_children *kept = known_at(instances, slot);
	if (kept)
		return children_in(kept);
	find_children(instances, instance);
	return keep_children(instances, &instances->found, slot);
}

static void add_new_children(struct children children, struct map *seen, child_list *list)
{
	for (const struct child *child = children.items; child < children.items + children.count;
	     child++) {
		uint64_t key = hash_combine(
		        map_key(child->line, child->column << 1 | (child->call == NONE)),
		        map_key(child->function, child->import));
		uint32_t fresh = (uint32_t)list->count;
		if (child->line && map_intern(seen, key, fresh) == fresh)
			VEC_PUSH(list, *child);
	}
}

static size_t first_function_slot(const struct index *index)
{
	return (size_t)index_body_count(index) + index_copy_count(index);
}

struct children function_children(struct instances *instances, uint32_t row)
{
	const struct index *index = instances->index;
	const struct function *function = index_function(index, row);
	size_t slot = first_function_slot(index) + row;
	const struct kept_children *kept = known_at(instances, slot);
	if (kept)
		return children_in(kept);
	child_list *list = &instances->merged;
	list->count = 0;
	SCOPED(map_free) struct map seen = { 0 };
	for (uint32_t i = 0; i < function->bodies.count; i++) {
		uint32_t body = *index_function_body(index, function->bodies.first + i);
		// The calls of folded code may be those of another function.
		if (index_body(index, body)->owner == body &&
		    !(index_body(index, body)->flags & (BODY_FOLDED | BODY_MERGED)))
			add_new_children(
			        instance_children(instances, (struct instance){ body, NONE }),
			        &seen, list);
	}
	for (uint32_t i = 0; i < LESSER(function->copies.count, COPIES_SAMPLED); i++) {
		uint32_t copy = *index_function_copy(index, function->copies.first + i);
		add_new_children(
		        instance_children(instances,
		                          (struct instance){ index_copy(index, copy)->body, copy }),
		        &seen, list);
	}
	return keep_children(instances, list, slot);
}

static void add_stores(struct instances *instances, const struct function *function,
                       struct code_range range)
{
	const struct index *index = instances->index;
	for (uint32_t row = item_lower_bound(&index->item, INDEX_STORES, range.offset);
	     row < index_store_count(index) && *index_store(index, row) - range.offset < range.size;
	     row++) {
		uint32_t offset = *index_store(index, row);
		const struct line *line =
		        index_line_at(index, index_facts(index)->code_base + offset);
		if (line && line->file == function->file)
			VEC_PUSH(&instances->stores, (struct child){ NONE, offset, NONE, NONE,
			                                             line->line, line->column });
	}
}

// Those of its copies are among them, but stand on lines of their own.
struct children instance_stores(struct instances *instances, struct instance instance)
{
	const struct index *index = instances->index;
	const struct function *function = index_function(index, instance_function(index, instance));
	instances->stores.count = 0;
	if (instance.copy == NONE) {
		SCOPED(vec_free) vec_u32 parts = { 0 };
		host_parts(index, body_host(index, instance.host), &parts);
		VEC_EACH (part, &parts) {
			const struct body *body = index_body(index, *part);
			add_stores(instances, function,
			           (struct code_range){ (uint32_t)(body->address -
			                                           index_facts(index)->code_base),
			                                body->size });
		}
	} else {
		struct span ranges = index_copy_ranges(index, instance.copy);
		for (uint32_t i = 0; i < ranges.count; i++)
			add_stores(instances, function, *index_range(index, ranges.first + i));
	}
	VEC_SORT(&instances->stores, compare_children);
	return (struct children){ instances->stores.items, (uint32_t)instances->stores.count };
}

bool instance_refers_to(struct instances *instances, struct instance instance,
                        const struct step *step)
{
	const struct index *index = instances->index;
	uint32_t bodies = index_body_count(index);
	struct span span = index_xrefs_of(index, instance.host);
	for (uint32_t row = span.first; row < span.first + span.count; row++) {
		const struct xref *xref = index_xref(index, row);
		if (xref->target == NONE || xref->target < bodies ||
		    (instance.copy != NONE &&
		     !index_copy_holds(index, instance.copy, xref->offset)))
			continue;
		const struct line *line =
		        index_line_at(index, index_facts(index)->code_base + xref->offset);
		if (line && line->line == step->macro_line &&
		    name_of_node(index, xref->target) == step->name)
			return true;
	}
	return false;
}

static struct instance choose_sample(const struct index *index, uint32_t function)
{
	const struct function *row = index_function(index, function);
	if (row->bodies.count) {
		uint32_t body = *index_function_body(index, row->bodies.first);
		if (!(index_body(index, body)->flags & (BODY_CLONE | BODY_COLD)) ||
		    !row->copies.count)
			return (struct instance){ index_body(index, body)->owner, NONE };
	}
	struct instance best = { NONE, NONE };
	uint64_t most = 0;
	for (uint32_t i = 0; i < LESSER(row->copies.count, COPIES_SAMPLED); i++) {
		uint32_t copy = *index_function_copy(index, row->copies.first + i);
		struct span ranges = index_copy_ranges(index, copy);
		uint64_t size = 0;
		for (uint32_t range = 0; range < ranges.count; range++)
			size += index_range(index, ranges.first + range)->size;
		if (size > most)
			best = (struct instance){ index_copy(index, copy)->body, copy };
		most = GREATER(most, size);
	}
	return best;
}

struct instance instance_sample(struct instances *instances, uint32_t function)
{
	const struct index *index = instances->index;
	(void)index_function(index, function); // checks the row
	uint64_t known = atomic_load_explicit(&instances->samples[function], memory_order_relaxed);
	if (known)
		return (struct instance){ (uint32_t)(known >> 32) - 1, (uint32_t)known };
	struct instance sample = choose_sample(index, function);
	atomic_store_explicit(&instances->samples[function], map_key(sample.host + 1, sample.copy),
	                      memory_order_relaxed);
	return sample;
}

struct children children_near(struct children children, const struct step *step)
{
	enum { MOST_TO_SCAN = 8 };
	if (!children.count)
		return children;
	uint32_t line = GREATER(LESSER(step->line, step->macro_line), 1U);
	const struct child *first = children.items, *end = first + children.count;
	if (children.count > MOST_TO_SCAN)
		first += rows_below(&first->line, children.count, sizeof *first, line);
	while (first < end && first->line < line)
		first++;
	const struct child *last = first;
	while (last < end && last - first < MOST_TO_SCAN && last->line <= step->line)
		last++;
	if (last - first == MOST_TO_SCAN && last < end)
		last += rows_below(&last->line, (uint32_t)(end - last), sizeof *last,
		                   step->line + 1ULL);
	return (struct children){ first, (uint32_t)(last - first) };
}

bool child_matches(const struct outline_map *map, const struct child *child,
                   const struct step *step)
{
	if (child->line != step->line && child->line != step->macro_line)
		return false;
	if (step->calls_closure)
		return child->function != NONE &&
		       function_is_closure_named(map, child->function, step->name);
	if (child->function == NONE)
		return child->import && child->import == step->name;
	return function_has_name(map, child->function, step->name) ||
	       (step->name != NONE && map_get(&map->renamed, child->function) == step->name);
}

bool children_show_step(const struct outline_map *map, struct children children,
                        const struct step *step)
{
	unsigned places = 0;
	const struct child *last = NULL;
	children = children_near(children, step);
	for (const struct child *child = children.items; child < children.items + children.count;
	     child++)
		if (child_matches(map, child, step)) {
			places +=
			        !last || last->column != child->column || last->line != child->line;
			last = child;
		}
	return places && places >= step->repeats;
}

void instances_init(struct instances *instances, struct step_cache *steps)
{
	const struct index *index = steps->map->index;
	*instances = (struct instances){
		index,
		xcalloc(first_function_slot(index) + index_function_count(index),
		        sizeof *instances->known),
		xcalloc(index_function_count(index), sizeof *instances->samples),
		xcalloc(index_call_count(index), sizeof *instances->lines_after),
		xcalloc(index_function_count(index), sizeof *instances->guests)
	};
	long_statements_init(&instances->statements, steps);
}

void instances_init_helper(struct instances *helper, struct step_cache *steps,
                           const struct instances *owner)
{
	*helper = (struct instances){ owner->index,       owner->known,  owner->samples,
		                      owner->lines_after, owner->guests, true };
	long_statements_init(&helper->statements, steps);
}

void instances_free(struct instances *instances)
{
	if (!instances->is_helper) {
		free((void *)instances->known);
		free((void *)instances->samples);
		free((void *)instances->lines_after);
		free((void *)instances->guests);
	}
	map_free(&instances->import_names);
	vec_free(&instances->stores);
	vec_free(&instances->found);
	vec_free(&instances->merged);
	vec_free(&instances->calls);
	vec_free(&instances->inner_calls);
	long_statements_free(&instances->statements);
	arena_free(&instances->arena);
}
