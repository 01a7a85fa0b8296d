// Casts doubt on what a program calls before and after main().
#include "db/base/limits.h"
#include "query/analysis/vanished/doubts.h"

static bool head_mentions(const struct outline_map *map, const struct definition *definition,
                          const struct map *names)
{
	const struct mention *mentions = index_mention_span(map->index, definition->mentions);
	for (uint32_t i = 0; i < definition->mentions.count; i++)
		if ((definition->kind != DEFINITION_FUNCTION ||
		     (mentions[i].flags & MENTION_TYPE)) &&
		    map_get(names, mentions[i].name) != NONE)
			return true;
	return false;
}

// Adds the names of what uses one of `macros` in its head. A macro on a line of its own is read as
// a definition without a name, and belongs to the next.
static void add_users(const struct outline_map *map, struct map *macros, struct map *functions)
{
	uint32_t count = index_definition_count(map->index);
	for (uint32_t row = 0; row < count; row++) {
		const struct definition *user = &map->definitions[row];
		if (map_get(macros, user->name) == NONE && !head_mentions(map, user, macros))
			continue;
		user += !user->name && user->kind == DEFINITION_VARIABLE && row + 1 < count;
		if (user->name)
			map_put(user->kind == DEFINITION_MACRO ? macros : functions, user->name, 0);
	}
}

// The names of the functions that an attribute makes constructors or destructors of the program.
static struct map find_constructors(const struct outline_map *map)
{
	SCOPED(map_free) struct map macros = { 0 };
	struct map functions = { 0 };
	for (uint32_t row = 0; row < index_definition_count(map->index); row++) {
		const struct definition *definition = &map->definitions[row];
		if (definition->name && (definition->flags & DEFINITION_RUNS_ANYWAY))
			map_put(definition->kind == DEFINITION_MACRO ? &macros : &functions,
			        definition->name, 0);
	}
	for (size_t known = 0, pass = 0; known < macros.count && pass < LIMIT_SOURCE_NESTING;
	     pass++) {
		known = macros.count;
		add_users(map, &macros, &functions);
	}
	return functions;
}

static bool is_still_registered(const struct outline_map *map, uint32_t definition)
{
	ROWS_EACH (link, &map->functions, definition) {
		struct span bodies = index_function(map->index, link->row)->bodies;
		if (!bodies.count ||
		    !(index_body(map->index, *index_function_body(map->index, bodies.first))
		              ->flags &
		      (BODY_CONSTRUCTOR | BODY_DESTRUCTOR)))
			return false;
	}
	return row_lists_has(&map->functions, definition);
}

// In C, that can only be a local variable in a file that some body includes.
static bool is_initialised_by_code(const struct doubts *doubts, const struct definition *variable)
{
	if (variable->kind != DEFINITION_VARIABLE ||
	    index_source(doubts->index, variable->source)->language != LANGUAGE_C)
		return false;
	const struct mention *mentions = index_mention_span(doubts->index, variable->mentions);
	for (uint32_t i = 0; doubts->builds->all_c && i < variable->mentions.count; i++)
		if ((mentions[i].flags & MENTION_CALL) &&
		    name_is_kind(doubts->map, mentions[i].name, DEFINITION_FUNCTION))
			return true;
	return !doubts->builds->all_c;
}

struct evaluation {
	struct doubts *doubts;
	struct bitmap met; // definitions
	vec_u32 waiting;
};

static void evaluate(struct evaluation *evaluation, uint32_t row, struct vanishing why)
{
	struct doubts *doubts = evaluation->doubts;
	if (bitmap_has(&evaluation->met, row))
		return;
	bitmap_add(&evaluation->met, row);
	bool may_finish = !row_lists_has(&doubts->map->functions, row);
	ROWS_EACH (link, &doubts->map->functions, row)
		if (!function_leaves_trace(doubts->survival, link->row, FOLDING_EVALUATED)) {
			doubts_mark(doubts, link->row, why);
			may_finish = true;
		}
	if (may_finish)
		VEC_PUSH(&evaluation->waiting, row);
}

// It goes into calls that it would never inline, so their size and their stores are no bar.
static void evaluate_callees(struct evaluation *evaluation, uint32_t row)
{
	struct doubts *doubts = evaluation->doubts;
	const struct definition *caller = &doubts->map->definitions[row];
	struct steps steps = steps_expand(doubts->survival->steps, row);
	for (const struct step *step = steps.items; step < steps.items + steps.count; step++) {
		struct vanishing why = { GROUND_CALL, caller->source, step->line };
		if (!step->name || (step->flags & MENTION_TYPE))
			continue;
		ROWS_EACH (link, &doubts->map->members, step->name)
			if (doubts->map->definitions[link->row].name == step->name &&
			    doubts->map->definitions[link->row].kind == DEFINITION_FUNCTION)
				evaluate(evaluation, link->row, why);
		if (!(step->flags & MENTION_CALL))
			continue;
		struct span named = overloads_named_by(&doubts->overloads, caller, step);
		for (uint32_t at = named.first; at < named.first + named.count; at++) {
			uint32_t callee = doubts->overloads.callees.items[at];
			if (builds_share_unit(doubts->builds, caller->source,
			                      doubts->map->definitions[callee].source))
				evaluate(evaluation, callee, why);
		}
	}
}

// LLVM runs what it can of a program's start-up while it compiles, and that leaves no pseudo-probe.
void doubts_add_start_up(struct doubts *doubts)
{
	SCOPED(map_free) struct map constructors = find_constructors(doubts->map);
	struct evaluation evaluation = { doubts,
		                         bitmap_new(index_definition_count(doubts->index)) };
	doubts->keeps_probes = false;
	for (uint32_t row = 0; row < index_definition_count(doubts->index); row++) {
		const struct definition *definition = &doubts->map->definitions[row];
		bool is_constructor = definition->kind == DEFINITION_FUNCTION &&
		                      map_get(&constructors, definition->name) != NONE &&
		                      !is_still_registered(doubts->map, row);
		bool is_unknown = (definition->flags & DEFINITION_RUNS_ANYWAY) &&
		                  definition->kind != DEFINITION_MACRO &&
		                  map_get(&constructors, definition->name) == NONE;
		if (!is_initialised_by_code(doubts, definition) && !is_constructor && !is_unknown)
			continue;
		doubts_add_root(doubts, row);
		if (!doubts->builds->describes_all &&
		    index_source(doubts->index, definition->source)->language == LANGUAGE_C)
			VEC_PUSH(&evaluation.waiting, row);
	}
	while (evaluation.waiting.count)
		evaluate_callees(&evaluation, evaluation.waiting.items[--evaluation.waiting.count]);
	bitmap_free(&evaluation.met);
	vec_free(&evaluation.waiting);
	doubts->keeps_probes = doubts->builds->has_pseudo_probes;
}
