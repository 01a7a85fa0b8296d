#include "query/analysis/outline/held_addresses.h"

#include "db/tables/index_search.h"
#include "query/analysis/code/units.h"
#include "query/analysis/outline/steps.h"

#include <ctype.h>

// A local variable is `name.7` from gcc, and `function.name` from clang.
static uint32_t name_of_variable(const char *symbol)
{
	for (const char *dot = symbol; (dot = strchr(dot, '.')); dot++)
		if (!isdigit((unsigned char)dot[1]) && !starts_with(dot, ".lto_priv.") &&
		    !starts_with(dot, ".llvm.") && !starts_with(dot, ".__uniq."))
			symbol = dot + 1;
	return (uint32_t)hash_bytes(symbol, strcspn(symbol, "."));
}

uint32_t name_of_node(const struct index *index, uint32_t node)
{
	uint32_t bodies = index_body_count(index);
	if (node >= bodies)
		return name_of_variable(
		        index_string(index, index_data_object(index, node - bodies)->symbol));
	return index_function_short_name(index, index_body(index, node)->function);
}

bool name_calls_back(uint32_t name)
{
	static const char *const names[] = { "bsearch", "atexit", "pthread_cleanup_push" };
	return name_is_among(name, names, COUNT_OF(names));
}

// LLVM splits a variable into `name.0`, `name.1` and so on, and then folds some of those.
static bool may_be_field(const struct index *index, const struct data_object *object,
                         uint32_t entry)
{
	const char *dot = strrchr(index_string(index, object->symbol), '.');
	return dot && isdigit((unsigned char)dot[1]) &&
	       (entry >= index_body_count(index) ||
	        !unit_is_from_gcc(index, index_body(index, entry)->unit));
}

static void count_entries(const struct index *index, uint32_t row, struct map *entries)
{
	uint32_t node = index_body_count(index) + row, table = name_of_node(index, node);
	struct span span = index_xrefs_of(index, node);
	for (uint32_t at = span.first; at < span.first + span.count; at++) {
		uint32_t entry = index_xref(index, at)->target;
		if (entry == NONE || may_be_field(index, index_data_object(index, row), entry))
			continue;
		uint64_t key = map_key(table, name_of_node(index, entry));
		map_put(entries, key, map_intern(entries, key, 1) + 1);
	}
}

// An entry that the source has more often than the data is also in a namesake, which was folded.
static void discount_mentions(const struct index *index, const struct definition *definition,
                              struct map *entries)
{
	const struct mention *mentions = index_mention_span(index, definition->mentions);
	for (uint32_t at = 0; at < definition->mentions.count; at++) {
		uint32_t table = table_of_mention(definition, &mentions[at]);
		uint64_t key = map_key(table, mentions[at].name);
		uint32_t left = table ? map_get(entries, key) : NONE;
		if (left != NONE && left)
			map_put(entries, key, left - 1);
	}
}

struct map entries_of_variable_tables(const struct index *index)
{
	struct map entries = { 0 };
	for (uint32_t row = 0; row < index_data_object_count(index); row++)
		if (index_data_object(index, row)->flags & OBJECT_WRITABLE)
			count_entries(index, row, &entries);
	for (uint32_t row = 0; entries.count && row < index_definition_count(index); row++)
		discount_mentions(index, index_definition(index, row), &entries);
	return entries;
}
