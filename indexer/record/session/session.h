// One recording in progress: the files and programs met so far, what was seen of them, and the
// reasons to doubt that this is all.
#pragma once

#include "db/base/map.h"
#include "indexer/record/recording/recording.h"
#include "indexer/record/session/options.h"

#include <sys/types.h>

// What the file has at a probe.
struct probe_code {
	uint8_t bytes[JUMP_SIZE];
};

// A binary that is recorded. Files with the same content share one.
struct recorded_binary {
	const char *path; // of the first such file
	struct binary_entry entry;
	struct plan plan;
	VEC(struct probe_code) originals; // of each probe
	vec_u64 segment_hashes;           // of each executable segment, if a probe takes a jump
	bool unwatchable;
	caveat_list doubts; // why some of it may have run unseen
};

// A file that some process has mapped as code.
struct code_file {
	const char *path;
	struct file_stamp stamp;
	uint32_t row;                   // in `session.files`
	struct binary_entry identity;   // only the build id, or without one the code digest
	unsigned machine;               // EM_NONE unless it is 64-bit and little-endian
	VEC(struct segment) code;       // the executable segments
	struct recorded_binary *binary; // NULL if it is not recorded
	unsigned declined_under;        // bit N: it is not recorded for programs of `enum tool` N
	bool ran_unrecorded;
};

// What one run has seen of one binary.
struct binary_watch {
	struct recorded_binary *binary;
	uint32_t *states;  // of each probe
	bool armed;        // in some process
	bool ran_unlogged; // in one without the options of --mode basic
	// On AArch64, the bytes that the sleds set: a mapping of a memory file.
	const volatile uint8_t *stores;
	int store_file;
};

// What becomes one run.
struct tally {
	struct recording recording; // has objects once the tally is closed
	VEC(struct binary_watch *) watches;
	struct map watch_rows; // by the binary's address
	uint32_t hits;
	bool closed;
};

// Whether a program builds others, and whether what it starts is likely the user's.
enum tool { TOOL_NONE, TOOL_RUNNER, TOOL_BUILDER };

struct xray_library {
	struct recorded_binary *binary;
	uint32_t number;
};

// A program from its exec on, with the children that it forks.
struct execution {
	struct code_file *program; // NULL if its file could not be read
	const char *name;
	const char *test; // $SLEDMAP_TEST, or NULL
	enum tool tool;   // its own role, or that of the tool which started it
	bool is_tool;
	bool is_command;
	bool logs_xray;      // its environment still has the options of --mode basic
	unsigned users;      // address spaces
	struct tally *tally; // NULL until it loads a recorded binary
	VEC(struct xray_library) libraries;
	bool numbers_contested; // two of them have one number
};

struct xray_log {
	const char *path;
	struct execution *writer;
};

struct session {
	struct store *store;
	const struct record_options *options;
	const char *program;    // the command without its arguments, which may hold secrets
	const char *directory;  // for what XRay or perf writes; else NULL
	const char *log_prefix; // of XRay's logs; else NULL
	const char *profile;    // the file that perf writes; else NULL
	bool owns_directory;
	VEC(struct code_file *) files;
	struct map file_rows; // by the hash of the stamp
	VEC(struct recorded_binary *) binaries;
	struct map binary_rows; // by the hash of the SHA-256
	VEC(struct execution *) executions;
	VEC(struct tally *) tallies;
	VEC(struct xray_log) logs;
	caveat_list doubts; // about every binary
	int64_t tick_ns;    // how often the mode has work while the command runs; or 0
	bool tick_is_late;  // the last one could not be done, and is to be tried again soon
	pid_t child;
	int wait_status;
	struct arena arena;
};

// Makes the directory of --keep, with its parents.
MUST_USE struct error *keep_directory_make(const char *path);

// Sets `directory` to that of --keep, or to a new one in TMPDIR, and checks that it has room.
MUST_USE struct error *session_make_directory(struct session *session);

// Whether a write to the directory would succeed now.
bool session_has_room(const struct session *session);

// Ingests a file of the directory. If that fails, the file is left where it is.
MUST_USE struct error *session_ingest(struct session *session, const char *path,
                                      const caveat_list *caveats, struct record_result *result);

// Adds a caveat that hides calls to `doubts`, or counts it again.
PRINTF(4, 5)
void session_doubt(struct session *session, caveat_list *doubts, enum caveat_kind kind,
                   const char *format, ...);

// Appends the caveat of a command that crashed or failed, if it did.
void session_add_outcome(struct session *session, caveat_list *caveats);

// Deletes a directory of its own, with whatever is in it.
void session_close(struct session *session);
