// Turns one input into one stored run: sniffs the format, has it read, and stores the result.
#pragma once

#include "db/catalog/store.h"
#include "db/io/input.h"

enum { DEFAULT_MAX_EVENTS = 100000 };

struct library_binding {
	uint32_t number; // XRay's object number
	struct sha256 sha256;
};

struct ingest_options {
	const struct sha256 *binary; // --binary, or NULL
	VEC(struct library_binding) libraries;
	bool unbound, partial, force;
	const char *event; // of perf text that names none; or NULL
	vec_string tags;
	uint64_t max_events;
	bool max_events_given; // else a run that is there already keeps the events it has
};

// One input on its way in.
struct ingest {
	struct store *store;
	const struct ingest_options *options;
	const char *path; // "-" for standard input
	struct input input;
	struct run_entry entry;
	struct run_tables tables;
	bool has_id; // the input names its run; else the id is a hash of it
};

struct run_format {
	// `head` is the first 64 KiB of the content, or all of it.
	bool (*recognises)(const uint8_t *head, size_t size);
	// Reads the input, binds its objects, and fills `tables` and all of `entry` but its id and
	// tags. It may set `entry.source`; else that is the path. Errors do not name the path.
	struct error *(*read)(struct ingest *ingest);
};

// Opens `ingest->path` unless the input is open, and fills the entry and the tables. Content in no
// known format is an error and clears `*recognised`. Errors name the path.
MUST_USE struct error *ingest_read(struct ingest *ingest, bool *recognised);

// Stores what ingest_read() made.
MUST_USE struct error *ingest_store(struct ingest *ingest, enum put_outcome *outcome);

void ingest_free(struct ingest *ingest);

// All three in one. `stored` receives the run's entry. Safe to call from several threads.
MUST_USE struct error *ingest_file(struct store *store, const char *path,
                                   const struct ingest_options *options, struct run_entry *stored,
                                   enum put_outcome *outcome);
