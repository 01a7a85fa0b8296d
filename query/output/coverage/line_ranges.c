#include "query/output/coverage/line_ranges.h"

void line_range_take(struct text *out, const struct listed_file *file,
                     const struct listed_file *whole, const struct listed_line **next)
{
	const struct listed_line *first = *next, *last = first;
	const struct listed_line *in_whole = listed_line_from(whole, first->line);
	while (last + 1 < file->lines.items + file->lines.count &&
	       last[1].verdict.status == first->verdict.status &&
	       last[1].line == in_whole[1].line) {
		last++;
		in_whole++;
	}
	text_add_decimal(out, first->line);
	if (last != first)
		text_format(out, "-%u", last->line);
	*next = last + 1;
}
