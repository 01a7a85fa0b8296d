#include "db/system/lazy_library.h"

#include <dlfcn.h>
#include <stdio.h>

void *lazy_library_find(struct lazy_library *library, const char *symbol)
{
#ifdef SLEDMAP_STATIC
	(void)snprintf(library->failure, sizeof library->failure,
	               "the static build cannot load %s for %s", library->soname, symbol);
	return NULL;
#else
	if (*library->failure)
		return NULL;
	if (!library->handle)
		library->handle = dlopen(library->soname, RTLD_LAZY);
	void *function = library->handle ? dlsym(library->handle, symbol) : NULL;
	if (!function)
		(void)snprintf(library->failure, sizeof library->failure, "%s", dlerror());
	return function;
#endif
}
