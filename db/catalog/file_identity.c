#include "db/catalog/file_identity.h"

#include "db/io/path.h"
#include "db/io/read_ahead.h"
#include "db/io/sha256.h"
#include "db/system/workers.h"

#include <errno.h>
#include <fcntl.h>
#include <time.h>
#include <unistd.h>

enum {
	BLOCK_BYTES = 128 << 10,
	SECOND_NS = 1000000000,
	FINE_TICK_NS = 20000000,        // twice the kernel's longest tick, which is also exFAT's
	COARSE_TICK_NS = 2 * SECOND_NS, // FAT's; some other file systems keep whole seconds
	WORTH_WAITING_BYTES = 4 << 20,  // takes about a fine tick to hash
};

static uint64_t nanoseconds(struct timespec time)
{
	return (uint64_t)time.tv_sec * SECOND_NS + (uint64_t)time.tv_nsec;
}

static struct error *unreadable(void)
{
	return error_hint(error_errno(ERR_INPUT, "cannot be read"),
	                  "Check the path and its permissions.");
}

static struct file_stamp stamp_from(const struct stat *status)
{
	return (struct file_stamp){
		.device = status->st_dev,
		.inode = status->st_ino,
		.size = (uint64_t)status->st_size,
		.modified_ns = nanoseconds(status->st_mtim),
		.changed_ns = nanoseconds(status->st_ctim),
	};
}

bool file_stamp_of(int descriptor, struct file_stamp *stamp)
{
	struct stat status;
	if (fstat(descriptor, &status) || !S_ISREG(status.st_mode))
		return false;
	*stamp = stamp_from(&status);
	return true;
}

struct error *file_stamp_take(const char *path, struct file_stamp *stamp)
{
	struct stat status;
	if (stat(path, &status))
		return unreadable();
	if (!S_ISREG(status.st_mode))
		return error_hint(
		        error_new(ERR_INPUT, "is %s",
		                  S_ISDIR(status.st_mode) ? "a directory" : "not a regular file"),
		        "Name a compiled program or shared library.");
	*stamp = stamp_from(&status);
	return NULL;
}

struct error *file_stamp_confirm(const char *path, const struct file_stamp *stamp)
{
	struct file_stamp now;
	TRY(file_stamp_take(path, &now));
	if (memcmp(&now, stamp, sizeof now) != 0)
		return error_hint(error_new(ERR_INPUT, "changed while it was being read"),
		                  "Try again when it is completely written.");
	return NULL;
}

// How long until the tick in which the file was last changed has surely ended.
static uint64_t unsettled_ns(const struct file_stamp *stamp)
{
	struct timespec now;
	clock_gettime(CLOCK_REALTIME_COARSE, &now); // the clock that stamps files
	uint64_t tick = stamp->changed_ns % SECOND_NS ? FINE_TICK_NS : COARSE_TICK_NS;
	uint64_t end = stamp->changed_ns + tick;
	return end > nanoseconds(now) ? end - nanoseconds(now) : 0;
}

bool file_stamp_settle(const struct file_stamp *stamp)
{
	uint64_t left;
	while ((left = unsettled_ns(stamp)) && left <= 2 * (uint64_t)FINE_TICK_NS &&
	       stamp->size >= WORTH_WAITING_BYTES)
		nanosleep(&(struct timespec){ .tv_nsec = (long)left }, NULL);
	return !left;
}

struct memo file_memo(struct arena *arena, const char *real_path,
                      const struct file_identity *identity)
{
	return (struct memo){ arena_format(arena, "file:%s", real_path), identity,
		              sizeof *identity };
}

struct error *file_recall(struct store *store, const char *real_path,
                          struct file_identity *identity, bool *recalled)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	SCOPED(vec_free) vec_u8 value = { 0 };
	TRY(store_get_memo(store, file_memo(&arena, real_path, identity).key, &value));
	*recalled = value.count == sizeof *identity &&
	            !memcmp(value.items, &identity->stamp, sizeof identity->stamp);
	if (*recalled)
		memcpy(identity, value.items, sizeof *identity);
	return NULL;
}

// A block at a time, so that the file never counts as our memory.
static struct error *hash_blocks(const char *path, struct sha256_state *state)
{
	SCOPED(close_descriptor) int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (descriptor < 0)
		return unreadable();
	SCOPED(free_pointer) uint8_t *block = aligned_alloc(READ_ALIGNMENT, BLOCK_BYTES);
	if (!block)
		out_of_memory();
	for (ssize_t size; (size = read(descriptor, block, BLOCK_BYTES));) {
		workers_give_way();
		if (size > 0)
			sha256_add(state, block, (size_t)size);
		else if (errno != EINTR)
			return unreadable();
	}
	return NULL;
}

struct error *file_hash(const char *path, struct sha256 *sha256)
{
	struct sha256_state *state = sha256_begin();
	struct error *err = hash_blocks(path, state);
	sha256_end(state, sha256->bytes);
	return err;
}

static struct error *identify(struct store *store, const char *path, struct file_identity *identity)
{
	bool recalled;
	SCOPED(free_string) char *real_path = path_absolute(path);
	TRY(file_stamp_take(path, &identity->stamp));
	TRY(file_recall(store, real_path, identity, &recalled));
	if (recalled)
		return NULL;
	TRY(file_hash(path, &identity->sha256));
	return file_stamp_confirm(path, &identity->stamp);
}

struct error *file_identify(struct store *store, const char *path, struct sha256 *sha256)
{
	struct file_identity identity;
	TRY(error_wrap(identify(store, path, &identity), "%s", path));
	*sha256 = identity.sha256;
	return NULL;
}
