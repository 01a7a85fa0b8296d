// Runs the command under `perf record`. The probe library only reports what is loaded, so that it
// is indexed while it is still there.
#include "indexer/record/modes.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char *profile_path(struct session *session)
{
	return arena_format(&session->arena, "%s/perf%s.data", session_output_directory(session),
	                    strrchr(session->directory, '-'));
}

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
	// clang-format off
	const char *words[] = { "perf", "record", "-e", "cpu-clock", "-F", "999", "-g", "--quiet",
		                "--no-buildid-cache", "--no-bpf-event", "-o", profile_path(session), "--" };
	// clang-format on
	launch->arguments.count = 0;
	VEC_APPEND(&launch->arguments, words, COUNT_OF(words));
	VEC_APPEND(&launch->arguments, session->options->command.items,
	           session->options->command.count);
	return NULL;
}

static struct error *finish(struct session *session, struct record_result *result)
{
	struct stat status;
	if (stat(profile_path(session), &status) != 0 || !status.st_size)
		return error_hint(error_new(ERR_SYSTEM, "perf wrote no profile"),
		                  "`perf record -e cpu-clock -F 999 -g -- true` shows why.");
	return session_ingest(session, profile_path(session), result);
}

const struct mode perf_mode = { prepare, finish };
