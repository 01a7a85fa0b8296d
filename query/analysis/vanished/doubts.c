#include "query/analysis/vanished/doubts.h"

#include "db/names/symbol_name.h"
#include "db/tables/index_search.h"

static void add_task(struct doubts *doubts, enum task_kind kind, uint32_t subject)
{
	VEC_PUSH(&doubts->tasks, (struct doubt_task){ kind, subject });
}

void doubts_mark(struct doubts *doubts, uint32_t function, struct vanishing why)
{
	struct vanishing *known = &doubts->functions[function];
	if (!known->ground || why.ground < known->ground)
		*known = why;
}

static bool is_noinline(struct doubts *doubts, uint32_t function)
{
	uint32_t row = doubts->map->definition_of[function];
	if (row == NONE)
		row = map_get(&doubts->map->generators, function);
	return row != NONE && !index_function(doubts->index, function)->copies.count &&
	       steps_expand(doubts->survival->steps, row).is_noinline;
}

static bool may_vanish(struct doubts *doubts, uint32_t function, enum folding folding)
{
	if (!function_has_effects(doubts->survival, function) &&
	    !function_stores(doubts->survival, function))
		return true;
	if (!builds_may_inline_unseen(doubts->builds, doubts->map, function))
		return false;
	// A clone for constant arguments may still come to nothing but an early exit.
	return !function_leaves_trace(doubts->survival, function,
	                              is_noinline(doubts, function) ? FOLDING_TO_EXIT : folding);
}

bool doubts_may_fold(struct doubts *doubts, uint32_t function)
{
	return may_vanish(doubts, function, FOLDING_FREE) ||
	       may_vanish(doubts, function, FOLDING_TO_EXIT);
}

// Whether the compiler left a call of it, or has never been seen to inline it.
static bool is_kept(const struct index *index, uint32_t row)
{
	const struct function *function = index_function(index, row);
	return function->bodies.count &&
	       index_body_code(index, *index_function_body(index, function->bodies.first))
	               ->callers.count;
}

static void add_folded(struct doubts *doubts, uint32_t function, struct vanishing why,
                       enum folding folding)
{
	if (!may_vanish(doubts, function, folding))
		return;
	doubts_mark(doubts, function, why);
	if (is_kept(doubts->index, function))
		folding = FOLDING_TO_EXIT;
	if (!bitmap_has(&doubts->followed[folding], function))
		add_task(doubts, folding == FOLDING_FREE ? TASK_FUNCTION : TASK_EARLY_EXITS,
		         function);
	bitmap_add(&doubts->followed[folding], function);
}

void doubts_add_function(struct doubts *doubts, uint32_t function, struct vanishing why)
{
	add_folded(doubts, function, why, FOLDING_FREE);
}

// A member cannot run before some code has used its type.
static bool waits_for_type(const struct doubts *doubts, const struct definition *definition)
{
	return definition->scope && map_get(&doubts->used_names, definition->scope) == NONE &&
	       name_is_kind(doubts->map, definition->scope, DEFINITION_CLASS);
}

void doubts_add_definition(struct doubts *doubts, uint32_t row, struct vanishing why)
{
	if (!doubts->wanted[row].ground)
		doubts->wanted[row] = why;
	if (doubts->queued[row] || waits_for_type(doubts, &doubts->map->definitions[row]))
		return;
	doubts->queued[row] = true;
	add_task(doubts, TASK_DEFINITION, row);
}

static void use_name(struct doubts *doubts, uint32_t name, struct vanishing where)
{
	uint32_t fresh = (uint32_t)doubts->uses.count;
	if (!name || map_intern(&doubts->used_names, name, fresh) != fresh)
		return;
	VEC_PUSH(&doubts->uses, where);
	add_task(doubts, TASK_NAME, name);
}

void doubts_use_type(struct doubts *doubts, uint32_t row)
{
	const struct definition *definition = &doubts->map->definitions[row];
	use_name(doubts, definition->scope,
	         (struct vanishing){ GROUND_IMPLICIT, definition->source, definition->first_line });
}

static bool has_member(const struct outline_map *map, uint32_t scope, uint32_t name)
{
	ROWS_EACH(link, &map->named, name)
	if (map->definitions[link->row].scope == scope)
		return true;
	return false;
}

// Whether the step, in `caller`, could be naming `callee`.
static bool may_name(const struct doubts *doubts, const struct definition *caller,
                     const struct step *step, const struct definition *callee)
{
	const struct outline_map *map = doubts->map;
	enum source_language language = index_source(doubts->index, callee->source)->language;
	if (callee->kind != DEFINITION_FUNCTION)
		return false;
	if (language == LANGUAGE_C && (step->flags & MENTION_MEMBER) && !callee->scope)
		return false;
	if (step->scope && has_member(map, step->scope, step->name))
		return callee->scope == step->scope;
	// An enumerator or a constant of some other type
	if (step->scope && !(step->flags & MENTION_CALL) &&
	    name_is_kind(map, step->scope, DEFINITION_CLASS))
		return false;
	if (step->scope == doubts->standard_scope)
		return language == LANGUAGE_C && (callee->flags & DEFINITION_IMPLICIT);
	// Only C++ names a member without `.` or `::`, and only inside a class.
	bool is_bare = !step->scope && !(step->flags & (MENTION_MEMBER | STEP_IN_MACRO));
	if (is_bare && callee->scope && !(callee->flags & DEFINITION_IMPLICIT))
		return language == LANGUAGE_C &&
		       (step->flags & MENTION_CALL
		                ? caller->scope || caller->kind != DEFINITION_FUNCTION ||
		                          (caller->flags & DEFINITION_GENERATED)
		                : caller->scope == callee->scope ||
		                          caller->kind != DEFINITION_FUNCTION);
	return true;
}

static bool has_no_effects(struct doubts *doubts, uint32_t definition)
{
	ROWS_EACH(link, &doubts->map->functions, definition)
	if (!function_has_effects(doubts->survival, link->row) &&
	    !function_stores(doubts->survival, link->row))
		return true;
	return false;
}

static bool has_early_exit(struct doubts *doubts, uint32_t definition)
{
	ROWS_EACH(link, &doubts->map->functions, definition)
	if (may_vanish(doubts, link->row, FOLDING_TO_EXIT))
		return true;
	return !row_lists_has(&doubts->map->functions, definition);
}

static void add_callees(struct doubts *doubts, const struct definition *caller,
                        const struct step *step, struct vanishing why)
{
	const struct outline_map *map = doubts->map;
	ROWS_EACH(link, &map->named, step->name)
	{
		const struct definition *callee = &map->definitions[link->row];
		if (doubts->queued[link->row] || !may_name(doubts, caller, step, callee))
			continue;
		// A prototype can say that a function has no effects, so that any unit may delete a
		// call.
		if (!builds_share_unit(doubts->builds, caller->source, callee->source) &&
		    (why.ground == GROUND_POINTER || !has_no_effects(doubts, link->row)))
			continue;
		// To fold a call through a table, the optimiser must first have made its index a
		// constant. That happens late, when only an early exit is still worth inlining.
		bool is_in_table =
		        why.ground == GROUND_POINTER && caller->kind == DEFINITION_VARIABLE;
		if (is_in_table && !has_early_exit(doubts, link->row))
			continue;
		if (why.ground == GROUND_POINTER && !doubts->sees_through_pointers)
			VEC_PUSH(&doubts->addresses, (struct taken_address){ link->row, why });
		else
			doubts_add_definition(doubts, link->row, why);
	}
}

static void see_through_pointers(struct doubts *doubts)
{
	doubts->sees_through_pointers = true;
	VEC_EACH (address, &doubts->addresses)
		doubts_add_definition(doubts, address->definition, address->why);
	doubts->addresses.count = 0;
}

// In C, a call of a variable or a field, rather than of a function or a macro.
static bool calls_pointer(const struct outline_map *map, const struct step *step)
{
	if (step->flags & MENTION_MEMBER)
		return true;
	if (name_is_kind(map, step->name, DEFINITION_FUNCTION) ||
	    name_is_kind(map, step->name, DEFINITION_TYPE))
		return false;
	return (step->flags & MENTION_POINTER) ||
	       name_is_kind(map, step->name, DEFINITION_VARIABLE);
}

// A macro pastes this name to another, so it stands for all that start or end with it.
static void add_pasted(struct doubts *doubts, const struct step *step, bool defines,
                       struct vanishing why)
{
	bool is_prefix = step->flags & MENTION_PREFIX;
	uint32_t fresh = (uint32_t)doubts->pasted.count;
	if (map_intern(&doubts->pasted, map_key(is_prefix + 2U * defines, step->name), fresh) ==
	    fresh)
		VEC_PUSH(&doubts->fragments,
		         (struct fragment){ step->name, is_prefix, defines, why });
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
static bool add_own_lambdas(struct doubts *doubts, uint32_t row, struct vanishing why)
{
	uint64_t key = map_key(doubts->caller, row);
	if (map_get(&doubts->closures, key) != NONE)
		return map_get(&doubts->closures, key);
	const char *caller = symbol_of(doubts->index, doubts->caller);
	bool is_matched = false;
	ROWS_EACH(link, &doubts->map->functions, row)
	if (may_enclose(caller, symbol_of(doubts->index, link->row))) {
		doubts_add_function(doubts, link->row, why);
		is_matched = true;
	}
	map_put(&doubts->closures, key, is_matched);
	return is_matched;
}

static void add_closure(struct doubts *doubts, uint32_t row, struct vanishing why)
{
	if (doubts->caller == NONE || map_get(&doubts->map->rivals, row) != NONE ||
	    !add_own_lambdas(doubts, row, why))
		doubts_add_definition(doubts, row, why);
}

void doubts_add_step(struct doubts *doubts, uint32_t row, const struct step *step, uint8_t state)
{
	const struct definition *caller = &doubts->map->definitions[row];
	struct vanishing why = { GROUND_CALL, caller->source, step->line };
	use_name(doubts, step->name, why);
	use_name(doubts, step->scope, why);
	if ((state & STEP_SHOWN) || (step->flags & MENTION_TYPE))
		return;
	doubts->met_vanished_call |= (step->flags & (MENTION_CALL | STEP_IN_MACRO)) != 0;
	if (step->flags & (MENTION_PREFIX | MENTION_SUFFIX))
		add_pasted(doubts, step, caller->flags & DEFINITION_RUNS_ANYWAY, why);
	if ((step->flags & MENTION_CALL) && !(state & STEP_INDIRECT) &&
	    !doubts->sees_through_pointers && calls_pointer(doubts->map, step))
		see_through_pointers(doubts);
	if (step->flags & MENTION_CLOSURE) {
		why.ground = GROUND_POINTER;
		ROWS_EACH(link, &doubts->map->named, step->name)
		add_closure(doubts, link->row, why);
		return;
	}
	if (!(step->flags & (MENTION_CALL | STEP_IN_MACRO)))
		why.ground = GROUND_POINTER;
	add_callees(doubts, caller, step, why);
	ROWS_EACH(link, &doubts->map->generated, step->name)
	if (map_get(&doubts->map->generators, link->row) != row)
		doubts_add_function(doubts, link->row, why);
}

// A function whose call may have vanished, as one instance of it shows it.
struct vanished_call {
	enum folding folding;
	struct children children;
	bool has_paths;
	struct quiet_paths paths;
};

static bool is_on_quiet_path(const struct index *index, const struct vanished_call *call,
                             const struct child *child)
{
	if (!call->has_paths)
		return true;
	if (child->call != NONE)
		return quiet_paths_overlap(
		        &call->paths,
		        (struct code_range){ index_call(index, child->call)->offset, 1 });
	struct span ranges = index_copy_ranges(index, child->copy);
	for (uint32_t i = 0; i < ranges.count; i++)
		if (quiet_paths_overlap(&call->paths, *index_range(index, ranges.first + i)))
			return true;
	// The part of it that only computes may have merged with the code around.
	return !ranges.count;
}

// Whether the step is shown, and whether it is a witness: a call that no quiet path makes.
static uint8_t judge_quiet_step(struct doubts *doubts, const struct vanished_call *call,
                                const struct step *step)
{
	if (step->flags & MENTION_THROW)
		return STEP_WITNESS;
	struct children near = children_near(call->children, step);
	unsigned shown = 0, quiet = 0;
	for (const struct child *child = near.items; child < near.items + near.count; child++)
		if (child_matches(doubts->map, child, step)) {
			shown++;
			quiet += is_on_quiet_path(doubts->index, call, child) ||
			         (child->copy != NONE &&
			          !function_has_effects(doubts->survival, child->function));
		}
	if (!shown || !(step->flags & MENTION_CALL))
		return 0;
	bool is_loud =
	        !quiet || step_leaves_trace(doubts->survival, call->children, step, call->folding);
	return (shown >= step->repeats ? STEP_SHOWN : 0) |
	       (is_loud && step_is_sure_call(step) ? STEP_WITNESS : 0);
}

// Follows the steps that a call could take without leaving a trace.
static void follow_steps(struct doubts *doubts, uint32_t row, const struct vanished_call *call)
{
	const struct outline_map *map = doubts->map;
	struct steps steps = steps_expand(doubts->survival->steps, row);
	SCOPED(free_pointer) uint8_t *states = xcalloc(steps.count + 1, 1);
	doubts->cut |= steps.cut;
	for (uint32_t at = 0; at < steps.count; at++)
		states[at] = judge_quiet_step(doubts, call, &steps.items[at]);
	spread_witnesses(steps, states);
	for (uint32_t at = 0; at < steps.count; at++) {
		const struct step *step = &steps.items[at];
		if (states[at] & STEP_DEAD)
			continue;
		struct vanishing why = { GROUND_CALL, map->definitions[row].source, step->line };
		struct children near = children_near(call->children, step);
		for (const struct child *child = near.items; child < near.items + near.count;
		     child++)
			if (child->function != NONE && child_matches(map, child, step))
				add_folded(doubts, child->function, why,
				           child->call != NONE ? FOLDING_TO_EXIT : call->folding);
		doubts_add_step(doubts, row, step, states[at]);
	}
}

static void follow_function(struct doubts *doubts, uint32_t function, enum folding folding)
{
	uint32_t first = doubts->map->definition_of[function];
	if (first == NONE)
		return;
	struct instance sample = instance_sample(doubts->survival->instances, function);
	struct vanished_call call = { folding };
	doubts->caller = function;
	if (sample.host != NONE) {
		call.children = instance_children(doubts->survival->instances, sample);
		call.has_paths =
		        instance_find_quiet_paths(doubts->survival, sample, folding, &call.paths);
	}
	// A call without effects is deleted, whichever path it takes.
	call.has_paths &= function_has_effects(doubts->survival, function) ||
	                  function_stores(doubts->survival, function);
	if (!call.has_paths || call.paths.code.count)
		for (uint32_t row = first; row != NONE; row = next_rival(doubts->map, first, row))
			follow_steps(doubts, row, &call);
	quiet_paths_free(&call.paths);
}

static void follow_definition(struct doubts *doubts, uint32_t row)
{
	const struct outline_map *map = doubts->map;
	// A closure's functions may be listed under a rival.
	for (uint32_t rival = row; rival != NONE; rival = next_rival(map, row, rival))
		ROWS_EACH(link, &map->functions, rival)
	add_folded(doubts, link->row, doubts->wanted[row], FOLDING_FREE);
	doubts->caller = NONE;
	if (!row_lists_has(&map->functions, row))
		follow_steps(doubts, row, &(struct vanished_call){ FOLDING_FREE });
}

static void follow_name(struct doubts *doubts, uint32_t name)
{
	const struct outline_map *map = doubts->map;
	struct vanishing where = doubts->uses.items[map_get(&doubts->used_names, name)];
	where.ground = GROUND_IMPLICIT;
	ROWS_EACH(link, &map->named, name)
	if (map->definitions[link->row].kind >= DEFINITION_VARIABLE && !doubts->queued[link->row]) {
		doubts->queued[link->row] = true;
		add_task(doubts, TASK_DEFINITION, link->row);
	}
	ROWS_EACH(link, &map->members, name)
	if (doubts->wanted[link->row].ground ||
	    (map->definitions[link->row].flags & DEFINITION_IMPLICIT))
		doubts_add_definition(doubts, link->row, where);
}

static bool has_fragment(const char *name, size_t length, const struct fragment *fragment)
{
	for (size_t part = 1; part < length; part++)
		if ((uint32_t)hash_bytes(fragment->is_prefix ? name : name + length - part, part) ==
		    fragment->name)
			return true;
	return false;
}

// Gives each function that the source defines to the pasted names that could spell it.
static void follow_fragments(struct doubts *doubts)
{
	SCOPED(text_free) struct text name = { 0 };
	SCOPED(text_free) struct text brief = { 0 };
	for (uint32_t function = 0; function < index_function_count(doubts->index); function++) {
		uint32_t row = doubts->map->definition_of[function];
		bool is_settled = row == NONE ? map_get(&doubts->map->generators, function) == NONE
		                              : doubts->queued[row];
		if (is_settled || !may_vanish(doubts, function, FOLDING_FREE))
			continue;
		text_truncate(&name, 0);
		text_truncate(&brief, 0);
		index_add_function_name(doubts->index, function, &name);
		name_add_brief(&brief, text_string(&name));
		const char *last = strrchr(text_string(&brief), ':');
		last = last ? last + 1 : text_string(&brief);
		VEC_EACH (fragment, &doubts->fragments) {
			if (!has_fragment(last, strlen(last), fragment))
				continue;
			// The macro that pastes a function's name to define it does not call it.
			if (row != NONE)
				doubts_add_definition(doubts, row, fragment->why);
			else if (!fragment->defines)
				doubts_add_function(doubts, function, fragment->why);
		}
	}
	doubts->fragments.count = 0;
}

void doubts_spread(struct doubts *doubts)
{
	for (size_t next = 0; next < doubts->tasks.count || doubts->fragments.count;) {
		if (next == doubts->tasks.count) {
			follow_fragments(doubts);
			continue;
		}
		struct doubt_task task = doubts->tasks.items[next++];
		if (task.kind == TASK_NAME)
			follow_name(doubts, task.subject);
		else if (task.kind == TASK_DEFINITION)
			follow_definition(doubts, task.subject);
		else
			follow_function(doubts, task.subject,
			                task.kind == TASK_FUNCTION ? FOLDING_FREE
			                                           : FOLDING_TO_EXIT);
	}
	doubts->tasks.count = 0;
}

void doubts_init(struct doubts *doubts, struct survival *survival, const struct builds *builds)
{
	const struct index *index = survival->index;
	*doubts = (struct doubts){
		index,
		survival->map,
		survival,
		builds,
		.functions = xcalloc(index_function_count(index), sizeof *doubts->functions),
		.followed = { bitmap_new(index_function_count(index)),
		              bitmap_new(index_function_count(index)) },
		.wanted = xcalloc(index_definition_count(index), sizeof *doubts->wanted),
		.queued = xcalloc(index_definition_count(index), 1),
		.standard_scope = name_short_hash("std"),
		// The other languages' libraries call what they are given, in source that is not
		// read.
		.sees_through_pointers = !builds->all_c,
	};
}

void doubts_free(struct doubts *doubts)
{
	free(doubts->wanted);
	free(doubts->queued);
	bitmap_free(&doubts->followed[FOLDING_FREE]);
	bitmap_free(&doubts->followed[FOLDING_TO_EXIT]);
	map_free(&doubts->used_names);
	map_free(&doubts->closures);
	map_free(&doubts->pasted);
	vec_free(&doubts->uses);
	vec_free(&doubts->tasks);
	vec_free(&doubts->addresses);
	vec_free(&doubts->fragments);
}
