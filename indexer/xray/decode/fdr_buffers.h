// An FDR log is a ring of buffers, written in the order of their slots. This finds the buffers in
// one pass over the input, so that a second can read each thread's in the order they were filled.
// Input that cannot be read twice is copied to a temporary file on the way.
#pragma once

#include "indexer/xray/decode/log.h"

struct fdr_buffer {
	uint64_t offset, size; // of its records
	uint64_t first_ticks;
	uint64_t turn; // buffers are read in the order of this
	uint32_t pid, tid;
};

struct fdr_buffers {
	VEC(struct fdr_buffer) buffers; // in the order to read them, without repeats
	int descriptor;                 // holds the content; -1 while `pending` has all of it
	bool is_copy;
	vec_u8 pending; // of the copy, not yet written
};

// Reads the input to its end, and counts what is wrong with the ring in `trace`.
MUST_USE struct error *fdr_buffers_find(struct input *input, const struct log_header *header,
                                        struct trace *trace, struct fdr_buffers *buffers);

MUST_USE struct error *fdr_buffers_read(const struct fdr_buffers *buffers, uint64_t offset,
                                        size_t size, uint8_t *bytes);

void fdr_buffers_free(struct fdr_buffers *buffers); // a zeroed one is fine
