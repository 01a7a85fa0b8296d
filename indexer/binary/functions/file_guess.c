// Line-tables-only debug info gives functions no file. Their code still has one.
#include "indexer/binary/functions/index_builder.h"

uint32_t builder_file_at(const struct index_builder *builder, uint32_t offset)
{
	const struct line *line = units_line_at(builder->tables, offset);
	return line ? line->file : 0;
}

// What is inlined in a function is called from its file; if nothing is, all its lines are its own.
static void guess(const struct index_builder *builder, struct unit_scan *scan, uint32_t row,
                  struct span ranges, const struct scanned_copy *first_child)
{
	struct declaration *declaration = &scan->declarations.items[row];
	if (!declaration->file && first_child)
		declaration->file = first_child->file;
	else if (!declaration->file && ranges.count)
		declaration->file =
		        builder_file_at(builder, scan->ranges.items[ranges.first].offset);
}

void builder_guess_files(struct index_builder *builder)
{
	VEC_EACH (scan, &builder->units.scans) {
		if (!scan->lines_only)
			continue;
		VEC_EACH (subprogram, &scan->subprograms) {
			struct span span = subprogram->copies;
			const struct scanned_copy *copies =
			        span.count ? &scan->copies.items[span.first] : NULL;
			guess(builder, scan, subprogram->declaration, subprogram->ranges, copies);
			for (uint32_t i = 0; i < span.count; i++) {
				bool is_parent =
				        i + 1 < span.count && copies[i + 1].depth > copies[i].depth;
				guess(builder, scan, copies[i].declaration, copies[i].ranges,
				      is_parent ? &copies[i + 1] : NULL);
			}
		}
	}
}
