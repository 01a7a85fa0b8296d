#include "query/output/coverage/lcov.h"

#include <inttypes.h>

// The format has no quoting, and a comma would end the name.
static void add_symbol(struct text *out, const char *symbol)
{
	for (const char *comma; (comma = strchr(symbol, ',')); symbol = comma + 1) {
		text_add_visible(out, symbol, (size_t)(comma - symbol));
		text_add(out, "\\x2c");
	}
	text_add_visible(out, symbol, strlen(symbol));
}

static void add_number(struct text *out, const char *before, uint64_t number)
{
	text_add(out, before);
	text_add_decimal(out, number);
}

static void end_with_symbol(struct text *out, const char *symbol)
{
	text_add_char(out, ',');
	add_symbol(out, symbol);
	text_add_char(out, '\n');
}

static void add_file(struct text *out, const struct file_hits *file, bool with_end_lines)
{
	text_add(out, "TN:\nSF:");
	text_add_visible(out, file->path, strlen(file->path));
	text_add_char(out, '\n');
	VEC_EACH (function, &file->functions) {
		add_number(out, "FN:", function->line);
		if (with_end_lines)
			add_number(out, ",", function->last_line);
		end_with_symbol(out, function->symbol);
	}
	VEC_EACH (function, &file->functions) {
		add_number(out, "FNDA:", function->count);
		end_with_symbol(out, function->symbol);
	}
	text_format(out, "FNF:%" PRIu64 "\nFNH:%" PRIu64 "\n", file->function_rate.found,
	            file->function_rate.hit);
	VEC_EACH (line, &file->lines) {
		add_number(out, "DA:", line->line);
		text_add(out, line->hit ? ",1\n" : ",0\n");
	}
	if (file->lines.count)
		text_format(out, "LF:%" PRIu64 "\nLH:%" PRIu64 "\n", file->line_rate.found,
		            file->line_rate.hit);
	text_add(out, "end_of_record\n");
}

void lcov_write(struct output *output, const struct hits *hits, bool with_end_lines)
{
	SCOPED(text_free) struct text out = { 0 };
	VEC_EACH (file, &hits->files) {
		add_file(&out, file, with_end_lines);
		output_drain(output, &out);
	}
}
