// What the runs showed of each spot: a line and column of the source that has code. The code of a
// spot may be in many places, in inlined copies, template instances and binaries, and all add up.
#pragma once

#include "query/analysis/lines/spots/source_graph.h"
#include "query/analysis/status/status.h"

enum spot_fact {
	SPOT_HAS_CODE = 1 << 0, // or names a function; else it only has gcc's marker
	SPOT_LEADS = 1 << 1,    // it is where its line's code starts in some basic block
	SPOT_CALLS = 1 << 2,    // the optimiser neither deletes nor hoists a call
	SPOT_MARKED = 1 << 3,   // gcc marks where its statement begins
	SPOT_MEASURED = 1 << 4, // a run watched its binary block by block
	SPOT_NAMES_FUNCTION = 1 << 5,
	SPOT_ENDS_FUNCTION = 1 << 6,
	SPOT_INCLUDED = 1 << 7, // its function is declared in another file
	SPOT_ABORTS = 1 << 8,   // it has a call that never returns, which SPOT_CALLS leaves out
	SPOT_BRANCHES = 1 << 9,
	SPOT_INLINES_ABORT = 1 << 10, // such a call is in a copy that it inlines
	SPOT_CALL_RAN = 1 << 11,
	SPOT_ABORT_RAN = 1 << 12,
	SPOT_FIRM = 1 << 13,     // it has a branch or a store, which are not done early
	SPOT_FIRM_HIT = 1 << 14, // one of those, or a call, proves that it ran
	SPOT_MERGED = 1 << 15,   // its call or jump may be one with that of another statement
	SPOT_ANY_CALL = SPOT_CALLS | SPOT_ABORTS | SPOT_INLINES_ABORT,
};

// What it shows that some code ran, from the least to the most.
enum hit {
	HIT_NONE,
	HIT_MOVABLE, // it may have been hoisted to where it ran
	HIT_JOINED, // several paths lead to it, so it may be the like code of two statements in one
	HIT_PROVED,
};

struct spot {
	uint32_t file, line; // the file is the caller's number for it
	uint32_t statement;  // a row of its file's graph, or NONE
	uint16_t column;
	uint16_t facts;
	bool has_twin;      // its function may have run as one that it was merged with, under other
	                    // lines
	bool has_stand_in;  // or as merged code that has no lines
	bool may_be_folded; // a call of its function may have left no code at all
	bool keeps_call;    // it has a call that could not have been folded along with its function
	bool has_test;      // a branch is in its code, or in what that inlines
	bool is_optimised;  // some of its code may be
	bool from_gcc;      // likewise
	bool from_go;
	bool ends_scope;      // clang put the destructors of a scope without braces here
	bool follows_rival;   // control may have come to its marker from the other side of a branch
	bool has_silent_part; // in a body or copy that ran
	bool inlines_abort;   // which spots_merge() counts as a call, unless a call of it vanished
	uint8_t code_hit, marker_hit; // enum hit
	uint8_t seen;                 // enum mark: how some instruction of it was seen to run
	// How many bodies and inlined copies that ran hold it, and the last of them.
	uint32_t holders, last_holder;
	uint32_t instances; // if it names functions: how many of their bodies and copies ran
	struct verdict
	        verdict; // on the rest of its instructions, until statement_flow.h has spoken
	struct verdict line_verdict; // then also on the statements of its line that have no code
	struct verdict function;     // on the functions that it belongs to
	struct verdict unseen;       // on whether one of them was called without leaving a trace
};

// A way through optimised code that ran, from a call or branch of one statement to the next call or
// branch.
struct hop {
	uint32_t file;
	uint32_t from, to; // rows of its graph; `to` is NONE if the way leaves the function
	bool skips_test;   // it starts at a call in a condition, and meets no branch of that
};

// A zeroed one is empty.
struct spots {
	VEC(struct spot) list;
	VEC(struct hop) hops;
	VEC(struct source_graph) graphs; // for each file; the caller adds them
	struct map rows, known_hops;
};

// The row of a place. A new one is silent.
uint32_t spots_intern(struct spots *spots, uint32_t file, uint32_t line, uint32_t column);

// Most are there already, from another copy or instance.
void spots_add_hop(struct spots *spots, struct hop hop);

// Adds what a walk found in the bodies that follow those of `spots`.
void spots_merge(struct spots *spots, const struct spots *later);

// By file, line and column, and the hops likewise. Nothing can be added afterwards.
void spots_sort(struct spots *spots);
void spots_free(struct spots *spots);
