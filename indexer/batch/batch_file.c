#include "indexer/batch/batch_file.h"

#include "db/system/workers.h"

void batch_file_drop_job(struct batch_file *file)
{
	if (file->job)
		binary_job_free(file->job);
	free(file->job);
	file->job = NULL;
}

struct error *batch_file_fail(struct batch_file *file, struct error *err)
{
	err = error_wrap(err, "%s", file->walked.shown);
	if (!err || err->kind != ERR_INPUT)
		return err;
	file->role = ROLE_FAILED;
	file->failure = err;
	batch_file_drop_job(file);
	return NULL;
}

void batch_file_free(struct batch_file *file)
{
	batch_file_drop_job(file);
	error_free(file->failure);
}

struct file_loop {
	const file_list *files;
	file_step *step;
	void *context;
	struct error *_Atomic failure;
};

static void run_step(void *context, size_t task, unsigned worker)
{
	(void)worker;
	struct file_loop *loop = context;
	if (loop->failure)
		return;
	struct error *err = loop->step(loop->context, loop->files->items[task]), *none = NULL;
	if (err && !atomic_compare_exchange_strong(&loop->failure, &none, err))
		error_free(err);
}

struct error *files_for_each(const file_list *files, file_step *step, void *context)
{
	struct file_loop loop = { files, step, context };
	workers_run(files->count, run_step, &loop);
	return loop.failure;
}
