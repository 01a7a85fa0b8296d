// Has XRay's own runtime write basic logs, and says beside each which builds wrote it.
#include "db/base/note.h"
#include "indexer/record/modes/modes.h"
#include "indexer/record/session/code_files.h"
#include "indexer/xray/bind/capture.h"

#include <sys/wait.h>

// With a buffer of one record, each is written at once and no depth limit is ever reached.
#define LOSSLESS_OPTIONS "func_duration_threshold_us=0 thread_buffer_size=1"

static struct error *prepare(struct session *session, struct launch *launch)
{
	TRY(session_make_directory(session));
	const char *quote = strchr(session->directory, '\'') ? "\"" : "'";
	if (strstr(session->directory, quote))
		return error_hint(error_new(ERR_USAGE, "%s: XRay cannot be given this path",
		                            session->directory),
		                  "Give --keep a directory without quotes in its name.");
	session->log_prefix = arena_format(&session->arena, "%s/sledmap-log.", session->directory);
	launch_extend(
	        launch, &session->arena, "XRAY_OPTIONS", " ",
	        arena_format(&session->arena,
	                     "patch_premain=true xray_mode=xray-basic xray_logfile_base=%s%s%s",
	                     quote, session->log_prefix, quote));
	launch_extend(launch, &session->arena, "XRAY_BASIC_OPTIONS", " ", LOSSLESS_OPTIONS);
	return NULL;
}

static struct recorded_binary *program_of(const struct execution *execution)
{
	return execution->program ? execution->program->binary : NULL;
}

// A program that was started without the options loaded its libraries unlogged too.
static void doubt_unlogged(struct session *session)
{
	VEC_EACH (tally, &session->tallies) {
		VEC_EACH (watch, &(*tally)->watches) {
			struct recorded_binary *binary = (*watch)->binary;
			if ((*watch)->ran_unlogged)
				session_doubt(
				        session, &binary->doubts, CAVEAT_PROCESS_ESCAPED,
				        "%s ran in a process that had lost XRAY_OPTIONS from its environment",
				        binary->path);
		}
	}
	if (!session_has_room(session))
		session_doubt(session, &session->doubts, CAVEAT_RECORDS_LOST,
		              "%s filled up, so the log may lack records", session->directory);
	code_files_share_doubts(session);
}

static void add_binary(struct capture *capture, const struct recorded_binary *binary,
                       uint32_t number)
{
	VEC_PUSH(&capture->binaries,
	         (struct captured_binary){ binary->entry.sha256, binary->path, number });
	VEC_APPEND(&capture->caveats, binary->doubts.items, binary->doubts.count);
}

static struct error *store_log(struct session *session, const struct xray_log *log,
                               struct record_result *result)
{
	const struct execution *writer = log->writer;
	if (!program_of(writer)) {
		note("the log of %s is left out, since that program is not one of those recorded",
		     writer->name);
		return NULL;
	}
	SCOPED(capture_free)
	struct capture capture = { .command = session->program, .lossless = true };
	VEC_APPEND(&capture.caveats, session->doubts.items, session->doubts.count);
	if (writer->is_command && WIFSIGNALED(session->wait_status))
		capture.signal = (uint32_t)WTERMSIG(session->wait_status);
	add_binary(&capture, program_of(writer), 0);
	if (!writer->numbers_contested)
		VEC_EACH (library, &writer->libraries)
			add_binary(&capture, library->binary, library->number);
	TRY(capture_write(log->path, &capture));
	SCOPED(vec_free) caveat_list outcome = { 0 };
	session_add_outcome(session, &outcome);
	return session_ingest(session, log->path, &outcome, result);
}

static struct error *finish(struct session *session, struct record_result *result)
{
	doubt_unlogged(session);
	struct error *last = NULL;
	VEC_EACH (log, &session->logs) {
		struct error *err = store_log(session, log, result);
		if (err) {
			error_report(last);
			last = err;
		}
	}
	if (session->logs.count)
		return last;
	VEC_EACH (doubt, &session->doubts)
		warning("%s: %s", doubt->code, doubt->text);
	warning("nothing was recorded: no program wrote an XRay log; link it with "
	        "-fxray-instrument, or use --mode probe, which needs no XRay");
	return NULL;
}

const struct mode basic_mode = { true, prepare, NULL, finish };
