// Writes the functions, their lists of symbols, bodies and copies, and the table of names.
#include "db/names/symbol_name.h"
#include "db/system/workers.h"
#include "indexer/binary/functions/index_builder.h"

#include <ctype.h>

enum { FUNCTIONS_PER_TASK = 2048 };

// Turns counts into spans that are still empty, and sizes their list.
static void lay_out(struct index_tables *tables, size_t span_offset)
{
	uint32_t first = 0;
	VEC_EACH (function, &tables->functions) {
		struct span *span = (struct span *)((char *)function + span_offset);
		uint32_t count = span->count;
		*span = (struct span){ first, 0 };
		first += count;
	}
}

static void list_bodies(struct index_tables *tables)
{
	VEC_EACH (body, &tables->bodies)
		tables->functions.items[body->function].bodies.count++;
	lay_out(tables, offsetof(struct function, bodies));
	VEC_RESERVE(&tables->function_bodies, tables->bodies.count);
	tables->function_bodies.count = tables->bodies.count;
	static const uint32_t kinds[] = { 0, BODY_CLONE, BODY_COLD };
	for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
		for (uint32_t row = 0; row < tables->bodies.count; row++) {
			const struct body *body = &tables->bodies.items[row];
			struct span *span = &tables->functions.items[body->function].bodies;
			if ((body->flags & (BODY_CLONE | BODY_COLD)) == kinds[kind])
				tables->function_bodies.items[span->first + span->count++] = row;
		}
}

static void list_copies(struct index_tables *tables)
{
	VEC_EACH (copy, &tables->copies)
		tables->functions.items[copy->function].copies.count++;
	lay_out(tables, offsetof(struct function, copies));
	VEC_RESERVE(&tables->function_copies, tables->copies.count);
	tables->function_copies.count = tables->copies.count;
	for (uint32_t row = 0; row < tables->copies.count; row++) {
		struct span *span =
		        &tables->functions.items[tables->copies.items[row].function].copies;
		tables->function_copies.items[span->first + span->count++] = row;
	}
}

static int compare_function_symbols(const void *left, const void *right)
{
	const struct function_symbol *one = left, *other = right;
	return one->function != other->function ? COMPARE(one->function, other->function)
	                                        : strcmp(one->text, other->text);
}

static bool leaf_tells_more(const struct function_draft *draft)
{
	return draft->name && !(draft->flags & FUNCTION_TOOLCHAIN) &&
	       starts_with(draft->key.text, "_ZN") && strpbrk(draft->name, "<{") &&
	       symbol_is_rust(draft->key.text);
}

static void add_functions(struct index_builder *builder)
{
	struct index_tables *tables = builder->tables;
	__auto_type symbols = &builder->functions.symbols;
	VEC_SORT(symbols, compare_function_symbols);
	VEC_RESERVE(&tables->functions, builder->functions.drafts.count);
	size_t next = 0;
	VEC_EACH (draft, &builder->functions.drafts) {
		struct function function = {
			.symbol = string_pool_add_bytes(&tables->strings, draft->key.text,
			                                draft->key.length),
			.file = draft->file,
			.line = draft->line,
			.flags = draft->flags,
			.symbols.first = (uint32_t)tables->function_symbols.count,
		};
		if (leaf_tells_more(draft)) {
			function.name = string_pool_add(&tables->strings, draft->name);
			function.flags |= FUNCTION_NAME_IS_LEAF;
		} else if (draft->in_c && draft->name &&
		           symbol_stem_length(draft->name) == strlen(draft->name) &&
		           strcmp(draft->name,
		                  string_pool_get(&tables->strings, function.symbol)) != 0)
			function.name = string_pool_add(&tables->strings, draft->name);
		VEC_PUSH(&tables->function_symbols, function.symbol);
		for (; next < symbols->count &&
		       symbols->items[next].function == tables->functions.count;
		     next++) {
			uint32_t text =
			        string_pool_add(&tables->strings, symbols->items[next].text);
			if (text != function.symbol && text != VEC_LAST(&tables->function_symbols))
				VEC_PUSH(&tables->function_symbols, text);
		}
		function.symbols.count =
		        (uint32_t)tables->function_symbols.count - function.symbols.first;
		VEC_PUSH(&tables->functions, function);
	}
	for (size_t row = 0; row < tables->bodies.count; row++) {
		const struct symbol *symbol = builder->body_claims.items[row].symbol;
		tables->bodies.items[row].symbol =
		        string_pool_add(&tables->strings, symbol ? symbol->name.text : NULL);
	}
}

// Whether DW_AT_name is also the last part of the demangled symbol. It is not for conversions,
// lambdas' members, Rust's closures and shims, or inherited constructors.
static bool name_serves(const char *name, const char *symbol)
{
	if (starts_with(name, "operator") && !isalnum((unsigned char)name[strlen("operator")]))
		return !strpbrk(name, " <>\"_") && !strstr(symbol, "_ZZ");
	return symbol_spells(symbol, name + (*name == '~')) && !strstr(symbol, "CI") &&
	       !starts_with(symbol, "_RNS");
}

static uint32_t short_hash(const struct function_draft *draft, const char *symbol,
                           struct text *scratch)
{
	text_truncate(scratch, 0);
	if (draft->name && draft->in_c)
		text_add(scratch, draft->name);
	else if (draft->name && name_serves(draft->name, symbol))
		text_add_bytes(scratch, draft->name, strcspn(draft->name, "<"));
	else
		symbol_add_demangled(scratch, symbol);
	return name_short_hash(text_string(scratch));
}

// Function N has the rows from N + symbols.first: one for its name, then one for each symbol.
static void hash_names(void *context, size_t task, unsigned worker)
{
	(void)worker;
	const struct index_builder *builder = context;
	const struct index_tables *tables = builder->tables;
	SCOPED(text_free) struct text scratch = { 0 };
	size_t end = LESSER((task + 1) * FUNCTIONS_PER_TASK, tables->functions.count);
	for (uint32_t row = (uint32_t)(task * FUNCTIONS_PER_TASK); row < end; row++) {
		const struct function *function = &tables->functions.items[row];
		struct name_entry *entry = &tables->names.items[row + function->symbols.first];
		const char *symbol = string_pool_get(&tables->strings, function->symbol);
		*entry++ = (struct name_entry){
			short_hash(builder_draft(builder, row), symbol, &scratch), row
		};
		for (uint32_t i = 0; i < function->symbols.count; i++) {
			symbol = string_pool_get(
			        &tables->strings,
			        tables->function_symbols.items[function->symbols.first + i]);
			*entry++ = (struct name_entry){ (uint32_t)hash_string(symbol), row };
		}
	}
}

// A radix sort: stable, so rows of one hash stay in the order of their functions.
static void sort_by_hash(struct name_entry *entries, size_t count)
{
	SCOPED(free_pointer) struct name_entry *spare = xmalloc_array(count, sizeof *spare);
	for (unsigned pass = 0; pass < 4; pass++) {
		struct name_entry *from = pass % 2 ? spare : entries,
		                  *to = pass % 2 ? entries : spare;
		size_t starts[257] = { 0 };
		for (size_t i = 0; i < count; i++)
			starts[(from[i].hash >> 8 * pass & 0xff) + 1]++;
		for (size_t digit = 1; digit < COUNT_OF(starts); digit++)
			starts[digit] += starts[digit - 1];
		for (size_t i = 0; i < count; i++)
			to[starts[from[i].hash >> 8 * pass & 0xff]++] = from[i];
	}
}

static void list_names(struct index_builder *builder)
{
	struct index_tables *tables = builder->tables;
	size_t count = tables->functions.count + tables->function_symbols.count;
	VEC_RESERVE(&tables->names, count);
	workers_run((tables->functions.count + FUNCTIONS_PER_TASK - 1) / FUNCTIONS_PER_TASK,
	            hash_names, builder);
	struct name_entry *entries = tables->names.items;
	sort_by_hash(entries, count);
	for (size_t i = 0; i < count; i++)
		if (!i || memcmp(&entries[i], &VEC_LAST(&tables->names), sizeof *entries) != 0)
			entries[tables->names.count++] = entries[i];
}

void builder_make_functions(struct index_builder *builder)
{
	add_functions(builder);
	list_bodies(builder->tables);
	list_copies(builder->tables);
	list_names(builder);
}
