#include "indexer/run/ingest_batch.h"

#include "db/io/path.h"
#include "db/system/workers.h"
#include "indexer/files/walk.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

struct queued_file {
	const char *path;
	bool in_folder;
};

struct batch_work {
	struct ingest_batch *batch;
	VEC(struct queued_file) files;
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

// `perf record --threads` writes a folder of data, data.0, data.1 and so on. They make one run,
// which is read through the first. Gives the length of that file's path, if `path` is one of the
// others; else its own length.
static size_t head_length(const char *path)
{
	const char *name = path_name(path);
	uint64_t number;
	if (!starts_with(name, "data.") || !parse_decimal(name + strlen("data."), &number))
		return strlen(path);
	SCOPED(free_string) char *head = xformat("%.*sdata", (int)(name - path), path);
	SCOPED(close_descriptor) int descriptor = open(head, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char magic[sizeof "PERFILE2"] = "";
	bool is_head = read(descriptor, magic, sizeof magic - 1) > 0 && !strcmp(magic, "PERFILE2");
	return strlen(is_head ? head : path);
}

static void queue_file(struct batch_work *work, const char *path, bool in_folder)
{
	const char *head = arena_substring(&work->arena, path, head_length(path));
	bool is_queued = work->files.count && !strcmp(VEC_LAST(&work->files).path, head);
	if (!is_queued || !strcmp(head, path))
		VEC_PUSH(&work->files, (struct queued_file){ head, in_folder });
}

// Links to folders, and what is not a regular file, are left out.
static void add_folder(struct batch_work *work, const char *path)
{
	SCOPED(vec_free) vec_string roots = { 0 };
	VEC_PUSH(&roots, path);
	SCOPED(free_string) char *store = path_absolute(store_directory(work->batch->store));
	SCOPED(walk_free) struct walk walk = { 0 };
	walk_paths(&roots, &(struct walk_options){ store, ".git" }, &walk);
	VEC_EACH (file, &walk.files) {
		errno = file->cause;
		if (file->kind == WALKED_UNREADABLE)
			refuse(work->batch, error_errno(ERR_INPUT, "%s: cannot list", file->shown));
		if (file->kind == WALKED_FILE)
			queue_file(work, file->shown, true);
	}
}

static void add_path(struct batch_work *work, const char *path)
{
	struct stat status;
	if (strcmp(path, "-") != 0 && !stat(path, &status) && S_ISDIR(status.st_mode))
		add_folder(work, path);
	else
		queue_file(work, path, false);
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
	const struct queued_file *file = &work->files.items[task];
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
