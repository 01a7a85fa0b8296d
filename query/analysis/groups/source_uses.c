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

static void add_instances(struct mention_reader *reader, uint32_t caller, const struct step *step,
                          uint32_t callee)
{
	const struct outline_map *map = &reader->map;
	ROWS_EACH (link, &map->functions, callee) {
		uint32_t flags = index_function(map->index, link->row)->flags;
		if (map->definitions[callee].source == map->definitions[caller].source ||
		    !(flags & FUNCTION_INTERNAL) || flags & FUNCTION_DECLARED_INLINE)
			add_step(reader, caller, step,
			         function_vertex(reader->source, reader->subject, link->row));
	}
}

static bool has_instance_that_stays(const struct mention_reader *reader, uint32_t definition)
{
	ROWS_EACH (link, &reader->map.functions, definition)
		if (function_vertex(reader->source, reader->subject, link->row) ==
		    reader->source->outside)
			return true;
	return false;
}

static bool is_unevaluated(const struct step *step)
{
	return (step->flags & MENTION_UNEVALUATED) == MENTION_UNEVALUATED;
}

// Whether the step could use the definition and leave no code to show which instance or overload it
// meant. A class's name is seldom that of its constructor.
static bool may_use_unseen(const struct mention_reader *reader, const struct step *step,
                           uint32_t row)
{
	const struct definition *callee = &reader->map.definitions[row];
	if (callee->kind != DEFINITION_FUNCTION || has_instance_that_stays(reader, row))
		return false;
	if (is_unevaluated(step))
		return callee->name != callee->scope || step->arity;
	return callee->flags & DEFINITION_CONSTEXPR && step->flags & MENTION_CALL;
}

static void add_candidates(struct mention_reader *reader, uint32_t caller, const struct step *step)
{
	const struct outline_map *map = &reader->map;
	if (step->scope == reader->overloads.standard_scope)
		return;
	bool names_class = false;
	ROWS_EACH (link, &map->named, step->name)
		names_class |= step->scope && map->definitions[link->row].scope == step->scope;
	ROWS_EACH (link, &map->named, step->name) {
		uint32_t scope = map->definitions[link->row].scope;
		bool fits = names_class ? scope == step->scope : is_unevaluated(step) || !scope;
		if (fits && may_use_unseen(reader, step, link->row))
			add_instances(reader, caller, step, link->row);
	}
}

// A macro that evaluates no argument may still hand it to `static_assert`.
static bool is_dropped_argument(const struct step *step)
{
	return (step->flags & (MENTION_TYPE | STEP_IN_MACRO | STEP_EXPANDED)) ==
	       (MENTION_TYPE | STEP_IN_MACRO);
}

// The other names in a type or a head are those of types, fields and parameters.
static bool is_use(const struct outline_map *map, const struct definition *user,
                   const struct step *step)
{
	bool is_c = index_source(map->index, user->source)->language == LANGUAGE_C;
	if (step->flags & MENTION_TYPE)
		return is_c && (is_unevaluated(step) || is_dropped_argument(step));
	return user->kind <= DEFINITION_CLOSURE || user->kind == DEFINITION_VARIABLE ||
	       (is_c && step->flags & MENTION_CALL);
}

static void read_step(struct mention_reader *reader, uint32_t caller, const struct step *step)
{
	const struct outline_map *map = &reader->map;
	if (!step->name || !is_use(map, &map->definitions[caller], step))
		return;
	uint32_t file = map->definitions[caller].source;
	uint32_t row = step->flags & MENTION_MEMBER ? NONE : find_meant(map, file, step->name);
	if (row == NONE && (step->flags & MENTION_CALL))
		row = find_member(reader, caller, step);
	if (row == NONE) {
		if (is_unevaluated(step) || !(step->flags & MENTION_MEMBER))
			add_candidates(reader, caller, step);
	} else if (map->definitions[row].kind == DEFINITION_VARIABLE) {
		uint32_t object = only_row(&reader->objects, step->name);
		if (object != NONE)
			add_step(reader, caller, step, object_vertex(reader, object));
	} else if (only_row(&map->functions, row) != NONE || is_dropped_argument(step) ||
	           may_use_unseen(reader, step, row)) {
		add_instances(reader, caller, step, row);
	}
}

// The innermost other definition around it, or NONE. A closure comes after that in its file.
static uint32_t find_enclosing(const struct outline_map *map, uint32_t row)
{
	const struct definition *inner = &map->definitions[row];
	for (uint32_t at = row; at && map->definitions[at - 1].source == inner->source; at--) {
		const struct definition *outer = &map->definitions[at - 1];
		if (outer->kind <= DEFINITION_CLOSURE && outer->first_line <= inner->first_line &&
		    outer->last_line >= inner->last_line)
			return at - 1;
	}
	return NONE;
}

// No instruction refers to a closure that was dropped with its function.
static void add_dropped_closure(struct mention_reader *reader, uint32_t row)
{
	const struct outline_map *map = &reader->map;
	ROWS_EACH (link, &map->functions, row) {
		const struct function *closure = index_function(map->index, link->row);
		uint32_t outer = closure->bodies.count || closure->copies.count
		                         ? NONE
		                         : find_enclosing(map, row);
		if (outer != NONE)
			add_step(reader, outer, &(struct step){ .macro_line = closure->line },
			         function_vertex(reader->source, reader->subject, link->row));
	}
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
		if (definition->kind == DEFINITION_MACRO ||
		    index_source(index, definition->source)->flags & SOURCE_TOOLCHAIN)
			continue;
		if (definition->kind == DEFINITION_CLOSURE)
			add_dropped_closure(&reader, row);
		struct steps steps = steps_expand(&reader.steps, row);
		for (uint32_t i = 0; i < steps.count; i++)
			read_step(&reader, row, &steps.items[i]);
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
