#include "indexer/probe/guards.h"

#include "indexer/probe/machine.h"

// The pid of the holder, so that a child can tell a lock that it inherited through fork.
static atomic_uint text_lock;

bool text_try_lock(void)
{
	unsigned self = (unsigned)SYSTEM(getpid), holder = text_lock;
	return holder != self && atomic_compare_exchange_strong(&text_lock, &holder, self);
}

void text_unlock(void)
{
	text_lock = 0;
}

bool guards_match(const struct object *object)
{
	const struct guard *guards = plan_guards(object->plan);
	for (uint32_t i = 0; i < object->plan->guard_count; i++)
		if (memcmp((void *)(object->bias + guards[i].address), guards[i].code,
		           guards[i].length) != 0)
			return false;
	return true;
}

bool guards_place(struct object *object)
{
	struct plan *plan = object->plan;
	object->thunks_size = (size_t)THUNK_SIZE * (plan->guard_count + 1);
	object->thunks = map_near(object->start, object->end, object->thunks_size, -1);
	uintptr_t thunks = (uintptr_t)object->thunks;
	if (!thunks || !protect(thunks, thunks + object->thunks_size, WRITABLE_TEXT))
		return false;
	for (size_t i = 0; i < plan->guard_count; i++)
		guard_divert(object, &plan_guards(plan)[i], object->thunks + THUNK_SIZE * (i + 1));
	return true;
}

static long pass_on(long number, const long *arguments)
{
	return system_call(number, arguments[0], arguments[1], arguments[2], arguments[3],
	                   arguments[4], arguments[5]);
}

static long guard_exec(long number, const long *arguments)
{
	const char *path = (const char *)arguments[number == SYS_execve ? 0 : 1];
	struct exec_slot *slot = board_take_slot(board, (uint32_t)SYSTEM(getpid));
	if (slot) {
		slot->path[0] = 0;
		if (path && path[0])
			append_absolute(slot->path, sizeof slot->path, path);
	}
	long result = pass_on(number, arguments);
	if (slot)
		slot->pid = 0;
	else
		board->unlisted_execs--;
	return result;
}

// The plan counts as blind from here, in case the process dies or never closes the text again.
static void patching_begins(struct object *object, uintptr_t start, uintptr_t end)
{
	if (!atomic_exchange(&object->being_patched, true))
		object->plan->blind++;
	probes_suspend(object, start, end);
}

static void patching_ends(struct object *object, uintptr_t start, uintptr_t end)
{
	if (atomic_exchange(&object->being_patched, false) && probes_resume(object, start, end))
		object->plan->blind--;
}

static long guard_mprotect(uintptr_t start, size_t size, long protection)
{
	uintptr_t end = (start + size + page_size - 1) & -page_size;
	struct object *first = object_next_armed(NULL, start, end);
	if (!first)
		return SYSTEM(mprotect, start, size, protection);

	while (!text_try_lock())
		SYSTEM(sched_yield);
	// A breakpoint is taken out by a plain store, so its text stays writable.
	bool stays_writable = first->plan->kind == PROBES_TRAPS && (protection & PROT_EXEC);
	if (!(protection & PROT_WRITE))
		for (struct object *at = first; at; at = object_next_armed(at, start, end))
			patching_ends(at, start, end);
	long result = SYSTEM(mprotect, start, size, protection | (stays_writable ? PROT_WRITE : 0));
	if ((protection & PROT_WRITE) && result == 0)
		for (struct object *at = first; at; at = object_next_armed(at, start, end))
			patching_begins(at, start, end);
	text_unlock();
	return result;
}

FROM_ASSEMBLY long guard_system_call(long number, const long *arguments)
{
	switch (number) {
	case SYS_execve:
	case SYS_execveat:
		return guard_exec(number, arguments);
	case SYS_mprotect:
		return guard_mprotect((uintptr_t)arguments[0], (size_t)arguments[1], arguments[2]);
	case SYS_rt_sigaction:
	case SYS_rt_sigprocmask:
		if (board->flags & BOARD_TRAPS)
			return signals_system_call(number, arguments);
		return pass_on(number, arguments);
	default:
		return pass_on(number, arguments);
	}
}
