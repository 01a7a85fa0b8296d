// Finds the out-of-line code of every function. The DWARF speaks first, then the symbols it did
// not account for, and last the sled map and the unwind table, which know no names.
#include "indexer/binary/functions/index_builder.h"
#include "indexer/binary/functions/orphans.h"

// A folded symbol is given the copies of every DIE that could be its, up to this many.
enum { MOST_CANDIDATES = 8 };

struct claimer {
	struct index_builder *builder;
	struct map first_claims; // by address
	struct orphans orphans;
	orphan_list found;
	bool lacks_symbols; // for some functions: the local ones were stripped
};

static void add_claim(struct claimer *claimer, struct claim claim)
{
	claim.order = (uint32_t)claimer->builder->claims.count;
	map_intern(&claimer->first_claims, claim.address, claim.order);
	if (claim.symbol)
		claim.size = GREATER(claim.size, claim.symbol->size);
	VEC_PUSH(&claimer->builder->claims, claim);
}

// gcc's "f.cold", and clang's "f.cold", "f.eh" and "f.__part.2". clang's "f.cold.1" is called.
static bool names_cold_part(const struct symbol *symbol)
{
	const char *suffix = symbol->name.text + symbol->name.length;
	return ends_with(suffix, ".cold") || ends_with(suffix, ".eh") || strstr(suffix, ".__part.");
}

// The symbol at `address` for a declaration that has no linkage name. Folded ones share an address.
static struct symbol *choose_symbol(const struct symbols *symbols, uint64_t address,
                                    const struct declaration *declaration)
{
	struct span span = symbols_at(symbols, address);
	struct symbol *chosen = NULL;
	unsigned best = 0;
	for (uint32_t row = span.first; row < span.first + span.count; row++) {
		struct symbol *symbol = &symbols->code.items[row];
		const char *name = declaration->name ? declaration->name : "";
		if (chosen && (symbol->flags & SYMBOL_RESOLVER))
			continue;
		bool spelt = !strcmp(symbol->name.text, name) ||
		             symbol_spells(symbol->name.text, name + (*name == '~'));
		unsigned score = 1U + (spelt ? 2U : 0U) + (symbol->function == NONE);
		if (score > best)
			chosen = symbol;
		best = GREATER(best, score);
	}
	return chosen;
}

// Gives `function` its symbols at `address`, and returns the first. Statics of one name that were
// folded together each take one.
static const struct symbol *take_symbols(struct index_builder *builder, uint64_t address,
                                         uint32_t function, const struct linkage *name)
{
	struct span span = symbols_at(&builder->symbols, address);
	const struct symbol *first = NULL, *last = NULL;
	for (uint32_t row = span.first; row < span.first + span.count; row++) {
		struct symbol *symbol = &builder->symbols.code.items[row];
		if ((symbol->function != NONE && symbol->function != function) ||
		    !(linkage_same_function(&symbol->name, name) ||
		      function_has_part(&builder->functions, function, symbol)) ||
		    (last && !strcmp(last->name.text, symbol->name.text)))
			continue;
		if (symbol->function == NONE)
			function_take_symbol(&builder->functions, function, symbol);
		last = symbol;
		first = first ? first : symbol;
	}
	return first;
}

static uint64_t range_address(const struct index_builder *builder, const struct unit_scan *scan,
                              uint32_t row)
{
	return builder->layout.code_base + scan->ranges.items[row].offset;
}

// The first range is the entry's, unless its symbol says otherwise.
static uint64_t find_entry(const struct index_builder *builder, const struct unit_scan *scan,
                           struct span ranges)
{
	for (uint32_t i = 0; ranges.count > 1 && i < ranges.count; i++) {
		uint64_t address = range_address(builder, scan, ranges.first + i);
		struct span span = symbols_at(&builder->symbols, address);
		if (!span.count || !names_cold_part(&builder->symbols.code.items[span.first]))
			return address;
	}
	return range_address(builder, scan, ranges.first);
}

// Whether a linker's mark for discarded code has landed on real code: gold's small offsets, or
// address 0 in a program that starts there.
static bool is_tombstone(const struct index_builder *builder, uint64_t entry,
                         const struct declaration *declaration)
{
	const struct symbol *symbol =
	        entry ? NULL : choose_symbol(&builder->symbols, 0, declaration);
	return symbol ? !linkage_same_function(&symbol->name, &declaration->key)
	              : symbols_straddle(&builder->symbols, entry);
}

static void claim_described(struct claimer *claimer, uint32_t unit, uint32_t row)
{
	struct index_builder *builder = claimer->builder;
	struct unit_scan *scan = &builder->units.scans.items[unit];
	struct subprogram *subprogram = &scan->subprograms.items[row];
	struct declaration *declaration = &scan->declarations.items[subprogram->declaration];
	uint64_t entry = find_entry(builder, scan, subprogram->ranges);
	if (is_tombstone(builder, entry, declaration)) {
		subprogram->ranges.count = 0;
		subprogram->discarded = true;
		return;
	}
	claimer->lacks_symbols |= !symbols_at(&builder->symbols, entry).count;
	// An assembler describes each alias as a function.
	if (unit_is_assembly(scan) && map_get(&claimer->first_claims, entry) != NONE)
		return;
	bool needs_symbol = !declaration->key.text || (declaration->flags & DECLARED_BY_NAME) ||
	                    scan->lines_only;
	const struct symbol *named =
	        needs_symbol ? choose_symbol(&builder->symbols, entry, declaration) : NULL;
	uint32_t function =
	        named ? function_of_named_code(&builder->functions, scan, declaration, named)
	        : declaration->key.text
	                ? function_of_declaration(&builder->functions, scan, declaration)
	                : function_add_unnamed(&builder->functions, entry);
	for (uint32_t i = 0; i < subprogram->ranges.count; i++) {
		struct claim claim = {
			.address = range_address(builder, scan, subprogram->ranges.first + i),
			.entry = entry,
			.size = scan->ranges.items[subprogram->ranges.first + i].size,
			.function = function,
			.unit = unit,
			.subprogram = row,
		};
		claim.cold = claim.address != entry;
		if (claim.cold && symbols_straddle(&builder->symbols, claim.address))
			continue;
		claim.symbol = take_symbols(builder, claim.address, function,
		                            named ? &named->name : &declaration->key);
		add_claim(claimer, claim);
	}
}

static struct claim claim_by(const struct symbol *symbol)
{
	return (struct claim){ .address = symbol->address,
		               .symbol = symbol,
		               .unit = NONE,
		               .subprogram = NONE,
		               .cold = names_cold_part(symbol) };
}

static void claim_as_orphan(struct claimer *claimer, struct symbol *symbol)
{
	struct index_builder *builder = claimer->builder;
	struct claim claim = claim_by(symbol);
	orphans_find(&claimer->orphans, &builder->units, builder->tables, symbol,
	             symbol_source(&builder->symbols, symbol), &claimer->found);
	VEC_EACH (orphan, &claimer->found) {
		struct unit_scan *scan = &builder->units.scans.items[orphan->unit];
		if (claimer->found.count > MOST_CANDIDATES) {
			scan->folding_unclear = true;
			continue;
		}
		struct declaration *declaration =
		        &scan->declarations
		                 .items[scan->subprograms.items[orphan->subprogram].declaration];
		claim.function =
		        declaration->flags & DECLARED_BY_NAME
		                ? function_of_named_code(&builder->functions, scan, declaration,
		                                         symbol)
		                : function_of_declaration(&builder->functions, scan, declaration);
		claim.unit = orphan->unit;
		claim.subprogram = orphan->subprogram;
		if (symbol->function != claim.function)
			function_take_symbol(&builder->functions, claim.function, symbol);
		add_claim(claimer, claim);
	}
}

// Whether a symbol is another name for the function that has its address, rather than one that
// was folded into it. Full debug info would have described that one; without it, names must tell.
static bool is_alias(const struct index_builder *builder, const struct symbol *symbol,
                     const struct claim *holder)
{
	const struct linkage *name = &builder_draft(builder, holder->function)->key;
	bool described =
	        holder->subprogram != NONE && !builder->units.scans.items[holder->unit].lines_only;
	if (symbol->flags & SYMBOL_RESOLVER)
		return true;
	if (linkage_same_function(name, &symbol->name) ||
	    (holder->symbol && linkage_same_function(&holder->symbol->name, &symbol->name)))
		return !holder->symbol || symbol->source == NONE ||
		       holder->symbol->source == NONE || holder->symbol->source == symbol->source ||
		       described;
	if (symbol_is_mangled(symbol->name.text) && symbol_is_mangled(name->text))
		return false;
	uint32_t flags = symbol->flags | (holder->symbol ? holder->symbol->flags : 0);
	return described || (flags & (SYMBOL_WEAK | SYMBOL_LABEL)) || symbol->name.text[0] == '_';
}

static void claim_symbol(struct claimer *claimer, struct symbol *symbol)
{
	struct index_builder *builder = claimer->builder;
	struct claim claim = claim_by(symbol);
	uint32_t first = map_get(&claimer->first_claims, symbol->address);
	struct claim *holder = first == NONE ? NULL : &builder->claims.items[first];
	// The name of a function with variants stays with those, not with the resolver written for
	// it.
	if (holder && (symbol->flags & SYMBOL_RESOLVER) && holder->symbol &&
	    strstr(holder->symbol->name.text, ".resolver")) {
		symbol->function = holder->function;
		return;
	}
	if (holder && is_alias(builder, symbol, holder)) {
		function_take_symbol(&builder->functions, holder->function, symbol);
		holder->symbol = holder->symbol ? holder->symbol : symbol;
		holder->size = GREATER(holder->size, symbol->size);
		return;
	}
	claim.function = function_of_symbol(&builder->functions, &builder->symbols, symbol);
	function_take_symbol(&builder->functions, claim.function, symbol);
	add_claim(claimer, claim);
}

static int compare_claims(const void *left, const void *right)
{
	const struct claim *one = left, *other = right;
	return one->address != other->address ? COMPARE(one->address, other->address)
	                                      : COMPARE(one->order, other->order);
}

// `named` is how many claims, from the first, are sorted and have names.
static void claim_unnamed(struct claimer *claimer, size_t named, uint64_t address)
{
	struct index_builder *builder = claimer->builder;
	if (map_get(&claimer->first_claims, address) != NONE ||
	    !address_range_find(&builder->layout.code, address))
		return;
	size_t before = rows_up_to(builder->claims.items, named, sizeof(struct claim), address);
	const struct claim *last = before ? &builder->claims.items[before - 1] : NULL;
	if (last && address - last->address < last->size)
		return;
	add_claim(claimer,
	          (struct claim){ .address = address,
	                          .unit = NONE,
	                          .subprogram = NONE,
	                          .function = function_add_unnamed(&builder->functions, address) });
}

static void claim_the_rest(struct claimer *claimer)
{
	struct index_builder *builder = claimer->builder;
	VEC_SORT(&builder->claims, compare_claims);
	size_t named = builder->claims.count;
	VEC_EACH (address, &builder->xray_addresses)
		claim_unnamed(claimer, named, *address);
	// In a stripped XRay build the rest is mostly the runtime, which nothing would mark as
	// such.
	if (builder->symbols.has_table || !builder->xray_addresses.count)
		VEC_EACH (function, &builder->unwound)
			// A signal trampoline's entry starts a byte before its code.
			if (map_get(&claimer->first_claims, function->start + 1) == NONE)
				claim_unnamed(claimer, named, function->start);
	if (builder->claims.count > named)
		VEC_SORT(&builder->claims, compare_claims);
}

// Parts must find the functions that they belong to, and IFUNC symbols their resolvers.
enum turn { TURN_FUNCTIONS, TURN_PARTS, TURN_IFUNCS, TURN_COUNT };

static enum turn turn_of(struct index_builder *builder, const struct symbol *symbol)
{
	if (symbol->flags & SYMBOL_RESOLVER)
		return TURN_IFUNCS;
	return symbol->name.text[symbol->name.length] == '.' ||
	                       function_set_is_part(&builder->functions, symbol)
	               ? TURN_PARTS
	               : TURN_FUNCTIONS;
}

void builder_claim_code(struct index_builder *builder)
{
	struct claimer claimer = { builder };
	function_set_init(&builder->functions, &builder->symbols);
	for (uint32_t unit = 0; unit < builder->units.scans.count; unit++) {
		const struct unit_scan *scan = &builder->units.scans.items[unit];
		for (uint32_t row = 0; row < scan->subprograms.count; row++)
			if (scan->subprograms.items[row].ranges.count)
				claim_described(&claimer, unit, row);
	}
	// Only its symbol tells a function that lld folded from one that it dropped.
	VEC_EACH (scan, &builder->units.scans)
		scan->folding_unclear = claimer.lacks_symbols;
	orphans_gather(&builder->units, &claimer.orphans);
	VEC_EACH (symbol, &builder->symbols.code)
		if (symbol->function == NONE && !(symbol->flags & SYMBOL_RESOLVER))
			claim_as_orphan(&claimer, symbol);
	function_set_expect_thunks(&builder->functions, &builder->symbols);
	for (enum turn turn = 0; turn < TURN_COUNT; turn++)
		VEC_EACH (symbol, &builder->symbols.code)
			if (symbol->function == NONE && turn_of(builder, symbol) == turn)
				claim_symbol(&claimer, symbol);
	claim_the_rest(&claimer);
	map_free(&claimer.first_claims);
	orphans_free(&claimer.orphans);
	vec_free(&claimer.found);
}
