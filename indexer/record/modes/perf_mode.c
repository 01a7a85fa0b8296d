// Runs the command under `perf record`. Nothing is traced, as that would show in the profile.
#include "indexer/record/modes/modes.h"
#include "indexer/record/session/build_tools.h"
#include "indexer/record/session/code_files.h"
#include "indexer/record/session/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LOOK_EVERY_NS = 50000000, SUFFIX_LENGTH = sizeof ".data" - 1 };

static const char *paranoid_level(struct arena *arena)
{
	char line[16] = "";
	FILE *file = fopen("/proc/sys/kernel/perf_event_paranoid", "re");
	bool known = file && fgets(line, sizeof line, file);
	if (file)
		fclose(file);
	return known ? arena_substring(arena, line, strcspn(line, "\n")) : "unknown";
}

// Asked beforehand, since perf's exit status cannot tell its refusal from the command's failure.
static struct error *check_permission(struct arena *arena)
{
	struct perf_event_attr attributes = { .type = PERF_TYPE_SOFTWARE,
		                              .size = sizeof attributes,
		                              .config = PERF_COUNT_SW_CPU_CLOCK,
		                              .disabled = 1,
		                              .exclude_kernel = 1,
		                              .exclude_hv = 1 };
	long event = syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	if (event >= 0) {
		close((int)event);
		return NULL;
	}
	struct error *err = error_errno(ERR_SYSTEM, "the kernel refuses perf_event_open");
	return error_hint(
	        err,
	        "kernel.perf_event_paranoid is %s: it must be 2 or less, or perf needs CAP_PERFMON.\n"
	        "A seccomp filter, as in most containers, can also forbid the call; %s is in force.\n"
	        "--mode probe and --mode sleds need no permission.",
	        paranoid_level(arena), prctl(PR_GET_SECCOMP) > 0 ? "one" : "none");
}

static struct error *prepare(struct session *session, struct launch *launch)
{
	TRY(check_permission(&session->arena));
	int status;
	struct error *missing = program_find(&session->arena, "perf", &launch->path, &status);
	if (missing) {
		error_free(missing);
		return error_hint(
		        error_new(ERR_SYSTEM, "--mode perf needs perf, which is not on PATH"),
		        "Install it (linux-perf on Debian), or use --mode probe.");
	}
	TRY(session_make_directory(session));
	char *profile = arena_format(&session->arena, "%s/perf-XXXXXX.data", session->directory);
	SCOPED(close_descriptor) int reserved = mkostemps(profile, SUFFIX_LENGTH, O_CLOEXEC);
	if (reserved < 0)
		return error_errno(ERR_SYSTEM, "%s: cannot create a file there",
		                   session->directory);
	session->profile = profile;
	session->tick_ns = LOOK_EVERY_NS;
	// clang-format off
	const char *words[] = { "perf", "record", "-e", "cpu-clock", "-F", "999", "-g", "--quiet",
		                "--no-buildid-cache", "--no-bpf-event", "-o", profile, "--" };
	// clang-format on
	launch->arguments.count = 0;
	VEC_APPEND(&launch->arguments, words, COUNT_OF(words));
	VEC_APPEND(&launch->arguments, session->options->command.items,
	           session->options->command.count);
	return NULL;
}

static void meet_files_of(struct session *session, pid_t process)
{
	SCOPED(free_string) char *program = proc_link(proc_path(process, "exe").text);
	SCOPED(free_string) char *perf = proc_link(proc_path(session->child, "exe").text);
	if (!strcmp(program, perf))
		return;
	struct execution execution = { .tool = build_tool_role(program) };
	SCOPED(proc_maps_free) struct proc_maps maps = { 0 };
	proc_maps_read(process, &maps);
	VEC_EACH (mapped, &maps.code) {
		SCOPED(free_string) char *access = proc_mapping_access(process, mapped);
		code_file_meet(session,
		               &(struct loaded_file){ mapped->path, access, &execution,
		                                      !strcmp(mapped->path, program) },
		               NULL);
	}
}

static void add_children(pid_t process, vec_u32 *processes)
{
	glob_t lists;
	if (glob(proc_path(process, "task/*/children").text, GLOB_NOSORT, NULL, &lists) != 0)
		return;
	for (size_t i = 0; i < lists.gl_pathc; i++) {
		SCOPED(text_free) struct text list = { 0 };
		proc_read(process, strstr(lists.gl_pathv[i], "task/"), &list);
		unsigned long child;
		for (char *next = list.data; next && (child = strtoul(next, &next, 10));)
			VEC_PUSH(processes, (uint32_t)child);
	}
	globfree(&lists);
}

// A test run may delete or rebuild a program, so one that runs long enough to matter is indexed
// while it is still there.
static void meet_running_files(struct session *session)
{
	SCOPED(vec_free) vec_u32 processes = { 0 };
	add_children(getpid(), &processes);
	for (size_t row = 0; row < processes.count; row++) {
		meet_files_of(session, (pid_t)processes.items[row]);
		add_children((pid_t)processes.items[row], &processes);
	}
}

// perf keeps its own command line, and so the command's arguments, in one of the sections that are
// listed behind its records. Zeros there are a list of no words.
static struct error *erase_command_line(const char *path)
{
	enum { COMMAND_LINE = 11 };
	struct section {
		uint64_t offset, size;
	} words;
	struct {
		uint64_t magic, size, attribute_size;
		struct section attributes, records, event_types;
		uint64_t features;
	} header;
	SCOPED(close_descriptor) int file = open(path, O_RDWR | O_CLOEXEC);
	if (file < 0 || read(file, &header, sizeof header) != sizeof header)
		return error_hint(error_new(ERR_SYSTEM, "perf wrote no profile"),
		                  "`perf record -e cpu-clock -F 999 -g -- true` shows why.");
	unsigned earlier =
	        (unsigned)__builtin_popcountll(header.features & ((1U << COMMAND_LINE) - 1));
	uint64_t listed_at = header.records.offset + header.records.size + earlier * sizeof words;
	if (!(header.features >> COMMAND_LINE & 1) || !header.records.size ||
	    pread(file, &words, sizeof words, (off_t)listed_at) != sizeof words ||
	    words.size > INT32_MAX)
		return NULL;
	SCOPED(free_pointer) void *zeros = xcalloc(words.size + 1, 1);
	if (pwrite(file, zeros, words.size, (off_t)words.offset) < 0)
		return error_errno(ERR_SYSTEM, "%s: cannot write", path);
	return NULL;
}

static struct error *finish(struct session *session, struct record_result *result)
{
	// perf moves a file that is in its way aside.
	unlink(arena_format(&session->arena, "%s.old", session->profile));
	TRY(erase_command_line(session->profile));
	SCOPED(vec_free) caveat_list outcome = { 0 };
	session_add_outcome(session, &outcome);
	return session_ingest(session, session->profile, &outcome, result);
}

const struct mode perf_mode = { false, prepare, meet_running_files, finish };
