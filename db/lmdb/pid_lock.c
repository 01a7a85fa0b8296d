#include "db/lmdb/pid_lock.h"

#include "db/base/note.h"
#include "db/system/stand_in.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

enum { RETRY_MICROSECONDS = 20000 };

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

static bool try_all(const void *context)
{
	const vec_string *directories = context;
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

struct error *pid_lock_or_fork(const vec_string *directories, bool always_fork)
{
	if ((!always_fork && try_all(directories)) || stand_in_start(try_all, directories))
		return NULL;
	return error_errno(ERR_SYSTEM, "cannot start a process");
}
