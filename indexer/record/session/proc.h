// What /proc says of a process.
#pragma once

#include "db/base/text.h"
#include "db/base/vec.h"

#include <sys/types.h>

struct proc_path {
	char text[64];
};

// "/proc/PID/" and the formatted rest.
PRINTF(2, 3) struct proc_path proc_path(pid_t pid, const char *format, ...);

// The content of /proc/PID/NAME; empty if it cannot be read.
void proc_read(pid_t pid, const char *name, struct text *content);

// Where a link of /proc leads, or "". The caller frees it.
ALLOCATES char *proc_link(const char *path);

// The last number on a line of /proc/PID/status, such as "NSpid"; 0 if there is none.
uint64_t proc_status_number(pid_t pid, const char *field, int base);

bool proc_is_zombie(pid_t pid);

// Whether /proc is there, and numbers processes as this one does.
bool proc_is_ours(void);

bool proc_share_pid_namespace(pid_t one, pid_t other);

// The value of a variable in the content of /proc/PID/environ, or NULL.
const char *environment_value(const struct text *environment, const char *name);

// Code that a process has mapped from a file.
struct proc_mapping {
	uint64_t start, end, file_offset, inode;
	const char *path; // with " (deleted)" after it if that name has gone
	const char *device;
	bool writable;
};

// Memory whose changes reach a file or another process.
struct proc_shared {
	uint64_t start, end;
	int protection;
};

struct proc_maps {
	VEC(struct proc_mapping) code;
	VEC(struct proc_shared) shared;
	struct text content;
};

void proc_maps_read(pid_t pid, struct proc_maps *maps);
void proc_maps_free(struct proc_maps *maps);

// A path that opens the file from here, though the process may have another root. The caller frees
// it.
ALLOCATES char *proc_mapping_access(pid_t pid, const struct proc_mapping *mapping);
