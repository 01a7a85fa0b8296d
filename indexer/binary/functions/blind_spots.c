// Finds the code whose inlined copies the debug info does not give, and marks every function that
// could be among them. A function that is not marked can be called never-ran, so doubt marks it.
#include "db/base/note.h"
#include "db/io/path.h"
#include "db/names/symbol_name.h"
#include "indexer/binary/functions/reading.h"
#include "indexer/binary/naming/toolchain.h"

struct tally {
	uint32_t count;
	const char *example;
};

struct survey {
	struct reading *reading;
	bool *suspect_units;  // they hold code that their DWARF leaves out
	bool foreign_sources; // some linked source file has no unit
	uint32_t program_units;
	struct tally blind, merged_functions, lines_only, faults[FAULT_NO_ALT_FILE + 1];
	vec_u32 merged; // the bodies of functions that gcc merged with another
};

static void tally_add(struct tally *tally, const char *example)
{
	if (!tally->count++)
		tally->example = example;
}

static const char *unit_name(const struct reading *reading, const struct unit_scan *scan)
{
	return scan->file ? path_name(reading_path(reading, scan->file)) : "(unnamed)";
}

static void survey_units(struct survey *survey)
{
	const struct reading *reading = survey->reading;
	SCOPED(map_free) struct map names = { 0 };
	VEC_EACH (scan, &reading->units.scans) {
		const char *name = unit_name(reading, scan);
		map_put(&names, hash_string(name), 0);
		if (scan->fault)
			tally_add(&survey->faults[scan->fault],
			          scan->fault == FAULT_NO_SPLIT_FILE ? scan->split_file : name);
		if (unit_is_assembly(scan) ||
		    (reading->tables->files.items[scan->file].flags & FILE_TOOLCHAIN))
			continue;
		survey->program_units++;
		if (scan->lines_only)
			tally_add(&survey->lines_only, name);
	}
	survey->foreign_sources = !reading->symbols.sources.count;
	VEC_EACH (source, &reading->symbols.sources)
		if (path_is_compiled(*source) && !ends_with(*source, ".s") &&
		    !ends_with(*source, ".S") && !toolchain_has_object(*source) &&
		    map_get(&names, hash_string(*source)) == NONE)
			survey->foreign_sources = true;
}

// Compilers give every function a size, and nearly always an unwind entry.
static bool is_assembly(const struct survey *survey, const struct body *body,
                        const struct symbol *symbol)
{
	const struct reading *reading = survey->reading;
	if (!symbol || body->xray_id)
		return false;
	const char *source = symbol_source(&reading->symbols, symbol);
	return !symbol->size || (symbol->flags & SYMBOL_LABEL) || ends_with(source, ".s") ||
	       ends_with(source, ".S") ||
	       (!survey->foreign_sources && reading->unwound.count &&
	        !extent_find(&reading->unwound, body->address));
}

// Whether the program's own functions could be inlined in this body, which has no debug info.
static bool could_hold_copies(const struct survey *survey, uint32_t row)
{
	const struct reading *reading = survey->reading;
	const struct body *body = &reading->tables->bodies.items[row];
	const struct symbol *symbol = reading->body_claims.items[row].symbol;
	const char *name = symbol ? symbol->name.text : "";
	// An alias that LLVM made for one of two identical functions adds no code.
	if (row && body[-1].address == body->address &&
	    reading->body_claims.items[row].subprogram == NONE)
		return false;
	if (symbol && symbol_is_initialiser(name))
		return body->xray_id || path_is_compiled(symbol_source(&reading->symbols, symbol));
	if (reading_draft(reading, body->function)->flags & FUNCTION_TOOLCHAIN)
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
	const struct reading *reading = survey->reading;
	const struct symbol *symbol = reading->body_claims.items[row].symbol;
	const char *source = symbol ? symbol_source(&reading->symbols, symbol) : "";
	uint32_t units[] = { neighbouring_unit(reading->tables, row, -1),
		             neighbouring_unit(reading->tables, row, 1) };
	bool compiled_with_them = !survey->foreign_sources && !ends_with(source, ".o") &&
	                          reading->tables->bodies.items[row].xray_id;
	for (size_t i = 0; i < COUNT_OF(units); i++)
		if (units[i] != NONE &&
		    (compiled_with_them || units[0] == units[1] ||
		     !strcmp(source, unit_name(reading, &reading->units.scans.items[units[i]]))))
			survey->suspect_units[units[i]] = true;
}

static void survey_body(struct survey *survey, uint32_t row)
{
	const struct reading *reading = survey->reading;
	const struct body *body = &reading->tables->bodies.items[row];
	const struct unit_scan *scan =
	        body->unit == NONE ? NULL : &reading->units.scans.items[body->unit];
	struct function_draft *draft = reading_draft(reading, body->function);
	if ((body->flags & BODY_NO_DEBUG_INFO) || (scan && scan->lines_only))
		draft->flags |= FUNCTION_COPIES_UNKNOWN;
	if (!(body->flags & BODY_NO_DEBUG_INFO) || (scan && scan->fault) ||
	    !could_hold_copies(survey, row))
		return;
	const struct subprogram *subprogram =
	        claim_subprogram(reading, &reading->body_claims.items[row]);
	// A weak one may be an inline function whose code came from a unit without DWARF.
	if (subprogram && !subprogram->discarded &&
	    (!(reading->body_claims.items[row].symbol->flags & SYMBOL_WEAK) ||
	     !survey->foreign_sources)) {
		tally_add(&survey->merged_functions, draft->key.text);
		VEC_PUSH(&survey->merged, row);
		return;
	}
	tally_add(&survey->blind, draft->key.text);
	if (scan && !subprogram)
		survey->suspect_units[body->unit] = true;
	else
		suspect_neighbours(survey, row);
}

static uint32_t count_faults(const struct survey *survey)
{
	uint32_t count = survey->reading->units.damaged;
	for (size_t fault = 0; fault < COUNT_OF(survey->faults); fault++)
		count += survey->faults[fault].count;
	return count;
}

static void spread_doubt(const struct survey *survey)
{
	const struct reading *reading = survey->reading;
	if (!survey->blind.count && !survey->lines_only.count && !count_faults(survey))
		return;
	// Under LTO anything can be inlined anywhere, and damage can hide the signs of it.
	bool everything = reading->units.damaged || survey->faults[FAULT_DAMAGED].count ||
	                  (reading->tables->facts.items[0].flags & BINARY_LTO);
	VEC_EACH (draft, &reading->functions.drafts)
		if (everything || draft->shareable || (draft->flags & FUNCTION_DECLARED_INLINE))
			draft->flags |= FUNCTION_COPIES_UNKNOWN;
	VEC_EACH (scan, &reading->units.scans)
		if (survey->suspect_units[scan - reading->units.scans.items])
			VEC_EACH (declaration, &scan->declarations)
				if (declaration->function != NONE)
					reading_draft(reading, declaration->function)->flags |=
					        FUNCTION_COPIES_UNKNOWN;
}

static enum debug_level level_of(const struct survey *survey)
{
	const struct reading *reading = survey->reading;
	if (!reading->units.scans.count ||
	    (!survey->program_units && survey->blind.count && !count_faults(survey)))
		return reading->symbols.has_table ? DEBUG_SYMBOLS : DEBUG_NONE;
	if (survey->blind.count || count_faults(survey))
		return DEBUG_PARTIAL;
	return survey->lines_only.count ? DEBUG_LINES : DEBUG_FULL;
}

static const char *example_name(const struct tally *tally, struct text *scratch)
{
	text_truncate(scratch, 0);
	symbol_add_demangled(scratch, tally->example);
	return text_string(scratch);
}

static void add_notes(const struct survey *survey, enum debug_level level)
{
	struct reading *reading = survey->reading;
	const struct tally *split = &survey->faults[FAULT_NO_SPLIT_FILE], *blind = &survey->blind;
	SCOPED(text_free) struct text name = { 0 };
	if (reading->units.damaged || survey->faults[FAULT_DAMAGED].count)
		reading_add_note(
		        reading,
		        "its DWARF is damaged, so inlined copies are unknown; copy or build it again");
	else if (level == DEBUG_NONE)
		reading_add_note(
		        reading,
		        "no symbols and no DWARF, so names, source lines and inlined copies are unknown; build with -g and do not strip it, or pass --debug-dir");
	else if (level == DEBUG_SYMBOLS)
		reading_add_note(
		        reading,
		        "no DWARF, so source lines and inlined copies are unknown; build with -g, or pass --debug-dir");
	else if (blind->count)
		reading_add_note(
		        reading,
		        "no DWARF for %u function%s, such as %.80s, so what is inlined there is unknown; build every file with -g",
		        blind->count, plural(blind->count), example_name(blind, &name));
	if (survey->merged_functions.count)
		reading_add_note(
		        reading,
		        "gcc merged %u function%s with identical ones, such as %.80s, so what is inlined there is unknown; build with -fno-ipa-icf",
		        survey->merged_functions.count, plural(survey->merged_functions.count),
		        example_name(&survey->merged_functions, &name));
	if (split->count)
		reading_add_note(
		        reading,
		        "cannot read the split DWARF of %u unit%s, such as %.200s, so their inlined copies are unknown; put the .dwo files or the .dwp beside the binary, or pass --debug-dir",
		        split->count, plural(split->count), split->example);
	if (survey->faults[FAULT_NO_ALT_FILE].count)
		reading_add_note(
		        reading,
		        "the dwz file that its DWARF refers to is missing, so inlined copies are unknown; pass --debug-dir");
	if (survey->lines_only.count)
		reading_add_note(
		        reading,
		        "only line tables for %u unit%s, so inlined copies have bare names and cannot be counted; build with -g (Rust: -C debuginfo=1), or add -fdebug-info-for-profiling",
		        survey->lines_only.count, plural(survey->lines_only.count));
}

enum debug_level reading_find_blind_spots(struct reading *reading)
{
	SCOPED(free_pointer)
	bool *suspect_units = xcalloc(reading->units.scans.count, sizeof *suspect_units);
	struct survey survey = { reading, suspect_units };
	survey_units(&survey);
	for (uint32_t row = 0; row < reading->tables->bodies.count; row++)
		survey_body(&survey, row);
	if (!reading_doubt_merged(reading, &survey.merged))
		survey.merged_functions.count = 0;
	reading_doubt_lost_copies(reading);
	spread_doubt(&survey);
	enum debug_level level = level_of(&survey);
	add_notes(&survey, level);
	vec_free(&survey.merged);
	return level;
}
