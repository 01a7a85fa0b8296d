// The chains of hidden frames that the code of one binary has from one function to another.
#pragma once

#include "query/analysis/frames/hidden_frames.h"

enum chain_basis {
	BASIS_CODE,    // the code spells out every call
	BASIS_POINTER, // a candidate: its first call goes through a pointer
	BASIS_SOURCE,  // a candidate: the source has a call of that name, which left no instruction
};

struct function_chain {
	struct span frames; // empty for a direct call
	enum chain_basis basis;
	uint32_t xref;    // of BASIS_POINTER: what holds the address; else NONE
	const char *path; // of BASIS_SOURCE: where the call is
	uint32_t line;
};

// A zeroed one is empty.
struct function_chains {
	hidden_frames frames;
	VEC(struct function_chain) chains; // by basis, and then shortest first
	bool cut_short;                    // there may be more
	bool has_open_calls;               // a pointer that was not followed may lead there too
};

// Either function may be inlined. Chains with the same functions and kinds are given once. A
// pointer is followed to the functions whose address the caller can find itself; and if that gives
// no chain at all, to any whose address is taken.
void function_chains_find(const struct index *index, uint32_t caller, uint32_t callee,
                          struct function_chains *found);
void function_chains_free(struct function_chains *found);

// The source line at which `frame` calls `next` (NULL: the callee), or zeros if it is not known.
struct call_site frame_call_site(const struct index *index, const struct hidden_frame *frame,
                                 const struct hidden_frame *next);
