#include "query/analysis/outline/outline_map.h"

#include "db/base/search.h"
#include "db/names/symbol_name.h"

#include <ctype.h>

struct placed_definition {
	uint64_t start; // its source and first line
	uint32_t row;
	uint32_t around; // the nearest earlier entry that reaches further, or NONE
};

typedef VEC(struct placed_definition) placed_list;

static int compare_placed(const void *left, const void *right)
{
	const struct placed_definition *one = left, *other = right;
	return one->start != other->start ? COMPARE(one->start, other->start)
	                                  : COMPARE(one->row, other->row);
}

static uint64_t end_of(const struct outline_map *map, const struct placed_definition *placed)
{
	return map_key(map->definitions[placed->row].source,
	               map->definitions[placed->row].last_line);
}

// Lists the definitions whose kinds have a bit in `kinds`.
static void place_definitions(const struct outline_map *map, unsigned kinds, placed_list *list)
{
	for (uint32_t row = 0; row < index_definition_count(map->index); row++) {
		const struct definition *definition = &map->definitions[row];
		if (kinds >> definition->kind % NAME_FLAG_SHIFT & 1)
			VEC_PUSH(list, (struct placed_definition){
			                       map_key(definition->source, definition->first_line),
			                       row });
	}
	VEC_SORT(list, compare_placed);
	for (uint32_t at = 0; at < list->count; at++) {
		uint32_t around = at - 1;
		while (around != NONE &&
		       end_of(map, &list->items[around]) < end_of(map, &list->items[at]))
			around = list->items[around].around;
		list->items[at].around = around;
	}
}

static bool is_closure(const struct outline_map *map, uint32_t function)
{
	if (function_has_name(map, function, map->closure_names[0]) ||
	    function_has_name(map, function, map->closure_names[1]))
		return true;
	const struct function *row = index_function(map->index, function);
	return index_source(map->index, row->file)->language == LANGUAGE_GO &&
	       strstr(index_string(map->index, row->symbol), ".func");
}

// How well a definition that holds the function's line suits it; 0 if not at all.
static int suitability(const struct outline_map *map, uint32_t function,
                       const struct definition *definition)
{
	const struct function *row = index_function(map->index, function);
	if (definition->kind == DEFINITION_CLOSURE)
		return definition->first_line == row->line && is_closure(map, function) ? 2 : 0;
	if (definition->name && function_has_name(map, function, definition->name))
		return 3;
	// Go's names hold their package and receiver, and a macro can change a name.
	bool is_nameless = !definition->name || definition_is_generated(map, definition);
	bool is_at_head = definition->first_line == row->line && !is_closure(map, function) &&
	                  index_source(map->index, row->file)->language == LANGUAGE_GO;
	return is_at_head || (is_nameless && !(row->flags & FUNCTION_ARTIFICIAL));
}

bool function_is_closure_named(const struct outline_map *map, uint32_t function, uint32_t name)
{
	uint32_t row = map->definition_of[function];
	return row != NONE && map->definitions[row].name == name &&
	       map_get(&map->rivals, row) == NONE;
}

static void make_rivals(struct outline_map *map, uint32_t one, uint32_t other)
{
	if (map_get(&map->rivals, other) != NONE)
		return;
	map_put(&map->rivals, other, map_intern(&map->rivals, one, one));
	map_put(&map->rivals, one, other);
}

static uint64_t place_of_function(const struct outline_map *map, uint32_t function)
{
	const struct function *row = index_function(map->index, function);
	return map_key(row->file, row->line);
}

// The last that starts at the place or before it, or NONE.
static uint32_t last_before(const placed_list *list, uint64_t place)
{
	return keys_below(list->items, (uint32_t)list->count, sizeof *list->items, 8, place + 1) -
	       1;
}

// The nearest from `at` backwards that reaches the place, or NONE.
static uint32_t holder_from(const struct outline_map *map, const placed_list *list, uint32_t at,
                            uint64_t place)
{
	while (at != NONE && end_of(map, &list->items[at]) < place)
		at = list->items[at].around;
	return at;
}

static uint32_t find_definition(struct outline_map *map, const placed_list *list, uint32_t function)
{
	uint64_t place = place_of_function(map, function);
	uint32_t best = NONE;
	int best_suitability = 0;
	for (uint32_t at = last_before(list, place);
	     (at = holder_from(map, list, at, place)) != NONE; at--) {
		const struct placed_definition *placed = &list->items[at];
		int suits = suitability(map, function, &map->definitions[placed->row]);
		if (suits > best_suitability) {
			best = placed->row;
			best_suitability = suits;
		} else if (suits && suits == best_suitability) {
			make_rivals(map, best, placed->row);
		}
	}
	return best;
}

// Such a function is called only by its name, unlike a member or an operator.
static bool is_plain_symbol(const char *symbol)
{
	return !starts_with(symbol, "_Z") || symbol[2] == 'L' || isdigit((unsigned char)symbol[2]);
}

static void find_generated(struct outline_map *map)
{
	const struct index *index = map->index;
	SCOPED(map_free) struct map uses = { 0 }; // of macros, by their place
	for (uint32_t row = 0; row < index_definition_count(index); row++) {
		const struct definition *use = &map->definitions[row];
		if ((use->flags & DEFINITION_RUNS_ANYWAY) &&
		    index_source(index, use->source)->language == LANGUAGE_C)
			map_put(&uses, map_key(use->source, use->first_line), row);
	}
	for (uint32_t row = 0; uses.count && row < index_function_count(index); row++) {
		const struct function *function = index_function(index, row);
		uint32_t use = map_get(&uses, map_key(function->file, function->line));
		if (use == NONE || map->definition_of[row] != NONE ||
		    !is_plain_symbol(index_string(index, function->symbol)))
			continue;
		map_put(&map->generators, row, use);
		for (uint32_t at = map->first_name[row]; at < map->first_name[row + 1]; at++)
			row_lists_add(&map->generated, map->names[at], row);
	}
}

// A local class is left out, since a macro that writes one is expanded where it is used.
static bool may_be_misread(const struct outline_map *map, uint32_t row)
{
	const struct function *function = index_function(map->index, row);
	return map->definition_of[row] == NONE && function->line &&
	       !(function->flags & (FUNCTION_ARTIFICIAL | FUNCTION_TOOLCHAIN)) &&
	       function->file < index_source_count(map->index) &&
	       index_source(map->index, function->file)->language == LANGUAGE_C &&
	       !starts_with(index_string(map->index, function->symbol), "_ZZ");
}

// A definition of its name that no function has claimed, in its own file or else in another.
static uint32_t find_unclaimed_namesake(const struct outline_map *map, uint32_t function,
                                        bool in_own_file)
{
	uint32_t file = index_function(map->index, function)->file;
	for (uint32_t at = map->first_name[function]; at < map->first_name[function + 1]; at++)
		ROWS_EACH (link, &map->named, map->names[at])
			if (map->definitions[link->row].kind == DEFINITION_FUNCTION &&
			    (map->definitions[link->row].source == file) == in_own_file &&
			    !row_lists_has(&map->functions, link->row))
				return link->row;
	return NONE;
}

static void find_misread(struct outline_map *map)
{
	SCOPED(vec_free) placed_list list = { 0 };
	for (uint32_t row = 0;
	     index_definition_count(map->index) && row < index_function_count(map->index); row++) {
		if (!may_be_misread(map, row))
			continue;
		// After `#line`, a function's line is not that of its text.
		uint32_t namesake = find_unclaimed_namesake(map, row, true);
		if (namesake != NONE) {
			map_put(&map->misread, row, namesake);
			continue;
		}
		if (!list.count)
			place_definitions(
			        map, ~(1U << DEFINITION_CLASS | 1U << DEFINITION_NAMESPACE), &list);
		uint64_t place = place_of_function(map, row);
		uint32_t at = holder_from(map, &list, last_before(&list, place), place);
		while (at != NONE &&
		       (map->definitions[list.items[at].row].flags & DEFINITION_RUNS_ANYWAY))
			at = holder_from(map, &list, at - 1, place);
		uint32_t holder = at == NONE ? NONE : list.items[at].row;
		// With a precompiled header, gcc may give the place of its prototype.
		if (holder == NONE || map->definitions[holder].kind == DEFINITION_PROTOTYPE)
			namesake = find_unclaimed_namesake(map, row, false);
		if (namesake != NONE || holder != NONE)
			map_put(&map->misread, row, namesake == NONE ? holder : namesake);
	}
}

// Only if each macro of the name is a plain word, and only one function comes of the definition.
static void find_renamed(struct outline_map *map)
{
	for (uint32_t row = 0; row < index_definition_count(map->index); row++) {
		const struct definition *definition = &map->definitions[row];
		const struct row_link *only =
		        row_link_at(&map->functions, map_get(&map->functions.heads, row));
		if (!only || only->next != NONE || !definition->name ||
		    !name_is_kind(map, definition->name, DEFINITION_MACRO) ||
		    function_has_name(map, only->row, definition->name))
			continue;
		bool is_plain = true;
		ROWS_EACH (link, &map->named, definition->name)
			is_plain &= map->definitions[link->row].kind != DEFINITION_MACRO ||
			            !map->definitions[link->row].arity;
		if (is_plain)
			map_put(&map->renamed, only->row, definition->name);
	}
}

// An `asm` label gives a function a second name, which another prototype may declare.
static void find_labelled(struct outline_map *map)
{
	for (uint32_t row = 0; row < index_function_count(map->index); row++) {
		uint32_t definition = map->definition_of[row];
		if (definition == NONE || map->definitions[definition].scope)
			continue;
		for (uint32_t at = map->first_name[row]; at < map->first_name[row + 1]; at++)
			if (map->names[at] != map->definitions[definition].name &&
			    name_is_kind(map, map->names[at], DEFINITION_PROTOTYPE))
				row_lists_add(&map->generated, map->names[at], row);
	}
}

// A counting sort of the first `count` names by their function.
static void group_names(struct outline_map *map, uint32_t count)
{
	const struct index *index = map->index;
	uint32_t functions = index_function_count(index);
	map->names = xcalloc(count, sizeof *map->names);
	map->first_name = xcalloc(functions + 1ULL, sizeof *map->first_name);
	for (uint32_t row = 0; row < count; row++)
		map->first_name[LESSER(index_name(index, row)->function, functions)]++;
	for (uint32_t function = 0; function < functions; function++)
		map->first_name[function + 1] += map->first_name[function];
	for (uint32_t row = 0; row < count; row++) {
		uint32_t function = LESSER(index_name(index, row)->function, functions);
		map->names[--map->first_name[function]] = index_name(index, row)->hash;
	}
}

void outline_map_init(struct outline_map *map, const struct index *index)
{
	uint32_t count = index_definition_count(index), functions = index_function_count(index);
	*map = (struct outline_map){ index, index_definition_span(index, (struct span){ 0, count }),
		                     .closure_names = { name_short_hash("operator()"),
		                                        name_short_hash("{closure}") } };
	map->definition_of = xmalloc_array(functions, sizeof *map->definition_of);
	for (uint32_t row = count; row--;) {
		const struct definition *definition = &map->definitions[row];
		if (definition->kind == DEFINITION_NAMESPACE &&
		    (definition->flags & DEFINITION_BORROWED)) {
			row_lists_add(&map->aliases, definition->name, row);
		} else if (definition->name) {
			row_lists_add(&map->named, definition->name, row);
			map_put(&map->traits, definition->name,
			        name_traits(map, definition->name) |
			                1U << definition->kind % NAME_FLAG_SHIFT |
			                definition->flags << NAME_FLAG_SHIFT);
		}
		map->macros_open_classes |=
		        definition->kind == DEFINITION_CLASS && !definition->name &&
		        index_source(index, definition->source)->language == LANGUAGE_C;
		if (definition->scope)
			row_lists_add(&map->members, definition->scope, row);
	}
	group_names(map, count ? index_name_count(index) : 0);

	SCOPED(vec_free) placed_list list = { 0 };
	place_definitions(map, 1U << DEFINITION_FUNCTION | 1U << DEFINITION_CLOSURE, &list);
	for (uint32_t function = functions; function--;) {
		uint32_t definition = count ? find_definition(map, &list, function) : NONE;
		map->definition_of[function] = definition;
		if (definition != NONE)
			row_lists_add(&map->functions, definition, function);
	}
	find_generated(map);
	find_misread(map);
	find_renamed(map);
	find_labelled(map);
}

// Else its class is in another file, and may have aliases there.
static bool is_defined_with_class(const struct outline_map *map, const struct definition *member)
{
	ROWS_EACH (link, &map->named, member->scope)
		if (map->definitions[link->row].kind == DEFINITION_CLASS &&
		    map->definitions[link->row].source == member->source)
			return true;
	return false;
}

bool name_may_be_alias(const struct outline_map *map, const struct definition *user, uint32_t name)
{
	ROWS_EACH (link, &map->aliases, name) {
		const struct definition *alias = &map->definitions[link->row];
		if (alias->source == user->source || (alias->flags & DEFINITION_STATIC) ||
		    (user->scope && (name_has_flag(map, user->scope, DEFINITION_DERIVED) ||
		                     !is_defined_with_class(map, user))))
			return true;
	}
	return false;
}

void outline_map_free(struct outline_map *map)
{
	row_lists_free(&map->named);
	row_lists_free(&map->members);
	row_lists_free(&map->functions);
	free(map->names);
	free(map->first_name);
	row_lists_free(&map->generated);
	map_free(&map->generators);
	map_free(&map->misread);
	map_free(&map->renamed);
	map_free(&map->rivals);
	map_free(&map->traits);
	row_lists_free(&map->aliases);
	free(map->definition_of);
}
