#include "query/analysis/groups/source_graph.h"

#include "db/base/bitmap.h"
#include "db/base/search.h"
#include "db/tables/index_search.h"
#include "query/analysis/code/call_sites.h"
#include "query/analysis/groups/source_uses.h"

static bool goes_with_its_users(const struct function_list *list, uint32_t subject, uint32_t row)
{
	const struct function *function =
	        index_function(list->selection->subjects.items[subject].index, row);
	return function->flags & (FUNCTION_TOOLCHAIN | FUNCTION_ARTIFICIAL) &&
	       list->verdicts[subject].functions[row].status != STATUS_RAN;
}

static void number_vertices(struct source_graph *source)
{
	const struct function_list *list = source->list;
	const struct reference_graph *references = source->references;
	source->vertices = xcalloc(references->first_symbol, sizeof *source->vertices);
	uint32_t next = source->outside + 1;
	for (uint32_t number = 0; number < references->first_symbol; number++) {
		struct graph_node node = graph_node(references, number);
		bool goes = node.kind == NODE_DATA ||
		            (node.kind == NODE_FUNCTION &&
		             goes_with_its_users(list, node.subject, node.row));
		source->vertices[number] = goes ? next++ : source->outside;
	}
	source->graph.node_count = next;
	for (uint32_t row = 0; row < source->outside; row++) {
		struct span members = list->functions.items[row].members;
		for (uint32_t i = 0; i < members.count; i++) {
			struct member member = list->members.items[members.first + i];
			source->vertices[graph_number(references, NODE_FUNCTION, member.subject,
			                              member.function)] = row;
		}
	}
}

void source_graph_add_edge(struct source_graph *source, struct row_use use, uint32_t to)
{
	use.edge.to = to;
	if (to == source->outside || to == use.edge.from)
		return;
	VEC_PUSH(&source->graph.edges, use.edge);
	if (to < source->outside)
		VEC_PUSH(&source->uses, use);
}

static void add_edges_to_definition(struct source_graph *source, struct row_use use,
                                    uint32_t number)
{
	struct graph_node node = graph_node(source->references, number);
	if (node.kind != NODE_BODY) {
		source_graph_add_edge(source, use, source->vertices[number]);
		return;
	}
	const struct index *index = source->references->parts.items[node.subject].index;
	struct span folded = index_folded_bodies(index, node.row);
	for (uint32_t body = folded.first; body < folded.first + folded.count; body++)
		source_graph_add_edge(
		        source, use,
		        function_vertex(source, node.subject, index_body(index, body)->function));
}

static void add_edges_to(struct source_graph *source, struct row_use use, uint32_t number)
{
	if (number < source->references->first_symbol) {
		add_edges_to_definition(source, use, number);
		return;
	}
	SCOPED(vec_free) reference_list definitions = { 0 };
	graph_references(source->references, number, &definitions);
	VEC_EACH (definition, &definitions)
		add_edges_to_definition(source, use, definition->to);
}

static struct row_use use_in(const struct source_graph *source, uint32_t subject, uint32_t function,
                             enum referrer_kind kind)
{
	return (struct row_use){ { function_vertex(source, subject, function) },
		                 { kind, subject, function, NONE },
		                 NONE };
}

// An instruction that refers to something.
struct referring_code {
	uint32_t offset;
	uint32_t function; // the innermost there
	struct reference reference;
};

typedef VEC(struct referring_code) referring_list;

// In preorder, an inner copy comes after the outer one, and so overwrites it.
static void find_innermost(const struct index *index, struct span copies, referring_list *sites)
{
	for (uint32_t copy = copies.first; sites->count && copy < copies.first + copies.count;
	     copy++) {
		struct span span = index_copy_ranges(index, copy);
		const struct code_range *ranges = index_range_span(index, span);
		for (const struct code_range *range = ranges; span.count--; range++)
			for (uint32_t i = rows_below(sites->items, (uint32_t)sites->count,
			                             sizeof *sites->items, range->offset);
			     i < sites->count &&
			     sites->items[i].offset - range->offset < range->size;
			     i++)
				sites->items[i].function = index_copy(index, copy)->function;
	}
}

static void add_inlined_calls(struct source_graph *source, uint32_t subject,
                              const struct body *body)
{
	const struct index *index = source->references->parts.items[subject].index;
	SCOPED(vec_free) vec_u32 callers = { 0 };
	VEC_PUSH(&callers, body->function);
	for (uint32_t row = body->copies.first; row < body->copies.first + body->copies.count;
	     row++) {
		const struct inline_copy *copy = index_copy(index, row);
		callers.count = LESSER(callers.count, GREATER(copy->depth, 1));
		struct row_use use = use_in(source, subject, VEC_LAST(&callers), REFERRER_INLINED);
		uint32_t to = function_vertex(source, subject, copy->function);
		if (to < source->outside)
			use.referrer.place = *index_call_site(index, row);
		source_graph_add_edge(source, use, to);
		VEC_PUSH(&callers, copy->function);
	}
}

static void add_body(struct source_graph *source, uint32_t subject, uint32_t row,
                     const reference_list *references)
{
	const struct index *index = source->references->parts.items[subject].index;
	const struct body *body = index_body(index, row);
	SCOPED(vec_free) referring_list sites = { 0 };
	VEC_EACH (reference, references)
		if (reference->kind == REFERENCE_CALL || reference->kind == REFERENCE_ADDRESS)
			VEC_PUSH(&sites, (struct referring_code){ reference->place, body->function,
			                                          *reference });
	VEC_SORT(&sites, compare_u32);
	find_innermost(index, body->copies, &sites);
	VEC_EACH (site, &sites) {
		struct row_use use =
		        use_in(source, subject, site->function,
		               site->reference.doubt                    ? REFERRER_UNKNOWN
		               : site->reference.kind == REFERENCE_CALL ? REFERRER_CALL
		                                                        : REFERRER_ADDRESS);
		use.offset = site->offset;
		add_edges_to(source, use, site->reference.to);
	}
	add_inlined_calls(source, subject, body);
}

static void add_object(struct source_graph *source, uint32_t number, struct graph_node node,
                       const reference_list *references)
{
	VEC_EACH (reference, references)
		if (reference->kind == REFERENCE_ADDRESS)
			add_edges_to(source,
			             (struct row_use){
			                     { source->vertices[number] },
			                     { reference->doubt ? REFERRER_UNKNOWN : REFERRER_TABLE,
			                       node.subject, NONE, node.row, reference->place },
			                     NONE },
			             reference->to);
}

static void add_references(struct source_graph *source)
{
	SCOPED(vec_free) reference_list references = { 0 };
	for (uint32_t number = 0; number < source->references->first_symbol; number++) {
		struct graph_node node = graph_node(source->references, number);
		const struct index *index = source->references->parts.items[node.subject].index;
		if (node.kind == NODE_DATA) {
			graph_references(source->references, number, &references);
			add_object(source, number, node, &references);
		} else if (node.kind == NODE_BODY &&
		           index_body(index, node.row)->owner == node.row) {
			graph_references(source->references,
			                 number - node.row + body_host(index, node.row),
			                 &references);
			add_body(source, node.subject, node.row, &references);
		}
	}
}

static void add_roots(struct source_graph *source)
{
	static const enum referrer_kind kinds[] = { [ROOT_ENTRY] = REFERRER_LOADER,
		                                    [ROOT_EXPORT] = REFERRER_EXPORT,
		                                    [ROOT_DOUBTFUL] = REFERRER_UNKNOWN };
	SCOPED(vec_free) root_list roots = { 0 };
	graph_roots(source->references, &roots);
	struct row_use use = { { source->outside }, { .function = NONE, .object = NONE }, NONE };
	VEC_EACH (root, &roots) {
		use.referrer.kind = kinds[root->kind];
		use.referrer.subject = graph_node(source->references, root->node).subject;
		use.referrer.subject = use.referrer.subject == NONE ? 0 : use.referrer.subject;
		add_edges_to(source, use, root->node);
	}
	// Where the index does not show all the ways to a function, it goes with no other.
	use.referrer.kind = REFERRER_UNKNOWN;
	for (uint32_t number = 0; number < source->references->first_symbol; number++) {
		struct graph_node node = graph_node(source->references, number);
		const struct graph_part *part = &source->references->parts.items[node.subject];
		use.referrer.subject = node.subject;
		if (node.kind == NODE_FUNCTION &&
		    (!part->readable ||
		     index_function(part->index, node.row)->flags & FUNCTION_COPIES_UNKNOWN))
			source_graph_add_edge(source, use, source->vertices[number]);
	}
}

// A depth-first search over edges that are sorted as map_key(from, to).
struct walk {
	vec_u64 edges;
	uint32_t *first_edge; // for each vertex, and one more
	struct bitmap visited;
	vec_u32 finished;
};

struct step {
	uint32_t vertex, edge;
};

static void walk_from(struct walk *walk, uint32_t start)
{
	SCOPED(vec_free) VEC(struct step) path = { 0 };
	bitmap_add(&walk->visited, start);
	VEC_PUSH(&path, (struct step){ start, walk->first_edge[start] });
	while (path.count) {
		struct step *last = &VEC_LAST(&path);
		if (last->edge == walk->first_edge[last->vertex + 1]) {
			VEC_PUSH(&walk->finished, path.items[--path.count].vertex);
			continue;
		}
		uint32_t next = (uint32_t)walk->edges.items[last->edge++];
		if (!bitmap_has(&walk->visited, next)) {
			bitmap_add(&walk->visited, next);
			VEC_PUSH(&path, (struct step){ next, walk->first_edge[next] });
		}
	}
}

// Of the vertices not yet reached, the one that a search finished last has no referrer outside its
// own cycle.
void source_graph_adopt_unreferenced(struct source_graph *source)
{
	uint32_t count = source->graph.node_count;
	struct walk walk = { .first_edge = xcalloc(count + 1, sizeof *walk.first_edge),
		             .visited = bitmap_new(count) };
	VEC_EACH (edge, &source->graph.edges)
		VEC_PUSH(&walk.edges, map_key(edge->from, edge->to));
	vec_u64_sort_unique(&walk.edges);
	for (uint32_t vertex = 0, edge = 0; vertex <= count; vertex++) {
		while (edge < walk.edges.count && walk.edges.items[edge] >> 32 < vertex)
			edge++;
		walk.first_edge[vertex] = edge;
	}
	for (uint32_t vertex = 0; vertex < count; vertex++)
		if (!bitmap_has(&walk.visited, vertex))
			walk_from(&walk, vertex);
	bitmap_free(&walk.visited);
	walk.visited = bitmap_new(count);
	walk_from(&walk, source->outside);
	for (uint32_t i = count; i--;) {
		uint32_t vertex = walk.finished.items[i];
		if (bitmap_has(&walk.visited, vertex))
			continue;
		VEC_PUSH(&source->graph.edges, (struct edge){ source->outside, vertex });
		walk_from(&walk, vertex);
	}
	vec_free(&walk.edges);
	free(walk.first_edge);
	bitmap_free(&walk.visited);
	vec_free(&walk.finished);
}

void source_graph_build(const struct function_list *list, const struct reference_graph *references,
                        bool with_mentions, struct source_graph *source)
{
	*source = (struct source_graph){ list, references, (uint32_t)list->functions.count };
	number_vertices(source);
	add_references(source);
	for (uint32_t subject = 0; with_mentions && subject < references->parts.count; subject++)
		source_uses_add(source, subject);
	add_roots(source);
}

static int compare_uses(const void *left, const void *right)
{
	const struct row_use *first = left, *second = right;
	const struct referrer *one = &first->referrer, *other = &second->referrer;
	const uint32_t pairs[][2] = {
		{ first->edge.to, second->edge.to },    { one->kind, other->kind },
		{ one->subject, other->subject },       { one->place.file, other->place.file },
		{ one->place.line, other->place.line }, { one->function, other->function },
		{ one->object, other->object },         { one->offset, other->offset },
	};
	for (size_t i = 0; i < COUNT_OF(pairs); i++)
		if (pairs[i][0] != pairs[i][1])
			return COMPARE(pairs[i][0], pairs[i][1]);
	return 0;
}

// A program has hundreds of thousands, so they are first dealt out to their rows.
static void sort_uses(struct source_graph *source)
{
	SCOPED(free_pointer) size_t *next = xcalloc(source->outside + 1, sizeof *next);
	VEC_EACH (use, &source->uses)
		next[use->edge.to + 1]++;
	for (uint32_t row = 0; row < source->outside; row++)
		next[row + 1] += next[row];
	struct row_use *dealt = xmalloc_array(source->uses.count, sizeof *dealt);
	VEC_EACH (use, &source->uses)
		dealt[next[use->edge.to]++] = *use;
	for (size_t row = 0, first = 0; row < source->outside; first = next[row++])
		sort_items(dealt + first, next[row] - first, sizeof *dealt, compare_uses);
	free(source->uses.items);
	source->uses.items = dealt;
	source->uses.capacity = source->uses.count;
}

// A library's source is often compiled into each of its tests, and is still one place to edit.
static bool repeats_other_binary(const struct source_graph *source, const struct row_use *use,
                                 struct map *subjects)
{
	const struct referrer *referrer = &use->referrer;
	if (source->references->parts.count < 2 || !referrer->place.line)
		return false;
	uint64_t file = identity_of_file(&source->list->selection->identities,
	                                 source->references->parts.items[referrer->subject].index,
	                                 referrer->place.file);
	uint64_t key = hash_combine(hash_combine(file, referrer->kind),
	                            map_key(use->edge.to, referrer->place.line));
	return map_intern(subjects, key, referrer->subject) != referrer->subject;
}

void source_graph_settle_uses(struct source_graph *source)
{
	VEC_EACH (use, &source->uses) {
		const struct index *index =
		        source->references->parts.items[use->referrer.subject].index;
		const struct line *line =
		        use->offset == NONE
		                ? NULL
		                : index_line_at(index, index_facts(index)->code_base + use->offset);
		if (line)
			use->referrer.place =
			        (struct call_site){ line->file, line->line, line->column };
	}
	source_uses_merge(source);
	sort_uses(source);
	size_t count = 0;
	SCOPED(map_free) struct map subjects = { 0 }; // the first to have each place
	VEC_EACH (use, &source->uses)
		if ((!count || compare_uses(&source->uses.items[count - 1], use)) &&
		    !repeats_other_binary(source, use, &subjects))
			source->uses.items[count++] = *use;
	source->uses.count = count;
}

void source_graph_free(struct source_graph *source)
{
	free(source->vertices);
	graph_free(&source->graph);
	vec_free(&source->uses);
}
