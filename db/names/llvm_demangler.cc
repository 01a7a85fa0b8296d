#include "db/names/llvm_demangler.h"

#include <llvm/Demangle/Demangle.h>
#include <setjmp.h>

static thread_local jmp_buf too_large;
static thread_local size_t allowed_bytes;

// A symbol of 200 bytes can stand for a name of gigabytes, and the demangler has no limit. So
// rules.mk sends its calls of realloc() here. It keeps no state between calls, and giving up loses
// only the memory of that symbol's parse tree.
extern "C" void *__real_realloc(void *memory, size_t size);
extern "C" void *__wrap_realloc(void *memory, size_t size)
{
	if (size <= allowed_bytes)
		return __real_realloc(memory, size);
	__builtin_free(memory);
	longjmp(too_large, 1);
}

char *llvm_demangle(const char *symbol, size_t most_bytes)
{
	allowed_bytes = most_bytes;
	if (setjmp(too_large))
		return nullptr;
	return llvm::itaniumDemangle(symbol);
}
