#include "query/analysis/vanished/hosts/named_twins.h"

// It was neither inlined nor compiled, so it is unused or was merged.
static bool may_be_merged_away(const struct function *function)
{
	return !function->bodies.count && !function->copies.count &&
	       !(function->flags &
	         (FUNCTION_INLINED | FUNCTION_CODE_DROPPED | FUNCTION_FROM_SOURCE));
}

static void list_merged_away(struct named_twins *twins)
{
	const struct outline_map *map = twins->overloads.map;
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
	const struct outline_map *map = twins->overloads.map;
	const struct definition *own = &map->definitions[caller.definition];
	uint32_t row = map->definition_of[function], source = map->definitions[row].source;
	if ((index_function(map->index, function)->flags & FUNCTION_INTERNAL) &&
	    source != own->source && bitmap_has(&twins->builds->main_files, source) &&
	    bitmap_has(&twins->builds->main_files, own->source))
		return false;
	struct span named = overloads_named_by(&twins->overloads, own, step);
	uint32_t at = named.first;
	while (at < named.first + named.count && twins->overloads.callees.items[at] != row)
		at++;
	if (at == named.first + named.count ||
	    !builds_share_unit(twins->builds, own->source, source))
		return false;
	SCOPED(narrowing_free)
	struct narrowing narrowing = narrowing_of(&twins->overloads, caller, step);
	return narrowing_allows(&narrowing, function);
}

// The step's code called `kept`.
static step_state find_meant(struct named_twins *twins, struct caller caller,
                             const struct step *step, uint32_t kept, finding_list *findings)
{
	const struct outline_map *map = twins->overloads.map;
	struct vanishing why = { GROUND_CALL, map->definitions[caller.definition].source,
		                 step->line };
	step_state found = 0;
	if (map->definition_of[kept] == NONE)
		return 0;
	ROWS_EACH (link, &twins->merged_away, step->name)
		if (map->definitions[map->definition_of[link->row]].arity ==
		            map->definitions[map->definition_of[kept]].arity &&
		    step_may_mean(twins, caller, step, link->row)) {
			VEC_PUSH(findings, (struct finding){ FINDING_TWIN, NONE, link->row, why });
			found |= map->definition_of[link->row] == map->definition_of[kept]
			                 ? STEP_FOR_INSTANCE
			                 : STEP_FOR_NAMESAKE;
		}
	return found;
}

void named_twins_find(struct named_twins *twins, struct caller caller, struct children children,
                      struct steps steps, step_state *states, finding_list *findings)
{
	if (!twins->is_listed)
		list_merged_away(twins);
	for (uint32_t at = 0; at < steps.count; at++) {
		const struct step *step = &steps.items[at];
		if (!(states[at] & STEP_RAN) || !row_lists_has(&twins->merged_away, step->name))
			continue;
		struct children near = children_near(children, step);
		for (const struct child *child = near.items; child < near.items + near.count;
		     child++)
			if (child->function != NONE &&
			    child_matches(twins->overloads.map, child, step))
				states[at] |=
				        find_meant(twins, caller, step, child->function, findings);
	}
}

void named_twins_init(struct named_twins *twins, const struct outline_map *map,
                      const struct builds *builds)
{
	*twins = (struct named_twins){ builds };
	overloads_init(&twins->overloads, map);
}

void named_twins_free(struct named_twins *twins)
{
	overloads_free(&twins->overloads);
	row_lists_free(&twins->merged_away);
}
