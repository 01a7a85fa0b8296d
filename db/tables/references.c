#include "db/tables/references.h"

#include "db/tables/chunk.h"
#include "db/tables/index.h"
#include "db/tables/run.h"

enum reference_kind { TO_ROW, TO_ROW_OR_NONE, TO_SPAN, TO_STRING };

struct reference {
	const char *field; // NULL ends a list
	uint8_t table, offset, kind, target;
};

#define FIELD(table, type, field, kind, target)                                                    \
	{ #field, table, offsetof(struct type, field), kind, target }
#define STRING(table, type, field) FIELD(table, type, field, TO_STRING, 0)
#define LIST(table, kind, target) { "value", table, 0, kind, target }

static const struct reference index_references[] = {
	STRING(INDEX_FACTS, binary_facts, soname),
	STRING(INDEX_FACTS, binary_facts, build_root),
	LIST(INDEX_NEEDED, TO_STRING, 0),
	LIST(INDEX_NOTES, TO_STRING, 0),
	STRING(INDEX_FILES, source_file, path),
	STRING(INDEX_FILES, source_file, relative),
	FIELD(INDEX_UNITS, unit, file, TO_ROW, INDEX_FILES),
	STRING(INDEX_UNITS, unit, producer),
	STRING(INDEX_FUNCTIONS, function, symbol),
	STRING(INDEX_FUNCTIONS, function, name),
	FIELD(INDEX_FUNCTIONS, function, file, TO_ROW, INDEX_FILES),
	FIELD(INDEX_FUNCTIONS, function, symbols, TO_SPAN, INDEX_FUNCTION_SYMBOLS),
	FIELD(INDEX_FUNCTIONS, function, bodies, TO_SPAN, INDEX_FUNCTION_BODIES),
	FIELD(INDEX_FUNCTIONS, function, copies, TO_SPAN, INDEX_FUNCTION_COPIES),
	LIST(INDEX_FUNCTION_SYMBOLS, TO_STRING, 0),
	LIST(INDEX_FUNCTION_BODIES, TO_ROW, INDEX_BODIES),
	LIST(INDEX_FUNCTION_COPIES, TO_ROW, INDEX_COPIES),
	FIELD(INDEX_BODIES, body, function, TO_ROW, INDEX_FUNCTIONS),
	FIELD(INDEX_BODIES, body, owner, TO_ROW, INDEX_BODIES),
	STRING(INDEX_BODIES, body, symbol),
	FIELD(INDEX_BODIES, body, unit, TO_ROW_OR_NONE, INDEX_UNITS),
	FIELD(INDEX_BODIES, body, copies, TO_SPAN, INDEX_COPIES),
	FIELD(INDEX_COPIES, inline_copy, function, TO_ROW, INDEX_FUNCTIONS),
	FIELD(INDEX_COPIES, inline_copy, body, TO_ROW, INDEX_BODIES),
	FIELD(INDEX_CALL_SITES, call_site, file, TO_ROW, INDEX_FILES),
	FIELD(INDEX_LINES, line, file, TO_ROW, INDEX_FILES),
	FIELD(INDEX_NAMES, name_entry, function, TO_ROW, INDEX_FUNCTIONS),
	FIELD(INDEX_SLEDS, sled, body, TO_ROW_OR_NONE, INDEX_BODIES),
	FIELD(INDEX_XRAY_FUNCTIONS, xray_function, body, TO_ROW_OR_NONE, INDEX_BODIES),
	FIELD(INDEX_XRAY_FUNCTIONS, xray_function, sleds, TO_SPAN, INDEX_SLEDS),
	STRING(INDEX_SLED_CODE, sled_code, bytes),
	STRING(INDEX_SLED_CODE, sled_code, instructions),
	FIELD(INDEX_SLED_CODE, sled_code, jump, TO_ROW_OR_NONE, INDEX_CALLS),
	FIELD(INDEX_BODY_CODE, body_code, calls, TO_SPAN, INDEX_CALLS),
	FIELD(INDEX_BODY_CODE, body_code, callers, TO_SPAN, INDEX_CALLERS),
	FIELD(INDEX_BODY_CODE, body_code, blocks, TO_SPAN, INDEX_BLOCKS),
	FIELD(INDEX_CALLS, call, caller, TO_ROW, INDEX_BODIES),
	FIELD(INDEX_CALLS, call, callee, TO_ROW_OR_NONE, INDEX_BODIES),
	STRING(INDEX_CALLS, call, import),
	LIST(INDEX_CALLERS, TO_ROW, INDEX_CALLS),
	FIELD(INDEX_BLOCKS, block, dominator, TO_ROW_OR_NONE, INDEX_BLOCKS),
	STRING(INDEX_DATA_OBJECTS, data_object, symbol),
	STRING(INDEX_XREFS, xref, import),
	STRING(INDEX_EXPORTS, exported_node, symbol),
	STRING(INDEX_SOURCES, source_facts, path),
	FIELD(INDEX_SOURCES, source_facts, includes, TO_SPAN, INDEX_INCLUDES),
	FIELD(INDEX_SOURCES, source_facts, statements, TO_SPAN, INDEX_STATEMENTS),
	FIELD(INDEX_SOURCES, source_facts, successors, TO_SPAN, INDEX_SUCCESSORS),
	FIELD(INDEX_SOURCES, source_facts, exclusions, TO_SPAN, INDEX_EXCLUSIONS),
	FIELD(INDEX_MARKERS, line, file, TO_ROW, INDEX_FILES),
	STRING(INDEX_INCLUDES, include, name),
	FIELD(INDEX_INCLUDES, include, source, TO_ROW_OR_NONE, INDEX_SOURCES),
	FIELD(INDEX_DEFINITIONS, definition, source, TO_ROW, INDEX_SOURCES),
	STRING(INDEX_DEFINITIONS, definition, spelling),
	FIELD(INDEX_DEFINITIONS, definition, mentions, TO_SPAN, INDEX_MENTIONS),
	LIST(INDEX_TERM_SPANS, TO_SPAN, INDEX_TERMS),
	FIELD(INDEX_COPY_ENTRIES, copy_entry, copy, TO_ROW, INDEX_COPIES),
	FIELD(INDEX_PSEUDO_PROBES, pseudo_probe, body, TO_ROW, INDEX_BODIES),
	FIELD(INDEX_PSEUDO_PROBES, pseudo_probe, function, TO_ROW, INDEX_FUNCTIONS),
	FIELD(INDEX_PSEUDO_PROBES, pseudo_probe, caller, TO_ROW_OR_NONE, INDEX_FUNCTIONS),
	FIELD(INDEX_OPERANDS, operand, body, TO_ROW, INDEX_BODIES),
	{ 0 },
};

static const struct reference run_references[] = {
	STRING(RUN_SITES, site, name),
	STRING(RUN_THREADS, thread, name),
	FIELD(RUN_NODES, node, parent, TO_ROW_OR_NONE, RUN_NODES),
	FIELD(RUN_NODES, node, site, TO_ROW, RUN_SITES),
	FIELD(RUN_NODES, node, thread, TO_ROW, RUN_THREADS),
	FIELD(RUN_NODES, node, tail_caller, TO_ROW_OR_NONE, RUN_NODES),
	FIELD(RUN_TIMINGS, timing, site, TO_ROW, RUN_SITES),
	FIELD(RUN_TIMINGS, timing, thread, TO_ROW, RUN_THREADS),
	FIELD(RUN_TIMINGS, timing, buckets, TO_SPAN, RUN_BUCKETS),
	FIELD(RUN_EVENTS, event, thread, TO_ROW, RUN_THREADS),
	FIELD(RUN_EVENTS, event, site, TO_ROW_OR_NONE, RUN_SITES),
	FIELD(RUN_EVENTS, event, payload, TO_SPAN, RUN_PAYLOADS),
	{ 0 },
};

// Unpacked rows of one chunk.
struct stretch {
	const struct packed_table *table;
	const uint8_t *rows;
	size_t first, count;
};

static bool holds(const struct reference *reference, const uint8_t *row, uint32_t target_rows)
{
	struct span span = { 0 };
	memcpy(&span.first, row + reference->offset, sizeof span.first);
	switch (reference->kind) {
	case TO_SPAN:
		memcpy(&span, row + reference->offset, sizeof span);
		return !span.count || (uint64_t)span.first + span.count <= target_rows;
	case TO_ROW_OR_NONE:
		return span.first < target_rows || span.first == NONE;
	case TO_STRING:
		return span.first < target_rows || !span.first;
	default:
		return span.first < target_rows;
	}
}

static char *check_reference(const struct stretch *stretch, const struct reference *reference,
                             const struct packed_table *target)
{
	const struct table_layout *layout = &stretch->table->layout;
	for (size_t i = 0; i < stretch->count; i++)
		if (!holds(reference, stretch->rows + i * layout->record_size, target->row_count))
			return xformat("has a %s in row %zu of table %s that is outside table %s",
			               reference->field, stretch->first + i, layout->name,
			               target->layout.name);
	return NULL;
}

static char *check_order(const struct stretch *stretch, uint64_t first_key, uint64_t *last_key)
{
	const struct table_layout *layout = &stretch->table->layout;
	for (size_t i = 0; layout->key_size && i < stretch->count; i++) {
		uint64_t key = row_key(layout, stretch->rows + i * layout->record_size);
		if (key < *last_key || (!i && key != first_key))
			return xformat("has row %zu of table %s out of order", stretch->first + i,
			               layout->name);
		*last_key = key;
	}
	return NULL;
}

static char *check_table(const struct packed_item *item, unsigned number,
                         const struct reference *references)
{
	const struct packed_table *table = &item->tables.items[number];
	uint8_t rows[CHUNK_BYTES];
	uint64_t last_key = 0;
	char *fault = NULL;
	for (size_t chunk = 0; chunk < table->chunks.count && !fault; chunk++) {
		if (!packed_chunk_unpack(table, chunk,
		                         table->bytes.items + packed_chunk_start(table, chunk),
		                         rows))
			return xformat("cannot be unpacked in chunk %zu of table %s", chunk,
			               table->layout.name);
		struct stretch stretch = { table, rows, chunk << table->chunk_shift,
			                   packed_chunk_rows(table, chunk) };
		fault = check_order(&stretch, table->chunks.items[chunk].first_key, &last_key);
		for (const struct reference *each = references; each->field && !fault; each++)
			if (each->table == number)
				fault = check_reference(&stretch, each,
				                        &item->tables.items[each->target]);
	}
	return fault;
}

char *references_check(const struct item_schema *schema, const struct packed_item *item)
{
	char *fault = NULL;
	for (unsigned table = 0; table < item->tables.count && !fault; table++)
		fault = check_table(item, table,
		                    schema == &index_schema ? index_references : run_references);
	return fault;
}
