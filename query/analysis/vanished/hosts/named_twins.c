#include "query/analysis/vanished/hosts/named_twins.h"

uint32_t definition_look(const struct outline_map *map, uint32_t row)
{
	const struct definition *definition = &map->definitions[row];
	const struct mention *mentions = index_mention_span(map->index, definition->mentions);
	uint64_t look =
	        map_key(definition->arity, (uint32_t)definition->strings << 8 | definition->shape);
	for (uint32_t i = 0; i < definition->mentions.count; i++)
		if (mentions[i].flags & (MENTION_CALL | MENTION_MARKS))
			look = hash_combine(
			        look, map_key(mentions[i].depth, name_is_kind(map, mentions[i].name,
			                                                      DEFINITION_FUNCTION)
			                                                 ? 0
			                                                 : mentions[i].name));
	return (uint32_t)look;
}

// It was neither inlined nor compiled, so it is unused or was merged.
static bool may_be_merged_away(const struct function *function)
{
	return !function->bodies.count && !function->copies.count &&
	       !(function->flags &
	         (FUNCTION_INLINED | FUNCTION_CODE_DROPPED | FUNCTION_FROM_SOURCE));
}

static void list_merged_away(struct named_twins *twins)
{
	const struct outline_map *map = twins->overloads->map;
	for (uint32_t row = 0; row < index_function_count(map->index); row++)
		if (map->definition_of[row] != NONE &&
		    may_be_merged_away(index_function(map->index, row)))
			row_lists_add(&twins->merged_away,
			              map->definitions[map->definition_of[row]].name, row);
	twins->is_listed = true;
}

static bool step_may_mean(struct named_twins *twins, struct caller caller, const struct step *step,
                          uint32_t function)
{
	const struct outline_map *map = twins->overloads->map;
	const struct definition *own = &map->definitions[caller.definition];
	uint32_t row = map->definition_of[function], source = map->definitions[row].source;
	if ((index_function(map->index, function)->flags & FUNCTION_INTERNAL) &&
	    source != own->source && bitmap_has(&twins->builds->main_files, source) &&
	    bitmap_has(&twins->builds->main_files, own->source))
		return false;
	struct span named = overloads_named_by(twins->overloads, own, step);
	uint32_t at = named.first;
	while (at < named.first + named.count && twins->overloads->callees.items[at] != row)
		at++;
	if (at == named.first + named.count ||
	    !builds_share_unit(twins->builds, own->source, source))
		return false;
	SCOPED(narrowing_free)
	struct narrowing narrowing = narrowing_of(twins->overloads, caller, step);
	return narrowing_allows(&narrowing, function);
}

// The step's code called `kept`.
static step_state find_meant(struct named_twins *twins, struct caller caller,
                             const struct step *step, uint32_t kept, finding_list *findings)
{
	const struct outline_map *map = twins->overloads->map;
	struct vanishing why = { GROUND_CALL, map->definitions[caller.definition].source,
		                 step->line };
	step_state found = 0;
	ROWS_EACH (link, &twins->merged_away, step->name)
		if (map->definitions[map->definition_of[link->row]].arity ==
		            map->definitions[map->definition_of[kept]].arity &&
		    step_may_mean(twins, caller, step, link->row)) {
			VEC_PUSH(findings, (struct finding){ FINDING_TWIN, NONE, link->row, why,
			                                     map->definition_of[link->row] });
			found |= map->definition_of[link->row] == map->definition_of[kept]
			                 ? STEP_FOR_INSTANCE
			                 : STEP_FOR_NAMESAKE;
		}
	return found;
}

static bool definition_has_code(const struct outline_map *map, uint32_t definition)
{
	ROWS_EACH (link, &map->functions, definition)
		if (index_function(map->index, link->row)->bodies.count ||
		    index_function(map->index, link->row)->copies.count)
			return true;
	return false;
}

// The same for rustc, which merges what is left after inlining, and keeps no record of the other.
static step_state find_meant_in_rust(struct named_twins *twins, struct caller caller,
                                     const struct step *step, uint32_t kept, finding_list *findings)
{
	const struct outline_map *map = twins->overloads->map;
	const struct definition *own = &map->definitions[caller.definition];
	uint32_t survivor = map->definition_of[kept];
	struct span named = overloads_named_by(twins->overloads, own, step);
	step_state found = 0;
	for (uint32_t at = named.first; at < named.first + named.count; at++) {
		uint32_t row = twins->overloads->callees.items[at];
		if (row == survivor || definition_has_code(map, row) ||
		    map->definitions[row].arity != map->definitions[survivor].arity ||
		    map->definitions[row].strings != map->definitions[survivor].strings)
			continue;
		struct finding finding = {
			FINDING_TWIN, NONE, NONE, { GROUND_CALL, own->source, step->line }, row
		};
		VEC_PUSH(findings, finding);
		found |= definition_look(map, row) == definition_look(map, survivor)
		                 ? STEP_FOR_NAMESAKE
		                 : 0;
	}
	return found;
}

void named_twins_find(struct named_twins *twins, struct caller caller, struct children children,
                      struct steps steps, step_state *states, finding_list *findings)
{
	const struct outline_map *map = twins->overloads->map;
	bool is_rust =
	        index_source(map->index, map->definitions[caller.definition].source)->language ==
	        LANGUAGE_RUST;
	if (!twins->is_listed && !is_rust)
		list_merged_away(twins);
	for (uint32_t at = 0; at < steps.count; at++) {
		const struct step *step = &steps.items[at];
		if (!(states[at] & STEP_RAN) ||
		    !(is_rust || row_lists_has(&twins->merged_away, step->name)))
			continue;
		struct children near = children_near(children, step);
		for (const struct child *child = near.items; child < near.items + near.count;
		     child++) {
			if (child->function == NONE ||
			    map->definition_of[child->function] == NONE ||
			    !child_matches(map, child, step))
				continue;
			if (!is_rust)
				states[at] |=
				        find_meant(twins, caller, step, child->function, findings);
			else if (child->call != NONE)
				states[at] |= find_meant_in_rust(twins, caller, step,
				                                 child->function, findings);
		}
	}
}

void named_twins_free(struct named_twins *twins)
{
	row_lists_free(&twins->merged_away);
}
