#include "indexer/binary/dwarf/units.h"

#include "db/io/path.h"
#include "db/system/workers.h"
#include "indexer/binary/dwarf/declarations.h"

#include <dwarf.h>

// Partial units and type units hold no code; what compile units need of them is read on demand.
static void list_units(Dwarf *dwarf, struct units *units)
{
	Dwarf_Off offset = 0, next;
	size_t header_size;
	for (; !dwarf_next_unit(dwarf, offset, &next, &header_size, NULL, NULL, NULL, NULL, NULL,
	                        NULL) &&
	       next > offset;
	     offset = next) {
		Dwarf_Die unit;
		int tag = dwarf_offdie(dwarf, offset + header_size, &unit) ? dwarf_tag(&unit) : 0;
		if (tag == DW_TAG_compile_unit || tag == DW_TAG_skeleton_unit)
			VEC_PUSH(&units->scans, (struct unit_scan){ .offset = offset + header_size,
			                                            .size = next - offset });
		else if (tag != DW_TAG_partial_unit && tag != DW_TAG_type_unit)
			units->damaged = true;
	}
	units->damaged |= offset != units->file.sections[SECTION_INFO].size;
}

// libdw's handles cannot be shared between threads, nor opened by several at once.
static void open_handles(struct units *units, struct scanner *scanner)
{
	static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;
	pthread_mutex_lock(&opening);
	scanner->dwarf = dwarf_file_begin(&units->file);
	scanner->alt = dwarf_file_begin(&units->alt_file);
	if (scanner->dwarf && scanner->alt)
		dwarf_setalt(scanner->dwarf, scanner->alt);
	pthread_mutex_unlock(&opening);
}

struct schedule {
	struct units *units;
	vec_u64 order; // the largest unit first, so that no core ends up waiting for one
};

static void scan_unit(void *context, size_t task, unsigned worker)
{
	struct schedule *schedule = context;
	struct scanner *scanner = &schedule->units->scanners.items[worker];
	if (!scanner->dwarf)
		open_handles(schedule->units, scanner);
	unit_scan_run(scanner,
	              &schedule->units->scans.items[(uint32_t)schedule->order.items[task]]);
}

static void forget_other_units(struct scanner *scanner)
{
	VEC_EACH (context, &scanner->other_units) {
		unit_context_free(*context);
		free(*context);
	}
	vec_free(&scanner->other_units);
	map_free(&scanner->other_unit_rows);
}

static void list_absent_split_files(const struct units *units, struct text *paths)
{
	VEC_EACH (scan, &units->scans)
		if (scan->fault == FAULT_NO_SPLIT_FILE) {
			path_add_normalised(paths, scan->compiled_in, scan->split_file);
			text_add_char(paths, 0);
		}
}

void units_scan(const struct binary_sources *sources, const struct layout *layout,
                struct source_paths *paths, struct units *units)
{
	const struct elf_file *file = sources->debug && elf_file_has_dwarf(sources->debug)
	                                      ? sources->debug
	                                      : sources->code;
	if (!elf_file_has_dwarf(file))
		return;
	split_places_init(sources, file, &units->split_places);
	if (sources->alt && !dwarf_file_open(sources->alt, false, &units->alt_file))
		dwarf_file_close(&units->alt_file);
	for (unsigned worker = 0; worker < workers_limit(); worker++)
		VEC_PUSH(&units->scanners, (struct scanner){ &units->file, &units->alt_file, layout,
		                                             paths, &units->split_places });
	if (dwarf_file_open(file, false, &units->file))
		open_handles(units, units->scanners.items);
	if (!units->scanners.items[0].dwarf) {
		units->damaged = true;
		return;
	}
	list_units(units->scanners.items[0].dwarf, units);
	struct schedule schedule = { units };
	VEC_EACH (scan, &units->scans)
		VEC_PUSH(&schedule.order,
		         map_key(~(uint32_t)scan->size, (uint32_t)schedule.order.count));
	VEC_SORT(&schedule.order, compare_u64);
	workers_run(schedule.order.count, scan_unit, &schedule);
	vec_free(&schedule.order);
	VEC_EACH (scanner, &units->scanners) {
		units->refer_to_each_other |= scanner->other_units.count != 0;
		forget_other_units(scanner);
	}
	if (sources->absent_split_files)
		list_absent_split_files(units, sources->absent_split_files);
}

struct placed_sequence {
	uint64_t order; // its start, then its place in the file
	const struct line *rows;
	uint32_t count, end;
	const struct unit_lines *unit;
	struct span markers;
};

// Sequences overlap where the linker folded functions or kept one of several instances. The
// first in the file wins, as its code did.
static void join_lines(struct units *units, const uint32_t *file_rows, struct index_tables *tables)
{
	SCOPED(vec_free) VEC(struct placed_sequence) sequences = { 0 };
	VEC_EACH (scan, &units->scans)
		VEC_EACH (sequence, &scan->lines.sequences) {
			VEC_PUSH(&sequences,
			         (struct placed_sequence){
			                 map_key(sequence->start, (uint32_t)sequences.count),
			                 scan->lines.rows.items + sequence->rows.first,
			                 sequence->rows.count, sequence->end, &scan->lines,
			                 sequence->markers });
		}
	VEC_SORT(&sequences, compare_u64);
	size_t most_rows = 0;
	uint32_t covered = 0;
	VEC_EACH (sequence, &sequences) {
		most_rows += sequence->end > covered ? sequence->count + 1 : 0;
		covered = GREATER(covered, sequence->end);
	}
	VEC_EXPECT(&tables->lines, most_rows);
	covered = 0;
	VEC_EACH (sequence, &sequences) {
		if (sequence->end <= covered)
			continue;
		for (uint32_t i = 0; i < sequence->count; i++) {
			struct line row = sequence->rows[i];
			row.file = file_rows[row.file];
			row.offset = GREATER(row.offset, covered);
			if (tables->lines.count && VEC_LAST(&tables->lines).offset == row.offset)
				tables->lines.count--;
			VEC_PUSH(&tables->lines, row);
		}
		for (uint32_t i = 0; i < sequence->markers.count; i++) {
			struct line row =
			        sequence->unit->markers.items[sequence->markers.first + i];
			row.file = file_rows[row.file];
			if (row.offset >= covered && row.offset < sequence->end)
				VEC_PUSH(&tables->markers, row);
		}
		covered = sequence->end;
		VEC_PUSH(&tables->lines, (struct line){ .offset = covered, .flags = LINE_END });
	}
}

void units_finish(struct units *units, const struct source_paths *paths,
                  struct index_tables *tables)
{
	const uint32_t *file_rows = paths->rows.items;
	join_lines(units, file_rows, tables);
	VEC_EACH (scan, &units->scans) {
		vec_free(&scan->lines.rows);
		vec_free(&scan->lines.markers);
		vec_free(&scan->lines.sequences);
		scan->file = file_rows[scan->file];
		VEC_EACH (declaration, &scan->declarations)
			declaration->file = file_rows[declaration->file];
		VEC_EACH (copy, &scan->copies)
			copy->file = file_rows[copy->file];
		uint32_t flags = (scan->lines_only ? UNIT_LINES_ONLY : 0U) |
		                 (unit_is_unoptimised(scan) ? UNIT_UNOPTIMISED : 0U) |
		                 (scan->fault ? UNIT_INCOMPLETE : 0U);
		VEC_PUSH(&tables->units,
		         (struct unit){ scan->file,
		                        string_pool_add(&tables->strings, scan->producer),
		                        scan->language, flags });
	}
}

const struct line *units_line_at(const struct index_tables *tables, uint32_t offset)
{
	uint32_t low = rows_below(tables->lines.items, (uint32_t)tables->lines.count,
	                          sizeof(struct line), offset + UINT64_C(1));
	return low ? &tables->lines.items[low - 1] : NULL;
}

void units_free(struct units *units)
{
	VEC_EACH (scan, &units->scans)
		unit_scan_free(scan);
	vec_free(&units->scans);
	VEC_EACH (scanner, &units->scanners) {
		dwarf_end(scanner->dwarf);
		dwarf_end(scanner->alt);
		split_unit_free(&scanner->split);
	}
	vec_free(&units->scanners);
	split_places_free(&units->split_places);
	dwarf_file_close(&units->file);
	dwarf_file_close(&units->alt_file);
}
