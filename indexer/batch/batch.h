// Indexes files, trees and archives. What is stored, and what is said of each file, does not depend
// on the number of threads or on the order of the paths.
#pragma once

#include "indexer/batch/batch_file.h"

struct batch_progress {
	const char *activity; // "hashing", "indexing"
	size_t files_done, files;
	uint64_t bytes_done, bytes;
};

struct batch_options {
	struct index_options index;
	bool refresh_stale;     // also every stale binary of the store that is still at one of its
	                        // paths
	uint64_t shard, shards; // takes the files whose number is `shard` modulo `shards`
	void (*show_progress)(
	        const struct batch_progress *progress); // called by one thread at a time
};

typedef VEC(struct batch_file) batch_files;

// A zeroed one is empty.
struct batch {
	batch_files files;     // by path
	batch_files revisited; // binaries of earlier batches for which debug info has arrived
	batch_files archives;  // their members are among `files`
	struct walk walk, debug_walk;
};

// A file that is refused is marked ROLE_FAILED, and the rest go on. An error is a failure of the
// store or the system; what was stored before it stays.
MUST_USE struct error *batch_run(struct store *store, const vec_string *paths,
                                 const struct batch_options *options, struct batch *batch);

// Whether any shard of it has a binary, a debug file or a file that failed.
bool batch_has_input(const struct batch *batch);

void batch_free(struct batch *batch);
