#include "indexer/binary/decode/libcapstone.h"

#include "db/base/error.h"
#include "db/system/lazy_library.h"

#include <pthread.h>

#define DIGITS(number) #number
#define SONAME(major) "libcapstone.so." DIGITS(major)

static struct libcapstone functions;
static struct lazy_library library = { SONAME(CS_API_MAJOR) };

#define LOADED(name) functions.cs_##name = LAZY_FUNCTION(&library, cs_##name);

static void load(void)
{
	CAPSTONE_FUNCTIONS(LOADED)
}

const struct libcapstone *libcapstone_load(void)
{
	static pthread_once_t loaded = PTHREAD_ONCE_INIT;
	pthread_once(&loaded, load);
	if (*library.failure)
		error_exit(error_hint(
		        error_new(ERR_SYSTEM, "code cannot be decoded: %s", library.failure),
		        "Install Capstone; Debian calls it libcapstone%d.", CS_API_MAJOR));
	return &functions;
}
