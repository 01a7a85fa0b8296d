// The frame lines of one sample of `perf script` after another, into the stream's frames.
#pragma once

#include "indexer/perf/decode/script_line.h"

// A frame's line, parsed once however often it recurs.
struct frame_line {
	struct sample_frame frame;
	uint32_t rows[2]; // in the stream, as an interrupted address and as a caller; NONE until
	                  // used
	bool is_kernel, inlined;
};

// One frame of the sample at hand.
struct chain_link {
	uint32_t line;
	bool inlined; // on its own line, or on the srcline under it
};

// Zeroed, with `stream` set, it is empty.
struct script_chain {
	struct sample_stream *stream;
	struct map line_rows; // by a hash of the text
	VEC(struct frame_line) lines;
	VEC(struct chain_link) links; // leaf first
	vec_u32 frames;
};

void script_chain_free(struct script_chain *chain);

// The row in `lines` for a frame's text, or NONE if it is no frame.
uint32_t script_chain_line(struct script_chain *chain, struct slice text);

// Appends that row to `links`.
void script_chain_add(struct script_chain *chain, uint32_t line);

// Empties `links` into the sample's stack, which is borrowed until the next call.
void script_chain_end(struct script_chain *chain, struct sample *sample);
