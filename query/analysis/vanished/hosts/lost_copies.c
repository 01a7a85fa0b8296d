#include "query/analysis/vanished/hosts/lost_copies.h"

#include "db/tables/index_search.h"
#include "query/analysis/code/call_sites.h"

enum { MOST_NAMES_VISITED = 64 };

struct search {
	struct silence *silence;
	const struct line *goal;
	struct map visited; // names
};

static void search_free(struct search *search)
{
	map_free(&search->visited);
}

static bool call_leads_to_goal(struct search *search, uint32_t source, const struct step *step);

static bool definition_leads_to_goal(struct search *search, uint32_t row)
{
	struct survival *survival = search->silence->survival;
	const struct definition *definition = &survival->map->definitions[row];
	if (definition->source == search->goal->file &&
	    search->goal->line >= definition->first_line &&
	    search->goal->line <= definition->last_line)
		return true;
	struct steps steps = steps_expand(survival->steps, row);
	for (uint32_t at = 0; at < steps.count; at++)
		if ((steps.items[at].flags & MENTION_CALL) &&
		    call_leads_to_goal(search, definition->source, &steps.items[at]))
			return true;
	return false;
}

static bool call_leads_to_goal(struct search *search, uint32_t source, const struct step *step)
{
	const struct outline_map *map = search->silence->survival->map;
	uint32_t fresh = (uint32_t)search->visited.count;
	if (fresh == MOST_NAMES_VISITED || map_intern(&search->visited, step->name, fresh) != fresh)
		return false;
	ROWS_EACH (link, &map->named, step->name)
		if (map->definitions[link->row].kind == DEFINITION_FUNCTION &&
		    definition_leads_to_goal(search, link->row)) {
			VEC_PUSH(&search->silence->lost,
			         (struct finding){ FINDING_STAND_IN,
			                           NONE,
			                           NONE,
			                           { GROUND_CALL, source, step->line },
			                           link->row });
			return true;
		}
	return false;
}

bool lost_copy_ran(struct silence *silence, struct instance instance, const struct step *step)
{
	const struct outline_map *map = silence->survival->map;
	const struct index *index = map->index;
	const struct definition *own =
	        &map->definitions[map->definition_of[instance_function(index, instance)]];
	struct children children = instance_children(silence->survival->instances, instance);
	bool found = false;
	for (const struct child *child = children.items; child < children.items + children.count;
	     child++) {
		if ((child->line >= own->first_line && child->line <= own->last_line) ||
		    child_is_silent(silence->observed, instance.host, child))
			continue;
		if (child->copy != NONE) {
			found |= copy_is_borrowed_part(index, child->copy);
			continue;
		}
		SCOPED(search_free)
		struct search search = { silence,
			                 index_line_at(index, call_address(index, child->call)) };
		found |= search.goal &&
		         !(index_file(index, search.goal->file)->flags & FILE_TOOLCHAIN) &&
		         call_leads_to_goal(&search, own->source, step);
	}
	return found;
}
