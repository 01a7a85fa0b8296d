#include "query/analysis/survival/survival.h"

#include "db/base/text.h"
#include "db/names/symbol_name.h"
#include "query/analysis/code/call_sites.h"
#include "query/analysis/code/code_ranges.h"
#include "query/analysis/code/statement_rows.h"
#include "query/analysis/code/units.h"
#include "query/analysis/outline/openings.h"
#include "query/analysis/outline/varying_targets.h"
#include "query/analysis/survival/implicit_calls.h"
#include "query/analysis/survival/library_calls.h"
#include "query/analysis/survival/questions.h"

// Whether no compiler of the call can have had the callee's code.
static bool is_out_of_sight(struct survival *survival, uint32_t call)
{
	const struct index *index = survival->index;
	const struct body *caller = index_body(index, index_call(index, call)->caller);
	const struct body *callee = index_body(index, index_call(index, call)->callee);
	const struct function *function = index_function(index, callee->function);
	if (is_opaque(index, callee))
		return true;
	if (caller->unit == NONE || callee->unit == NONE ||
	    (index_facts(index)->flags & BINARY_LTO) || function->copies.count)
		return false;
	uint32_t unit_file = index_unit(index, callee->unit)->file;
	uint32_t own_file = index_unit(index, caller->unit)->file;
	if (own_file == unit_file)
		return false;
	// Of Rust's library, only what is compiled with the program can be inlined in it.
	if (index_file(index, unit_file)->flags & FILE_TOOLCHAIN)
		return true;
	// A call in a header may also have been compiled in the callee's unit.
	const struct line *line = line_of_call(survival->instances, call);
	return line &&
	       (line->file == own_file ||
	        (index_file(index, line->file)->flags & FILE_TOOLCHAIN)) &&
	       unit_file == function->file && !(function->flags & FUNCTION_DECLARED_INLINE) &&
	       !unit_is_rust(index, callee->unit);
}

static bool call_leaves_trace(struct survival *survival, uint32_t row, enum folding folding)
{
	const struct index *index = survival->index;
	const struct call *call = index_call(index, row);
	// The optimiser may see through a pointer.
	if ((call->callee == NONE && !call->import) || !call_has_effects(survival, row))
		return false;
	if (call->callee == NONE)
		return !survival->foreign_symbols ||
		       map_get(survival->foreign_symbols,
		               hash_string(index_string(index, call->import))) == NONE;
	return (index_body_code(index, call->callee)->flags & CODE_NEVER_RETURNS) ||
	       is_out_of_sight(survival, row) ||
	       function_leaves_trace(survival, index_body(index, call->callee)->function, folding);
}

bool call_was_kept(const struct survival *survival, uint32_t call)
{
	uint32_t unit =
	        index_body(survival->index, index_call(survival->index, call)->caller)->unit;
	return unit == NONE || bitmap_has(&survival->builds->optimised, unit);
}

// For a call instruction in a function that is folded so.
static bool left_call_leaves_trace(struct survival *survival, uint32_t call, enum folding folding)
{
	bool is_late = folding == FOLDING_FREE && call_was_kept(survival, call);
	return call_leaves_trace(survival, call, is_late ? FOLDING_TO_EXIT : folding);
}

static bool child_leaves_trace(struct survival *survival, const struct child *child,
                               enum folding folding)
{
	return child->call != NONE ? left_call_leaves_trace(survival, child->call, folding)
	                           : function_leaves_trace(survival, child->function, folding);
}

bool step_may_lack_children(const struct survival *survival, struct children children,
                            const struct step *step)
{
	return step->is_scattered && !survival->builds->all_c &&
	       !children_show_step(survival->map, children, step);
}

bool step_leaves_trace(struct survival *survival, struct children children, const struct step *step,
                       enum folding folding)
{
	bool found = false;
	children = children_near(children, step);
	for (const struct child *child = children.items; child < children.items + children.count;
	     child++) {
		if (!child_matches(survival->map, child, step))
			continue;
		if (!child_leaves_trace(survival, child, folding))
			return false;
		found = true;
	}
	return found && !step_may_lack_children(survival, children, step);
}

// gcc gives no symbol to some functions that it only inlined, and one row may stand for several
// instances of those.
static bool is_one_instance(const struct survival *survival, uint32_t function)
{
	const char *symbol =
	        index_string(survival->index, index_function(survival->index, function)->symbol);
	return starts_with(symbol, "_Z") || starts_with(symbol, "_R") || !strpbrk(symbol, "<(:{");
}

bool step_is_resolved(struct survival *survival, uint32_t function, const struct step *step)
{
	return (step->flags & (MENTION_CALL | MENTION_POINTER)) == MENTION_CALL &&
	       !step_may_dispatch(survival->map, step) && is_one_instance(survival, function) &&
	       children_show_step(survival->map, function_children(survival->instances, function),
	                          step);
}

bool step_always_leaves_trace(struct survival *survival, uint32_t function, const struct step *step,
                              enum folding folding)
{
	if (!step_is_resolved(survival, function, step))
		return false;
	struct children near =
	        children_near(function_children(survival->instances, function), step);
	for (const struct child *child = near.items; child < near.items + near.count; child++)
		if (child_matches(survival->map, child, step) &&
		    !(child->call != NONE
		              ? call_leaves_trace(survival, child->call, folding)
		              : function_leaves_trace(survival, child->function, folding)))
			return false;
	return true;
}

// The end of the block that the step at `first` starts.
static uint32_t block_end(struct steps steps, uint32_t first)
{
	uint32_t end = first + 1;
	while (end < steps.count && steps.items[end].kept >= steps.items[first].depth)
		end++;
	return end;
}

static bool has_code(struct survival *survival, struct children children, const struct step *step,
                     const struct step *end)
{
	// Code on the line of the `if` or the `else` may be another arm's.
	for (uint32_t head = step->line; step < end; step++) {
		struct children near = step->flags & MENTION_CALL && step->macro_line > head
		                               ? children_near(children, step)
		                               : (struct children){ 0 };
		for (uint32_t i = 0; i < near.count; i++)
			if (child_matches(survival->map, &near.items[i], step) ||
			    (child_is_indirect(survival->index, &near.items[i]) &&
			     step_may_dispatch(survival->map, step)))
				return true;
	}
	return false;
}

void mark_discarded_arms(struct survival *survival, uint32_t function, struct steps steps,
                         step_state *states)
{
	for (uint32_t at = 0; at < steps.count; at++) {
		if ((steps.items[at].flags &
		     (MENTION_COMPILED | MENTION_OTHERWISE | STEP_IN_MACRO)) != MENTION_COMPILED)
			continue;
		uint32_t other = block_end(steps, at);
		if (other == steps.count || !(steps.items[other].flags & MENTION_OTHERWISE) ||
		    steps.items[other].depth != steps.items[at].depth ||
		    !is_one_instance(survival, function))
			continue;
		uint32_t end = block_end(steps, other);
		struct children children = function_children(survival->instances, function);
		bool has_first =
		        has_code(survival, children, &steps.items[at], &steps.items[other]);
		if (has_first !=
		    has_code(survival, children, &steps.items[other], &steps.items[end]))
			states[has_first ? other : at] = STEP_WITNESS;
	}
}

static bool block_does_work(const struct index *index, const struct block *block, struct span calls)
{
	for (uint32_t row = calls.first; row < calls.first + calls.count; row++)
		if ((index_call(index, row)->flags & (CALL_INDIRECT | CALL_CONDITIONAL)) ==
		    CALL_INDIRECT)
			return true;
	// What comes before the first test often just clears a result, which the caller may not
	// keep.
	return !(block->dominator == NONE && block_branches(block->flags)) &&
	       range_has_store(index, (struct code_range){ block->offset, block->size });
}

struct trace_question {
	struct survival *survival;
	enum folding folding;
};

static bool block_leaves_trace(void *context, const struct block *block, struct span calls)
{
	const struct trace_question *question = context;
	const struct index *index = question->survival->index;
	if (question->folding == FOLDING_TO_EXIT && block_does_work(index, block, calls))
		return true;
	for (uint32_t row = calls.first; row < calls.first + calls.count; row++)
		if (!(index_call(index, row)->flags & CALL_CONDITIONAL) &&
		    left_call_leaves_trace(question->survival, row, question->folding))
			return true;
	return false;
}

static bool shows_all_paths(const struct index *index, struct instance instance)
{
	// A clone may hold only some of them.
	return instance.copy == NONE && !(index_body(index, instance.host)->flags & BODY_CLONE) &&
	       (index_body_code(index, instance.host)->flags & CODE_FLOW_KNOWN) &&
	       index_has_table(index, INDEX_SOURCES);
}

bool instance_find_quiet_paths(struct survival *survival, struct instance instance,
                               enum folding folding, struct quiet_paths *paths)
{
	const struct index *index = survival->index;
	if (!shows_all_paths(index, instance))
		return false;
	quiet_paths_find(index, body_host(index, instance.host), block_leaves_trace,
	                 &(struct trace_question){ survival, folding }, paths);
	return true;
}

// These built-in functions always become calls, under names of the runtime's.
static bool calls_go_runtime(const struct survival *survival, const struct step *step)
{
	bool is_builtin =
	        step->name == name_short_hash("println") || step->name == name_short_hash("panic");
	return is_builtin && !(step->flags & MENTION_MEMBER) &&
	       !name_is_kind(survival->map, step->name, DEFINITION_FUNCTION);
}

// Makes witnesses of the assignments that are stores in its largest copy.
static void mark_stores(struct survival *survival, uint32_t function, struct steps steps,
                        step_state *states)
{
	struct children stores = instance_stores(survival->instances,
	                                         instance_sample(survival->instances, function));
	uint32_t first = 0; // as in block_does_work()
	while (first < steps.count && !steps.items[first].depth)
		first++;
	for (uint32_t at = first < steps.count ? first : 0; at < steps.count; at++) {
		const struct step *step = &steps.items[at];
		if ((step->flags & (MENTION_WRITE | STEP_UNSURE)) != MENTION_WRITE)
			continue;
		struct children near = children_near(stores, step);
		for (uint32_t i = 0; i < near.count; i++)
			states[at] |= store_matches(&near.items[i], step) ? STEP_WITNESS : 0;
	}
}

// It finds the calls that no step stands for.
static bool opening_leaves_trace(struct survival *survival, uint32_t row, struct steps steps,
                                 enum folding folding)
{
	const struct index *index = survival->index;
	const struct function *function = index_function(index, row);
	struct children children = function_children(survival->instances, row);
	struct opening opening =
	        children.count ? opening_of(index, row, steps) : (struct opening){ 0 };
	for (const struct child *child = children.items;
	     child < children.items + children.count && child->line <= opening.last_line; child++)
		if (child->line >= function->line &&
		    opening_holds(opening, steps, child->line, child->column) &&
		    child_leaves_trace(survival, child, folding) &&
		    !place_may_be_operand(index, function->file, child->line, child->column) &&
		    child_is_spelled_out(survival, child) &&
		    !child_may_vary(survival->map, children, steps, child))
			return true;
	return false;
}

// Whether each path through its source makes a call that leaves a trace.
static bool source_leaves_trace(struct survival *survival, uint32_t function, enum folding folding)
{
	uint32_t definition = survival->map->definition_of[function];
	if (definition == NONE || map_get(&survival->map->rivals, definition) != NONE)
		return false;
	struct steps steps = steps_expand(survival->steps, definition);
	struct children children = function_children(survival->instances, function);
	bool is_go = index_source(survival->index, survival->map->definitions[definition].source)
	                     ->language == LANGUAGE_GO;
	SCOPED(free_pointer) step_state *states = xcalloc(steps.count + 1, sizeof *states);
	for (uint32_t at = 0; at < steps.count; at++) {
		const struct step *step = &steps.items[at];
		bool is_trace =
		        step_is_sure_call(step)
		                ? (is_go && calls_go_runtime(survival, step)) ||
		                          (!step_may_vary(survival->map, children, step) &&
		                           step_leaves_trace(survival, children, step, folding))
		                : step->flags & MENTION_THROW;
		states[at] = is_trace ? STEP_WITNESS : 0;
		if (is_trace && !step->depth)
			break;
	}
	if (folding == FOLDING_TO_EXIT && steps.has_writes)
		mark_stores(survival, function, steps, states);
	mark_discarded_arms(survival, function, steps, states);
	return spread_witnesses(steps, states) ||
	       opening_leaves_trace(survival, function, steps, folding);
}

bool function_is_kept(const struct index *index, uint32_t row)
{
	const struct function *function = index_function(index, row);
	if (!function->bodies.count)
		return false;
	struct span callers =
	        index_body_code(index, *index_function_body(index, function->bodies.first))
	                ->callers;
	for (uint32_t at = callers.first; at < callers.first + callers.count; at++) {
		uint32_t unit =
		        index_body(index, index_call(index, *index_caller(index, at))->caller)
		                ->unit;
		if (unit == NONE || !(index_unit(index, unit)->flags & UNIT_UNOPTIMISED))
			return true;
	}
	return false;
}

bool function_is_straight(struct survival *survival, uint32_t function)
{
	uint32_t use = map_get(&survival->map->generators, function);
	return use != NONE && steps_expand(survival->steps, use).is_straight;
}

static bool any_call_leaves_trace(struct survival *survival, struct instance sample,
                                  enum folding folding)
{
	struct children children = instance_children(survival->instances, sample);
	for (uint32_t i = 0; i < children.count; i++)
		if (children.items[i].call != NONE &&
		    left_call_leaves_trace(survival, children.items[i].call, folding))
			return true;
	return false;
}

static bool find_trace(struct survival *survival, uint32_t function, enum folding folding)
{
	const struct index *index = survival->index;
	if (library_call_leaves_trace(index_string(index, index_function(index, function)->symbol)))
		return true;
	struct instance sample = instance_sample(survival->instances, function);
	if (sample.host == NONE)
		return false;
	if (folding != FOLDING_EVALUATED &&
	    !builds_may_inline(survival->builds, survival->map, function) &&
	    function_has_effects(survival, function))
		return true;
	if (function_is_straight(survival, function) &&
	    any_call_leaves_trace(survival, sample, folding))
		return true;
	SCOPED(quiet_paths_free) struct quiet_paths paths = { 0 };
	return (instance_find_quiet_paths(survival, sample, folding, &paths) &&
	        !paths.code.count) ||
	       source_leaves_trace(survival, function, folding);
}

static bool find_trace_of_any_fold(struct survival *survival, uint32_t function)
{
	return find_trace(survival, function, FOLDING_FREE);
}

static bool find_trace_of_exit(struct survival *survival, uint32_t function)
{
	return find_trace(survival, function, FOLDING_TO_EXIT);
}

static bool block_calls_library(void *survival, const struct block *block, struct span calls)
{
	(void)block;
	for (uint32_t row = calls.first; row < calls.first + calls.count; row++) {
		const struct call *call = index_call(((struct survival *)survival)->index, row);
		if (call->callee == NONE && call->import && !(call->flags & CALL_CONDITIONAL) &&
		    call_has_effects(survival, row))
			return true;
	}
	return false;
}

// Evaluation goes through every callee, and so soon meets recursion, which leaves questions open.
// Most functions are settled by their own calls.
static bool find_trace_of_evaluation(struct survival *survival, uint32_t function)
{
	const struct index *index = survival->index;
	struct instance sample = instance_sample(survival->instances, function);
	if (sample.host != NONE && shows_all_paths(index, sample)) {
		SCOPED(quiet_paths_free) struct quiet_paths paths = { 0 };
		quiet_paths_find(index, body_host(index, sample.host), block_calls_library,
		                 survival, &paths);
		if (!paths.code.count)
			return true;
	}
	return find_trace(survival, function, FOLDING_EVALUATED);
}

bool function_leaves_trace(struct survival *survival, uint32_t function, enum folding folding)
{
	static function_test *const tests[] = { [FOLDING_FREE] = find_trace_of_any_fold,
		                                [FOLDING_TO_EXIT] = find_trace_of_exit,
		                                [FOLDING_EVALUATED] = find_trace_of_evaluation };
	return ask_once(survival, survival->traces[folding], function, tests[folding]);
}

void survival_init(struct survival *survival, struct step_cache *steps, struct instances *instances,
                   const struct builds *builds)
{
	uint32_t count = index_function_count(instances->index);
	*survival =
	        (struct survival){ instances->index,
		                   steps->map,
		                   steps,
		                   instances,
		                   builds,
		                   xcalloc(count, 1),
		                   xcalloc(count, 1),
		                   xcalloc(count, 1),
		                   { xcalloc(count, 1), xcalloc(count, 1), xcalloc(count, 1) } };
}

void survival_free(struct survival *survival)
{
	free(survival->effects);
	free(survival->stores);
	free(survival->spelled_out);
	for (size_t i = 0; i < FOLDING_COUNT; i++)
		free(survival->traces[i]);
	map_free(&survival->imports);
	map_free(&survival->guesses);
	bitmap_free(&survival->addressed);
}
