#include "query/analysis/vanished/merges.h"

#include "db/base/limits.h"
#include "db/tables/index_search.h"
#include "query/analysis/code/call_sites.h"

#include <dwarf.h>

bool child_is_silent(const struct observed *observed, uint32_t host, const struct child *child)
{
	if (child->copy != NONE)
		return marks_are_silent(observed, observed->copies[child->copy]);
	const struct call *call = index_call(observed->index, child->call);
	if (call->callee != NONE && marks_are_silent(observed, observed->bodies[call->callee]))
		return true;
	return observed->is_silent(observed->context, host, call->offset);
}

static void add_name(struct merges *merges, uint32_t name, bool is_merged)
{
	if (map_intern(&merges->names, name, is_merged) < is_merged)
		map_put(&merges->names, name, true);
	merges->has_merged_calls |= is_merged;
}

static void add_function(struct merges *merges, uint32_t function, bool is_merged)
{
	const struct outline_map *map = merges->survival->map;
	(void)index_function(map->index, function); // checks the row
	for (uint32_t at = map->first_name[function]; at < map->first_name[function + 1]; at++)
		add_name(merges, map->names[at], is_merged);
}

// LLVM gives merged code what the two places have in common.
static bool lacks_place(const struct index *index, uint32_t offset)
{
	const struct line *line = index_line_at(index, index_facts(index)->code_base + offset);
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
static bool call_may_be_merged(const struct index *index, uint32_t row)
{
	const struct call *call = index_call(index, row);
	uint32_t unit = index_body(index, call->caller)->unit;
	if (unit != NONE &&
	    starts_with(index_string(index, index_unit(index, unit)->producer), "GNU"))
		return call_may_be_shared(index, row);
	return (unit == NONE || index_unit(index, unit)->language != DW_LANG_Go) &&
	       (lacks_place(index, call->offset) || (call->flags & CALL_CONDITIONAL));
}

static bool is_merged_stop_that_ran(const struct observed *observed, uint32_t row)
{
	const struct index *index = observed->index;
	const struct call *call = index_call(index, row);
	if (!observed->has_run || (call->flags & CALL_TAIL) ||
	    !observed->has_run(observed->context, call->offset) ||
	    index_body(index, call->caller)->unit == NONE)
		return false;
	uint32_t last = body_block_before(index, call->caller, call->offset);
	const struct block *block = last == NONE ? NULL : index_block(index, last);
	return block && block->offset + block->size == call->offset + call->length &&
	       !(block->flags & BLOCK_FALLS) && call_may_be_merged(index, row);
}

bool merged_stop_ran(const struct observed *observed)
{
	for (uint32_t row = 0; row < index_call_count(observed->index); row++)
		if (is_merged_stop_that_ran(observed, row))
			return true;
	return false;
}

static void find_merged_stores(struct merges *merges)
{
	const struct observed *observed = merges->observed;
	const struct index *index = observed->index;
	const struct body *body = index_body(index, merges->host);
	uint32_t start = (uint32_t)(body->address - index_facts(index)->code_base);
	for (uint32_t row = item_lower_bound(&index->item, INDEX_STORES, start);
	     row < index_store_count(index) && *index_store(index, row) - start < body->size; row++)
		merges->has_merged_stores |= !observed->is_silent(observed->context, merges->host,
		                                                  *index_store(index, row)) &&
		                             lacks_place(index, *index_store(index, row));
}

// Such as the initialiser of a global, whose call never had a place.
static bool is_compilers_own(const struct index *index, uint32_t copy)
{
	return index_function(index, index_copy(index, copy)->function)->flags &
	       FUNCTION_ARTIFICIAL;
}

static void list_names(struct merges *merges)
{
	const struct observed *observed = merges->observed;
	const struct index *index = observed->index;
	const struct body *body = index_body(index, merges->host);
	const struct unit *unit =
	        body->unit == NONE ? &(struct unit){ 0 } : index_unit(index, body->unit);
	bool is_llvm = !starts_with(index_string(index, unit->producer), "GNU") &&
	               unit->language != DW_LANG_Go;
	for (uint32_t copy = body->copies.first; copy < body->copies.first + body->copies.count;
	     copy++) {
		const struct call_site *site = index_call_site(index, copy);
		if (!marks_are_silent(observed, observed->copies[copy]))
			add_function(merges, index_copy(index, copy)->function,
			             is_llvm && (!site->line || !site->column) &&
			                     !is_compilers_own(index, copy));
	}
	SCOPED(vec_free) vec_u32 calls = { 0 };
	host_calls(index, body_host(index, merges->host), &calls);
	VEC_EACH (row, &calls) {
		struct child child = child_of_call(merges->survival->instances, *row);
		if (child_is_silent(observed, merges->host, &child))
			continue;
		bool is_merged = call_may_be_merged(index, *row);
		merges->has_merged_stop |= is_merged && is_merged_stop_that_ran(observed, *row);
		if (child.function != NONE)
			add_function(merges, child.function, is_merged);
		else if (child.import)
			add_name(merges, child.import, is_merged);
	}
	if (unit->flags & UNIT_PSEUDO_PROBES)
		find_merged_stores(merges);
}

static void turn_to(struct merges *merges, uint32_t host)
{
	if (merges->host == host)
		return;
	merges_free(merges);
	merges_init(merges, merges->observed, merges->survival);
	merges->host = host;
	if (!marks_are_silent(merges->observed, merges->observed->bodies[host]))
		list_names(merges);
}

bool name_ran_in_host(struct merges *merges, uint32_t host, uint32_t name)
{
	turn_to(merges, host);
	return map_get(&merges->names, name) != NONE;
}

bool host_ran_merged_code(struct merges *merges, uint32_t host)
{
	turn_to(merges, host);
	return merges->has_merged_calls || merges->has_merged_stores;
}

static bool step_may_be_merged(struct merges *merges, struct children children,
                               const struct step *step);

bool unrecorded_may_be_merged(struct merges *merges, uint32_t host, uint32_t definition)
{
	struct survival *survival = merges->survival;
	uint64_t key = map_key(1, definition); // apart from those of functions
	if (survival->map->definitions[definition].kind != DEFINITION_FUNCTION ||
	    row_lists_has(&survival->map->functions, definition) ||
	    !host_ran_merged_code(merges, host))
		return false;
	if (map_get(&merges->answers, key) == NONE && survival->recursion < LIMIT_SOURCE_NESTING) {
		map_put(&merges->answers, key, false);
		struct steps steps = steps_expand(survival->steps, definition);
		bool found = false;
		survival->recursion++;
		for (uint32_t at = 0; at < steps.count && !found; at++)
			found = (steps.items[at].flags & MENTION_CALL) &&
			        step_may_be_merged(merges, (struct children){ 0 },
			                           &steps.items[at]);
		survival->recursion--;
		map_put(&merges->answers, key, found);
	}
	return map_get(&merges->answers, key);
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
		if (map_get(&merges->names, step->name) == true ||
		    (child->copy != NONE &&
		     function_may_be_merged(merges, merges->host, child->function)))
			return true;
		is_placed = true;
	}
	if (is_placed)
		return false;
	// Every instance of this call may have lost its place.
	const struct row_link *only =
	        row_link_at(&map->named, map_get(&map->named.heads, step->name));
	if (only && !row_link_at(&map->named, only->next)) {
		ROWS_EACH (link, &map->functions, only->row)
			if (function_may_be_merged(merges, merges->host, link->row))
				return true;
		if (unrecorded_may_be_merged(merges, merges->host, only->row))
			return true;
	}
	return map_get(&merges->names, step->name) == true;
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
			return found && merges->has_merged_stop;
		found |= states[at];
	}
	return found;
}

static bool only_stores(struct survival *survival, uint32_t function, struct steps steps)
{
	for (uint32_t at = 0; at < steps.count; at++)
		if (steps.items[at].flags & STEP_GUARDED)
			return false;
	return steps.has_writes && !function_has_effects(survival, function);
}

bool function_is_only_called(const struct index *index, uint32_t function)
{
	return !index_function(index, function)->copies.count && function_is_kept(index, function);
}

static bool find_merge(struct merges *merges, uint32_t function)
{
	struct survival *survival = merges->survival;
	uint32_t definition = survival->map->definition_of[function];
	if (definition == NONE ||
	    (function_is_only_called(survival->index, function) && !merges->has_merged_stop))
		return false;
	struct steps steps = steps_expand(survival->steps, definition);
	if (merges->has_merged_stores && only_stores(survival, function, steps))
		return true;
	if (!merges->has_merged_calls)
		return false;
	SCOPED(free_pointer) step_state *states = xmalloc_array(steps.count + 1, sizeof *states);
	return judge_merged_steps(merges, merges->host, function, steps, states);
}

bool function_may_be_merged(struct merges *merges, uint32_t host, uint32_t function)
{
	if (!host_ran_merged_code(merges, host))
		return false;
	if (map_get(&merges->answers, function) == NONE &&
	    merges->survival->recursion < LIMIT_SOURCE_NESTING) {
		map_put(&merges->answers, function,
		        false); // a recursive call is not inlined for ever
		merges->survival->recursion++;
		map_put(&merges->answers, function, find_merge(merges, function));
		merges->survival->recursion--;
	}
	return map_get(&merges->answers, function);
}

void merges_init(struct merges *merges, const struct observed *observed, struct survival *survival)
{
	*merges = (struct merges){ observed, survival, NONE };
}

void merges_free(struct merges *merges)
{
	map_free(&merges->names);
	map_free(&merges->answers);
}
