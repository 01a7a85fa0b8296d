// What an optimiser cannot make vanish, whatever the arguments. It needs no run.
//
// A call vanishes in one of two ways. It is deleted, if the callee has no effect; or it is inlined,
// and the path that it takes is folded away.
#pragma once

#include "db/base/bitmap.h"
#include "query/analysis/outline/instances.h"
#include "query/analysis/outline/overloads.h"
#include "query/analysis/outline/step_flow.h"
#include "query/analysis/survival/builds.h"
#include "query/analysis/survival/quiet_paths.h"

// What counts as a trace. A function that is cheap to inline can lose its stores too, when they go
// to the caller's locals. One that the compiler kept as a call is inlined elsewhere only because
// constant arguments cut it down to an early exit. Start-up code that LLVM runs while it compiles
// loses its calls too, as long as it has the callee.
enum folding { FOLDING_FREE, FOLDING_TO_EXIT, FOLDING_EVALUATED, FOLDING_COUNT };

struct survival {
	const struct index *index;
	const struct outline_map *map;
	struct step_cache *steps;
	struct instances *instances;
	const struct builds *builds;
	uint8_t *effects, *stores, *spelled_out,
	        *traces[FOLDING_COUNT]; // for each function: an answer, once it is known
	struct map imports;             // by string: whether calls of it can be folded
	struct map guesses;             // by name: what name_may_be_guessed() said
	struct bitmap addressed;        // functions; made when it is needed
	// By hash: the imports whose code another binary has, if the question is about that. Or
	// NULL.
	const struct map *foreign_symbols;
	unsigned recursion;
	bool met_open_question; // so the answers may depend on the order of the questions
};

void survival_init(struct survival *survival, struct step_cache *steps, struct instances *instances,
                   const struct builds *builds);
void survival_free(struct survival *survival);

// Whether some path through it does what no compiler may leave out, so no call of it is deleted,
// nor moved to where it runs less often.
bool function_has_effects(struct survival *survival, uint32_t function);
bool call_has_effects(struct survival *survival, uint32_t call);

// Whether every path through it leaves something that must survive, wherever it is inlined.
bool function_leaves_trace(struct survival *survival, uint32_t function, enum folding folding);

// Whether the children near the step may all be those of another call on its line, which means
// another overload or instance.
bool step_may_lack_children(const struct survival *survival, struct children children,
                            const struct step *step);

// Whether the step's call leaves a trace in any instance, given the children of one.
bool step_leaves_trace(struct survival *survival, struct children children, const struct step *step,
                       enum folding folding);

// Whether some instances of the function show all that its step can call. function_children() then
// has those.
bool step_is_resolved(struct survival *survival, uint32_t function, const struct step *step);

// Whether it is resolved, to calls that leave a trace whatever their arguments.
bool step_always_leaves_trace(struct survival *survival, uint32_t function, const struct step *step,
                              enum folding folding);

// Makes witnesses of the arms of `if constexpr` that the function was compiled without.
void mark_discarded_arms(struct survival *survival, uint32_t function, struct steps steps,
                         step_state *states);

// Fills `paths` for an instance that is a whole body whose flow is known; else false.
bool instance_find_quiet_paths(struct survival *survival, struct instance instance,
                               enum folding folding, struct quiet_paths *paths);

// Whether it writes memory other than its own stack, itself or through what it calls.
bool function_stores(struct survival *survival, uint32_t function);

// Whether it is known to write something that no argument leads to.
bool function_stores_to_global(struct survival *survival, uint32_t function);

// Whether a call is made exactly where its source is reached. One that only computes may be moved.
bool call_stays(struct survival *survival, uint32_t call);

// Whether an optimiser chose to leave the call, or some call of the function. One in unoptimised
// code says nothing of what another unit inlines.
bool call_was_kept(const struct survival *survival, uint32_t call);
bool function_is_kept(const struct index *index, uint32_t function);

// Whether a virtual call of that name may have been made by comparing the pointer with a guess, and
// folding what was guessed. The indirect call that is left is then only for other targets.
bool name_may_be_guessed(struct survival *survival, uint32_t name);

// Whether some instruction forms its address, as a guess needs.
bool function_is_addressed(struct survival *survival, uint32_t function);

// clang puts a base's destructor in the place of one that adds nothing to it, in vtables too. Only
// the variant that frees the object is then left.
bool destructor_is_replaced(const struct index *index, uint32_t function);

// Whether a macro wrote it that spells no test, so that every call runs all of it.
bool function_is_straight(struct survival *survival, uint32_t function);
