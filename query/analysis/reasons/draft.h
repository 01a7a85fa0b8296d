// One function's explanation while it is written. For the files of this directory only.
#pragma once

#include "db/tables/index_search.h"
#include "query/analysis/reasons/reasons.h"

// A sentence names this many places; the evidence lists more.
enum { MOST_SPOKEN = 3, MOST_LISTED = 1000 };

// A function or a table in a chain, and the place where it refers to the next.
struct chain_link {
	uint32_t subject;
	const char *how; // "call", "inlined", "address", "table" or "unknown"
	const char *name;
	const char *path; // or NULL
	uint32_t line;
	bool is_function;
};

struct short_name {
	struct short_name *earlier;
	char text[];
};

// Made once they are needed.
struct short_names {
	struct short_name *_Atomic last; // so that freeing a few does not touch every slot
	struct short_name *_Atomic of_function[];
};

struct draft {
	const struct explainer *explainer;
	const struct index *index;
	uint32_t row;
	const struct function *function;
	struct verdict verdict;
	bool with_evidence;
	struct reasons *reasons;
	struct text sentence;
	struct fact *evidence; // of the open reason; NULL without `with_evidence`

	// After draft_find_chain().
	enum reach reach;
	VEC(struct chain_link) chain;
	const struct arrival *start, *doubtful; // its first step; the first with a doubt, or NULL
};

// A reason is opened, spoken and given facts, then closed.
void reason_open(struct draft *draft);
void reason_close(struct draft *draft, const char *code);

PRINTF(2, 3) void say(struct draft *draft, const char *format, ...);

// What goes before item `number` of a spoken list of `count`: nothing, ", " or " and ". False
// when the item is past those that are spoken.
bool say_next(struct draft *draft, size_t number, size_t count);

// " and 4 more", if a list of `count` was cut.
void say_rest(struct draft *draft, size_t count);

// The function's name without parameters or template arguments.
void say_function(struct draft *draft, uint32_t function);

// " at parse.c:12", if the place is known.
void say_place(struct draft *draft, uint32_t file, uint32_t line);

// These do nothing, and return NULL, when `parent` is NULL. A NULL `text` is a null fact.
struct fact *fact_add(struct draft *draft, struct fact *parent, const char *key,
                      enum fact_kind kind, uint64_t number);
void fact_add_text(struct draft *draft, struct fact *parent, const char *key, const char *text);
void fact_add_function(struct draft *draft, struct fact *parent, const char *key,
                       uint32_t function);
void fact_add_place(struct draft *draft, struct fact *parent, uint32_t file, uint32_t line);

// A group in `list`, or NULL once that has MOST_LISTED.
struct fact *fact_add_item(struct draft *draft, struct fact *list);

// The function's body number `nth`; the main one is 0.
uint32_t draft_body(const struct draft *draft, uint32_t nth);

// The source place of a row of `calls`; zeroed if it is not known.
struct call_site call_place(const struct index *index, uint32_t call);

// The first caveat of the subject's runs that spoils their stacks, or NULL.
const struct caveat *spoiled_stacks_of(const struct explainer *explainer);

// " XRay logged 3 calls." and the like, for the counts that are not 0.
void say_counts(struct draft *draft, uint64_t calls, uint64_t samples, uint64_t self_samples);

// Needs the explainer's `reach`.
void draft_find_chain(struct draft *draft);
void say_link(struct draft *draft, const struct chain_link *link);
void say_reach(struct draft *draft);
void explain_reach(struct draft *draft);

// Orders the reasons from `first` on, and marks the minor ones.
void rank_reasons(struct draft *draft, size_t first);

// Each adds its reasons if they hold.
void explain_broken_stacks(struct draft *draft);
MUST_USE struct error *explain_appearance(struct draft *draft);
MUST_USE struct error *explain_tests(struct draft *draft);
void explain_inlining(struct draft *draft);
void explain_split(struct draft *draft);
void explain_tail_calls(struct draft *draft);
void explain_folding(struct draft *draft);
void explain_missing_sled(struct draft *draft);
MUST_USE struct error *explain_frameless_callees(struct draft *draft);
void explain_not_called(struct draft *draft);
void explain_blind_runs(struct draft *draft);
void explain_thin_debug_info(struct draft *draft);
