// LLVM's demangler, for the C++ symbols that libiberty gives up on: those of clang 18 and later
// that declare a template's parameter, and conversion templates. They are a tenth of the functions
// in template-heavy code.
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

// The name, to be freed. NULL if the symbol is malformed, or takes more than `most_bytes` at once.
char *llvm_demangle(const char *symbol, size_t most_bytes);

#ifdef __cplusplus
}
#endif
