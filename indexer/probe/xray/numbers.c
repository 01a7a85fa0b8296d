// XRay numbers libraries as their constructors register, and no log says which got which number,
// so this listens in. It is only in the library for --mode basic: an auditor that has
// la_symbind64() makes the loader call the program's malloc before that is ready.
#include "indexer/probe/object.h"
#include "indexer/probe/recorder.h"

#include <link.h>

struct trampolines {
	void *entry, *exit, *tail_exit, *log_arguments;
};

typedef int32_t registrar(void *sleds, void *sleds_end, void *index, void *index_end,
                          struct trampolines trampolines);

static registrar *xray_register;

static int32_t register_library(void *sleds, void *sleds_end, void *index, void *index_end,
                                struct trampolines trampolines)
{
	int32_t number = xray_register(sleds, sleds_end, index, index_end, trampolines);
	const struct object *object = object_at((uintptr_t)sleds);
	if (object && number > 0) {
		struct request request = { REQUEST_XRAY_LIBRARY, this_process, object->number,
			                   (uint32_t)number };
		recorder_ask(&request, &(struct reply){ 0 });
	}
	return number;
}

// NOLINTBEGIN(readability-*-parameter*): <link.h> declares it so
EXPORTED uintptr_t la_symbind64(Elf64_Sym *symbol, unsigned row, uintptr_t *from, uintptr_t *to,
                                unsigned *flags, const char *name)
{
	(void)row, (void)from, (void)to, (void)flags;
	const char *rest = after_prefix(name, "__xray_register_dso");
	if (!rest || *rest)
		return symbol->st_value;
	xray_register = (registrar *)symbol->st_value;
	return (uintptr_t)register_library;
}
// NOLINTEND(readability-*-parameter*)
