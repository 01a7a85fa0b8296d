#include "indexer/record/ptrace/replaced_code.h"

#include "indexer/record/ptrace/jumps.h"
#include "indexer/record/session/proc.h"

#include <sys/mman.h>
#include <sys/syscall.h>

enum { DONTNEED_LOCKED = 24 };

static bool mark_replaced(const struct task *task, uint64_t start, uint64_t size)
{
	bool any = false;
	VEC_EACH (mapping, &task->space->mappings) {
		// An emulator puts each of a program's segments at a fixed place.
		if (mapping->file->machine != HOST_MACHINE && task->kind == SYSCALL_MAP)
			continue;
		if (mapping_meets(mapping, start, size))
			any = mapping->replaced = true;
	}
	return any;
}

bool replaced_code_note(const struct task *task)
{
	const uint64_t *arguments = task->call.arguments;
	switch (task->kind) {
	case SYSCALL_MAP: // anonymous memory is filled later, and then protected
		return arguments[3] & MAP_FIXED &&
		       mark_replaced(task, arguments[0], arguments[1]) &&
		       !(arguments[3] & MAP_ANONYMOUS);
	case SYSCALL_REMAP:
		return arguments[3] & MREMAP_FIXED &&
		       mark_replaced(task, arguments[4], arguments[2]);
	case SYSCALL_ATTACH: // its size is not among the arguments
		return arguments[1] && mark_replaced(task, arguments[1], INT64_MAX);
	case SYSCALL_ADVISE:
		return ((int)arguments[2] == MADV_DONTNEED ||
		        (int)arguments[2] == DONTNEED_LOCKED) &&
		       mark_replaced(task, arguments[0], arguments[1]);
	case SYSCALL_PROTECT:
		VEC_EACH (mapping, &task->space->mappings)
			if (mapping->replaced && mapping_meets(mapping, arguments[0], arguments[1]))
				return true;
		return false;
	default:
		return false;
	}
}

static bool lacks_breakpoints(const struct space *space, const struct mapping *mapping)
{
	size_t size = mapping->end - mapping->start;
	SCOPED(free_pointer) uint8_t *code = xcalloc(size, 1);
	space_read(space, mapping->start, code, size);
	struct span rows = mapping_probes(mapping, mapping->start, mapping->end);
	for (uint32_t row = rows.first; row < rows.first + rows.count; row++)
		if (!probe_was_hit(mapping->watch->states[row]) &&
		    code[mapping_probe_address(mapping, row) - mapping->start] != BREAKPOINT)
			return true;
	return false;
}

static bool protect(struct task *task, struct proc_shared pages, int protection)
{
	struct syscall call = { SYS_mprotect,
		                { pages.start, pages.end - pages.start, (uint64_t)protection } };
	return task_inject(task, 0, &call) == 0;
}

// Other threads may be running there, so the copy is complete before it moves into place.
static void make_private(struct task *task, struct proc_shared pages)
{
	size_t size = pages.end - pages.start;
	SCOPED(free_pointer) void *content = xmalloc(size);
	struct syscall map = { SYS_mmap,
		               { 0, size, (uint64_t)pages.protection, MAP_PRIVATE | MAP_ANONYMOUS,
		                 UINT64_MAX } };
	int64_t copy = task_inject(task, 0, &map);
	struct syscall move = { SYS_mremap,
		                { (uint64_t)copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED,
		                  pages.start } };
	if (copy > 0 && space_read(task->space, pages.start, content, size) &&
	    space_write(task->space, (uint64_t)copy, content, size))
		task_inject(task, 0, &move);
}

static bool disarm(const struct space *space, const struct mapping *mapping,
                   struct proc_shared pages)
{
	bool removed = jumps_remove(space, mapping);
	return mapping_disarm(space, mapping, pages.start, pages.end) && removed;
}

// The kernel lets a tracer write to shared pages only if the process itself could.
static void disarm_shared(struct task *task, const struct mapping *mapping,
                          struct proc_shared pages)
{
	if (disarm(task->space, mapping, pages))
		return;
	bool opened = protect(task, pages, pages.protection | PROT_WRITE);
	if (!opened)
		make_private(task, pages);
	disarm(task->space, mapping, pages);
	if (opened)
		protect(task, pages, pages.protection);
}

// A breakpoint in shared pages would reach their file and other processes. Gives whether there are
// any.
static bool yield_shared(struct task *task, struct mapping *mapping)
{
	SCOPED(proc_maps_free) struct proc_maps maps = { 0 };
	proc_maps_read(task->id, &maps);
	bool any = false;
	VEC_EACH (pages, &maps.shared) {
		if (!mapping_meets(mapping, pages->start, pages->end - pages->start))
			continue;
		any = mapping->rewritten = true;
		task_stop_always(task);
		disarm_shared(task, mapping, *pages);
	}
	return any;
}

void replaced_code_arm(struct task *task)
{
	struct space *space = task->space;
	VEC_EACH (mapping, &space->mappings) {
		if (!mapping->replaced)
			continue;
		// Shared pages may yet be filled, so they are looked at again.
		mapping->replaced = yield_shared(task, mapping);
		jumps_remove(space, mapping);
		// Another thread could have run there in between.
		bool exposed = space->users > 1 && lacks_breakpoints(space, mapping);
		bool armed = !mapping->rewritten && mapping->file->machine == EM_X86_64 &&
		             mapping_arm(space, mapping, mapping->start, mapping->end);
		if (!armed)
			task_stop_always(task);
		if (mapping->watch && (!armed || exposed))
			session_doubt(
			        space->session, &mapping->file->binary->doubts, CAVEAT_TEXT_PATCHED,
			        "%s dropped or replaced pages of its code, and some of it may have run unseen",
			        mapping->file->path);
	}
}
