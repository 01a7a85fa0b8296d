// Has XRay's own runtime write basic logs, and says beside each which builds wrote it.
#include "db/base/note.h"
#include "db/io/path.h"
#include "indexer/record/blind_spots.h"
#include "indexer/record/modes.h"
#include "indexer/xray/bind/capture.h"

#include <dirent.h>
#include <stdio.h>
#include <unistd.h>

// With a buffer of one record, each is written at once and no depth limit is ever reached.
#define LOSSLESS_OPTIONS "func_duration_threshold_us=0 thread_buffer_size=1"

// XRay names a log PREFIX, the process's number, this session's mark, and then the program's name
// and six random characters.
static const char *session_mark(struct session *session)
{
	return arena_format(&session->arena, "%s.", strrchr(session->directory, '-'));
}

static struct error *prepare(struct session *session, struct launch *launch)
{
	SCOPED(free_string) char *directory = path_absolute(session_output_directory(session));
	const char *quote = strchr(directory, '\'') ? "\"" : "'";
	if (strstr(directory, quote))
		return error_hint(
		        error_new(ERR_USAGE, "%s: XRay cannot be given this path", directory),
		        "Give --keep a directory without quotes in its name.");
	launch_extend(launch, &session->arena, "XRAY_OPTIONS", " ",
	              arena_format(&session->arena,
	                           "patch_premain=true xray_mode=xray-basic "
	                           "xray_logfile_base=%s%s" LOG_PREFIX "%0*d%s%s",
	                           quote, directory, LOG_NUMBER_DIGITS, 0, session_mark(session),
	                           quote));
	launch_extend(launch, &session->arena, "XRAY_BASIC_OPTIONS", " ", LOSSLESS_OPTIONS);
	return NULL;
}

// The target that wrote a log, or NULL. A program that escaped has its parent's number, or 0.
static const struct target *writer_of(const struct session *session, const char *program_and_suffix,
                                      const struct process **process)
{
	const char *suffix = strrchr(program_and_suffix, '.');
	size_t length = suffix ? (size_t)(suffix - program_and_suffix) : 0;
	if (*process && (*process)->program != NONE && strlen((*process)->name) == length &&
	    starts_with(program_and_suffix, (*process)->name))
		return &session->targets.items[(*process)->program];
	*process = NULL;
	const struct target *named = NULL;
	VEC_EACH (target, &session->targets) {
		const char *name = path_name(target->path);
		if (strlen(name) != length || !starts_with(program_and_suffix, name))
			continue;
		if (named)
			return NULL;
		named = target;
	}
	return named;
}

static void add_binary(struct capture *capture, const struct target *target, uint32_t number)
{
	if (target->recorded)
		VEC_PUSH(&capture->binaries,
		         (struct captured_binary){ target->binary.sha256, target->path, number });
}

static struct error *store_log(struct session *session, const char *name,
                               const caveat_list *caveats, struct record_result *result)
{
	const char *path =
	        arena_format(&session->arena, "%s/%s", session_output_directory(session), name);
	char *rest;
	unsigned long number = strtoul(name + strlen(LOG_PREFIX) - 1, &rest, 10);
	const struct process *process =
	        number < session->processes.count ? &session->processes.items[number] : NULL;
	const struct target *program =
	        writer_of(session, rest + strlen(session_mark(session)), &process);
	if (!program || !program->recorded) {
		note("%s: left out, since its program is not one of those recorded", name);
		return NULL;
	}

	SCOPED(capture_free) struct capture capture = { .command = session->command_line };
	capture.lossless = true;
	VEC_APPEND(&capture.caveats, caveats->items, caveats->count);
	if (number == 0 && WIFSIGNALED(session->wait_status))
		capture.signal = (uint32_t)WTERMSIG(session->wait_status);
	add_binary(&capture, program, 0);
	if (process && !process->numbers_contested)
		VEC_EACH (library, &process->libraries)
			add_binary(&capture, &session->targets.items[library->target],
			           library->number);
	TRY(capture_write(path, &capture));
	return session_ingest(session, path, result);
}

static void list_logs(struct session *session, vec_string *names)
{
	DIR *directory = opendir(session_output_directory(session));
	const char *prefix = &LOG_PREFIX[1], *mark = session_mark(session);
	size_t mark_at = strlen(prefix) + LOG_NUMBER_DIGITS;
	for (const struct dirent *file; directory && (file = readdir(directory));)
		if (starts_with(file->d_name, prefix) && strlen(file->d_name) > mark_at &&
		    starts_with(file->d_name + mark_at, mark))
			VEC_PUSH(names, arena_string(&session->arena, file->d_name));
	if (directory)
		closedir(directory);
	VEC_SORT(names, compare_string);
}

static struct error *finish(struct session *session, struct record_result *result)
{
	SCOPED(vec_free) caveat_list caveats = { 0 };
	blind_spots_of_processes(session, &caveats);
	SCOPED(vec_free) vec_string names = { 0 };
	list_logs(session, &names);
	struct error *last = NULL;
	VEC_EACH (name, &names) {
		struct error *err = store_log(session, *name, &caveats, result);
		if (err) {
			error_report(last);
			last = err;
		}
	}
	if (!names.count)
		warning("nothing was recorded: no program wrote an XRay log; link it with "
		        "-fxray-instrument, or use --mode probe, which needs no XRay");
	return last;
}

const struct mode basic_mode = { prepare, finish };
