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

static void add_function_record(struct text *out, const char *kind, uint64_t number,
                                const char *symbol)
{
	text_add(out, kind);
	text_add_decimal(out, number);
	text_add_char(out, ',');
	add_symbol(out, symbol);
	text_add_char(out, '\n');
}

static void add_file(struct text *out, const struct file_hits *file)
{
	text_add(out, "TN:\nSF:");
	text_add_visible(out, file->path, strlen(file->path));
	text_add_char(out, '\n');
	VEC_EACH (function, &file->functions)
		add_function_record(out, "FN:", function->line, function->symbol);
	VEC_EACH (function, &file->functions)
		add_function_record(out, "FNDA:", function->count, function->symbol);
	text_format(out, "FNF:%" PRIu64 "\nFNH:%" PRIu64 "\n", file->function_rate.found,
	            file->function_rate.hit);
	for (size_t next = 0; next < file->functions.count;) {
		uint32_t line = file->functions.items[next].line;
		text_format(out, "DA:%u,%" PRIu64 "\n", line, hits_take_line(file, &next));
	}
	text_format(out, "LF:%" PRIu64 "\nLH:%" PRIu64 "\nend_of_record\n", file->line_rate.found,
	            file->line_rate.hit);
}

void lcov_write(struct output *output, const struct hits *hits)
{
	SCOPED(text_free) struct text out = { 0 };
	VEC_EACH (file, &hits->files) {
		add_file(&out, file);
		output_drain(output, &out);
	}
}
