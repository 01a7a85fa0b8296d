// Catalog entries as the bytes of their values. The id is in the key. Private to db/.
#pragma once

#include "db/records/entries.h"

// How many values a set has, and the sum of their checksums. It shows a lost or stale one.
struct tally {
	uint64_t count, digest;
};

struct stored_binary {
	struct binary_entry entry;
	uint64_t manifest_checksum;
	struct tally runs; // the entries of the runs bound to it
	uint64_t checksum; // of its value; 0 if it is not stored
};

struct stored_run {
	struct run_entry entry;
	uint64_t manifest_checksum;
	uint64_t checksum; // of its value; 0 if it is not stored
};

static inline void stored_binary_free(struct stored_binary *binary)
{
	binary_entry_free(&binary->entry);
}

static inline void stored_run_free(struct stored_run *run)
{
	run_entry_free(&run->entry);
}

void binary_encode(const struct stored_binary *binary, vec_u8 *value);
void run_encode(const struct stored_run *run, vec_u8 *value);

// Into a zeroed one. False if the value is malformed.
MUST_USE bool binary_decode(const uint8_t *value, size_t size, struct stored_binary *binary);
MUST_USE bool run_decode(const uint8_t *value, size_t size, struct stored_run *run);
