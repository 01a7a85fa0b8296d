// Proves, from XRay runs and the disassembly, that code without a sled of its own ran: inlined
// copies, and bodies that were not logged. docs/internals/inference.md has the rules and why they
// hold.
#pragma once

#include "db/base/text.h"
#include "db/tables/index.h"
#include "db/tables/run.h"
#include "query/analysis/code/marks.h"

// What the runs of one binary showed. Runs only add facts; the proofs are drawn once, from all.
struct inference;

// It borrows `index`.
ALLOCATES struct inference *inference_new(const struct index *index);
void inference_free(struct inference **inference); // NULL is fine

// Takes the facts of one run, in which the binary is `object`. Any but an XRay run adds nothing.
void inference_add_run(struct inference *inference, const struct run_entry *entry,
                       const struct run *run, uint32_t object);

// Call once, after the last run. Sets MARK_INFERRED on each body that is proved to have run and has
// no other evidence. Folded code is never marked: it may have run as another function.
void inference_mark(struct inference *inference, uint8_t *body_marks);

// After inference_mark(): the same for the copies in one body, whose marks start at `marks`.
// Threads may share the inference.
void inference_mark_copies(const struct inference *inference, uint32_t body, uint8_t *marks);

// After inference_mark(): whether the source of a range of `host`'s code is proved to have run.
bool inference_proves_range(const struct inference *inference, uint32_t host,
                            struct code_range range);

enum proof_rule {
	PROOF_EXIT,        // the host's exit was logged, and `address` is on every path to an exit
	PROOF_CALL_EDGE,   // the host was logged calling `other`, and cannot without passing
	                   // `address`
	PROOF_ONLY_CALLER, // `other` ran, only the host calls it, and cannot without passing
	                   // `address`
	PROOF_RETURN, // a proved call from `other` returned, and `address` is on every path out
};

// Why the instruction at `address` in `host`, and so `function`, must have run.
struct proof {
	enum proof_rule rule;
	uint32_t host;  // a body
	uint32_t other; // a body, or NONE
	uint32_t copy; // the copy that holds the instruction; NONE if it is, or calls, the function
	uint32_t function;
	uint64_t address;
};

// After inference_mark(): a proof that `function` ran. False if there is none.
bool inference_prove(const struct inference *inference, uint32_t function, struct proof *proof);

// Appends the proof as a plain sentence or two.
void proof_describe(const struct index *index, const struct proof *proof, struct text *out);

// "exit", "call-edge", "only-caller" or "return".
const char *proof_rule_name(enum proof_rule rule);
