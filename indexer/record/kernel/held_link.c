#include "indexer/record/kernel/held_link.h"

#include "db/base/memory.h"

#include <errno.h>
#include <linux/close_range.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { STACK_BYTES = 256 << 10 };

struct held_link {
	struct link_group *group;
	const uint64_t *offsets, *cookies;
	uint32_t count;
	int cause; // an errno, or 0
	sem_t opened, released;
};

static bool close_between(unsigned first, unsigned end, unsigned flags)
{
	return first >= end || !syscall(SYS_close_range, first, end - 1, flags);
}

// Gives this thread a table with only these two, so that it holds no lock or pipe of the others.
static bool keep_descriptors(int one, int other)
{
	unsigned low = (unsigned)LESSER(one, other), high = (unsigned)GREATER(one, other);
	return close_between(high + 1, UINT32_MAX, CLOSE_RANGE_UNSHARE) &&
	       close_between(low + 1, high, 0) && close_between(0, low, 0);
}

static void await(sem_t *semaphore)
{
	while (sem_wait(semaphore))
		continue;
}

static void count_links(struct link_group *group, int change)
{
	pthread_mutex_lock(&group->lock);
	group->open += (unsigned)change;
	pthread_cond_broadcast(&group->closed);
	pthread_mutex_unlock(&group->lock);
}

static void *hold(void *context)
{
	struct held_link *held = context;
	struct link_group *group = held->group;
	bool has_own_table = keep_descriptors(group->file, group->counter->program);
	int link = has_own_table ? hit_counter_link(group->counter, group->file, held->offsets,
	                                            held->cookies, held->count)
	                         : -1;
	held->cause = link < 0 ? errno : 0;
	sem_post(&held->opened);
	await(&held->released);
	close_descriptor(&link);
	if (has_own_table)
		close(group->file);
	free(held);
	count_links(group, -1);
	return NULL;
}

struct held_link *held_link_open(struct link_group *group, const uint64_t *offsets,
                                 const uint64_t *cookies, uint32_t count)
{
	struct held_link *held = xmalloc(sizeof *held);
	*held = (struct held_link){ group, offsets, cookies, count };
	sem_init(&held->opened, 0, 0);
	sem_init(&held->released, 0, 0);
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_t thread;
	int cause = pthread_create(&thread, &attributes, hold, held);
	pthread_attr_destroy(&attributes);
	if (cause) {
		free(held);
	} else {
		count_links(group, 1);
		await(&held->opened);
		cause = held->cause;
		if (cause)
			held_link_close(&held);
	}
	errno = cause;
	return cause ? NULL : held;
}

void held_link_close(struct held_link **link)
{
	if (*link)
		sem_post(&(*link)->released);
	*link = NULL;
}

void link_group_wait(struct link_group *group)
{
	pthread_mutex_lock(&group->lock);
	while (group->open)
		pthread_cond_wait(&group->closed, &group->lock);
	pthread_mutex_unlock(&group->lock);
}
