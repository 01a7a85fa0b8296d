// What `record` knows of a basic log that the log cannot say: which builds wrote it, under which
// options, and how the program ended. It is a small text file beside the log, LOG.capture, so the
// log itself stays one that llvm-xray reads. docs/reference/xray.md has the format.
#pragma once

#include "db/base/error.h"
#include "db/records/entries.h"

struct captured_binary {
	struct sha256 sha256;
	const char *path;
	uint32_t number; // XRay's object number, or NONE to have it worked out from the order
};

// A zeroed one is empty.
struct capture {
	const char *command; // becomes the run's source; or NULL
	// The program, then the libraries with sleds in the order they were loaded.
	VEC(struct captured_binary) binaries;
	bool lossless;     // patch_premain=true, and thread_buffer_size=1 with no threshold
	uint32_t signal;   // that ended the program; 0 if it exited
	uint64_t log_size; // tells that the log is still whole; capture_write() finds it
	VEC(struct caveat) caveats; // each hides calls, so that the run is not complete
	struct arena arena;
};

// Call it when nothing writes to the log any more. Errors name the file.
MUST_USE struct error *capture_write(const char *log_path, const struct capture *capture);

// Leaves `capture` empty if the log has none. LOG.gz and LOG.zst have that of LOG.
MUST_USE struct error *capture_read(const char *log_path, struct capture *capture);

void capture_free(struct capture *capture);

// The length of `path` without a final ".gz" or ".zst".
size_t length_without_compression(const char *path);
