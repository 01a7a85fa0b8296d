#include "query/output/tables/table_export.h"

#include "query/output/tables/table_rows.h"

#include <errno.h>
#include <sys/stat.h>

struct exporting {
	struct store *store;
	const struct selection *selection; // or NULL
	run_list runs;
};

struct table_output {
	const struct exported_table *table;
	struct rows *rows;
};

static struct error *add_selection(const struct selection *selection, void *context)
{
	const struct table_output *output = context;
	VEC_EACH (subject, &selection->subjects) {
		struct exported_code code = { selection, subject, .rows = output->rows };
		code_key(subject->entry, code.key);
		if (!rows_full(output->rows))
			TRY(output->table->add_code(&code));
	}
	return NULL;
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
	struct table_output output = { table, rows };
	return chosen ? add_selection(chosen, &output)
	              : selection_visit_store(exporting->store, add_selection, &output);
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
	struct error *err = store_list_runs(store, NULL, &exporting.runs);
	for (const struct exported_table *table = exported_tables; table->name && !err; table++)
		err = error_hint(write_table(&exporting, table, directory, format),
		                 "The tables in %s are not a whole export: do not load them.",
		                 directory);
	run_list_free(&exporting.runs);
	return err;
}
