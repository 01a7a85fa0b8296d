// A shared library that is loaded when it is first needed, because loading it takes longer than
// most queries take to answer. The static build links it in: GNUmakefile compiles each file that
// includes this one a second time.
#pragma once

// Set `soname`, and zero the rest.
struct lazy_library {
	const char *soname;
	void *handle;
	char failure[256]; // the loader's message; empty while all is well
};

// The address of a function that the library's header declares, or NULL. For one thread at a time.
#ifdef SLEDMAP_STATIC
#define LAZY_FUNCTION(library, function) (function)
#else
#define LAZY_FUNCTION(library, function)                                                           \
	((__typeof__(function) *)lazy_library_find(library, #function))
#endif

void *lazy_library_find(struct lazy_library *library, const char *symbol);
