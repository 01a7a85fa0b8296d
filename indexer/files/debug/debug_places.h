// Where a debug file may be. Nothing here opens one, so asking again every night is cheap.
#pragma once

#include "indexer/files/archive/archives.h"

// A debug file that a batch has come across.
struct met_file {
	const char *path; // absolute
	struct build_id id;
};

// Threads may share it once it is filled.
struct debug_places {
	struct store *store;       // remembers the debug files of earlier batches
	struct archives *archives; // a debug file may be a member of one
	vec_string directories;    // absolute; the system's comes last
	VEC(struct met_file) met;
	struct map last_met;          // by a hash of the id or, without one, the name
	vec_u32 earlier_met;          // for each of `met`, the one before it with that hash
	vec_string split_directories; // those that hold .dwo and .dwp files
	struct arena arena;
};

void debug_places_init(struct debug_places *places, struct store *store,
                       const vec_string *directories);
void debug_places_free(struct debug_places *places);

// Borrows the path.
void debug_places_add(struct debug_places *places, const struct met_file *file);

// The memo by which later batches find the file. It borrows the path.
struct memo met_file_memo(const struct met_file *file, struct arena *arena);

struct debug_candidate {
	const char *path;
	bool by_name;   // only its name speaks for it
	uint64_t stamp; // changes when the file does
};

// A zeroed one is empty.
struct debug_candidates {
	VEC(struct debug_candidate) files; // each exists, and is listed once; the likeliest first
	struct arena arena;
};

// Adds the files that may be the one with this id (or none) and name (or ""). A relative name
// starts from the directory of `linking_path`.
MUST_USE struct error *debug_places_list(const struct debug_places *places,
                                         const char *linking_path, const struct build_id *id,
                                         const char *name, struct debug_candidates *candidates);
void debug_candidates_free(struct debug_candidates *candidates);
