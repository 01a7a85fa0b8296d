// Finds the out-of-line code of every function. The DWARF speaks first, then the symbols it did
// not account for, and last the sled map and the unwind table, which know no names.
#include "indexer/binary/functions/orphans.h"
#include "indexer/binary/functions/reading.h"

// A folded symbol is given the copies of every DIE that could be its, up to this many.
enum { MOST_CANDIDATES = 8 };

struct claimer {
	struct reading *reading;
	struct map first_claims; // by address
	struct orphans orphans;
	orphan_list found;
	bool lacks_symbols; // for some functions: the local ones were stripped
};

static void add_claim(struct claimer *claimer, struct claim claim)
{
	claim.order = (uint32_t)claimer->reading->claims.count;
	map_intern(&claimer->first_claims, claim.address, claim.order);
	if (claim.symbol)
		claim.size = GREATER(claim.size, claim.symbol->size);
	VEC_PUSH(&claimer->reading->claims, claim);
}

// gcc's "f.cold", and clang's "f.cold", "f.eh" and "f.__part.2". clang's "f.cold.1" is called.
static bool names_cold_part(const struct symbol *symbol)
{
	const char *suffix = symbol->name.text + symbol->name.length;
	return ends_with(suffix, ".cold") || ends_with(suffix, ".eh") || strstr(suffix, ".__part.");
}

// The symbol at `address` for a declaration that has no linkage name. Twins may share the address.
static struct symbol *choose_symbol(const struct symbols *symbols, uint64_t address,
                                    const struct declaration *declaration)
{
	struct span span = symbols_at(symbols, address);
	struct symbol *chosen = NULL;
	unsigned best = 0;
	for (uint32_t row = span.first; row < span.first + span.count; row++) {
		struct symbol *symbol = &symbols->code.items[row];
		const char *name = declaration->name ? declaration->name : "";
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
static const struct symbol *take_symbols(struct reading *reading, uint64_t address,
                                         uint32_t function, const struct linkage *name)
{
	struct span span = symbols_at(&reading->symbols, address);
	const struct symbol *first = NULL, *last = NULL;
	for (uint32_t row = span.first; row < span.first + span.count; row++) {
		struct symbol *symbol = &reading->symbols.code.items[row];
		if ((symbol->function != NONE && symbol->function != function) ||
		    !linkage_same_function(&symbol->name, name) ||
		    (last && !strcmp(last->name.text, symbol->name.text)))
			continue;
		if (symbol->function == NONE)
			function_take_symbol(&reading->functions, function, symbol);
		last = symbol;
		first = first ? first : symbol;
	}
	return first;
}

static uint64_t range_address(const struct reading *reading, const struct unit_scan *scan,
                              uint32_t row)
{
	return reading->layout.code_base + scan->ranges.items[row].offset;
}

// The first range is the entry's, unless its symbol says otherwise.
static uint64_t find_entry(const struct reading *reading, const struct unit_scan *scan,
                           struct span ranges)
{
	for (uint32_t i = 0; ranges.count > 1 && i < ranges.count; i++) {
		uint64_t address = range_address(reading, scan, ranges.first + i);
		struct span span = symbols_at(&reading->symbols, address);
		if (!span.count || !names_cold_part(&reading->symbols.code.items[span.first]))
			return address;
	}
	return range_address(reading, scan, ranges.first);
}

// Whether a linker's mark for discarded code has landed on real code: gold's small offsets, or
// address 0 in a program that starts there.
static bool is_tombstone(const struct reading *reading, uint64_t entry,
                         const struct declaration *declaration)
{
	const struct symbol *symbol =
	        entry ? NULL : choose_symbol(&reading->symbols, 0, declaration);
	return symbol ? !linkage_same_function(&symbol->name, &declaration->key)
	              : symbols_straddle(&reading->symbols, entry);
}

static void claim_described(struct claimer *claimer, uint32_t unit, uint32_t row)
{
	struct reading *reading = claimer->reading;
	struct unit_scan *scan = &reading->units.scans.items[unit];
	struct subprogram *subprogram = &scan->subprograms.items[row];
	struct declaration *declaration = &scan->declarations.items[subprogram->declaration];
	uint64_t entry = find_entry(reading, scan, subprogram->ranges);
	if (is_tombstone(reading, entry, declaration)) {
		subprogram->ranges.count = 0;
		subprogram->discarded = true;
		return;
	}
	claimer->lacks_symbols |= !symbols_at(&reading->symbols, entry).count;
	// An assembler describes each alias as a function.
	if (unit_is_assembly(scan) && map_get(&claimer->first_claims, entry) != NONE)
		return;
	bool needs_symbol = !declaration->key.text || (declaration->flags & DECLARED_BY_NAME) ||
	                    scan->lines_only;
	const struct symbol *named =
	        needs_symbol ? choose_symbol(&reading->symbols, entry, declaration) : NULL;
	uint32_t function =
	        named ? function_of_named_code(&reading->functions, scan, declaration, named)
	        : declaration->key.text
	                ? function_of_declaration(&reading->functions, scan, declaration)
	                : function_add_unnamed(&reading->functions, entry);
	for (uint32_t i = 0; i < subprogram->ranges.count; i++) {
		struct claim claim = {
			.address = range_address(reading, scan, subprogram->ranges.first + i),
			.entry = entry,
			.size = scan->ranges.items[subprogram->ranges.first + i].size,
			.function = function,
			.unit = unit,
			.subprogram = row,
		};
		claim.cold = claim.address != entry;
		if (claim.cold && symbols_straddle(&reading->symbols, claim.address))
			continue;
		claim.symbol = take_symbols(reading, claim.address, function,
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
	struct reading *reading = claimer->reading;
	struct claim claim = claim_by(symbol);
	orphans_find(&claimer->orphans, &reading->units, reading->tables, symbol,
	             symbol_source(&reading->symbols, symbol), &claimer->found);
	VEC_EACH (orphan, &claimer->found) {
		struct unit_scan *scan = &reading->units.scans.items[orphan->unit];
		if (claimer->found.count > MOST_CANDIDATES) {
			scan->twins_unclear = true;
			continue;
		}
		struct declaration *declaration =
		        &scan->declarations
		                 .items[scan->subprograms.items[orphan->subprogram].declaration];
		claim.function =
		        declaration->flags & DECLARED_BY_NAME
		                ? function_of_named_code(&reading->functions, scan, declaration,
		                                         symbol)
		                : function_of_declaration(&reading->functions, scan, declaration);
		claim.unit = orphan->unit;
		claim.subprogram = orphan->subprogram;
		if (symbol->function != claim.function)
			function_take_symbol(&reading->functions, claim.function, symbol);
		add_claim(claimer, claim);
	}
}

// Whether a symbol is another name for the function that has its address, rather than a twin that
// was folded into it. Full debug info would have described a twin; without it, names must tell.
static bool is_alias(const struct reading *reading, const struct symbol *symbol,
                     const struct claim *holder)
{
	const struct linkage *name = &reading_draft(reading, holder->function)->key;
	bool described =
	        holder->subprogram != NONE && !reading->units.scans.items[holder->unit].lines_only;
	if (linkage_same_function(name, &symbol->name))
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
	struct reading *reading = claimer->reading;
	struct claim claim = claim_by(symbol);
	uint32_t first = map_get(&claimer->first_claims, symbol->address);
	struct claim *holder = first == NONE ? NULL : &reading->claims.items[first];
	if (holder && is_alias(reading, symbol, holder)) {
		function_take_symbol(&reading->functions, holder->function, symbol);
		holder->symbol = holder->symbol ? holder->symbol : symbol;
		holder->size = GREATER(holder->size, symbol->size);
		return;
	}
	claim.function = function_of_symbol(&reading->functions, &reading->symbols, symbol);
	function_take_symbol(&reading->functions, claim.function, symbol);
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
	struct reading *reading = claimer->reading;
	if (map_get(&claimer->first_claims, address) != NONE ||
	    !extent_find(&reading->layout.code, address))
		return;
	size_t before = rows_up_to(reading->claims.items, named, sizeof(struct claim), address);
	const struct claim *last = before ? &reading->claims.items[before - 1] : NULL;
	if (last && address - last->address < last->size)
		return;
	add_claim(claimer,
	          (struct claim){ .address = address,
	                          .unit = NONE,
	                          .subprogram = NONE,
	                          .function = function_add_unnamed(&reading->functions, address) });
}

static void claim_the_rest(struct claimer *claimer)
{
	struct reading *reading = claimer->reading;
	VEC_SORT(&reading->claims, compare_claims);
	size_t named = reading->claims.count;
	VEC_EACH (address, &reading->xray_addresses)
		claim_unnamed(claimer, named, *address);
	// In a stripped XRay build the rest is mostly the runtime, which nothing would mark as
	// such.
	if (reading->symbols.has_table || !reading->xray_addresses.count)
		VEC_EACH (function, &reading->unwound)
			// A signal trampoline's entry starts a byte before its code.
			if (map_get(&claimer->first_claims, function->start + 1) == NONE)
				claim_unnamed(claimer, named, function->start);
	if (reading->claims.count > named)
		VEC_SORT(&reading->claims, compare_claims);
}

void reading_claim_code(struct reading *reading)
{
	struct claimer claimer = { reading };
	for (uint32_t unit = 0; unit < reading->units.scans.count; unit++) {
		const struct unit_scan *scan = &reading->units.scans.items[unit];
		for (uint32_t row = 0; row < scan->subprograms.count; row++)
			if (scan->subprograms.items[row].ranges.count)
				claim_described(&claimer, unit, row);
	}
	// Only its symbol tells a function that lld folded from one that it dropped.
	VEC_EACH (scan, &reading->units.scans)
		scan->twins_unclear = claimer.lacks_symbols;
	orphans_gather(&reading->units, &claimer.orphans);
	VEC_EACH (symbol, &reading->symbols.code)
		if (symbol->function == NONE)
			claim_as_orphan(&claimer, symbol);
	// Clones come second, so that they find the functions they are clones of.
	for (int clones = 0; clones < 2; clones++)
		VEC_EACH (symbol, &reading->symbols.code)
			if (symbol->function == NONE &&
			    clones == (symbol->name.text[symbol->name.length] == '.'))
				claim_symbol(&claimer, symbol);
	claim_the_rest(&claimer);
	map_free(&claimer.first_claims);
	orphans_free(&claimer.orphans);
	vec_free(&claimer.found);
}
