#include "query/analysis/groups/definition_lines.h"

#include "query/analysis/groups/source_graph.h"
#include "query/analysis/lines/line_list.h"
#include "query/analysis/outline/outline_map.h"

enum { SHARED = NONE - 1 };

struct finder {
	const struct source_graph *source;
	const uint32_t *group_of;
	struct line_span *spans;
	uint64_t *keys;    // for each row
	struct map owners; // by key: the group that has all its instances, or SHARED
	struct line_list lines;
};

// Instances of a template have one place and one name.
static uint64_t key_of(const struct outline_map *map, uint32_t row)
{
	const struct function *function = index_function(map->index, row);
	uint32_t definition = map->definition_of[row];
	return hash_combine(
	        hash_string(index_string(map->index, index_file(map->index, function->file)->path)),
	        map_key(function->line,
	                definition == NONE ? 0 : map->definitions[definition].name));
}

// Without the source, a function ends with its code.
static struct line_span span_of(struct finder *finder, const struct outline_map *map,
                                uint32_t function, uint32_t row)
{
	const struct function *own = index_function(map->index, function);
	if (map->definition_of[function] != NONE) {
		const struct definition *definition =
		        &map->definitions[map->definition_of[function]];
		// A closure goes with the statement that it is in.
		bool stands_alone = definition->kind == DEFINITION_FUNCTION &&
		                    !(definition->flags & DEFINITION_CROWDED);
		return stands_alone ? (struct line_span){ definition->first_line -
			                                          definition->attribute_lines,
			                                  definition->last_line }
		                    : (struct line_span){ 0 };
	}
	if (own->file < index_source_count(map->index) &&
	    source_was_read(index_source(map->index, own->file)))
		return (struct line_span){ 0 };
	const struct function_list *list = finder->source->list;
	if (!finder->lines.last_lines)
		line_list_build(list, &finder->lines);
	return (struct line_span){
		own->line, GREATER(own->line, function_last_line(&finder->lines, list,
		                                                 &list->functions.items[row]))
	};
}

static void read_subject(struct finder *finder, uint32_t subject)
{
	const struct function_list *list = finder->source->list;
	SCOPED(outline_map_free) struct outline_map map = { 0 };
	outline_map_init(&map, list->selection->subjects.items[subject].index);
	for (uint32_t function = 0; function < index_function_count(map.index); function++) {
		const struct function *own = index_function(map.index, function);
		if (!own->file || !own->line)
			continue;
		uint32_t row = function_vertex(finder->source, subject, function);
		uint32_t group = row < finder->source->outside ? finder->group_of[row] : SHARED;
		uint64_t key = key_of(&map, function);
		if (map_intern(&finder->owners, key, group) != group)
			map_put(&finder->owners, key, SHARED);
		if (group == SHARED)
			continue;
		struct member first = list->members.items[list->functions.items[row].members.first];
		if (first.subject == subject && first.function == function) {
			finder->keys[row] = key;
			finder->spans[row] = span_of(finder, &map, function, row);
		}
	}
}

struct line_span *definition_lines_find(const struct source_graph *source, const uint32_t *group_of)
{
	struct finder finder = { source, group_of, xcalloc(source->outside, sizeof *finder.spans),
		                 xcalloc(source->outside, sizeof *finder.keys) };
	for (uint32_t subject = 0; subject < source->list->selection->subjects.count; subject++)
		read_subject(&finder, subject);
	for (uint32_t row = 0; row < source->outside; row++)
		if (map_get(&finder.owners, finder.keys[row]) == SHARED)
			finder.spans[row] = (struct line_span){ 0 };
	free(finder.keys);
	map_free(&finder.owners);
	line_list_free(&finder.lines);
	return finder.spans;
}
