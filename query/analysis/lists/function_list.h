// The functions of a selection: joined across its binaries by identity, rolled up if asked,
// judged, and filtered. Every list and report of functions starts here, so their totals agree.
#pragma once

#include "query/analysis/reach/reach.h"
#include "query/analysis/selection/filter.h"
#include "query/analysis/status/status.h"

// One function of one subject.
struct member {
	uint32_t subject, function;
};

enum form { FORM_DISCARDED = 0, FORM_BODY = 1, FORM_INLINED_AWAY = 2, FORM_BODY_AND_INLINED = 3 };

// One row: a function in all the selected binaries that have it.
struct listed_function {
	struct span members; // the first gives the name, file and address; one with a body leads
	struct verdict verdict;
	uint8_t form; // enum form
	bool instrumented, toolchain, copies_unknown;
	uint32_t owner_flags; // FUNCTION_TOOLCHAIN, _ARTIFICIAL, _DEPENDENCY and _TEST, for
	                      // filter_hides()
	bool sleds_fired, calls_known;
	uint32_t copies; // inlined copies in all members
	uint64_t size;   // bytes of its bodies; of several binaries, in the one where it is largest
	uint64_t calls;
};

struct function_list {
	const struct selection *selection;
	const struct filter *filter;
	struct verdicts *verdicts; // for each subject
	struct reach_map *reach;   // empty until function_list_find_reach()
	VEC(struct member) members;
	VEC(struct listed_function) functions; // by file and line; unknown files last
	uint32_t without_source;       // of `totals`: those that only the source could settle
	uint32_t totals[STATUS_COUNT]; // rows that there would be without --status
	uint32_t hidden[STATUS_COUNT]; // rows that --all would add
	uint32_t hidden_dependencies, hidden_tests; // among those
	uint32_t ignored;                           // rows that the ignore file took out
	VEC(struct listed_function) excluded;  // by LCOV_EXCL_LINE or its kin, on their first line
	VEC(struct listed_function) elsewhere; // that only --file left out
};

static inline const struct index *function_list_index(const struct function_list *list,
                                                      struct member member)
{
	return list->selection->subjects.items[member.subject].index;
}

// Decides whether a function belongs in a list at all, before it is counted or filtered.
typedef bool function_test(const struct listed_function *row);

// The list borrows `selection` and `filter`.
MUST_USE struct error *function_list_build(const struct selection *selection,
                                           const struct filter *filter, struct function_list *list);
// For a caller that will ask for the reach, which is then found while the functions are judged.
MUST_USE struct error *function_list_build_with_reach(const struct selection *selection,
                                                      const struct filter *filter,
                                                      struct function_list *list);
MUST_USE struct error *function_list_build_where(const struct selection *selection,
                                                 const struct filter *filter,
                                                 function_test *belongs,
                                                 struct function_list *list);
void function_list_free(struct function_list *list);

// The row that some of the members of a row would make alone.
struct listed_function function_list_row_of(const struct function_list *list, struct span members);

// Reach costs a pass over every call, so it is found only when first asked for. Threads may share
// the list again afterwards.
const struct reach_map *function_list_find_reach(const struct function_list *list);

// After function_list_find_reach().
enum reach reach_of_row(const struct function_list *list, const struct listed_function *row);

// A row's strings. Reuse one from row to row; they last until the next call.
struct function_text {
	const struct index *index;       // of the first member
	const struct function *function; // the first member
	const char *name, *symbol;
	const char *path; // after --path-map; NULL if unknown
	struct text name_buffer, path_buffer;
};

// Without `with_name` it skips the demangling and leaves `name` NULL. Threads may share `list`.
void function_list_describe(const struct function_list *list, const struct listed_function *row,
                            bool with_name, struct function_text *text);
void function_text_free(struct function_text *text);

// "discarded", "body", "inlined-away" or "body+inlined".
const char *form_name(enum form form);
