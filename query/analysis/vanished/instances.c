#include "query/analysis/vanished/instances.h"

#include "db/base/search.h"
#include "db/names/symbol_name.h"
#include "db/tables/index_search.h"
#include "query/analysis/code/call_sites.h"

// A function can have thousands of copies, and the first few show what it is like.
enum { COPIES_SAMPLED = 16 };

typedef VEC(struct child) child_list;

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

static void add_call(struct instances *instances, uint32_t row, uint32_t file, child_list *list)
{
	const struct index *index = instances->index;
	const struct call *call = index_call(index, row);
	const struct line *line = index_line_at(index, call_address(index, row));
	struct child child = { .function = NONE, .copy = NONE, .call = row };
	if (call->callee != NONE)
		child.function = index_body(index, call->callee)->function;
	else if (call->import)
		child.import = name_of_import(instances, call->import);
	if (line && line->file == file) {
		child.line = line->line;
		child.column = line->column;
	}
	VEC_PUSH(list, child);
}

// The first call at or after `offset`. Searching a body's own few is far quicker than searching
// all.
static uint32_t first_call_from(const struct index *index, uint32_t body, uint32_t offset)
{
	struct span own = index_body_code(index, body)->calls;
	uint32_t first = own.first - (own.first != 0);
	uint32_t end = LESSER(own.first + own.count + 1, index_call_count(index));
	if (first >= end || offset <= index_call(index, first)->offset ||
	    offset > index_call(index, end - 1)->offset)
		return item_lower_bound(&index->item, INDEX_CALLS, offset);
	const struct call *calls = index_call_span(index, (struct span){ first, end - first });
	return first + rows_below(&calls->offset, end - first, sizeof *calls, offset);
}

static void add_calls_in(const struct index *index, uint32_t copy, vec_u32 *calls)
{
	struct span span = index_copy_ranges(index, copy);
	const struct code_range *ranges = index_range_span(index, span);
	uint32_t body = index_copy(index, copy)->body;
	for (uint32_t i = 0; i < span.count; i++)
		for (uint32_t row = first_call_from(index, body, ranges[i].offset);
		     row < index_call_count(index) &&
		     index_call(index, row)->offset - ranges[i].offset < ranges[i].size;
		     row++)
			VEC_PUSH(calls, row);
}

// Also gives the calls inside those copies.
static void add_copies(const struct index *index, struct instance instance, uint32_t file,
                       child_list *list, vec_u32 *calls)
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
		add_calls_in(index, row, calls);
	}
}

static int compare_children(const void *left, const void *right)
{
	const struct child *one = left, *other = right;
	return COMPARE(map_key(one->line, one->column), map_key(other->line, other->column));
}

static struct children list_children(struct instances *instances, struct instance instance)
{
	const struct index *index = instances->index;
	uint32_t file = index_function(index, instance_function(index, instance))->file;
	SCOPED(vec_free) child_list list = { 0 };
	SCOPED(vec_free) vec_u32 calls = { 0 };
	SCOPED(vec_free) vec_u32 inner = { 0 };
	add_copies(index, instance, file, &list, &inner);
	if (instance.copy == NONE)
		host_calls(index, body_host(index, instance.host), &calls);
	else
		add_calls_in(index, instance.copy, &calls);
	vec_u32_sort_unique(&calls);
	vec_u32_sort_unique(&inner);
	size_t next = 0;
	VEC_EACH (call, &calls) {
		while (next < inner.count && inner.items[next] < *call)
			next++;
		if (next == inner.count || inner.items[next] != *call)
			add_call(instances, *call, file, &list);
	}
	VEC_SORT(&list, compare_children);
	struct child *items = arena_alloc(&instances->arena, list.count, sizeof *items);
	if (list.count)
		memcpy(items, list.items, list.count * sizeof *items);
	return (struct children){ items, (uint32_t)list.count };
}

struct children instance_children(struct instances *instances, struct instance instance)
{
	const struct index *index = instances->index;
	size_t bodies = index_body_count(index);
	(void)instance_function(index, instance); // checks the row
	if (!instances->known)
		instances->known = xcalloc(bodies + index_copy_count(index), sizeof(uint32_t));
	uint32_t *known =
	        &instances->known[instance.copy == NONE ? instance.host : bodies + instance.copy];
	if (!*known) {
		VEC_PUSH(&instances->lists, list_children(instances, instance));
		*known = (uint32_t)instances->lists.count;
	}
	return instances->lists.items[*known - 1];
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
	if (!instances->samples)
		instances->samples = xcalloc(index_function_count(index), sizeof(struct instance));
	struct instance *sample = &instances->samples[function];
	if (!sample->host && !sample->copy)
		*sample = choose_sample(index, function);
	return *sample;
}

struct children children_near(struct children children, const struct step *step)
{
	if (!children.count)
		return children;
	const void *lines = &children.items->line;
	uint32_t first = rows_below(lines, children.count, sizeof(struct child),
	                            GREATER(LESSER(step->line, step->macro_line), 1U));
	uint32_t end = rows_below(lines, children.count, sizeof(struct child), step->line + 1ULL);
	return (struct children){ children.items + first, end > first ? end - first : 0 };
}

bool child_matches(const struct outline_map *map, const struct child *child,
                   const struct step *step)
{
	if (child->line != step->line && child->line != step->macro_line)
		return false;
	return child->function != NONE ? function_has_name(map, child->function, step->name)
	                               : child->import && child->import == step->name;
}

void instances_init(struct instances *instances, const struct index *index)
{
	*instances = (struct instances){ index };
}

void instances_free(struct instances *instances)
{
	free(instances->known);
	free(instances->samples);
	vec_free(&instances->lists);
	map_free(&instances->import_names);
	arena_free(&instances->arena);
}
