#include "db/tables/index_search.h"

#include "db/names/symbol_name.h"

// The last row whose key is at most `key`, or NONE.
static uint32_t last_at_most(const struct index *index, enum index_table table, uint64_t key)
{
	return key == UINT64_MAX ? NONE : item_lower_bound(&index->item, table, key + 1) - 1;
}

struct span index_folded_bodies(const struct index *index, uint32_t body)
{
	const struct body *given = index_body(index, body);
	uint32_t first = body, end = body + 1;
	if (given->flags & BODY_FOLDED) {
		while (first && index_body(index, first - 1)->address == given->address)
			first--;
		while (end < index_body_count(index) &&
		       index_body(index, end)->address == given->address)
			end++;
	}
	return (struct span){ first, end - first };
}

uint32_t index_body_at(const struct index *index, uint64_t address)
{
	uint32_t row = last_at_most(index, INDEX_BODIES, address);
	if (row == NONE)
		return NONE;
	const struct body *body = index_body(index, row);
	return address - body->address < body->size ? index_folded_bodies(index, row).first : NONE;
}

uint32_t index_body_of_id(const struct index *index, uint32_t xray_id)
{
	if (!xray_id || xray_id > index_xray_function_count(index))
		return NONE;
	return index_xray_function(index, xray_id - 1)->body;
}

uint32_t index_body_of_site(const struct index *index, const struct site *site)
{
	if (site->kind == SITE_XRAY_ID)
		return site->value < NONE ? index_body_of_id(index, (uint32_t)site->value) : NONE;
	if (site->kind == SITE_ADDRESS)
		return index_body_at(index, site->value);
	return site->value ? index_body_at(index, site->value - 1) : NONE;
}

uint32_t index_body_shown_by(const struct index *index, const struct site *site)
{
	bool only_labels = site->kind == SITE_NAME && !(site->flags & SITE_ENTERED);
	return only_labels ? NONE : index_body_of_site(index, site);
}

uint32_t index_copy_parent(const struct index *index, uint32_t copy)
{
	uint16_t depth = index_copy(index, copy)->depth;
	while (depth > 1 && copy--)
		if (index_copy(index, copy)->depth < depth)
			return copy;
	return NONE;
}

uint32_t index_copy_end(const struct index *index, uint32_t copy)
{
	uint32_t end = copy + 1, depth = index_copy(index, copy)->depth;
	while (end < index_copy_count(index) && index_copy(index, end)->depth > depth)
		end++;
	return end;
}

uint32_t index_copy_caller(const struct index *index, uint32_t copy)
{
	uint32_t parent = index_copy_parent(index, copy);
	return parent != NONE ? index_copy(index, parent)->function
	                      : index_body(index, index_copy(index, copy)->body)->function;
}

bool index_copy_holds(const struct index *index, uint32_t copy, uint64_t offset)
{
	struct span span = index_copy_ranges(index, copy);
	const struct code_range *ranges = index_range_span(index, span);
	for (uint32_t i = 0; i < span.count && ranges[i].offset <= offset; i++)
		if (offset - ranges[i].offset < ranges[i].size)
			return true;
	return false;
}

void index_copies_at(const struct index *index, uint32_t body, uint64_t address, vec_u32 *chain)
{
	chain->count = 0;
	uint64_t offset = address - index_facts(index)->code_base;
	struct span span = index_body(index, index_body(index, body)->owner)->copies;
	const struct inline_copy *copies = index_copy_span(index, span);
	// Only children of the chain's last link can extend it, and they end at its next sibling.
	for (uint32_t i = 0; i < span.count && copies[i].depth > chain->count; i++)
		if (copies[i].depth == chain->count + 1 &&
		    index_copy_holds(index, span.first + i, offset))
			VEC_PUSH(chain, span.first + i);
}

const struct line *index_line_at(const struct index *index, uint64_t address)
{
	uint64_t offset = address - index_facts(index)->code_base;
	uint32_t row = offset < UINT32_MAX ? last_at_most(index, INDEX_LINES, offset) : NONE;
	if (row == NONE)
		return NULL;
	const struct line *line = index_line(index, row);
	return line->flags & LINE_END ? NULL : line;
}

void index_functions_hashed(const struct index *index, uint32_t hash, vec_u32 *functions)
{
	uint32_t row = item_lower_bound(&index->item, INDEX_NAMES, hash);
	for (; row < index_name_count(index) && index_name(index, row)->hash == hash; row++)
		VEC_PUSH(functions, index_name(index, row)->function);
}

static bool function_has_symbol(const struct index *index, uint32_t row, const char *symbol)
{
	struct span symbols = index_function(index, row)->symbols;
	for (uint32_t i = 0; i < symbols.count; i++)
		if (!strcmp(index_string(index, *index_function_symbol(index, symbols.first + i)),
		            symbol))
			return true;
	return false;
}

void index_functions_with_symbol(const struct index *index, const char *symbol, vec_u32 *functions)
{
	SCOPED(vec_free) vec_u32 candidates = { 0 };
	index_functions_hashed(index, (uint32_t)hash_string(symbol), &candidates);
	vec_u32_sort_unique(&candidates);
	VEC_EACH (candidate, &candidates)
		if (function_has_symbol(index, *candidate, symbol))
			VEC_PUSH(functions, *candidate);
}

void index_add_function_name(const struct index *index, uint32_t function, struct text *out)
{
	const struct function *row = index_function(index, function);
	const char *name = index_string(index, row->name);
	if (*name && !(row->flags & FUNCTION_NAME_IS_LEAF)) {
		text_add(out, name);
		return;
	}
	symbol_add_demangled(out, index_string(index, row->symbol));
	const char *arguments = strchr(name, '<');
	if (arguments)
		text_format(out, "::%s", arguments);
}

uint32_t index_function_short_name(const struct index *index, uint32_t function)
{
	SCOPED(text_free) struct text name = { 0 };
	index_add_function_name(index, function, &name);
	return name_short_hash(text_string(&name));
}

static struct span rows_with_key(const struct index *index, enum index_table table, uint32_t key)
{
	uint32_t first = item_lower_bound(&index->item, table, key);
	return (struct span){ first, item_lower_bound(&index->item, table, key + 1ULL) - first };
}

struct span index_xrefs_of(const struct index *index, uint32_t holder)
{
	return rows_with_key(index, INDEX_XREFS, holder);
}

struct span index_operands_of(const struct index *index, uint32_t body)
{
	return rows_with_key(index, INDEX_OPERANDS, body);
}

void index_add_callee_name(const struct index *index, uint32_t call, struct text *out)
{
	const struct call *row = index_call(index, call);
	if (row->callee != NONE)
		index_add_function_name(index, index_body(index, row->callee)->function, out);
	else if (row->import)
		symbol_add_demangled(out, index_string(index, row->import));
	else
		text_add(out, row->flags & CALL_INDIRECT ? "(indirect)" : "(unknown)");
}

const char *index_debug_remedy(const struct index *index)
{
	for (uint32_t row = 0; row < index_note_count(index); row++) {
		const char *note = index_string(index, *index_note(index, row)),
		           *remedy = strrchr(note, ';');
		if (remedy && remedy[1] && (strstr(note, "DWARF") || strstr(note, "line tables")))
			return remedy + 2;
	}
	return "index the binary itself, or its debug file";
}

const char *index_file_path(const struct index *index, uint32_t file)
{
	return file ? index_string(index, index_file(index, file)->path) : NULL;
}
