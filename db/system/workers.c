#include "db/system/workers.h"

#include <stdatomic.h>

// The demanglers and the DWARF walk recurse; 8 MiB matches the main thread.
enum { STACK_BYTES = 8 << 20, MOST_WORKERS = 256 };

static atomic_uint chosen_limit;
static atomic_int busy_threads = 1;

// Backlogs' threads are not among the busy ones, so that no loop goes without a core for them.
static pthread_mutex_t backlog_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t backlog_may_go_on = PTHREAD_COND_INITIALIZER;
static _Thread_local const struct backlog *own_backlog;

struct backlog_task {
	worker_task *run;
	void *context;
	size_t task;
};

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

static bool has_idle_core(void)
{
	return busy_threads < (int)workers_limit();
}

static void leave_core(void)
{
	pthread_mutex_lock(&backlog_lock);
	busy_threads--;
	pthread_cond_broadcast(&backlog_may_go_on);
	pthread_mutex_unlock(&backlog_lock);
}

// Undoes start_elsewhere().
static void use_cores(const cpu_set_t *cores)
{
	if (CPU_COUNT(cores) > 1)
		sched_setaffinity(0, sizeof *cores, cores);
}

static void *help(void *argument)
{
	struct loop *loop = argument;
	unsigned worker = ++loop->last_worker;
	use_cores(&loop->cores);
	for (size_t task; (task = loop->next++) < loop->count;)
		loop->run(loop->context, task, worker);
	leave_core();
	return NULL;
}

// Left to itself, a new thread often waits some milliseconds for its parent's core, which is all
// the time that a short loop has.
static void start_elsewhere(const cpu_set_t *cores, pthread_attr_t *attributes)
{
	int here = sched_getcpu();
	if (here < 0 || CPU_COUNT(cores) < 2)
		return;
	cpu_set_t others = *cores;
	CPU_CLR((size_t)here, &others);
	pthread_attr_setaffinity_np(attributes, sizeof others, &others);
}

static void find_cores(cpu_set_t *cores)
{
	if (sched_getaffinity(0, sizeof *cores, cores) != 0)
		CPU_ZERO(cores);
}

static bool start_thread(const cpu_set_t *cores, void *(*run)(void *), void *argument,
                         pthread_t *thread)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	start_elsewhere(cores, &attributes);
	bool started = !pthread_create(thread, &attributes, run, argument);
	pthread_attr_destroy(&attributes);
	return started;
}

static bool start_helper(struct loop *loop, pthread_t *thread)
{
	if (!has_idle_core() || own_backlog)
		return false;
	bool started = ++busy_threads <= (int)workers_limit() &&
	               start_thread(&loop->cores, help, loop, thread);
	if (!started)
		leave_core();
	return started;
}

void workers_run(size_t count, worker_task *run, void *context)
{
	struct loop loop = { .count = count, .run = run, .context = context };
	SCOPED(vec_free) VEC(pthread_t) threads = { 0 };
	if (count > 1)
		find_cores(&loop.cores);
	for (size_t task; (task = loop.next++) < count;) {
		// Asked before every task, as another loop may have ended meanwhile.
		pthread_t thread;
		while (threads.count + 1 < LESSER(workers_limit(), count - task) &&
		       start_helper(&loop, &thread))
			VEC_PUSH(&threads, thread);
		workers_give_way();
		run(context, task, 0);
	}
	if (!threads.count)
		return;
	leave_core(); // a waiting thread lends its core to the loops inside the last tasks
	VEC_EACH (thread, &threads)
		pthread_join(*thread, NULL);
	busy_threads++;
}

void workers_give_way(void)
{
	if (!own_backlog || has_idle_core())
		return;
	pthread_mutex_lock(&backlog_lock);
	while (!has_idle_core() && !own_backlog->closed)
		pthread_cond_wait(&backlog_may_go_on, &backlog_lock);
	pthread_mutex_unlock(&backlog_lock);
}

// Waits for a task. False when the backlog is closed and has none left.
static bool take_task(struct backlog *backlog, struct backlog_task *task)
{
	pthread_mutex_lock(&backlog_lock);
	while (backlog->next == backlog->tasks.count && !backlog->closed)
		pthread_cond_wait(&backlog_may_go_on, &backlog_lock);
	bool found = backlog->next < backlog->tasks.count;
	if (found)
		*task = backlog->tasks.items[backlog->next++];
	pthread_mutex_unlock(&backlog_lock);
	return found;
}

static void work_off(struct backlog *backlog)
{
	for (struct backlog_task task; take_task(backlog, &task);) {
		workers_give_way();
		task.run(task.context, task.task, 0);
	}
}

static void *keep_backlog(void *backlog)
{
	own_backlog = backlog;
	use_cores(&own_backlog->cores);
	work_off(backlog);
	return NULL;
}

void backlog_add(struct backlog *backlog, worker_task *run, void *context, size_t task)
{
	if (!backlog->has_thread && has_idle_core()) {
		find_cores(&backlog->cores);
		backlog->has_thread =
		        start_thread(&backlog->cores, keep_backlog, backlog, &backlog->thread);
	}
	if (!backlog->has_thread || !has_idle_core()) {
		run(context, task, 0);
		return;
	}
	pthread_mutex_lock(&backlog_lock);
	VEC_PUSH(&backlog->tasks, (struct backlog_task){ run, context, task });
	pthread_cond_broadcast(&backlog_may_go_on);
	pthread_mutex_unlock(&backlog_lock);
}

void backlog_finish(struct backlog *backlog)
{
	if (!backlog->has_thread)
		return;
	pthread_mutex_lock(&backlog_lock);
	backlog->closed = true;
	pthread_cond_broadcast(&backlog_may_go_on);
	pthread_mutex_unlock(&backlog_lock);
	work_off(backlog);
	pthread_join(backlog->thread, NULL);
	vec_free(&backlog->tasks);
	*backlog = (struct backlog){ 0 };
}
