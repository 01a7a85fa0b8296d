#include "query/analysis/vanished/doubts/doubts.h"

#include "query/analysis/code/units.h"
#include "query/analysis/outline/held_addresses.h"
#include "query/analysis/outline/test_builds.h"

void doubts_add_task(struct doubts *doubts, enum task_kind kind, uint32_t subject)
{
	VEC_PUSH(&doubts->tasks, (struct doubt_task){ kind, subject, NONE });
}

void doubts_mark(struct doubts *doubts, uint32_t function, struct vanishing why)
{
	struct vanishing *known = &doubts->functions[function];
	// Only GROUND_MERGED keeps a hit from counting, so it must stay.
	if (!known->ground || (why.ground < known->ground && known->ground != GROUND_MERGED))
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

static bool has_loop(struct doubts *doubts, uint32_t function)
{
	uint32_t host = instance_sample(doubts->survival->instances, function).host;
	struct span blocks = index_body_code(doubts->index, host)->blocks;
	for (uint32_t row = blocks.first; row < blocks.first + blocks.count; row++) {
		uint32_t flags = index_block(doubts->index, row)->flags;
		if ((flags & BLOCK_JUMPS) && block_jump(flags) <= 0)
			return true;
	}
	return false;
}

// A call without effects is deleted, and so is one that only stores to what nothing reads. LLVM
// first inlines what it can. By the time that a pointer's target is known, the places must be
// fixed.
static bool may_be_deleted(struct doubts *doubts, uint32_t function, bool is_direct)
{
	const struct function *row = index_function(doubts->index, function);
	return !function_has_effects(doubts->survival, function) &&
	       (!function_stores(doubts->survival, function) ||
	        ((is_direct || !has_loop(doubts, function)) &&
	         (index_copy_entry_count(doubts->index) || !row->copies.count) &&
	         !function_stores_to_global(doubts->survival, function)));
}

// Code that runs once is optimised for size, so it inlines nothing that is a call everywhere else.
static bool may_be_inlined_whole(struct doubts *doubts, uint32_t function, bool is_direct)
{
	const struct function *row = index_function(doubts->index, function);
	return row->copies.count || !row->bodies.count || (row->flags & FUNCTION_INLINED) ||
	       (is_direct && !function_is_kept(doubts->index, function) &&
	        !is_noinline(doubts, function));
}

static bool may_vanish(struct doubts *doubts, uint32_t function, enum folding folding,
                       bool is_direct)
{
	if (doubts->only_forced && !function_is_forced_inline(doubts->map, function))
		return false;
	if (may_be_deleted(doubts, function, is_direct) ||
	    destructor_is_replaced(doubts->index, function))
		return true;
	if (doubts->start_up == START_UP_UNDESCRIBED &&
	    may_be_inlined_whole(doubts, function, is_direct))
		return true;
	if (!builds_may_inline(doubts->builds, doubts->map, function))
		return false;
	// A clone for constant arguments may still come to nothing but an early exit.
	folding = is_noinline(doubts, function) ? FOLDING_TO_EXIT : folding;
	return !function_leaves_trace(doubts->survival, function, doubts_folding(doubts, folding));
}

bool doubts_may_vanish(struct doubts *doubts, uint32_t function, enum folding folding)
{
	return may_vanish(doubts, function, folding, true);
}

bool doubts_may_fold(struct doubts *doubts, uint32_t function)
{
	bool may_fold = doubts_may_vanish(doubts, function, FOLDING_FREE) ||
	                doubts_may_vanish(doubts, function, FOLDING_TO_EXIT);
	doubts->start_up = doubts->builds->start_up;
	may_fold = may_fold || doubts_may_vanish(doubts, function, FOLDING_FREE);
	doubts->start_up = START_UP_PLAIN;
	return may_fold;
}

enum folding folding_through_pointer(const struct index *index, uint32_t function)
{
	enum { MOST_BYTES_INLINED = 128 };
	struct span bodies = index_function(index, function)->bodies;
	if (!bodies.count)
		return FOLDING_TO_EXIT;
	const struct body *body = index_body(index, *index_function_body(index, bodies.first));
	// Rust's iterators make much code of a short function, and constants fold it again.
	return unit_is_rust(index, body->unit) || body->size <= MOST_BYTES_INLINED
	               ? FOLDING_FREE
	               : FOLDING_TO_EXIT;
}

bool doubts_may_fold_late(struct doubts *doubts, uint32_t definition)
{
	ROWS_EACH (link, &doubts->map->functions, definition)
		if (doubts_may_vanish(doubts, link->row,
		                      folding_through_pointer(doubts->index, link->row)))
			return true;
	return !row_lists_has(&doubts->map->functions, definition);
}

bool doubts_spare_entry(const struct doubts *doubts, uint32_t table, uint32_t name)
{
	return table && !doubts->start_up &&
	       variable_table_holds(&doubts->builds->variable_entries, table, name);
}

void doubts_add_folded(struct doubts *doubts, uint32_t function, struct vanishing why,
                       enum folding folding)
{
	if (!may_vanish(doubts, function, folding, why.ground != GROUND_POINTER))
		return;
	doubts_mark(doubts, function, why);
	if (function_is_kept(doubts->index, function))
		folding = FOLDING_TO_EXIT;
	if (!bitmap_has(&doubts->followed[folding], function))
		doubts_add_task(doubts, folding == FOLDING_FREE ? TASK_FUNCTION : TASK_EARLY_EXITS,
		                function);
	bitmap_add(&doubts->followed[folding], function);
}

void doubts_add_function(struct doubts *doubts, uint32_t function, struct vanishing why)
{
	doubts_add_folded(doubts, function, why, FOLDING_FREE);
}

// A member cannot run before some code has used its type.
bool doubts_wait_for_type(const struct doubts *doubts, const struct definition *definition)
{
	return definition->scope && map_get(&doubts->used_names, definition->scope) == NONE &&
	       name_is_kind(doubts->map, definition->scope, DEFINITION_CLASS);
}

void doubts_add_definition(struct doubts *doubts, uint32_t row, struct vanishing why)
{
	if (doubts_know(doubts, row, why))
		return;
	if (!doubts->wanted[row].ground || why.ground < doubts->wanted[row].ground)
		doubts->wanted[row] = why;
	if (doubts_wait_for_type(doubts, &doubts->map->definitions[row]))
		return;
	doubts->queued[row] = true;
	doubts_add_task(doubts, TASK_DEFINITION, row);
}

void doubts_add_root(struct doubts *doubts, uint32_t row)
{
	const struct definition *definition = &doubts->map->definitions[row];
	doubts_add_definition(
	        doubts, row,
	        (struct vanishing){ GROUND_UNNAMED, definition->source, definition->first_line });
}

void doubts_use_name(struct doubts *doubts, uint32_t name, struct vanishing where)
{
	uint32_t fresh = (uint32_t)doubts->uses.count;
	if (!name || map_intern(&doubts->used_names, name, fresh) != fresh)
		return;
	VEC_PUSH(&doubts->uses, where);
	doubts_add_task(doubts, TASK_NAME, name);
}

void doubts_use_type(struct doubts *doubts, uint32_t row)
{
	const struct definition *definition = &doubts->map->definitions[row];
	doubts_use_name(
	        doubts, definition->scope,
	        (struct vanishing){ GROUND_IMPLICIT, definition->source, definition->first_line });
}

static bool may_lack_record(struct doubts *doubts, uint32_t row)
{
	const struct definition *definition = &doubts->map->definitions[row];
	if ((definition->flags & DEFINITION_TEST) &&
	    !bitmap_has(&doubts->tested, definition->source))
		return false;
	if (doubts->only_forced)
		return definition->flags & DEFINITION_FORCED ||
		       definition->kind != DEFINITION_FUNCTION;
	if (builds_record_all_of(doubts->builds, doubts->map, row))
		return false;
	// gcc keeps a record of all that it inlines, so it can only have deleted or evaluated the
	// calls.
	if (!doubts->builds->has_inline_flags || (definition->flags & DEFINITION_CONSTEXPR))
		return true;
	ROWS_EACH (link, &doubts->map->functions, row)
		if (function_has_effects(doubts->survival, link->row) ||
		    function_stores(doubts->survival, link->row))
			return false;
	return true;
}

bool doubts_may_lack_instance(struct doubts *doubts, uint32_t row)
{
	return may_lack_record(doubts, row) && definition_is_template(&doubts->overloads, row);
}

// An instance of which every call vanished leaves no record, and may call what no other does.
void doubts_add_unrecorded(struct doubts *doubts, uint32_t row, uint32_t types)
{
	uint32_t fresh = (uint32_t)doubts->unrecorded.count;
	if (map_get(&doubts->unrecorded, map_key(row, NONE)) == NONE &&
	    doubts_may_lack_instance(doubts, row) &&
	    map_intern(&doubts->unrecorded, map_key(row, types), fresh) == fresh)
		VEC_PUSH(&doubts->tasks, (struct doubt_task){ TASK_UNRECORDED, row, types });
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
		.tested = sources_built_with_tests(survival->map),
		.ran_unrecorded = bitmap_new(index_definition_count(index)),
		.passed = bitmap_new(index_definition_count(index)),
		.made = bitmap_new(index_definition_count(index)),
		.effectful = bitmap_new(index_definition_count(index)),
		.wanted = xcalloc(index_definition_count(index), sizeof *doubts->wanted),
		.queued = xcalloc(index_definition_count(index), sizeof *doubts->queued),
		// The other languages' libraries call what they are given, in source that is not
		// read.
		.pointer_arities = builds->all_c ? 0 : UINT32_MAX,
	};
	overloads_init(&doubts->overloads, survival->map);
}

void doubts_free(struct doubts *doubts)
{
	bitmap_free(&doubts->tested);
	bitmap_free(&doubts->ran_unrecorded);
	bitmap_free(&doubts->effectful);
	bitmap_free(&doubts->passed);
	bitmap_free(&doubts->made);
	map_free(&doubts->twinned);
	free(doubts->wanted);
	free(doubts->queued);
	bitmap_free(&doubts->followed[FOLDING_FREE]);
	bitmap_free(&doubts->followed[FOLDING_TO_EXIT]);
	map_free(&doubts->used_names);
	map_free(&doubts->closures);
	map_free(&doubts->open_rows);
	vec_free(&doubts->open_spans);
	vec_free(&doubts->open_functions);
	map_free(&doubts->unrecorded);
	map_free(&doubts->quiet_templates);
	map_free(&doubts->merged);
	map_free(&doubts->misread);
	map_free(&doubts->guessed_names);
	map_free(&doubts->generated_names);
	overloads_free(&doubts->overloads);
	map_free(&doubts->target_holders);
	map_free(&doubts->pasted);
	vec_free(&doubts->uses);
	vec_free(&doubts->tasks);
	vec_free(&doubts->addresses);
	vec_free(&doubts->fragments);
}
