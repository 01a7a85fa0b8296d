#include "indexer/record/session/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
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

// glibc takes this signal for itself with the first thread, and sigaction() refuses it. A command
// may have inherited it as ignored.
enum { THREAD_SIGNAL = 33, SIGNAL_SET_SIZE = 8 };

void launch_init(struct launch *launch)
{
	*launch = (struct launch){ 0 };
	syscall(SYS_rt_sigaction, THREAD_SIGNAL, NULL, launch->thread_signal_action,
	        SIGNAL_SET_SIZE);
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

struct error *launch_fork(struct launch *launch, const struct inherited_signals *signals)
{
	SCOPED(vec_free) vec_string arguments = { 0 }, environment = { 0 };
	VEC_APPEND(&arguments, launch->arguments.items, launch->arguments.count);
	VEC_PUSH(&arguments, NULL);
	build_environment(launch, &environment);

	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return error_errno(ERR_SYSTEM, "cannot make a socket");
	SCOPED(close_descriptor) int childs_end = ends[1];
	launch->channel = ends[0];
	launch->child = fork();
	if (launch->child)
		return launch->child < 0 ? error_errno(ERR_SYSTEM, "cannot start a process") : NULL;

	close(launch->channel);
	char go;
	if (read(childs_end, &go, 1) != 1)
		_exit(EXIT_CANNOT_RUN);
	syscall(SYS_rt_sigaction, THREAD_SIGNAL, launch->thread_signal_action, NULL,
	        SIGNAL_SET_SIZE);
	sigaction(SIGCHLD, &signals->child_action, NULL);
	sigprocmask(SIG_SETMASK, &signals->mask, NULL);
	// The "p" variant gives a script without "#!" to the shell.
	execvpe(launch->path, (char *const *)arguments.items, (char *const *)environment.items);
	int cause = errno;
	_exit(write(childs_end, &cause, sizeof cause) < 0);
}

void launch_proceed(const struct launch *launch)
{
	send(launch->channel, "", 1, MSG_NOSIGNAL);
}

struct error *launch_finish(const struct launch *launch, int *status)
{
	SCOPED(close_descriptor) int channel = launch->channel;
	int cause;
	if (recv(channel, &cause, sizeof cause, MSG_DONTWAIT) != sizeof cause)
		return NULL;
	return cannot_run(launch->path, cause, status);
}
