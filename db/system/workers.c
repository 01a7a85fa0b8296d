#include "db/system/workers.h"

#include "db/base/vec.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

// The demanglers and the DWARF walk recurse; 8 MiB matches the main thread.
enum { STACK_BYTES = 8 << 20, MOST_WORKERS = 256 };

static atomic_uint chosen_limit;
static atomic_int busy_threads = 1;

struct loop {
	size_t count;
	atomic_size_t next;
	worker_task *run;
	void *context;
	atomic_uint last_worker;
	cpu_set_t cores; // those that the caller may use; empty if unknown
};

void workers_set_limit(unsigned limit)
{
	chosen_limit = LESSER(limit, (unsigned)MOST_WORKERS);
}

unsigned workers_limit(void)
{
	if (!chosen_limit) {
		cpu_set_t usable;
		bool known = !sched_getaffinity(0, sizeof usable, &usable);
		workers_set_limit(known ? (unsigned)CPU_COUNT(&usable) : 1);
	}
	return chosen_limit;
}

static void *help(void *argument)
{
	struct loop *loop = argument;
	unsigned worker = ++loop->last_worker;
	if (CPU_COUNT(&loop->cores) > 1)
		sched_setaffinity(0, sizeof loop->cores, &loop->cores);
	for (size_t task; (task = loop->next++) < loop->count;)
		loop->run(loop->context, task, worker);
	busy_threads--;
	return NULL;
}

// Left to itself, a new thread often waits some milliseconds for its parent's core, which is all
// the time that a short loop has.
static void start_elsewhere(const struct loop *loop, pthread_attr_t *attributes)
{
	int here = sched_getcpu();
	if (here < 0 || CPU_COUNT(&loop->cores) < 2)
		return;
	cpu_set_t others = loop->cores;
	CPU_CLR((size_t)here, &others);
	pthread_attr_setaffinity_np(attributes, sizeof others, &others);
}

static bool start_thread(struct loop *loop, pthread_t *thread)
{
	if (busy_threads >= (int)workers_limit())
		return false;
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	start_elsewhere(loop, &attributes);
	bool started = ++busy_threads <= (int)workers_limit() &&
	               !pthread_create(thread, &attributes, help, loop);
	if (!started)
		busy_threads--;
	pthread_attr_destroy(&attributes);
	return started;
}

void workers_run(size_t count, worker_task *run, void *context)
{
	struct loop loop = { .count = count, .run = run, .context = context };
	SCOPED(vec_free) VEC(pthread_t) threads = { 0 };
	if (count > 1 && sched_getaffinity(0, sizeof loop.cores, &loop.cores) != 0)
		CPU_ZERO(&loop.cores);
	for (size_t task; (task = loop.next++) < count;) {
		// Asked before every task, as another loop may have ended meanwhile.
		pthread_t thread;
		while (threads.count + 1 < LESSER(workers_limit(), count - task) &&
		       start_thread(&loop, &thread))
			VEC_PUSH(&threads, thread);
		run(context, task, 0);
	}
	if (!threads.count)
		return;
	busy_threads--; // a waiting thread lends its core to the loops inside the last tasks
	VEC_EACH (thread, &threads)
		pthread_join(*thread, NULL);
	busy_threads++;
}
