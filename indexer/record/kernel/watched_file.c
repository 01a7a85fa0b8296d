#include "indexer/record/kernel/watched_file.h"

#include "db/base/note.h"
#include "db/io/path.h"
#include "db/system/clock.h"
#include "indexer/batch/binary_index.h"
#include "indexer/binary/elf/layout.h"
#include "indexer/record/kernel/watch_paths.h"
#include "indexer/record/plan/plan_file.h"

#include <errno.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#if defined __x86_64__
#define OWN_MACHINE EM_X86_64
#elif defined __aarch64__
#define OWN_MACHINE EM_AARCH64
#else
#define OWN_MACHINE EM_NONE
#endif

// What the file itself says.
struct examined {
	struct elf_file elf;
	struct layout layout;
	struct index_tables tables;
};

static void examined_free(struct examined *examined)
{
	index_tables_free(&examined->tables);
	layout_free(&examined->layout);
	elf_file_close(&examined->elf);
}

static struct error *check_harmless(const struct watch_options *options, const char *path,
                                    const struct examined *examined)
{
	const struct elf_file *elf = &examined->elf;
	if (elf->header.e_machine != OWN_MACHINE || elf->word_size != 8)
		return error_new(ERR_INPUT, "it is for %s, which cannot be watched on this machine",
		                 layout_arch_name(elf));
	if (examined->layout.relocates_code)
		return error_hint(error_new(ERR_INPUT,
		                            "the loader changes its code (DT_TEXTREL), and "
		                            "the kernel's probes would undo that"),
		                  "Compile all of it with -fPIC, or use `sledmap record`.");
	const char *soname =
	        string_pool_get(&examined->tables.strings, examined->tables.facts.items->soname);
	if (!options->force && (names_c_runtime(soname) || names_c_runtime(path_name(path))))
		return error_hint(error_new(ERR_USAGE, "it is the C library or the loader"),
		                  "Its probes would slow down every process that uses it. Add "
		                  "--force if that is what you want.");
	return NULL;
}

static struct error *plan_from_store(const struct watch_options *options, struct watched_file *file,
                                     const struct elf_file *elf)
{
	SCOPED(store_close) struct store *store = NULL;
	TRY(store_open(options->store_directory, STORE_CREATE, &store));
	struct index_options indexing = { options->tags, options->debug_directories };
	struct sha256 sha256;
	TRY(binary_index_open_file(store, file->descriptor, file->path, &indexing, &sha256));
	return plan_for_kernel(store, &sha256, elf, &file->plan);
}

static struct error *find_plan(const struct watch_options *options, struct watched_file *file,
                               const struct examined *examined, enum obstacle *obstacle)
{
	uint64_t digest = layout_code_digest(&examined->elf, &examined->layout);
	if (options->plans.count) {
		*obstacle = OBSTACLE_NO_PLAN;
		TRY(plan_files_search(&options->plans, &examined->elf.build_id, digest,
		                      &file->plan));
		*obstacle = OBSTACLE_LASTING;
	} else {
		TRY(plan_from_store(options, file, &examined->elf));
	}
	if (file->plan.code_digest != digest)
		return error_new(ERR_INPUT, "it changed while it was read");
	return NULL;
}

// The first code of the file that a process runs.
static uint64_t start_address(const struct examined *examined)
{
	const struct binary_facts *facts = examined->tables.facts.items;
	if (facts->flags & BINARY_EXECUTABLE)
		return facts->entry_point;
	VEC_EACH (constructor, &examined->layout.constructors)
		if (*constructor >= facts->code_base && *constructor < facts->code_end)
			return *constructor;
	return 0;
}

static struct error *lease_refused(enum obstacle *obstacle)
{
	if (errno == EAGAIN) {
		*obstacle = OBSTACLE_WRITER;
		return error_new(ERR_INPUT, "it is open for writing");
	}
	const char *remedy = errno == EACCES ? "Run as root, as its owner, or with CAP_LEASE."
	                                     : "Copy it to a local file system.";
	return error_hint(error_errno(ERR_SYSTEM, "cannot take a lease on it"),
	                  "Without one, overwriting it while it is watched would break the new "
	                  "program.\n%s If it is only ever replaced by renaming, add --force.",
	                  remedy);
}

struct error *watched_file_open(const struct watch_options *options, int descriptor,
                                const char *name, struct watched_file *file,
                                enum obstacle *obstacle)
{
	bool in_container = starts_with(name, "/proc/");
	*file = (struct watched_file){ descriptor, .name = xstrdup(name),
		                       .path = in_container ? xstrdup(name) : path_absolute(name) };
	*obstacle = OBSTACLE_LASTING;
	if (!file_stamp_of(descriptor, &file->stamp))
		return error_new(ERR_INPUT, "it is not a regular file");
	SCOPED(examined_free) struct examined examined = { 0 };
	SCOPED(free_string) char *itself = xformat("/proc/self/fd/%d", descriptor);
	file->is_leased = lease_take(descriptor);
	if (!file->is_leased && (errno == EAGAIN || !options->force))
		return lease_refused(obstacle);
	TRY(elf_file_open(itself, false, &examined.elf));
	layout_read(&examined.elf, &examined.layout, &examined.tables);
	TRY(check_harmless(options, file->path, &examined));
	TRY(find_plan(options, file, &examined, obstacle));
	sites_choose(&file->plan, &examined.elf, &file->sites);
	file->states = xcalloc(file->plan.probes.count, sizeof *file->states);
	return uprobes_open(descriptor, file->is_leased, &file->sites,
	                    site_of_start(&examined.elf, start_address(&examined)), &file->uprobes);
}

// The window begins even if some probes could not be placed: they count as lost.
static struct error *arm_and_begin(struct watched_file *file, bool continues)
{
	SCOPED(census_free) struct census running = { 0 };
	census_take(file->descriptor, &running);
	bool in_use = running.processes.count != 0;
	struct error *unplaced = uprobes_arm(file->uprobes, in_use);
	window_begin(&file->window, file->descriptor, uprobes_activity(file->uprobes));
	file->window.continues = continues;
	file->window.was_in_use = in_use;
	file->renewed_at = clock_steady();
	return unplaced;
}

struct error *watched_file_arm(struct watched_file *file)
{
	return arm_and_begin(file, false);
}

// Whether new processes may now run other code than we probe. An overlay copies a file when even
// its mode or times are changed, and keeps its inode number.
static bool has_changed(const struct watched_file *file)
{
	struct file_stamp now;
	struct statfs system;
	if (!file_stamp_of(file->descriptor, &now) || now.changed_ns == file->stamp.changed_ns)
		return false;
	if (!file->is_leased && now.modified_ns != file->stamp.modified_ns)
		return true;
	return file->is_current && !fstatfs(file->descriptor, &system) &&
	       system.f_type == OVERLAYFS_SUPER_MAGIC;
}

bool watched_file_update(struct watched_file *file)
{
	window_update(&file->window, file->descriptor, uprobes_activity(file->uprobes));
	if (uprobes_withdrawn_at(file->uprobes) || has_changed(file))
		return false;
	if (file->is_current || census_has_survivor(&file->users))
		return true;
	census_take(file->descriptor, &file->users);
	return file->users.processes.count != 0;
}

// A program that turns XRay on overwrites the probes that lie on its sleds.
static void doubt_sleds(const struct plan *plan, uint32_t *states)
{
	if (plan->sled_handler != NONE && states[plan->sled_handler] == PROBE_SILENT)
		return;
	for (size_t row = 0; row < plan->probes.count; row++)
		if (plan->probes.items[row].on_sled && states[row] == PROBE_SILENT)
			states[row] = PROBE_LOST;
}

static struct error *put_recording(const struct watch_options *options,
                                   const struct recording *recording, bool last)
{
	SCOPED(free_string) char *kept = NULL;
	struct error *unkept =
	        options->keep ? recording_save(recording, options->keep, &kept) : NULL;
	if (kept && !unkept && last)
		remark("kept %s", kept);
	if (!options->store_directory)
		return unkept;
	// It is open only for a moment, so that `compact` gets its turn.
	SCOPED(store_close) struct store *store = NULL;
	SCOPED(run_entry_free) struct run_entry stored = { 0 };
	struct error *err = store_open(options->store_directory, STORE_CREATE, &store);
	if (!err) {
		store_set_command(store, options->command_at);
		err = recording_store(store, recording, &stored);
	}
	if (err)
		error_free(unkept);
	return err ?: unkept;
}

static void report_run(const struct watched_file *file, const struct recording *recording)
{
	char id[RUN_ID_HEX_SIZE];
	hex_encode(recording->id.bytes, RUN_ID_SIZE, id);
	size_t hits = 0;
	for (size_t row = 0; row < file->plan.probes.count; row++)
		hits += probe_was_hit(file->states[row]);
	VEC_EACH (caveat, &recording->caveats)
		note("%s: %s", caveat->code, caveat->text);
	remark("recorded run %.12s of %s: %zu hit%s, %s", id, file->name, hits, plural(hits),
	       recording->objects.items->flags & RECORDED_COMPLETE ? "complete" : "not complete");
}

// Saves `file->states` as the run of `window`.
static struct error *save_states(const struct watch_options *options, struct watched_file *file,
                                 const struct window *window, int64_t ended_at, bool last)
{
	doubt_sleds(&file->plan, file->states);
	// The order of first hits is the program's only if it was watched from its start.
	for (size_t row = 0; window->early_count && row < file->plan.probes.count; row++)
		if (probe_was_hit(file->states[row]))
			file->states[row] = PROBE_UNRANKED;
	SCOPED(arena_free) struct arena arena = { 0 };
	SCOPED(recording_free)
	struct recording recording = recording_begin(RUN_PROBE, path_name(file->path));
	VEC_APPEND(&recording.tags, options->tags.items, options->tags.count);
	recording_add_object(&recording, &file->plan, file->states, file->path);
	window_describe(window, &recording, &arena);
	// A later state must end later, also when the clock has been set back.
	recording.ended_ns = file->saved_until =
	        GREATER(ended_at, GREATER(file->saved_until, window->started_at) + 1);
	TRY(put_recording(options, &recording, last));
	if (last)
		report_run(file, &recording);
	return NULL;
}

struct error *watched_file_save(const struct watch_options *options, struct watched_file *file,
                                bool last)
{
	int64_t now = clock_now();
	window_update(&file->window, file->descriptor, uprobes_activity(file->uprobes));
	uprobes_read(file->uprobes, file->states);
	int64_t withdrawn_at = uprobes_withdrawn_at(file->uprobes);
	return save_states(options, file, &file->window,
	                   withdrawn_at ? LESSER(now, withdrawn_at) : now, last);
}

// Hits while the probes come back count for both runs, so that nothing falls between them.
struct error *watched_file_renew(const struct watch_options *options, struct watched_file *file)
{
	// Were the run not safe first, forgetting its hits could lose them.
	TRY(watched_file_save(options, file, false));
	uprobes_forget_hits(file->uprobes, file->states);
	SCOPED(window_free) struct window ending = file->window;
	file->window = (struct window){ 0 };
	struct error *unplaced = arm_and_begin(file, true);

	SCOPED(free_pointer) uint32_t *since = xcalloc(file->plan.probes.count, sizeof *since);
	uprobes_read(file->uprobes, since);
	for (size_t row = 0; row < file->plan.probes.count; row++)
		if (!probe_was_hit(file->states[row]) && since[row] != PROBE_SILENT)
			file->states[row] = since[row] == PROBE_LOST ? PROBE_LOST : PROBE_UNRANKED;
	struct error *err =
	        save_states(options, file, &ending,
	                    uprobes_withdrawn_at(file->uprobes) ?: file->window.started_at, true);
	if (err)
		error_free(unplaced);
	return err ?: unplaced;
}

void watched_file_close(struct watched_file *file)
{
	uprobes_close(&file->uprobes);
	window_free(&file->window);
	census_free(&file->users);
	plan_free(&file->plan);
	sites_free(&file->sites);
	free(file->states);
	free(file->name);
	free(file->path);
	close_descriptor(&file->descriptor);
}
