#include "query/analysis/reach/reference_graph.h"

#include "db/base/search.h"
#include "db/names/symbol_name.h"
#include "db/tables/index_search.h"
#include "query/analysis/code/call_sites.h"

static uint32_t stored_node_count(const struct graph_part *part)
{
	return part->first_node[NODE_FUNCTION] - part->first_node[NODE_BODY];
}

// The graph's number for a node of the index.
static uint32_t number_of(const struct graph_part *part, uint32_t stored)
{
	uint32_t bodies = index_body_count(part->index);
	if (stored < bodies)
		return part->first_node[NODE_BODY] + body_host(part->index, stored);
	(void)index_data_object(part->index, stored - bodies); // checks the row
	return part->first_node[NODE_BODY] + stored;
}

static void find_xrefs(struct graph_part *part)
{
	const struct index *index = part->index;
	static const enum index_table scanned[] = { INDEX_XREFS, INDEX_CALLS, INDEX_BODY_CODE,
		                                    INDEX_BODIES };
	for (size_t i = 0; i < COUNT_OF(scanned); i++)
		item_preload(&index->item, scanned[i]);
	uint32_t nodes = stored_node_count(part), row = 0;
	part->first_xref = xcalloc(nodes + 1, sizeof *part->first_xref);
	for (uint32_t node = 0; node <= nodes; node++) {
		while (row < index_xref_count(index) && index_xref(index, row)->holder < node)
			row++;
		part->first_xref[node] = row;
	}
}

static bool is_program(const struct graph_part *part)
{
	return index_facts(part->index)->flags & BINARY_EXECUTABLE;
}

static uint32_t symbol_node(const struct reference_graph *graph, const char *name)
{
	uint32_t number = map_get(&graph->symbols, hash_string(name));
	return number == NONE ? NONE : graph->first_symbol + number;
}

// One program never binds to another, so each name has two nodes: a program's imports lead to the
// first, which has the definitions in libraries, and a library's to the second, which has all.
static void add_definitions(struct reference_graph *graph, const struct graph_part *part)
{
	for (uint32_t row = 0; row < index_export_count(part->index); row++) {
		const struct exported_node *export = index_export(part->index, row);
		uint32_t symbol = graph->first_symbol +
		                  map_intern(&graph->symbols,
		                             hash_string(index_string(part->index, export->symbol)),
		                             2 * (uint32_t)graph->symbols.count);
		uint32_t node = number_of(part, export->node);
		VEC_PUSH(&graph->definitions, map_key(symbol + 1, node));
		if (!is_program(part))
			VEC_PUSH(&graph->definitions, map_key(symbol, node));
	}
}

static uint32_t first_definition(const struct reference_graph *graph, uint32_t symbol)
{
	return keys_below(graph->definitions.items, (uint32_t)graph->definitions.count,
	                  sizeof(uint64_t), sizeof(uint64_t), map_key(symbol, 0));
}

// A library reaches its own exports through the dynamic linker, which may choose another binary's.
static void find_overridden(struct reference_graph *graph, const struct graph_part *part)
{
	for (uint32_t row = 0; row < index_export_count(part->index); row++) {
		const struct exported_node *export = index_export(part->index, row);
		uint32_t symbol = symbol_node(graph, index_string(part->index, export->symbol)) + 1;
		if (first_definition(graph, symbol + 1) - first_definition(graph, symbol) > 1)
			map_put(&graph->overridden, number_of(part, export->node), symbol);
	}
}

static void bind_parts(struct reference_graph *graph)
{
	VEC_EACH (part, &graph->parts)
		add_definitions(graph, part);
	vec_u64_sort_unique(&graph->definitions);
	VEC_EACH (part, &graph->parts)
		if (!is_program(part))
			find_overridden(graph, part);
}

void reference_graph_open(const struct selection *selection, struct reference_graph *graph)
{
	*graph = (struct reference_graph){ 0 };
	uint32_t next = 0;
	VEC_EACH (subject, &selection->subjects) {
		const struct index *index = subject->index;
		struct graph_part part = { index, index_has_table(index, INDEX_XREFS) };
		part.first_node[NODE_BODY] = next;
		part.first_node[NODE_DATA] = next += index_body_count(index);
		part.first_node[NODE_FUNCTION] = next += index_data_object_count(index);
		next += index_function_count(index);
		if (part.readable)
			find_xrefs(&part);
		VEC_PUSH(&graph->parts, part);
	}
	graph->first_symbol = next;
	if (graph->parts.count > 1)
		bind_parts(graph);
	graph->node_count = next + 2 * (uint32_t)graph->symbols.count;
}

void reference_graph_close(struct reference_graph *graph)
{
	VEC_EACH (part, &graph->parts)
		free(part->first_xref);
	vec_free(&graph->parts);
	map_free(&graph->symbols);
	vec_free(&graph->definitions);
	map_free(&graph->overridden);
}

struct graph_node graph_node(const struct reference_graph *graph, uint32_t node)
{
	if (node >= graph->first_symbol)
		return (struct graph_node){ NODE_SYMBOL, NONE, node - graph->first_symbol };
	uint32_t subject = rows_below(graph->parts.items->first_node, (uint32_t)graph->parts.count,
	                              sizeof *graph->parts.items, node + 1ULL) -
	                   1;
	const uint32_t *first = graph->parts.items[subject].first_node;
	enum node_kind kind = node < first[NODE_DATA]       ? NODE_BODY
	                      : node < first[NODE_FUNCTION] ? NODE_DATA
	                                                    : NODE_FUNCTION;
	return (struct graph_node){ kind, subject, node - first[kind] };
}

// The node that a call or a cross-reference leads to; NONE if no selected binary has it.
static uint32_t target_of(const struct reference_graph *graph, const struct graph_part *part,
                          uint32_t stored, uint32_t import)
{
	if (stored != NONE)
		return number_of(part, stored);
	uint32_t symbol = import && graph->symbols.count
	                          ? symbol_node(graph, index_string(part->index, import))
	                          : NONE;
	return symbol == NONE || is_program(part) ? symbol : symbol + 1;
}

static void add(reference_list *references, uint32_t to, enum reference_kind kind, uint32_t place,
                uint32_t doubt)
{
	if (to != NONE)
		VEC_PUSH(references, (struct reference){ to, place, (uint8_t)kind,
		                                         (uint8_t)LESSER(doubt, XREF_UNSEEN) });
}

static void add_xrefs(const struct reference_graph *graph, const struct graph_part *part,
                      uint32_t stored, reference_list *references)
{
	for (uint32_t row = part->first_xref[stored]; row < part->first_xref[stored + 1]; row++) {
		const struct xref *xref = index_xref(part->index, row);
		add(references, target_of(graph, part, xref->target, xref->import),
		    REFERENCE_ADDRESS, xref->offset, xref->doubt);
	}
}

static void add_code(const struct reference_graph *graph, const struct graph_part *part,
                     uint32_t body, reference_list *references)
{
	struct span span = index_body_code(part->index, body)->calls;
	const struct call *calls = index_call_span(part->index, span);
	for (uint32_t i = 0; i < span.count; i++)
		add(references, target_of(graph, part, calls[i].callee, calls[i].import),
		    REFERENCE_CALL, calls[i].offset, XREF_SURE);
	add_xrefs(graph, part, body, references);
}

static void add_functions(const struct graph_part *part, uint32_t row, reference_list *references)
{
	const struct body *body = index_body(part->index, row);
	uint32_t first = part->first_node[NODE_FUNCTION];
	(void)index_function(part->index, body->function); // checks the row
	add(references, first + body->function, REFERENCE_CODE_OF, row, XREF_SURE);
	const struct inline_copy *copies = index_copy_span(part->index, body->copies);
	for (uint32_t i = 0; i < body->copies.count; i++)
		if (copies[i].function < index_function_count(part->index))
			add(references, first + copies[i].function, REFERENCE_INLINES,
			    body->copies.first + i, XREF_SURE);
}

static void add_host(const struct reference_graph *graph, const struct graph_part *part,
                     uint32_t host, reference_list *references)
{
	if (index_body_code(part->index, host)->flags & CODE_HAS_COLD_PARTS) {
		SCOPED(vec_free) vec_u32 bodies = { 0 };
		host_parts(part->index, host, &bodies);
		VEC_EACH (body, &bodies)
			add_code(graph, part, *body, references);
	} else {
		add_code(graph, part, host, references);
	}
	struct span folded = index_folded_bodies(part->index, host);
	for (uint32_t i = 0; i < folded.count; i++)
		add_functions(part, folded.first + i, references);
}

static void add_needs(const struct graph_part *part, uint32_t function, reference_list *references)
{
	struct span bodies = index_function(part->index, function)->bodies;
	for (uint32_t i = 0; i < bodies.count; i++)
		add(references,
		    number_of(part, *index_function_body(part->index, bodies.first + i)),
		    REFERENCE_NEEDS, 0, XREF_UNSEEN);
}

void graph_references(const struct reference_graph *graph, uint32_t number,
                      reference_list *references)
{
	references->count = 0;
	struct graph_node node = graph_node(graph, number);
	if (node.kind == NODE_SYMBOL) {
		for (uint32_t i = first_definition(graph, number);
		     i < graph->definitions.count && graph->definitions.items[i] >> 32 == number;
		     i++)
			add(references, (uint32_t)graph->definitions.items[i], REFERENCE_BINDS, 0,
			    XREF_SURE);
		return;
	}
	const struct graph_part *part = &graph->parts.items[node.subject];
	if (!part->readable)
		return;
	if (node.kind == NODE_BODY)
		add_host(graph, part, node.row, references);
	else if (node.kind == NODE_DATA)
		add_xrefs(graph, part, number - part->first_node[NODE_BODY], references);
	else
		add_needs(part, node.row, references);
	add(references, map_get(&graph->overridden, number), REFERENCE_BINDS, 0, XREF_SURE);
}

static void add_entry(const struct graph_part *part, uint32_t body, root_list *roots)
{
	if (body != NONE)
		VEC_PUSH(roots, (struct root){ number_of(part, body), ROOT_ENTRY });
}

// `main` comes first, so that chains start there and not in the code that leads up to it.
static void add_entries(const struct graph_part *part, root_list *roots)
{
	const struct index *index = part->index;
	SCOPED(vec_free) vec_u32 mains = { 0 };
	if (is_program(part)) {
		index_functions_with_symbol(index, "main", &mains);
		index_functions_with_symbol(index, "main.main", &mains);
	}
	VEC_EACH (main, &mains)
		if (index_function(index, *main)->bodies.count)
			add_entry(part,
			          *index_function_body(index,
			                               index_function(index, *main)->bodies.first),
			          roots);
	// Linkers give a library the start of its code for an entry point.
	if (is_program(part))
		add_entry(part, index_body_at(index, index_facts(index)->entry_point), roots);
	for (uint32_t body = 0; body < index_body_count(index); body++)
		if (index_body(index, body)->flags &
		    (BODY_CONSTRUCTOR | BODY_DESTRUCTOR | BODY_RESOLVER))
			add_entry(part, body, roots);
}

static void add_part_roots(const struct reference_graph *graph, const struct graph_part *part,
                           bool all_readable, root_list *roots)
{
	const struct index *index = part->index;
	add_entries(part, roots);
	for (uint32_t row = 0; row < index_export_count(index); row++) {
		uint32_t node = number_of(part, index_export(index, row)->node);
		VEC_PUSH(roots, (struct root){ node, ROOT_EXPORT });
		if (!all_readable)
			VEC_PUSH(roots, (struct root){ node, ROOT_DOUBTFUL, XREF_UNDECODED });
	}
	for (uint32_t row = part->first_xref[stored_node_count(part)];
	     row < index_xref_count(index); row++) {
		const struct xref *xref = index_xref(index, row);
		uint32_t node = target_of(graph, part, xref->target, xref->import);
		if (node != NONE)
			VEC_PUSH(roots, (struct root){ node, ROOT_DOUBTFUL,
			                               (uint8_t)LESSER(xref->doubt, XREF_UNSEEN) });
	}
}

void graph_roots(const struct reference_graph *graph, root_list *roots)
{
	bool all_readable = true;
	VEC_EACH (part, &graph->parts)
		all_readable &= part->readable;
	VEC_EACH (part, &graph->parts)
		if (part->readable)
			add_part_roots(graph, part, all_readable, roots);
}

void data_object_add_name(const struct index *index, uint32_t object, struct text *out)
{
	const struct data_object *row = index_data_object(index, object);
	if (row->symbol) {
		symbol_add_demangled(out, index_string(index, row->symbol));
	} else {
		text_add(out, "data at ");
		text_add_address(out, row->address);
	}
}

void data_object_add_slot(const struct index *index, uint32_t object, uint32_t offset,
                          struct text *out)
{
	data_object_add_name(index, object, out);
	if (index_data_object(index, object)->size > sizeof(uint64_t))
		text_format(out, " [slot %zu]", offset / sizeof(uint64_t));
}
