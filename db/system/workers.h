// Runs independent tasks on several threads. All loops share one budget of threads, so a loop
// inside a task uses the cores that the outer loop leaves idle, and never more.
#pragma once

#include "db/base/vec.h"

#include <pthread.h>
#include <sched.h>

// Sets the budget (--jobs). The default is the number of CPUs this process may use.
void workers_set_limit(unsigned limit);
unsigned workers_limit(void);

// `worker` is below workers_limit(), and no two tasks of one loop run with the same number at
// once: use it to pick per-thread state. The calling thread is worker 0.
typedef void worker_task(void *context, size_t task, unsigned worker);

// Runs tasks 0 to `count` - 1, started in that order, and returns when all have ended. When no
// thread can be had they run one after another, so a task must never wait for a later one.
void workers_run(size_t count, worker_task *run, void *context);

// Tasks whose results are not needed yet. A thread works through them, in order, whenever the
// loops leave a core idle. A zeroed one is empty, and must not move once it has a task.
struct backlog {
	VEC(struct backlog_task) tasks;
	size_t next;
	pthread_t thread;
	cpu_set_t cores;
	bool has_thread, closed;
};

// If no core is idle now, the task runs at once. Its `worker` is 0.
void backlog_add(struct backlog *backlog, worker_task *run, void *context, size_t task);

// Returns when all tasks have ended, and leaves it empty.
void backlog_finish(struct backlog *backlog);

// In a backlog's task, waits while the loops need every core; elsewhere it does nothing. A long
// task calls it every millisecond or so, which a loop inside the task does by itself.
void workers_give_way(void);
