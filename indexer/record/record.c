#include "indexer/record/record.h"

#include "db/io/path.h"
#include "indexer/record/machine/cpu.h"
#include "indexer/record/session/code_files.h"
#include "indexer/record/supervisor.h"

static const struct mode *const modes[] = {
	[RECORD_PROBE] = &probe_mode,
	[RECORD_SLEDS] = &probe_mode,
	[RECORD_BASIC] = &basic_mode,
	[RECORD_PERF] = &perf_mode,
};

// The processor whose code the command runs; EM_NONE for one that has no probes.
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

static struct error *check_mode(enum record_mode mode, const char *program)
{
	unsigned machine = machine_of(program);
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

// Indexing can take long or fail. Before the command starts, neither leaves anything behind.
static struct error *index_program(struct session *session, const char *program)
{
	SCOPED(free_string) char *path = path_absolute(program);
	struct execution command = { .is_command = true };
	struct error *failure = NULL;
	code_file_meet(session, &(struct loaded_file){ path, path, &command, true }, &failure);
	return failure;
}

struct error *record_command(struct store *store, const struct record_options *options,
                             struct record_result *result)
{
	SCOPED(session_close)
	struct session session = { store, options, options->command.items[0] };
	SCOPED(launch_free) struct launch launch;
	launch_init(&launch);
	TRY(program_find(&session.arena, session.program, &launch.path, &result->failure_status));
	VEC_APPEND(&launch.arguments, options->command.items, options->command.count);
	TRY(check_mode(options->mode, launch.path));
	if (options->keep)
		TRY(keep_directory_make(options->keep));
	TRY(index_program(&session, launch.path));
	const struct mode *mode = modes[options->mode];
	TRY(mode->prepare(&session, &launch));
	TRY(supervise(&session, mode, &launch));
	TRY(launch_finish(&launch, &result->failure_status));
	result->wait_status = session.wait_status;
	return mode->finish(&session, result);
}
