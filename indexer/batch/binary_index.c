#include "indexer/batch/binary_index.h"

#include "db/io/path.h"
#include "db/system/workers.h"
#include "indexer/batch/binary_job.h"

// Below this, hashing first costs less than listing the catalog.
enum { OVERLAP_BYTES = 1 << 20 };

// Hashes the file now, unless it is large and no stored binary has its size.
static struct error *hash_if_maybe_known(struct store *store, struct binary_job *job)
{
	uint64_t size = job->identity.stamp.size;
	if (job->hashed || size < OVERLAP_BYTES)
		return binary_job_hash(job);
	SCOPED(binary_list_free) binary_list catalog = { 0 };
	TRY(store_list_binaries(store, &catalog));
	VEC_EACH (entry, &catalog)
		if (entry->file_size == size)
			return binary_job_hash(job);
	return NULL;
}

static struct error *run_job(struct store *store, const char *real_path,
                             const struct index_options *options, struct binary_job *job)
{
	SCOPED(debug_places_free) struct debug_places places;
	debug_places_init(&places, store, &options->debug_directories);
	TRY(binary_job_start(&places, real_path, job));
	TRY(hash_if_maybe_known(store, job));
	return binary_job_read(&places, options, job);
}

struct error *binary_index(struct store *store, const char *path,
                           const struct index_options *options, struct sha256 *sha256,
                           enum put_outcome *outcome)
{
	SCOPED(free_string) char *real_path = path_absolute(path);
	SCOPED(binary_job_free) struct binary_job job = { 0 };
	TRY(error_wrap(run_job(store, real_path, options, &job), "%s", path));
	TRY(binary_jobs_store(store, &options->tags, &(struct binary_job *){ &job }, 1));
	*sha256 = job.identity.sha256;
	*outcome = job.outcome;
	return NULL;
}

struct request_work {
	uint64_t order;
	struct store *store;
	struct index_request *request;
	char *real_path;
	struct binary_job job;
	struct error *failure;
};

static void run_request(void *context, size_t task, unsigned worker)
{
	(void)worker;
	struct request_work *work = (struct request_work *)context + task;
	struct index_options options = { .symbols_only = work->request->symbols_only };
	work->real_path = path_absolute(work->request->path);
	work->failure = error_wrap(run_job(work->store, work->real_path, &options, &work->job),
	                           "%s", work->request->path);
}

struct error *binaries_index(struct store *store, struct index_request *requests, size_t count)
{
	SCOPED(vec_free) VEC(struct request_work) works = { 0 };
	for (struct index_request *request = requests; works.count < count; request++) {
		struct stat status;
		uint64_t size = stat(request->path, &status) ? 0 : (uint64_t)status.st_size;
		// The largest first, so that no core ends up waiting for one.
		VEC_PUSH(&works, (struct request_work){ ~size, store, request });
	}
	VEC_SORT(&works, compare_u64);
	workers_run(count, run_request, works.items);

	struct error *err = NULL;
	SCOPED(vec_free) VEC(struct binary_job *) done = { 0 };
	VEC_EACH (work, &works) {
		work->request->indexed = !work->failure;
		work->request->sha256 = work->job.identity.sha256;
		if (!work->failure)
			VEC_PUSH(&done, &work->job);
		else if (!err && work->failure->kind != ERR_INPUT)
			err = work->failure;
		else
			error_free(work->failure);
	}
	if (!err && done.count)
		err = binary_jobs_store(store, &(vec_string){ 0 }, done.items, done.count);
	VEC_EACH (work, &works) {
		binary_job_free(&work->job);
		free(work->real_path);
	}
	return err;
}

static bool leads_to(const char *path, int descriptor)
{
	SCOPED(free_string) char *real_path = path_absolute(path);
	struct stat named, opened;
	return !strcmp(real_path, path) && !stat(path, &named) && !fstat(descriptor, &opened) &&
	       named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}

struct error *binary_index_open_file(struct store *store, int descriptor, const char *path,
                                     const struct index_options *options, struct sha256 *sha256)
{
	SCOPED(free_string) char *itself = xformat("/proc/self/fd/%d", descriptor);
	SCOPED(binary_job_free) struct binary_job job = { 0 };
	bool by_path = leads_to(path, descriptor);
	TRY(run_job(store, by_path ? path : itself, options, &job));
	if (!by_path) {
		job.path = path;
		VEC_EACH (stored, &job.entry.paths)
			*stored = path;
		job.settled = job.searched = false; // no memo may speak for that path
	}
	*sha256 = job.identity.sha256;
	return binary_jobs_store(store, &options->tags, &(struct binary_job *){ &job }, 1);
}
