#include "db/io/pipeline.h"

#include "db/base/memory.h"
#include "db/system/workers.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

// Most streams are short, and not worth a thread.
enum { BLOCKS_ALONE = 2 };

// Tries of under a microsecond each, before a thread sleeps.
enum { BRIEF_WAIT = 1000 };

struct pipeline {
	pipeline_stage *const *stages;
	size_t stage_count, block_size;
	void *context;
	pthread_mutex_t lock;
	pthread_cond_t moved;
	_Atomic uint64_t *turns; // for each stage, the block that is next
	uint64_t next_block, block_limit;
	uint64_t end; // the first block that failed or was dropped
	struct error *failure;
};

// These two are called with the lock held. False if the block is past the end.
static bool await_turn(struct pipeline *pipeline, size_t stage, uint64_t number)
{
	// A turn mostly comes sooner than a core that went idle would wake, in a virtual machine.
	if (pipeline->turns[stage] + 1 == number) {
		pthread_mutex_unlock(&pipeline->lock);
		for (unsigned tries = 0; tries < BRIEF_WAIT && pipeline->turns[stage] != number;
		     tries++)
			sched_yield();
		pthread_mutex_lock(&pipeline->lock);
	}
	while (number < pipeline->end && pipeline->turns[stage] != number)
		pthread_cond_wait(&pipeline->moved, &pipeline->lock);
	return number < pipeline->end;
}

static void run_stage(struct pipeline *pipeline, size_t stage, uint64_t number, void *block)
{
	bool ended = false;
	pthread_mutex_unlock(&pipeline->lock);
	struct error *err = pipeline->stages[stage](pipeline->context, block, &ended);
	pthread_mutex_lock(&pipeline->lock);
	if ((err || ended) && number < pipeline->end) {
		pipeline->end = number;
		error_free(pipeline->failure);
		pipeline->failure = err;
	} else {
		error_free(err);
	}
	pipeline->turns[stage]++;
	pthread_cond_broadcast(&pipeline->moved);
}

static void carry_blocks(void *context, size_t task, unsigned worker)
{
	(void)task, (void)worker;
	struct pipeline *pipeline = context;
	SCOPED(free_pointer) void *block = xmalloc(pipeline->block_size);
	pthread_mutex_lock(&pipeline->lock);
	while (pipeline->next_block < LESSER(pipeline->block_limit, pipeline->end)) {
		uint64_t number = pipeline->next_block++;
		for (size_t stage = 0;
		     stage < pipeline->stage_count && await_turn(pipeline, stage, number); stage++)
			run_stage(pipeline, stage, number, block);
	}
	pthread_mutex_unlock(&pipeline->lock);
}

struct error *pipeline_run(pipeline_stage *const *stages, size_t stage_count, size_t block_size,
                           void *context)
{
	SCOPED(free_pointer) _Atomic uint64_t *turns = xcalloc(stage_count, sizeof *turns);
	struct pipeline pipeline = { stages,
		                     stage_count,
		                     block_size,
		                     context,
		                     PTHREAD_MUTEX_INITIALIZER,
		                     PTHREAD_COND_INITIALIZER,
		                     turns,
		                     .block_limit = BLOCKS_ALONE,
		                     .end = UINT64_MAX };
	carry_blocks(&pipeline, 0, 0);
	pipeline.block_limit = UINT64_MAX;
	if (pipeline.end == UINT64_MAX)
		workers_run(stage_count, carry_blocks, &pipeline);
	return pipeline.failure;
}
