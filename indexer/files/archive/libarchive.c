#include "indexer/files/archive/libarchive.h"

#include "db/system/lazy_library.h"

#include <pthread.h>

struct libarchive libarchive;
static struct lazy_library library = { "libarchive.so.13" };

#define LOADED(name) libarchive.name = LAZY_FUNCTION(&library, archive_##name);

static void load(void)
{
	LIBARCHIVE_FUNCTIONS(LOADED)
	libarchive.error_number = LAZY_FUNCTION(&library, archive_errno);
}

struct error *libarchive_load(void)
{
	static pthread_once_t loaded = PTHREAD_ONCE_INIT;
	pthread_once(&loaded, load);
	if (!*library.failure)
		return NULL;
	return error_hint(error_new(ERR_SYSTEM, "archives cannot be read: %s", library.failure),
	                  "Install libarchive; Debian calls it libarchive13.");
}
