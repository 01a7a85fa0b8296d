#include "indexer/record/launch.h"

#include "db/io/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static struct error *cannot_run(const char *name, int cause, int *status)
{
	*status = cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
	errno = cause;
	struct error *err = error_errno(ERR_INPUT, "%s: cannot run it", name);
	if (access(name, F_OK) != 0)
		return error_hint(err, "Check its name, and PATH.");
	if (!strchr(name, '/') && cause == ENOENT)
		return error_hint(err, "It is not on PATH; for the file here, write ./%s.", name);
	return error_hint(err, cause == ENOENT ? "Its interpreter or loader is missing."
	                                       : "Check that it is a program, and executable.");
}

// Gives 0 or an errno.
static int try_program(const char *path)
{
	struct stat status;
	if (stat(path, &status) != 0 || access(path, X_OK) != 0)
		return errno;
	return S_ISREG(status.st_mode) ? 0 : EACCES;
}

struct error *program_find(struct arena *arena, const char *name, const char **path, int *status)
{
	*path = name;
	if (strchr(name, '/') || !*name) {
		int cause = try_program(name);
		return cause ? cannot_run(name, cause, status) : NULL;
	}
	const char *search = getenv("PATH");
	char *rest = arena_string(arena, search ? search : "/bin:/usr/bin");
	int cause = ENOENT;
	for (const char *directory; (directory = strsep(&rest, ":"));) {
		*path = arena_format(arena, "%s/%s", *directory ? directory : ".", name);
		int this_cause = try_program(*path);
		if (!this_cause)
			return NULL;
		if (this_cause == EACCES)
			cause = EACCES;
	}
	return cannot_run(name, cause, status);
}

const char *probe_library_find(struct arena *arena, const char *name)
{
	static const char *const places[] = { "", "../lib/sledmap/" };
	SCOPED(free_string) char *self = path_absolute("/proc/self/exe");
	int length = (int)(path_name(self) - self);
	for (size_t i = 0; i < COUNT_OF(places); i++) {
		const char *path = arena_format(arena, "%.*s%s%s", length, self, places[i], name);
		if (access(path, R_OK) == 0)
			return path;
	}
	return NULL;
}

void launch_free(struct launch *launch)
{
	vec_free(&launch->arguments);
	vec_free(&launch->variables);
}

void launch_extend(struct launch *launch, struct arena *arena, const char *name,
                   const char *separator, const char *addition)
{
	const char *present = getenv(name);
	bool has_value = present && *present;
	VEC_PUSH(&launch->variables,
	         arena_format(arena, "%s=%s%s%s", name, has_value ? present : "",
	                      has_value ? separator : "", addition));
}

static void build_environment(const struct launch *launch, vec_string *environment)
{
	for (char **inherited = environ; *inherited; inherited++) {
		bool replaced = false;
		VEC_EACH (variable, &launch->variables)
			replaced |= !strncmp(*inherited, *variable, strcspn(*variable, "=") + 1);
		if (!replaced)
			VEC_PUSH(environment, *inherited);
	}
	VEC_APPEND(environment, launch->variables.items, launch->variables.count);
	VEC_PUSH(environment, NULL);
}

// Runs between fork and exec. Gives the errno of a failure.
static int become_command(const struct session *session, const char *path,
                          const vec_string *arguments, const vec_string *environment,
                          const struct inherited_signals *signals)
{
	struct exec_slot *slot =
	        session->probe_library ? board_take_slot(session->board, (uint32_t)getpid()) : NULL;
	if (slot)
		strncpy(slot->path, path, sizeof slot->path - 1);
	sigaction(SIGCHLD, &signals->child_action, NULL);
	sigprocmask(SIG_SETMASK, &signals->mask, NULL);
	// The "p" variant gives a script without "#!" to the shell.
	execvpe(path, (char *const *)arguments->items, (char *const *)environment->items);
	return errno;
}

struct error *launch_start(const struct session *session, const struct launch *launch,
                           const struct inherited_signals *signals, pid_t *child, int *status)
{
	SCOPED(vec_free) vec_string arguments = { 0 }, environment = { 0 };
	VEC_APPEND(&arguments, launch->arguments.items, launch->arguments.count);
	VEC_PUSH(&arguments, NULL);
	build_environment(launch, &environment);

	int report[2];
	if (pipe2(report, O_CLOEXEC) != 0)
		return error_errno(ERR_SYSTEM, "cannot make a pipe");
	SCOPED(close_descriptor) int reader = report[0];
	*child = fork();
	int cause = errno;
	if (*child == 0) {
		cause = become_command(session, launch->path, &arguments, &environment, signals);
		_exit(write(report[1], &cause, sizeof cause) < 0);
	}
	close(report[1]);
	errno = cause;
	if (*child < 0)
		return error_errno(ERR_SYSTEM, "cannot start a process");
	if (read(reader, &cause, sizeof cause) != sizeof cause)
		return NULL;
	waitpid(*child, NULL, 0);
	return cannot_run(launch->path, cause, status);
}
