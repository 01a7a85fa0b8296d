#include "db/base/note.h"
#include "query/analysis/selection/selector.h"
#include "query/cli/command.h"
#include "query/output/text/units.h"

static const struct column columns[] = {
	{ "sha256", COL_HASH },
	{ "build_id", COL_HASH, SHOW_DATA },
	{ "name", COL_TEXT, SHOW_DATA },
	{ "arch", COL_WORD },
	{ "functions", COL_COUNT },
	{ "instrumented", COL_COUNT, .is_aside = true },
	{ "sleds", COL_COUNT },
	{ "debug_info", COL_WORD },
	{ "stale", COL_BOOL, SHOW_IF_KNOWN },
	{ "tags", COL_LIST, SHOW_IF_KNOWN },
	{ "path", COL_PATH },
	{ "paths", COL_LIST, SHOW_DATA },
	{ "size", COL_BYTES, SHOW_DATA },
	{ "indexed_at", COL_WORD, SHOW_DATA },
	{ 0 },
};

static void add_binary(struct rows *rows, const struct binary_entry *entry,
                       const struct binary_entry *best)
{
	char sha256[SHA256_HEX_SIZE], build_id[2 * sizeof entry->build_id.bytes + 1];
	hex_encode(entry->sha256.bytes, SHA256_SIZE, sha256);
	hex_encode(entry->build_id.bytes, entry->build_id.size, build_id);
	struct figure indexed_at = figure_date(entry->indexed_at);
	rows_add(rows, (struct cell[]){
	                       cell_text(sha256),
	                       cell_text(entry->build_id.size ? build_id : NULL),
	                       cell_text(binary_name(entry)),
	                       cell_text(entry->arch),
	                       cell_number(best->functions),
	                       cell_number(best->instrumented),
	                       cell_number(best->sleds),
	                       cell_text(debug_level_name(best->debug_level)),
	                       cell_number(binary_is_stale(entry)),
	                       cell_list(entry->tags.items, entry->tags.count),
	                       cell_text(binary_path(entry)),
	                       cell_list(entry->paths.items, entry->paths.count),
	                       cell_number(entry->file_size),
	                       cell_text(indexed_at.text),
	               });
}

static int compare_paths(const void *left, const void *right, void *catalog)
{
	const struct binary_entry *entries = ((const binary_list *)catalog)->items;
	uint32_t one = *(const uint32_t *)left, other = *(const uint32_t *)right;
	int order = strcmp(binary_path(&entries[one]), binary_path(&entries[other]));
	return order ? order : COMPARE(one, other);
}

static struct error *run_binaries(struct context *context)
{
	SCOPED(binary_list_free) binary_list catalog = { 0 };
	SCOPED(vec_free) vec_u32 chosen = { 0 };
	TRY(store_list_binaries(context->store, &catalog));
	VEC_EACH (selector, &context->arguments.operands)
		TRY(list_binaries(context->store, &catalog, *selector, &chosen));
	for (uint32_t row = 0; !context->arguments.operands.count && row < catalog.count; row++)
		VEC_PUSH(&chosen, row);
	vec_u32_sort_unique(&chosen);
	if (chosen.count)
		qsort_r(chosen.items, chosen.count, sizeof *chosen.items, compare_paths, &catalog);

	SCOPED(free_pointer) uint32_t *best = catalog_best_twins(&catalog);
	struct rows *rows;
	TRY(rows_begin(&context->output, columns, &rows));
	VEC_EACH (row, &chosen)
		add_binary(rows, &catalog.items[*row], &catalog.items[best[*row]]);
	rows_end(rows, arena_format(&context->arena, "%s binar%s", figure_count(chosen.count).text,
	                            chosen.count == 1 ? "y" : "ies"));
	return NULL;
}

const struct command command_binaries = {
	.name = "binaries",
	.operands = "[BINARY...]",
	.summary = "List the indexed binaries",
	.description =
	        "Lists every binary in the store, or all that the operands could mean. A stripped "
	        "copy shows the functions and debug info that it shares with its full twin. A stale index was made by an older analysis, and `index` brings it up to date.",
	.examples = "sledmap binaries\n"
	            "sledmap binaries tag:v2.1 --format json",
	.shared = TAKES_OUTPUT,
	.run = run_binaries,
};
