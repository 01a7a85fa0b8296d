#include "indexer/files/archive/archives.h"

#include "db/io/path.h"
#include "indexer/files/archive/members.h"
#include "indexer/files/archive/unpack.h"

#include <fcntl.h>
#include <pthread.h>

// A few archives stay in memory whatever their size, since a large debug package may serve many
// small packages. Each one that stays takes a descriptor.
enum { FEWEST_HELD = 4, MOST_HELD = 256, USUAL_HELD_BYTES = 1 << 30 };

struct known_archive {
	pthread_mutex_t reading; // guards the fields up to `held`
	char *path;
	bool is_listed, is_archive, is_fresh;
	struct archive_listing listing;
	struct error *failure;
	// Guarded by the lock of `archives`.
	struct held_bytes held;
	uint64_t last_use;
};

struct archives {
	struct store *store;
	pthread_mutex_t lock;
	VEC(struct known_archive *) known, holding;
	struct map rows; // of `known`, by a hash of the path
	uint64_t uses, held_bytes;
};

struct archives *archives_new(struct store *store)
{
	struct archives *archives = xmalloc(sizeof *archives);
	*archives = (struct archives){ store, PTHREAD_MUTEX_INITIALIZER };
	return archives;
}

void archives_free(struct archives *archives)
{
	VEC_EACH (archive, &archives->known) {
		archive_listing_free(&(*archive)->listing);
		held_bytes_free(&(*archive)->held);
		error_free((*archive)->failure);
		free((*archive)->path);
		free(*archive);
	}
	vec_free(&archives->known);
	vec_free(&archives->holding);
	map_free(&archives->rows);
	free(archives);
}

// The archive at the first `length` bytes of `path`, locked.
static struct known_archive *lock_archive(struct archives *archives, const char *path,
                                          size_t length)
{
	pthread_mutex_lock(&archives->lock);
	uint32_t fresh = (uint32_t)archives->known.count;
	uint32_t row = map_intern(&archives->rows, hash_bytes(path, length), fresh);
	if (row == fresh) {
		VEC_PUSH(&archives->known, xmalloc(sizeof(struct known_archive)));
		*VEC_LAST(&archives->known) =
		        (struct known_archive){ PTHREAD_MUTEX_INITIALIZER,
			                        xformat("%.*s", (int)length, path),
			                        .held = HELD_BYTES_INIT };
	}
	struct known_archive *archive = archives->known.items[row];
	pthread_mutex_unlock(&archives->lock);
	pthread_mutex_lock(&archive->reading);
	return archive;
}

static void unlock_archive(struct known_archive **archive)
{
	pthread_mutex_unlock(&(*archive)->reading);
}

static bool holds_too_much(const struct archives *archives)
{
	size_t count = archives->holding.count;
	return count > MOST_HELD ||
	       (count > FEWEST_HELD && archives->held_bytes > USUAL_HELD_BYTES) ||
	       (count > 1 && archives->held_bytes > held_bytes_limit());
}

// Members that are open keep their bytes, through their own descriptors.
static void drop_least_recent(struct archives *archives)
{
	struct known_archive **oldest = archives->holding.items;
	VEC_EACH (archive, &archives->holding)
		if ((*archive)->last_use < (*oldest)->last_use)
			oldest = archive;
	archives->held_bytes -= (*oldest)->held.size;
	held_bytes_free(&(*oldest)->held);
	*oldest = archives->holding.items[--archives->holding.count];
}

// Takes the bytes out of `unpacked`.
static void hold(struct archives *archives, struct known_archive *archive,
                 struct unpacked *unpacked)
{
	if (!unpacked->held.size)
		return;
	pthread_mutex_lock(&archives->lock);
	archive->held = unpacked->held;
	unpacked->held = (struct held_bytes)HELD_BYTES_INIT;
	archive->last_use = ++archives->uses;
	archives->held_bytes += archive->held.size;
	VEC_PUSH(&archives->holding, archive);
	while (holds_too_much(archives))
		drop_least_recent(archives);
	pthread_mutex_unlock(&archives->lock);
}

static struct error *changed(void)
{
	return error_hint(error_new(ERR_INPUT, "the archive changed while it was being read"),
	                  "Try again when it is completely written.");
}

// `listing` has the stamp that the archive should still have afterwards.
static struct error *read_archive(const char *path, struct archive_listing *listing,
                                  struct unpacked *unpacked)
{
	TRY(unpack(path, unpacked));
	if (unpacked->root)
		TRY(members_list(unpacked->root, listing));
	struct file_stamp now;
	TRY(archive_stamp_take(path, &now));
	return memcmp(&now, &listing->stamp, sizeof now) ? changed() : NULL;
}

static struct error *recall_or_read(struct archives *archives, struct known_archive *archive)
{
	struct archive_listing *listing = &archive->listing;
	struct file_stamp stamp;
	TRY(archive_stamp_take(archive->path, &stamp));
	TRY(archive_listing_recall(archives->store, archive->path, listing, &archive->is_archive));
	if (archive->is_archive && listing->is_settled &&
	    !memcmp(&stamp, &listing->stamp, sizeof stamp))
		return NULL;
	archive_listing_free(listing);
	*listing = (struct archive_listing){ stamp, file_stamp_settle(&stamp) };
	SCOPED(unpacked_free) struct unpacked unpacked = UNPACKED_INIT;
	TRY(read_archive(archive->path, listing, &unpacked));
	archive->is_fresh = archive->is_archive = unpacked.root;
	hold(archives, archive, &unpacked);
	return NULL;
}

// An archive that has failed once is not read again for each of its members.
static struct error *make_listed(struct archives *archives, struct known_archive *archive)
{
	if (!archive->is_listed)
		archive->failure = recall_or_read(archives, archive);
	archive->is_listed = true;
	if (!archive->failure)
		return NULL;
	struct error *err = error_new(archive->failure->kind, "%s", archive->failure->text);
	return archive->failure->hint ? error_hint(err, "%s", archive->failure->hint) : err;
}

struct error *archives_list(struct archives *archives, const char *path,
                            const struct archive_listing **listing, bool *is_fresh)
{
	SCOPED(unlock_archive)
	struct known_archive *archive = lock_archive(archives, path, strlen(path));
	TRY(make_listed(archives, archive));
	*listing = archive->is_archive ? &archive->listing : NULL;
	*is_fresh = archive->is_fresh;
	return NULL;
}

static struct error *find_member(struct archives *archives, struct known_archive *archive,
                                 const char *name, const struct archive_member **member)
{
	TRY(make_listed(archives, archive));
	*member = archive_listing_find(&archive->listing, name);
	if (!*member)
		return error_hint(error_new(ERR_INPUT, "the archive has no program of this name"),
		                  "Name the whole archive.");
	if ((*member)->facts.kind == MEMBER_DAMAGED)
		return error_new(ERR_INPUT, "%s", (*member)->fault);
	return NULL;
}

struct error *archives_stamp(struct archives *archives, const char *path, struct file_stamp *stamp,
                             const struct archive_member **member)
{
	size_t length = path_archive_length(path);
	*member = NULL;
	if (!length)
		return file_stamp_take(path, stamp);
	SCOPED(unlock_archive) struct known_archive *archive = lock_archive(archives, path, length);
	TRY(find_member(archives, archive, path + length + 1, member));
	*stamp = archive->listing.stamp;
	stamp->inode = hash_combine(stamp->inode, hash_string((*member)->name));
	stamp->size = (*member)->facts.size;
	// Source that was edited after the build, but before the packing, must count as edited.
	stamp->modified_ns = (*member)->facts.modified_ns;
	return NULL;
}

// Learns where each member lies now.
static struct error *read_again(struct known_archive *archive, struct unpacked *unpacked)
{
	SCOPED(archive_listing_free) struct archive_listing now = { archive->listing.stamp };
	TRY(read_archive(archive->path, &now, unpacked));
	if (now.members.count != archive->listing.members.count)
		return changed();
	for (size_t i = 0; i < now.members.count; i++) {
		struct archive_member *member = &archive->listing.members.items[i];
		if (memcmp(&member->facts, &now.members.items[i].facts, sizeof member->facts) != 0)
			return changed();
		member->offset = now.members.items[i].offset;
	}
	return NULL;
}

struct error *archives_open_elf(struct archives *archives, const char *path, bool any_type,
                                struct elf_file *file)
{
	size_t length = archives ? path_archive_length(path) : 0;
	if (!length)
		return elf_file_open(path, any_type, file);
	*file = (struct elf_file){ 0 };
	SCOPED(unlock_archive) struct known_archive *archive = lock_archive(archives, path, length);
	const struct archive_member *member;
	TRY(find_member(archives, archive, path + length + 1, &member));

	pthread_mutex_lock(&archives->lock);
	archive->last_use = ++archives->uses;
	SCOPED(close_descriptor) int held = fcntl(archive->held.descriptor, F_DUPFD_CLOEXEC, 0);
	bool was_dropped = archive->held.descriptor < 0;
	pthread_mutex_unlock(&archives->lock);
	if (!was_dropped)
		return elf_file_open_part(path, held, member->offset, member->facts.size, any_type,
		                          file);

	SCOPED(unpacked_free) struct unpacked unpacked = UNPACKED_INIT;
	archive->failure = read_again(archive, &unpacked);
	TRY(make_listed(archives, archive));
	struct error *err = elf_file_open_part(path, unpacked.held.descriptor, member->offset,
	                                       member->facts.size, any_type, file);
	hold(archives, archive, &unpacked);
	return err;
}
