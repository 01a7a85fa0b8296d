// Goes through a body that may have run and the copies in it, and holds their code against their
// source.
#pragma once

#include "query/analysis/vanished/hosts/handovers.h"
#include "query/analysis/vanished/hosts/merged_calls.h"
#include "query/analysis/vanished/hosts/named_twins.h"
#include "query/analysis/vanished/hosts/probed_calls.h"
#include "query/analysis/vanished/hosts/silence.h"
#include "query/analysis/vanished/hosts/targets.h"

struct hosts {
	const struct observed *observed;
	const struct index *index;
	const struct outline_map *map;
	const struct builds *builds;
	struct survival *survival;
	bool only_forced; // they are unoptimised Rust, which inlines only what it is told to
	struct silence silence;
	struct named_twins named_twins;
	struct merged_calls merged;
	struct probed_calls probed;
	bool *unreached;       // for each copy: its call is proved not to have been made
	struct bitmap entered; // copies that the source proves to have been entered
	uint32_t *last_host;   // for each function: the last in which it was followed, plus 1
	struct map known;      // the hashes of the steps' findings so far
	VEC(step_state) states;
	finding_list findings; // for the caller to take
	struct arena arena;    // has their states
	// Of the host at hand:
	uint32_t host;
	struct handovers handovers;
	struct targets targets;
	bool lost_call; // it may lack the code for a call of its source
};

void hosts_init(struct hosts *hosts, const struct observed *observed, struct survival *survival,
                const struct builds *builds);
void hosts_free(struct hosts *hosts);

// Adds to its findings, but leaves out much that an earlier host gave.
void hosts_follow(struct hosts *hosts, uint32_t host);
