#include "db/tables/excluded_lines.h"

#include "db/base/search.h"

bool index_line_is_excluded(const struct index *index, uint32_t file, uint32_t line)
{
	if (!index_exclusion_count(index) || file >= index_source_count(index))
		return false;
	struct span rows = index_source(index, file)->exclusions;
	const struct span *excluded = index_exclusion_span(index, rows);
	uint32_t after = rows_below(excluded, rows.count, sizeof *excluded, line + 1ULL);
	return after && line - excluded[after - 1].first < excluded[after - 1].count;
}
