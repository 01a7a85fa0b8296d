#include "indexer/files/debug/debug_server.h"

#include "db/base/note.h"
#include "db/system/lazy_library.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct debuginfod_client;

static struct {
	struct debuginfod_client *(*begin)(void);
	int (*find)(struct debuginfod_client *, const unsigned char *id, int size, char **path);
	void (*end)(struct debuginfod_client *);
} library;

static struct error *unusable(const char *reason)
{
	return error_hint(
	        error_new(ERR_SYSTEM, "--debuginfod: %s", reason),
	        "It needs the ordinary build, and elfutils' client library; Debian calls that libdebuginfod1.");
}

struct error *debug_server_load(void)
{
	const char *servers = getenv("DEBUGINFOD_URLS");
	if (!servers || !servers[strspn(servers, " ")])
		return error_hint(error_new(ERR_USAGE, "--debuginfod: no server is named"),
		                  "Set DEBUGINFOD_URLS to the addresses of your servers.");
	struct lazy_library client_library = { "libdebuginfod.so.1" };
	library.begin = lazy_library_find(&client_library, "debuginfod_begin");
	library.end = lazy_library_find(&client_library, "debuginfod_end");
	library.find = lazy_library_find(&client_library, "debuginfod_find_debuginfo");
	if (!library.find)
		return unusable(client_library.failure);
	// elfutils can be built with a stub of the library, which makes no clients.
	struct debuginfod_client *client = library.begin();
	if (!client)
		return unusable("this libdebuginfod.so.1 has no network support");
	library.end(client);
	return NULL;
}

char *debug_server_fetch(const struct build_id *id, const char *wanted_by)
{
	struct debuginfod_client *client = library.find ? library.begin() : NULL;
	if (!client)
		return NULL;
	char *path = NULL;
	int result = library.find(client, id->bytes, id->size, &path);
	library.end(client);
	if (result >= 0) {
		close(result);
		return path;
	}
	if (result != -ENOENT)
		warning("%s: debuginfod gave no debug info: %s", wanted_by, strerror(-result));
	return NULL;
}
