#include "query/analysis/vanished/hosts/lost_copies.h"

#include "db/base/search.h"
#include "query/analysis/code/call_sites.h"

enum { MOST_NAMES_VISITED = 64 };

struct search {
	struct silence *silence;
	struct map visited; // names
};

static void search_free(struct search *search)
{
	map_free(&search->visited);
}

static bool holds_stray_line(const vec_u64 *lines, const struct definition *definition)
{
	size_t row = rows_up_to(lines->items, lines->count, sizeof *lines->items,
	                        map_key(definition->source, definition->last_line));
	return row && lines->items[row - 1] >= map_key(definition->source, definition->first_line);
}

static bool call_leads_to_stray(struct search *search, uint32_t source, const struct step *step)
{
	struct silence *silence = search->silence;
	const struct outline_map *map = silence->survival->map;
	uint32_t fresh = (uint32_t)search->visited.count;
	if (fresh == MOST_NAMES_VISITED || map_intern(&search->visited, step->name, fresh) != fresh)
		return false;
	size_t known = silence->lost.count;
	ROWS_EACH (link, &map->named, step->name) {
		const struct definition *callee = &map->definitions[link->row];
		if (callee->kind != DEFINITION_FUNCTION)
			continue;
		bool leads = holds_stray_line(&silence->stray_lines, callee);
		struct steps steps = steps_expand(silence->survival->steps, link->row);
		for (uint32_t at = 0; at < steps.count; at++)
			leads |= (steps.items[at].flags & MENTION_CALL) &&
			         call_leads_to_stray(search, callee->source, &steps.items[at]);
		if (leads)
			VEC_PUSH(&silence->lost,
			         (struct finding){ FINDING_STAND_IN,
			                           NONE,
			                           NONE,
			                           { GROUND_CALL, source, step->line },
			                           link->row });
	}
	return silence->lost.count > known;
}

static const struct definition *definition_of_instance(const struct outline_map *map,
                                                       struct instance instance)
{
	uint32_t row = map->definition_of[instance_function(map->index, instance)];
	return row == NONE ? NULL : &map->definitions[row];
}

static bool is_stray_hit(const struct silence *silence, struct instance instance,
                         const struct child *child)
{
	const struct definition *own = definition_of_instance(silence->survival->map, instance);
	return own && (child->line < own->first_line || child->line > own->last_line) &&
	       !child_is_silent(silence->observed, instance.host, child);
}

static void add_stray_lines(struct silence *silence, struct instance instance)
{
	struct instances *instances = silence->survival->instances;
	struct children children = instance_children(instances, instance);
	for (const struct child *child = children.items; child < children.items + children.count;
	     child++) {
		const struct line *line =
		        child->call != NONE && is_stray_hit(silence, instance, child)
		                ? line_of_call(instances, child->call)
		                : NULL;
		if (line && !(index_file(instances->index, line->file)->flags & FILE_TOOLCHAIN))
			VEC_PUSH(&silence->stray_lines, map_key(line->file, line->line));
	}
}

// The calls may have fallen out of the copy that made them, too.
static void list_stray_lines(struct silence *silence, uint32_t host)
{
	const struct observed *observed = silence->observed;
	if (silence->stray_host == host)
		return;
	silence->stray_host = host;
	silence->stray_lines.count = 0;
	add_stray_lines(silence, (struct instance){ host, NONE });
	struct span copies = index_body(observed->index, host)->copies;
	for (uint32_t copy = copies.first; copy < copies.first + copies.count; copy++)
		if (!marks_are_silent(observed, observed->copies[copy]))
			add_stray_lines(silence, (struct instance){ host, copy });
	VEC_SORT(&silence->stray_lines, compare_u64);
}

bool lost_copy_ran(struct silence *silence, struct instance instance, const struct step *step)
{
	const struct outline_map *map = silence->survival->map;
	struct children children = instance_children(silence->survival->instances, instance);
	for (const struct child *child = children.items; child < children.items + children.count;
	     child++)
		if (child->copy != NONE && is_stray_hit(silence, instance, child) &&
		    copy_is_borrowed_part(map->index, child->copy))
			return true;
	list_stray_lines(silence, instance.host);
	SCOPED(search_free) struct search search = { silence };
	return silence->stray_lines.count &&
	       call_leads_to_stray(&search, definition_of_instance(map, instance)->source, step);
}
