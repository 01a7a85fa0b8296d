#include "indexer/binary/functions/orphans.h"

#include "db/io/path.h"
#include "db/names/symbol_name.h"
#include "indexer/binary/naming/toolchain.h"

#include <ctype.h>

static int compare_orphans(const void *left, const void *right)
{
	const struct orphan *one = left, *other = right;
	return one->hash != other->hash ? COMPARE(one->hash, other->hash)
	                                : COMPARE(map_key(one->unit, one->subprogram),
	                                          map_key(other->unit, other->subprogram));
}

void orphans_gather(const struct units *units, struct orphans *orphans)
{
	VEC_EACH (scan, &units->scans)
		VEC_EACH (subprogram, &scan->subprograms) {
			const struct declaration *declaration =
			        &scan->declarations.items[subprogram->declaration];
			if (subprogram->ranges.count || !declaration->key.text)
				continue;
			bool by_name = declaration->flags & DECLARED_BY_NAME;
			orphans->any_by_name |= by_name;
			uint32_t hash = by_name ? name_short_hash(declaration->name)
			                        : declaration->key.hash;
			VEC_PUSH(&orphans->sorted,
			         (struct orphan){
			                 map_key(by_name, hash),
			                 (uint32_t)(scan - units->scans.items),
			                 (uint32_t)(subprogram - scan->subprograms.items) });
		}
	VEC_SORT(&orphans->sorted, compare_orphans);
}

void orphans_free(struct orphans *orphans)
{
	vec_free(&orphans->sorted);
}

struct search {
	const struct orphans *orphans;
	const struct units *units;
	const struct index_tables *tables;
	const struct symbol *symbol;
	const char *source;
};

// Whether a symbol names the classes, namespaces and functions that a source name is in.
static bool spells_scopes(const char *symbol, const char *name)
{
	int depth = 0;
	for (const char *at = name, *scope = name; *at; at++) {
		depth += (*at == '<') - (*at == '>');
		if (depth || !starts_with(at, "::"))
			continue;
		// Unnamed scopes are not spelt, and `std` is abbreviated.
		if (isalpha((unsigned char)*scope) && !starts_with(scope, "std:") &&
		    !starts_with(scope, "operator") && !symbol_spells(symbol, scope))
			return false;
		scope = at + 2;
	}
	return true;
}

// How well an orphan fits the symbol; 0 if it cannot be its.
static unsigned fit(const struct search *search, const struct orphan *orphan)
{
	const struct unit_scan *scan = &search->units->scans.items[orphan->unit];
	const struct subprogram *subprogram = &scan->subprograms.items[orphan->subprogram];
	const struct declaration *declaration = &scan->declarations.items[subprogram->declaration];
	const struct symbol *symbol = search->symbol;
	bool by_name = declaration->flags & DECLARED_BY_NAME;
	if (!by_name && !linkage_same_function(&declaration->key, &symbol->name))
		return 0;
	const char *path = string_pool_get(&search->tables->strings,
	                                   search->tables->files.items[scan->file].path);
	bool same_source = !strcmp(path_name(path), search->source);
	// A name that is valid in one unit fits only a symbol that may come from that unit.
	bool internal = !(declaration->flags & DECLARED_EXTERNAL) &&
	                !symbol_is_mangled(declaration->key.text);
	if (internal &&
	    (symbol->flags & SYMBOL_LOCAL ? path_is_compiled(search->source) && !same_source &&
	                                            !scan->link_time_optimised
	                                  : !scan->lines_only && !(symbol->flags & SYMBOL_HIDDEN)))
		return 0;
	if (by_name && !symbol_is_mangled(symbol->name.text) &&
	    strcmp(declaration->key.text, symbol->name.text) != 0)
		return 0;
	bool exact = by_name ? spells_scopes(symbol->name.text, declaration->key.text)
	                     : linkage_same_stem(&declaration->key, &symbol->name);
	return 1U + (same_source ? 4U : 0U) + (exact ? 2U : 0U) + subprogram->discarded;
}

static bool is_external(const struct search *search, const struct orphan *orphan)
{
	const struct unit_scan *scan = &search->units->scans.items[orphan->unit];
	return scan->declarations.items[scan->subprograms.items[orphan->subprogram].declaration]
	               .flags &
	       DECLARED_EXTERNAL;
}

static void find_best(const struct search *search, uint64_t hash, orphan_list *found)
{
	const __typeof__(search->orphans->sorted) *sorted = &search->orphans->sorted;
	unsigned best = 1;
	for (size_t row = hash ? ROWS_UP_TO(sorted, hash - 1) : 0;
	     row < sorted->count && sorted->items[row].hash == hash; row++) {
		unsigned score = fit(search, &sorted->items[row]);
		if (score > best)
			found->count = 0;
		// Every unit that uses an inline function has a DIE for it, and they are alike.
		if (score > best ||
		    (score == best && !(found->count && is_external(search, &sorted->items[row]))))
			VEC_PUSH(found, sorted->items[row]);
		best = GREATER(best, score);
	}
}

void orphans_find(const struct orphans *orphans, const struct units *units,
                  const struct index_tables *tables, const struct symbol *symbol,
                  const char *source, orphan_list *found)
{
	struct search search = { orphans, units, tables, symbol, source };
	found->count = 0;
	find_best(&search, map_key(false, symbol->name.hash), found);
	if (found->count || !orphans->any_by_name || symbol_is_glue(symbol->name.text))
		return;
	SCOPED(text_free) struct text name = { 0 };
	symbol_add_demangled(&name, symbol->name.text);
	find_best(&search, map_key(true, name_short_hash(text_string(&name))), found);
}
