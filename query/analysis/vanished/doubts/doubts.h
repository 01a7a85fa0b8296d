// Spreads doubt from the calls that may have vanished to all that those would have called.
#pragma once

#include "query/analysis/outline/narrowing.h"
#include "query/analysis/survival/builds.h"
#include "query/analysis/survival/survival.h"
#include "query/analysis/vanished/evidence/observed.h"
#include "query/analysis/vanished/evidence/vanishing.h"

enum task_kind { TASK_NAME, TASK_DEFINITION, TASK_UNRECORDED, TASK_FUNCTION, TASK_EARLY_EXITS };

struct doubts {
	const struct index *index;
	const struct outline_map *map;
	struct survival *survival;
	const struct builds *builds;
	struct bitmap tested;        // sources whose tests may have been compiled
	struct vanishing *functions; // the answer
	struct vanishing *wanted;    // for each definition: why it may have been called
	struct bitmap passed;        // definitions whose address may have been passed on
	struct bitmap made;          // closures whose place may have been reached
	struct map twinned;          // the instances that doubts_add_inlined_early() has followed
	bool *queued;                // for each definition
	struct bitmap effectful; // definitions that are known to have no instance without effects
	struct bitmap
	        ran_unrecorded; // definitions of which an instance without a record may have run
	struct map used_names;  // rows of `uses`
	VEC(struct vanishing) uses;
	struct bitmap followed[FOLDING_TO_EXIT + 1]; // functions
	struct overloads overloads;
	struct map open_rows;        // of `open_spans`, by definition
	VEC(struct span) open_spans; // in `open_functions`
	vec_u32 open_functions;
	struct map unrecorded;        // by definition and types: those that were followed
	struct map *unrecorded_heads; // the caller's, or NULL: the first lines of those
	struct map quiet_templates;   // by definition: whether some instance could vanish whole
	struct map merged;          // by definition and function: the stand-ins that were followed
	struct map misread;         // definitions that were followed for such a function
	struct map guessed_names;   // of the virtual calls that were met
	struct map generated_names; // by name and ground: those whose functions were all added
	struct map closures;        // by caller and definition: whether a function matched
	struct map target_holders;  // by definition: the arities for which it was searched
	struct map pasted;          // rows of `fragments`
	VEC(struct vanishing) fragments;
	size_t fragments_followed;
	VEC(struct doubt_task {
		enum task_kind kind;
		uint32_t subject;
		uint32_t types; // as in struct caller
	}) tasks;
	bool only_forced; // the caller is unoptimised Rust, which inlines only what it is told to
	enum start_up start_up; // START_UP_PLAIN, unless all that is followed is such code
	bool met_vanished_call;
	uint32_t pointer_arities; // a bit for that of each call through a pointer that may have
	                          // vanished
	VEC(struct taken_address {
		uint32_t definition;
		uint32_t arities; // of the calls that could reach it
		struct vanishing why;
	}) addresses; // that wait for such a call
	bool cut;     // some macro was too large to follow
};

void doubts_init(struct doubts *doubts, struct survival *survival, const struct builds *builds);
void doubts_free(struct doubts *doubts); // all but `functions`

void doubts_add_targets(struct doubts *doubts, struct target target, struct vanishing why);

// A step may have been reached. `state` says what the code shows of it.
void doubts_add_step(struct doubts *doubts, struct caller caller, const struct step *step,
                     step_state state);

// If the body is a wrapper that Go's compiler wrote, it may hold the method that it wraps.
void doubts_add_wrapped(struct doubts *doubts, uint32_t row);

// The same for a call that an identical function may have run in the place of.
void doubts_add_twinned(struct doubts *doubts, struct caller caller, const struct step *step);

// The code of another may have run in the place of that instance, or with NONE of any.
void doubts_add_stand_in(struct doubts *doubts, uint32_t row, uint32_t function,
                         struct vanishing why);

// The same where that code is an identical function's.
void doubts_add_twin(struct doubts *doubts, uint32_t row, uint32_t function, struct vanishing why);

// Only adds the small functions that were inlined in it before it was merged.
void doubts_add_inlined_early(struct doubts *doubts, uint32_t row, uint32_t function);

// A call of it may have vanished whole, if it is one that can.
void doubts_add_function(struct doubts *doubts, uint32_t function, struct vanishing why);
void doubts_add_definition(struct doubts *doubts, uint32_t row, struct vanishing why);

// The same, for a definition that no name leads to.
void doubts_add_root(struct doubts *doubts, uint32_t row);

// A function without a definition may have run. All that is named where it stands may be called.
void doubts_add_misread(struct doubts *doubts, uint32_t function);

// The definition may have run, so its type is in use.
void doubts_use_type(struct doubts *doubts, uint32_t row);

// It may have run. What it calls is the caller's to follow.
void doubts_mark(struct doubts *doubts, uint32_t function, struct vanishing why);

// Follows all that was added.
void doubts_spread(struct doubts *doubts);

// The same but for pasted names, which take a pass over all functions.
void doubts_follow_tasks(struct doubts *doubts);

// Whether doubts_add_function() could ever mark it.
bool doubts_may_fold(struct doubts *doubts, uint32_t function);

// Adds the members that the C++ library may call, in source that is not read.
void doubts_add_library_calls(struct doubts *doubts);

// Adds the initialisers of variables, and the functions that run before and after main().
void doubts_add_start_up(struct doubts *doubts);

// Follows those once more, where they may have lost more than other code.
void doubts_follow_start_up(struct doubts *doubts);

// For the other files of this folder.

// Whether the definition is followed already, and on a ground that allows as much.
static inline bool doubts_know(const struct doubts *doubts, uint32_t row, struct vanishing why)
{
	return doubts->queued[row] && doubts->wanted[row].ground <= why.ground;
}

static inline enum folding doubts_folding(const struct doubts *doubts, enum folding usual)
{
	return doubts->start_up == START_UP_EVALUATED ? FOLDING_EVALUATED : usual;
}

// `defines`: the name is pasted outside any braces.
void doubts_add_pasted(struct doubts *doubts, const struct step *step, bool defines,
                       struct vanishing why);
void doubts_follow_fragments(struct doubts *doubts);
void doubts_add_task(struct doubts *doubts, enum task_kind kind, uint32_t subject);
bool doubts_may_vanish(struct doubts *doubts, uint32_t function, enum folding folding);

// The target of a pointer is found late, when only a small function or an early exit is still
// worth inlining.
enum folding folding_through_pointer(const struct index *index, uint32_t function);

// Whether a call of some instance could vanish by that way.
bool doubts_may_fold_late(struct doubts *doubts, uint32_t definition);

// Whether the name is in a table that the optimiser has not looked into.
bool doubts_spare_entry(const struct doubts *doubts, uint32_t table, uint32_t name);

void doubts_add_folded(struct doubts *doubts, uint32_t function, struct vanishing why,
                       enum folding folding);
bool doubts_wait_for_type(const struct doubts *doubts, const struct definition *definition);
void doubts_use_name(struct doubts *doubts, uint32_t name, struct vanishing where);
bool doubts_may_lack_instance(struct doubts *doubts, uint32_t row);
void doubts_add_unrecorded(struct doubts *doubts, uint32_t row, uint32_t types);
