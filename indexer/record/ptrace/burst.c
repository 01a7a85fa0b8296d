#include "indexer/record/ptrace/burst.h"

#include "indexer/record/ptrace/jumps.h"
#include "indexer/record/session/proc.h"
#include "indexer/record/session/stub_hazards.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	PAGE = 4096,
	RUNNABLE = PROT_READ | PROT_EXEC,
	// A burst costs as much as this many stops, and one more for so many probes.
	LEAST_TRAPS = 64,
	PROBES_PER_TRAP = 256,
	MOST_TEXT_BYTES = 128 << 20, // it takes three times as much memory
};

#define INJECT(task, number, ...) task_inject(task, 0, &(struct syscall){ number, { __VA_ARGS__ } })

// A long run, as with --every, has little to gain, and a profiler may come to look at it.
static bool may_begin(const struct task *task, const struct mapping *mapping)
{
	const struct space *space = task->space;
	return space->users == 1 && !space->stops_always && !space->released && !task->sandboxed &&
	       task->fate == FATE_WATCHED && !space->session->options->every_ns &&
	       !mapping->rewritten && !mapping->replaced && !mapping->stubs &&
	       mapping->watch->binary->segment_hashes.count &&
	       mapping->end - mapping->start <= MOST_TEXT_BYTES && !stubs_would_disturb(task->id);
}

static int64_t make_memory_file(struct task *task)
{
	char name[] = "sledmap";
	struct syscall call = { SYS_memfd_create, { task_scratch(task), MFD_CLOEXEC } };
	return task_inject_with(task, 0, &call, name, sizeof name);
}

// The pages are allocated first: it is faster, and a lack of them is then no signal.
static bool map_here(const struct task *task, int64_t file, struct stubs *stubs)
{
	SCOPED(close_descriptor)
	int ours = open(proc_path(task->id, "fd/%d", (int)file).text, O_RDWR | O_CLOEXEC);
	size_t used = stubs->size - stubs->copy;
	if (ours < 0 || fallocate(ours, 0, (off_t)stubs->copy, (off_t)used) != 0)
		return false;
	void *memory = mmap(NULL, stubs->size, PROT_READ | PROT_WRITE, MAP_SHARED, ours, 0);
	stubs->memory = memory == MAP_FAILED ? NULL : memory;
	return stubs->memory;
}

static bool map_there(struct task *task, int64_t file, uint64_t address, uint64_t offset,
                      uint64_t size, int protection, int placing)
{
	return INJECT(task, SYS_mmap, address, size, (uint64_t)protection,
	              (uint64_t)(MAP_SHARED | placing), (uint64_t)file, offset) == (int64_t)address;
}

static bool move_pages(struct task *task, uint64_t from, uint64_t to, uint64_t size)
{
	return INJECT(task, SYS_mremap, from, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, to) ==
	       (int64_t)to;
}

static bool fill(const struct task *task, const struct mapping *mapping, struct stubs *stubs)
{
	struct cpu cpu;
	if (!cpu_read(task->id, &cpu) ||
	    !space_read(task->space, stubs->text, stubs->memory + stubs->copy, stubs->text_size))
		return false;
	stubs_begin(stubs, &cpu);
	return jumps_place(mapping, stubs);
}

// The original pages wait at the start of the memory. Whatever fails, the text is there afterwards.
static bool replace_text(struct task *task, int64_t file, const struct stubs *stubs)
{
	uint64_t usual = task->space->spare_syscall, size = stubs->text_size;
	task->space->spare_syscall = stubs->spare_syscall;
	bool moved = move_pages(task, stubs->text, stubs->start, size);
	bool replaced =
	        moved && map_there(task, file, stubs->text, stubs->copy, size, RUNNABLE, MAP_FIXED);
	if (moved && !replaced)
		move_pages(task, stubs->start, stubs->text, size);
	task->space->spare_syscall = usual;
	return replaced;
}

static bool swap_in(struct task *task, int64_t file, const struct stubs *stubs)
{
	if (!map_there(task, file, stubs->start, 0, stubs->size, PROT_READ | PROT_WRITE,
	               MAP_FIXED_NOREPLACE))
		return false;
	if (map_there(task, file, stubs->start + stubs->code, stubs->code,
	              stubs->size - stubs->code, RUNNABLE, MAP_FIXED) &&
	    replace_text(task, file, stubs))
		return true;
	INJECT(task, SYS_munmap, stubs->start, stubs->size);
	return false;
}

// They must be one plain mapping to move as one.
static bool pages_can_move(const struct task *task, const struct stubs *stubs)
{
	SCOPED(proc_maps_free) struct proc_maps maps = { 0 };
	proc_maps_read(task->id, &maps);
	VEC_EACH (mapped, &maps.code)
		if (mapped->start == stubs->text && mapped->end == stubs->text + stubs->text_size)
			return true;
	return false;
}

static bool hook_burst_ends(const struct space *space)
{
	VEC_EACH (mapping, &space->mappings)
		VEC_EACH (hook, &mapping->sites->burst_ends) {
			uint64_t address = mapping->bias + *hook;
			if (space_mapping_at(space, address) == mapping &&
			    !space_write(space, address, &(uint8_t){ BREAKPOINT }, 1))
				return false;
		}
	return true;
}

static void begin(struct task *task, struct mapping *mapping)
{
	uint64_t text = mapping->start & ~(uint64_t)(PAGE - 1);
	uint64_t end = (mapping->end + PAGE - 1) & ~(uint64_t)(PAGE - 1);
	struct stubs stubs;
	if (!may_begin(task, mapping) ||
	    !stubs_lay_out(&stubs, text, end - text, jumps_wanted(mapping)) ||
	    !pages_can_move(task, &stubs) || !hook_burst_ends(task->space))
		return;
	int64_t file = make_memory_file(task);
	if (file < 0)
		return;
	if (map_here(task, file, &stubs) && fill(task, mapping, &stubs) &&
	    swap_in(task, file, &stubs)) {
		mapping->stubs = memcpy(xmalloc(sizeof stubs), &stubs, sizeof stubs);
		mapping->had_jumps = true;
	} else if (stubs.memory) {
		munmap(stubs.memory, stubs.size);
	}
	INJECT(task, SYS_close, (uint64_t)file);
}

void burst_count_trap(struct task *task, struct mapping *mapping)
{
	if (++mapping->traps <
	    LEAST_TRAPS + mapping->watch->binary->plan.probes.count / PROBES_PER_TRAP)
		return;
	mapping->traps = 0;
	begin(task, mapping);
}

static bool is_on(const struct space *space)
{
	VEC_EACH (mapping, &space->mappings)
		if (mapping->stubs)
			return true;
	return false;
}

static bool meets_burst(const struct space *space, uint64_t start, uint64_t size)
{
	VEC_EACH (mapping, &space->mappings)
		if (mapping->stubs && (mapping_meets(mapping, start, size) ||
		                       (start < mapping->stubs->start + mapping->stubs->size &&
		                        mapping->stubs->start < start + size)))
			return true;
	return false;
}

// The working directory may be in /proc.
static bool may_show_memory(const struct space *space, uint64_t path_address)
{
	char path[PATH_MAX];
	space_read_string(space, path_address, path, sizeof path);
	return strstr(path, "proc/") || ends_with(path, "/proc") || ends_with(path, "maps") ||
	       ends_with(path, "mem");
}

bool burst_unhook(const struct space *space, const struct mapping *mapping, uint64_t address)
{
	VEC_EACH (hook, &mapping->sites->burst_ends)
		if (mapping->bias + *hook == address)
			return !is_on(space) && space_write(space, address, SYSCALL_INSTRUCTION, 1);
	return false;
}

bool burst_must_end(const struct task *task)
{
	const struct space *space = task->space;
	struct cpu cpu;
	if (!is_on(space) || !cpu_read(task->id, &cpu))
		return false;
	struct syscall call = cpu_next_syscall(&cpu);
	const uint64_t *arguments = call.arguments;
	enum syscall_kind kind = syscall_kind_of(call.number);
	switch (kind) {
	case SYSCALL_HARMLESS:
	case SYSCALL_SET_ACTION:
	case SYSCALL_SET_MASK:
	case SYSCALL_SIGNAL_RETURN:
	case SYSCALL_WAIT:
	case SYSCALL_KILL:
		return false;
	case SYSCALL_MAP:
		return arguments[2] & PROT_EXEC || arguments[3] & (MAP_FIXED | MAP_FIXED_NOREPLACE);
	case SYSCALL_REMAP:
		return arguments[3] & MREMAP_FIXED ||
		       meets_burst(space, arguments[0], arguments[1]);
	case SYSCALL_PROTECT:
		return arguments[2] & PROT_EXEC || meets_burst(space, arguments[0], arguments[1]);
	case SYSCALL_ADVISE:
		return meets_burst(space, arguments[0], arguments[1]);
	case SYSCALL_OPEN:
	case SYSCALL_OPEN_AT:
		return may_show_memory(space, arguments[kind == SYSCALL_OPEN_AT]);
	default:
		return true;
	}
}

// The original pages get all that has happened to the copy.
static void end_in(struct task *task, struct mapping *mapping)
{
	struct space *space = task->space;
	const struct stubs *stubs = mapping->stubs;
	jumps_remove(space, mapping);
	if (space->released)
		mapping_disarm(space, mapping, mapping->start, mapping->end);
	space_write(space, stubs->start, stubs->memory + stubs->copy, stubs->text_size);
	move_pages(task, stubs->start, stubs->text, stubs->text_size);
	INJECT(task, SYS_munmap, stubs->start, stubs->size);
	mapping_free_stubs(mapping);
	mapping->traps = 0;
}

void burst_end(struct task *task, int signal)
{
	if (signal)
		task_inject(task, signal, &(struct syscall){ SYS_getpid });
	burst_leave_stub(task);
	space_take_logged_hits(task->space);
	VEC_EACH (mapping, &task->space->mappings)
		if (mapping->stubs)
			end_in(task, mapping);
}

void burst_leave_stub(const struct task *task)
{
	const struct space *space = task->space;
	struct cpu cpu;
	if (!is_on(space) || !cpu_read(task->id, &cpu))
		return;
	VEC_EACH (mapping, &space->mappings) {
		if (!mapping->stubs || !stubs_rewind(mapping->stubs, &cpu))
			continue;
		jumps_finish(space, mapping, cpu_pc(&cpu));
		cpu_write(task->id, &cpu);
	}
}
