#include "query/analysis/groups/groups.h"

#include "db/base/bitmap.h"
#include "db/tables/index_search.h"
#include "query/analysis/groups/source_graph.h"

const char *referrer_kind_name(enum referrer_kind kind)
{
	static const char *const names[] = { "call",   "inlined", "address", "table",
		                             "source", "export",  "loader",  "unknown" };
	return names[kind];
}

struct grouping {
	const struct function_list *list;
	struct source_graph source;
	uint32_t *group_of; // for each vertex, or NONE
	struct groups *out;
};

static const struct index *index_of(const struct grouping *grouping, uint32_t subject)
{
	return grouping->list->selection->subjects.items[subject].index;
}

// A row that no other row dominates starts a group, and every other vertex is in its dominator's.
static void assign_vertices(struct grouping *grouping, vec_u32 *roots)
{
	struct source_graph *source = &grouping->source;
	source_graph_adopt_unreferenced(source);
	graph_find_dominators(&source->graph, source->outside);
	const uint32_t *dominators = source->graph.dominators.items;
	SCOPED(bitmap_free) struct bitmap done = bitmap_new(source->graph.node_count);
	SCOPED(vec_free) vec_u32 path = { 0 };
	bitmap_add(&done, source->outside);
	grouping->group_of[source->outside] = NONE;
	for (uint32_t start = 0; start < source->graph.node_count; start++) {
		for (uint32_t vertex = start; !bitmap_has(&done, vertex);
		     vertex = dominators[vertex])
			VEC_PUSH(&path, vertex);
		while (path.count) {
			uint32_t vertex = path.items[--path.count];
			uint32_t group = grouping->group_of[dominators[vertex]];
			if (group == NONE && vertex < source->outside) {
				group = (uint32_t)roots->count;
				VEC_PUSH(roots, vertex);
			}
			grouping->group_of[vertex] = group;
			bitmap_add(&done, vertex);
		}
	}
}

static void extend(struct span *span, size_t row)
{
	span->first = span->count++ ? span->first : (uint32_t)row;
}

static void list_rows(struct grouping *grouping, const vec_u32 *roots)
{
	struct groups *out = grouping->out;
	SCOPED(vec_free) vec_u64 keys = { 0 };
	for (uint32_t row = 0; row < grouping->source.outside; row++) {
		uint32_t group = grouping->group_of[row];
		VEC_PUSH(&keys, map_key(group, roots->items[group] == row ? 0 : row + 1));
	}
	vec_u64_sort_unique(&keys);
	VEC_EACH (key, &keys) {
		uint32_t group = (uint32_t)(*key >> 32), row = (uint32_t)*key;
		extend(&out->groups.items[group].rows, out->rows.count);
		VEC_PUSH(&out->rows, row ? row - 1 : roots->items[group]);
	}
}

static void list_objects(struct grouping *grouping)
{
	const struct reference_graph *references = grouping->source.references;
	struct groups *out = grouping->out;
	SCOPED(vec_free) vec_u64 keys = { 0 };
	VEC_EACH (part, &references->parts)
		for (uint32_t row = 0; row < index_data_object_count(part->index); row++) {
			uint32_t number = part->first_node[NODE_DATA] + row;
			uint32_t group = grouping->group_of[grouping->source.vertices[number]];
			if (group != NONE && index_data_object(part->index, row)->symbol)
				VEC_PUSH(&keys, map_key(group, number));
		}
	vec_u64_sort_unique(&keys);
	VEC_EACH (key, &keys) {
		struct graph_node node = graph_node(references, (uint32_t)*key);
		extend(&out->groups.items[*key >> 32].objects, out->objects.count);
		VEC_PUSH(&out->objects, (struct group_object){ node.subject, node.row });
	}
}

// What comes into a group from outside can only lead to its root.
static void list_referrers(struct grouping *grouping)
{
	struct source_graph *source = &grouping->source;
	size_t count = 0;
	VEC_EACH (use, &source->uses)
		if (grouping->group_of[use->edge.from] != grouping->group_of[use->edge.to])
			source->uses.items[count++] = *use;
	source->uses.count = count;
	source_graph_settle_uses(source);
	struct groups *out = grouping->out;
	VEC_EACH (use, &source->uses) {
		extend(&out->groups.items[grouping->group_of[use->edge.to]].referrers,
		       out->referrers.count);
		VEC_PUSH(&out->referrers, use->referrer);
	}
}

static uint64_t copy_size(const struct index *index, uint32_t copy)
{
	struct span ranges = index_copy_ranges(index, copy);
	uint64_t size = 0;
	for (uint32_t i = 0; i < ranges.count; i++)
		size += index_range(index, ranges.first + i)->size;
	return size;
}

// A copy adds nothing inside code of its own group. Shared code stays for the other functions.
static void measure_body(const struct grouping *grouping, uint32_t subject, const struct body *body,
                         uint64_t *sizes)
{
	const struct index *index = index_of(grouping, subject);
	if (body->flags & BODY_FOLDED)
		return;
	uint32_t vertex = function_vertex(&grouping->source, subject, body->function);
	sizes[vertex] += body->size;
	SCOPED(vec_free) vec_u32 around = { 0 };
	VEC_PUSH(&around, grouping->group_of[vertex]);
	for (uint32_t row = body->copies.first; row < body->copies.first + body->copies.count;
	     row++) {
		const struct inline_copy *copy = index_copy(index, row);
		vertex = function_vertex(&grouping->source, subject, copy->function);
		uint32_t group = grouping->group_of[vertex];
		around.count = LESSER(around.count, GREATER(copy->depth, 1));
		if (group != NONE && group != VEC_LAST(&around))
			sizes[vertex] += copy_size(index, row);
		VEC_PUSH(&around, group);
	}
}

// As in a list, a function of several binaries counts in the one where it is largest.
static void measure_code(const struct grouping *grouping)
{
	uint32_t count = grouping->source.graph.node_count;
	SCOPED(free_pointer) uint64_t *largest = xcalloc(count, sizeof *largest);
	for (uint32_t subject = 0; subject < grouping->list->selection->subjects.count; subject++) {
		const struct index *index = index_of(grouping, subject);
		SCOPED(free_pointer) uint64_t *sizes = xcalloc(count, sizeof *sizes);
		for (uint32_t body = 0; body < index_body_count(index); body++)
			measure_body(grouping, subject, index_body(index, body), sizes);
		for (uint32_t vertex = 0; vertex < count; vertex++)
			largest[vertex] = GREATER(largest[vertex], sizes[vertex]);
	}
	for (uint32_t vertex = 0; vertex < count; vertex++)
		if (grouping->group_of[vertex] != NONE)
			grouping->out->groups.items[grouping->group_of[vertex]].size +=
			        largest[vertex];
}

// Instances of a template share their lines, and a lambda lies within its function's. A list is in
// order of file and line.
static void count_lines(const struct grouping *grouping)
{
	const struct function_list *list = grouping->list;
	SCOPED(free_pointer) struct counted {
		const char *path;
		uint32_t up_to;
	} *counted = xcalloc(grouping->out->groups.count, sizeof *counted);
	for (uint32_t row = 0; row < list->functions.count; row++) {
		struct member member =
		        list->members.items[list->functions.items[row].members.first];
		const struct index *index = index_of(grouping, member.subject);
		const char *path =
		        index_file_path(index, index_function(index, member.function)->file);
		struct line_span lines = grouping->out->definitions[row];
		if (!lines.last)
			continue;
		struct counted *so_far = &counted[grouping->group_of[row]];
		if (!so_far->path || strcmp(so_far->path, path) != 0)
			*so_far = (struct counted){ path };
		uint32_t before = GREATER(lines.first - 1, so_far->up_to);
		so_far->up_to = GREATER(lines.last, before);
		grouping->out->groups.items[grouping->group_of[row]].lines +=
		        so_far->up_to - before;
	}
}

static int compare_groups(const void *left, const void *right)
{
	const struct group *one = left, *other = right;
	return one->size != other->size ? COMPARE(other->size, one->size)
	                                : COMPARE(one->rows.first, other->rows.first);
}

void groups_find(const struct function_list *list, struct groups *groups)
{
	const struct reach_map *reach = function_list_find_reach(list);
	struct grouping grouping = { list, .out = groups };
	source_graph_build(list, &reach->graph, true, &grouping.source);
	grouping.group_of = xcalloc(grouping.source.graph.node_count, sizeof *grouping.group_of);
	SCOPED(vec_free) vec_u32 roots = { 0 };
	assign_vertices(&grouping, &roots);
	VEC_EACH (root, &roots)
		VEC_PUSH(&groups->groups,
		         (struct group){
		                 .reach = reach_of_row(list, &list->functions.items[*root]) });
	list_rows(&grouping, &roots);
	list_objects(&grouping);
	list_referrers(&grouping);
	measure_code(&grouping);
	groups->definitions = definition_lines_find(&grouping.source, grouping.group_of);
	count_lines(&grouping);
	VEC_SORT(&groups->groups, compare_groups);
	free(grouping.group_of);
	source_graph_free(&grouping.source);
}

void groups_free(struct groups *groups)
{
	vec_free(&groups->groups);
	vec_free(&groups->rows);
	free(groups->definitions);
	vec_free(&groups->objects);
	vec_free(&groups->referrers);
}

void referrer_add_name(const struct selection *selection, const struct referrer *referrer,
                       struct text *out)
{
	const struct index *index = selection->subjects.items[referrer->subject].index;
	if (referrer->function != NONE)
		index_add_function_name(index, referrer->function, out);
	else if (referrer->object != NONE)
		data_object_add_slot(index, referrer->object, referrer->offset, out);
}
