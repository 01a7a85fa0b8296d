// Which processes run a file, as /proc has it.
#pragma once

#include "db/base/vec.h"

struct process {
	int pid;
	uint64_t lineage; // a fork keeps it, and an exec all but surely changes it
};

// A zeroed one is empty.
struct census {
	VEC(struct process) processes;
};

// Replaces `census` by the processes, but for this one, that have code of the open `file` mapped.
// It misses those that /proc hides from us.
void census_take(int file, struct census *census);

// Whether one of them still runs. It costs far less than taking a census.
bool census_has_survivor(const struct census *census);

bool census_has_lineage(const struct census *census, uint64_t lineage);
void census_free(struct census *census);

// A copy of a path from /proc, without the mark that it gets once the file no longer has that name.
ALLOCATES char *path_before_deletion(const char *path);
