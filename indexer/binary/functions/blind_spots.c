// Finds the code whose inlined copies the debug info does not give, and marks every function that
// could be among them. A function that is not marked can be called never-ran, so doubt marks it.
#include "db/base/note.h"
#include "db/io/path.h"
#include "db/names/crate_name.h"
#include "db/names/symbol_name.h"
#include "indexer/binary/elf/debug_setting.h"
#include "indexer/binary/functions/index_builder.h"
#include "indexer/binary/naming/toolchain.h"

#include <dwarf.h>

struct tally {
	uint32_t count;
	const char *example;
};

struct survey {
	struct index_builder *builder;
	bool *suspect_units;            // they hold code that their DWARF leaves out
	bool foreign_sources;           // some linked source file has no unit
	bool blind_in_rust, blind_in_c; // which languages the blind bodies may be in
	bool is_doctest, is_unoptimised_doctest;
	uint32_t program_units;
	struct tally blind, merged_functions, lines_only, faults[FAULT_NO_ALT_FILE + 1];
	vec_u32 merged; // the bodies of functions that gcc merged with another
};

static void tally_add(struct tally *tally, const char *example)
{
	if (!tally->count++)
		tally->example = example;
}

static const char *unit_name(const struct index_builder *builder, const struct unit_scan *scan)
{
	return scan->file ? path_name(builder_path(builder, scan->file)) : "(unnamed)";
}

static void survey_units(struct survey *survey)
{
	const struct index_builder *builder = survey->builder;
	SCOPED(map_free) struct map names = { 0 };
	VEC_EACH (scan, &builder->units.scans) {
		const char *name = unit_name(builder, scan);
		map_put(&names, hash_string(name), 0);
		if (scan->fault)
			tally_add(&survey->faults[scan->fault],
			          scan->fault == FAULT_NO_SPLIT_FILE ? scan->split_file : name);
		if (unit_is_assembly(scan) ||
		    (builder->tables->files.items[scan->file].flags & FILE_TOOLCHAIN))
			continue;
		survey->program_units++;
		if (scan->lines_only)
			tally_add(&survey->lines_only, name);
	}
	survey->foreign_sources = !builder->symbols.sources.count;
	VEC_EACH (source, &builder->symbols.sources)
		if (path_is_compiled(*source) && !ends_with(*source, ".s") &&
		    !ends_with(*source, ".S") && !toolchain_has_object(*source) &&
		    map_get(&names, hash_string(*source)) == NONE)
			survey->foreign_sources = true;
}

// rustdoc compiles each example without debug info, and unless it is told to, without optimising
// it. Then even the trivial report() of main's result keeps a body.
static void survey_doctest(struct survey *survey)
{
	bool has_report = false;
	if (!survey->blind_in_rust)
		return;
	VEC_EACH (symbol, &survey->builder->symbols.code) {
		const char *name = symbol->name.text;
		survey->is_doctest |= symbol_is_of_doctest(name);
		has_report |= strstr(name, "Termination") && symbol_spells(name, "report");
	}
	survey->is_unoptimised_doctest = survey->is_doctest && has_report;
}

// Compilers give every function a size, and nearly always an unwind entry.
static bool is_assembly(const struct survey *survey, const struct body *body,
                        const struct symbol *symbol)
{
	const struct index_builder *builder = survey->builder;
	if (!symbol || body->xray_id)
		return false;
	const char *source = symbol_source(&builder->symbols, symbol);
	return !symbol->size || (symbol->flags & SYMBOL_LABEL) || ends_with(source, ".s") ||
	       ends_with(source, ".S") ||
	       (!survey->foreign_sources && builder->unwound.count &&
	        !address_range_find(&builder->unwound, body->address));
}

// lld lists the local symbols of a runtime's stripped objects under whichever file came before.
static bool is_own_initialiser(const char *name, const char *source)
{
	SCOPED(free_string)
	char *object = xformat("%s.o", name + LESSER(strlen(name), strlen("_GLOBAL__sub_I_")));
	return path_is_compiled(source) && !toolchain_has_object(source) &&
	       !toolchain_has_object(object);
}

// Whether the program's own functions could be inlined in this body, which has no debug info.
static bool could_hold_copies(const struct survey *survey, uint32_t row)
{
	const struct index_builder *builder = survey->builder;
	const struct body *body = &builder->tables->bodies.items[row];
	const struct symbol *symbol = builder->body_claims.items[row].symbol;
	const char *name = symbol ? symbol->name.text : "";
	// An alias that LLVM made for one of two identical functions adds no code.
	if (row && body[-1].address == body->address &&
	    builder->body_claims.items[row].subprogram == NONE)
		return false;
	if (symbol && symbol_is_initialiser(name))
		return body->xray_id ||
		       is_own_initialiser(name, symbol_source(&builder->symbols, symbol));
	if (builder_draft(builder, body->function)->flags & FUNCTION_TOOLCHAIN)
		return body->xray_id && toolchain_has_library_symbol(name) && !symbol_is_glue(name);
	return !symbol_is_glue(name) && !is_assembly(survey, body, symbol);
}

// The unit of the nearest body that has one, looking from `row` in steps of 1 or -1.
static uint32_t neighbouring_unit(const struct index_tables *tables, uint32_t row, int step)
{
	enum { MOST_STEPS = 64 };
	for (int steps = 0; steps < MOST_STEPS && row < tables->bodies.count;
	     steps++, row += (uint32_t)step)
		if (tables->bodies.items[row].unit != NONE)
			return tables->bodies.items[row].unit;
	return NONE;
}

// A `nodebug` function is outside its unit's ranges, yet may hold copies of the unit's statics.
static void suspect_neighbours(struct survey *survey, uint32_t row)
{
	const struct index_builder *builder = survey->builder;
	const struct symbol *symbol = builder->body_claims.items[row].symbol;
	const char *source = symbol ? symbol_source(&builder->symbols, symbol) : "";
	uint32_t units[] = { neighbouring_unit(builder->tables, row, -1),
		             neighbouring_unit(builder->tables, row, 1) };
	bool compiled_with_them = !survey->foreign_sources && !ends_with(source, ".o") &&
	                          builder->tables->bodies.items[row].xray_id;
	for (size_t i = 0; i < COUNT_OF(units); i++)
		if (units[i] != NONE &&
		    (compiled_with_them || units[0] == units[1] ||
		     !strcmp(source, unit_name(builder, &builder->units.scans.items[units[i]]))))
			survey->suspect_units[units[i]] = true;
}

static void mark_blind(struct survey *survey, uint32_t row, const struct unit_scan *scan)
{
	const struct index_builder *builder = survey->builder;
	struct body *body = &builder->tables->bodies.items[row];
	body->flags |= BODY_BLIND;
	if (scan ? unit_is_rust(scan)
	         : symbol_is_rust(builder_draft(builder, body->function)->key.text))
		survey->blind_in_rust = true;
	else
		survey->blind_in_c = true;
}

// gcc inlines a small function into its thunk, and writes no DWARF for that.
static void survey_thunk(const struct index_builder *builder, struct body *thunk,
                         const struct body *target)
{
	enum { SIZE_SLACK = 2 };
	if (!target->copies.count || target->size > (uint64_t)thunk->size * SIZE_SLACK)
		return;
	thunk->flags |= BODY_MERGED;
	for (uint32_t i = 0; i < target->copies.count; i++)
		builder_draft(builder,
		              builder->tables->copies.items[target->copies.first + i].function)
		        ->unknown_in |= FUNCTION_UNKNOWN_IN_MERGED;
}

static bool is_bare_thunk(const struct index_builder *builder, const struct body *body)
{
	const struct symbol *symbol =
	        builder->body_claims.items[body - builder->tables->bodies.items].symbol;
	return (body->flags & BODY_NO_DEBUG_INFO) && symbol &&
	       starts_with(symbol->name.text, "_ZT") &&
	       builder_draft(builder, body->function)->has_definition;
}

static void survey_thunks(const struct index_builder *builder)
{
	SCOPED(vec_free) vec_u64 thunks = { 0 }; // by function
	struct body *bodies = builder->tables->bodies.items;
	for (uint32_t row = 0; row < builder->tables->bodies.count; row++)
		if (is_bare_thunk(builder, &bodies[row]))
			VEC_PUSH(&thunks, map_key(bodies[row].function, row));
	if (!thunks.items)
		return;
	VEC_SORT(&thunks, compare_u64);
	VEC_EACH (target, &builder->tables->bodies)
		for (size_t end = ROWS_UP_TO(&thunks, map_key(target->function, NONE));
		     end && thunks.items[end - 1] >> 32 == target->function; end--)
			survey_thunk(builder, &bodies[(uint32_t)thunks.items[end - 1]], target);
}

static void survey_body(struct survey *survey, uint32_t row)
{
	const struct index_builder *builder = survey->builder;
	struct body *body = &builder->tables->bodies.items[row];
	const struct unit_scan *scan =
	        body->unit == NONE ? NULL : &builder->units.scans.items[body->unit];
	struct function_draft *draft = builder_draft(builder, body->function);
	if (is_bare_thunk(builder, body))
		return;
	if (scan && (scan->fault || scan->lines_only)) {
		draft->unknown_in |= FUNCTION_UNKNOWN_IN_BLIND;
		mark_blind(survey, row, scan);
	}
	if (!(body->flags & BODY_NO_DEBUG_INFO) || (scan && scan->fault))
		return;
	// What the toolchain inlines in its own code is not surveyed, and a function that shares
	// another's code shares its copies too.
	if ((draft->flags & FUNCTION_TOOLCHAIN) || (body->flags & BODY_FOLDED))
		draft->flags |= FUNCTION_COPIES_UNKNOWN;
	draft->unknown_in |= FUNCTION_UNKNOWN_IN_BLIND;
	if (!could_hold_copies(survey, row))
		return;
	const struct claim *claim = &builder->body_claims.items[row];
	const struct subprogram *subprogram = claim_subprogram(builder, claim);
	// gcc describes all that it compiles, so what its unit covers without a word is merged too.
	bool is_merged = subprogram ? !subprogram->discarded
	                            : scan && unit_is_gcc(scan) && !scan->lines_only;
	// A weak one may be an inline function whose code came from a unit without DWARF.
	if (is_merged && (!(claim->symbol->flags & SYMBOL_WEAK) || !survey->foreign_sources)) {
		tally_add(&survey->merged_functions, draft->key.text);
		VEC_PUSH(&survey->merged, row);
		body->flags |= BODY_MERGED;
		draft->flags |= FUNCTION_COPIES_UNKNOWN;
		return;
	}
	tally_add(&survey->blind, draft->key.text);
	mark_blind(survey, row, scan);
	if (scan && !subprogram)
		survey->suspect_units[body->unit] = true;
	else
		suspect_neighbours(survey, row);
}

static uint32_t count_faults(const struct survey *survey)
{
	uint32_t count = survey->builder->units.damaged;
	for (size_t fault = 0; fault < COUNT_OF(survey->faults); fault++)
		count += survey->faults[fault].count;
	return count;
}

// Without LTO, a function is inlined only in code of its own language.
static bool may_be_in_blind_code(const struct survey *survey, const struct function_draft *draft)
{
	if (draft->language == DW_LANG_Go ||
	    !(draft->shareable || (draft->flags & FUNCTION_DECLARED_INLINE)))
		return false;
	// It inlines only what asks for that always, as its other copies then show.
	if (draft->language == DW_LANG_Rust && survey->is_unoptimised_doctest)
		return draft->flags & FUNCTION_INLINED;
	return draft->language == DW_LANG_Rust ? survey->blind_in_rust : survey->blind_in_c;
}

static void spread_doubt(const struct survey *survey)
{
	const struct index_builder *builder = survey->builder;
	if (!survey->blind.count && !survey->lines_only.count && !count_faults(survey))
		return;
	// Damage can hide the signs of anything, and under LTO anything can be inlined anywhere.
	bool damaged = builder->units.damaged || survey->faults[FAULT_DAMAGED].count;
	bool everything = builder->tables->facts.items[0].flags & BINARY_LTO;
	VEC_EACH (draft, &builder->functions.drafts) {
		if (damaged)
			draft->flags |= FUNCTION_COPIES_UNKNOWN;
		else if (everything || may_be_in_blind_code(survey, draft))
			draft->unknown_in |= FUNCTION_UNKNOWN_IN_BLIND;
	}
	VEC_EACH (scan, &builder->units.scans)
		if (survey->suspect_units[scan - builder->units.scans.items])
			VEC_EACH (declaration, &scan->declarations)
				if (declaration->function != NONE)
					builder_draft(builder, declaration->function)->unknown_in |=
					        FUNCTION_UNKNOWN_IN_BLIND;
}

// A doubt that has no place outweighs those that have.
static void settle_doubt(const struct index_builder *builder)
{
	VEC_EACH (draft, &builder->functions.drafts)
		if (draft->unknown_in && !(draft->flags & FUNCTION_COPIES_UNKNOWN))
			draft->flags |= FUNCTION_COPIES_UNKNOWN | draft->unknown_in;
}

static enum debug_level level_of(const struct survey *survey)
{
	const struct index_builder *builder = survey->builder;
	if (!builder->units.scans.count ||
	    (!survey->program_units && survey->blind.count && !count_faults(survey)))
		return builder->symbols.has_table ? DEBUG_SYMBOLS : DEBUG_NONE;
	if (survey->blind.count || count_faults(survey))
		return DEBUG_PARTIAL;
	return survey->lines_only.count ? DEBUG_LINES : DEBUG_FULL;
}

static const char *example_name(const struct tally *tally, struct text *scratch)
{
	SCOPED(text_free) struct text whole = { 0 };
	symbol_add_demangled(&whole, tally->example);
	text_truncate(scratch, 0);
	name_add_brief(scratch, text_string(&whole));
	return text_string(scratch);
}

static ALLOCATES char *debug_setting(const struct survey *survey, enum debug_level level)
{
	const struct elf_file *file = survey->builder->file;
	if (survey->is_doctest)
		return xstrdup("RUSTDOCFLAGS=-g");
	if (survey->blind_in_rust || (level <= DEBUG_SYMBOLS && built_by_rustc(file)))
		return rust_debug_setting(file, level == DEBUG_NONE);
	if (level <= DEBUG_SYMBOLS && elf_file_section(file, ".note.go.buildid"))
		return xstrdup("-ldflags='-s=false -w=false'");
	return xstrdup(level == DEBUG_NONE ? "-g and do not strip it" : "-g");
}

// Each is what is missing, a semicolon, and the remedy; see index_debug_remedy().
static void add_notes(const struct survey *survey, enum debug_level level)
{
	struct index_builder *builder = survey->builder;
	const struct tally *split = &survey->faults[FAULT_NO_SPLIT_FILE], *blind = &survey->blind;
	SCOPED(text_free) struct text name = { 0 };
	SCOPED(free_string)
	char *setting = level == DEBUG_FULL ? NULL : debug_setting(survey, level);
	if (builder->units.damaged || survey->faults[FAULT_DAMAGED].count)
		builder_add_note(
		        builder,
		        "its DWARF is damaged, so inlined copies are unknown; copy or build it again");
	else if (level == DEBUG_NONE)
		builder_add_note(
		        builder,
		        "no symbols and no DWARF, so names, source lines and inlined copies are unknown; build with %s, or pass --debug-dir",
		        setting);
	else if (level == DEBUG_SYMBOLS)
		builder_add_note(
		        builder,
		        "no DWARF, so source lines and inlined copies are unknown; build with %s, or pass --debug-dir",
		        setting);
	else if (blind->count)
		builder_add_note(
		        builder,
		        "no DWARF for %u function%s, such as %.80s, so what is inlined there is unknown; compile that code with %s too",
		        blind->count, plural(blind->count), example_name(blind, &name),
		        survey->blind_in_c ? "-g" : setting);
	if (survey->merged_functions.count)
		builder_add_note(
		        builder,
		        "gcc merged %u function%s with identical ones, such as %.80s, so what is inlined there is unknown; build with -fno-ipa-icf",
		        survey->merged_functions.count, plural(survey->merged_functions.count),
		        example_name(&survey->merged_functions, &name));
	if (split->count)
		builder_add_note(
		        builder,
		        "cannot read the split DWARF of %u unit%s, such as %.200s, so their inlined copies are unknown; put the .dwo files or the .dwp beside the binary, or pass --debug-dir",
		        split->count, plural(split->count), split->example);
	if (survey->faults[FAULT_NO_ALT_FILE].count)
		builder_add_note(
		        builder,
		        "the dwz file that its DWARF refers to is missing, so inlined copies are unknown; pass --debug-dir");
	if (survey->lines_only.count)
		builder_add_note(
		        builder,
		        "only line tables for %u unit%s, so inlined copies have bare names and cannot be counted; build with %s%s",
		        survey->lines_only.count, plural(survey->lines_only.count),
		        setting ? setting : "-g",
		        survey->blind_in_rust
		                ? ""
		                : " in place of -gline-tables-only, or add -fdebug-info-for-profiling");
}

enum debug_level builder_find_blind_spots(struct index_builder *builder)
{
	SCOPED(free_pointer)
	bool *suspect_units = xcalloc(builder->units.scans.count, sizeof *suspect_units);
	struct survey survey = { builder, suspect_units };
	survey_units(&survey);
	for (uint32_t row = 0; row < builder->tables->bodies.count; row++)
		survey_body(&survey, row);
	if (!builder_doubt_merged(builder, &survey.merged))
		survey.merged_functions.count = 0;
	builder_doubt_lost_copies(builder);
	survey_doctest(&survey);
	survey_thunks(builder);
	spread_doubt(&survey);
	settle_doubt(builder);
	enum debug_level level = level_of(&survey);
	add_notes(&survey, level);
	vec_free(&survey.merged);
	return level;
}
