#include "query/analysis/lists/diff.h"

#include "query/analysis/profile/profile_totals.h"

// Smaller moves in time are noise, however large a part of the function's own they are.
enum { LEAST_CHANGE_NS = 1000000, LEAST_CHANGE_PARTS = 100 }; // 1 ms, and 1% of all the time

const char *change_name(enum change_kind kind)
{
	static const char *const names[CHANGE_KIND_COUNT] = {
		"added",     "removed",          "sled-gained",
		"sled-lost", "now-inlined-away", "no-longer-inlined-away",
		"newly-ran", "no-longer-ran",    "slower",
		"faster",
	};
	return names[kind];
}

static uint64_t key_of(const struct diff *diff, const struct index *index, uint32_t function,
                       struct text *scratch)
{
	function_key_maker *make =
	        diff->everything.rollup ? identity_of_family : identity_of_function;
	return make(&diff->identities, index, function, scratch);
}

static void state_add(struct diff_state *state, const struct listed_function *row)
{
	state->verdict = state->row ? verdict_join(state->verdict, row->verdict) : row->verdict;
	state->row = state->row ? state->row : row;
	state->form |= row->form;
	state->instrumented |= row->instrumented;
	state->calls_known |= row->calls_known;
	state->size += row->size;
	state->calls += row->calls;
}

static void pair_up(struct diff *diff, enum side side)
{
	const struct function_list *list = &diff->lists[side];
	SCOPED(text_free) struct text scratch = { 0 };
	VEC_EACH (row, &list->functions) {
		struct member member = list->members.items[row->members.first];
		const struct index *index = list->selection->subjects.items[member.subject].index;
		uint64_t key = key_of(diff, index, member.function, &scratch);
		uint32_t fresh = (uint32_t)diff->pairs.count;
		uint32_t pair = map_intern(&diff->pair_rows, key, fresh);
		if (pair == fresh)
			VEC_PUSH(&diff->pairs, (struct diff_pair){ 0 });
		state_add(&diff->pairs.items[pair].sides[side], row);
	}
}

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

	SCOPED(text_free) struct text scratch = { 0 };
	for (size_t i = 0; i < profile.functions.count; i++) {
		const struct profile_function *function = &profile.functions.items[i];
		if (function->function == NONE || !totals.functions[i].kinds)
			continue;
		uint32_t pair = map_get(&diff->pair_rows, key_of(diff, function->index,
		                                                 function->function, &scratch));
		if (pair == NONE)
			continue;
		struct diff_state *state = &diff->pairs.items[pair].sides[side];
		state->timed = true;
		state->self_ns += totals.functions[i].self / runs;
		state->total_ns += totals.functions[i].total / runs;
	}
	return NULL;
}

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
	if (!state->row || (filter->instrumented && !state->instrumented) ||
	    (filter->statuses && !(filter->statuses & 1U << state->verdict.status)))
		return FILTERED_OUT;
	function_list_describe(&diff->lists[side], state->row, filter_needs_names(filter), text);
	if (!filter_passes(filter, text->name, text->symbol, text->path))
		return FILTERED_OUT;
	if (state->row->toolchain && !filter->all)
		return HIDDEN;
	return filter_ignores(filter, text->name, text->symbol, text->path) ? IGNORED : WANTED;
}

static void judge_pair(struct diff *diff, const struct filter *filter,
                       const struct diff_options *options, const struct diff_pair *pair,
                       struct function_text *text)
{
	const struct diff_state *old = &pair->sides[OLD], *new = &pair->sides[NEW];
	unsigned kinds = build_changes(old, new) | time_changes(diff, options, old, new);
	unsigned unproved = 0;
	if (old->row && new->row && ran(old) != ran(new)) {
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
	for (enum side side = OLD; side < SIDE_COUNT; side++)
		VEC_EACH (subject, &selections[side].subjects)
			VEC_PUSH(&diff->identities.indexes, subject->index);
	identities_settle(&diff->identities);
	for (enum side side = OLD; side < SIDE_COUNT; side++) {
		TRY(function_list_build(&selections[side], &diff->everything, &diff->lists[side]));
		pair_up(diff, side);
	}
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
	identities_free(&diff->identities);
}
