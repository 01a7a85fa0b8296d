#include "query/analysis/vanished/hosts/twin_arms.h"

#include "db/tables/index_search.h"
#include "query/analysis/code/call_sites.h"
#include "query/analysis/code/units.h"
#include "query/analysis/vanished/hosts/joins.h"

// Arms that do more than one call with its arguments are not taken to be alike. Those of a `switch`
// may have others between them.
enum { MOST_STEPS_APART = 8, MOST_STEPS_IN_SWITCH = 32, MOST_STEPS_TO_STOP = 256 };

// Whether control may take either step without the other, by a test before the first.
static bool are_rivals(struct steps steps, uint32_t first, uint32_t second)
{
	if (second - first > MOST_STEPS_IN_SWITCH)
		return false;
	uint16_t kept = steps.items[first].depth;
	bool jumps = false, has_else = false, has_case = false;
	for (uint32_t at = first + 1; at <= second; at++) {
		kept = LESSER(kept, steps.items[at].kept);
		jumps |= kept == steps.items[first].depth && (steps.items[at].flags & MENTION_JUMP);
		has_else |= (steps.items[at].flags & (MENTION_OTHERWISE | MENTION_CASE)) != 0;
		has_case |= (steps.items[at].flags & MENTION_CASE) && steps.items[at].depth <= kept;
	}
	// Each definition of a macro is expanded, so its calls may lack code for that alone.
	if (has_case && !((steps.items[first].flags | steps.items[second].flags) & STEP_EXPANDED))
		return true;
	if (second - first > MOST_STEPS_APART)
		return false;
	// The block of a macro such as an assertion says little: it may not even be compiled.
	bool is_plain = !((steps.items[first].flags | steps.items[second].flags) & STEP_IN_MACRO) ||
	                steps.items[first].macro_line == steps.items[second].macro_line;
	return kept < steps.items[first].depth &&
	       (jumps || (kept < steps.items[second].depth && (is_plain || has_else)));
}

static const struct step *next_call(struct steps steps, uint32_t *at)
{
	while (*at < steps.count)
		if (steps.items[(*at)++].flags & MENTION_CALL)
			return &steps.items[*at - 1];
	return NULL;
}

bool definitions_make_same_calls(struct step_cache *cache, uint32_t one, uint32_t other)
{
	struct steps left = steps_expand(cache, one), right = steps_expand(cache, other);
	for (uint32_t i = 0, j = 0, calls = 0;; calls++) {
		const struct step *own = next_call(left, &i), *theirs = next_call(right, &j);
		if (!own || !theirs)
			return own == theirs && (calls || left.has_writes == right.has_writes);
		if (own->name != theirs->name)
			return false;
	}
}

static bool only_calls(struct step_cache *cache, uint32_t definition, uint32_t name)
{
	struct steps steps = steps_expand(cache, definition);
	uint32_t at = 0;
	const struct step *call = next_call(steps, &at);
	return call && call->name == name && !next_call(steps, &at);
}

typedef bool likeness_test(struct step_cache *cache, uint32_t kept, uint32_t other);

// Both make the same calls, or one only calls the other.
static bool come_to_same_calls(struct step_cache *cache, uint32_t kept, uint32_t other)
{
	const struct definition *all = cache->map->definitions;
	return definitions_make_same_calls(cache, kept, other) ||
	       only_calls(cache, kept, all[other].name) || only_calls(cache, other, all[kept].name);
}

// gcc then sends the calls of one to the other, where they look like that of the other arm.
static bool may_be_identical(struct step_cache *cache, uint32_t kept, uint32_t other)
{
	return steps_expand(cache, kept).count == steps_expand(cache, other).count &&
	       definitions_make_same_calls(cache, kept, other);
}

// Whether the step names another function that is like this one.
static bool names_its_like(struct survival *survival, const struct step *step, uint32_t function,
                           likeness_test *are_alike)
{
	const struct outline_map *map = survival->map;
	uint32_t kept = map->definition_of[function];
	ROWS_EACH (link, &map->named, step->name)
		if (kept != NONE && link->row != kept &&
		    map->definitions[link->row].kind == DEFINITION_FUNCTION &&
		    are_alike(survival->steps, kept, link->row))
			return true;
	return false;
}

static name_filter keys_of_name(struct merges *merges, uint32_t name)
{
	const struct outline_map *map = merges->survival->map;
	name_filter filter = filter_of_name(name);
	ROWS_EACH (link, &map->named, name)
		ROWS_EACH (instance, &map->functions, link->row)
			if (!function_is_only_called(map->index, instance->row))
				filter |= keys_of_function(&merges->keys, instance->row);
	return filter;
}

static bool definition_may_dissolve(const struct survival *survival, uint32_t row)
{
	const struct outline_map *map = survival->map;
	ROWS_EACH (link, &map->functions, row)
		if (!function_is_only_called(map->index, link->row) ||
		    (index_body_code(map->index, function_first_host(map->index, link->row))
		             ->flags &
		     CODE_NEVER_RETURNS))
			return true;
	return builds_may_have_lost(survival->builds, map, row);
}

// What the keys only suggest: a call of the name may come down to the child's.
static bool name_leads_to(struct survival *survival, uint32_t first, const struct child *call)
{
	const struct outline_map *map = survival->map;
	SCOPED(map_free) struct map met = { 0 };
	SCOPED(vec_free) vec_u32 names = { 0 };
	VEC_PUSH(&names, first);
	for (size_t next = 0; next < names.count; next++) {
		uint32_t name = names.items[next];
		if (call->function == NONE ? call->import == name
		                           : function_has_name(map, call->function, name))
			return true;
		if (map_intern(&met, name, (uint32_t)next) != next)
			continue;
		ROWS_EACH (link, &map->named, name) {
			if (!definition_may_dissolve(survival, link->row))
				continue;
			struct steps steps = steps_expand(survival->steps, link->row);
			for (uint32_t at = 0; at < steps.count; at++)
				if (steps.items[at].flags & MENTION_CALL)
					VEC_PUSH(&names, steps.items[at].name);
		}
	}
	return false;
}

// Whether the child makes calls, and the step could lead to each of them.
static bool may_make_its_calls(struct merges *merges, const struct step *step,
                               const struct child *kept)
{
	const struct index *index = merges->observed->index;
	SCOPED(vec_free) vec_u32 calls = { 0 };
	if (kept->copy != NONE)
		copy_calls(index, kept->copy, &calls);
	else if (index_call(index, kept->call)->callee != NONE)
		host_calls(index, body_host(index, index_call(index, kept->call)->callee), &calls);
	if (!calls.count || calls.count > MOST_CALLS_OF_WRAPPER)
		return false;
	name_filter keys = keys_of_name(merges, step->name);
	VEC_EACH (call, &calls) {
		struct child child = child_of_call(merges->survival->instances, *call);
		if (!(keys & filter_of_callee(merges->survival->map, &child)) ||
		    !name_leads_to(merges->survival, step->name, &child))
			return false;
	}
	return true;
}

// All the ways to a call that never returns can become one, however far apart they are.
static bool only_stops(const struct index *index, const struct child *child)
{
	SCOPED(vec_free) vec_u32 calls = { 0 };
	if (child->copy != NONE)
		copy_calls(index, child->copy, &calls);
	return calls.count == 1 && call_never_returns(index, calls.items[0]);
}

static const struct child *child_of_step(const struct outline_map *map, struct children children,
                                         const struct step *step)
{
	children =
	        step->flags & MENTION_CALL ? children_near(children, step) : (struct children){ 0 };
	for (const struct child *child = children.items; child < children.items + children.count;
	     child++)
		if (child_matches(map, child, step))
			return child;
	return NULL;
}

static uint32_t first_block(const struct index *index, uint32_t copy)
{
	uint32_t start = copy_start(index, copy);
	return start == NONE ? NONE : item_lower_bound(&index->item, INDEX_BLOCKS, start + 1ULL);
}

static bool may_have_run_for_two(const struct observed *observed, uint32_t host,
                                 const struct child *child)
{
	if (child->copy != NONE)
		return observed->copies[child->copy] & MARK_RAN;
	return child->function != NONE && !child_is_silent(observed, host, child) &&
	       call_may_be_shared(observed->index, child->call);
}

const struct child *twin_in_other_arm(struct merges *merges, struct instance instance,
                                      struct steps steps, uint32_t at)
{
	const struct observed *observed = merges->observed;
	const struct index *index = observed->index;
	struct survival *survival = merges->survival;
	const struct step *step = &steps.items[at];
	if (!step->name || !unit_is_from_gcc(index, index_body(index, instance.host)->unit))
		return NULL;
	struct children children = instance_children(survival->instances, instance);
	const struct child *own = child_of_step(survival->map, children, step);
	if (own && own->copy == NONE)
		return NULL;
	// A copy that ran and has no entry began in the other's code.
	bool has_start = own && (copy_entry_offset(index, own->copy) != NONE ||
	                         child_is_silent(observed, instance.host, own));
	uint32_t own_block = has_start ? first_block(index, own->copy) : NONE;
	uint32_t reach = own                                    ? MOST_STEPS_APART
	                 : host_ran_stop(merges, instance.host) ? MOST_STEPS_TO_STOP
	                                                        : MOST_STEPS_IN_SWITCH;
	for (uint32_t other = at - LESSER(at, reach); other < LESSER(at + reach, steps.count);
	     other++) {
		const struct child *kept =
		        other != at && (step->depth || steps.items[other].depth)
		                ? child_of_step(survival->map, children, &steps.items[other])
		                : NULL;
		if (!kept || steps.items[other].name == step->name)
			continue;
		bool is_rival = are_rivals(steps, LESSER(at, other), GREATER(at, other));
		if (is_rival && !own && kept->copy == NONE && kept->function != NONE &&
		    !child_is_silent(observed, instance.host, kept) &&
		    names_its_like(survival, step, kept->function, may_be_identical))
			return kept;
		if (!may_have_run_for_two(observed, instance.host, kept) ||
		    (own_block != NONE &&
		     (kept->copy == NONE || own_block != first_block(index, kept->copy))))
			continue;
		if (is_rival && kept->copy != NONE &&
		    names_its_like(survival, step, kept->function, come_to_same_calls))
			return kept;
		if ((is_rival || (!own && (at < other || steps.items[other].depth) &&
		                  only_stops(index, kept))) &&
		    may_make_its_calls(merges, step, kept))
			return kept;
	}
	return NULL;
}

bool call_has_lost_rival(struct survival *survival, struct instance instance, struct steps steps,
                         uint32_t at)
{
	struct children children = instance_children(survival->instances, instance);
	for (uint32_t other = at - LESSER(at, MOST_STEPS_IN_SWITCH);
	     other < LESSER(at + MOST_STEPS_IN_SWITCH, steps.count); other++)
		if (steps.items[other].name == steps.items[at].name &&
		    (steps.items[other].flags & MENTION_CALL) &&
		    !child_of_step(survival->map, children, &steps.items[other]) &&
		    are_rivals(steps, LESSER(at, other), GREATER(at, other)))
			return true;
	return false;
}
