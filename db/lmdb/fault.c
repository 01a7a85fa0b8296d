#include "db/lmdb/fault.h"

#include "db/base/vec.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

struct watched_mapping {
	uintptr_t start;
	size_t size;
	char *path;
};

static const int fault_signals[] = { SIGBUS, SIGSEGV, SIGFPE };
static struct sigaction earlier_actions[COUNT_OF(fault_signals)];
static _Thread_local fault_describer *volatile describer;
static _Thread_local const void *volatile described;
static pthread_mutex_t mappings_lock = PTHREAD_MUTEX_INITIALIZER;
static VEC(struct watched_mapping) mappings;

void fault_report(void)
{
	if (describer)
		error_exit(describer(described));
}

// This may lock and allocate: the signal comes from this thread's own read of the mapping, which
// neither the allocator nor a holder of the lock ever makes.
static void exit_if_watched(uintptr_t address)
{
	struct error *err = NULL;
	pthread_mutex_lock(&mappings_lock);
	VEC_EACH (mapping, &mappings)
		if (!err && address - mapping->start < mapping->size)
			err = error_new(ERR_INPUT, "%s: the file shrank while it was being read",
			                mapping->path);
	pthread_mutex_unlock(&mappings_lock);
	if (err)
		error_exit(
		        error_hint(err, "Wait until it is written, then run the command again."));
}

static void on_fault(int number, siginfo_t *details, void *registers)
{
	(void)registers;
	bool sent_by_process = details->si_code <= 0;
	if (!sent_by_process) {
		fault_report();
		if (number == SIGBUS)
			exit_if_watched((uintptr_t)details->si_addr);
	}
	// A bug of ours: on return it faults again, and is handled as it would have been.
	for (size_t i = 0; i < COUNT_OF(fault_signals); i++)
		sigaction(fault_signals[i], &earlier_actions[i], NULL);
	if (sent_by_process)
		raise(number);
}

static void install_handlers(void)
{
	struct sigaction action = { .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK };
	for (size_t i = 0; i < COUNT_OF(fault_signals); i++)
		sigaction(fault_signals[i], &action, &earlier_actions[i]);
}

static void need_handlers(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, install_handlers);
}

void fault_enter(fault_describer *describe, const void *context)
{
	need_handlers();
	described = context;
	describer = describe;
}

void fault_leave(void)
{
	describer = NULL;
}

bool mapping_is_readable(const void *bytes, size_t size)
{
#ifdef MADV_POPULATE_READ
	size_t within = (uintptr_t)bytes % (size_t)getpagesize();
	return !madvise((char *)bytes - within, within + size, MADV_POPULATE_READ) ||
	       (errno != EFAULT && errno != ENOMEM);
#else
	(void)bytes, (void)size;
	return true;
#endif
}

void fault_watch(const void *mapping, size_t size, const char *path)
{
	need_handlers();
	pthread_mutex_lock(&mappings_lock);
	VEC_PUSH(&mappings, (struct watched_mapping){ (uintptr_t)mapping, size, xstrdup(path) });
	pthread_mutex_unlock(&mappings_lock);
}

void fault_unwatch(const void *mapping)
{
	pthread_mutex_lock(&mappings_lock);
	VEC_EACH (watched, &mappings) {
		if (watched->start != (uintptr_t)mapping)
			continue;
		free(watched->path);
		*watched = mappings.items[--mappings.count];
		break;
	}
	pthread_mutex_unlock(&mappings_lock);
}
