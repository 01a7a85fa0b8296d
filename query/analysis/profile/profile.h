// Where the time went: the call trees of the selected runs, added up and joined to functions.
//
// A profile has one measure, because traced time, sampled time and other perf events do not add
// up. Its nodes are still told apart by address, so that restore.h can put frames between them;
// profile_paths.h and profile_totals.h then fold them by function.
#pragma once

#include "db/base/map.h"
#include "db/base/text.h"
#include "query/analysis/selection/selection.h"

// The name by which --event chooses the time in XRay logs.
#define MEASURE_TRACED "xray"

// The event of perf text that does not name one.
#define MEASURE_UNNAMED "unnamed"

// Something that the selected runs measured.
struct profile_measure {
	const char *name; // MEASURE_TRACED, or a perf event; borrowed from the selection
	bool traced;      // counts are calls; else they are samples
	bool is_time;     // weights are nanoseconds
	uint64_t samples;
};

typedef VEC(struct profile_measure) measure_list;

// Text without periods only counts samples, so it does not add to the time of the same clock.
bool profile_measures_equal(const struct profile_measure *a, const struct profile_measure *b);

// Appends each measure once, the default first: traced time, a clock, then by number of samples.
// Probe and sleds runs measure nothing.
void profile_measures(const struct selection *selection, measure_list *measures);

// One row of `top`: a function of the index, a name without an index, or an unbound id.
struct profile_function {
	const char *name;   // readable; "#7", "0x1f40" or "[unknown]" if nothing is better
	const char *symbol; // or NULL
	// A file name or a label such as "[kernel.kallsyms]", or NULL. If it ran in several
	// binaries, a list of their names.
	const char *object;
	const struct index *index; // the first that was met with it, or NULL
	uint32_t function;         // in `index`, or NONE
};

// A place in the code. Runs that met the same one share it.
struct profile_place {
	const struct index *index; // NULL if its object is not indexed
	uint64_t address;          // link-time, inside an instruction that ran; 0 if not known
	uint32_t body;             // in `index`, or NONE; of folded bodies, the first
	uint32_t function;         // in `profile.functions`: that of the body, not of a copy in it
	const char *object;        // as a function's, but always one
};

enum frame_kind {
	FRAME_RECORDED,
	FRAME_INLINED,
	FRAME_TAIL_CALLER,
	FRAME_SKIPPED, // a frame-pointer walk stepped over it
	FRAME_NO_SLED, // it is on the stack, but XRay cannot log it
	FRAME_KIND_COUNT
};

// A call path. A parent's row comes before its children's. Siblings may share a place.
struct profile_node {
	uint32_t parent;      // NONE for a root
	uint32_t place;       // in `profile.places`
	uint32_t tail_caller; // as in `struct node`: an earlier sibling, or NONE
	uint16_t flags;       // enum node_flag
	uint8_t kind;         // enum frame_kind
	bool gap;             // frames that could not be restored are missing above it
	uint64_t count;       // traced: entries. Sampled: samples whose leaf this is.
	uint64_t self; // traced: nanoseconds outside callees. Sampled: those samples' weight.
};

typedef VEC(struct profile_node) profile_nodes;

// A run's timing of one place, with its buckets.
struct profile_timing {
	uint32_t function;
	const struct timing *timing;
	const struct bucket *buckets;
};

// A zeroed one is empty.
struct profile {
	struct selection *selection;
	struct profile_measure measure; // its name is NULL if no selected run measured anything
	VEC(struct profile_function) functions;
	VEC(struct profile_place) places;
	profile_nodes nodes;
	VEC(struct profile_timing) timings;
	uint32_t runs_used;
	bool rollup;

	struct map function_rows, place_rows;
	VEC(struct run *) open_runs;
	struct text scratch;
	struct arena arena;
};

// A zeroed one takes the default measure and every thread.
struct profile_options {
	const char *event;  // --event: a measure's name, with or without perf's ":u" and the like
	vec_string threads; // --thread: thread ids, or globs on thread names
	bool rollup;        // join the instances of a template or generic
};

// Fails if `options` names an event or a thread that no selected run has. Borrows `selection`.
MUST_USE struct error *profile_build(struct selection *selection,
                                     const struct profile_options *options,
                                     struct profile *profile);
void profile_free(struct profile *profile);

// The row of `functions` for a function of an index, or NONE if the profile never met it.
uint32_t profile_find_function(struct profile *profile, const struct index *index,
                               uint32_t function);

// Sets `flags`, one for each of `profile.functions`, for those that a FUNCTION operand names.
void profile_flag_matches(struct profile *profile, const char *pattern, bool *flags);

// Orders by name, whatever the order of the runs.
int profile_compare_functions(const struct profile_function *a, const struct profile_function *b);

// Appends its name without parameters or template arguments.
void profile_add_short_name(struct text *out, const struct profile_function *function);

// The file that declares `function`, or NULL.
const char *profile_function_path(const struct profile_function *function);

// Its line there, or 0.
uint32_t profile_function_line(const struct profile_function *function);

// A place for a frame of `function` that is being restored beside the recorded place `near`, whose
// index and object it takes. `body` is the one that holds its code, or NONE. May move `places`.
uint32_t profile_add_place(struct profile *profile, uint32_t near, uint32_t function,
                           uint32_t body);

// The place of a site of `run`, whose object has `index` (or NULL). May move `places`.
uint32_t profile_site_place(struct profile *profile, const struct run_entry *entry,
                            const struct run *run, const struct site *site,
                            const struct index *index);

// A place that stands for no code, and goes by `label`. May move `places`.
uint32_t profile_add_label(struct profile *profile, const char *label);

// Whether `index` is that of a selected binary.
bool profile_has_subject(const struct profile *profile, const struct index *index);

// Gives each function the objects of all its places. Call it once they have been added.
void profile_name_objects(struct profile *profile);

// NULL for FRAME_RECORDED, else "inlined", "tail-caller", "skipped" or "no-sled".
const char *frame_kind_name(enum frame_kind kind);
