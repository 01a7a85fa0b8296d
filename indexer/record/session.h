// One recording in progress: its private directory, and the processes and objects met so far.
#pragma once

#include "db/catalog/file_identity.h"
#include "indexer/probe/protocol.h"
#include "indexer/record/probe_plan.h"
#include "indexer/record/record.h"

// A file that some process loaded, or was about to run.
struct target {
	const char *path; // the real one
	struct file_stamp stamp;
	bool recorded; // it is indexed, and `binary` is set
	struct binary_entry binary;
	const char *obstacle; // why it can have no probes, as a clause; or NULL
	uint64_t code_base;
	probe_list probes;
	struct plan *plan; // shared with the processes; NULL if they have nothing to do
	size_t plan_size;
	const atomic_uchar *states; // in the plan: one for each probe
	const uint32_t *ranks;
	uint32_t static_tls; // bytes
};

struct xray_library {
	uint32_t target;
	uint32_t number;
};

// One image: an exec starts another, and a fork shares its parent's.
struct process {
	const char *name; // from argv[0]
	uint32_t program; // a target, or NONE
	VEC(struct xray_library) libraries;
	bool numbers_contested; // two of them have one number
};

struct session {
	struct store *store;
	const struct record_options *options;
	const char *command_line; // quoted as for a shell
	const char *directory;
	const char *probe_library; // NULL where there is none for the processor
	struct board *board;
	VEC(struct target) targets;
	VEC(struct process) processes;
	int wait_status;
	bool spared;   // the directory holds a recording that could not be stored
	bool outlived; // some process still ran when the recording ended
	struct arena arena;
};

// Makes the directory of --keep, with its parents.
MUST_USE struct error *keep_directory_make(const char *path);

// Makes the directory and the board. `store` and `options` are set.
MUST_USE struct error *session_open(struct session *session);

// Deletes the directory with whatever is in it, unless it is spared.
void session_close(struct session *session);

// A path in the session's directory. It lives as long as the session.
const char *session_path(struct session *session, const char *name);

// Creates a zeroed file in the directory and maps it.
MUST_USE struct error *session_share(struct session *session, const char *name, size_t size,
                                     void **memory);

// Where the recording's files are written: the --keep directory, else the session's.
const char *session_output_directory(const struct session *session);

// Ingests a file of the output directory.
MUST_USE struct error *session_ingest(struct session *session, const char *path,
                                      struct record_result *result);
