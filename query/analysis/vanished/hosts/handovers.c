#include "query/analysis/vanished/hosts/handovers.h"

#include "db/tables/index_search.h"
#include "query/analysis/code/call_sites.h"
#include "query/analysis/outline/held_addresses.h"

static bool holds_any(const struct index *index, uint32_t holder, const struct map *targets)
{
	struct span span = index_xrefs_of(index, holder);
	for (uint32_t row = span.first; row < span.first + span.count; row++)
		if (map_get(targets, index_xref(index, row)->target) != NONE)
			return true;
	return false;
}

static bool holds_function(const struct index *index, uint32_t holder)
{
	struct span span = index_xrefs_of(index, holder);
	for (uint32_t row = span.first; row < span.first + span.count; row++)
		if (index_xref(index, row)->target < index_body_count(index))
			return true;
	return false;
}

// An argument that all callers agree on is put into the callee, and gcc makes clones to that end.
static bool may_know_arguments(const struct index *index, uint32_t callee, uint32_t host,
                               const struct map *targets)
{
	const struct body *body = index_body(index, callee);
	if (body->flags & BODY_CLONE)
		return true;
	if (!(index_function(index, body->function)->flags & FUNCTION_INTERNAL) &&
	    !(index_facts(index)->flags & BINARY_LTO))
		return false;
	struct span callers = index_body_code(index, callee)->callers;
	for (uint32_t at = callers.first; at < callers.first + callers.count; at++) {
		uint32_t caller = call_host(index, *index_caller(index, at));
		// One that has no function of its own to give may pass on what it was given.
		if (caller != host && caller != callee && holds_function(index, caller) &&
		    !holds_any(index, caller, targets))
			return false;
	}
	return true;
}

static bool tells_callee(const struct index *index, uint32_t host, const struct map *targets,
                         uint32_t code_flags)
{
	SCOPED(vec_free) vec_u32 calls = { 0 };
	SCOPED(vec_free) vec_u32 callees = { 0 };
	host_calls(index, host, &calls);
	VEC_EACH (call, &calls)
		if (index_call(index, *call)->callee != NONE)
			VEC_PUSH(&callees, index_call(index, *call)->callee);
	vec_u32_sort_unique(&callees);
	VEC_EACH (callee, &callees)
		if (!(~index_body_code(index, *callee)->flags & code_flags) &&
		    may_know_arguments(index, *callee, host, targets))
			return true;
	return false;
}

bool host_tells_pointer_caller(const struct index *index, uint32_t host)
{
	return tells_callee(index, host, &(struct map){ 0 }, CODE_CALLS_INDIRECTLY);
}

void handovers_find(struct handovers *handovers, const struct survival *survival, uint32_t host)
{
	const struct index *index = survival->index;
	handovers_free(handovers);
	// A variable that is only ever given one value is replaced by that.
	if (!survival->builds->all_c || host >= index_body_code_count(index) ||
	    (index_body_code(index, host)->flags & (CODE_DECODED | CODE_STORES_GLOBAL)) !=
	            CODE_DECODED)
		return;
	SCOPED(map_free) struct map targets = { 0 };
	struct span span = index_xrefs_of(index, host);
	for (uint32_t row = span.first; row < span.first + span.count; row++)
		if (index_xref(index, row)->target != NONE &&
		    index_xref(index, row)->doubt == XREF_SURE)
			map_put(&targets, index_xref(index, row)->target, 0);
	if (!targets.count || tells_callee(index, host, &targets, 0))
		return;
	for (uint32_t row = span.first; row < span.first + span.count; row++)
		if (map_get(&targets, index_xref(index, row)->target) != NONE)
			map_put(&handovers->names,
			        name_of_node(index, index_xref(index, row)->target), 0);
}

void handovers_free(struct handovers *handovers)
{
	map_free(&handovers->names);
	*handovers = (struct handovers){ 0 };
}

static bool may_see_through(const struct outline_map *map, const struct step *step)
{
	// A macro that is only a name leaves the call to its user.
	if (!(step->flags & MENTION_CALL))
		return (step->flags & (MENTION_PREFIX | MENTION_SUFFIX)) ||
		       ((step->flags & STEP_EXPANDED) &&
		        (name_is_kind(map, step->name, DEFINITION_FUNCTION) ||
		         name_calls_back(step->name)));
	return (step->flags & (MENTION_MEMBER | MENTION_POINTER)) ||
	       name_is_kind(map, step->name, DEFINITION_VARIABLE) ||
	       name_is_kind(map, step->name, DEFINITION_FUNCTION) ||
	       row_lists_has(&map->generated, step->name) || name_calls_back(step->name);
}

// What a function always returns is put into its callers, and a local variable may come to that.
static bool is_only_argument(struct steps steps, const step_state *states, uint32_t at)
{
	bool has_call = false;
	for (uint32_t line = steps.items[at].line; at < steps.count && steps.items[at].line <= line;
	     at++) {
		if (steps.items[at].flags & MENTION_JUMP)
			return false;
		has_call |= (steps.items[at].flags & MENTION_CALL) && (states[at] & STEP_SHOWN);
	}
	return has_call;
}

void handovers_mark(struct handovers *handovers, const struct outline_map *map, struct steps steps,
                    step_state *states)
{
	for (uint32_t at = 0; handovers->names.count && at < steps.count; at++) {
		const struct step *step = &steps.items[at];
		if (states[at] & (STEP_SHOWN | STEP_DEAD | STEP_DISPATCHED))
			continue;
		if (may_see_through(map, step)) {
			handovers->sees_through = true;
		} else if (step->name && !(step->flags & MENTION_CALL) &&
		           map_get(&handovers->names, step->name) != NONE &&
		           is_only_argument(steps, states, at)) {
			states[at] |= STEP_DISPATCHED;
			handovers->has_hidden = true;
		}
	}
}
