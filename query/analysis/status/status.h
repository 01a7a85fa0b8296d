// The status of each function of one binary. docs/reference/statuses.md is the specification.
#pragma once

#include "query/analysis/status/sightings.h"
#include "query/analysis/vanished/screen.h"
#include "query/analysis/vanished/vanished.h"

// In order of precedence: a function, or a group of them, has the first that holds of any part.
enum status {
	STATUS_RAN,
	STATUS_MAYBE_RAN,
	STATUS_UNOBSERVED,
	STATUS_NOT_SEEN,
	STATUS_NEVER_RAN,
	STATUS_COUNT
};

// Why a function is neither `ran` nor `never-ran`.
enum doubt {
	DOUBT_NONE,
	DOUBT_HOST_RAN,        // maybe-ran: a copy without a probe sits in a body that ran
	DOUBT_FOLDED,          // maybe-ran: it shares code that ran
	DOUBT_VANISHED,        // maybe-ran: a call of it may have run, and left no instruction
	DOUBT_MOVED,           // maybe-ran: code of it ran, which may have been hoisted
	DOUBT_UNWATCHED,       // unobserved
	DOUBT_INCOMPLETE_RUNS, // not-seen
	DOUBT_OUTSIDE_LOG,     // not-seen: ELF constructors or destructors reach it
	DOUBT_COPIES_UNKNOWN,  // not-seen: debug info is too thin
	DOUBT_NO_SOURCE,       // not-seen: only the source could prove more
	DOUBT_NO_CODE,         // not-seen: a changed line of a function that no binary has
};

// Aligned so that it moves as one word; three bytes are put together in memory, which stalls.
struct __attribute__((aligned(4))) verdict {
	uint8_t status;   // enum status
	uint8_t evidence; // enum mark
	uint8_t doubt;    // enum doubt
};

struct verdicts {
	struct sightings sightings;
	struct vanishing *vanished; // for each function; NULL until one needs it
	struct map unrecorded;      // filled with `vanished`, as vanished_find() says
	struct screen *screen;      // NULL until one needs it
	struct map cleared;         // the functions that the screen spared the search
	struct verdict *functions;  // for each function of the index; NULL after verdicts_open()
};

// Prepares to judge a few functions: verdicts_prepare() for each, and then verdict_of().
MUST_USE struct error *verdicts_open(const struct selection *selection,
                                     const struct subject *subject, struct verdicts *verdicts);

// Judges every function. Threads may then share the verdicts.
MUST_USE struct error *verdicts_reach(const struct selection *selection,
                                      const struct subject *subject, struct verdicts *verdicts);
void verdicts_judge_all(struct verdicts *verdicts); // the same, after verdicts_open()
void verdicts_free(struct verdicts *verdicts);

// If the function stayed silent, searches the source for calls that vanished. That is done once.
void verdicts_prepare(struct verdicts *verdicts, uint32_t function);

// The same, but skips the search if no call of the function can vanish. It pays for a few
// functions.
void verdicts_prepare_one(struct verdicts *verdicts, uint32_t function);

// Does that search in any case, to fill `vanished` for functions that ran.
void verdicts_find_vanished(struct verdicts *verdicts);

// For a silent function of which another binary may have folded a call.
void verdicts_doubt_by_other_binary(struct verdicts *verdicts, uint32_t function);

struct verdict verdict_of(const struct verdicts *verdicts, uint32_t function);

// The same, but a function ran even if it only stood in for another instance of its template.
struct verdict verdict_of_text(const struct verdicts *verdicts, uint32_t function);

// The verdict on one body or one inlined copy alone.
struct verdict verdict_of_body(const struct verdicts *verdicts, uint32_t body);
struct verdict verdict_of_copy(const struct verdicts *verdicts, uint32_t copy);

// The verdict on two parts of one function.
struct verdict verdict_join(struct verdict one, struct verdict other);

// "ran", "maybe-ran", "unobserved", "not-seen" or "never-ran".
const char *status_name(enum status status);

// NULL for DOUBT_NONE, else a word such as "host-ran".
const char *doubt_name(enum doubt doubt);

// Fills `names` from "xray", "perf", "probe" and "inferred", and returns how many.
size_t evidence_names(unsigned evidence, const char *names[4]);
