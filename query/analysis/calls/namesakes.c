// Lists the namesakes of a function, and marks those that it may be.
#include "query/analysis/calls/namesakes.h"

#include "db/names/symbol_name.h"
#include "db/tables/index_search.h"

// Comparing them in pairs must stay quick. With more, no call is certain.
enum { MOST_NAMESAKES = 1024 };

static const char CLOSURE[] = "::{closure#";

// Rust's older symbols spell an `impl`'s parameters where the others have its arguments.
static bool spells_parameters(const struct index *index, struct call_end end)
{
	return end.function != NONE &&
	       index_function(index, end.function)->flags & FUNCTION_NAME_IS_LEAF;
}

const char *call_end_owner(struct source_types *types, struct call_end end)
{
	const char *closure = strstr(end.name, "::{");
	SCOPED(text_free) struct text name = { 0 };
	SCOPED(text_free) struct text owner = { 0 };
	text_add(&name, end.name);
	if (closure && strstr(closure, "closure") && !strchr(closure, '>'))
		text_truncate(&name, (size_t)(closure - end.name));
	name_add_owner(&owner, text_string(&name));
	if (!owner.length || (spells_parameters(types->map->index, end) && strchr(owner.data, '<')))
		return NULL;
	return arena_string(&types->arena, owner.data);
}

static struct namesake describe_definition(const struct source_types *types, uint32_t row)
{
	const struct definition *definition = &types->map->definitions[row];
	const struct term *signature = signature_of(types->map->index, row).term;
	struct term unknown = { .scope = definition->scope, .most = TERM_ANY_NUMBER };
	signature = signature ? signature : &unknown;
	return (struct namesake){ row,
		                  definition->source,
		                  type_named(types, signature->scope, definition->source),
		                  signature->flags,
		                  signature->least,
		                  signature->most,
		                  signature->scope ||
		                          signature->flags & (TERM_IN_TRAIT | TERM_FOR_TRAIT) };
}

// A prototype has the default arguments and the `virtual` of its function. Returns whether it is
// that of a listed one.
static bool join_prototype(struct namesakes *namesakes, struct namesake prototype,
                           struct map *joined)
{
	bool found = false;
	VEC_EACH (other, &namesakes->list) {
		if (other->owner.name != prototype.owner.name || other->most != prototype.most)
			continue;
		other->least = LESSER(other->least, prototype.least);
		other->flags |= prototype.flags;
		other->has_twin |= map_intern(joined, other->definition, prototype.definition) !=
		                   prototype.definition;
		found = true;
	}
	return found;
}

static void list_definitions(struct namesakes *namesakes)
{
	const struct outline_map *map = namesakes->types->map;
	SCOPED(map_free) struct map joined = { 0 };
	ROWS_EACH (link, &map->named, namesakes->name)
		if (map->definitions[link->row].kind <= DEFINITION_CLOSURE)
			VEC_PUSH(&namesakes->list,
			         describe_definition(namesakes->types, link->row));
	ROWS_EACH (link, &map->named, namesakes->name) {
		const struct definition *prototype = &map->definitions[link->row];
		if (prototype->kind != DEFINITION_PROTOTYPE ||
		    namesakes->list.count > MOST_NAMESAKES ||
		    index_source(map->index, prototype->source)->language != LANGUAGE_C)
			continue;
		struct namesake namesake = describe_definition(namesakes->types, link->row);
		if (!join_prototype(namesakes, namesake, &joined))
			VEC_PUSH(&namesakes->list, namesake);
	}
}

static void list_generated(struct namesakes *namesakes)
{
	struct source_types *types = namesakes->types;
	const struct index *index = types->map->index;
	SCOPED(vec_free) vec_u32 functions = { 0 };
	SCOPED(text_free) struct text name = { 0 };
	index_functions_hashed(index, namesakes->name, &functions);
	VEC_EACH (row, &functions) {
		const struct function *function = index_function(index, *row);
		bool is_wanted = *row == namesakes->wanted.function;
		uint32_t definition = types->map->definition_of[*row];
		if (definition != NONE && types->map->definitions[definition].name)
			continue;
		if (function->flags & FUNCTION_TOOLCHAIN && !is_wanted) {
			namesakes->in_library = true;
			continue;
		}
		text_truncate(&name, 0);
		index_add_function_name(index, *row, &name);
		const char *owner = call_end_owner(types, (struct call_end){ *row, name.data });
		struct namesake namesake = { NONE, function->file, .most = TERM_ANY_NUMBER,
			                     .is_wanted = is_wanted };
		if (owner)
			namesake.owner = type_spelled(types, owner);
		namesake.is_member = namesake.owner.kind == TYPE_CLASS || *name.data == '<';
		namesake.flags = strstr(name.data, " as ") ? TERM_FOR_TRAIT : 0;
		VEC_PUSH(&namesakes->list, namesake);
	}
}

// How well a definition fits the name of a function that the binary lacks; 0 if not at all.
static int fit_of_name(const struct namesakes *namesakes, const struct namesake *namesake,
                       const char *owner)
{
	const struct index *index = namesakes->types->map->index;
	uint32_t parameters = name_count_parameters(namesakes->wanted.name);
	if (namesake->definition == NONE ||
	    (parameters != NONE && namesake->most != TERM_ANY_NUMBER &&
	     namesake->most != parameters))
		return 0;
	if (!owner)
		return parameters == NONE || !namesake->is_member;
	uint32_t scope = name_short_hash(owner);
	if (!namesake->is_member)
		return namesakes->instance_owner.kind == TYPE_CLASS
		               ? 0
		               : 1 + source_is_module(index, namesake->source, scope);
	if (namesake->owner.name)
		return namesake->owner.name == scope &&
		                       (!namesakes->instance_owner.kind ||
		                        !types_differ(namesake->owner, namesakes->instance_owner))
		               ? 4
		               : 0;
	const char *trait = strstr(namesakes->wanted.name, " as ");
	return trait ? 1 + source_fit_to_path(index, namesake->source, trait) : 0;
}

static void mark_by_name(struct namesakes *namesakes, const char *owner)
{
	int best = 1;
	size_t count = 0;
	VEC_EACH (namesake, &namesakes->list)
		best = GREATER(best, fit_of_name(namesakes, namesake, owner));
	VEC_EACH (namesake, &namesakes->list)
		count += namesake->is_wanted = fit_of_name(namesakes, namesake, owner) == best;
	namesakes->is_one_of_many |= count > 1 && (owner || strchr(namesakes->wanted.name, '('));
}

// C has no overloads, so the namesakes in one file are the branches of an #if.
static void mark_by_function(struct namesakes *namesakes)
{
	const struct outline_map *map = namesakes->types->map;
	uint32_t row = map->definition_of[namesakes->wanted.function];
	bool is_c = !strpbrk(namesakes->wanted.name, "(:.");
	VEC_EACH (namesake, &namesakes->list) {
		namesake->is_wanted |=
		        row != NONE && (namesake->definition == row ||
		                        (is_c && namesake->source == map->definitions[row].source));
		namesake->has_twin &= !is_c;
	}
}

// rustc numbers the closures of a function in the order of the source. Returns its name, or 0.
static uint32_t find_closure(struct source_types *types, const char *name, const char *suffix)
{
	const struct index *index = types->map->index;
	SCOPED(free_string) char *outer = xformat("%.*s", (int)(suffix - name), name);
	SCOPED(namesakes_free) struct namesakes parents = { 0 };
	namesakes_find(types, (struct call_end){ NONE, outer }, &parents);
	unsigned long number = strtoul(suffix + strlen(CLOSURE), NULL, 10);
	VEC_EACH (parent, &parents.list) {
		if (!parent->is_wanted || parents.is_one_of_many)
			continue;
		struct span span = types->map->definitions[parent->definition].mentions;
		for (uint32_t i = 0; i < span.count; i++)
			if (index_mention(index, span.first + i)->flags & MENTION_CLOSURE &&
			    !number--)
				return index_mention(index, span.first + i)->name;
	}
	return 0;
}

static const char *closure_suffix(const char *name)
{
	const char *last = strrchr(name, ':');
	return last && last > name && starts_with(last - 1, CLOSURE) ? last - 1 : NULL;
}

void namesakes_find(struct source_types *types, struct call_end wanted, struct namesakes *namesakes)
{
	const struct outline_map *map = types->map;
	*namesakes = (struct namesakes){ types, wanted, name_short_hash(wanted.name) };
	uint32_t row = wanted.function == NONE ? NONE : map->definition_of[wanted.function];
	const char *closure = closure_suffix(wanted.name), *owner = call_end_owner(types, wanted);
	if (row != NONE && map->definitions[row].kind == DEFINITION_CLOSURE)
		namesakes->name = map->definitions[row].name;
	else if (closure && wanted.function == NONE)
		namesakes->name = find_closure(types, wanted.name, closure);
	if (owner && !closure)
		namesakes->instance_owner = type_spelled(types, owner);
	list_definitions(namesakes);
	list_generated(namesakes);
	if (wanted.function != NONE)
		mark_by_function(namesakes);
	else
		mark_by_name(namesakes, closure ? NULL : owner);
	SCOPED(text_free) struct text argument = { 0 };
	namesakes->is_one_of_many |= namesakes->list.count > MOST_NAMESAKES ||
	                             name_add_argument(&argument, wanted.name, 0) ||
	                             (closure && owner && strchr(owner, '<')) ||
	                             (row != NONE && map_get(&map->rivals, row) != NONE);
	VEC_EACH (namesake, &namesakes->list)
		namesakes->is_constructor |=
		        namesake->is_wanted && namesake->owner.name == namesakes->name;
}

void namesakes_free(struct namesakes *namesakes)
{
	vec_free(&namesakes->list);
}
