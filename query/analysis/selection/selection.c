#include "query/analysis/selection/selection.h"

#include "db/base/text.h"
#include "query/analysis/selection/selector.h"

#include <pthread.h>

// With fewer, unpacking a run for each costs less than holding all the runs in memory.
enum { SUBJECTS_TO_KEEP_A_RUN = 16 };

struct kept_run {
	uint32_t subjects;
	struct run *run; // NULL until it is opened
};

static struct error *load_catalog(struct store *store, struct selection *selection)
{
	*selection = (struct selection){ .store = store };
	TRY(store_list_binaries(store, &selection->catalog));
	selection->indexes = xcalloc(selection->catalog.count, sizeof(struct index *));
	selection->best_twins = catalog_best_twins(&selection->catalog);
	return NULL;
}

static struct error *open_index(struct selection *selection, uint32_t row,
                                const struct index **index)
{
	if (!selection->indexes[row])
		TRY(index_open(selection->store, &selection->catalog.items[row].sha256,
		               &selection->indexes[row]));
	*index = selection->indexes[row];
	return NULL;
}

struct error *selection_index_of(struct selection *selection, const struct sha256 *sha256,
                                 const struct index **index)
{
	*index = NULL;
	uint32_t row = catalog_find(&selection->catalog, sha256);
	return row == NONE ? NULL : open_index(selection, selection->best_twins[row], index);
}

static int compare_subjects(const void *left, const void *right)
{
	const struct binary_entry *one = ((const struct subject *)left)->entry;
	const struct binary_entry *other = ((const struct subject *)right)->entry;
	int order = strcmp(binary_name(one), binary_name(other));
	return order ? order : memcmp(&one->sha256, &other->sha256, sizeof one->sha256);
}

static uint32_t best_twin_of(const struct selection *selection, const struct binary_entry *entry)
{
	return selection->best_twins[entry - selection->catalog.items];
}

static uint32_t subject_of(const struct selection *selection, const struct binary_entry *entry)
{
	return map_get(&selection->subject_rows, best_twin_of(selection, entry));
}

// Of twins, the one that was released stands for all: a tagged one, or else the oldest.
static bool stands_before(const struct binary_entry *one, const struct binary_entry *twin)
{
	return !one->tags.count != !twin->tags.count ? one->tags.count != 0
	                                             : one->indexed_at < twin->indexed_at;
}

// Without its index.
static void add_subject(struct selection *selection, uint32_t row)
{
	const struct binary_entry *entries = selection->catalog.items;
	uint32_t best = selection->best_twins[row], fresh = (uint32_t)selection->subjects.count;
	uint32_t subject = map_intern(&selection->subject_rows, best, fresh);
	if (subject == fresh)
		VEC_PUSH(&selection->subjects,
		         (struct subject){ .entry = &entries[row],
		                           .debug_level = entries[best].debug_level,
		                           .stale = binary_is_stale(&entries[best]) });
	else if (stands_before(&entries[row], selection->subjects.items[subject].entry))
		selection->subjects.items[subject].entry = &entries[row];
}

static struct error *add_subjects(struct selection *selection, const vec_u32 *rows)
{
	VEC_EACH (row, rows)
		add_subject(selection, *row);
	VEC_SORT(&selection->subjects, compare_subjects);
	VEC_EACH (subject, &selection->subjects) {
		uint32_t best = best_twin_of(selection, subject->entry);
		map_put(&selection->subject_rows, best,
		        (uint32_t)(subject - selection->subjects.items));
		TRY(open_index(selection, best, &subject->index));
	}
	return NULL;
}

static struct error *add_runs_of_subjects(struct selection *selection)
{
	SCOPED(vec_free) VEC(struct sha256) binaries = { 0 };
	VEC_EACH (entry, &selection->catalog)
		if (subject_of(selection, entry) != NONE)
			VEC_PUSH(&binaries, entry->sha256);
	return store_list_runs_of_any(selection->store, binaries.items, binaries.count,
	                              &selection->runs);
}

static void attach_runs(struct selection *selection)
{
	selection->kept_runs = xcalloc(selection->runs.count, sizeof *selection->kept_runs);
	for (uint32_t run = 0; run < selection->runs.count; run++) {
		const struct run_entry *entry = &selection->runs.items[run];
		for (uint32_t object = 0; object < entry->objects.count; object++) {
			const struct run_object *met = &entry->objects.items[object];
			uint32_t row =
			        met->bound ? catalog_find(&selection->catalog, &met->sha256) : NONE;
			uint32_t subject =
			        row == NONE ? NONE
			                    : subject_of(selection, &selection->catalog.items[row]);
			if (subject == NONE)
				continue;
			selection->kept_runs[run].subjects++;
			VEC_PUSH(&selection->subjects.items[subject].runs,
			         (struct subject_run){ run, object });
		}
	}
}

static void add_binaries_of_run(const binary_list *catalog, const struct run_entry *run,
                                vec_u32 *rows)
{
	VEC_EACH (object, &run->objects) {
		uint32_t row = object->bound && !object->system
		                       ? catalog_find(catalog, &object->sha256)
		                       : NONE;
		if (row != NONE)
			VEC_PUSH(rows, row);
	}
}

static struct error *choose_only_binary(const binary_list *catalog, vec_u32 *rows)
{
	if (!catalog->count)
		return error_hint(
		        error_new(ERR_INPUT, "the store holds no binary"),
		        "Add one with `sledmap index PATH` or `sledmap record -- COMMAND`.");
	for (uint32_t row = 0; row < catalog->count; row++)
		if (!(catalog->items[row].flags & BINARY_SYMBOLS_ONLY))
			VEC_PUSH(rows, row);
	if (rows->count && catalog_all_twins(catalog, rows))
		return NULL;
	struct error *err =
	        error_new(ERR_USAGE, "the store holds several binaries, and none was named");
	return error_list_binaries(
	        error_hint(err,
	                   "Name one by its path, file name or hash, or several with tag:NAME:"),
	        catalog, rows);
}

// The runs that the last `record`, `watch` or `ingest` added.
static struct error *list_last_command(struct store *store, run_list *runs)
{
	SCOPED(run_entry_free) struct run_entry last = { 0 };
	bool found;
	TRY(store_last_run(store, &last, &found));
	if (!found)
		return NULL;
	if (!last.command_at || last.command_at == last.ingested_at) {
		VEC_PUSH(runs, last);
		last = (struct run_entry){ 0 };
		return NULL;
	}
	TRY(store_list_runs(store, NULL, runs));
	size_t kept = 0;
	VEC_EACH (run, runs) {
		if (run->command_at == last.command_at)
			runs->items[kept++] = *run;
		else
			run_entry_free(run);
	}
	runs->count = kept;
	return NULL;
}

// With `allow_unbound`, last runs that have no binaries are selected alone, and `rows` stays empty.
static struct error *choose_default(struct selection *selection, bool allow_unbound, vec_u32 *rows)
{
	SCOPED(run_list_free) run_list last = { 0 };
	TRY(list_last_command(selection->store, &last));
	VEC_EACH (run, &last)
		add_binaries_of_run(&selection->catalog, run, rows);
	vec_u32_sort_unique(rows);
	selection->is_of_last_command = rows->count;
	if (rows->count)
		return NULL;
	if (!last.count || !allow_unbound)
		return choose_only_binary(&selection->catalog, rows);
	selection->runs = last;
	last = (run_list){ 0 };
	return NULL;
}

static struct error *choose_subjects(struct selection *selection, const vec_string *binaries,
                                     bool allow_unbound)
{
	SCOPED(vec_free) vec_u32 rows = { 0 };
	VEC_EACH (selector, binaries)
		TRY(select_binaries(selection->store, &selection->catalog, *selector, &rows));
	selection->selector = binaries->count == 1 ? binaries->items[0] : NULL;
	if (!binaries->count)
		TRY(choose_default(selection, allow_unbound, &rows));
	return add_subjects(selection, &rows);
}

static struct error *choose_by_runs(struct selection *selection, const vec_string *runs)
{
	TRY(store_list_runs(selection->store, NULL, &selection->runs));
	TRY(select_runs(runs, &selection->runs));
	SCOPED(vec_free) vec_u32 rows = { 0 };
	VEC_EACH (run, &selection->runs)
		add_binaries_of_run(&selection->catalog, run, &rows);
	vec_u32_sort_unique(&rows);
	return add_subjects(selection, &rows);
}

void selection_list_paths(const struct selection *selection, subject_paths *paths)
{
	SCOPED(free_pointer) vec_string *lists = xcalloc(selection->subjects.count, sizeof *lists);
	VEC_EACH (entry, &selection->catalog) {
		uint32_t subject = subject_of(selection, entry);
		if (subject != NONE && selection->selector)
			selector_add_paths(selection->selector, entry, &lists[subject]);
	}
	for (uint32_t subject = 0; subject < selection->subjects.count; subject++) {
		if (!lists[subject].count)
			VEC_PUSH(&lists[subject],
			         binary_path(selection->subjects.items[subject].entry));
		VEC_EACH (path, &lists[subject])
			VEC_PUSH(paths, (struct subject_path){ subject, *path });
		vec_free(&lists[subject]);
	}
}

void selection_name_binaries(const struct selection *selection, unsigned release,
                             struct identities *identities)
{
	VEC_EACH (subject, &selection->subjects) {
		int64_t command = 0;
		VEC_EACH (part, &subject->runs)
			command = GREATER(command, selection->runs.items[part->run].command_at);
		VEC_PUSH(&identities->binaries,
		         (struct named_index){ subject->index, binary_name(subject->entry), command,
		                               release });
	}
}

static struct error *choose(struct store *store, const vec_string *binaries, const vec_string *runs,
                            bool allow_unbound, struct selection *selection)
{
	TRY(load_catalog(store, selection));
	if (!binaries->count && runs->count) {
		TRY(choose_by_runs(selection, runs));
	} else {
		TRY(choose_subjects(selection, binaries, allow_unbound));
		TRY(add_runs_of_subjects(selection));
		TRY(select_runs(runs, &selection->runs));
	}
	attach_runs(selection);
	selection_name_binaries(selection, 0, &selection->identities);
	identities_settle(&selection->identities);
	return NULL;
}

struct error *selection_open(struct store *store, const vec_string *binaries,
                             const vec_string *runs, struct selection *selection)
{
	return choose(store, binaries, runs, true, selection);
}

struct error *selection_open_bound(struct store *store, const vec_string *binaries,
                                   const vec_string *runs, struct selection *selection)
{
	TRY(choose(store, binaries, runs, false, selection));
	return selection_need_binaries(selection);
}

static struct error *visit_alone(struct selection *selection, struct subject *subject,
                                 selection_visitor *visit, void *context)
{
	uint32_t best = best_twin_of(selection, subject->entry);
	TRY(open_index(selection, best, &subject->index));
	struct selection alone = selection_of_subject(selection, subject);
	struct error *err = visit(&alone, context);
	index_close(&selection->indexes[best]);
	return err;
}

struct error *selection_visit_store(struct store *store, selection_visitor *visit, void *context)
{
	SCOPED(selection_close) struct selection selection = { 0 };
	TRY(load_catalog(store, &selection));
	TRY(store_list_runs(store, NULL, &selection.runs));
	for (uint32_t row = 0; row < selection.catalog.count; row++)
		add_subject(&selection, row);
	attach_runs(&selection);
	VEC_EACH (subject, &selection.subjects)
		TRY(visit_alone(&selection, subject, visit, context));
	return NULL;
}

struct error *selection_open_run(const struct selection *selection, uint32_t row, struct run **run)
{
	static pthread_mutex_t keeping = PTHREAD_MUTEX_INITIALIZER;
	const struct run_entry *entry = &selection->runs.items[row];
	struct kept_run *kept = &selection->kept_runs[row];
	if (kept->subjects < SUBJECTS_TO_KEEP_A_RUN)
		return run_open(selection->store, &entry->id, run);
	pthread_mutex_lock(&keeping);
	struct error *err = kept->run ? NULL : run_open(selection->store, &entry->id, &kept->run);
	*run = err ? NULL : run_share(kept->run, (uint32_t)entry->objects.count);
	pthread_mutex_unlock(&keeping);
	return err;
}

struct error *selection_open_without_runs(struct store *store, const vec_string *binaries,
                                          struct selection *selection)
{
	TRY(load_catalog(store, selection));
	return choose_subjects(selection, binaries, false);
}

struct error *selection_need_binaries(const struct selection *selection)
{
	if (selection->subjects.count)
		return NULL;
	return error_hint(
	        error_new(
	                ERR_INPUT,
	                "the selected runs are bound to no binary, so their functions are not known"),
	        "Name a binary, or ingest the log again with --binary. `top`, `stacks` and `events` work without one.");
}

void selection_close(struct selection *selection)
{
	VEC_EACH (subject, &selection->subjects)
		vec_free(&subject->runs);
	vec_free(&selection->subjects);
	for (size_t i = 0; selection->indexes && i < selection->catalog.count; i++)
		index_close(&selection->indexes[i]);
	free(selection->indexes);
	free(selection->best_twins);
	map_free(&selection->subject_rows);
	identities_free(&selection->identities);
	for (size_t i = 0; selection->kept_runs && i < selection->runs.count; i++)
		run_close(&selection->kept_runs[i].run);
	free(selection->kept_runs);
	run_list_free(&selection->runs);
	binary_list_free(&selection->catalog);
	*selection = (struct selection){ 0 };
}
