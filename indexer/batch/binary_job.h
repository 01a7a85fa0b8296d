// The steps of binary_index(), for a batch to schedule: start, perhaps hash, read, store. Errors
// about the file are ERR_INPUT and do not name its path.
#pragma once

#include "indexer/batch/binary_index.h"
#include "indexer/files/debug/debug_trail.h"

// One binary on its way into the store.
struct binary_job {
	const char *path; // the real path; borrowed
	struct file_identity identity;
	const struct archive_member *member; // NULL unless it is in an archive
	bool settled;                        // the stamp may go into a memo
	bool recalled;                       // the SHA-256 came from one
	bool hashed;                         // the SHA-256 is known
	bool searched;                       // `trail` is to be kept
	bool was_read;                       // `entry` and `tables` are filled
	bool fills_gaps;                     // they have debug info that the stored ones miss
	uint64_t bytes_read; // the size of the binary and its debug file, if it was read
	struct debug_trail trail;
	struct binary_entry entry;
	struct index_tables tables;
	vec_string notes;         // what it lacks, and the remedy; in the arena of `entry`
	enum put_outcome outcome; // once stored
};

// Stamps the file and recalls its SHA-256, without opening it.
MUST_USE struct error *binary_job_start(const struct debug_places *places, const char *real_path,
                                        struct binary_job *job);

MUST_USE struct error *binary_job_hash(struct binary_job *job);

// Reads the binary, unless it is stored and no better debug info has turned up. One that is not
// hashed yet is taken to be new, and is hashed while it is read.
MUST_USE struct error *binary_job_read(const struct debug_places *places,
                                       const struct index_options *options, struct binary_job *job);

// Stores them all in one transaction, and frees their tables.
MUST_USE struct error *binary_jobs_store(struct store *store, const vec_string *tags,
                                         struct binary_job *const *jobs, size_t count);

void binary_job_free(struct binary_job *job);
