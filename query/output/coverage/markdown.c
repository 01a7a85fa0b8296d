#include "query/output/coverage/markdown.h"

#include "db/base/note.h"
#include "db/io/path.h"
#include "query/analysis/coverage/hits.h"
#include "query/output/coverage/line_ranges.h"
#include "query/output/text/units.h"

// GitHub refuses a comment of more than 65,536 characters.
enum { MOST_ROWS = 100, MOST_RANGES = 20 };

struct table {
	const struct counted *counted;
	bool of_lines;
	char *directory;
	struct text out;
};

// In a code span nothing is markup, a link or a mention. Only these two could end it or its cell.
static void add_code_span(struct text *out, const char *text)
{
	text_add_char(out, '`');
	for (;;) {
		size_t plain = strcspn(text, "`|");
		text_add_visible(out, text, plain);
		if (!text[plain])
			break;
		text_format(out, "\\x%02x", text[plain]);
		text += plain + 1;
	}
	text_add_char(out, '`');
}

static void add_ranges(struct table *table, const struct listed_file *file)
{
	const struct listed_file *whole = line_list_file(&table->counted->all_lines, file->path);
	const struct listed_line *next = file->lines.items, *end = next + file->lines.count;
	for (unsigned ranges = 0; next < end;) {
		enum status status = next->verdict.status;
		if (status == STATUS_RAN) {
			next++;
			continue;
		}
		text_add(&table->out, ranges ? ", " : "");
		if (ranges++ == MOST_RANGES) {
			text_add(&table->out, "…");
			return;
		}
		line_range_take(&table->out, file, whole, &next);
		if (status != STATUS_NEVER_RAN)
			text_format(&table->out, " (%s)", status_name(status));
	}
}

static const struct shares *shares_of(const struct table *table, const struct coverage_group *group)
{
	return table->of_lines ? &group->tally.lines : &group->tally.functions;
}

static void add_row(struct table *table, const struct coverage_group *group)
{
	const struct line_list *lines = counted_lines(table->counted);
	const struct shares *shares = shares_of(table, group);
	uint64_t sum = shares_sum(shares), ran = shares->of[STATUS_RAN],
	         never = shares->of[STATUS_NEVER_RAN];
	text_add(&table->out, "| ");
	add_code_span(&table->out, group->name ? project_path(lines, table->directory, group->name)
	                                       : "(unknown)");
	// As in the other reports, only all reads as 100%.
	double percent = shares_percent(shares);
	text_format(&table->out, " | %s | %s | %s | %s | %.1f%% |", figure_count(sum).text,
	            figure_count(ran).text, figure_count(sum - ran - never).text,
	            figure_count(never).text, ran < sum ? LESSER(percent, 99.9) : percent);
	if (table->of_lines) {
		const struct listed_file *file =
		        group->name ? line_list_file(lines, group->name) : NULL;
		text_add_char(&table->out, ' ');
		if (file)
			add_ranges(table, file);
		text_add(&table->out, " |");
	}
	text_add_char(&table->out, '\n');
}

static void add_paths(struct text *out, const char *heading, const vec_string *paths)
{
	for (size_t i = 0; i < LESSER(paths->count, (size_t)MOST_RANGES); i++) {
		text_format(out, i ? ", " : "\n%s: ", heading);
		add_code_span(out, paths->items[i]);
	}
	if (paths->count)
		text_add(out, paths->count > MOST_RANGES ? ", …\n" : ".\n");
}

void markdown_write(struct output *output, const struct counted *counted,
                    const struct coverage *coverage, bool of_lines, const char *summary)
{
	struct table table = { counted, of_lines, path_absolute(".") };
	text_format(&table.out, "### Coverage\n\n%s.\n", summary);
	add_paths(&table.out, "Changed, but in no selected binary", &counted->sources.unbuilt);
	add_paths(&table.out, "Built from another version", &counted->sources.edited);
	// The rows with the most that did not run come first.
	SCOPED(vec_free) vec_u64 order = { 0 };
	for (uint32_t i = 0; i < coverage->groups.count; i++) {
		const struct shares *shares = shares_of(&table, &coverage->groups.items[i]);
		if (shares_sum(shares))
			VEC_PUSH(&order,
			         map_key(~(uint32_t)(shares_sum(shares) - shares->of[STATUS_RAN]),
			                 i));
	}
	VEC_SORT(&order, compare_u64);
	if (order.count)
		text_add(
		        &table.out,
		        of_lines
		                ? "\n| | Lines | Ran | Undecided | Never ran | Percent | Did not run |\n|---|--:|--:|--:|--:|--:|---|\n"
		                : "\n| | Functions | Ran | Undecided | Never ran | Percent |\n|---|--:|--:|--:|--:|--:|\n");
	for (size_t i = 0; i < LESSER(order.count, (size_t)MOST_ROWS); i++)
		add_row(&table, &coverage->groups.items[(uint32_t)order.items[i]]);
	if (order.count > MOST_ROWS)
		text_format(&table.out, "\nAnd %s more row%s.\n",
		            figure_count(order.count - MOST_ROWS).text,
		            plural(order.count - MOST_ROWS));
	output_drain(output, &table.out);
	text_free(&table.out);
	free(table.directory);
}
