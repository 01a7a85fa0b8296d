// One file of a batch, and what became of it.
#pragma once

#include "indexer/batch/binary_job.h"
#include "indexer/files/walk.h"

enum file_role { ROLE_SKIPPED, ROLE_FAILED, ROLE_BINARY, ROLE_DEBUG, ROLE_ARCHIVE };

// What the store remembers of a debug file.
struct debug_file_facts {
	struct file_stamp stamp;
	struct build_id id;
	uint8_t padding[7];
};

struct batch_file {
	struct walked walked;
	enum file_role role;
	bool is_aside;   // of another shard or a debug directory: neither indexed nor reported
	bool only_lends; // of a debug directory: a binary with DWARF counts as a debug file

	const char *skipped_as; // ROLE_SKIPPED: "not ELF"
	struct error *failure;  // ROLE_FAILED; it names the file
	struct binary_job *job; // ROLE_BINARY

	const struct archive_listing *listing; // ROLE_ARCHIVE; its members take its place

	// ROLE_DEBUG; `is_fresh` also for ROLE_ARCHIVE
	struct debug_file_facts debug;
	bool is_fresh;   // the store has not met it as it is now
	bool is_settled; // its stamp may go into a memo
};

// Makes a fault of the file its result, and passes any other error on.
MUST_USE struct error *batch_file_fail(struct batch_file *file, struct error *err);

void batch_file_drop_job(struct batch_file *file);
void batch_file_free(struct batch_file *file);

typedef VEC(struct batch_file *) file_list;
typedef struct error *file_step(void *context, struct batch_file *file);

// Runs `step` on all threads. After an error, which is returned, no more files are started.
MUST_USE struct error *files_for_each(const file_list *files, file_step *step, void *context);
