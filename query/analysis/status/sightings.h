// What the selected runs saw and watched of one binary's code, body by body and copy by copy.
#pragma once

#include "query/analysis/code/marks.h"
#include "query/analysis/status/views.h"

struct sightings {
	const struct selection *selection;
	const struct subject *subject;
	const struct index *index;
	uint8_t *bodies, *copies; // enum mark, for each
	uint64_t *calls;          // for each body: entry records
	bool calls_counted;       // some run counts entries
	struct inference *inference;
	view_list views;
	struct bitmap outside_log;
	uint32_t blind_code_ran; // for blind_code_may_hide()
	uint8_t *probed;         // for each function: what its pseudo-probes show, as marks
};

// Adds up the runs, draws what they prove, and marks every body and copy. It borrows `selection`.
MUST_USE struct error *sightings_gather(const struct selection *selection,
                                        const struct subject *subject, struct sightings *sightings);

// Reads only what the runs say of the code of a few functions. If that shows that each of them ran,
// `*settled` is set, and `sightings` is true of their bodies, their copies and the hosts of those.
// Else it stays empty.
MUST_USE struct error *sightings_glance(const struct selection *selection,
                                        const struct subject *subject, const vec_u32 *functions,
                                        struct sightings *sightings, bool *settled);

// Whether the instruction at an offset in `host` was watched, and ran in no run.
bool sightings_show_silence(const struct sightings *sightings, uint32_t host, uint32_t offset);

void sightings_free(struct sightings *sightings);
