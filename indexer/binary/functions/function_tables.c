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

// Most symbols are the function's own name, and comparing costs less than the pool's search.
static uint32_t pool_symbol(struct index_tables *tables, const struct function *function,
                            const char *text)
{
	return strcmp(text, string_pool_get(&tables->strings, function->symbol))
	               ? string_pool_add(&tables->strings, text)
	               : function->symbol;
}

// `pooled` has each symbol's string, by the address of its text.
static void name_bodies(struct index_builder *builder, const struct map *pooled)
{
	struct index_tables *tables = builder->tables;
	for (size_t row = 0; row < tables->bodies.count; row++) {
		const struct symbol *symbol = builder->body_claims.items[row].symbol;
		uint32_t text = symbol ? map_get(pooled, (uintptr_t)symbol->name.text) : 0;
		tables->bodies.items[row].symbol =
		        text != NONE ? text : string_pool_add(&tables->strings, symbol->name.text);
	}
}

static void reserve_names(struct index_builder *builder)
{
	struct string_pool *strings = &builder->tables->strings;
	size_t bytes = 0;
	VEC_EACH (draft, &builder->functions.drafts)
		bytes += draft->key.length + 1U;
	VEC_RESERVE(&strings->bytes, bytes + bytes / 4);
	map_reserve(&strings->offsets, strings->offsets.count + builder->functions.drafts.count);
}

static void add_functions(struct index_builder *builder)
{
	struct index_tables *tables = builder->tables;
	__auto_type symbols = &builder->functions.symbols;
	VEC_SORT(symbols, compare_function_symbols);
	VEC_RESERVE(&tables->functions, builder->functions.drafts.count);
	reserve_names(builder);
	SCOPED(map_free) struct map pooled = { 0 };
	map_reserve(&pooled, symbols->count);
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
			uint32_t text = pool_symbol(tables, &function, symbols->items[next].text);
			map_put(&pooled, (uintptr_t)symbols->items[next].text, text);
			if (text != function.symbol && text != VEC_LAST(&tables->function_symbols))
				VEC_PUSH(&tables->function_symbols, text);
		}
		function.symbols.count =
		        (uint32_t)tables->function_symbols.count - function.symbols.first;
		VEC_PUSH(&tables->functions, function);
	}
	name_bodies(builder, &pooled);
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

struct name_hashing {
	const struct index_builder *builder;
	uint64_t *keys; // map_key(hash, function)
};

// Function N has the keys from N + symbols.first: one for its name, then one for each symbol.
static void hash_names(void *context, size_t task, unsigned worker)
{
	(void)worker;
	const struct name_hashing *hashing = context;
	const struct index_builder *builder = hashing->builder;
	const struct index_tables *tables = builder->tables;
	SCOPED(text_free) struct text scratch = { 0 };
	size_t end = LESSER((task + 1) * FUNCTIONS_PER_TASK, tables->functions.count);
	for (uint32_t row = (uint32_t)(task * FUNCTIONS_PER_TASK); row < end; row++) {
		const struct function *function = &tables->functions.items[row];
		uint64_t *key = &hashing->keys[row + function->symbols.first];
		const char *symbol = string_pool_get(&tables->strings, function->symbol);
		*key++ = map_key(short_hash(builder_draft(builder, row), symbol, &scratch), row);
		for (uint32_t i = 0; i < function->symbols.count; i++) {
			symbol = string_pool_get(
			        &tables->strings,
			        tables->function_symbols.items[function->symbols.first + i]);
			*key++ = map_key((uint32_t)hash_string(symbol), row);
		}
	}
}

static void list_names(struct index_builder *builder)
{
	struct index_tables *tables = builder->tables;
	SCOPED(vec_free) vec_u64 keys = { 0 };
	VEC_RESERVE(&keys, tables->functions.count + tables->function_symbols.count);
	keys.count = tables->functions.count + tables->function_symbols.count;
	workers_run((tables->functions.count + FUNCTIONS_PER_TASK - 1) / FUNCTIONS_PER_TASK,
	            hash_names, &(struct name_hashing){ builder, keys.items });
	vec_u64_sort_unique(&keys);
	VEC_RESERVE(&tables->names, keys.count);
	VEC_EACH (key, &keys)
		VEC_PUSH(&tables->names,
		         (struct name_entry){ (uint32_t)(*key >> 32), (uint32_t)*key });
}

void builder_make_functions(struct index_builder *builder)
{
	add_functions(builder);
	list_bodies(builder->tables);
	list_copies(builder->tables);
	list_names(builder);
}
