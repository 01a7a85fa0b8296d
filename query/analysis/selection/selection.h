// The binaries and runs that a query is about.
#pragma once

#include "db/catalog/store.h"
#include "query/analysis/selection/identity.h"

// One selected run's view of a subject.
struct subject_run {
	uint32_t run;    // in `selection.runs`
	uint32_t object; // in that run's objects
};

// A selected binary, standing for its twins too.
struct subject {
	const struct binary_entry *entry; // the one that was named
	const struct index *index;        // of the twin with the best debug info
	enum debug_level debug_level;     // of that index
	bool stale;                       // likewise
	VEC(struct subject_run) runs;
};

// A zeroed one is empty.
struct selection {
	struct store *store;
	VEC(struct subject) subjects; // by name, then SHA-256. Empty if the runs are unbound.
	run_list runs;                // by id
	binary_list catalog;          // every binary in the store
	uint32_t *best_twins;         // for each row of `catalog`
	struct map subject_rows;      // by best twin
	struct index **indexes;       // for each of `catalog`, once opened
	struct kept_run *kept_runs;   // for each of `runs`
	struct identities identities; // of the subjects
	const char *selector;         // the operand, if there was just one. Borrowed.
	bool is_of_last_command;      // no binary was named
};

// Selects binaries by BINARY operands and runs by --run values; either list may be empty, and
// then has the default that the manual gives. Unbound runs select no binary.
MUST_USE struct error *selection_open(struct store *store, const vec_string *binaries,
                                      const vec_string *runs, struct selection *selection);

// As selection_open(), for a query about functions: it passes over unbound last runs, and fails
// if no binary is left.
MUST_USE struct error *selection_open_bound(struct store *store, const vec_string *binaries,
                                            const vec_string *runs, struct selection *selection);

typedef struct error *selection_visitor(const struct selection *alone, void *context);

// Visits each binary of the store, twins as one, as if it had been selected alone. Only one index
// is open at a time. `runs` has every run of the store.
MUST_USE struct error *selection_visit_store(struct store *store, selection_visitor *visit,
                                             void *context);

// As selection_open(), but reads no runs: for questions to the index alone.
MUST_USE struct error *selection_open_without_runs(struct store *store, const vec_string *binaries,
                                                   struct selection *selection);

void selection_close(struct selection *selection);

// For a query that needs an index: fails, with the remedy, if no binary is selected.
MUST_USE struct error *selection_need_binaries(const struct selection *selection);

// The best index for any stored binary, selected or not, such as a system library in a profile.
// Twins give the same pointer; a binary that is not stored gives NULL. Borrowed.
MUST_USE struct error *selection_index_of(struct selection *selection, const struct sha256 *sha256,
                                          const struct index **index);

// Opens the tables of a selected run. A run of many subjects is unpacked once for all of them.
MUST_USE struct error *selection_open_run(const struct selection *selection, uint32_t row,
                                          struct run **run);

// One of the subjects, as if it had been selected alone. It borrows everything, and is not closed.
static inline struct selection selection_of_subject(const struct selection *selection,
                                                    const struct subject *subject)
{
	struct selection alone = *selection;
	alone.subjects.items += subject - selection->subjects.items;
	alone.subjects.count = 1;
	return alone;
}

struct subject_path {
	uint32_t subject;
	const char *path;
};

typedef VEC(struct subject_path) subject_paths;

// Where the subjects lie in the tag or the archive that was selected. Each gets at least one path.
void selection_list_paths(const struct selection *selection, subject_paths *paths);

// Pushes its subjects, for identities_settle(). Selections that are compared differ in `release`.
void selection_name_binaries(const struct selection *selection, unsigned release,
                             struct identities *identities);
