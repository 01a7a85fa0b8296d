// Runs independent tasks on several threads. All loops share one budget of threads, so a loop
// inside a task uses the cores that the outer loop leaves idle, and never more.
#pragma once

#include "db/base/compiler.h"

// Sets the budget (--jobs). The default is the number of CPUs this process may use.
void workers_set_limit(unsigned limit);
unsigned workers_limit(void);

// `worker` is below workers_limit(), and no two tasks of one loop run with the same number at
// once: use it to pick per-thread state. The calling thread is worker 0.
typedef void worker_task(void *context, size_t task, unsigned worker);

// Runs tasks 0 to `count` - 1, started in that order, and returns when all have ended. When no
// thread can be had they run one after another, so a task must never wait for a later one.
void workers_run(size_t count, worker_task *run, void *context);
