#include "indexer/record/ptrace/loading.h"

#include "indexer/record/ptrace/copied_code.h"
#include "indexer/record/ptrace/sled_stores.h"
#include "indexer/record/session/code_files.h"
#include "indexer/record/session/proc.h"
#include "indexer/record/session/tally.h"

#include <sys/mman.h>
#include <unistd.h>

static uint64_t page_start(uint64_t address)
{
	return address & ~((uint64_t)getpagesize() - 1);
}

static const struct syscall_sites *sites_of(struct tasks *tasks, const struct code_file *file,
                                            const char *access)
{
	while (tasks->sites.count <= file->row)
		VEC_PUSH(&tasks->sites, NULL);
	struct syscall_sites **sites = &tasks->sites.items[file->row];
	if (!*sites) {
		*sites = xcalloc(1, sizeof **sites);
		SCOPED(elf_file_close) struct elf_file elf = { 0 };
		struct error *err = elf_file_open(access, false, &elf);
		if (!err)
			syscall_sites_find(&elf, *sites);
		error_free(err);
	}
	return *sites;
}

// Where such a mapping of the file puts the segment; 0 unless it holds all of it.
static uint64_t place_of(const struct segment *segment, const struct proc_mapping *mapped)
{
	uint64_t skipped = segment->file_offset - mapped->file_offset;
	bool held = segment->file_offset >= mapped->file_offset &&
	            skipped + segment->file_size <= mapped->end - mapped->start;
	return held ? mapped->start + skipped : 0;
}

// Gives whether the mapping holds a segment of code, and then the file's bias. lld lets segments
// share a page of the file, so one that fits with those mapped before is preferred.
static bool find_bias(const struct space *space, const struct code_file *file,
                      const struct proc_mapping *mapped, uint64_t *bias)
{
	bool found = false;
	VEC_EACH (segment, &file->code) {
		uint64_t start = place_of(segment, mapped);
		if (!start)
			continue;
		bool fits = false;
		VEC_EACH (earlier, &space->mappings)
			fits |= earlier->file == file && earlier->bias == start - segment->address;
		if (fits || !found)
			*bias = start - segment->address;
		found = true;
	}
	return found;
}

// Appends one for each segment of code that it holds, and gives their number.
static size_t add_mappings(struct task *task, struct code_file *file, const char *access,
                           const struct proc_mapping *mapped)
{
	struct space *space = task->space;
	struct mapping mapping = { .file = file, .rewritten = mapped->writable };
	if (!find_bias(space, file, mapped, &mapping.bias))
		return 0;
	mapping.sites = sites_of(task->tasks, file, access);
	if (file->binary) {
		struct binary_watch *watch =
		        execution_watch(space->session, space->execution, file->binary);
		mapping.watch = file->binary->unwatchable ? NULL : watch;
	} else {
		file->ran_unrecorded = true;
	}
	size_t added = 0;
	VEC_EACH (segment, &file->code) {
		mapping.start = place_of(segment, mapped);
		mapping.end = mapping.start + segment->file_size;
		if (!mapping.start || mapping.start != mapping.bias + segment->address)
			continue;
		space_forget(space, mapping.start, mapping.end);
		VEC_PUSH(&space->mappings, mapping);
		added++;
	}
	return added;
}

static bool has_hooks(const struct mapping *mapping, uint64_t start, uint64_t end)
{
	VEC_EACH (hook, &mapping->sites->hooks)
		if (mapping->bias + *hook >= start && mapping->bias + *hook < end)
			return true;
	return false;
}

// A program that patches its code may also read it or move it, so it must find the file's bytes.
static void yield_text(struct task *task, struct mapping *mapping, uint64_t start, uint64_t end)
{
	struct session *session = task->space->session;
	struct address_range before = mapping->yielded;
	if (before.end) {
		start = LESSER(start, before.start);
		end = GREATER(end, before.end);
	}
	mapping->yielded = (struct address_range){ start, end };
	if (has_hooks(mapping, start, end))
		task_stop_always(task);
	mapping_disarm(task->space, mapping, start, before.end ? before.start : end);
	if (before.end)
		mapping_disarm(task->space, mapping, before.end, end);
	if (!mapping_probes(mapping, start, end).count)
		return;
	if (mapping->file->machine == EM_AARCH64)
		sled_stores_disarm(task->space, mapping, start, end);
	session_doubt(session, &mapping->file->binary->doubts, CAVEAT_TEXT_PATCHED,
	              "the code of %s was writable, and those pages ran unwatched from then on",
	              mapping->file->path);
}

static void arm_mapping(struct task *task, struct mapping *mapping)
{
	struct space *space = task->space;
	mapping->hooked = mapping->sites->complete && !space->stops_always;
	bool armed = mapping->watch && mapping->file->machine == EM_AARCH64
	                     ? sled_stores_arm(task, mapping)
	                     : mapping_arm(space, mapping, mapping->start, mapping->end);
	if (!armed || !mapping->hooked)
		task_stop_always(task);
	if (mapping->watch && armed)
		mapping->watch->armed = true;
	else if (mapping->watch)
		code_file_unwatched(
		        space->session, mapping->file,
		        "its code in memory could not be changed, or is not the file's");
	if (mapping->rewritten)
		yield_text(task, mapping, mapping->start, mapping->end);
}

void loading_begin_program(struct task *task)
{
	struct space *old = task->space;
	SCOPED(text_free) struct text environment = { 0 };
	struct session *session = old->session;
	if (session->options->split || session->log_prefix)
		proc_read(task->id, "environ", &environment);
	SCOPED(free_string) char *path = proc_link(proc_path(task->id, "exe").text);
	struct execution *execution = execution_begin(
	        session, old->execution, path, environment_value(&environment, "SLEDMAP_TEST"));
	const char *xray = environment_value(&environment, "XRAY_OPTIONS");
	execution->logs_xray = xray && session->log_prefix && strstr(xray, session->log_prefix);
	task->space = space_new(session, execution, task->id);
	space_leave(old);
}

// The program and its loader stay mapped for good.
static uint64_t find_spare_syscall(const struct space *space)
{
	VEC_EACH (mapping, &space->mappings) {
		VEC_EACH (spare, &mapping->sites->spares) {
			uint64_t address = mapping->bias + *spare;
			if (space_mapping_at(space, address) == mapping &&
			    !mapping_probes(mapping, address, address + SYSCALL_SIZE).count)
				return address;
		}
	}
	return 0;
}

void loading_arm_program(struct task *task)
{
	struct space *space = task->space;
	struct proc_path program = proc_path(task->id, "exe");
	SCOPED(free_string) char *program_path = proc_link(program.text);
	SCOPED(proc_maps_free) struct proc_maps maps = { 0 };
	proc_maps_read(task->id, &maps);
	VEC_EACH (mapped, &maps.code) {
		bool is_program = !strcmp(mapped->path, program_path);
		SCOPED(free_string)
		char *access =
		        is_program ? xstrdup(program.text) : proc_mapping_access(task->id, mapped);
		struct loaded_file loaded = { mapped->path, access, space->execution, is_program };
		struct code_file *file = code_file_meet(space->session, &loaded, NULL);
		if (is_program)
			space->execution->program = file;
		if (file && add_mappings(task, file, access, mapped))
			continue;
		space->stops_always = true;
		if (file)
			code_file_unwatched(space->session, file,
			                    "its code shares pages with other segments");
	}
	space->spare_syscall = find_spare_syscall(space);
	space->stops_always |= !space->spare_syscall;
	VEC_EACH (mapping, &space->mappings)
		arm_mapping(task, mapping);
}

static bool called_by_loader(const struct task *task)
{
	const struct mapping *caller = space_mapping_at(task->space, task->call_pc - 1);
	return caller && caller->sites->is_loader;
}

// Emulators put a program's code at its place, and need not make it executable.
bool loading_map_starts(const struct task *task)
{
	uint64_t protection = task->call.arguments[2], flags = task->call.arguments[3];
	if (flags & MAP_ANONYMOUS)
		return false;
	return protection & PROT_EXEC ||
	       (flags & (MAP_FIXED | MAP_FIXED_NOREPLACE) && !called_by_loader(task));
}

// V8 maps its built-in functions once more, near the code that it generates. They come from the
// file and run unwatched there, which leaves the rest of the file as well watched as before. Gives
// whether the new pages are such a part of a segment.
static bool maps_part_again(struct task *task, const struct code_file *file,
                            const struct proc_mapping *mapped)
{
	VEC_EACH (mapping, &task->space->mappings) {
		VEC_EACH (segment, &file->code) {
			uint64_t start =
			        mapping->start + mapped->file_offset - segment->file_offset;
			uint64_t end = start + mapped->end - mapped->start;
			if (mapping->file != file ||
			    mapping->start != mapping->bias + segment->address ||
			    start < page_start(mapping->start) ||
			    page_start(end - 1) >= mapping->end || place_of(segment, mapped))
				continue;
			if (has_hooks(mapping, start, end))
				task_stop_always(task);
			struct span rows = mapping_probes(mapping, start, end);
			for (uint32_t row = rows.first; row < rows.first + rows.count; row++)
				if (!probe_was_hit(mapping->watch->states[row]))
					mapping->watch->states[row] = PROBE_LOST;
			return true;
		}
	}
	return false;
}

void loading_map_ends(struct task *task, uint64_t address)
{
	struct space *space = task->space;
	const uint64_t *arguments = task->call.arguments;
	struct proc_path access = proc_path(task->id, "fd/%d", (int)arguments[4]);
	SCOPED(free_string) char *path = proc_link(access.text);
	struct loaded_file loaded = { path, access.text, space->execution };
	struct code_file *file = code_file_meet(space->session, &loaded, NULL);
	if (!file)
		return;
	struct proc_mapping mapped = {
		address, page_start(address + arguments[1] + (uint64_t)getpagesize() - 1),
		arguments[5], .writable = arguments[2] & PROT_WRITE && arguments[2] & PROT_EXEC
	};
	bool is_private = (arguments[3] & MAP_TYPE) == MAP_PRIVATE;
	bool emulated = file->machine == EM_AARCH64 && HOST_MACHINE != EM_AARCH64;
	size_t added = is_private && (called_by_loader(task) || emulated)
	                       ? add_mappings(task, file, access.text, &mapped)
	                       : 0;
	uint64_t bias;
	if (added) {
		for (size_t row = space->mappings.count - added; row < space->mappings.count; row++)
			arm_mapping(task, &space->mappings.items[row]);
	} else if (arguments[2] & PROT_EXEC ? !maps_part_again(task, file, &mapped)
	                                    : find_bias(space, file, &mapped, &bias)) {
		// Whatever mapped it may read or translate the code, and would stumble on a
		// breakpoint.
		if (file->binary)
			execution_watch(space->session, space->execution, file->binary);
		code_file_unwatched(
		        space->session, file,
		        arena_format(
		                &space->session->arena,
		                "%s loaded it by means of its own, as valgrind and emulators do",
		                space->execution->name));
		task_stop_always(task);
	}
}

// Other code unmaps text only to put a copy there, breakpoints and all, as for huge pages.
void loading_unmap_starts(struct task *task)
{
	const uint64_t *arguments = task->call.arguments;
	// A static program is its own loader.
	VEC_EACH (mapping, &task->space->mappings)
		if (mapping->file == task->space->execution->program &&
		    mapping_meets(mapping, arguments[0], arguments[1]))
			return;
	if (called_by_loader(task))
		space_forget(task->space, arguments[0], arguments[0] + arguments[1]);
}

// XRay writes only to sleds, and most probes sit behind those.
static void yield_sleds(const struct space *space, const struct mapping *mapping, uint64_t start,
                        uint64_t end)
{
	struct binary_watch *watch = mapping->watch;
	struct span rows = mapping_probes(mapping, start, end);
	for (uint32_t row = rows.first; row < rows.first + rows.count; row++) {
		if (!watch->binary->plan.probes.items[row].on_sled)
			continue;
		mapping_disarm_probe(space, mapping, row);
		if (!probe_was_hit(watch->states[row]))
			watch->states[row] = PROBE_LOST;
	}
}

static bool has_sleds(const struct mapping *mapping)
{
	return mapping->file->binary && mapping->file->binary->entry.sleds;
}

bool loading_protect_starts(struct task *task)
{
	const uint64_t *arguments = task->call.arguments;
	uint64_t start = arguments[0],
	         end = page_start(start + arguments[1] + (uint64_t)getpagesize() - 1);
	bool meets_sleds = false;
	VEC_EACH (mapping, &task->space->mappings) {
		if (!mapping_meets(mapping, start, arguments[1]))
			continue;
		meets_sleds |= has_sleds(mapping);
		copied_code_note_patches(task->space, mapping, start, end);
		if (!(arguments[2] & PROT_WRITE))
			continue;
		mapping->rewritten = true;
		if (has_sleds(mapping) && mapping->file->machine == EM_X86_64)
			yield_sleds(task->space, mapping, start, end);
		else
			yield_text(task, mapping, start, end);
	}
	return meets_sleds && task->space->session->log_prefix && !(arguments[2] & PROT_WRITE);
}

static void note_xray_number(struct execution *execution, struct recorded_binary *binary,
                             uint32_t number)
{
	// Forked children share a log, and may give one number to different libraries.
	VEC_EACH (library, &execution->libraries) {
		if (library->number == number && library->binary == binary)
			return;
		execution->numbers_contested |= library->number == number;
	}
	VEC_PUSH(&execution->libraries, (struct xray_library){ binary, number });
}

// No log says which number XRay gave to which library, but the ids in its patched sleds do.
void loading_protect_ends(struct task *task)
{
	VEC_EACH (mapping, &task->space->mappings) {
		if (!has_sleds(mapping) || mapping->file == task->space->execution->program ||
		    !mapping_meets(mapping, task->call.arguments[0], task->call.arguments[1]))
			continue;
		struct recorded_binary *binary = mapping->file->binary;
		uint8_t sled[32];
		if (!binary->plan.probes.count ||
		    !space_read(task->space,
		                mapping->bias + binary->plan.code_base +
		                        binary->plan.probes.items[0].start,
		                sled, sizeof sled))
			continue;
		// The top byte of the id: in `mov r10d, ID` on x86-64, and of the fifth word on
		// AArch64.
		bool x86 = mapping->file->machine == EM_X86_64;
		bool patched = sled[0] != (x86 ? 0xeb : 0x08);
		if (patched)
			note_xray_number(task->space->execution, binary, sled[x86 ? 5 : 19]);
	}
}
