// What each recorded process has mapped and what its threads are called, as time goes on.
#pragma once

#include "indexer/perf/fold/sample_stream.h"

#define KERNEL_PID UINT32_MAX

struct region {
	uint64_t start, end, file_offset;
	uint32_t object; // NONE if it holds no code
};

struct address_space {
	VEC(struct region) regions; // ascending, and apart
	uint32_t version;           // shared only by spaces with the same regions
};

struct live_thread {
	const char *name;
	uint32_t pid;
	uint32_t row; // in the stream; NONE until it has a sample under this name
};

// Zeroed, with `stream` set, it is empty.
struct processes {
	struct sample_stream *stream;
	VEC(struct address_space) spaces;
	VEC(struct live_thread) threads;
	struct map space_rows, thread_rows; // by pid, by tid
	uint32_t last_version;
	struct known_frame {
		uint64_t address;
		uint32_t version_and_flags, frame;
	} *known_frames; // a cache for processes_add_frames()
	struct arena arena;
};

void processes_free(struct processes *processes);

// The newest mapping wins where they overlap, as when XRay patches a page of code.
void processes_map(struct processes *processes, uint32_t pid, struct region region);

// A new process inherits the mappings and a new thread the name: neither is recorded again.
void processes_fork(struct processes *processes, uint32_t pid, uint32_t tid, uint32_t parent_pid,
                    uint32_t parent_tid);
void processes_rename(struct processes *processes, uint32_t pid, uint32_t tid, const char *name,
                      bool is_exec);

// The thread's row in the stream.
uint32_t processes_thread(struct processes *processes, uint32_t pid, uint32_t tid);

// Valid until the next call here that is not processes_add_frames().
const struct address_space *processes_space(struct processes *processes, uint32_t pid);

// Appends the stream's frames for runtime addresses, which may be unaligned. All but the first are
// return addresses. `first_flags` is of SAMPLE_RETURN and SAMPLE_UNWOUND.
void processes_add_frames(struct processes *processes, const struct address_space *space,
                          const uint8_t *addresses, size_t count, uint32_t first_flags,
                          vec_u32 *frames);
