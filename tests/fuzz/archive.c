// Packages, tarballs, zip files and images, and our use of libarchive.
#include "db/system/workers.h"
#include "indexer/files/archive/members.h"
#include "indexer/files/archive/unpack.h"
#include "tests/fuzz/target.h"

#include <sys/mman.h>
#include <unistd.h>

static struct error *list_archive(const char *path)
{
	SCOPED(unpacked_free) struct unpacked unpacked = UNPACKED_INIT;
	SCOPED(archive_listing_free) struct archive_listing listing = { 0 };
	TRY(unpack(path, &unpacked));
	if (unpacked.root)
		TRY(members_list(unpacked.root, &listing));
	VEC_EACH (member, &listing.members)
		if (member->name[0] != '/' ||
		    member->offset + member->facts.size > unpacked.held.size)
			abort();
	return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	workers_set_limit(1);
	SCOPED(close_descriptor) int file = memfd_create("input", MFD_CLOEXEC);
	if (write(file, data, size) != (ssize_t)size)
		abort();
	SCOPED(free_string) char *path = xformat("/proc/self/fd/%d", file);
	error_free(list_archive(path));
	return 0;
}
