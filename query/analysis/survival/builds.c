#include "query/analysis/survival/builds.h"

#include "db/base/text.h"
#include "db/tables/index_search.h"
#include "query/analysis/code/units.h"
#include "query/analysis/outline/held_addresses.h"
#include "query/analysis/survival/purity.h"

#include <dwarf.h>

static bool is_c(uint32_t language)
{
	enum { C_17 = 0x2c };
	return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
	       language == DW_LANG_C11 || language == C_17;
}

// rustc does not say how it optimised. But at any level it would have deleted an idle jump, and
// inlined a generic function of its library that is one straight block. Under LTO the jumps only
// show the level of the last crate.
static bool shows_no_optimisation(const struct index *index, uint32_t row)
{
	const struct body *body = index_body(index, row);
	const struct body_code *code = index_body_code(index, row);
	if ((code->flags & CODE_JUMPS_IDLY) && !(index_facts(index)->flags & BINARY_LTO))
		return true;
	return (code->flags & CODE_TRIVIAL) && !(code->flags & CODE_ADDRESS_TAKEN) &&
	       code->callers.count &&
	       (index_function(index, body->function)->flags & FUNCTION_TOOLCHAIN);
}

static bool has_tail_call(const struct index *index, uint32_t body)
{
	struct span calls = index_body_code(index, body)->calls;
	for (uint32_t row = calls.first; row < calls.first + calls.count; row++)
		if (index_call(index, row)->flags & CALL_TAIL)
			return true;
	return false;
}

// The units of a crate all have its root as their file. At opt-level 1, even a trivial function may
// stay a call from one unit to another, but only an optimiser makes tail calls.
static struct bitmap find_unoptimised_crates(const struct index *index)
{
	struct bitmap crates = bitmap_new(index_file_count(index));
	SCOPED(bitmap_free) struct bitmap optimised = bitmap_new(crates.size);
	for (uint32_t row = 0; row < index_body_count(index); row++) {
		uint32_t unit = index_body(index, row)->unit;
		if (!unit_is_rust(index, unit) ||
		    bitmap_has(&optimised, index_unit(index, unit)->file))
			continue;
		if (has_tail_call(index, row))
			bitmap_add(&optimised, index_unit(index, unit)->file);
		else if (shows_no_optimisation(index, row))
			bitmap_add(&crates, index_unit(index, unit)->file);
	}
	for (uint64_t word = 0; word <= crates.size / 64; word++)
		crates.words[word] &= ~optimised.words[word];
	return crates;
}

// Under LTO, what one unit asked for can reach the code of all.
static bool mixes_levels(const struct index *index)
{
	for (uint32_t row = 0;
	     (index_facts(index)->flags & BINARY_LTO) && row < index_unit_count(index); row++) {
		const struct unit *unit = index_unit(index, row);
		if (!(unit->flags & UNIT_UNOPTIMISED) && unit->language != DW_LANG_Mips_Assembler &&
		    !(index_file(index, unit->file)->flags & FILE_TOOLCHAIN))
			return true;
	}
	return false;
}

static bool source_optimises(const struct index *index)
{
	for (uint32_t row = 0; row < index_source_count(index); row++)
		if ((index_source(index, row)->flags & (SOURCE_OPTIMISES | SOURCE_NAMESAKE)) ==
		    SOURCE_OPTIMISES)
			return true;
	return false;
}

struct bitmap units_unoptimised(const struct index *index)
{
	SCOPED(bitmap_free) struct bitmap crates = find_unoptimised_crates(index);
	struct bitmap units = bitmap_new(index_unit_count(index));
	bool is_mixed = mixes_levels(index), is_overruled = source_optimises(index);
	for (uint32_t row = 0; row < units.size; row++)
		if (((index_unit(index, row)->flags & UNIT_UNOPTIMISED) && !is_mixed &&
		     !(is_overruled && unit_is_from_gcc(index, row))) ||
		    bitmap_has(&crates, index_unit(index, row)->file))
			bitmap_add(&units, row);
	return units;
}

static void add_unit(struct builds *builds, uint32_t row)
{
	const struct index *index = builds->index;
	const struct unit *unit = index_unit(index, row);
	bitmap_add(&builds->optimised, row);
	if (index_file(index, unit->file)->flags & FILE_TOOLCHAIN)
		return;
	builds->crosses_units |= unit->language == DW_LANG_Rust || unit->language == DW_LANG_Go;
	if (!unit_is_from_gcc(index, row) && unit->language != DW_LANG_Rust &&
	    unit->language != DW_LANG_Go)
		builds->start_up = START_UP_EVALUATED;
	builds->all_c &= is_c(unit->language);
	builds->has_inline_flags &= unit_is_from_gcc(index, row);
	builds->describes_all &= unit_is_from_gcc(index, row) &&
	                         !(unit->flags & (UNIT_LINES_ONLY | UNIT_INCOMPLETE));
	builds->has_pseudo_probes &= (unit->flags & UNIT_PSEUDO_PROBES) != 0;
}

// Those of priority 99 are a sanitizer's.
static bool has_merged_start_up(const struct index *index)
{
	for (uint32_t row = 0; row < index_body_count(index); row++) {
		const struct body *body = index_body(index, row);
		if (!(body->flags & (BODY_CONSTRUCTOR | BODY_DESTRUCTOR)))
			continue;
		const char *symbol = index_string(index, body->symbol);
		if (starts_with(symbol, "_sub_") && !strstr(symbol, "_00099_"))
			return true;
	}
	return false;
}

// Its importers can inline what it defines, as if they included it.
static bool is_module_interface(const struct index *index, uint32_t file)
{
	const char *path = index_file_path(index, file);
	return path && (ends_with(path, ".cppm") || ends_with(path, ".ixx"));
}

void builds_init(struct builds *builds, const struct index *index)
{
	bool has_lto = index_facts(index)->flags & BINARY_LTO;
	*builds = (struct builds){ index,
		                   bitmap_new(index_unit_count(index)),
		                   bitmap_new(index_unit_count(index)),
		                   bitmap_new(index_source_count(index)),
		                   xcalloc(index_function_count(index), 1),
		                   .crosses_units = has_lto,
		                   .all_c = true,
		                   .has_inline_flags = !has_lto,
		                   .has_pseudo_probes = true,
		                   .describes_all = true,
		                   .without_purity = sources_without_purity(index) };
	SCOPED(bitmap_free) struct bitmap unoptimised = units_unoptimised(index);
	SCOPED(bitmap_free) struct bitmap included = bitmap_new(index_source_count(index));
	for (uint32_t row = 0; row < index_include_count(index); row++)
		bitmap_add(&included, index_include(index, row)->source);
	for (uint32_t row = 0; row < index_unit_count(index); row++) {
		const struct unit *unit = index_unit(index, row);
		if (!bitmap_has(&included, unit->file) && !is_module_interface(index, unit->file))
			bitmap_add(&builds->main_files, unit->file);
		if (!bitmap_has(&unoptimised, row) && unit->language != DW_LANG_Mips_Assembler)
			add_unit(builds, row);
		else if (unit->language == DW_LANG_Rust)
			bitmap_add(&builds->unoptimised_rust, row);
		builds->crosses_units |= bitmap_has(&builds->unoptimised_rust, row);
	}
	if (has_lto && has_merged_start_up(index))
		builds->start_up = START_UP_UNDESCRIBED;
	if (builds->all_c)
		builds->variable_entries = entries_of_variable_tables(index);
}

void builds_free(struct builds *builds)
{
	bitmap_free(&builds->optimised);
	bitmap_free(&builds->unoptimised_rust);
	bitmap_free(&builds->main_files);
	bitmap_free(&builds->without_purity);
	free(builds->inlinable);
	map_free(&builds->variable_entries);
}

static bool has_body_named(const struct index *index, const struct function *function,
                           const char *part)
{
	for (uint32_t i = 0; i < function->bodies.count; i++) {
		const struct body *body =
		        index_body(index, *index_function_body(index, function->bodies.first + i));
		if (strstr(index_string(index, body->symbol), part))
			return true;
	}
	return false;
}

static bool find_may_inline(const struct builds *builds, const struct outline_map *map,
                            uint32_t row)
{
	const struct function *function = index_function(builds->index, row);
	// A function with a variant for each processor is always called through its resolver.
	if (has_body_named(builds->index, function, ".default"))
		return false;
	// gcc keeps no record of what it inlines through the thunk of a covariant result.
	if (has_body_named(builds->index, function, "_ZTc"))
		return true;
	// The flag is kept for the program's own functions. gcc's front end folds `constexpr` ones
	// without setting it.
	uint32_t definition = map->definition_of[row];
	bool may_be_constexpr = definition != NONE
	                                ? map->definitions[definition].flags & DEFINITION_CONSTEXPR
	                                : function->flags & FUNCTION_DECLARED_INLINE;
	// Of two identical functions, gcc inlines one for both.
	bool is_folded = function->bodies.count &&
	                 (index_body(builds->index,
	                             *index_function_body(builds->index, function->bodies.first))
	                          ->flags &
	                  BODY_FOLDED);
	return !builds->has_inline_flags || function->copies.count || is_folded ||
	       !function->file || may_be_constexpr ||
	       (function->flags & (FUNCTION_INLINED | FUNCTION_TOOLCHAIN | FUNCTION_ARTIFICIAL));
}

bool builds_may_inline(const struct builds *builds, const struct outline_map *map, uint32_t row)
{
	uint8_t known = atomic_load_explicit(&builds->inlinable[row], memory_order_relaxed);
	if (!known) {
		known = 1 + find_may_inline(builds, map, row);
		atomic_store_explicit(&builds->inlinable[row], known, memory_order_relaxed);
	}
	return known - 1;
}

bool builds_record_all_of(const struct builds *builds, const struct outline_map *map, uint32_t row)
{
	const struct definition *definition = &map->definitions[row];
	// A front end may evaluate or drop a call, and a macro may give the function another name.
	if (definition->kind != DEFINITION_FUNCTION || (definition->flags & DEFINITION_CONSTEXPR) ||
	    definition_is_generated(map, definition) ||
	    (!(definition->flags & DEFINITION_IMPLICIT) &&
	     name_has_flag(map, definition->name, DEFINITION_PURE)) ||
	    (index_source(builds->index, definition->source)->flags & SOURCE_TOOLCHAIN))
		return false;
	return builds->describes_all ||
	       (builds->has_pseudo_probes && (definition->flags & DEFINITION_RECORDED));
}

bool builds_may_have_lost(const struct builds *builds, const struct outline_map *map, uint32_t row)
{
	return map->definitions[row].kind == DEFINITION_FUNCTION &&
	       !row_lists_has(&map->functions, row) && !builds_record_all_of(builds, map, row);
}

bool builds_share_unit(const struct builds *builds, uint32_t caller, uint32_t callee)
{
	return builds->crosses_units || caller == callee ||
	       !bitmap_has(&builds->main_files, caller) || !bitmap_has(&builds->main_files, callee);
}
