// The statements of one function as a graph, with what is known of each. For the files of this
// folder.
#pragma once

#include "query/analysis/lines/spots/spots.h"

enum row_fact {
	ROW_UNWATCHED = 1 << 0,
	ROW_CALLED_UNSEEN = 1 << 1, // the head of a function that may have run without a trace
	ROW_QUIET = 1 << 2,         // it has code, all of which was watched, and none of which ran
	ROW_SILENT = 1 << 3,        // quiet, with code in every instance of its function that ran
	ROW_BARRIER = 1 << 4,       // quiet, with a call: control cannot have passed it
	ROW_RAN = 1 << 5,
	ROW_ESCAPES = 1 << 6,  // a path without a barrier leads from it to an exit, or to what ran
	ROW_REACHED = 1 << 7,  // a path without a barrier leads to it from what ran
	ROW_FINISHES = 1 << 8, // a path without silent code leads from it to an exit
	ROW_STARTS = 1 << 9,   // a path without silent code leads to it from an entry
	ROW_LEADS_OUT = 1 << 10, // a path leads from it to an exit, past nothing that ran
	ROW_DOUBTED = 1 << 11,   // it may have run, even if it is silent
	ROW_DISPUTED = 1 << 12,  // its evidence and a neighbour's cannot both be right
	ROW_LIVE = 1 << 13,   // it ran or is doubted, or such a row leads to it without silent code
	ROW_WORKS = 1 << 14,  // it calls or loops
	ROW_FOLDED = 1 << 15, // a call that was folded to nothing may have come to it
	ROW_TWINNED = 1 << 16,   // it may have run under the lines of a merged function
	ROW_OPENS = 1 << 17,     // it comes before the first branch of a function that may have run
	ROW_STRAY = 1 << 18,     // unoptimised code of it ran for another statement
	ROW_UNREACHED = 1 << 19, // unoptimised, and control cannot have gone on from it
	ROW_UNTOLD = 1 << 20,    // its own code does not tell whether it ran
	ROW_MATCHED = 1 << 21,   // unoptimised code of the pattern before it ran
	ROW_BYPASSED = 1 << 22,  // a way that ran may have been threaded past it
	ROW_VISITED = 1 << 23,   // by the search at hand
	ROW_ON_WAY = 1 << 24,    // to the goal of that search
};

// What the spots of a row add up to.
struct row_evidence {
	uint16_t facts; // enum spot_fact
	uint8_t code_hit, marker_hit;
	bool from_gcc, follows_marker, has_twin, has_stand_in, may_be_folded, keeps_call, has_test;
	bool follows_rival; // as in struct spot
	bool tests_first;   // it has a branch at an earlier place than any call
	uint32_t holders, instances;
};

// Keeps a long function from taking quadratic time.
enum { MOST_STEPS_BACK = 16 };

enum flow_direction { FORWARD, BACKWARD };

// The graph of one outermost function. Its rows are numbered from its first.
struct source_flow {
	const struct statement *rows;
	uint32_t count;
	bool is_optimised; // some of its code is; else each instruction is where the source has it
	bool is_rust;
	VEC(struct row_evidence) evidence;
	VEC(struct hop) hops; // between its rows
	vec_u32 facts;
	vec_u32 first_edge[2], edges[2]; // by direction; a row's end where the next row's begin
	vec_u32 pending;
};

// Starts on another function, of which nothing is known. It borrows `rows`.
void source_flow_open(struct source_flow *flow, const struct statement *rows, uint32_t count,
                      const int32_t *successors, uint32_t edge_count);
void source_flow_free(struct source_flow *flow);

// Gives `fact` to `start`, and to each row that it leads to without meeting one of `stops`.
void source_flow_spread(struct source_flow *flow, uint32_t start, enum flow_direction direction,
                        uint32_t fact, uint32_t stops);

// The first row from `row` on that has code or chooses, or ends the function.
uint32_t source_flow_skip_codeless(const struct source_flow *flow, uint32_t row);

#define EACH_NEIGHBOUR(next, flow, direction, row)                                                 \
	for (const uint32_t *next =                                                                \
	             (flow)->edges[direction].items + (flow)->first_edge[direction].items[row];    \
	     next <                                                                                \
	     (flow)->edges[direction].items + (flow)->first_edge[direction].items[(row) + 1];      \
	     next++)

static inline bool row_has(const struct source_flow *flow, uint32_t row, uint32_t facts)
{
	return flow->facts.items[row] & facts;
}

// The row at a stored distance; itself if the store is damaged.
static inline uint32_t row_from(const struct source_flow *flow, uint32_t row, int32_t distance)
{
	return row + (uint32_t)distance < flow->count ? row + (uint32_t)distance : row;
}

static inline struct row_evidence *evidence_of(const struct source_flow *flow, uint32_t row)
{
	return &flow->evidence.items[row];
}

static inline bool row_is(const struct source_flow *flow, uint32_t row, unsigned flags)
{
	return flow->rows[row].flags & flags;
}

static inline uint32_t dominator_of(const struct source_flow *flow, uint32_t row)
{
	return row_from(flow, row, flow->rows[row].dominator);
}

static inline bool row_exits(const struct source_flow *flow, uint32_t row)
{
	return flow->rows[row].flags & STATEMENT_EXITS;
}

static inline uint32_t row_degree(const struct source_flow *flow, enum flow_direction direction,
                                  uint32_t row)
{
	return flow->first_edge[direction].items[row + 1] - flow->first_edge[direction].items[row];
}

// The first of the three parts of a `for`, or the last. Either leads to its test.
static inline bool row_precedes_loop_test(const struct source_flow *flow, uint32_t row)
{
	return row_is(flow, row, STATEMENT_LOOP) && row_degree(flow, FORWARD, row) == 1;
}

static inline const uint32_t *row_successors(const struct source_flow *flow, uint32_t row)
{
	return flow->edges[FORWARD].items + flow->first_edge[FORWARD].items[row];
}
