// Spreads doubt from the calls that may have vanished to all that those would have called.
#pragma once

#include "query/analysis/vanished/builds.h"
#include "query/analysis/vanished/silence.h"
#include "query/analysis/vanished/vanished.h"

enum task_kind { TASK_NAME, TASK_DEFINITION, TASK_FUNCTION, TASK_EARLY_EXITS };

struct doubts {
	const struct index *index;
	const struct outline_map *map;
	struct survival *survival;
	const struct builds *builds;
	struct vanishing *functions; // the answer
	struct vanishing *wanted;    // for each definition: why it may have been called
	bool *queued;                // for each definition
	struct map used_names;       // rows of `uses`
	VEC(struct vanishing) uses;
	struct bitmap followed[FOLDING_COUNT]; // functions
	uint32_t caller;                       // the function whose steps are being added, or NONE
	uint32_t standard_scope;               // the name `std`
	struct map closures; // by caller and definition: whether a function matched
	struct map pasted;   // the fragments that were met
	VEC(struct fragment {
		uint32_t name;
		bool is_prefix;
		bool defines; // it is pasted outside any function
		struct vanishing why;
	}) fragments; // that wait to be followed
	VEC(struct doubt_task {
		enum task_kind kind;
		uint32_t subject;
	}) tasks;
	bool met_vanished_call;
	bool sees_through_pointers; // a call through one may have vanished
	VEC(struct taken_address {
		uint32_t definition;
		struct vanishing why;
	}) addresses; // that wait for that
	bool cut;     // some macro was too large to follow
};

void doubts_init(struct doubts *doubts, struct survival *survival, const struct builds *builds);
void doubts_free(struct doubts *doubts); // all but `functions`

// A step of the definition in `row` may have been reached. `state` says what the code shows of it.
void doubts_add_step(struct doubts *doubts, uint32_t row, const struct step *step, uint8_t state);

// A call of it may have vanished whole, if it is one that can.
void doubts_add_function(struct doubts *doubts, uint32_t function, struct vanishing why);
void doubts_add_definition(struct doubts *doubts, uint32_t row, struct vanishing why);

// The definition may have run, so its type is in use.
void doubts_use_type(struct doubts *doubts, uint32_t row);

// It may have run. What it calls is the caller's to follow.
void doubts_mark(struct doubts *doubts, uint32_t function, struct vanishing why);

// Follows all that was added.
void doubts_spread(struct doubts *doubts);

// Whether doubts_add_function() could ever mark it.
bool doubts_may_fold(struct doubts *doubts, uint32_t function);
