// The chains of hidden frames that the code of one binary has from one function to another.
#pragma once

#include "query/analysis/frames/hidden_frames.h"

struct function_chain {
	struct span frames; // empty for a direct call
	// If a call of it goes through a pointer, which makes it only a candidate: that call, and
	// what holds the address. Else NONE.
	uint32_t xref, call;
	uint32_t last_host; // as in struct chain_search
	uint32_t export;    // at which it starts, or NONE
};

// A function, or with NONE a symbol that the binary imports.
struct chain_end {
	uint32_t function;
	const char *import;
};

// A zeroed one is empty.
struct function_chains {
	hidden_frames frames;
	VEC(struct function_chain) chains; // certain ones first, and then shortest first
	bool cut_short;                    // there may be more
	bool has_open_calls;               // a pointer that was not followed may lead there too
};

// Either function may be inlined. Chains with the same functions and kinds are given once. A
// pointer is followed to the functions whose address the caller can find itself; and if that gives
// no chain at all, to any whose address is taken. Last come the pointers that hidden frames call.
void function_chains_find(const struct index *index, uint32_t caller, struct chain_end callee,
                          struct function_chains *found);

// The same from outside the binary, so that the exported function is the first hidden frame.
void function_chains_from_exports(const struct index *index, struct chain_end callee,
                                  struct function_chains *found);
void function_chains_free(struct function_chains *found);

// The source line at which `frame` calls `next` (NULL: the callee), or zeros if it is not known.
struct call_site frame_call_site(const struct index *index, const struct hidden_frame *frame,
                                 const struct hidden_frame *next);
