#include "indexer/batch/rounds.h"

#include <pthread.h>

// A commit is due at either of these. The first bounds the tables held in memory, and the work
// that an interruption loses.
enum { GROUP_BYTES = 32 << 20, GROUP_BINARIES = 4096 };

typedef VEC(struct binary_job *) job_list;

struct rounds {
	const struct debug_places *places;
	const struct batch_options *options;
	pthread_mutex_t lock; // guards the rest
	job_list group;       // done, and not yet stored
	uint64_t group_bytes;
	struct batch_progress progress;
};

static uint64_t size_of(const struct batch_file *file)
{
	return file->job->identity.stamp.size;
}

static void count_size(struct map *sizes, uint64_t size)
{
	map_put(sizes, size, map_intern(sizes, size, 0) + 1);
}

static void progress_begin(struct rounds *rounds, const char *activity, const file_list *files)
{
	rounds->progress = (struct batch_progress){ activity };
	VEC_EACH (file, files) {
		rounds->progress.files += (*file)->job != NULL;
		rounds->progress.bytes += (*file)->job ? size_of(*file) : 0;
	}
	rounds->options->show_progress(&rounds->progress);
}

// Takes the result of a step. A file that has failed loses its job.
static struct error *finish_step(struct rounds *rounds, struct batch_file *file, struct error *err)
{
	pthread_mutex_lock(&rounds->lock);
	rounds->progress.files_done++;
	rounds->progress.bytes_done += size_of(file);
	rounds->options->show_progress(&rounds->progress);
	pthread_mutex_unlock(&rounds->lock);
	return batch_file_fail(file, err);
}

static struct error *hash_one(void *rounds, struct batch_file *file)
{
	return finish_step(rounds, file, binary_job_hash(file->job));
}

// A file of a size that no other has is surely new, and can be hashed while it is read.
static struct error *hash_possible_repeats(struct rounds *rounds, const file_list *binaries)
{
	SCOPED(map_free) struct map sizes = { 0 };
	bool all_hashed = true;
	VEC_EACH (file, binaries) {
		count_size(&sizes, size_of(*file));
		all_hashed &= (*file)->job->hashed;
	}
	if (all_hashed)
		return NULL;
	SCOPED(binary_list_free) binary_list catalog = { 0 };
	TRY(store_list_binaries(rounds->places->store, &catalog));
	VEC_EACH (entry, &catalog)
		count_size(&sizes, entry->file_size);

	SCOPED(vec_free) file_list unsure = { 0 };
	VEC_EACH (file, binaries)
		if (!(*file)->job->hashed && map_get(&sizes, size_of(*file)) > 1)
			VEC_PUSH(&unsure, *file);
	progress_begin(rounds, "hashing", &unsure);
	return files_for_each(&unsure, hash_one, rounds);
}

static struct error *store_group(const struct rounds *rounds, job_list group)
{
	struct error *err = binary_jobs_store(rounds->places->store, &rounds->options->index.tags,
	                                      group.items, group.count);
	vec_free(&group);
	return err;
}

static job_list take_group(struct rounds *rounds)
{
	job_list group = rounds->group;
	rounds->group = (job_list){ 0 };
	rounds->group_bytes = 0;
	return group;
}

static struct error *read_one(void *context, struct batch_file *file)
{
	struct rounds *rounds = context;
	TRY(finish_step(rounds, file,
	                binary_job_read(rounds->places, &rounds->options->index, file->job)));
	if (!file->job)
		return NULL;

	pthread_mutex_lock(&rounds->lock);
	VEC_PUSH(&rounds->group, file->job);
	rounds->group_bytes += file->job->bytes_read;
	bool is_due = rounds->group_bytes >= GROUP_BYTES || rounds->group.count >= GROUP_BINARIES;
	job_list due = is_due ? take_group(rounds) : (job_list){ 0 };
	pthread_mutex_unlock(&rounds->lock);
	return is_due ? store_group(rounds, due) : NULL;
}

static struct error *run_round(struct rounds *rounds, const file_list *files)
{
	struct error *err = files_for_each(files, read_one, rounds);
	struct error *last = store_group(rounds, take_group(rounds));
	if (!err)
		return last;
	error_free(last);
	return err;
}

static bool is_repeat(struct map *seen, const struct binary_job *job)
{
	size_t before = seen->count;
	if (job->hashed)
		map_put(seen, hash_bytes(&job->identity.sha256, sizeof job->identity.sha256), 0);
	return job->hashed && seen->count == before;
}

struct error *rounds_run(const file_list *binaries, const struct debug_places *places,
                         const struct batch_options *options)
{
	struct rounds rounds = { places, options, PTHREAD_MUTEX_INITIALIZER };
	TRY(hash_possible_repeats(&rounds, binaries));

	// Repeats wait until the first copy is stored. They are then known, and are read only if
	// better debug info lies beside them.
	SCOPED(vec_free) file_list firsts = { 0 };
	SCOPED(vec_free) file_list repeats = { 0 };
	SCOPED(map_free) struct map seen = { 0 };
	VEC_EACH (file, binaries) {
		if (!(*file)->job)
			continue;
		file_list *round = is_repeat(&seen, (*file)->job) ? &repeats : &firsts;
		VEC_PUSH(round, *file);
	}
	progress_begin(&rounds, "indexing", binaries);
	TRY(run_round(&rounds, &firsts));
	return run_round(&rounds, &repeats);
}
