#include "query/analysis/calls/source_calls.h"

#include "db/names/symbol_name.h"
#include "db/tables/index_search.h"

// A function can have thousands of copies, which soon show nothing new.
enum { MOST_COPIES = 64 };

void source_calls_init(struct source_calls *calls, const struct index *index)
{
	outline_map_init(&calls->map, index);
	step_cache_init(&calls->steps, &calls->map);
	instances_init(&calls->instances, &calls->steps);
	source_types_init(&calls->types, &calls->map);
}

void source_calls_free(struct source_calls *calls)
{
	if (!calls->map.index)
		return;
	source_types_free(&calls->types);
	instances_free(&calls->instances);
	step_cache_free(&calls->steps);
	outline_map_free(&calls->map);
	*calls = (struct source_calls){ 0 };
}

static void find_definitions(struct source_calls *calls, struct call_end end, vec_u32 *rows)
{
	if (end.function != NONE) {
		uint32_t first = calls->map.definition_of[end.function];
		for (uint32_t row = first; row != NONE; row = next_rival(&calls->map, first, row))
			VEC_PUSH(rows, row);
		return;
	}
	SCOPED(namesakes_free) struct namesakes namesakes = { 0 };
	namesakes_find(&calls->types, end, &namesakes);
	VEC_EACH (namesake, &namesakes.list)
		if (namesake->is_wanted &&
		    calls->map.definitions[namesake->definition].kind <= DEFINITION_CLOSURE)
			VEC_PUSH(rows, namesake->definition);
}

bool source_calls_know(struct source_calls *calls, const char *name)
{
	SCOPED(vec_free) vec_u32 rows = { 0 };
	find_definitions(calls, (struct call_end){ NONE, name }, &rows);
	return rows.count;
}

struct search {
	struct source_calls *calls;
	struct call_end caller;
	const char *owner;
	struct namesakes callee;
	bool heeds_code; // and so leaves out the calls that the code shows
	struct source_call best;
};

static bool instance_accounts_for(struct source_calls *calls, struct instance instance,
                                  const struct step *step)
{
	struct children all = instance_children(&calls->instances, instance);
	// A constructor that the source does not spell can have any line.
	for (uint32_t i = 0; !(step->flags & MENTION_CALL) && i < all.count; i++)
		if (function_has_name(&calls->map, all.items[i].function, step->name))
			return true;
	uint32_t matches = 0;
	struct children children = children_near(all, step);
	// Unrolling makes several copies of one call, and they keep its column.
	for (uint32_t i = 0, column = NONE; i < children.count; i++)
		if (child_matches(&calls->map, &children.items[i], step) &&
		    children.items[i].column != column) {
			column = children.items[i].column;
			matches++;
		}
	return matches && matches >= step->repeats;
}

// Whether some code of the caller shows that the step calls a namesake.
static bool is_spoken_for(const struct search *search, const struct step *step)
{
	const struct index *index = search->calls->map.index;
	if (search->caller.function == NONE || !search->heeds_code)
		return false;
	const struct function *caller = index_function(index, search->caller.function);
	for (uint32_t i = 0; i < caller->bodies.count; i++) {
		uint32_t body =
		        index_body(index, *index_function_body(index, caller->bodies.first + i))
		                ->owner;
		if (instance_accounts_for(search->calls, (struct instance){ body, NONE }, step))
			return true;
	}
	for (uint32_t i = 0; i < LESSER(caller->copies.count, MOST_COPIES); i++) {
		uint32_t copy = *index_function_copy(index, caller->copies.first + i);
		if (instance_accounts_for(search->calls,
		                          (struct instance){ index_copy(index, copy)->body, copy },
		                          step))
			return true;
	}
	return false;
}

static void offer(struct search *search, enum likelihood likelihood, uint32_t definition,
                  uint32_t line)
{
	const struct outline_map *map = &search->calls->map;
	const struct source_facts *source =
	        index_source(map->index, map->definitions[definition].source);
	if (likelihood > search->best.likelihood)
		search->best = (struct source_call){ likelihood,
			                             index_string(map->index, source->path), line };
}

static bool may_call_it(const struct search *search, const struct term *term)
{
	return term->line && (term->name == search->callee.name ||
	                      (term->kind == TERM_CONSTRUCTION && search->callee.is_constructor));
}

static const struct step *step_on_line(struct steps steps, uint32_t name, uint32_t line)
{
	const struct step *found = NULL;
	for (const struct step *step = steps.items; step < steps.items + steps.count; step++)
		if (step->name == name && step->line == line &&
		    (!found || step->flags & STEP_IN_MACRO))
			found = step;
	return found;
}

// The terms know no macros of C, which may drop an argument or stand for the name itself.
static void search_terms(struct search *search, uint32_t definition, enum likelihood at_best,
                         struct map *lines)
{
	const struct outline_map *map = &search->calls->map;
	struct steps steps = steps_expand(&search->calls->steps, definition);
	bool is_c = index_source(map->index, map->definitions[definition].source)->language ==
	            LANGUAGE_C;
	if (name_is_kind(map, search->callee.name, DEFINITION_MACRO))
		at_best = CALL_POSSIBLE;
	uint32_t count;
	struct term_place place = terms_of_definition(map->index, definition, &count);
	place.function = search->caller.name;
	place.owner = search->owner;
	for (; count--; place.term++) {
		if (!may_call_it(search, place.term))
			continue;
		map_put(lines, place.term->line, 0);
		const struct step *step =
		        step_on_line(steps, search->callee.name, place.term->line);
		enum likelihood likelihood = namesakes_judge(&search->callee, place);
		if (is_c && step && step->flags & STEP_IN_MACRO)
			likelihood = LESSER(likelihood, CALL_POSSIBLE);
		struct step unnamed = { search->callee.name, .line = place.term->line,
			                .macro_line = place.term->line, .flags = MENTION_CALL };
		if (likelihood && !is_spoken_for(search, step ? step : &unnamed))
			offer(search, LESSER(likelihood, at_best), definition, place.term->line);
	}
}

// A declaration or a conversion calls a constructor of at most one argument, and names only its
// type.
static bool may_construct_unspelled(const struct namesakes *callee, uint8_t arguments)
{
	VEC_EACH (namesake, &callee->list)
		if (namesake->is_wanted && namesake->least <= arguments)
			return callee->is_constructor;
	return false;
}

// `Type::name(...)` is not a call of another type's member. The scope may also be a namespace, an
// alias or a parameter, which tell nothing.
static bool names_another_member(const struct namesakes *callee, const struct step *step)
{
	if (step->scope && !spelling_has_word(callee->wanted.name, step->scope))
		VEC_EACH (namesake, &callee->list)
			if (namesake->owner.name == step->scope)
				return !namesake->is_wanted;
	return false;
}

// What has no term is in the text of a macro, or in Go. Or it is in the head, where nothing is
// called.
static void search_steps(struct search *search, uint32_t definition, const struct map *lines)
{
	struct steps steps = steps_expand(&search->calls->steps, definition);
	bool constructs = may_construct_unspelled(&search->callee, 1);
	bool has_terms = signature_of(search->calls->map.index, definition).term;
	for (const struct step *step = steps.items; step < steps.items + steps.count; step++) {
		bool is_call = step->flags & MENTION_CALL;
		bool may_call = step->flags & STEP_IN_MACRO ? is_call || !step->scope
		                                            : is_call && !has_terms;
		if (step->name == search->callee.name && map_get(lines, step->line) == NONE &&
		    (may_call || (constructs && !(step->flags & MENTION_TYPE))) &&
		    !names_another_member(&search->callee, step) && !is_spoken_for(search, step))
			offer(search, CALL_POSSIBLE, definition, step->macro_line);
	}
}

// A constructor also runs those of its bases and fields, and the fields' initialisers.
static void search_class(struct search *search, const struct definition *constructor)
{
	const struct outline_map *map = &search->calls->map;
	bool constructs = may_construct_unspelled(&search->callee, 0);
	ROWS_EACH (link, &map->named, constructor->scope) {
		const struct definition *part = &map->definitions[link->row];
		if (part->kind != DEFINITION_CLASS && part->kind != DEFINITION_TYPE)
			continue;
		struct steps steps = steps_expand(&search->calls->steps, link->row);
		for (const struct step *step = steps.items; step < steps.items + steps.count;
		     step++)
			if (step->name == search->callee.name && step->name != constructor->name &&
			    (constructs || step->flags & MENTION_CALL) &&
			    !is_spoken_for(search, step))
				offer(search, CALL_POSSIBLE, link->row, step->macro_line);
	}
}

static struct source_call find_call(struct source_calls *calls, struct call_end caller,
                                    struct call_end callee, bool heeds_code)
{
	struct search search = { calls, caller, call_end_owner(&calls->types, caller),
		                 .heeds_code = heeds_code };
	SCOPED(vec_free) vec_u32 callers = { 0 };
	find_definitions(calls, caller, &callers);
	namesakes_find(&calls->types, callee, &search.callee);
	bool is_known = callee.function != NONE;
	VEC_EACH (namesake, &search.callee.list)
		is_known |= namesake->is_wanted;
	for (size_t i = 0; i < callers.count && is_known; i++) {
		const struct definition *definition = &calls->map.definitions[callers.items[i]];
		SCOPED(map_free) struct map lines = { 0 };
		search_terms(&search, callers.items[i],
		             callers.count == 1 ? CALL_CERTAIN : CALL_POSSIBLE, &lines);
		search_steps(&search, callers.items[i], &lines);
		if (definition->name && definition->name == definition->scope)
			search_class(&search, definition);
	}
	namesakes_free(&search.callee);
	return search.best;
}

struct source_call source_calls_find(struct source_calls *calls, struct call_end caller,
                                     struct call_end callee)
{
	return find_call(calls, caller, callee, true);
}

static enum likelihood judge_pair(struct source_calls *calls, uint32_t caller, uint32_t callee)
{
	SCOPED(text_free) struct text from = { 0 };
	SCOPED(text_free) struct text to = { 0 };
	index_add_function_name(calls->map.index, caller, &from);
	index_add_function_name(calls->map.index, callee, &to);
	return find_call(calls, (struct call_end){ caller, text_string(&from) },
	                 (struct call_end){ callee, text_string(&to) }, false)
	        .likelihood;
}

enum likelihood source_calls_choose(struct source_calls *calls, uint32_t caller, uint32_t callee,
                                    uint32_t host)
{
	const struct index *index = calls->map.index;
	enum likelihood own = judge_pair(calls, caller, callee);
	if (own)
		return own;
	// An operator or a destructor is called without its name, so it takes a rival to rule it
	// out.
	struct span folded = index_folded_bodies(index, host);
	for (uint32_t i = 0; i < LESSER(folded.count, MOST_COPIES); i++)
		if (judge_pair(calls, caller, index_body(index, folded.first + i)->function))
			return CALL_RULED_OUT;
	return CALL_POSSIBLE;
}

bool source_calls_allow_virtual(struct source_calls *calls, uint32_t caller, uint32_t member)
{
	const struct outline_map *map = &calls->map;
	uint32_t from = map->definition_of[caller], to = map->definition_of[member];
	if (from == NONE || to == NONE || map->definitions[to].flags & DEFINITION_IMPLICIT ||
	    map_get(&map->rivals, from) != NONE)
		return true;
	struct steps steps = steps_expand(&calls->steps, from);
	for (const struct step *step = steps.items; step < steps.items + steps.count; step++)
		if (step->name == map->definitions[to].name ||
		    step->flags & (MENTION_POINTER | MENTION_PREFIX | MENTION_SUFFIX))
			return true;
	return steps.cut;
}
