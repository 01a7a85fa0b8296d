// Tells the toolchain's code from the program's: by path where there is debug info, else by name.
#pragma once

#include "db/base/compiler.h"

// A system header, or the source of Rust's library or of a compiler's runtime.
bool toolchain_has_path(const char *path);

// Start-up code or a runtime, by a symbol's name.
bool toolchain_has_symbol(const char *symbol);

// Surely a part of a sanitizer's runtime or of XRay's.
bool toolchain_has_runtime_namespace(const char *symbol);

// For a binary that is known to hold googletest.
bool symbol_is_of_googletest(const char *symbol);

// As toolchain_has_symbol(), by the name of an STT_FILE symbol.
bool toolchain_has_object(const char *name);

// C++'s or Rust's standard library, whose templates a program's own units also instantiate.
bool toolchain_has_library_symbol(const char *symbol);

// Glue that a compiler or linker writes without debug info, and inlines nothing into.
bool symbol_is_glue(const char *symbol);

// What a C++ compiler writes to construct and destroy a unit's global objects.
bool symbol_is_initialiser(const char *symbol);

// Whether a path ends like a file that is compiled rather than included.
bool path_is_compiled(const char *path);
