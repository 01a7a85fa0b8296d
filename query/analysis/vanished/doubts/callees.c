// Casts doubt from one step of the source on the functions that it may name.
#include "db/names/symbol_name.h"
#include "db/tables/index_search.h"
#include "query/analysis/outline/held_addresses.h"
#include "query/analysis/vanished/doubts/doubts.h"

static bool has_followed(const struct doubts *doubts, uint32_t function)
{
	return doubts->functions[function].ground == GROUND_CALL &&
	       (bitmap_has(&doubts->followed[FOLDING_FREE], function) ||
	        bitmap_has(&doubts->followed[FOLDING_TO_EXIT], function));
}

static bool has_no_effects(struct doubts *doubts, uint32_t definition)
{
	if (bitmap_has(&doubts->effectful, definition))
		return false;
	ROWS_EACH (link, &doubts->map->functions, definition)
		if (!function_has_effects(doubts->survival, link->row) &&
		    !function_stores(doubts->survival, link->row))
			return true;
	bitmap_add(&doubts->effectful, definition);
	return false;
}

// Whether the call of a callee that the step may name could have been folded.
static bool could_fold(struct doubts *doubts, const struct definition *caller, uint32_t callee,
                       struct vanishing why)
{
	// A prototype can say that a function has no effects, so that any unit may delete a call.
	if (!builds_share_unit(doubts->builds, caller->source,
	                       doubts->map->definitions[callee].source) &&
	    (why.ground == GROUND_POINTER || !has_no_effects(doubts, callee)))
		return false;
	// To fold a call through a table, the optimiser must first have made its index a constant.
	return why.ground != GROUND_POINTER || caller->kind != DEFINITION_VARIABLE ||
	       doubts_may_fold_late(doubts, callee);
}

// The instances of a definition that could vanish, less some that have been followed. A template
// can have thousands, and as many callers.
static struct span *open_instances(struct doubts *doubts, uint32_t row)
{
	uint32_t fresh = (uint32_t)doubts->open_spans.count;
	uint32_t at = map_intern(&doubts->open_rows, row, fresh);
	if (at == fresh) {
		uint32_t first = (uint32_t)doubts->open_functions.count;
		ROWS_EACH (link, &doubts->map->functions, row)
			if (doubts_may_vanish(doubts, link->row, FOLDING_FREE))
				VEC_PUSH(&doubts->open_functions, link->row);
		VEC_PUSH(&doubts->open_spans,
		         (struct span){ first, (uint32_t)doubts->open_functions.count - first });
	}
	return &doubts->open_spans.items[at];
}

static void add_instances(struct doubts *doubts, const struct narrowing *narrowing, uint32_t row,
                          struct vanishing why)
{
	struct span *open = open_instances(doubts, row);
	uint32_t *functions = doubts->open_functions.items + open->first, kept = 0;
	for (uint32_t i = 0; i < open->count; i++) {
		uint32_t function = functions[i];
		if (has_followed(doubts, function))
			continue;
		functions[kept++] = function;
		if (narrowing_allows(narrowing, function))
			doubts_add_function(doubts, function, why);
	}
	open->count = kept;
	if (narrowing_allows_unrecorded(narrowing, row))
		doubts_add_unrecorded(doubts, row, narrowing->types);
}

static void add_callees(struct doubts *doubts, struct caller caller, const struct step *step,
                        struct vanishing why)
{
	const struct outline_map *map = doubts->map;
	const struct definition *own = &map->definitions[caller.definition];
	struct span named = overloads_named_by(&doubts->overloads, own, step);
	if (!named.count)
		return;
	SCOPED(narrowing_free)
	struct narrowing narrowing = narrowing_of(&doubts->overloads, caller, step);
	for (uint32_t i = 0; i < named.count; i++) {
		uint32_t row = doubts->overloads.callees.items[named.first + i];
		const struct definition *callee = &map->definitions[row];
		if (why.ground == GROUND_POINTER)
			bitmap_add(&doubts->passed, row);
		if (doubts_know(doubts, row, why) ||
		    (narrowing.stays_in_class && callee->scope != own->scope) ||
		    !could_fold(doubts, own, row, why))
			continue;
		// Behind a cast it passes for any type, and in brackets it may be called at once.
		uint32_t arities = arity_bits(callee->arity);
		if (why.ground == GROUND_POINTER && !(step->flags & MENTION_ADDRESSED) &&
		    !(doubts->pointer_arities & arities))
			VEC_PUSH(&doubts->addresses, (struct taken_address){ row, arities, why });
		else if (narrowing_narrows(&narrowing) && !doubts_wait_for_type(doubts, callee) &&
		         map_get(&map->rivals, row) == NONE)
			add_instances(doubts, &narrowing, row, why);
		else
			doubts_add_definition(doubts, row, why);
	}
}

// Another instance of the caller shows what the step calls.
static void add_resolved(struct doubts *doubts, uint32_t caller, const struct step *step,
                         struct vanishing why)
{
	const struct index *index = doubts->index;
	struct children near =
	        children_near(function_children(doubts->survival->instances, caller), step);
	for (const struct child *child = near.items; child < near.items + near.count; child++) {
		if (child->function == NONE || !child_matches(doubts->map, child, step))
			continue;
		uint32_t row = doubts->map->definition_of[child->function];
		if (row != NONE &&
		    !could_fold(doubts,
		                &doubts->map->definitions[doubts->map->definition_of[caller]], row,
		                why))
			continue;
		doubts_add_function(doubts, child->function, why);
		struct span folded =
		        child->call == NONE
		                ? (struct span){ 0 }
		                : index_folded_bodies(index,
		                                      index_call(index, child->call)->callee);
		for (uint32_t body = folded.first; body < folded.first + folded.count; body++)
			if (function_has_name(doubts->map, index_body(index, body)->function,
			                      step->name))
				doubts_add_function(doubts, index_body(index, body)->function, why);
	}
}

// A compiler that guesses the target of a virtual call compares the pointer with its address.
static void add_guessed(struct doubts *doubts, const struct step *step, struct vanishing why)
{
	uint32_t fresh = (uint32_t)doubts->guessed_names.count;
	if (map_intern(&doubts->guessed_names, step->name, fresh) != fresh)
		return;
	ROWS_EACH (named, &doubts->map->named, step->name)
		ROWS_EACH (link, &doubts->map->functions, named->row)
			if (function_is_addressed(doubts->survival, link->row))
				doubts_add_function(doubts, link->row, why);
}

static bool sees_through_all_pointers(const struct doubts *doubts)
{
	return doubts->pointer_arities == UINT32_MAX;
}

static void see_through_pointers(struct doubts *doubts, uint32_t arities)
{
	if (!(arities & ~doubts->pointer_arities))
		return;
	doubts->pointer_arities |= arities;
	VEC_EACH (address, &doubts->addresses)
		if (address->arities & doubts->pointer_arities)
			doubts_add_definition(doubts, address->definition, address->why);
}

// In C, a call of a variable or a field, rather than of a function or a macro.
static bool calls_pointer(const struct outline_map *map, const struct definition *caller,
                          const struct step *step)
{
	// The declaration of such a pointer looks like a call.
	if (caller->kind > DEFINITION_VARIABLE ||
	    (caller->kind == DEFINITION_VARIABLE &&
	     (index_source(map->index, caller->source)->flags & SOURCE_TOOLCHAIN)))
		return false;
	if (step->flags & (MENTION_MEMBER | MENTION_BOUND))
		return true;
	if (name_is_kind(map, step->name, DEFINITION_FUNCTION) ||
	    (name_is_kind(map, step->name, DEFINITION_TYPE) &&
	     !name_is_kind(map, step->name, DEFINITION_VARIABLE)))
		return false;
	return (step->flags & MENTION_POINTER) ||
	       name_is_kind(map, step->name, DEFINITION_VARIABLE);
}

// Each instance of a C++ template has lambdas of its own, whose symbols start with its symbol.
static bool may_enclose(const char *function, const char *lambda)
{
	if (!starts_with(function, "_Z") || !starts_with(lambda, "_ZZ"))
		return true;
	size_t length = symbol_stem_length(function);
	for (size_t at = strlen("_Z"); at < length; at++) {
		bool is_variant =
		        function[at - 1] == 'C' || function[at - 1] == 'D'; // as in C1 and C2
		if (!lambda[at + 1] || (function[at] != lambda[at + 1] && !is_variant))
			return false;
	}
	return true;
}

static const char *symbol_of(const struct index *index, uint32_t function)
{
	return index_string(index, index_function(index, function)->symbol);
}

// Whether the caller has lambdas of that definition. They are added when it is first asked.
static bool add_own_lambdas(struct doubts *doubts, uint32_t caller, uint32_t row,
                            struct vanishing why)
{
	uint64_t key = map_key(caller, row);
	if (map_get(&doubts->closures, key) != NONE)
		return map_get(&doubts->closures, key);
	bool is_matched = false;
	ROWS_EACH (link, &doubts->map->functions, row)
		if (may_enclose(symbol_of(doubts->index, caller),
		                symbol_of(doubts->index, link->row))) {
			doubts_add_function(doubts, link->row, why);
			is_matched = true;
			// One with `auto` parameters has an instance for each type.
			if (strstr(symbol_of(doubts->index, link->row), "clI"))
				doubts_add_unrecorded(doubts, row, NONE);
		}
	map_put(&doubts->closures, key, is_matched);
	return is_matched;
}

// The symbols of some lambdas may not show whose they are.
static void add_unclaimed_lambdas(struct doubts *doubts, uint32_t owner, uint32_t row,
                                  struct vanishing why)
{
	if (map_get(&doubts->closures, map_key(NONE, row)) != NONE)
		return;
	map_put(&doubts->closures, map_key(NONE, row), true);
	ROWS_EACH (lambda, &doubts->map->functions, row) {
		bool is_claimed = false;
		ROWS_EACH (link, &doubts->map->functions, owner) {
			const char *symbol = symbol_of(doubts->index, link->row);
			is_claimed = starts_with(symbol, "_Z") &&
			             may_enclose(symbol, symbol_of(doubts->index, lambda->row));
			if (is_claimed)
				break;
		}
		if (!is_claimed)
			doubts_add_function(doubts, lambda->row, why);
	}
	doubts_add_unrecorded(doubts, row, NONE);
}

static void add_closure(struct doubts *doubts, struct caller caller, uint32_t row,
                        struct vanishing why)
{
	// The lambdas of an instance without a record have none either.
	if (caller.function == NONE && row_lists_has(&doubts->map->functions, caller.definition))
		doubts_add_unrecorded(doubts, row, NONE);
	else if (caller.function == NONE || map_get(&doubts->map->rivals, row) != NONE)
		doubts_add_definition(doubts, row, why);
	else if (!add_own_lambdas(doubts, caller.function, row, why))
		add_unclaimed_lambdas(doubts, caller.definition, row, why);
}

// A macro may write thousands of one name, so they are gone through once for each ground.
static void add_generated(struct doubts *doubts, uint32_t caller, uint32_t name,
                          struct vanishing why)
{
	uint64_t key = map_key(name, why.ground);
	if (!row_lists_has(&doubts->map->generated, name) ||
	    map_get(&doubts->generated_names, key) != NONE)
		return;
	bool added_all = true;
	ROWS_EACH (link, &doubts->map->generated, name)
		if (map_get(&doubts->map->generators, link->row) == caller)
			added_all = false;
		else
			doubts_add_function(doubts, link->row, why);
	if (added_all)
		map_put(&doubts->generated_names, key, 0);
}

void doubts_add_step(struct doubts *doubts, struct caller caller, const struct step *step,
                     step_state state)
{
	const struct definition *own = &doubts->map->definitions[caller.definition];
	struct vanishing why = { GROUND_CALL, own->source, step->line };
	if (!(step->flags & MENTION_CALL) &&
	    (!step->name || (state & STEP_DISPATCHED) ||
	     (step->name == own->name && own->kind == DEFINITION_VARIABLE) ||
	     doubts_spare_entry(doubts, step->table, step->name)))
		return;
	if (step->flags & MENTION_CLOSURE)
		ROWS_EACH (link, &doubts->map->named, step->name)
			bitmap_add(&doubts->made, link->row);
	if (!(step->flags & MENTION_TYPE) || !doubts->builds->all_c)
		doubts_use_name(doubts, step->name, why);
	doubts_use_name(doubts, step->scope, why);
	if (!sees_through_all_pointers(doubts) && name_calls_back(step->name))
		see_through_pointers(doubts, UINT32_MAX);
	if ((state & STEP_SHOWN) || (step->flags & MENTION_TYPE))
		return;
	if (state & STEP_DISPATCHED) {
		add_guessed(doubts, step, why);
		return;
	}
	doubts->met_vanished_call |= (step->flags & (MENTION_CALL | STEP_IN_MACRO)) != 0;
	if (step->flags & (MENTION_PREFIX | MENTION_SUFFIX))
		doubts_add_pasted(doubts, step,
		                  (own->flags & DEFINITION_RUNS_ANYWAY) && !step->depth, why);
	if ((step->flags & MENTION_CALL) && !(state & STEP_INDIRECT) &&
	    !sees_through_all_pointers(doubts) && calls_pointer(doubts->map, own, step))
		see_through_pointers(doubts, arities_reached_by(step));
	if (step->flags & MENTION_BOUND)
		return;
	if (name_is_kind(doubts->map, step->name, DEFINITION_CLOSURE)) {
		why.ground = step->flags & MENTION_CALL ? GROUND_CALL : GROUND_POINTER;
		ROWS_EACH (link, &doubts->map->named, step->name)
			add_closure(doubts, caller, link->row, why);
		return;
	}
	if (caller.function != NONE && step_is_resolved(doubts->survival, caller.function, step)) {
		add_resolved(doubts, caller.function, step, why);
		return;
	}
	if (!(step->flags & (MENTION_CALL | STEP_IN_MACRO)))
		why.ground = GROUND_POINTER;
	add_callees(doubts, caller, step, why);
	add_generated(doubts, caller.definition, step->name, why);
}
