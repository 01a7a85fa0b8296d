#include "indexer/record/ptrace/space.h"

#include "indexer/record/machine/cpu.h"
#include "indexer/record/session/proc.h"
#include "indexer/record/session/tally.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

// A write copies the pages that it touches, so a run of patches ends at a page without any.
enum { PAGE = 4096, RUN_BYTES = 64 * PAGE };

// One byte that holds either a breakpoint or the file's code.
struct patch {
	uint64_t address;
	uint8_t original;
};

typedef VEC(struct patch) patch_list;

struct space *space_new(struct session *session, struct execution *execution, pid_t process)
{
	struct space *space = xmalloc(sizeof *space);
	*space = (struct space){ session, execution, 1,
		                 open(proc_path(process, "mem").text, O_RDWR | O_CLOEXEC) };
	return space;
}

struct space *space_copy(const struct space *parent, pid_t child)
{
	struct space *space = space_new(parent->session, parent->execution, child);
	if (space->execution)
		space->execution->users++;
	VEC_APPEND(&space->mappings, parent->mappings.items, parent->mappings.count);
	VEC_EACH (mapping, &space->mappings)
		mapping->stubs = NULL;
	space->spare_syscall = parent->spare_syscall;
	space->stops_always = parent->stops_always;
	return space;
}

void space_leave(struct space *space)
{
	if (!space || --space->users)
		return;
	space_take_logged_hits(space);
	VEC_EACH (mapping, &space->mappings)
		mapping_free_stubs(mapping);
	if (space->execution)
		execution_leave(space->session, space->execution);
	close_descriptor(&space->memory);
	vec_free(&space->mappings);
	free(space);
}

bool space_read(const struct space *space, uint64_t address, void *bytes, size_t size)
{
	return pread(space->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

bool space_write(const struct space *space, uint64_t address, const void *bytes, size_t size)
{
	const struct mapping *mapping = space_mapping_at(space, address);
	const struct stubs *stubs = mapping ? mapping->stubs : NULL;
	if (stubs && size <= mapping->end - address) {
		memcpy(stubs->memory + stubs->copy + (address - stubs->text), bytes, size);
		return true;
	}
	return pwrite(space->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

void space_read_string(const struct space *space, uint64_t address, char *string, size_t size)
{
	ssize_t length = pread(space->memory, string, size - 1, (off_t)address);
	string[GREATER(length, 0)] = 0;
}

struct mapping *space_mapping_at(const struct space *space, uint64_t address)
{
	VEC_EACH (mapping, &space->mappings)
		if (address >= mapping->start && address < mapping->end)
			return mapping;
	return NULL;
}

void space_forget(struct space *space, uint64_t start, uint64_t end)
{
	size_t kept = 0;
	VEC_EACH (mapping, &space->mappings)
		if (mapping->end <= start || mapping->start >= end)
			space->mappings.items[kept++] = *mapping;
	space->mappings.count = kept;
}

bool mapping_meets(const struct mapping *mapping, uint64_t start, uint64_t size)
{
	uint64_t page_mask = (uint64_t)getpagesize() - 1;
	return mapping->start < ((start + size + page_mask) & ~page_mask) && start < mapping->end;
}

struct span mapping_probes(const struct mapping *mapping, uint64_t start, uint64_t end)
{
	start = GREATER(start, mapping->start);
	end = LESSER(end, mapping->end);
	if (!mapping->watch || start >= end)
		return (struct span){ 0 };
	const struct plan *plan = &mapping->watch->binary->plan;
	uint32_t first = plan_probe_from(plan, start - mapping->bias);
	return (struct span){ first, plan_probe_from(plan, end - mapping->bias) - first };
}

bool mapping_has_hook(const struct mapping *mapping, uint64_t address)
{
	const vec_u64 *hooks = &mapping->sites->hooks;
	size_t rows = mapping->hooked ? ROWS_UP_TO(hooks, address - mapping->bias) : 0;
	return rows && hooks->items[rows - 1] == address - mapping->bias;
}

static void list_probes(const struct mapping *mapping, struct address_range range, bool hit_too,
                        patch_list *patches)
{
	if (mapping->file->machine != EM_X86_64)
		return;
	struct span rows = mapping_probes(mapping, range.start, range.end);
	for (uint32_t row = rows.first; row < rows.first + rows.count; row++)
		if (hit_too || !probe_was_hit(mapping->watch->states[row]))
			VEC_PUSH(patches,
			         (struct patch){
			                 mapping_probe_address(mapping, row),
			                 *mapping->watch->binary->originals.items[row].bytes });
}

static void list_hooks(const struct mapping *mapping, struct address_range range,
                       patch_list *patches)
{
	if (!mapping->hooked)
		return;
	VEC_EACH (hook, &mapping->sites->hooks) {
		uint64_t address = mapping->bias + *hook;
		if (address >= GREATER(range.start, mapping->start) &&
		    address < LESSER(range.end, mapping->end))
			VEC_PUSH(patches,
			         (struct patch){ address, (uint8_t)SYSCALL_INSTRUCTION[0] });
	}
}

static bool patch_run(const struct space *space, const struct patch *patches, size_t count,
                      bool arming)
{
	static uint8_t code[RUN_BYTES];
	uint64_t start = patches[0].address;
	size_t size = patches[count - 1].address + 1 - start;
	if (!space_read(space, start, code, size))
		return false;
	bool changed = false;
	for (const struct patch *patch = patches; patch < patches + count; patch++) {
		uint8_t *byte = &code[patch->address - start];
		if (*byte == (arming ? patch->original : BREAKPOINT)) {
			*byte = arming ? BREAKPOINT : patch->original;
			changed = true;
		} else if (arming && *byte != BREAKPOINT) {
			return false;
		}
	}
	return !changed || space_write(space, start, code, size);
}

static bool patch_all(const struct space *space, const patch_list *patches, bool arming)
{
	const struct patch *items = patches->items;
	bool all = true;
	for (size_t first = 0, end = 1; first < patches->count; first = end++) {
		while (end < patches->count &&
		       items[end].address - items[first].address < RUN_BYTES &&
		       items[end].address / PAGE <= items[end - 1].address / PAGE + 1)
			end++;
		all &= patch_run(space, items + first, end - first, arming);
	}
	return all;
}

static bool patch_mapping(const struct space *space, const struct mapping *mapping,
                          struct address_range range, bool arming)
{
	SCOPED(vec_free) patch_list probes = { 0 }, hooks = { 0 };
	bool probed = true;
	uint64_t end = LESSER(range.end, mapping->end);
	// A list of all the probes would be as large as the code.
	for (uint64_t at = GREATER(range.start, mapping->start); at < end; at += RUN_BYTES) {
		probes.count = 0;
		list_probes(mapping, (struct address_range){ at, LESSER(at + RUN_BYTES, end) },
		            !arming, &probes);
		probed &= patch_all(space, &probes, arming);
	}
	list_hooks(mapping, range, &hooks);
	return patch_all(space, &hooks, arming) && probed;
}

bool mapping_arm(const struct space *space, const struct mapping *mapping, uint64_t start,
                 uint64_t end)
{
	return patch_mapping(space, mapping, (struct address_range){ start, end }, true);
}

bool mapping_disarm(const struct space *space, const struct mapping *mapping, uint64_t start,
                    uint64_t end)
{
	return patch_mapping(space, mapping, (struct address_range){ start, end }, false);
}

bool mapping_disarm_probe(const struct space *space, const struct mapping *mapping, uint32_t row)
{
	uint64_t address = mapping_probe_address(mapping, row);
	uint8_t present = BREAKPOINT;
	if (mapping->rewritten)
		space_read(space, address, &present, 1);
	return present != BREAKPOINT || mapping_has_hook(mapping, address) ||
	       space_write(space, address, mapping->watch->binary->originals.items[row].bytes, 1);
}

static void rank_hit(const struct space *space, const struct mapping *mapping, uint32_t row)
{
	uint32_t *state = &mapping->watch->states[row];
	if (!probe_was_hit(*state))
		*state = ++space->execution->tally->hits;
}

void space_take_logged_hits(const struct space *space)
{
	VEC_EACH (mapping, &space->mappings)
		for (uint32_t row;
		     mapping->stubs && (row = stubs_take_hit(mapping->stubs)) <
		                               mapping->watch->binary->plan.probes.count;)
			rank_hit(space, mapping, row);
}

void space_note_hit(const struct space *space, const struct mapping *mapping, uint32_t row)
{
	space_take_logged_hits(space);
	rank_hit(space, mapping, row);
}

void mapping_free_stubs(struct mapping *mapping)
{
	if (mapping->stubs)
		munmap(mapping->stubs->memory, mapping->stubs->size);
	free(mapping->stubs);
	mapping->stubs = NULL;
}
