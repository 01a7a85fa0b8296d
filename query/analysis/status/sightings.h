// What the selected runs saw and watched of one binary's code, body by body and copy by copy.
#pragma once

#include "query/analysis/status/views.h"

// The evidence bits come first, so `marks & MARK_RAN` is the evidence.
enum mark {
	MARK_XRAY = 1 << 0,
	MARK_PERF = 1 << 1,
	MARK_PROBE = 1 << 2,
	MARK_INFERRED = 1 << 3,
	MARK_RAN = MARK_XRAY | MARK_PERF | MARK_PROBE | MARK_INFERRED,
	MARK_WATCHED = 1 << 4,
	MARK_WATCHED_FULLY = 1 << 5, // by a complete run
	// Of a copy: its host ran in a run that could not see the copy. Of a body: it may have run
	// under the name of a function that it is folded with.
	MARK_MAYBE = 1 << 6,
	MARK_OUTSIDE_LOG = 1 << 7, // a complete log watched it, but it may run when no log is open
};

struct sightings {
	const struct selection *selection;
	const struct subject *subject;
	const struct index *index;
	uint8_t *bodies;    // enum mark, for each body; whole only once there is `inference`
	uint8_t *copies;    // for each copy; whole only once its host is settled
	uint64_t *calls;    // for each body: entry records
	bool calls_counted; // some run counts entries
	struct inference *inference; // NULL until something needs a proof
	view_list views;
	bool *settled; // for each body
	struct bitmap outside_log;
	uint32_t blind_code_ran; // for blind_code_may_hide()
	struct bitmap units_that_ran;
};

// Marks the bodies that were seen or watched. Proofs and copies cost far more, and wait until they
// are asked for. It borrows `selection`.
MUST_USE struct error *sightings_gather(const struct selection *selection,
                                        const struct subject *subject, struct sightings *sightings);

// The marks of one body or copy. Not for several threads, unless all are settled.
uint8_t sightings_of_body(struct sightings *sightings, uint32_t body);
uint8_t sightings_of_copy(struct sightings *sightings, uint32_t copy);

// Marks every copy, on all cores.
void sightings_settle_all(struct sightings *sightings);

void sightings_free(struct sightings *sightings);
