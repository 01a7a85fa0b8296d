#include "db/names/llvm_demangler.h"

#include <llvm/Demangle/Demangle.h>
#include <setjmp.h>
#include <string.h>

// A symbol of 200 bytes can stand for a name of gigabytes, and the demangler has no limit. So
// rules.mk sends its allocations here, where they can be refused, and all be freed afterwards. It
// keeps no state between calls.
struct alignas(max_align_t) block {
	block *previous;
	size_t size;
};

static thread_local jmp_buf too_large;
static thread_local size_t allowed_bytes;
static thread_local block *last_block;

extern "C" void *__real_malloc(size_t size);
extern "C" void __real_free(void *memory);

extern "C" void *__wrap_malloc(size_t size)
{
	block *added = size <= allowed_bytes
	                       ? static_cast<block *>(__real_malloc(sizeof(block) + size))
	                       : nullptr;
	if (!added)
		longjmp(too_large, 1);
	*added = { last_block, size };
	last_block = added;
	return added + 1;
}

extern "C" void *__wrap_realloc(void *memory, size_t size)
{
	void *moved = __wrap_malloc(size);
	size_t old_size = memory ? static_cast<block *>(memory)[-1].size : 0;
	return old_size ? memcpy(moved, memory, old_size < size ? old_size : size) : moved;
}

extern "C" void __wrap_free(void *)
{
}

static char *demangle_within_limit(const char *symbol)
{
	if (setjmp(too_large))
		return nullptr;
	const char *name = llvm::itaniumDemangle(symbol);
	return name ? strdup(name) : nullptr;
}

char *llvm_demangle(const char *symbol, size_t most_bytes)
{
	allowed_bytes = most_bytes;
	char *name = demangle_within_limit(symbol);
	while (block *done = last_block) {
		last_block = done->previous;
		__real_free(done);
	}
	return name;
}
