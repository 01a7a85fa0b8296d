#include "query/analysis/diff/diff.h"

#include "query/analysis/diff/code_change.h"
#include "query/analysis/profile/profile_totals.h"

// Smaller moves in time are noise, however large a part of the function's own they are.
enum { LEAST_CHANGE_NS = 1000000, LEAST_CHANGE_PARTS = 100 }; // 1 ms, and 1% of all the time

const char *change_name(enum change_kind kind)
{
	static const char *const names[CHANGE_KIND_COUNT] = {
		"added",
		"removed",
		"changed",
		"sled-gained",
		"sled-lost",
		"now-inlined-away",
		"no-longer-inlined-away",
		"newly-ran",
		"no-longer-ran",
		"slower",
		"faster",
	};
	return names[kind];
}

static struct member shown_member(const struct diff *diff, const struct diff_pair *pair,
                                  enum side side)
{
	return diff->lists[side].members.items[pair->sides[side].shown];
}

const struct build *diff_shown_build(const struct diff *diff, const struct diff_pair *pair,
                                     enum side side)
{
	return &diff->matching.builds[side].items[shown_member(diff, pair, side).subject];
}

void diff_describe(const struct diff *diff, const struct diff_pair *pair, enum side side,
                   bool with_name, struct function_text *text)
{
	struct listed_function row = { .members = { pair->sides[side].shown, 1 } };
	function_list_describe(&diff->lists[side], &row, with_name, text);
}

// Pairing

// A member that has a body.
struct coded_member {
	uint32_t pair, side, subject;
	uint32_t member; // a row of the list's `members`
};

typedef VEC(struct coded_member) coded_members;

static uint64_t key_of(const struct diff *diff, enum side side, uint32_t row)
{
	struct member member = diff->lists[side].members.items[row];
	return diff->matching.builds[side].items[member.subject].keys[member.function];
}

// A function with a name and a body stands best for the rest.
static int rank_for_showing(const struct diff *diff, enum side side, uint32_t row)
{
	struct member member = diff->lists[side].members.items[row];
	const struct build *build = &diff->matching.builds[side].items[member.subject];
	return 2 * build_names(build, member.function) +
	       (index_function(build->index, member.function)->bodies.count != 0);
}

static void add_row(struct diff *diff, enum side side, const struct listed_function *row,
                    coded_members *coded)
{
	uint32_t fresh = (uint32_t)diff->pairs.count, first = row->members.first;
	uint32_t pair = map_intern(&diff->pair_rows, key_of(diff, side, first), fresh);
	if (pair == fresh)
		VEC_PUSH(&diff->pairs, (struct diff_pair){ 0 });
	struct diff_state *state = &diff->pairs.items[pair].sides[side];
	if (!state->present ||
	    rank_for_showing(diff, side, first) > rank_for_showing(diff, side, state->shown)) {
		state->shown = first;
		state->owner_flags = row->owner_flags;
	}
	state->verdict = state->present ? verdict_join(state->verdict, row->verdict) : row->verdict;
	state->present = true;
	state->form |= row->form;
	state->instrumented |= row->instrumented;
	state->calls_known |= row->calls_known;
	state->size += row->size;
	state->calls += row->calls;
	for (uint32_t i = first; i < first + row->members.count; i++) {
		struct member member = diff->lists[side].members.items[i];
		const struct index *index = diff->matching.builds[side].items[member.subject].index;
		if (index_function(index, member.function)->bodies.count)
			VEC_PUSH(coded, (struct coded_member){ pair, side, member.subject, i });
	}
}

// Without debug info, every program's `main` is one row. Its members may match apart.
static void pair_up(struct diff *diff, enum side side, coded_members *coded)
{
	const struct function_list *list = &diff->lists[side];
	VEC_EACH (row, &list->functions) {
		uint32_t end = row->members.first + row->members.count;
		for (struct span run = { row->members.first }; run.first < end;
		     run.first += run.count) {
			for (run.count = 1; run.first + run.count < end &&
			                    key_of(diff, side, run.first + run.count) ==
			                            key_of(diff, side, run.first);)
				run.count++;
			struct listed_function part = run.count == row->members.count
			                                      ? *row
			                                      : function_list_row_of(list, run);
			add_row(diff, side, &part, coded);
		}
	}
}

// Code

static int compare_coded(const void *left, const void *right)
{
	const struct coded_member *one = left, *other = right;
	int order = COMPARE(map_key(one->pair, one->side), map_key(other->pair, other->side));
	return order ? order
	             : COMPARE(map_key(one->subject, one->member),
	                       map_key(other->subject, other->member));
}

static const struct build *build_of(const struct diff *diff, const struct coded_member *member)
{
	return &diff->matching.builds[member->side].items[member->subject];
}

// `firsts` are the first members of one pair in a build of each side.
static void compare_builds(struct diff *diff, const coded_members *coded,
                           const struct coded_member *const firsts[SIDE_COUNT])
{
	struct build_functions sides[SIDE_COUNT] = { 0 };
	for (enum side side = OLD; side < SIDE_COUNT; side++) {
		const struct coded_member *first = firsts[side];
		sides[side].build = build_of(diff, first);
		for (const struct coded_member *each = first;
		     each < coded->items + coded->count && each->pair == first->pair &&
		     each->side == side && each->subject == first->subject;
		     each++)
			VEC_PUSH(&sides[side].functions,
			         diff->lists[side].members.items[each->member].function);
	}
	struct diff_pair *pair = &diff->pairs.items[firsts[OLD]->pair];
	pair->code_differs = !builds_are_twins(sides[OLD].build, sides[NEW].build) &&
	                     code_differs(&diff->matching, sides);
	for (enum side side = OLD; side < SIDE_COUNT; side++) {
		if (pair->code_differs && diff_shown_build(diff, pair, side) != sides[side].build)
			pair->sides[side].shown = firsts[side]->member;
		vec_free(&sides[side].functions);
	}
}

// Compares the function in each program that has it on both sides. If there is none, it has moved
// from one binary to another. `members` are those of one pair.
static void compare_code(struct diff *diff, const coded_members *members)
{
	SCOPED(map_free) struct map firsts = { 0 }; // by build
	const struct coded_member *first_new = NULL;
	VEC_EACH (each, members) {
		map_intern(&firsts, (uintptr_t)build_of(diff, each),
		           (uint32_t)(each - members->items));
		first_new = first_new || each->side == OLD ? first_new : each;
	}
	if (!first_new || first_new == members->items)
		return;
	const struct diff_pair *pair = &diff->pairs.items[first_new->pair];
	bool compared = false;
	for (uint32_t row = 0; row < members->count && !pair->code_differs; row++) {
		const struct coded_member *own = &members->items[row], *sides[SIDE_COUNT];
		const struct build *build = build_of(diff, own);
		uint32_t other =
		        build->partner ? map_get(&firsts, (uintptr_t)build->partner) : NONE;
		if (other == NONE || map_get(&firsts, (uintptr_t)build) != row ||
		    (own->side == NEW && build->partner->partner == build))
			continue;
		sides[own->side] = own;
		sides[other_side(own->side)] = &members->items[other];
		compare_builds(diff, members, sides);
		compared = true;
	}
	if (!compared)
		compare_builds(diff, members,
		               (const struct coded_member *[]){ members->items, first_new });
}

static void compare_all_code(struct diff *diff, coded_members *coded)
{
	VEC_SORT(coded, compare_coded);
	for (size_t first = 0, end = 0; first < coded->count; first = end) {
		while (end < coded->count && coded->items[end].pair == coded->items[first].pair)
			end++;
		compare_code(diff, &(coded_members){ coded->items + first, end - first });
	}
}

// Time

// The first measure of time that both sides have, or NULL.
static const char *shared_measure(const struct selection selections[SIDE_COUNT])
{
	SCOPED(vec_free) measure_list old = { 0 };
	SCOPED(vec_free) measure_list new = { 0 };
	profile_measures(&selections[OLD], &old);
	profile_measures(&selections[NEW], &new);
	VEC_EACH (one, &old)
		VEC_EACH (other, &new)
			if (one->is_time && other->is_time && !strcmp(one->name, other->name))
				return one->name;
	return NULL;
}

static struct error *add_times(struct diff *diff, struct selection *selection, enum side side)
{
	SCOPED(profile_free) struct profile profile = { 0 };
	TRY(profile_build(selection, &(struct profile_options){ .event = diff->measure },
	                  &profile));
	SCOPED(profile_totals_free) struct profile_totals totals = { 0 };
	profile_totals_compute(&profile, &totals);
	uint32_t runs = GREATER(profile.runs_used, 1U);
	diff->time_ns[side] = totals.weight / runs;

	SCOPED(map_free) struct map builds = { 0 };
	VEC_EACH (build, &diff->matching.builds[side])
		map_put(&builds, (uintptr_t)build->index,
		        (uint32_t)(build - diff->matching.builds[side].items));
	for (size_t i = 0; i < profile.functions.count; i++) {
		const struct profile_function *function = &profile.functions.items[i];
		uint32_t build = map_get(&builds, (uintptr_t)function->index);
		if (build == NONE || function->function == NONE || !totals.functions[i].kinds)
			continue;
		uint32_t pair =
		        map_get(&diff->pair_rows,
		                diff->matching.builds[side].items[build].keys[function->function]);
		if (pair == NONE)
			continue;
		struct diff_state *state = &diff->pairs.items[pair].sides[side];
		state->timed = true;
		state->self_ns += totals.functions[i].self / runs;
		state->total_ns += totals.functions[i].total / runs;
	}
	return NULL;
}

// Judging

// A sled comes and goes with the body, so that alone is not also a change of sleds.
static unsigned build_changes(const struct diff_state *old, const struct diff_state *new)
{
	// Only some toolchains keep a record of what they discard, so that is as good as absent.
	if (old->form == FORM_DISCARDED || new->form == FORM_DISCARDED)
		return old->form == new->form
		               ? 0
		               : 1U << (old->form == FORM_DISCARDED ? CHANGE_ADDED
		                                                    : CHANGE_REMOVED);
	if ((old->form & FORM_BODY) != (new->form &FORM_BODY))
		return 1U << (old->form & FORM_BODY ? CHANGE_NOW_INLINED_AWAY
		                                    : CHANGE_NO_LONGER_INLINED_AWAY);
	if (old->instrumented != new->instrumented)
		return 1U << (new->instrumented ? CHANGE_SLED_GAINED : CHANGE_SLED_LOST);
	return 0;
}

static bool ran(const struct diff_state *state)
{
	return state->verdict.status == STATUS_RAN;
}

static bool was_silent(const struct diff_state *state)
{
	return state->verdict.status == STATUS_NOT_SEEN ||
	       state->verdict.status == STATUS_NEVER_RAN;
}

static unsigned time_changes(const struct diff *diff, const struct diff_options *options,
                             const struct diff_state *old, const struct diff_state *new)
{
	if (!old->timed || !new->timed)
		return 0;
	uint64_t lesser = LESSER(old->self_ns, new->self_ns);
	uint64_t moved = GREATER(old->self_ns, new->self_ns) - lesser;
	uint64_t whole = GREATER(diff->time_ns[OLD], diff->time_ns[NEW]);
	if (moved < LEAST_CHANGE_NS || moved < whole / LEAST_CHANGE_PARTS ||
	    100.0 * (double)moved < options->threshold_percent * (double)old->self_ns)
		return 0;
	return 1U << (lesser == old->self_ns ? CHANGE_SLOWER : CHANGE_FASTER);
}

// In order of rising interest, since a pair is as interesting as its better side.
enum interest { FILTERED_OUT, IGNORED, HIDDEN, WANTED };

// The lists are built whole and filtered here: were a function filtered from one side alone, it
// would seem added or removed.
static enum interest interest_in(const struct diff *diff, const struct filter *filter,
                                 const struct diff_pair *pair, enum side side,
                                 struct function_text *text)
{
	const struct diff_state *state = &pair->sides[side];
	if (!state->present || (filter->instrumented && !state->instrumented) ||
	    (filter->statuses && !(filter->statuses & 1U << state->verdict.status)))
		return FILTERED_OUT;
	diff_describe(diff, pair, side, filter_needs_names(filter), text);
	if (!filter_passes(filter, text->name, text->symbol, text->path))
		return FILTERED_OUT;
	if (filter_hides(filter, state->owner_flags))
		return HIDDEN;
	return filter_ignores(filter, text->name, text->symbol, text->path) ? IGNORED : WANTED;
}

// A build shows only the inlined functions that its debug info names.
static bool is_unmatched_inlined(const struct diff *diff, const struct diff_pair *pair)
{
	enum side side = pair->sides[OLD].present ? OLD : NEW;
	const struct build *build = diff_shown_build(diff, pair, side);
	return !pair->sides[other_side(side)].present &&
	       pair->sides[side].form == FORM_INLINED_AWAY && build->partner &&
	       build->partner->subject->debug_level != build->subject->debug_level;
}

static void judge_pair(struct diff *diff, const struct filter *filter,
                       const struct diff_options *options, const struct diff_pair *pair,
                       struct function_text *text)
{
	const struct diff_state *old = &pair->sides[OLD], *new = &pair->sides[NEW];
	if (is_unmatched_inlined(diff, pair)) {
		diff->unmatched_inlined++;
		return;
	}
	unsigned kinds = build_changes(old, new) | time_changes(diff, options, old, new) |
	                 (pair->code_differs ? 1U << CHANGE_CHANGED : 0);
	unsigned unproved = 0;
	if (old->present && new->present && ran(old) != ran(new)) {
		bool proved = options->undecided || was_silent(old) || was_silent(new);
		unsigned kind = 1U << (ran(new) ? CHANGE_NEWLY_RAN : CHANGE_NO_LONGER_RAN);
		kinds |= proved ? kind : 0;
		unproved = proved ? 0 : kind & options->kinds;
	}
	kinds &= options->kinds;
	if (!kinds && !unproved)
		return;

	enum interest in_old = interest_in(diff, filter, pair, OLD, text);
	enum interest in_new = interest_in(diff, filter, pair, NEW, text);
	enum interest interest = GREATER(in_old, in_new);
	diff->hidden += kinds && interest == HIDDEN;
	diff->ignored += kinds && interest == IGNORED;
	if (interest != WANTED)
		return;
	diff->undecided += unproved != 0;
	for (enum change_kind kind = 0; kind < CHANGE_KIND_COUNT; kind++)
		if (kinds & 1U << kind)
			VEC_PUSH(&diff->changes, (struct change){ kind, pair });
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *one = left, *other = right;
	return one->kind != other->kind ? COMPARE(one->kind, other->kind)
	                                : COMPARE(one->pair, other->pair);
}

struct error *diff_build(struct selection selections[SIDE_COUNT], const struct filter *filter,
                         const struct diff_options *options, struct diff *diff)
{
	diff->everything = (struct filter){ .path_mappings = filter->path_mappings,
		                            .all = true,
		                            .rollup = filter->rollup };
	matching_build(selections, filter->rollup, &diff->matching);
	SCOPED(vec_free) coded_members coded = { 0 };
	for (enum side side = OLD; side < SIDE_COUNT; side++) {
		TRY(function_list_build(&selections[side], &diff->everything, &diff->lists[side]));
		pair_up(diff, side, &coded);
	}
	if (options->kinds & 1U << CHANGE_CHANGED)
		compare_all_code(diff, &coded);
	diff->measure = shared_measure(selections);
	for (enum side side = OLD; diff->measure && side < SIDE_COUNT; side++)
		TRY(add_times(diff, &selections[side], side));

	SCOPED(function_text_free) struct function_text text = { 0 };
	VEC_EACH (pair, &diff->pairs)
		judge_pair(diff, filter, options, pair, &text);
	VEC_SORT(&diff->changes, compare_changes);
	return NULL;
}

void diff_free(struct diff *diff)
{
	function_list_free(&diff->lists[OLD]);
	function_list_free(&diff->lists[NEW]);
	vec_free(&diff->changes);
	vec_free(&diff->pairs);
	map_free(&diff->pair_rows);
	matching_free(&diff->matching);
}
