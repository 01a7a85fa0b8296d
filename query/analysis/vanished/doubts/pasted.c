// A name that a macro pastes to another stands for all that start or end with it.
#include "db/names/symbol_name.h"
#include "db/tables/index_search.h"
#include "query/analysis/vanished/doubts/doubts.h"

static uint64_t key_of(bool is_prefix, bool defines, uint32_t name)
{
	return map_key(is_prefix + 2U * defines, name);
}

void doubts_add_pasted(struct doubts *doubts, const struct step *step, bool defines,
                       struct vanishing why)
{
	uint32_t fresh = (uint32_t)doubts->fragments.count;
	if (map_intern(&doubts->pasted, key_of(step->flags & MENTION_PREFIX, defines, step->name),
	               fresh) == fresh)
		VEC_PUSH(&doubts->fragments, why);
}

// Why one of the new fragments may spell the name, or NULL.
static const struct vanishing *find_fragment(const struct doubts *doubts, const char *name,
                                             bool may_define)
{
	size_t length = strlen(name);
	for (size_t part = 1; part < length; part++)
		for (int is_prefix = 0; is_prefix < 2; is_prefix++) {
			uint32_t hash =
			        (uint32_t)hash_bytes(is_prefix ? name : name + length - part, part);
			for (int defines = 0; defines <= may_define; defines++) {
				uint32_t row =
				        map_get(&doubts->pasted, key_of(is_prefix, defines, hash));
				if (row != NONE && row >= doubts->fragments_followed)
					return &doubts->fragments.items[row];
			}
		}
	return NULL;
}

static const struct vanishing *find_for_function(const struct doubts *doubts, uint32_t function,
                                                 bool may_define)
{
	SCOPED(text_free) struct text name = { 0 };
	SCOPED(text_free) struct text brief = { 0 };
	index_add_function_name(doubts->index, function, &name);
	name_add_brief(&brief, text_string(&name));
	const char *last = strrchr(text_string(&brief), ':');
	return find_fragment(doubts, last ? last + 1 : text_string(&brief), may_define);
}

static void follow_definition(struct doubts *doubts, uint32_t row)
{
	const struct definition *definition = &doubts->map->definitions[row];
	if (definition->kind == DEFINITION_MACRO) {
		const struct vanishing *why = find_fragment(
		        doubts, index_string(doubts->index, definition->spelling), true);
		if (why)
			doubts_add_definition(doubts, row, *why);
		return;
	}
	// Only a macro can give its instances different names.
	bool has_one_name = !definition_is_generated(doubts->map, definition), is_first = true;
	const struct vanishing *why = NULL;
	ROWS_EACH (link, &doubts->map->functions, row) {
		if (is_first || !has_one_name)
			why = find_for_function(doubts, link->row, true);
		is_first = false;
		if (why && doubts_may_vanish(doubts, link->row, FOLDING_FREE)) {
			doubts_add_definition(doubts, row, *why);
			return;
		}
		if (!why && has_one_name)
			return;
	}
}

void doubts_follow_fragments(struct doubts *doubts)
{
	for (uint32_t row = 0; row < index_definition_count(doubts->index); row++)
		if (!doubts->queued[row])
			follow_definition(doubts, row);
	for (uint32_t function = 0; function < index_function_count(doubts->index); function++) {
		if (doubts->map->definition_of[function] != NONE ||
		    map_get(&doubts->map->generators, function) == NONE ||
		    !doubts_may_vanish(doubts, function, FOLDING_FREE))
			continue;
		// The macro that pastes a function's name to define it does not call it.
		const struct vanishing *why = find_for_function(doubts, function, false);
		if (why)
			doubts_add_function(doubts, function, *why);
	}
	doubts->fragments_followed = doubts->fragments.count;
}
