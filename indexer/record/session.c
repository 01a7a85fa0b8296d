#include "indexer/record/session.h"

#include "db/io/path.h"
#include "indexer/run/ingest.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

// A socket's address holds 108 bytes.
enum { LONGEST_TEMPORARY_ROOT = 72 };

static bool needs_quotes(const char *word)
{
	for (const char *at = word; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("%+,-./:=@_", *at))
			return true;
	return !*word;
}

static const char *quote_command(struct arena *arena, const vec_string *words)
{
	SCOPED(text_free) struct text line = { 0 };
	VEC_EACH (word, words) {
		const char *quote = needs_quotes(*word) ? "'" : "";
		text_format(&line, "%s%s", line.length ? " " : "", quote);
		for (const char *at = *word; *at; at++)
			text_add_bytes(&line, *at == '\'' ? "'\\''" : at, *at == '\'' ? 4 : 1);
		text_add(&line, quote);
	}
	return arena_string(arena, text_string(&line));
}

static struct error *make_directory(struct session *session)
{
	const char *root = getenv("TMPDIR");
	if (!root || root[0] != '/' || strlen(root) > LONGEST_TEMPORARY_ROOT || needs_quotes(root))
		root = "/tmp";
	char *directory = arena_format(&session->arena, "%s/sledmap-XXXXXX", root);
	if (!mkdtemp(directory))
		return error_hint(
		        error_errno(ERR_SYSTEM, "%s: cannot make a directory there", root),
		        "Set TMPDIR to a directory that can be written.");
	session->directory = directory;
	return NULL;
}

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

struct error *session_open(struct session *session)
{
	const struct record_options *options = session->options;
	session->command_line = quote_command(&session->arena, &options->command);
	TRY(make_directory(session));
	void *board;
	TRY(session_share(session, BOARD_NAME, sizeof *session->board, &board));
	session->board = board;
	session->board->flags = options->mode == RECORD_PROBE   ? BOARD_TRAPS
	                        : options->mode == RECORD_BASIC ? BOARD_XRAY_LOGS
	                                                        : 0;
	return NULL;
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
	VEC_EACH (target, &session->targets) {
		struct plan *plan = target->plan;
		if (plan)
			munmap(plan, target->plan_size);
		binary_entry_free(&target->binary);
		vec_free(&target->probes);
	}
	VEC_EACH (process, &session->processes)
		vec_free(&process->libraries);
	if (session->board)
		munmap(session->board, sizeof *session->board);
	if (session->directory && !session->spared)
		remove_directory(session->directory);
	vec_free(&session->targets);
	vec_free(&session->processes);
	arena_free(&session->arena);
}

const char *session_path(struct session *session, const char *name)
{
	return arena_format(&session->arena, "%s/%s", session->directory, name);
}

struct error *session_share(struct session *session, const char *name, size_t size, void **memory)
{
	const char *path = session_path(session, name);
	SCOPED(close_descriptor) int file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	// With its blocks taken now, a full disk cannot kill the program at a hit.
	if (file >= 0 && (errno = posix_fallocate(file, 0, (off_t)size)) == 0) {
		*memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
		if (*memory != MAP_FAILED)
			return NULL;
	}
	return error_hint(error_errno(ERR_SYSTEM, "%s", path),
	                  "Make room there, or set TMPDIR to another directory.");
}

const char *session_output_directory(const struct session *session)
{
	return session->options->keep ? session->options->keep : session->directory;
}

struct error *session_ingest(struct session *session, const char *path,
                             struct record_result *result)
{
	struct ingest_options options = { .tags = session->options->tags,
		                          .max_events = DEFAULT_MAX_EVENTS };
	SCOPED(ingest_free) struct ingest ingest = { session->store, &options, path };
	if (session->options->keep)
		VEC_PUSH(&result->kept, arena_string(&result->arena, path));
	bool recognised;
	enum put_outcome outcome;
	struct error *err = ingest_read(&ingest, &recognised);
	if (!err) {
		ingest.entry.source = arena_string(&ingest.entry.arena, session->command_line);
		err = ingest_store(&ingest, &outcome);
	}
	if (err) {
		session->spared |= !session->options->keep;
		return error_hint(err, "The recording is left at %s, for `sledmap ingest`.", path);
	}
	VEC_PUSH(&result->runs, ingest.entry);
	ingest.entry = (struct run_entry){ 0 };
	return NULL;
}
