#include "indexer/record/session/session.h"

#include "db/io/path.h"
#include "indexer/record/session/tally.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

// With less than this, a directory is as good as full.
enum { LEAST_ROOM_BYTES = 1 << 20 };

struct error *keep_directory_make(const char *path)
{
	SCOPED(free_string) char *partial = xstrdup(path);
	for (char *slash = partial; *slash && (slash = strchr(slash + 1, '/'));) {
		*slash = 0;
		mkdir(partial, 0777); // a failure shows below
		*slash = '/';
	}
	SCOPED(free_string) char *inside = xformat("%s/.", path);
	if ((mkdir(path, 0777) == 0 || errno == EEXIST) && access(inside, W_OK) == 0)
		return NULL;
	return error_hint(error_errno(ERR_SYSTEM, "%s: cannot keep recordings there", path),
	                  "Give --keep a directory that can be written.");
}

bool session_has_room(const struct session *session)
{
	struct statvfs room;
	if (statvfs(session->directory, &room) != 0 || !room.f_blocks)
		return true; // the file system keeps no count
	return (geteuid() ? room.f_bavail : room.f_bfree) * room.f_frsize >= LEAST_ROOM_BYTES;
}

struct error *session_make_directory(struct session *session)
{
	const char *keep = session->options->keep, *temporary = getenv("TMPDIR");
	const char *hint =
	        keep ? "Give --keep another directory." : "Set TMPDIR to another directory.";
	SCOPED(free_string)
	char *root = path_absolute(keep ? keep : temporary && *temporary ? temporary : "/tmp");
	char *directory = arena_format(&session->arena, keep ? "%s" : "%s/sledmap-XXXXXX", root);
	if (!keep && !mkdtemp(directory))
		return error_hint(
		        error_errno(ERR_SYSTEM, "%s: cannot make a directory there", root), "%s",
		        hint);
	session->directory = directory;
	session->owns_directory = !keep;
	if (session_has_room(session))
		return NULL;
	return error_hint(error_new(ERR_SYSTEM, "%s: no space is left for the recording", root),
	                  "%s", hint);
}

struct error *session_ingest(struct session *session, const char *path, const caveat_list *caveats,
                             struct record_result *result)
{
	struct ingest_options options = { .tags = session->options->indexing.tags,
		                          .max_events = DEFAULT_MAX_EVENTS };
	SCOPED(ingest_free) struct ingest ingest = { session->store, &options, path };
	if (session->options->keep)
		VEC_PUSH(&result->kept, arena_string(&result->arena, path));
	bool recognised;
	enum put_outcome outcome;
	struct error *err = ingest_read(&ingest, &recognised);
	if (!err) {
		ingest.entry.source = arena_string(&ingest.entry.arena, session->program);
		VEC_EACH (caveat, caveats)
			run_copy_caveat(&ingest.entry, caveat);
		err = ingest_store(&ingest, &outcome);
	}
	if (err) {
		session->owns_directory = false;
		return error_hint(err, "The recording is left at %s, for `sledmap ingest`.", path);
	}
	VEC_PUSH(&result->runs, ingest.entry);
	ingest.entry = (struct run_entry){ 0 };
	return NULL;
}

void session_doubt(struct session *session, caveat_list *doubts, enum caveat_kind kind,
                   const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	SCOPED(free_string) char *text = xvformat(format, arguments);
	va_end(arguments);
	VEC_EACH (doubt, doubts) {
		if (!strcmp(doubt->text, text)) {
			doubt->count++;
			return;
		}
	}
	VEC_PUSH(doubts, (struct caveat){ caveat_code(kind), arena_string(&session->arena, text), 1,
	                                  true });
}

void session_add_outcome(struct session *session, caveat_list *caveats)
{
	int status = session->wait_status;
	if (!status)
		return;
	const char *how = WIFSIGNALED(status)
	                          ? arena_format(&session->arena, "was ended by signal %d (%s)",
	                                         WTERMSIG(status), strsignal(WTERMSIG(status)))
	                          : arena_format(&session->arena, "exited with status %d",
	                                         WEXITSTATUS(status));
	const char *text =
	        arena_format(&session->arena, "the command %s, so it may have stopped early", how);
	VEC_PUSH(caveats, (struct caveat){ caveat_code(CAVEAT_COMMAND_FAILED), text });
}

static void remove_directory(const char *path)
{
	DIR *directory = opendir(path);
	if (!directory)
		return;
	for (const struct dirent *file; (file = readdir(directory));) {
		SCOPED(free_string) char *inside = xformat("%s/%s", path, file->d_name);
		unlink(inside);
	}
	closedir(directory);
	rmdir(path);
}

void session_close(struct session *session)
{
	VEC_EACH (tally, &session->tallies)
		tally_free(*tally);
	VEC_EACH (file, &session->files)
		vec_free(&(*file)->code);
	VEC_EACH (binary, &session->binaries) {
		binary_entry_free(&(*binary)->entry);
		plan_free(&(*binary)->plan);
		vec_free(&(*binary)->originals);
		vec_free(&(*binary)->segment_hashes);
		vec_free(&(*binary)->doubts);
	}
	VEC_EACH (execution, &session->executions)
		vec_free(&(*execution)->libraries);
	if (session->owns_directory)
		remove_directory(session->directory);
	vec_free(&session->tallies);
	vec_free(&session->files);
	vec_free(&session->binaries);
	vec_free(&session->executions);
	vec_free(&session->logs);
	vec_free(&session->doubts);
	map_free(&session->file_rows);
	map_free(&session->binary_rows);
	arena_free(&session->arena);
}
