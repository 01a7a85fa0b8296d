#include "query/output/html/html.h"

#include "db/system/workers.h"
#include "query/analysis/coverage/coverage.h"
#include "query/output/html/block.h"
#include "query/output/html/report.h"
#include "query/output/profile/flame_graph.h"
#include "query/output/text/embed.h"
#include "query/output/text/json_text.h"
#include "query/output/text/markup.h"
#include "query/output/text/units.h"

EMBED_FILE(report_page, "query/output/html/page/page.html");
EMBED_FILE(report_theme_styles, "query/output/html/page/styles/theme.css");
EMBED_FILE(report_widgets_styles, "query/output/html/page/styles/widgets.css");
EMBED_FILE(report_views_styles, "query/output/html/page/styles/views.css");
EMBED_FILE(report_source_styles, "query/output/html/page/styles/source.css");
EMBED_FILE(report_data_script, "query/output/html/page/data.js");
EMBED_FILE(report_place_script, "query/output/html/page/place.js");
EMBED_FILE(report_search_script, "query/output/html/page/search.js");
EMBED_FILE(report_widgets_script, "query/output/html/page/widgets.js");
EMBED_FILE(report_list_script, "query/output/html/page/list.js");
EMBED_FILE(report_theme_script, "query/output/html/page/theme.js");
EMBED_FILE(report_summary_script, "query/output/html/page/summary.js");
EMBED_FILE(report_trust_script, "query/output/html/page/trust.js");
EMBED_FILE(report_tree_script, "query/output/html/page/tree.js");
EMBED_FILE(report_treemap_script, "query/output/html/page/treemap.js");
EMBED_FILE(report_table_script, "query/output/html/page/table.js");
EMBED_FILE(report_highlight_script, "query/output/html/page/highlight.js");
EMBED_FILE(report_gutter_script, "query/output/html/page/gutter.js");
EMBED_FILE(report_listing_script, "query/output/html/page/listing.js");
EMBED_FILE(report_source_script, "query/output/html/page/source.js");
EMBED_FILE(report_groups_script, "query/output/html/page/groups.js");
EMBED_FILE(report_detail_script, "query/output/html/page/detail.js");
EMBED_FILE(report_main_script, "query/output/html/page/main.js");

static const char *const styles[] = { report_theme_styles, report_widgets_styles,
	                              report_views_styles, report_source_styles };

static const char *const scripts[] = {
	report_data_script,   report_place_script,   report_search_script,  report_widgets_script,
	report_list_script,   report_theme_script,   report_summary_script, report_trust_script,
	report_tree_script,   report_treemap_script, report_table_script,   report_highlight_script,
	report_gutter_script, report_listing_script, report_source_script,  report_groups_script,
	report_detail_script, report_main_script,
};

// Below this, and in a report of one block, data stays plain text, for grep and diff.
enum { MOST_PLAIN_BYTES = 1 << 20 };

// The parts that take time are tasks: the flame graph, then each block of rows, then each file.
struct page {
	struct report report;
	bool with_source;
	struct text *parts; // one for each task
};

static void add_flame_graph(struct text *out, const struct report *report)
{
	if (!report->profile->nodes.count)
		return;
	SCOPED(vec_free) call_paths paths = { 0 };
	profile_paths(report->profile, NULL, &paths);
	const struct profile_measure *measure = &report->profile->measure;
	SCOPED(free_string)
	char *title = measure->is_time ? xstrdup("Where the time went")
	                               : xformat("Where the %s events were counted", measure->name);
	flame_graph_add(out, report->profile, &paths, title);
}

static void add_block(struct text *out, const struct report *report, const char *id,
                      const struct text *json)
{
	block_add(out, id, json, report->blocks > 1 || json->length > MOST_PLAIN_BYTES);
}

static void add_numbered_block(struct text *out, const struct report *report, const char *kind,
                               size_t number, const struct text *json)
{
	SCOPED(free_string) char *id = xformat("%s-%zu", kind, number);
	add_block(out, report, id, json);
}

static void add_rows(struct text *out, const struct report *report, size_t block)
{
	SCOPED(text_free) struct text functions = { 0 };
	SCOPED(text_free) struct text details = { 0 };
	report_add_rows(&functions, &details, report, block);
	add_numbered_block(out, report, "functions", block, &functions);
	add_numbered_block(out, report, "details", block, &details);
}

static void add_source(struct text *out, struct page *page, size_t number)
{
	struct report_file *file = &page->report.files.items[number];
	SCOPED(text_free) struct text content = { 0 };
	file->source = source_text_find(&file->origin, &content);
	if (!shown_has_text(file->source))
		return;
	SCOPED(text_free) struct text json = { 0 };
	json_add_string(&json, text_string(&content));
	add_numbered_block(out, &page->report, "source", number, &json);
}

static void add_file(struct text *out, struct page *page, size_t number)
{
	const struct report_file *file = &page->report.files.items[number];
	if (page->with_source)
		add_source(out, page, number);
	if (!file->lines)
		return;
	SCOPED(text_free) struct text json = { 0 };
	report_add_lines(&json, file);
	add_numbered_block(out, &page->report, "lines", number, &json);
}

static void make_part(void *context, size_t task, unsigned worker)
{
	(void)worker;
	struct page *page = context;
	if (!task)
		add_flame_graph(&page->parts[task], &page->report);
	else if (task <= page->report.blocks)
		add_rows(&page->parts[task], &page->report, task - 1);
	else
		add_file(&page->parts[task], page, task - page->report.blocks);
}

// Some viewers of build artifacts run no scripts.
static void add_plain_totals(struct text *out, const struct function_list *list)
{
	struct tally tally = tally_of(list);
	text_format(out, "<noscript><p>%s functions",
	            figure_count(shares_sum(&tally.functions)).text);
	for (enum status status = 0; status < STATUS_COUNT; status++)
		text_format(out, "%s %s %s", status ? "," : ":",
		            figure_count(tally.functions.of[status]).text, status_name(status));
	text_add(out, ". The rest of this report needs JavaScript.</p></noscript>\n");
}

static void add_summary(struct text *out, const struct report *report)
{
	SCOPED(text_free) struct text json = { 0 };
	report_add_summary(&json, report);
	add_block(out, report, "summary", &json);
	text_truncate(&json, 0);
	report_add_groups(&json, report);
	add_block(out, report, "group-rows", &json);
}

static void write_data(struct output *output, const struct page *page, size_t part_count)
{
	SCOPED(text_free) struct text summary = { 0 };
	add_summary(&summary, &page->report);
	output_drain(output, &summary);
	for (size_t i = 1; i < part_count; i++)
		output_drain(output, &page->parts[i]);
}

static void add_all(struct text *out, const char *const *files, size_t count)
{
	for (size_t i = 0; i < count; i++)
		text_add(out, files[i]);
}

// Copies page.html, and fills each of its {{slots}}.
static void write_page(struct output *output, const struct page *page, size_t part_count)
{
	SCOPED(text_free) struct text out = { 0 };
	const char *rest = report_page;
	for (const char *slot; (slot = strstr(rest, "{{")); rest = strstr(slot, "}}") + 2) {
		output_write(output, rest, (size_t)(slot - rest));
		if (starts_with(slot, "{{title}}"))
			markup_add_text(&out, page->report.title);
		else if (starts_with(slot, "{{styles}}"))
			add_all(&out, styles, COUNT_OF(styles));
		else if (starts_with(slot, "{{totals}}"))
			add_plain_totals(&out, page->report.list);
		else if (starts_with(slot, "{{flame}}"))
			output_drain(output, &page->parts[0]);
		else if (starts_with(slot, "{{data}}"))
			write_data(output, page, part_count);
		else
			add_all(&out, scripts, COUNT_OF(scripts));
		output_drain(output, &out);
	}
	output_write(output, rest, strlen(rest));
}

static void count_sources(const struct report *report, struct html_outcome *outcome)
{
	VEC_EACH (file, &report->files)
		if (!outcome->files[file->source].count++)
			outcome->files[file->source].example =
			        arena_string(&outcome->arena, file->path);
}

void html_outcome_free(struct html_outcome *outcome)
{
	arena_free(&outcome->arena);
}

struct error *html_write(struct output *output, struct selection *selection,
                         const struct counted *counted, const struct html_options *options,
                         struct html_outcome *outcome)
{
	SCOPED(profile_free) struct profile profile = { 0 };
	TRY(profile_build(selection, &(struct profile_options){ 0 }, &profile));
	struct page page = { .with_source = options->with_source };
	report_init(&page.report, counted, &profile, options->title);

	// The unknown file has no task, and the flame graph has one.
	size_t part_count = page.report.blocks + page.report.files.count;
	page.parts = xcalloc(part_count, sizeof *page.parts);
	workers_run(part_count, make_part, &page);
	write_page(output, &page, part_count);
	count_sources(&page.report, outcome);

	for (size_t i = 0; i < part_count; i++)
		text_free(&page.parts[i]);
	free(page.parts);
	report_free(&page.report);
	return NULL;
}
