#include "indexer/run/ingest_batch.h"

#include "db/base/workers.h"

#include <errno.h>
#include <fts.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>

struct batch_file {
	const char *path;
	bool in_folder;
};

struct batch_work {
	struct ingest_batch *batch;
	VEC(struct batch_file) files;
	struct arena arena;
	pthread_mutex_t lock;
	pthread_cond_t turn_passed;
	size_t turn; // the file that is stored next
	struct error *failure;
	atomic_bool failed;
};

static void refuse(struct ingest_batch *batch, struct error *err)
{
	error_report(err);
	batch->refused++;
}

static int compare_names(const FTSENT **left, const FTSENT **right)
{
	return strcmp((*left)->fts_name, (*right)->fts_name);
}

static bool is_regular_file(const char *path)
{
	struct stat status;
	return !stat(path, &status) && S_ISREG(status.st_mode);
}

// Hidden entries, the store among them, and links to folders are left out.
static void add_folder(struct batch_work *work, const char *path)
{
	char *roots[] = { arena_string(&work->arena, path), NULL };
	FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_names);
	if (!walk) {
		refuse(work->batch, error_errno(ERR_INPUT, "%s: cannot list", path));
		return;
	}
	for (FTSENT *entry; (entry = fts_read(walk));) {
		if (entry->fts_level && entry->fts_name[0] == '.') {
			fts_set(walk, entry, FTS_SKIP);
		} else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_NS ||
		           entry->fts_info == FTS_ERR) {
			errno = entry->fts_errno;
			refuse(work->batch,
			       error_errno(ERR_INPUT, "%s: cannot read", entry->fts_path));
		} else if (is_regular_file(entry->fts_path)) {
			const char *file = arena_string(&work->arena, entry->fts_path);
			VEC_PUSH(&work->files, (struct batch_file){ file, true });
		}
	}
	fts_close(walk);
}

static void add_path(struct batch_work *work, const char *path)
{
	struct stat status;
	if (strcmp(path, "-") != 0 && !stat(path, &status) && S_ISDIR(status.st_mode))
		add_folder(work, path);
	else
		VEC_PUSH(&work->files, (struct batch_file){ path, false });
}

static struct error *store_and_report(struct ingest_batch *batch, struct ingest *ingest)
{
	enum put_outcome outcome;
	TRY(ingest_store(ingest, &outcome));
	batch->stored(batch->context, ingest->path, &ingest->entry, outcome);
	return NULL;
}

// Takes over `err`, the result of reading.
static void settle(struct batch_work *work, struct ingest *ingest, struct error *err, bool skip)
{
	if (work->failed || skip) {
		work->batch->skipped += skip;
		error_free(err);
		return;
	}
	if (!err)
		err = store_and_report(work->batch, ingest);
	if (err && err->kind == ERR_INPUT) {
		refuse(work->batch, err);
	} else if (err) {
		work->failure = err;
		work->failed = true;
	}
}

static void ingest_one(void *context, size_t task, unsigned worker)
{
	(void)worker;
	struct batch_work *work = context;
	const struct batch_file *file = &work->files.items[task];
	SCOPED(ingest_free)
	struct ingest ingest = { work->batch->store, work->batch->options, file->path };
	bool recognised = true;
	struct error *err = work->failed ? NULL : ingest_read(&ingest, &recognised);

	pthread_mutex_lock(&work->lock);
	while (work->turn != task)
		pthread_cond_wait(&work->turn_passed, &work->lock);
	settle(work, &ingest, err, file->in_folder && !recognised);
	work->turn++;
	pthread_cond_broadcast(&work->turn_passed);
	pthread_mutex_unlock(&work->lock);
}

struct error *ingest_batch_run(struct ingest_batch *batch, const vec_string *paths)
{
	struct batch_work work = { .batch = batch,
		                   .lock = PTHREAD_MUTEX_INITIALIZER,
		                   .turn_passed = PTHREAD_COND_INITIALIZER };
	VEC_EACH (path, paths)
		add_path(&work, *path);
	workers_run(work.files.count, ingest_one, &work);
	vec_free(&work.files);
	arena_free(&work.arena);
	return work.failure;
}
