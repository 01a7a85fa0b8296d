// What the kernel gave this process at its exec.
#pragma once

#include "indexer/probe/system.h"

struct startup {
	char **arguments, **environment;
	const char *name;     // argv[0], or ""
	const char *executed; // the path given to exec: a script's, for its interpreter
	uintptr_t vdso;
	bool run_by_loader; // as in `ld.so PROGRAM`
};

extern struct startup startup;

void startup_read(int count, char **arguments, char **environment);

// The value of the variable whose name and "=" are given, or NULL.
char *startup_variable(const char *name_and_sign);

// With an auditor, glibc 2.36 sizes static TLS before it loads the program's libraries, and
// then refuses one that needs much of it, such as jemalloc or a sanitizer's runtime. None of the
// program has run at that point, so this starts it again with room for `size` more bytes, if what
// is set aside has run out.
void startup_reserve_tls(uint32_t size);
