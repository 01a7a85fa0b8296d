// Places a profile's frames in one binary, and counts how well they fit it.
//
// Text does not say whether it prints file offsets or runtime addresses, but both agree with the
// link-time address in their low twelve bits. So a frame's name and those bits nearly always give
// its address, and a name that allows no such address shows that this is another build.
#pragma once

#include "indexer/perf/fold/sample_stream.h"

enum placing {
	PLACED_NOWHERE,
	PLACED_BY_NAME,    // `address` is only that of the function's body
	PLACED_AMBIGUOUS,  // several functions have its name
	PLACED_AT_ADDRESS, // `address` is the frame's own, at link time
};

struct placement {
	uint64_t address;
	enum placing placing;
};

struct fit {
	uint32_t names_fitting, names_contradicting;
	uint32_t unnamed_in_bodies; // perf found no name where this binary has one
	uint32_t outside_code;      // samples taken where this binary has no code
};

struct frame_placer {
	const struct sample_stream *stream;
	const struct sample_object *object; // NULL for frames whose object the text leaves out
	const struct index *index;
	bool names_only; // the addresses are known to be another build's
};

// Sets `placements[row]` for each of `rows`, which are rows of `stream.frames`.
struct fit frames_place(const struct frame_placer *placer, const vec_u32 *rows,
                        struct placement *placements);
