#include "query/analysis/vanished/doubts/missing_source.h"

#include <dwarf.h>

void missing_source_init(struct missing_source *missing, const struct index *index)
{
	uint32_t count = index_unit_count(index);
	*missing = (struct missing_source){ xmalloc_array(count, sizeof(uint32_t)), NONE, true,
		                            bitmap_new(count) };
	memset(missing->of_unit, 0xff, count * sizeof(uint32_t));
}

void missing_source_free(struct missing_source *missing)
{
	free(missing->of_unit);
	bitmap_free(&missing->units_that_ran);
}

static void add_gap(struct missing_source *missing, const struct index *index, uint32_t unit,
                    uint32_t file)
{
	bool is_toolchain = file < index_source_count(index) &&
	                    (index_source(index, file)->flags & SOURCE_TOOLCHAIN);
	if (!is_toolchain || missing->any == NONE)
		missing->any = file;
	if (!is_toolchain && missing->of_unit[unit] == NONE)
		missing->of_unit[unit] = file;
	missing->only_toolchain &= is_toolchain;
}

void missing_source_note(struct missing_source *missing, const struct index *index, uint32_t unit,
                         uint32_t file)
{
	bitmap_add(&missing->units_that_ran, unit);
	if (source_is_missing(index, file))
		add_gap(missing, index, unit, file);
}

// For each source: itself if it is missing or lacks a header, else such a file that it includes.
static uint32_t *find_incomplete(const struct index *index)
{
	uint32_t count = index_source_count(index);
	uint32_t *gaps = xmalloc_array(count, sizeof *gaps);
	SCOPED(row_lists_free) struct row_lists includers = { 0 };
	SCOPED(vec_free) vec_u32 waiting = { 0 };
	for (uint32_t row = 0; row < count; row++) {
		const struct source_facts *source = index_source(index, row);
		bool is_gap = source_is_missing(index, row) && !(source->flags & SOURCE_TOOLCHAIN);
		for (uint32_t i = 0; i < source->includes.count; i++) {
			const struct include *include =
			        index_include(index, source->includes.first + i);
			is_gap |= include_is_missing(include);
			row_lists_add(&includers, include->source, row);
		}
		gaps[row] = is_gap ? row : NONE;
		if (is_gap)
			VEC_PUSH(&waiting, row);
	}
	while (waiting.count) {
		uint32_t row = waiting.items[--waiting.count];
		ROWS_EACH (link, &includers, row)
			if (gaps[link->row] == NONE) {
				gaps[link->row] = gaps[row];
				VEC_PUSH(&waiting, link->row);
			}
	}
	return gaps;
}

// A missing file that could hold a vanished call of the function, or NONE.
static uint32_t gap_around(const struct missing_source *missing, const struct doubts *doubts,
                           const uint32_t *of_file, const struct function *function)
{
	const struct index *index = doubts->index;
	if (missing->only_toolchain && !(function->flags & FUNCTION_TOOLCHAIN))
		return NONE;
	if (doubts->builds->crosses_units || missing->only_toolchain)
		return missing->any;
	if (bitmap_has(&doubts->builds->main_files, function->file) ||
	    of_file[function->file] != NONE)
		return of_file[function->file];
	// A function of a header can be in any unit; one of a source file is in its body's.
	if ((function->flags & FUNCTION_DECLARED_INLINE) || !function->bodies.count)
		return missing->any;
	uint32_t unit =
	        index_body(index, *index_function_body(index, function->bodies.first))->unit;
	return unit == NONE ? NONE : missing->of_unit[unit];
}

void missing_source_cast_doubt(struct missing_source *missing, struct doubts *doubts)
{
	const struct index *index = doubts->index;
	SCOPED(free_pointer) uint32_t *gaps = find_incomplete(index);
	SCOPED(free_pointer)
	uint32_t *of_file = xmalloc_array(index_file_count(index), sizeof *of_file);
	memset(of_file, 0xff, index_file_count(index) * sizeof *of_file);
	for (uint32_t unit = 0; unit < index_unit_count(index); unit++) {
		uint32_t file = index_unit(index, unit)->file;
		// Under LTO, the code of any unit may have run in another.
		if (!bitmap_has(&missing->units_that_ran, unit) &&
		    !((index_facts(index)->flags & BINARY_LTO) &&
		      bitmap_has(&doubts->builds->optimised, unit)))
			continue;
		bool is_file = file < index_source_count(index) &&
		               index_unit(index, unit)->language != DW_LANG_Go;
		if (is_file && (gaps[file] != NONE || doubts->cut))
			add_gap(missing, index, unit, doubts->cut ? file : gaps[file]);
		if (file && missing->of_unit[unit] != NONE)
			of_file[file] = missing->of_unit[unit];
	}
	for (uint32_t row = 0; missing->any != NONE && row < index_function_count(index); row++) {
		uint32_t gap = gap_around(missing, doubts, of_file, index_function(index, row));
		if (gap != NONE)
			doubts_add_function(doubts, row,
			                    (struct vanishing){ GROUND_NO_SOURCE, gap });
	}
}
