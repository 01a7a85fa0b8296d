// Units that lost their directory, and whose source does not give it back, can be two files with
// one path. Each then gets the name of a function before that: "[net_open]/util.c".
#include "db/base/search.h"
#include "indexer/binary/functions/index_builder.h"

enum { MOST_FILES_TRIED = 16 }; // so that thousands of units of one name stay cheap

// Maps each line of the unit's main file that has code to the line on which its function starts.
static void map_lines(const struct unit_scan *scan, struct map *starts_by_line)
{
	SCOPED(vec_free) vec_u32 starts = { 0 };
	VEC_EACH (function, &scan->declarations)
		if (function->file == scan->file)
			VEC_PUSH(&starts, function->line);
	vec_u32_sort_unique(&starts);
	VEC_EACH (row, &scan->lines.rows) {
		uint32_t above = rows_below(starts.items, (uint32_t)starts.count,
		                            sizeof *starts.items, row->line + 1);
		if (row->file == scan->file && row->line && above)
			map_put(starts_by_line, row->line, starts.items[above - 1]);
	}
}

// One file may be compiled twice with other macros. Those can rename its functions or leave some
// out, but seldom put a line into a function that starts elsewhere.
static bool are_two_files(const struct unit_scan *one, const struct unit_scan *other)
{
	if (one->md5 && other->md5)
		return memcmp(one->md5, other->md5, sizeof((struct source_facts){ 0 }.md5)) != 0;
	SCOPED(map_free) struct map first = { 0 }, second = { 0 };
	map_lines(one, &first);
	map_lines(other, &second);
	size_t shared = 0, differing = 0;
	VEC_EACH (row, &one->lines.rows) {
		uint32_t start = map_get(&first, row->line), rival = map_get(&second, row->line);
		if (row->file != one->file || start == NONE || rival == NONE)
			continue;
		shared++;
		differing += start != rival;
	}
	return differing && 2 * differing >= shared;
}

// Its first external function, which no other unit has and which is likely to last.
static const char *label_of(const struct unit_scan *scan)
{
	const struct declaration *first = NULL;
	VEC_EACH (function, &scan->declarations)
		if (function->file == scan->file && function->key.text &&
		    function->flags & DECLARED_EXTERNAL && (!first || function->line < first->line))
			first = function;
	return first ? first->key.text : NULL;
}

// A unit that is the first to be compiled from its file.
struct variant {
	const struct unit_scan *scan;
	uint32_t earlier; // another of that path, or NONE
	bool has_namesake;
};

typedef VEC(struct variant) variant_list;

static uint32_t variant_of(variant_list *variants, struct map *last_by_path,
                           const struct unit_scan *scan)
{
	uint32_t last = map_get(last_by_path, scan->file), row = last;
	for (int tried = 0; row != NONE && tried < MOST_FILES_TRIED; tried++) {
		if (!are_two_files(scan, variants->items[row].scan))
			return row;
		row = variants->items[row].earlier;
	}
	if (last != NONE)
		variants->items[last].has_namesake = true;
	VEC_PUSH(variants, (struct variant){ scan, last, last != NONE });
	map_put(last_by_path, scan->file, (uint32_t)variants->count - 1);
	return (uint32_t)variants->count - 1;
}

void builder_label_units(const struct index_builder *builder, struct source_paths *paths)
{
	SCOPED(vec_free) variant_list variants = { 0 };
	SCOPED(map_free) struct map last_by_path = { 0 };
	SCOPED(vec_free) vec_u32 rows = { 0 }; // of `variants`, for each unit
	VEC_EACH (scan, &builder->units.scans) {
		bool is_lost = unit_lost_directory(scan) &&
		               !source_paths_place_of(paths, scan->offset).directory;
		VEC_PUSH(&rows, is_lost ? variant_of(&variants, &last_by_path, scan) : NONE);
	}
	for (size_t i = 0; i < rows.count; i++) {
		if (rows.items[i] == NONE || !variants.items[rows.items[i]].has_namesake)
			continue;
		const struct unit_scan *scan = &builder->units.scans.items[i];
		const char *label = label_of(variants.items[rows.items[i]].scan);
		if (label && !builder_finds_unit_at_top(builder, scan))
			source_paths_place_unit(
			        paths, scan->offset,
			        (struct unit_place){
			                .main_file = arena_string(
			                        &paths->arena,
			                        source_paths_text(&builder->paths, scan->file)),
			                .label = arena_string(&paths->arena, label) });
	}
}
