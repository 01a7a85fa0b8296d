// Why a function is, or is not, in a trace: plain sentences, each with a code and its evidence.
// docs/reference/frames.md lists the codes.
#pragma once

#include "query/analysis/reach/reach.h"
#include "query/analysis/selection/filter.h"
#include "query/analysis/status/status.h"

enum fact_kind { FACT_NULL, FACT_TEXT, FACT_COUNT, FACT_ADDRESS, FACT_BOOL, FACT_LIST, FACT_GROUP };

// A piece of evidence. Lists and groups have children; those of a list have no key.
struct fact {
	const char *key;
	enum fact_kind kind;
	const char *text;
	uint64_t number;
	struct fact *first, *last, *next;
};

struct reason {
	const char *code;
	const char *text;
	struct fact *evidence; // a group, or NULL if none was asked for
	bool minor;            // a short answer leaves it out
};

// A zeroed one is empty.
struct reasons {
	VEC(struct reason) list;
	struct arena arena;
};

void reasons_free(struct reasons *reasons); // leaves it empty and usable

// Explains functions of one binary. Threads may share it if its verdicts came from
// verdicts_reach() and they ask for no evidence.
struct explainer {
	struct selection *selection;
	const struct subject *subject;
	const struct index *index;
	struct verdicts *verdicts;
	const struct reach_map *reach; // may be set after explainer_init(), to explain silence
	const struct filter *filter;   // for --path-map
	bool traced, sampled, probed;  // the kinds of run that the subject has
	struct short_names *short_names;
};

void explainer_init(struct explainer *explainer, const struct selection *selection,
                    const struct subject *subject, struct verdicts *verdicts,
                    const struct filter *filter);
void explainer_free(struct explainer *explainer);

// A function's name as sentences have it. Threads may share the explainer, which owns the name.
const char *explainer_short_name(const struct explainer *explainer, uint32_t function);

// Appends the reasons for one function, the one that matters most first. Without `with_evidence` it
// reads no call trees and names only a few places in each sentence, which makes it cheap enough to
// ask of every function.
MUST_USE struct error *reasons_explain(const struct explainer *explainer, uint32_t function,
                                       bool with_evidence, struct reasons *reasons);

// Appends one reason, whose evidence is the `chain` that keeps the function alive. The explainer
// has its `reach`.
void reasons_explain_reach(const struct explainer *explainer, uint32_t function,
                           struct reasons *reasons);

struct profile;
struct function_totals;

// Appends what a profile shows of one of its functions, which no selected binary has.
void reasons_explain_profiled(const struct profile *profile, uint32_t function,
                              const struct function_totals *totals, struct reasons *reasons);

// Appends the reasons why `pattern` names no function of the selected binaries.
MUST_USE struct error *reasons_explain_absence(struct selection *selection, const char *pattern,
                                               struct reasons *reasons);
