#include "db/lmdb/pid_lock.h"

#include "db/base/note.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RETRY_MICROSECONDS = 20000, SIGNAL_EXIT_BASE = 128 };

struct held_lock {
	int descriptor;
	dev_t device;
	ino_t inode;
};

static VEC(struct held_lock) held;

// A store that is yet to be made is locked through its nearest parent as well.
static int open_nearest(const char *directory)
{
	SCOPED(free_string) char *copy = xstrdup(directory);
	for (char *path = copy;; path = dirname(path)) {
		int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (descriptor >= 0 || errno != ENOENT || !strcmp(path, "."))
			return descriptor;
	}
}

// A directory takes only shared locks, so this adds one and then looks for another. Where there
// are no locks, opening the store gives the error.
static bool try_lock(const char *directory)
{
	SCOPED(close_descriptor) int descriptor = open_nearest(directory);
	struct stat file;
	if (descriptor < 0 || fstat(descriptor, &file))
		return true;
	VEC_EACH (lock, &held)
		if (lock->device == file.st_dev && lock->inode == file.st_ino)
			return true;
	struct flock mine = { .l_type = F_RDLCK, .l_start = getpid(), .l_len = 1 };
	struct flock other = { .l_type = F_WRLCK, .l_start = getpid(), .l_len = 1 };
	if (fcntl(descriptor, F_OFD_SETLK, &mine) || fcntl(descriptor, F_OFD_GETLK, &other))
		return true;
	if (other.l_type != F_UNLCK)
		return false;
	VEC_PUSH(&held, (struct held_lock){ descriptor, file.st_dev, file.st_ino });
	descriptor = -1;
	return true;
}

void pid_lock_wait(const char *directory)
{
	if (try_lock(directory))
		return;
	note("%s: waiting for a process with the same pid, in another container, to end",
	     directory);
	do
		usleep(RETRY_MICROSECONDS);
	while (!try_lock(directory));
}

static _Noreturn void stand_in_for(pid_t child, const sigset_t *signals)
{
	for (;;) {
		siginfo_t sent;
		int status, number = sigwaitinfo(signals, &sent);
		// The terminal's signals go to the whole group, and so reach the child already.
		if (number > 0 && number != SIGCHLD && sent.si_code != SI_KERNEL)
			kill(child, number);
		// Process 1 also reaps the orphans.
		for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;)
			if (ended == child)
				_exit(WIFEXITED(status) ? WEXITSTATUS(status)
				                        : SIGNAL_EXIT_BASE + WTERMSIG(status));
	}
}

// False if there can be no child.
static bool go_on_in_child(void)
{
	sigset_t passed_on, mask;
	sigfillset(&passed_on);
	sigdelset(&passed_on, SIGTSTP);
	sigprocmask(SIG_BLOCK, &passed_on, &mask);
	sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
	pid_t child = fork();
	if (child > 0)
		stand_in_for(child, &passed_on);
	if (!child)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	signal(SIGCHLD, on_child);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	return !child;
}

static bool try_all(const vec_string *directories)
{
	VEC_EACH (directory, directories) {
		if (try_lock(*directory))
			continue;
		VEC_EACH (lock, &held)
			close(lock->descriptor);
		held.count = 0;
		return false;
	}
	return true;
}

void pid_lock_or_fork(const vec_string *directories)
{
	while (!try_all(directories) && go_on_in_child())
		continue;
}
