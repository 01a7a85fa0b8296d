#include "db/io/read_ahead.h"

#include "db/base/memory.h"

#include <pthread.h>
#include <string.h>

// Large blocks keep wake-ups rare; the reader holds two of them.
enum { BLOCKS = 6, BLOCKS_HELD = 2, BLOCK_SIZE = 512 << 10, STACK_SIZE = 256 << 10 };

struct read_ahead {
	byte_producer *produce;
	void *context;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	uint64_t filled, taken; // numbers of blocks
	bool stopping, ended;
	struct error *failure; // comes after the blocks that were filled
	size_t sizes[BLOCKS];
	_Alignas(READ_ALIGNMENT) uint8_t blocks[BLOCKS][READ_AHEAD_HEADROOM + BLOCK_SIZE];
};

static struct error *fill(struct read_ahead *ahead, size_t slot, bool *ended)
{
	size_t *size = &ahead->sizes[slot], count = 1;
	for (*size = 0; count && *size < BLOCK_SIZE; *size += count)
		TRY(ahead->produce(ahead->context,
		                   ahead->blocks[slot] + READ_AHEAD_HEADROOM + *size,
		                   BLOCK_SIZE - *size, &count));
	*ended = !count;
	return NULL;
}

static void *run_producer(void *argument)
{
	struct read_ahead *ahead = argument;
	pthread_mutex_lock(&ahead->lock);
	while (!ahead->stopping && !ahead->ended) {
		if (ahead->filled - ahead->taken == BLOCKS - BLOCKS_HELD) {
			pthread_cond_wait(&ahead->changed, &ahead->lock);
			continue;
		}
		pthread_mutex_unlock(&ahead->lock);
		bool ended = true;
		struct error *err = fill(ahead, ahead->filled % BLOCKS, &ended);
		pthread_mutex_lock(&ahead->lock);
		ahead->filled += !err && ahead->sizes[ahead->filled % BLOCKS];
		ahead->failure = err;
		ahead->ended = ended;
		pthread_cond_signal(&ahead->changed);
	}
	pthread_mutex_unlock(&ahead->lock);
	return NULL;
}

struct read_ahead *read_ahead_start(byte_producer *produce, void *context)
{
	struct read_ahead *ahead = aligned_alloc(READ_ALIGNMENT, sizeof *ahead);
	if (!ahead)
		return NULL;
	memset(ahead, 0, offsetof(struct read_ahead, blocks));
	ahead->produce = produce;
	ahead->context = context;
	pthread_mutex_init(&ahead->lock, NULL);
	pthread_cond_init(&ahead->changed, NULL);
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	bool started = !pthread_create(&ahead->thread, &attributes, run_producer, ahead);
	pthread_attr_destroy(&attributes);
	if (started)
		return ahead;
	free(ahead);
	return NULL;
}

void read_ahead_stop(struct read_ahead *ahead)
{
	if (!ahead)
		return;
	pthread_mutex_lock(&ahead->lock);
	ahead->stopping = true;
	pthread_cond_signal(&ahead->changed);
	pthread_mutex_unlock(&ahead->lock);
	pthread_join(ahead->thread, NULL);
	error_free(ahead->failure);
	free(ahead);
}

struct error *read_ahead_next(struct read_ahead *ahead, uint8_t **bytes, size_t *size)
{
	struct error *err = NULL;
	pthread_mutex_lock(&ahead->lock);
	while (ahead->filled == ahead->taken && !ahead->ended)
		pthread_cond_wait(&ahead->changed, &ahead->lock);
	*size = 0;
	if (ahead->taken < ahead->filled) {
		size_t slot = ahead->taken++ % BLOCKS;
		*bytes = ahead->blocks[slot] + READ_AHEAD_HEADROOM;
		*size = ahead->sizes[slot];
		pthread_cond_signal(&ahead->changed);
	} else {
		err = ahead->failure;
		ahead->failure = NULL;
	}
	pthread_mutex_unlock(&ahead->lock);
	return err;
}
