// Gives clang's pseudo-probes to functions, and adds those that only a probe shows: clang keeps no
// debug info for a function that it inlined to no instruction.
#include "db/base/search.h"
#include "db/names/symbol_name.h"
#include "indexer/binary/dwarf/pseudo_probes.h"
#include "indexer/binary/functions/index_builder.h"
#include "indexer/binary/naming/toolchain.h"

#define SEVERAL (NONE - 1)

struct probe_names {
	struct map whole, stems; // functions, by the hash of a linkage name with and without suffix
	struct map definitions;  // by their name and scope
};

static void put_if_only(struct map *map, uint64_t key, uint32_t value)
{
	if (map_intern(map, key, value) != value)
		map_put(map, key, SEVERAL);
}

static void learn_name(struct probe_names *names, const struct linkage *name, uint32_t function)
{
	if (!name->text || function == NONE)
		return;
	put_if_only(&names->whole, hash_string(name->text), function);
	put_if_only(&names->stems, name->hash, function);
}

static void learn_names(const struct index_builder *builder, struct probe_names *names)
{
	VEC_EACH (symbol, &builder->symbols.code)
		learn_name(names, &symbol->name, symbol->function);
	VEC_EACH (scan, &builder->units.scans)
		VEC_EACH (declaration, &scan->declarations)
			learn_name(names, &declaration->key, declaration->function);
	const struct index_tables *tables = builder->tables;
	VEC_EACH (definition, &tables->definitions)
		if (definition->kind == DEFINITION_FUNCTION && definition->name)
			put_if_only(&names->definitions,
			            map_key(definition->scope, definition->name),
			            (uint32_t)(definition - tables->definitions.items));
}

// The one definition in the source that has the symbol's name, or NONE.
static uint32_t find_definition(const struct probe_names *names, const char *symbol)
{
	SCOPED(text_free) struct text readable = { 0 };
	SCOPED(text_free) struct text brief = { 0 };
	symbol_add_demangled(&readable, symbol);
	name_add_brief(&brief, text_string(&readable));
	uint32_t name = name_short_hash(text_string(&brief)), scope = 0;
	const char *colon = strrchr(text_string(&brief), ':');
	if (colon && colon > brief.data) {
		text_truncate(&brief, (size_t)(colon - brief.data) - 1);
		scope = name_short_hash(brief.data);
	}
	uint32_t row = map_get(&names->definitions, map_key(scope, name));
	if (row == NONE) // the scope may be a namespace
		row = map_get(&names->definitions, map_key(0, name));
	return row == SEVERAL ? NONE : row;
}

// The flag has clang mangle the names of C's `static` functions.
static void name_as_in_c(struct index_builder *builder, struct function_draft *draft)
{
	if (!ends_with(builder_path(builder, draft->file), ".c"))
		return;
	SCOPED(text_free) struct text readable = { 0 };
	symbol_add_demangled(&readable, draft->key.text);
	const char *name = text_string(&readable);
	draft->name = arena_substring(&builder->functions.arena, name, strcspn(name, "("));
	draft->in_c = true;
}

static uint32_t add_function(struct index_builder *builder, const struct probe_names *names,
                             const char *name)
{
	uint32_t row = toolchain_has_library_symbol(name) ? NONE : find_definition(names, name);
	const struct definition *definition =
	        row == NONE ? NULL : &builder->tables->definitions.items[row];
	if (!definition || definition->source >= builder->tables->files.count)
		return NONE;
	struct symbol symbol = { .name = linkage_of(arena_string(&builder->functions.arena, name)),
		                 .source = NONE };
	uint32_t function = function_of_symbol(&builder->functions, &builder->symbols, &symbol);
	struct function_draft *draft = builder_draft(builder, function);
	if (!draft->file) {
		draft->file = definition->source;
		draft->line = definition->first_line;
		draft->flags |= FUNCTION_INLINED;
		name_as_in_c(builder, draft);
	}
	return function;
}

static uint32_t find_function(struct index_builder *builder, const struct probe_names *names,
                              const char *name)
{
	uint32_t function = map_get(&names->whole, hash_string(name));
	if (function != NONE)
		return function;
	// Each unit gives its own suffix to a `static` function of a header.
	function = map_get(&names->stems, linkage_of(name).hash);
	if (function == NONE) {
		function = add_function(builder, names, name);
		return function == NONE ? SEVERAL : function;
	}
	return function != SEVERAL && builder_draft(builder, function)->shareable ? function
	                                                                          : SEVERAL;
}

static int compare_probes(const void *left, const void *right)
{
	const struct listed_probe *one = left, *other = right;
	return one->address != other->address ? COMPARE(one->address, other->address)
	                                      : COMPARE(map_key(one->site != 0, one->node),
	                                                map_key(other->site != 0, other->node));
}

static uint32_t lead_of(const struct probe_listing *listing, const struct listed_probe *probe)
{
	enum { PROBES_SEARCHED = 64 };
	const struct listed_probe *end = listing->probes.items + listing->probes.count;
	for (const struct listed_probe *next = probe; next < end && next - probe < PROBES_SEARCHED;
	     next++)
		if (next->site && probe_call_follows(listing, next, probe->node))
			return (uint32_t)(next->address - probe->address);
	return NONE;
}

// `functions` has that of each node.
static void add_probe(struct index_builder *builder, const struct probe_listing *listing,
                      const struct listed_probe *probe, const uint32_t *functions)
{
	struct index_tables *tables = builder->tables;
	uint32_t row = keys_below(tables->bodies.items, (uint32_t)tables->bodies.count,
	                          sizeof(struct body), sizeof probe->address, probe->address + 1) -
	               1;
	const struct body *body = row == NONE ? NULL : &tables->bodies.items[row];
	if (!body || probe->address - body->address >= body->size)
		return;
	if (body->unit != NONE)
		tables->units.items[body->unit].flags |= UNIT_PSEUDO_PROBES;
	const struct probe_node *node = &listing->nodes.items[probe->node];
	if (functions[probe->node] != NONE)
		VEC_PUSH(&tables->pseudo_probes,
		         (struct pseudo_probe){
		                 (uint32_t)(probe->address - builder->layout.code_base), row,
		                 functions[probe->node],
		                 node->depth ? functions[node->parent] : NONE,
		                 probe->is_entry ? node->site : 0, lead_of(listing, probe) });
}

// The listing names every function that was compiled, even if nothing is left of it.
static void mark_recorded(struct index_tables *tables, const struct probe_names *names,
                          const struct probe_listing *listing)
{
	SCOPED(map_free) struct map unrecorded = { 0 };
	SCOPED(text_free) struct text readable = { 0 };
	VEC_EACH (name, &listing->names) {
		if (map_get(&names->whole, hash_string(*name)) != NONE)
			continue;
		text_truncate(&readable, 0);
		symbol_add_demangled(&readable, *name);
		map_put(&unrecorded, name_short_hash(text_string(&readable)), 0);
	}
	VEC_EACH (definition, &tables->definitions)
		if (definition->name && map_get(&unrecorded, definition->name) == NONE)
			definition->flags |= DEFINITION_RECORDED;
}

static uint32_t *functions_of_nodes(struct index_builder *builder,
                                    const struct probe_listing *listing)
{
	struct probe_names names = { 0 };
	learn_names(builder, &names);
	mark_recorded(builder->tables, &names, listing);
	SCOPED(map_free) struct map known = { 0 }; // by row of the listing's names
	uint32_t *functions = xmalloc_array(listing->nodes.count, sizeof *functions);
	for (size_t node = 0; node < listing->nodes.count; node++) {
		uint32_t name = listing->nodes.items[node].name;
		if (name != NONE && map_get(&known, name) == NONE)
			map_put(&known, name,
			        find_function(builder, &names, listing->names.items[name]));
		functions[node] = map_get(&known, name) < SEVERAL ? map_get(&known, name) : NONE;
	}
	map_free(&names.whole);
	map_free(&names.stems);
	map_free(&names.definitions);
	return functions;
}

void builder_add_pseudo_probes(struct index_builder *builder, const struct elf_file *debug)
{
	SCOPED(probe_listing_free) struct probe_listing listing = { 0 };
	const struct elf_file *file =
	        debug && !elf_file_section(builder->file, ".pseudo_probe") ? debug : builder->file;
	if (!probe_listing_read(file, &builder->symbols, &listing)) {
		builder_add_note(builder, "its pseudo-probes are damaged, and are not used");
		return;
	}
	if (!listing.probes.count)
		return;
	SCOPED(free_pointer) uint32_t *functions = functions_of_nodes(builder, &listing);
	VEC_SORT(&listing.probes, compare_probes);
	VEC_EACH (probe, &listing.probes)
		add_probe(builder, &listing, probe, functions);
}
