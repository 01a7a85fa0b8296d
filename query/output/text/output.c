#include "query/output/text/output.h"

#include "db/io/path.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

// The temporary file to remove if the process ends early.
static const char *volatile unfinished_path;

static void remove_unfinished(void)
{
	if (unfinished_path)
		unlink(unfinished_path);
}

static void remove_unfinished_and_die(int number)
{
	remove_unfinished();
	signal(number, SIG_DFL);
	raise(number);
}

static void guard_unfinished(const char *path)
{
	static const int endings[] = { SIGINT, SIGTERM, SIGHUP };
	unfinished_path = path;
	atexit(remove_unfinished);
	for (size_t i = 0; i < COUNT_OF(endings); i++)
		if (signal(endings[i], remove_unfinished_and_die) == SIG_IGN)
			signal(endings[i], SIG_IGN);
}

static struct error *cannot_write(const struct output *output)
{
	bool is_full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
	struct error *err = error_errno(ERR_SYSTEM, "%s: cannot be written",
	                                output->path ? output->path : "standard output");
	return error_hint(
	        err, is_full ? "Free some space, or write somewhere else."
	                     : "Check that its directory exists and that you may write there.");
}

static mode_t default_mode(void)
{
	mode_t mask = umask(0);
	umask(mask);
	return 0666 & ~mask;
}

static struct error *open_temporary(struct output *output, mode_t mode)
{
	// Resolved, so that a symbolic link is written through and not replaced.
	output->final_path = path_absolute(output->path);
	int directory_length = (int)(path_name(output->final_path) - output->final_path);
	SCOPED(free_string)
	char *path = xformat("%.*s.sledmap-XXXXXX", directory_length, output->final_path);
	int descriptor = mkostemp(path, O_CLOEXEC);
	if (descriptor < 0)
		return cannot_write(output);
	output->temporary_path = xstrdup(path);
	guard_unfinished(output->temporary_path);
	fchmod(descriptor, mode);
	output->stream = fdopen(descriptor, "w");
	if (!output->stream)
		out_of_memory();
	return NULL;
}

struct error *output_open(struct output *output)
{
	if (output->path && (!strcmp(output->path, "-") || !strcmp(output->path, "/dev/stdout")))
		output->path = NULL;
	if (!output->path) {
		output->stream = stdout;
		return NULL;
	}
	struct stat status;
	if (stat(output->path, &status))
		return open_temporary(output, default_mode());
	if (S_ISREG(status.st_mode))
		return open_temporary(output, status.st_mode & 0777);
	output->stream = fopen(output->path, "we"); // a device or a pipe cannot be replaced
	return output->stream ? NULL : cannot_write(output);
}

void output_write(struct output *output, const void *bytes, size_t size)
{
	if (size && !output->write_errno && fwrite(bytes, 1, size, output->stream) != size)
		output->write_errno = errno;
}

void output_drain(struct output *output, struct text *text)
{
	output_write(output, text->data, text->length);
	text_truncate(text, 0);
}

void output_flush(struct output *output)
{
	if (!output->write_errno && fflush(output->stream))
		output->write_errno = errno;
}

static void finish_stream(struct output *output)
{
	output_flush(output);
	if (output->stream != stdout && fclose(output->stream) && !output->write_errno)
		output->write_errno = errno;
	output->stream = NULL;
}

struct error *output_close(struct output *output, bool keep)
{
	if (output->stream)
		finish_stream(output);
	if (output->temporary_path && keep && !output->write_errno &&
	    rename(output->temporary_path, output->final_path))
		output->write_errno = errno;
	if (output->temporary_path && (!keep || output->write_errno))
		unlink(output->temporary_path);
	if (unfinished_path == output->temporary_path)
		unfinished_path = NULL;
	free(output->temporary_path);
	free(output->final_path);
	output->temporary_path = output->final_path = NULL;

	// A reader that has seen enough, such as `head`, is no failure.
	if (!keep || !output->write_errno || output->write_errno == EPIPE)
		return NULL;
	errno = output->write_errno;
	return cannot_write(output);
}
