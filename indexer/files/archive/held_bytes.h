// The programs and debug files of one archive, end to end in an anonymous file in memory. Each
// starts on a page, so that it can be mapped like a file of its own.
#pragma once

#include "db/catalog/archive_listing.h"
#include "indexer/files/archive/stream.h"

struct held_bytes {
	int descriptor; // -1 until something is held
	uint64_t size;
};

#define HELD_BYTES_INIT { .descriptor = -1 }

// The most that may be held: half of the machine's memory.
uint64_t held_bytes_limit(void);

// Takes in the ELF file that `stream` has, unless it is longer than `room`. Sets `*is_held` and the
// rest only for a program or a debug file; any other is dropped again.
MUST_USE struct error *held_bytes_add(struct held_bytes *held, struct stream *stream, uint64_t room,
                                      bool *is_held, struct member_facts *facts, uint64_t *offset);

void held_bytes_free(struct held_bytes *held);
