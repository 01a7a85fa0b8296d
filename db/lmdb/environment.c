#include "db/lmdb/environment.h"

#include "db/base/note.h"
#include "db/base/text.h"
#include "db/lmdb/fault.h"
#include "db/lmdb/pid_lock.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
	MAP_STEP = 1 << 20,
	READER_SLOTS = 1022,
	LOCK_FILE_BYTES = 64 * (READER_SLOTS + 2),
	CLAIM_TRIES_PER_SECOND = 100,
};

#define DAMAGED ": the store is damaged: "

void environment_init(struct environment *environment, const char *directory, bool writable)
{
	*environment = (struct environment){ .directory = xstrdup(directory),
		                             .directory_descriptor = -1,
		                             .writable = writable,
		                             .fault_kind = ERR_DAMAGE,
		                             .lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP };
}

static void close_lmdb(struct environment *environment)
{
	if (environment->lmdb)
		mdb_env_close(environment->lmdb);
	environment->lmdb = NULL;
}

void environment_detach(struct environment *environment)
{
	close_lmdb(environment);
	close_descriptor(&environment->directory_descriptor);
	environment->directory_descriptor = -1;
}

void environment_free(struct environment *environment)
{
	environment_detach(environment);
	free(environment->directory);
}

struct error *environment_damaged(const struct environment *environment, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	SCOPED(free_string) char *what = xvformat(format, arguments);
	va_end(arguments);
	struct error *err = error_new(ERR_DAMAGE, "%s" DAMAGED "%s", environment->directory, what);
	if (environment->unlocked)
		err = error_hint(err,
		                 "Without the right to write " LOCK_FILE ", a write by another "
		                 "process looks the same: try again.");
	return error_hint(err, "`sledmap check` lists what is lost, and says how to recover.");
}

const char *damage_described(const struct environment *environment, const struct error *err)
{
	return err->text + strlen(environment->directory) + strlen(DAMAGED);
}

static struct error *describe_fault(const void *context)
{
	const struct environment *environment = context;
	struct error *err =
	        environment_damaged(environment, DATA_FILE " is cut short or has a bad page");
	err->kind = environment->fault_kind;
	return err;
}

void environment_enter(const struct environment *environment)
{
	fault_enter(describe_fault, environment);
}

static const char *remedy_for(int status)
{
	switch (status) {
	case ENOSPC:
	case EDQUOT:
	case EFBIG:
	case EIO: // also LMDB's word for a short write
		return "If the disk is full, or a quota or `ulimit -f` is reached, make room and run "
		       "the command again.\nWhat the store held before is intact.";
	case EACCES:
	case EPERM:
	case EROFS:
		return "Check its permissions, or name another store with --db.";
	case ENOMEM:
		return "The whole store is mapped into memory: raise the limit (ulimit -v).";
	case MDB_READERS_FULL:
		return "Too many processes are reading it. Try again when some have ended.";
	default:
		return "Name another store with --db.";
	}
}

static bool disk_is_full(const struct environment *environment)
{
	struct statvfs disk;
	return !statvfs(environment->directory, &disk) && disk.f_bavail * disk.f_frsize < MAP_STEP;
}

struct error *environment_error(const struct environment *environment, int status)
{
	if (!status)
		return NULL;
	if (status < 0 && status != MDB_READERS_FULL)
		return environment_damaged(environment, DATA_FILE " has a bad page");
	if (status == EIO && disk_is_full(environment))
		status = ENOSPC;
	return error_hint(error_new(ERR_SYSTEM, "%s: cannot %s the store: %s",
	                            environment->directory,
	                            environment->writable ? "write" : "read", mdb_strerror(status)),
	                  "%s", remedy_for(status));
}

uint64_t environment_file_size(const struct environment *environment)
{
	struct stat file;
	bool exists = !fstatat(environment->directory_descriptor, DATA_FILE, &file, 0);
	return exists ? (uint64_t)file.st_size : 0;
}

static bool address_space_allows(size_t bytes)
{
	void *trial = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return trial != MAP_FAILED && !munmap(trial, bytes);
}

// A header that asks for far more than the file holds is at fault, not the limit on memory.
static struct error *map_error(const struct environment *environment, size_t extra)
{
	if (address_space_allows(2 * (environment_file_size(environment) + extra + MAP_STEP)))
		return environment_damaged(environment, DATA_FILE " has a bad header");
	return environment_error(environment, ENOMEM);
}

static void on_assertion(MDB_env *lmdb, const char *message)
{
	(void)lmdb, (void)message;
	fault_report();
}

static int open_lmdb(struct environment *environment, const char *path, unsigned flags)
{
	if (mdb_env_create(&environment->lmdb))
		out_of_memory();
	mdb_env_set_assert(environment->lmdb, on_assertion);
	mdb_env_set_maxreaders(environment->lmdb, READER_SLOTS);
	mdb_env_set_mapsize(environment->lmdb, MAP_STEP); // LMDB raises it to what is in use
	environment_enter(environment);
	int status = mdb_env_open(environment->lmdb, path, flags | MDB_NOTLS, 0666);
	fault_leave();
	int descriptor;
	if (status)
		close_lmdb(environment);
	else if (!mdb_env_get_fd(environment->lmdb, &descriptor))
		fcntl(descriptor, F_SETFD, FD_CLOEXEC);
	return status;
}

// LMDB maps a sparse lock file, and on a full disk dies of SIGBUS when it touches it.
static int allocate_lock_file(const struct environment *environment)
{
	SCOPED(close_descriptor)
	int lock = openat(environment->directory_descriptor, LOCK_FILE,
	                  O_RDWR | O_CREAT | O_CLOEXEC, 0666);
	struct stat file;
	if (lock < 0 || fstat(lock, &file))
		return errno;
	return file.st_blocks * 512 >= LOCK_FILE_BYTES ? 0
	                                               : posix_fallocate(lock, 0, LOCK_FILE_BYTES);
}

static int share_directory(struct environment *environment)
{
	if (environment->directory_descriptor >= 0)
		return 0;
	int descriptor = open(environment->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (descriptor < 0)
		return errno;
	environment->directory_descriptor = descriptor;
	// Where the file system has no flock(), environment_claim() fails, so none is needed.
	while (flock(descriptor, LOCK_SH) && errno == EINTR)
		continue;
	return 0;
}

struct error *environment_attach(struct environment *environment)
{
	if (environment->lmdb)
		return NULL;
	struct stat file = { 0 };
	int status = share_directory(environment);
	if (!status && fstatat(environment->directory_descriptor, DATA_FILE, &file, 0))
		status = errno;
	if (status)
		return status == ENOENT ? NULL : environment_error(environment, status);
	if (!S_ISREG(file.st_mode) || !file.st_size)
		return environment_damaged(environment, DATA_FILE " is empty");

	pid_lock_wait(environment->directory);
	status = allocate_lock_file(environment);
	if (status && environment->writable)
		return environment_error(environment, status);
	if (environment->writable) // what an interrupted compaction left
		unlinkat(environment->directory_descriptor, DRAFT_FILE, 0);
	environment->unlocked = status != 0;
	// Without the second sync a power cut can undo the last commit, but not damage the store.
	// The commit that seals it on closing syncs that one.
	unsigned flags = environment->writable ? MDB_NOMETASYNC : MDB_RDONLY;
	status = open_lmdb(environment, environment->directory, flags | (status ? MDB_NOLOCK : 0));
	if (status == EINVAL)
		status = MDB_INVALID;
	return status == ENOMEM ? map_error(environment, 0)
	                        : environment_error(environment, status);
}

struct error *environment_reserve(struct environment *environment, size_t extra)
{
	MDB_envinfo map;
	MDB_stat pages;
	mdb_env_info(environment->lmdb, &map);
	mdb_env_stat(environment->lmdb, &pages);
	size_t needed = (map.me_last_pgno + 1) * pages.ms_psize + extra;
	if (needed <= map.me_mapsize)
		return NULL;
	// A failed remap leaves no map at all, so the room is tried first.
	size_t size = (needed + needed / 8 + MAP_STEP) & ~((size_t)MAP_STEP - 1);
	if (!address_space_allows(size - map.me_mapsize))
		return map_error(environment, extra);
	assert(!environment->open_transactions); // lmdb.h forbids it, and does not check
	struct error *err =
	        environment_error(environment, mdb_env_set_mapsize(environment->lmdb, size));
	if (err)
		error_exit(err);
	return NULL;
}

static struct error *fill_draft(const struct environment *environment, draft_filler *fill,
                                void *context)
{
	SCOPED(environment_free) struct environment draft;
	environment_init(&draft, environment->directory, true);
	draft.is_draft = true;
	SCOPED(free_string) char *path = xformat("%s/" DRAFT_FILE, environment->directory);
	TRY(environment_error(&draft,
	                      open_lmdb(&draft, path, MDB_NOSUBDIR | MDB_NOLOCK | MDB_NOSYNC)));
	TRY(fill(&draft, context));
	return environment_error(&draft, mdb_env_sync(draft.lmdb, true));
}

// The draft's own lock decides between processes that create a store at the same moment.
static struct error *write_data_file(struct environment *environment, bool replace,
                                     draft_filler *fill, void *context)
{
	int directory = environment->directory_descriptor;
	SCOPED(close_descriptor)
	int draft = openat(directory, DRAFT_FILE, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
	if (draft < 0 || (flock(draft, LOCK_EX) && errno == EINTR))
		return environment_error(environment, errno);
	struct stat old;
	bool exists = !fstatat(directory, DATA_FILE, &old, 0);
	struct error *err = NULL;
	if (replace || !exists) {
		err = ftruncate(draft, 0) ? environment_error(environment, errno)
		                          : fill_draft(environment, fill, context);
		if (exists && !fchmod(draft, old.st_mode) && fchown(draft, old.st_uid, old.st_gid))
			(void)!fchown(draft, (uid_t)-1, old.st_gid);
		if (!err && !renameat(directory, DRAFT_FILE, directory, DATA_FILE)) {
			fsync(directory);
			return NULL;
		}
		err = err ? err : environment_error(environment, errno);
	}
	unlinkat(directory, DRAFT_FILE, 0);
	return err;
}

// A store mostly lies in a checkout, where `git add -A` would take it. Failing does no harm.
static void hide_from_git(const char *directory)
{
	SCOPED(free_string) char *path = xformat("%s/.gitignore", directory);
	FILE *file = fopen(path, "wxe");
	if (file) {
		fputs("*\n", file);
		fclose(file);
	}
}

static int make_directories(const char *path)
{
	SCOPED(free_string) char *parent = xstrdup(path);
	for (char *slash = parent; *slash && (slash = strchr(slash + 1, '/'));) {
		*slash = 0;
		mkdir(parent, 0777);
		*slash = '/';
	}
	if (mkdir(path, 0777))
		return errno == EEXIST ? 0 : errno;
	hide_from_git(path);
	return 0;
}

struct error *environment_create(struct environment *environment, draft_filler *fill, void *context)
{
	TRY(environment_error(environment, make_directories(environment->directory)));
	TRY(environment_error(environment, share_directory(environment)));
	TRY(write_data_file(environment, false, fill, context));
	TRY(environment_attach(environment));
	return environment_error(environment, environment->lmdb ? 0 : ENOENT);
}

struct error *environment_claim(struct environment *environment, unsigned wait_seconds)
{
	// A refused flock() drops the shared lock, so nothing may stay open meanwhile.
	close_lmdb(environment);
	for (uint64_t tries = 0; flock(environment->directory_descriptor, LOCK_EX | LOCK_NB);) {
		if (errno != EWOULDBLOCK)
			return environment_error(environment, errno);
		if (tries++ == (uint64_t)wait_seconds * CLAIM_TRIES_PER_SECOND)
			return error_hint(error_new(ERR_SYSTEM,
			                            "%s: another process has the store open",
			                            environment->directory),
			                  "Try again when it has ended, or give a longer --wait.");
		if (tries == CLAIM_TRIES_PER_SECOND)
			note("waiting for other processes to close the store");
		usleep(1000000 / CLAIM_TRIES_PER_SECOND);
	}
	TRY(environment_attach(environment));
	return environment_error(environment, environment->lmdb ? 0 : ENOENT);
}

struct error *environment_replace(struct environment *environment, draft_filler *fill,
                                  void *context)
{
	return write_data_file(environment, true, fill, context);
}
