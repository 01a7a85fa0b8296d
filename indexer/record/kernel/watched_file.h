// One file under watch: its plan, its probes and its present window. Errors do not name the file.
#pragma once

#include "db/catalog/file_identity.h"
#include "indexer/record/kernel/uprobes.h"
#include "indexer/record/kernel/watch.h"
#include "indexer/record/kernel/window.h"

struct watched_file {
	int descriptor;
	struct file_stamp stamp;
	bool is_leased;
	char *name; // as the user knows it
	char *path; // absolute
	struct plan plan;
	struct sites sites;
	uint32_t *states;
	struct uprobes *uprobes;
	struct window window;
	int64_t renewed_at;  // on the steady clock
	int64_t saved_until; // the end of the last state that was saved
	bool is_current;     // one of the watched names leads to it
	struct census users; // once none does
};

// Whether it is worth trying again, though the file stays the same.
enum obstacle { OBSTACLE_LASTING, OBSTACLE_WRITER, OBSTACLE_NO_PLAN };

// Takes over the descriptor and plans the probes. Close it even if this fails.
MUST_USE struct error *watched_file_open(const struct watch_options *options, int descriptor,
                                         const char *name, struct watched_file *file,
                                         enum obstacle *obstacle);

// Places the probes and begins the first window.
MUST_USE struct error *watched_file_arm(struct watched_file *file);

// False once there is no more to see: it is being overwritten, or has no name and no process.
bool watched_file_update(struct watched_file *file);

// Stores and keeps the run so far. With `last`, says what it holds.
MUST_USE struct error *watched_file_save(const struct watch_options *options,
                                         struct watched_file *file, bool last);

// Ends the run, and begins the next at the same instant with every probe back in place.
MUST_USE struct error *watched_file_renew(const struct watch_options *options,
                                          struct watched_file *file);

void watched_file_close(struct watched_file *file);
