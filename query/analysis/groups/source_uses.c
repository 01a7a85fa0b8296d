#include "query/analysis/groups/source_uses.h"

#include "db/names/symbol_name.h"
#include "query/analysis/outline/overloads.h"

struct mention_reader {
	struct source_graph *source;
	uint32_t subject;
	struct outline_map map;
	struct step_cache steps;
	struct overloads overloads;
	struct row_lists objects; // by the hash of their name
};

static void list_objects(struct mention_reader *reader)
{
	const struct index *index = reader->map.index;
	SCOPED(text_free) struct text name = { 0 };
	for (uint32_t row = 0; row < index_data_object_count(index); row++) {
		if (!index_data_object(index, row)->symbol)
			continue;
		text_truncate(&name, 0);
		data_object_add_name(index, row, &name);
		row_lists_add(&reader->objects, name_short_hash(text_string(&name)), row);
	}
}

// The only row under `key`, or NONE.
static uint32_t only_row(const struct row_lists *lists, uint32_t key)
{
	const struct row_link *first = row_link_at(lists, map_get(&lists->heads, key));
	return first && first->next == NONE ? first->row : NONE;
}

// The definition that a name means in `file`: that file's own, or else the only one.
static uint32_t find_meant(const struct outline_map *map, uint32_t file, uint32_t name)
{
	uint32_t found[2] = { NONE, NONE }, counts[2] = { 0 };
	ROWS_EACH (link, &map->named, name) {
		const struct definition *definition = &map->definitions[link->row];
		if (definition->kind != DEFINITION_FUNCTION &&
		    definition->kind != DEFINITION_VARIABLE)
			continue;
		found[definition->source == file] = link->row;
		counts[definition->source == file]++;
	}
	bool own = counts[true];
	return counts[own] == 1 && !map->definitions[found[own]].scope ? found[own] : NONE;
}

static uint32_t object_vertex(const struct mention_reader *reader, uint32_t object)
{
	return reader->source->vertices[graph_number(reader->source->references, NODE_DATA,
	                                             reader->subject, object)];
}

// The one member that a call can mean, where the source shows its class.
static uint32_t find_member(struct mention_reader *reader, uint32_t caller, const struct step *step)
{
	uint32_t scope = receiver_of_step(&reader->overloads.receivers, caller, step);
	if (!scope && !(step->flags & MENTION_MEMBER))
		scope = step->scope;
	if (!scope)
		return NONE;
	struct span named =
	        overloads_named_by(&reader->overloads, &reader->map.definitions[caller], step);
	uint32_t row = named.count == 1 ? reader->overloads.callees.items[named.first] : NONE;
	return row != NONE && reader->map.definitions[row].scope == scope ? row : NONE;
}

// NONE if the step names nothing that could go.
static uint32_t target_of(struct mention_reader *reader, uint32_t caller, const struct step *step)
{
	const struct outline_map *map = &reader->map;
	if (!step->name || (step->flags & MENTION_TYPE))
		return NONE;
	uint32_t file = map->definitions[caller].source;
	uint32_t row = step->flags & MENTION_MEMBER ? NONE : find_meant(map, file, step->name);
	if (row == NONE && (step->flags & MENTION_CALL))
		row = find_member(reader, caller, step);
	if (row == NONE)
		return NONE;
	if (map->definitions[row].kind == DEFINITION_VARIABLE) {
		uint32_t object = only_row(&reader->objects, step->name);
		return object == NONE ? NONE : object_vertex(reader, object);
	}
	uint32_t function = only_row(&map->functions, row);
	if (function == NONE)
		return NONE;
	uint32_t flags = index_function(map->index, function)->flags;
	bool visible = map->definitions[row].source == file || !(flags & FUNCTION_INTERNAL) ||
	               flags & FUNCTION_DECLARED_INLINE;
	return visible ? function_vertex(reader->source, reader->subject, function) : NONE;
}

static void add_step(struct mention_reader *reader, uint32_t row, const struct step *step,
                     uint32_t to)
{
	const struct definition *definition = &reader->map.definitions[row];
	struct source_graph *source = reader->source;
	struct row_use use = { { source->outside },
		               { REFERRER_SOURCE, reader->subject, NONE, NONE },
		               NONE };
	if (definition->source < index_file_count(reader->map.index))
		use.referrer.place = (struct call_site){ definition->source, step->macro_line };
	bool has_code = false;
	ROWS_EACH (link, &reader->map.functions, row) {
		use.referrer.function = link->row;
		use.edge.from = function_vertex(source, reader->subject, link->row);
		source_graph_add_edge(source, use, to);
		has_code = true;
	}
	if (definition->kind == DEFINITION_VARIABLE) {
		ROWS_EACH (link, &reader->objects, definition->name) {
			use.edge.from = object_vertex(reader, link->row);
			source_graph_add_edge(source, use, to);
			has_code = true;
		}
	}
	if (!has_code)
		source_graph_add_edge(source, use, to);
}

void source_uses_add(struct source_graph *source, uint32_t subject)
{
	const struct index *index = source->references->parts.items[subject].index;
	struct mention_reader reader = { source, subject };
	outline_map_init(&reader.map, index);
	step_cache_init(&reader.steps, &reader.map);
	overloads_init(&reader.overloads, &reader.map);
	list_objects(&reader);
	for (uint32_t row = 0; row < index_definition_count(index); row++) {
		const struct definition *definition = &reader.map.definitions[row];
		if ((definition->kind > DEFINITION_CLOSURE &&
		     definition->kind != DEFINITION_VARIABLE) ||
		    index_source(index, definition->source)->flags & SOURCE_TOOLCHAIN)
			continue;
		struct steps steps = steps_expand(&reader.steps, row);
		for (uint32_t i = 0; i < steps.count; i++) {
			uint32_t to = target_of(&reader, row, &steps.items[i]);
			if (to != NONE)
				add_step(&reader, row, &steps.items[i], to);
		}
	}
	row_lists_free(&reader.objects);
	overloads_free(&reader.overloads);
	step_cache_free(&reader.steps);
	outline_map_free(&reader.map);
}

// A table has no line of its own, so all its uses of a function are one.
static uint64_t key_of(const struct row_use *use, bool is_table)
{
	return hash_combine(hash_u64(map_key(use->edge.from, use->edge.to)),
	                    is_table ? NONE : use->referrer.place.line);
}

void source_uses_merge(struct source_graph *source)
{
	SCOPED(map_free) struct map shown = { 0 };
	SCOPED(map_free) struct map mentioned = { 0 };
	struct row_use *uses = source->uses.items;
	for (uint32_t row = 0; row < source->uses.count; row++) {
		if (uses[row].referrer.kind == REFERRER_SOURCE)
			map_intern(&mentioned, key_of(&uses[row], true), row);
		else
			map_intern(&shown, key_of(&uses[row], uses[row].referrer.object != NONE),
			           row);
	}
	VEC_EACH (use, &source->uses) {
		uint32_t mention = map_get(&mentioned, key_of(use, true));
		if (use->referrer.object != NONE && mention != NONE)
			use->referrer.place = uses[mention].referrer.place;
	}
	size_t count = 0;
	VEC_EACH (use, &source->uses)
		if (use->referrer.kind != REFERRER_SOURCE ||
		    (map_get(&shown, key_of(use, true)) == NONE &&
		     map_get(&shown, key_of(use, false)) == NONE))
			uses[count++] = *use;
	source->uses.count = count;
}
