// Finds the chains of frames that can lie, unseen, between a call site and a callee: inlined
// copies, tail callers, bodies without sleds, and callers that a frame-pointer walk steps over.
//
// Fill in the first fields of a zeroed search, aim it once, and start it from each call site.
#pragma once

#include "query/analysis/profile/profile.h"

struct hidden_frame {
	uint32_t function; // NONE for a gap: frames may be missing here that cannot be named
	uint32_t body;     // the host of its code
	uint32_t copy;     // or NONE
	uint32_t call;     // the call or jump that leads on from its host, or NONE
	enum frame_kind kind;
};

typedef VEC(struct hidden_frame) hidden_frames;

// What the trace at hand can hide, beside inlined copies and tail callers.
enum hiding {
	HIDES_SLEDLESS = 1 << 0,
	HIDES_SKIPPED = 1 << 1,     // callers of functions that link no frame
	HIDES_LEAF_CALLER = 1 << 2, // the goal was sampled, perhaps before it linked its frame
	// A body with sleds that jumps straight to the goal. A log without losses shows that.
	HIDES_LAST_JUMP = 1 << 3,
};

// Returns whether to go on. `chain` is outermost first, and lasts for the call.
typedef bool chain_visitor(void *context, const hidden_frames *chain);

// Whether `call`, through a pointer, may lead to `target` by what `host` shows. That is the call's
// own host, or one above it in the chain.
typedef bool pointer_judge(void *context, uint32_t call, uint32_t host, uint32_t target);

struct chain_search {
	const struct index *index;
	unsigned hiding;
	// Leave out no possibility: follow pointers and libraries too, and give a chain that ends
	// in a gap wherever the search cannot go on. Else give only what the code spells out.
	bool exhaustive;
	unsigned most_bodies; // in a chain
	chain_visitor *visit;
	pointer_judge
	        *judge; // if set, only chains with one pointer call in a hidden body are given
	void *context;

	bool stopped;       // by the visitor
	bool cut_short;     // a limit kept it from some chain
	uint32_t last_host; // of the chain being visited: the goal, or what holds its copy
	struct chain_goal *goal;
	VEC(struct chain_step) path;
	size_t skipped_copies, work;
	bool past_pointer;
	struct map depths; // the least at which each host has been searched for a pointer call
	hidden_frames chain;
	vec_u32 copies;
};

// At one host. NONE stands for code that is in no body of this binary.
void chain_search_aim_at_body(struct chain_search *search, uint32_t host);

// At each body and inlined copy of a function.
void chain_search_aim_at_function(struct chain_search *search, uint32_t function);

// At the calls of a symbol in another binary. It is borrowed.
void chain_search_aim_at_import(struct chain_search *search, const char *symbol);

// Visits the chains that start with `call`, without the `skipped_copies` outermost copies there.
void chain_search_from_call(struct chain_search *search, uint32_t call, size_t skipped_copies);

// The same, for a call through a pointer that is supposed to lead to `callee`.
void chain_search_from_pointer(struct chain_search *search, uint32_t call, size_t skipped_copies,
                               uint32_t callee);

// The same, for a call of `host` from another binary. The search must not be exhaustive.
void chain_search_from_outside(struct chain_search *search, uint32_t host);

// Visits the chains to the goal's copies inside `copy`, or with NONE anywhere in `host`.
void chain_search_within(struct chain_search *search, uint32_t host, uint32_t copy);

// Visits what `call` alone shows: the copies there, its callee if that is known, and a gap.
void chain_search_give_up(struct chain_search *search, uint32_t call);

void chain_search_free(struct chain_search *search);

// Whether its code is another function's too.
bool body_is_shared(const struct index *index, uint32_t body);

// Appends the copies that hold `address`, outermost first; a gap if folding leaves them in doubt.
void hidden_frames_inlined_at(const struct index *index, uint32_t body, uint64_t address,
                              vec_u32 *scratch, hidden_frames *frames);
