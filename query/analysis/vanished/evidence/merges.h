// Compilers merge the like calls of two branches into one, which keeps the place of one at most. A
// function that only makes such a call is then left with no code, though the call survives.
#pragma once

#include "query/analysis/vanished/evidence/merge_keys.h"
#include "query/analysis/vanished/evidence/observed.h"

enum { MOST_CALLS_OF_WRAPPER = 4 };

// For a host: all of LLVM's that may have run, but for their cleanups. With gcc, too many calls
// look as if they were merged.
#define ANY_HOST (NONE - 1)

// It remembers one host at a time, so ask about each in turn.
struct merges {
	const struct observed *observed;
	struct survival *survival;
	struct merge_keys keys;
	struct map answers;       // by question
	uint32_t host;            // NONE at first
	vec_u32 merged_names;     // of the merged calls that may have run
	name_filter merged_calls; // the same
	name_filter merged_stops; // those that ran, and never return
	struct map merged_rows;   // of `merged_names`, by name
	bool ran_stop;
	bool has_merged_stores; // that may have run; only looked for under pseudo-probes
};

void merges_init(struct merges *merges, const struct observed *observed, struct survival *survival);
void merges_free(struct merges *merges);

bool child_is_silent(const struct observed *observed, uint32_t host, const struct child *child);
bool call_is_silent(const struct observed *observed, uint32_t host, uint32_t call);

// Whether several paths lead to the call, which may then stand for several of the source.
bool call_may_be_shared(const struct index *index, uint32_t call);

bool host_ran_merged_code(struct merges *merges, uint32_t host);
bool host_ran_merged_call(struct merges *merges, uint32_t host, uint32_t name);

// Whether a call ran there that never returns.
bool host_ran_stop(struct merges *merges, uint32_t host);

// No copy of it is known, and it is more than a wrapper, or still called and not said to be
// inlined. Then no call of it is taken to have been merged away, but into one that never returns.
bool function_is_only_called(const struct index *index, uint32_t function);

// Whether a call of the function, inlined in the host, may have left only merged code.
bool function_may_be_merged(struct merges *merges, uint32_t host, uint32_t function);

// For the host that was last asked about. It is equal in the hosts that must get the same answer.
uint64_t merge_question_of_function(struct merges *merges, uint32_t function);
uint64_t merge_question_of_definition(struct merges *merges, uint32_t definition);

// The same for any of its functions, or for its steps if none has a record.
bool definition_may_be_merged(struct merges *merges, uint32_t host, uint32_t definition);

// Whether a call that has no code in the host may have left some there that was merged.
bool absent_call_may_be_merged(struct merges *merges, uint32_t host, const struct step *step);

// Gives STEP_RAN to the function's steps that may have been merged. False if there is none.
bool judge_merged_steps(struct merges *merges, uint32_t host, uint32_t function, struct steps steps,
                        step_state *states);

// Whether it may be merged in some host that ran a merged call which never returns. Constant
// arguments can cut even a large function down to such a call.
bool merged_stop_may_hide(struct merges *merges, uint32_t function);
