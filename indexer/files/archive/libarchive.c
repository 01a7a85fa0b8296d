#include "indexer/files/archive/libarchive.h"

#ifdef SLEDMAP_STATIC

#define LINKED(name) .name = archive_##name,

struct libarchive libarchive = { .error_number = archive_errno, LIBARCHIVE_FUNCTIONS(LINKED) };

struct error *libarchive_load(void)
{
	return NULL;
}

#else

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

struct libarchive libarchive;
static char failure[256];

static void *find(void *handle, const char *symbol)
{
	void *function = handle ? dlsym(handle, symbol) : NULL;
	if (!function && !*failure)
		(void)snprintf(failure, sizeof failure, "%s", dlerror());
	return function;
}

#define LOADED(name) libarchive.name = find(handle, "archive_" #name);

static void load(void)
{
	void *handle = dlopen("libarchive.so.13", RTLD_LAZY);
	LIBARCHIVE_FUNCTIONS(LOADED)
	libarchive.error_number = find(handle, "archive_errno");
}

struct error *libarchive_load(void)
{
	static pthread_once_t loaded = PTHREAD_ONCE_INIT;
	pthread_once(&loaded, load);
	if (!*failure)
		return NULL;
	return error_hint(error_new(ERR_SYSTEM, "archives cannot be read: %s", failure),
	                  "Install libarchive; Debian calls it libarchive13.");
}

#endif
