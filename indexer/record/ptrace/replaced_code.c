#include "indexer/record/ptrace/replaced_code.h"

#include <sys/mman.h>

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

void replaced_code_arm(struct task *task)
{
	struct space *space = task->space;
	VEC_EACH (mapping, &space->mappings) {
		if (!mapping->replaced)
			continue;
		mapping->replaced = false;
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
