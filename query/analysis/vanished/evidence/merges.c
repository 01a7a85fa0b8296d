#include "query/analysis/vanished/evidence/merges.h"

#include "db/base/limits.h"
#include "db/tables/index_search.h"
#include "query/analysis/code/call_sites.h"
#include "query/analysis/code/units.h"
#include "query/analysis/survival/implicit_calls.h"

#include <dwarf.h>

bool call_is_silent(const struct observed *observed, uint32_t host, uint32_t row)
{
	const struct call *call = index_call(observed->index, row);
	if (call->callee != NONE && marks_are_silent(observed, observed->bodies[call->callee]))
		return true;
	return observed->is_silent(observed->context, host, call->offset);
}

bool child_is_silent(const struct observed *observed, uint32_t host, const struct child *child)
{
	return child->copy != NONE ? marks_are_silent(observed, observed->copies[child->copy])
	                           : call_is_silent(observed, host, child->call);
}

static void add_name(struct merges *merges, uint32_t name)
{
	uint32_t fresh = (uint32_t)merges->merged_names.count;
	if (map_intern(&merges->merged_rows, name, fresh) == fresh)
		VEC_PUSH(&merges->merged_names, name);
	merges->merged_calls |= filter_of_name(name);
}

static void add_function(struct merges *merges, uint32_t function)
{
	const struct outline_map *map = merges->survival->map;
	(void)index_function(map->index, function); // checks the row
	for (uint32_t at = map->first_name[function]; at < map->first_name[function + 1]; at++)
		add_name(merges, map->names[at]);
}

// LLVM gives merged code what the two places have in common.
static bool lacks_place(const struct line *line)
{
	return !line || !line->line || !line->column;
}

// gcc makes one side jump into the other.
bool call_may_be_shared(const struct index *index, uint32_t row)
{
	const struct call *call = index_call(index, row);
	uint32_t block = body_block_before(index, call->caller, call->offset);
	return block == NONE || (index_block(index, block)->flags & BLOCK_JOINS);
}

// A branch to a tail call becomes one instruction, with the place of the branch.
static bool call_may_be_merged(struct instances *instances, uint32_t row)
{
	const struct index *index = instances->index;
	const struct call *call = index_call(index, row);
	uint32_t unit = index_body(index, call->caller)->unit;
	if (unit_is_from_gcc(index, unit))
		return call_may_be_shared(index, row);
	return !unit_is_go(index, unit) &&
	       (lacks_place(line_of_call(instances, row)) || (call->flags & CALL_CONDITIONAL));
}

// Most calls that never return are a library's checks and cleanups, which hide no large function.
static bool calls_own_function(const struct index *index, const struct call *call)
{
	return call->callee != NONE &&
	       !(index_function(index, index_body(index, call->callee)->function)->flags &
	         FUNCTION_TOOLCHAIN);
}

// Whether control did not come back from a call that may have run. What follows is then no witness.
static bool call_stops(const struct observed *observed, uint32_t host, uint32_t row)
{
	const struct index *index = observed->index;
	const struct call *call = index_call(index, row);
	if (index_body(index, call->caller)->unit == NONE || (call->flags & CALL_TAIL))
		return false;
	if (!observed->has_run || !observed->has_run(observed->context, call->offset))
		return calls_own_function(index, call) && call_never_returns(index, row);
	return observed->is_silent(observed->context, host, call->offset + call->length) ||
	       call_never_returns(index, row);
}

bool merged_stop_may_hide(struct merges *merges, uint32_t function)
{
	const struct index *index = merges->observed->index;
	for (uint32_t row = 0; row < index_call_count(index); row++) {
		uint32_t host = call_host(index, row);
		if (!marks_are_silent(merges->observed, merges->observed->bodies[host]) &&
		    !call_is_silent(merges->observed, host, row) &&
		    call_stops(merges->observed, host, row) &&
		    call_may_be_merged(merges->survival->instances, row) &&
		    function_may_be_merged(merges, host, function))
			return true;
	}
	return false;
}

static bool may_stop(struct merges *merges, uint32_t function)
{
	return merges->merged_stops &&
	       (merges->merged_stops & keys_of_function(&merges->keys, function));
}

static void find_merged_stores(struct merges *merges)
{
	const struct observed *observed = merges->observed;
	const struct index *index = observed->index;
	const struct body *body = index_body(index, merges->host);
	uint32_t start = (uint32_t)(body->address - index_facts(index)->code_base);
	for (uint32_t row = item_lower_bound(&index->item, INDEX_STORES, start);
	     row < index_store_count(index) && *index_store(index, row) - start < body->size; row++)
		merges->has_merged_stores |=
		        !observed->is_silent(observed->context, merges->host,
		                             *index_store(index, row)) &&
		        lacks_place(index_line_at(index, index_facts(index)->code_base +
		                                                 *index_store(index, row)));
}

// Such as the initialiser of a global, whose call never had a place.
static bool is_compilers_own(const struct index *index, uint32_t copy)
{
	return index_function(index, index_copy(index, copy)->function)->flags &
	       FUNCTION_ARTIFICIAL;
}

static void list_merged_copies(struct merges *merges, const struct body *host)
{
	const struct observed *observed = merges->observed;
	const struct index *index = observed->index;
	const struct call_site *sites = index_call_site_span(index, host->copies);
	for (uint32_t i = 0; i < host->copies.count; i++) {
		uint32_t copy = host->copies.first + i;
		if ((!sites[i].line || !sites[i].column) &&
		    !marks_are_silent(observed, observed->copies[copy]) &&
		    !is_compilers_own(index, copy))
			add_function(merges, index_copy(index, copy)->function);
	}
}

static void list_merged_calls(struct merges *merges, uint32_t host, bool with_cleanups)
{
	const struct observed *observed = merges->observed;
	SCOPED(vec_free) vec_u32 calls = { 0 };
	host_calls(observed->index, body_host(observed->index, host), &calls);
	VEC_EACH (row, &calls) {
		if (call_is_silent(observed, host, *row))
			continue;
		bool is_stop = call_stops(observed, host, *row);
		merges->ran_stop |= is_stop;
		if (!call_may_be_merged(merges->survival->instances, *row))
			continue;
		struct child child = child_of_call(merges->survival->instances, *row);
		const struct call *call = index_call(observed->index, *row);
		bool ran_own_stop = is_stop && calls_own_function(observed->index, call) &&
		                    observed->has_run &&
		                    observed->has_run(observed->context, call->offset);
		if (!with_cleanups && !ran_own_stop &&
		    !child_is_spelled_out(merges->survival, &child))
			continue;
		merges->merged_stops |=
		        is_stop ? filter_of_callee(merges->survival->map, &child) : 0;
		if (child.function != NONE)
			add_function(merges, child.function);
		else if (child.import)
			add_name(merges, child.import);
	}
}

static void list_for_host(struct merges *merges, uint32_t host)
{
	const struct index *index = merges->observed->index;
	const struct body *body = index_body(index, host);
	const struct unit *unit =
	        body->unit == NONE ? &(struct unit){ 0 } : index_unit(index, body->unit);
	if (!unit_is_from_gcc(index, body->unit) && unit->language != DW_LANG_Go)
		list_merged_copies(merges, body);
	list_merged_calls(merges, host, true);
	if (unit->flags & UNIT_PSEUDO_PROBES)
		find_merged_stores(merges);
}

static void list_for_any_host(struct merges *merges)
{
	const struct observed *observed = merges->observed;
	for (uint32_t row = 0; row < index_body_code_count(observed->index); row++) {
		const struct body *body = index_body(observed->index, row);
		if (body->owner == row && !marks_are_silent(observed, observed->bodies[row]) &&
		    bitmap_has(&merges->survival->builds->optimised, body->unit) &&
		    !unit_is_from_gcc(observed->index, body->unit))
			list_merged_calls(merges, row, false);
	}
}

static void turn_to(struct merges *merges, uint32_t host)
{
	if (merges->host == host)
		return;
	map_free(&merges->merged_rows);
	vec_free(&merges->merged_names);
	*merges = (struct merges){ merges->observed, merges->survival, merges->keys,
		                   merges->answers, host };
	if (host == ANY_HOST)
		list_for_any_host(merges);
	else if (!marks_are_silent(merges->observed, merges->observed->bodies[host]))
		list_for_host(merges, host);
}

bool host_ran_stop(struct merges *merges, uint32_t host)
{
	turn_to(merges, host);
	return merges->ran_stop;
}

bool host_ran_merged_code(struct merges *merges, uint32_t host)
{
	turn_to(merges, host);
	return merges->merged_calls || merges->has_merged_stores;
}

bool host_ran_merged_call(struct merges *merges, uint32_t host, uint32_t name)
{
	turn_to(merges, host);
	return map_get(&merges->merged_rows, name) != NONE;
}

static uint64_t question_for(const struct merges *merges, name_filter keys, uint64_t subject)
{
	uint64_t names = 0;
	VEC_EACH (name, &merges->merged_names)
		names += keys & filter_of_name(*name) ? hash_u64(*name + 1ULL) : 0;
	return hash_combine(
	        hash_combine(names, (merges->merged_stops & keys) | merges->has_merged_stores),
	        subject);
}

uint64_t merge_question_of_function(struct merges *merges, uint32_t function)
{
	return question_for(merges, keys_of_function(&merges->keys, function), function);
}

uint64_t merge_question_of_definition(struct merges *merges, uint32_t definition)
{
	return question_for(merges, keys_of_definition(&merges->keys, definition),
	                    map_key(1, definition));
}

static bool step_may_be_merged(struct merges *merges, struct children children,
                               const struct step *step);

static bool find_merge_of_definition(struct merges *merges, uint32_t definition)
{
	struct survival *survival = merges->survival;
	const struct outline_map *map = survival->map;
	ROWS_EACH (link, &map->functions, definition)
		if (function_may_be_merged(merges, merges->host, link->row))
			return true;
	if (!builds_may_have_lost(survival->builds, map, definition))
		return false;
	struct steps steps = steps_expand(survival->steps, definition);
	for (uint32_t at = 0; at < steps.count; at++)
		if ((steps.items[at].flags & MENTION_CALL) &&
		    step_may_be_merged(merges, (struct children){ 0 }, &steps.items[at]))
			return true;
	return false;
}

// A recursive call is not inlined for ever, so a question that is open is answered no.
static bool answer_once(struct merges *merges, uint64_t question, uint32_t subject,
                        bool (*find)(struct merges *, uint32_t))
{
	uint32_t answer = map_get(&merges->answers, question);
	if (answer != NONE || merges->survival->recursion >= LIMIT_SOURCE_NESTING)
		return answer;
	map_put(&merges->answers, question, false);
	merges->survival->recursion++;
	answer = find(merges, subject);
	merges->survival->recursion--;
	map_put(&merges->answers, question, answer);
	return answer;
}

bool definition_may_be_merged(struct merges *merges, uint32_t host, uint32_t definition)
{
	return host_ran_merged_code(merges, host) &&
	       (merges->has_merged_stores ||
	        (merges->merged_calls & keys_of_definition(&merges->keys, definition))) &&
	       answer_once(merges, merge_question_of_definition(merges, definition), definition,
	                   find_merge_of_definition);
}

// Whether a call of some function of that name may have left only merged code.
static bool name_may_be_merged(struct merges *merges, uint32_t name)
{
	ROWS_EACH (link, &merges->survival->map->named, name)
		if (definition_may_be_merged(merges, merges->host, link->row))
			return true;
	return false;
}

static bool is_merged_callee(const struct merges *merges, const struct child *child)
{
	const struct outline_map *map = merges->survival->map;
	if (child->function == NONE)
		return map_get(&merges->merged_rows, child->import) != NONE;
	for (uint32_t at = map->first_name[child->function];
	     at < map->first_name[child->function + 1]; at++)
		if (map_get(&merges->merged_rows, map->names[at]) != NONE)
			return true;
	return false;
}

// Constant arguments can cut even a function that has no copy down to a call that never returns.
static bool may_shrink_to_stop(struct merges *merges, const struct child *child)
{
	const struct index *index = merges->survival->index;
	if (child->function == NONE || !may_stop(merges, child->function))
		return false;
	SCOPED(vec_free) vec_u32 calls = { 0 };
	host_calls(index, body_host(index, index_call(index, child->call)->callee), &calls);
	VEC_EACH (row, &calls) {
		struct child stop = child_of_call(merges->survival->instances, *row);
		if (calls_own_function(index, index_call(index, *row)) &&
		    call_never_returns(index, *row) && is_merged_callee(merges, &stop))
			return true;
	}
	return false;
}

static bool step_may_be_merged(struct merges *merges, struct children children,
                               const struct step *step)
{
	const struct outline_map *map = merges->survival->map;
	bool is_placed = false;
	children = children_near(children, step);
	for (const struct child *child = children.items; child < children.items + children.count;
	     child++) {
		if (!child_matches(map, child, step))
			continue;
		if (map_get(&merges->merged_rows, step->name) != NONE ||
		    ((child_may_dissolve(map->index, child) || may_shrink_to_stop(merges, child)) &&
		     function_may_be_merged(merges, merges->host, child->function)))
			return true;
		is_placed = true;
	}
	if (is_placed)
		return false;
	// Every instance of this call may have lost its place.
	return map_get(&merges->merged_rows, step->name) != NONE ||
	       name_may_be_merged(merges, step->name);
}

// As the name in `Type name(...)` does.
static bool names_nothing(const struct outline_map *map, const struct step *step)
{
	SCOPED(vec_free) vec_u32 functions = { 0 };
	if (name_traits(map, step->name) || (step->flags & (MENTION_QUALIFIED | MENTION_MACRO)))
		return false;
	index_functions_hashed(map->index, step->name, &functions);
	return !functions.count;
}

bool absent_call_may_be_merged(struct merges *merges, uint32_t host, const struct step *step)
{
	const struct outline_map *map = merges->survival->map;
	if (!host_ran_merged_code(merges, host))
		return false;
	if ((step->flags & (MENTION_MEMBER | MENTION_POINTER | MENTION_PREFIX | MENTION_SUFFIX)) ||
	    ((step->flags & MENTION_MACRO) && merges->merged_stops))
		return true;
	// Only in C does a name say what is called.
	return merges->survival->builds->all_c ? name_may_be_merged(merges, step->name)
	                                       : !names_nothing(map, step);
}

// Whatever else it does would have stayed behind.
static bool step_does_work(struct survival *survival, struct children children,
                           const struct step *step)
{
	children = step_is_sure_call(step) ? children_near(children, step) : (struct children){ 0 };
	for (const struct child *child = children.items; child < children.items + children.count;
	     child++)
		if (child_matches(survival->map, child, step) &&
		    (child->call != NONE ? call_stays(survival, child->call)
		                         : function_has_effects(survival, child->function)))
			return true;
	return false;
}

// An operator or a constructor has no step.
static bool any_child_may_be_merged(struct merges *merges, struct children children)
{
	for (const struct child *child = children.items; child < children.items + children.count;
	     child++)
		if (is_merged_callee(merges, child) ||
		    (child_may_dissolve(merges->survival->index, child) &&
		     function_may_be_merged(merges, merges->host, child->function)))
			return true;
	return false;
}

bool judge_merged_steps(struct merges *merges, uint32_t host, uint32_t function, struct steps steps,
                        step_state *states)
{
	turn_to(merges, host);
	struct children children = function_children(merges->survival->instances, function);
	bool found = false;
	memset(states, 0, steps.count * sizeof *states);
	for (uint32_t at = 0; at < steps.count; at++) {
		const struct step *step = &steps.items[at];
		if (!(step->flags & MENTION_CALL))
			continue;
		if (step_may_be_merged(merges, children, step))
			states[at] = STEP_RAN;
		else if (!step->depth && step_does_work(merges->survival, children, step))
			return found && may_stop(merges, function);
		found |= states[at];
	}
	return found || any_child_may_be_merged(merges, children);
}

static bool only_stores(struct survival *survival, uint32_t function, struct steps steps)
{
	for (uint32_t at = 0; at < steps.count; at++)
		if (steps.items[at].is_guarded)
			return false;
	return steps.has_writes && !function_has_effects(survival, function);
}

bool function_is_only_called(const struct index *index, uint32_t function)
{
	const struct function *row = index_function(index, function);
	return !row->copies.count && row->bodies.count &&
	       ((function_is_kept(index, function) && !(row->flags & FUNCTION_INLINED)) ||
	        index_body_code(index, *index_function_body(index, row->bodies.first))
	                        ->calls.count > MOST_CALLS_OF_WRAPPER);
}

static bool find_merge(struct merges *merges, uint32_t function)
{
	struct survival *survival = merges->survival;
	uint32_t definition = survival->map->definition_of[function];
	if (function_is_only_called(survival->index, function) &&
	    (definition == NONE || !may_stop(merges, function)))
		return false;
	if (definition == NONE)
		return any_child_may_be_merged(merges,
		                               function_children(survival->instances, function));
	struct steps steps = steps_expand(survival->steps, definition);
	if (merges->has_merged_stores && only_stores(survival, function, steps))
		return true;
	if (!merges->merged_calls)
		return false;
	SCOPED(free_pointer) step_state *states = xmalloc_array(steps.count + 1, sizeof *states);
	return judge_merged_steps(merges, merges->host, function, steps, states);
}

bool function_may_be_merged(struct merges *merges, uint32_t host, uint32_t function)
{
	return host_ran_merged_code(merges, host) &&
	       (merges->has_merged_stores ||
	        (merges->merged_calls & keys_of_function(&merges->keys, function))) &&
	       answer_once(merges, merge_question_of_function(merges, function), function,
	                   find_merge);
}

void merges_init(struct merges *merges, const struct observed *observed, struct survival *survival)
{
	*merges = (struct merges){ observed, survival, .host = NONE };
	merge_keys_init(&merges->keys, survival);
}

void merges_free(struct merges *merges)
{
	merge_keys_free(&merges->keys);
	vec_free(&merges->merged_names);
	map_free(&merges->merged_rows);
	map_free(&merges->answers);
}
