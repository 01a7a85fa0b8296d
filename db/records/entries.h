// The catalog's entries: what is known of a binary or a run without opening its tables. An entry
// owns its arrays, and its strings live in its arena. A zeroed one is empty.
#pragma once

#include "db/base/arena.h"
#include "db/base/vec.h"
#include "db/records/binary.h"
#include "db/records/caveats.h"

// Raise one of these when a release stores something better for the same input: a new table, or a
// fix to what a table holds. `index` then redoes older indexes, and `merge` prefers the newer.
enum { INDEX_ANALYSIS = 1, RUN_ANALYSIS = 1 };

struct binary_entry {
	struct sha256 sha256;
	struct build_id build_id;
	// A hash of the code and the sled map. Binaries that agree in this and in their build id
	// are twins, such as a build and its stripped copy: they share debug info and runs.
	uint64_t code_digest;
	uint64_t file_size;
	int64_t indexed_at; // seconds since 1970
	const char *arch;   // "x86_64", "aarch64", ...
	uint32_t flags;     // enum binary_flag
	enum debug_level debug_level;
	uint32_t functions, instrumented, sleds;
	uint32_t analysis; // INDEX_ANALYSIS of the release that made the index; set by the store
	vec_string paths;  // absolute, sorted; never empty in the store
	vec_string tags;   // sorted
	vec_string tagged_paths; // a tag, a newline and a path at which it got that tag; sorted
	struct arena arena;
};

enum run_kind {
	RUN_BASIC,
	RUN_FDR,
	RUN_PROFILING,
	RUN_YAML,
	RUN_PERF_SCRIPT,
	RUN_PERF_DATA,
	RUN_PROBE,
	RUN_SLEDS,
};

// What a run would have seen of one object.
enum watch {
	WATCH_NOTHING,   // silence means nothing: samples, or a library that was never patched
	WATCH_SLEDS,     // every entry sled
	WATCH_ADDRESSES, // the addresses in the run's `watched` table
};

// A program or library that a run met.
struct run_object {
	bool bound; // `sha256` names an indexed binary
	struct sha256 sha256;
	const char *name; // a path or label for people, such as "[kernel.kallsyms]"
	uint32_t number;  // XRay's object number, or NONE
	enum watch watch;
	bool complete; // nothing watched could have run unseen
	bool system;   // one of the system's libraries, left out of the default selection
};

// What a sampled run counted: one for each perf event.
struct measure {
	const char *name; // "cpu-clock", "cycles"; "" if the input does not say
	bool is_time;     // weights are nanoseconds
	uint64_t samples, weight;
};

#define RUN_ID_SIZE 16
#define RUN_ID_HEX_SIZE (2 * RUN_ID_SIZE + 1)

// The XXH3-128 of the input's content, after decompression.
struct run_id {
	uint8_t bytes[RUN_ID_SIZE];
};

struct run_entry {
	struct run_id id;
	enum run_kind kind;
	const char *source;  // the file's path, or the recorded command
	int64_t ingested_at; // nanoseconds since 1970; set by the store
	int64_t command_at;  // `ingested_at` of the first run that the same command added; 0 if
	                     // unknown
	// Its window: from when to when it watched, in the same unit. 0 if the input does not say.
	int64_t started_at, ended_at;
	uint64_t records; // events, samples or hits read
	uint64_t events;  // all that the input holds; the `events` table may keep fewer
	uint64_t ticks_per_second;
	uint32_t format_version; // of the input
	uint32_t format_flags;   // of an XRay header: constant TSC, nonstop TSC
	uint32_t threads;
	uint32_t analysis; // RUN_ANALYSIS of the release that ingested it; set by the store
	bool truncated;    // events were dropped for --max-events
	VEC(struct run_object) objects;
	VEC(struct caveat) caveats;
	VEC(struct measure) measures;
	vec_string tags; // sorted
	struct arena arena;
};

void binary_entry_free(struct binary_entry *entry);
void run_entry_free(struct run_entry *entry);

// The path to show, and its last component.
const char *binary_path(const struct binary_entry *entry);
const char *binary_name(const struct binary_entry *entry);

// True also of an entry and itself.
bool binaries_are_twins(const struct binary_entry *one, const struct binary_entry *other);

// An index of symbols only holds no analysis to redo.
static inline bool binary_is_stale(const struct binary_entry *entry)
{
	return entry->analysis < INDEX_ANALYSIS && !(entry->flags & BINARY_SYMBOLS_ONLY);
}

// Positive if `one` has the better index. A full index beats one of symbols only, then more debug
// info wins, and then the newer analysis.
int binary_compare_indexes(const struct binary_entry *one, const struct binary_entry *other);

// "none", "symbols", "partial", "line-tables" or "full".
const char *debug_level_name(enum debug_level level);

// "entry", "exit", "tail-exit" and so on.
const char *sled_kind_name(enum sled_kind kind);

// "xray-basic", "xray-fdr", "xray-profiling", "xray-yaml", "perf-script", "perf-data", "probe"
// or "sleds".
const char *run_kind_name(enum run_kind kind);

bool run_is_traced(const struct run_entry *run);  // an XRay log
bool run_is_sampled(const struct run_entry *run); // a perf profile

// The end of its window, or else its ingest: nothing that it saw ran later.
static inline int64_t run_end(const struct run_entry *run)
{
	return run->ended_at ? run->ended_at : run->ingested_at;
}

bool run_has_caveat(const struct run_entry *run, enum caveat_kind kind);

// The first of the run's objects that is bound to this binary, or NULL.
const struct run_object *run_object_of(const struct run_entry *run, const struct sha256 *binary);

// Whether it watched some binary, and is complete for each that it was to watch.
bool run_is_complete(const struct run_entry *run);

void run_copy_caveat(struct run_entry *run, const struct caveat *caveat);

PRINTF(5, 6)
void run_add_caveat(struct run_entry *run, enum caveat_kind kind, bool hides_calls, uint64_t count,
                    const char *format, ...);
