#include "query/analysis/vanished/hosts/silence.h"

#include "db/base/limits.h"
#include "db/tables/index_search.h"
#include "query/analysis/code/call_sites.h"
#include "query/analysis/code/units.h"
#include "query/analysis/outline/varying_targets.h"
#include "query/analysis/vanished/hosts/first_statements.h"
#include "query/analysis/vanished/hosts/lost_copies.h"

enum answer { UNASKED, NO, YES };

static bool child_is_witness(struct silence *silence, const struct child *child)
{
	return child->copy != NONE ? copy_is_unentered(silence, child->copy)
	                           : call_stays(silence->survival, child->call);
}

bool child_may_be_chosen_away(struct survival *survival, const struct step *step,
                              const struct child *child)
{
	return (step->flags & MENTION_CHOOSES) && child->copy != NONE &&
	       !function_leaves_trace(survival, child->function, FOLDING_TO_EXIT);
}

// A `throw` calls the runtime from its own line.
static step_state judge_throw(struct silence *silence, struct instance instance,
                              struct children children, const struct step *step)
{
	bool has_call = false;
	children = children_near(children, step);
	for (const struct child *child = children.items; child < children.items + children.count;
	     child++) {
		if (!child_is_silent(silence->observed, instance.host, child))
			return STEP_RAN;
		has_call |= child->call != NONE && call_has_effects(silence->survival, child->call);
	}
	return has_call ? STEP_WITNESS : 0;
}

// False for a function that was split, and has some of its calls in each part.
static bool instance_is_whole(const struct index *index, struct instance instance,
                              struct children children)
{
	uint32_t row = instance_function(index, instance);
	const struct function *function = index_function(index, row);
	for (uint32_t i = 0; i < function->bodies.count; i++)
		if (index_body(index, *index_function_body(index, function->bodies.first + i))
		            ->flags &
		    BODY_CLONE)
			return false;
	for (uint32_t i = 0; i < children.count; i++)
		if (children.items[i].function == row)
			return false;
	return instance.copy == NONE
	               ? !(index_body(index, instance.host)->flags & (BODY_FOLDED | BODY_MERGED))
	               : !(index_copy(index, instance.copy)->flags & COPY_UNPLACED) &&
	                         !copy_rejoins_split(index, instance.copy);
}

struct trial {
	struct silence *silence;
	struct instance instance;
	struct children children;
	struct steps steps;
};

static void add_names(struct silence *silence, uint32_t function)
{
	const struct outline_map *map = silence->survival->map;
	(void)index_function(map->index, function); // checks the row
	for (uint32_t at = map->first_name[function]; at < map->first_name[function + 1]; at++)
		map_put(&silence->names, map->names[at], 0);
}

static void list_names(struct silence *silence, uint32_t host)
{
	const struct observed *observed = silence->observed;
	const struct index *index = observed->index;
	struct span span = index_body(index, host)->copies;
	const struct inline_copy *copies = index_copy_span(index, span);
	for (uint32_t i = 0; i < span.count; i++)
		if (!marks_are_silent(observed, observed->copies[span.first + i]))
			add_names(silence, copies[i].function);
	SCOPED(vec_free) vec_u32 calls = { 0 };
	host_calls(index, body_host(index, host), &calls);
	VEC_EACH (row, &calls) {
		struct child child = child_of_call(silence->survival->instances, *row);
		if (child_is_silent(observed, host, &child))
			continue;
		if (child.function != NONE)
			add_names(silence, child.function);
		else
			map_put(&silence->names, child.import, 0);
	}
}

// Whether a call or a copy of that name may have run anywhere in the host.
static bool name_ran_in_host(struct silence *silence, uint32_t host, uint32_t name)
{
	if (silence->named_host != host) {
		silence->named_host = host;
		map_free(&silence->names);
		map_reserve(&silence->names,
		            index_body(silence->observed->index, host)->copies.count);
		if (!marks_are_silent(silence->observed, silence->observed->bodies[host]))
			list_names(silence, host);
	}
	return map_get(&silence->names, name) != NONE;
}

// Where a call that cannot vanish is missing, the optimiser found that it is never reached.
static step_state judge_absent_call(const struct trial *trial, const struct step *step)
{
	struct survival *survival = trial->silence->survival;
	if (!step->name)
		return 0;
	if (unit_is_from_gcc(survival->index,
	                     index_body(survival->index, trial->instance.host)->unit) &&
	    lost_copy_ran(trial->silence, trial->instance, step))
		return STEP_RAN | STEP_TWINNED;
	if (name_ran_in_host(trial->silence, trial->instance.host, step->name))
		return STEP_STOPS | STEP_MISPLACED;
	uint32_t function = instance_function(survival->index, trial->instance);
	if (!step_is_sure_call(step) ||
	    !step_always_leaves_trace(survival, function, step, FOLDING_FREE) ||
	    !instance_is_whole(survival->index, trial->instance, trial->children))
		return absent_call_may_be_merged(&trial->silence->merges, trial->instance.host,
		                                 step)
		               ? STEP_STOPS
		               : 0;
	struct children near =
	        children_near(function_children(survival->instances, function), step);
	for (const struct child *child = near.items; child < near.items + near.count; child++)
		if (child->function != NONE && child_matches(survival->map, child, step) &&
		    function_may_be_merged(&trial->silence->merges, trial->instance.host,
		                           child->function))
			return STEP_STOPS;
	return STEP_WITNESS;
}

// Whether the line has a call instruction for each of its calls that may go through a pointer.
static bool shows_each_dispatch(const struct trial *trial, const struct step *step,
                                unsigned indirect)
{
	const struct outline_map *map = trial->silence->survival->map;
	const struct step *first = step, *end = trial->steps.items + trial->steps.count;
	while (first > trial->steps.items && first[-1].line + 1 > step->macro_line)
		first--;
	unsigned count = 0;
	for (const struct step *other = first;
	     other < end && (other <= step || other->macro_line <= step->line); other++)
		count += (other->flags & MENTION_CALL) &&
		         (other->line == step->line || other->macro_line == step->macro_line) &&
		         ((other->flags & MENTION_POINTER) || step_may_dispatch(map, other) ||
		          !name_is_kind(map, other->name, DEFINITION_FUNCTION));
	return indirect >= count;
}

// Unrolling or threading can make several calls of a virtual one, each with a target of its own.
static bool may_be_one_of_several(const struct trial *trial, const struct step *step)
{
	const struct outline_map *map = trial->silence->survival->map;
	uint32_t caller = map->definition_of[instance_function(map->index, trial->instance)];
	return (step->flags & MENTION_MEMBER) && step_may_vary(map, trial->children, step) &&
	       !receiver_of_step(&trial->silence->overloads.receivers, caller, step);
}

static step_state judge_call(const struct trial *trial, const struct step *step)
{
	struct silence *silence = trial->silence;
	const struct index *index = silence->observed->index;
	bool dispatches = step_may_dispatch(silence->survival->map, step);
	unsigned places = 0, indirect = 0;
	uint32_t last_column = NONE, last_indirect = NONE;
	bool all_witness = true, ran = false, all_moved = true;
	struct children children = children_near(trial->children, step);
	for (const struct child *child = children.items; child < children.items + children.count;
	     child++) {
		bool matches = child_matches(silence->survival->map, child, step);
		// A virtual call, or what is left of one that gcc inlined on a guess.
		if (!matches &&
		    !(child_is_indirect(index, child) &&
		      (dispatches || (step->flags & (MENTION_MEMBER | MENTION_POINTER)))))
			continue;
		bool silent = child_is_silent(silence->observed, trial->instance.host, child);
		ran |= !silent;
		uint32_t *last = matches ? &last_column : &last_indirect;
		*(matches ? &places : &indirect) +=
		        child->column != *last || (step->flags & STEP_IN_MACRO);
		*last = child->column;
		all_witness = all_witness && silent && child_is_witness(silence, child) &&
		              !child_may_be_chosen_away(silence->survival, step, child);
		// A call without effects may have been moved to where its value is used.
		all_moved = all_moved && silent && child->call != NONE &&
		            !call_stays(silence->survival, child->call);
	}
	if (places < step->repeats &&
	    twin_of_step(&silence->twins, trial->instance, trial->steps, step) != NONE)
		return STEP_RAN | STEP_TWINNED;
	if (!places && !indirect)
		return judge_absent_call(trial, step);
	bool all_indirect = indirect && shows_each_dispatch(trial, step, indirect);
	bool is_dispatched = dispatches && all_indirect;
	bool may_have_other_target =
	        dispatches && !is_dispatched && may_be_one_of_several(trial, step);
	bool is_shown = (places >= step->repeats && !is_dispatched && !may_have_other_target) ||
	                (indirect && (step->flags & MENTION_POINTER)) ||
	                (all_indirect && silence->survival->builds->all_c);
	bool lacks_guess = dispatches && places < step->repeats &&
	                   name_may_be_guessed(silence->survival, step->name);
	bool is_witness = all_witness && step_is_sure_call(step) && !lacks_guess &&
	                  !may_have_other_target &&
	                  (is_shown || is_dispatched ||
	                   step_leaves_trace(silence->survival, children, step, FOLDING_FREE));
	return (is_shown && !all_moved ? STEP_SHOWN : 0) | (ran ? STEP_RAN : 0) |
	       (is_witness ? STEP_WITNESS : 0) | (indirect ? STEP_INDIRECT : 0) |
	       (is_dispatched ? STEP_DISPATCHED : 0) | (all_indirect ? STEP_ALL_INDIRECT : 0);
}

static step_state judge_write(const struct trial *trial, struct children stores,
                              const struct step *step)
{
	const struct observed *observed = trial->silence->observed;
	step_state state = 0;
	stores = children_near(stores, step);
	for (const struct child *store = stores.items; store < stores.items + stores.count;
	     store++) {
		if (!observed->is_silent(observed->context, trial->instance.host, store->import))
			return STEP_RAN;
		state |= store_matches(store, step) ? STEP_WITNESS : 0;
	}
	// It may have become a call of memset, and keep its store for short loops.
	struct children near = children_near(trial->children, step);
	for (const struct child *child = near.items; state && child < near.items + near.count;
	     child++)
		state = child_is_silent(trial->silence->observed, trial->instance.host, child)
		                ? state
		                : 0;
	return step->flags & STEP_UNSURE ? 0 : state;
}

// Neighbouring stores are combined under the place of one, in some versions of a loop and not in
// others. So a silent one proves nothing where straight code around it ran.
static void drop_contradicted_writes(struct steps steps, step_state *states)
{
	for (uint32_t first = 0, end; first < steps.count; first = end) {
		step_state all = states[first];
		for (end = first + 1; end < steps.count && !step_starts_run(&steps.items[end]);
		     end++)
			all |= states[end];
		for (uint32_t at = first; (all & STEP_RAN) && at < end; at++)
			if (steps.items[at].flags & MENTION_WRITE)
				states[at] &= STEP_RAN;
	}
}

// A store is not made early on a guess, nor put off as a computation may be.
static void judge_writes(const struct trial *trial, step_state *states)
{
	struct children stores =
	        instance_stores(trial->silence->survival->instances, trial->instance);
	if (!stores.count)
		return;
	for (uint32_t at = 0; at < trial->steps.count; at++)
		if (trial->steps.items[at].flags & MENTION_WRITE)
			states[at] = judge_write(trial, stores, &trial->steps.items[at]);
	drop_contradicted_writes(trial->steps, states);
}

// Operators and constructors are no steps, and may throw like any other call.
static void mark_stops(const struct trial *trial, step_state *states)
{
	const struct step *steps = trial->steps.items;
	for (uint32_t at = 0; at + 1 < trial->steps.count; at++) {
		struct step between = { .macro_line = steps[at].macro_line,
			                .line = steps[at + 1].line };
		struct children near = children_near(trial->children, &between);
		for (const struct child *child = near.items;
		     child < near.items + near.count && !(states[at] & STEP_STOPS); child++)
			if (!child_is_silent(trial->silence->observed, trial->instance.host,
			                     child) &&
			    (child->call != NONE ||
			     function_has_effects(trial->silence->survival, child->function)))
				states[at] |= STEP_STOPS;
	}
}

bool judge_steps(struct silence *silence, struct instance instance, struct steps steps,
                 step_state *states)
{
	struct trial trial = { silence, instance,
		               instance_children(silence->survival->instances, instance), steps };
	for (uint32_t at = 0; at < steps.count; at++)
		if (steps.items[at].flags & MENTION_THROW)
			states[at] =
			        judge_throw(silence, instance, trial.children, &steps.items[at]);
		else if (steps.items[at].flags & MENTION_CALL)
			states[at] = judge_call(&trial, &steps.items[at]);
		else
			states[at] = 0;
	mark_discarded_arms(silence->survival,
	                    instance_function(silence->observed->index, instance), steps, states);
	if (steps.has_writes)
		judge_writes(&trial, states);
	if (!states_have(steps, states, STEP_WITNESS))
		return false;
	mark_stops(&trial, states);
	return spread_witnesses(steps, states);
}

// What a macro wrote has no steps. If it has no tests either, each of its own calls is a witness.
static bool has_straight_witness(struct silence *silence, struct instance instance,
                                 uint32_t function)
{
	struct children children =
	        function_is_straight(silence->survival, function)
	                ? instance_children(silence->survival->instances, instance)
	                : (struct children){ 0 };
	for (uint32_t i = 0; i < children.count; i++)
		if (children.items[i].call != NONE &&
		    call_stays(silence->survival, children.items[i].call))
			return true;
	return false;
}

// Every path through the function's source meets a witness in the copy.
static bool has_entry_witness(struct silence *silence, struct instance instance, uint32_t function)
{
	struct survival *survival = silence->survival;
	uint32_t definition = survival->map->definition_of[function];
	if (definition == NONE)
		return has_straight_witness(silence, instance, function);
	if (map_get(&survival->map->rivals, definition) != NONE)
		return false;
	struct steps steps = steps_expand(survival->steps, definition);
	SCOPED(free_pointer) step_state *states = xmalloc_array(steps.count + 1, sizeof *states);
	return judge_steps(silence, instance, steps, states);
}

bool copy_is_unentered(struct silence *silence, uint32_t copy)
{
	struct survival *survival = silence->survival;
	if (silence->unentered[copy] == UNASKED && survival->recursion < LIMIT_SOURCE_NESTING) {
		const struct inline_copy *row = index_copy(survival->index, copy);
		survival->recursion++;
		bool unentered =
		        holds_first_statement(survival, copy) ||
		        has_entry_witness(silence, (struct instance){ row->body, copy },
		                          row->function) ||
		        (!(row->flags & COPY_UNPLACED) &&
		         function_leaves_trace(survival, row->function, FOLDING_FREE) &&
		         !function_may_be_merged(&silence->merges, row->body, row->function));
		survival->recursion--;
		silence->unentered[copy] = unentered ? YES : NO;
	}
	return silence->unentered[copy] == YES;
}

void silence_forget_copy(struct silence *silence, uint32_t copy)
{
	silence->unentered[copy] = NO;
}

void silence_init(struct silence *silence, const struct observed *observed,
                  struct survival *survival)
{
	*silence = (struct silence){ observed,
		                     survival,
		                     xcalloc(index_copy_count(observed->index), 1),
		                     .joins = { survival->map },
		                     .stuck_host = NONE,
		                     .named_host = NONE,
		                     .stray_host = NONE };
	overloads_init(&silence->overloads, survival->map);
	merges_init(&silence->merges, observed, survival);
	twins_init(&silence->twins, &silence->merges);
}

void silence_free(struct silence *silence)
{
	free(silence->unentered);
	vec_free(&silence->stuck_calls);
	vec_free(&silence->stray_lines);
	vec_free(&silence->lost);
	map_free(&silence->names);
	merges_free(&silence->merges);
	twins_free(&silence->twins);
	joins_free(&silence->joins);
	overloads_free(&silence->overloads);
}
