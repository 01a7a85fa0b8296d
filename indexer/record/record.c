#include "indexer/record/record.h"

#include "db/io/path.h"
#include "indexer/record/modes.h"
#include "indexer/record/supervisor.h"
#include "indexer/record/target.h"

#define PROBE_LIBRARY "libsledmap-probe.so"
#define XRAY_PROBE_LIBRARY "libsledmap-probe-xray.so"
#define AARCH64_PROBE_LIBRARY "libsledmap-probe-aarch64.so"

#if defined(__x86_64__)
enum { HOST_MACHINE = EM_X86_64 };
#elif defined(__aarch64__)
enum { HOST_MACHINE = EM_AARCH64 };
#else
enum { HOST_MACHINE = EM_NONE };
#endif

static const struct mode *const modes[] = {
	[RECORD_PROBE] = &probe_mode,
	[RECORD_SLEDS] = &probe_mode,
	[RECORD_BASIC] = &basic_mode,
	[RECORD_PERF] = &perf_mode,
};

// The processor whose code the command runs; EM_NONE for one that has no probe library.
static unsigned machine_of(const char *program)
{
	if (starts_with(path_name(program), "qemu-aarch64"))
		return EM_AARCH64;
	SCOPED(elf_file_close) struct elf_file file = { 0 };
	struct error *err = elf_file_open(program, false, &file);
	bool is_script = err != NULL;
	error_free(err);
	if (is_script)
		return HOST_MACHINE;
	unsigned machine = file.header.e_machine;
	bool known = machine == EM_X86_64 || machine == EM_AARCH64;
	return known && file.word_size == 8 && !file.big_endian ? machine : EM_NONE;
}

static struct error *check_mode(enum record_mode mode, const char *program, unsigned machine)
{
	if (mode == RECORD_PROBE && machine != EM_X86_64)
		return error_hint(
		        error_new(ERR_USAGE, "%s: --mode probe works on x86-64 only", program),
		        "Use %s--mode basic or --mode perf.", machine ? "--mode sleds, " : "");
	if (mode == RECORD_SLEDS && !machine)
		return error_hint(error_new(ERR_USAGE,
		                            "%s: --mode sleds works on x86-64 and AArch64 only",
		                            program),
		                  "Use --mode basic or --mode perf.");
	return NULL;
}

// The user's auditors stay. That of an outer recording goes, since two would fight over the code.
static const char *audit_variable(struct arena *arena, const char *library)
{
	SCOPED(text_free) struct text list = { 0 };
	const char *present = getenv("LD_AUDIT");
	char *rest = arena_string(arena, present ? present : "");
	for (const char *path; (path = strsep(&rest, ":"));)
		if (*path && !starts_with(path_name(path), "libsledmap-probe"))
			text_format(&list, "%s:", path);
	return arena_format(arena, "LD_AUDIT=%s%s", text_string(&list), library);
}

static struct error *load_probe_library(struct session *session, unsigned machine,
                                        struct launch *launch)
{
	struct arena *arena = &session->arena;
	bool emulated = machine != HOST_MACHINE;
	const char *name = emulated                                 ? AARCH64_PROBE_LIBRARY
	                   : session->options->mode == RECORD_BASIC ? XRAY_PROBE_LIBRARY
	                                                            : PROBE_LIBRARY;
	const char *library = probe_library_find(arena, name);
	if (!library)
		return error_hint(
		        error_new(ERR_SYSTEM, "%s is neither beside sledmap nor in ../lib/sledmap",
		                  name),
		        emulated
		                ? "Install aarch64-linux-gnu-gcc, and build sledmap again."
		                : "Run `make install`, or copy it there from the build directory.");
	if (strpbrk(library, emulated ? ":$," : ":$"))
		return error_hint(
		        error_new(ERR_SYSTEM, "%s: the loader cannot take this path", library),
		        "Move sledmap to a directory without ':', '$' or ',' in its name.");
	session->probe_library = library;
	if (emulated)
		launch_extend(launch, arena, "QEMU_SET_ENV", ",",
		              arena_format(arena, "LD_AUDIT=%s", library));
	else
		VEC_PUSH(&launch->variables, audit_variable(arena, library));
	VEC_PUSH(&launch->variables,
	         arena_format(arena, DIRECTORY_VARIABLE "=%s", session->directory));
	return NULL;
}

struct error *record_command(struct store *store, const struct record_options *options,
                             struct record_result *result)
{
	SCOPED(session_close) struct session session = { store, options };
	SCOPED(launch_free) struct launch launch = { 0 };
	TRY(program_find(&session.arena, options->command.items[0], &launch.path,
	                 &result->failure_status));
	VEC_APPEND(&launch.arguments, options->command.items, options->command.count);
	const char *program = launch.path;
	unsigned machine = machine_of(program);
	TRY(check_mode(options->mode, program, machine));
	if (options->keep)
		TRY(keep_directory_make(options->keep));

	// Indexing can take long, and until the session opens, Ctrl-C leaves nothing behind.
	uint32_t row;
	TRY(target_meet(&session, program, TARGET_COMMAND, &row));
	TRY(session_open(&session));
	if (machine != EM_NONE)
		TRY(load_probe_library(&session, machine, &launch));
	const struct mode *mode = modes[options->mode];
	if (mode->prepare)
		TRY(mode->prepare(&session, &launch));
	TRY(target_plan_command(&session, row));

	TRY(supervise(&session, &launch, &result->failure_status));
	result->wait_status = session.wait_status;
	return mode->finish(&session, result);
}

void record_result_free(struct record_result *result)
{
	run_list_free(&result->runs);
	vec_free(&result->kept);
	arena_free(&result->arena);
}
