#include "query/output/tables/table_export.h"

#include "query/output/tables/table_rows.h"

#include <errno.h>
#include <sys/stat.h>

struct exporting {
	struct store *store;
	const struct selection *selection; // or NULL
	binary_list catalog;
	run_list runs;
};

static struct error *add_selection(const struct exported_table *table,
                                   const struct selection *selection, struct rows *rows)
{
	VEC_EACH (subject, &selection->subjects) {
		struct exported_code code = { selection, subject, .rows = rows };
		code_key(subject->entry, code.key);
		TRY(table->add_code(&code));
	}
	return NULL;
}

static bool has_earlier_twin(const binary_list *catalog, uint32_t row)
{
	for (uint32_t earlier = 0; earlier < row; earlier++)
		if (binaries_are_twins(&catalog->items[earlier], &catalog->items[row]))
			return true;
	return false;
}

// The whole store is taken one binary at a time, so that memory does not grow with it.
static struct error *add_rows(const struct exporting *exporting, const struct exported_table *table,
                              struct rows *rows)
{
	const struct selection *chosen = exporting->selection;
	if (table->add_run) {
		VEC_EACH (run, chosen ? &chosen->runs : &exporting->runs)
			table->add_run(run, rows);
		return NULL;
	}
	if (chosen)
		return add_selection(table, chosen, rows);
	const binary_list *catalog = &exporting->catalog;
	for (uint32_t row = 0; row < catalog->count && !rows_full(rows); row++) {
		if (has_earlier_twin(catalog, row))
			continue;
		SCOPED(selection_close) struct selection selection = { 0 };
		TRY(selection_open_binary(exporting->store, &catalog->items[row].sha256,
		                          &selection));
		TRY(add_selection(table, &selection, rows));
	}
	return NULL;
}

static struct error *write_table(const struct exporting *exporting,
                                 const struct exported_table *table, const char *directory,
                                 const char *format)
{
	SCOPED(free_string) char *path = xformat("%s/%s.%s", directory, table->name, format);
	struct output output = { .format = format, .path = path, .limit = UINT64_MAX };
	struct rows *rows = NULL;
	struct error *err = output_open(&output);
	if (!err)
		err = rows_begin(&output, table->columns, &rows);
	if (!err) {
		err = add_rows(exporting, table, rows);
		rows_end(rows, NULL);
	}
	struct error *unwritten = output_close(&output, !err);
	return err ? err : unwritten;
}

struct error *table_export(struct store *store, const struct selection *selection,
                           const char *directory, const char *format)
{
	if (mkdir(directory, 0777) && errno != EEXIST)
		return error_hint(error_errno(ERR_SYSTEM, "%s: cannot be created", directory),
		                  "Check that its parent exists and that you may write there.");
	struct exporting exporting = { store, selection };
	struct error *err = store_list_binaries(store, &exporting.catalog);
	if (!err)
		err = store_list_runs(store, NULL, &exporting.runs);
	for (const struct exported_table *table = exported_tables; table->name && !err; table++)
		err = error_hint(write_table(&exporting, table, directory, format),
		                 "The tables in %s are not a whole export: do not load them.",
		                 directory);
	binary_list_free(&exporting.catalog);
	run_list_free(&exporting.runs);
	return err;
}
