#include "query/analysis/outline/receivers.h"

#include "db/names/symbol_name.h"

bool class_has_member(const struct outline_map *map, uint32_t scope, uint32_t name)
{
	ROWS_EACH (link, &map->named, name)
		if (map->definitions[link->row].scope == scope)
			return true;
	return false;
}

// Of two classes with one name, one may have a member that the other inherits.
static bool is_only_class(const struct outline_map *map, uint32_t name)
{
	unsigned count = 0;
	ROWS_EACH (link, &map->named, name)
		count += map->definitions[link->row].kind == DEFINITION_CLASS;
	return count == 1;
}

bool scope_may_be_namespace(const struct outline_map *map, uint32_t scope)
{
	return name_is_kind(map, scope, DEFINITION_NAMESPACE) ||
	       !name_is_kind(map, scope, DEFINITION_CLASS);
}

bool member_may_be_elsewhere(const struct outline_map *map, uint32_t scope, uint32_t name)
{
	return name_is_kind(map, scope, DEFINITION_NAMESPACE) ||
	       class_has_member(map, scope, name_short_hash("deref")) ||
	       (name_has_flag(map, scope, DEFINITION_DERIVED) &&
	        (name_has_flag(map, name, DEFINITION_BORROWED) || !is_only_class(map, scope)));
}

// A member can override without saying so.
bool member_may_be_overridden(const struct outline_map *map, uint32_t scope, uint32_t name)
{
	bool is_final = false;
	ROWS_EACH (link, &map->named, name) {
		const struct definition *member = &map->definitions[link->row];
		uint32_t flags = member->scope == scope ? member->flags : 0;
		if ((flags & (DEFINITION_VIRTUAL | DEFINITION_FINAL)) == DEFINITION_VIRTUAL)
			return true;
		is_final |= (flags & DEFINITION_FINAL) != 0;
	}
	return !is_final && name_has_flag(map, name, DEFINITION_VIRTUAL) &&
	       name_has_flag(map, scope, DEFINITION_DERIVED);
}

// A member hides all that bases and namespaces offer under its name, unless `using` says otherwise.
static bool hides_namesakes(const struct outline_map *map, uint32_t scope, uint32_t name)
{
	return scope != name && is_only_class(map, scope) && class_has_member(map, scope, name) &&
	       !name_has_flag(map, name, DEFINITION_BORROWED) &&
	       !member_may_be_elsewhere(map, scope, name) &&
	       !member_may_be_overridden(map, scope, name);
}

static uint32_t scope_of_call(struct receivers *receivers, struct term_place call)
{
	struct source_type type = type_of_operand(&receivers->types, call);
	if (type.kind == TYPE_HOLDER || type.kind == TYPE_LIBRARY)
		return SCOPE_LIBRARY;
	bool is_sure = type.kind == TYPE_CLASS && !type.is_boxed &&
	               !name_may_be_alias(receivers->map,
	                                  &receivers->map->definitions[call.definition], type.name);
	return is_sure && hides_namesakes(receivers->map, type.name, call.term->name) ? type.name
	                                                                              : 0;
}

// A step cannot tell the calls of one name on one line apart, so they have to agree.
static uint32_t find_receiver(struct receivers *receivers, uint32_t definition,
                              const struct step *step)
{
	if (!receivers->types.map)
		source_types_init(&receivers->types, receivers->map);
	uint32_t count, found = 0, scope = 0;
	struct term_place place = terms_of_definition(receivers->map->index, definition, &count);
	for (; count--; place.term++) {
		if (place.term->line != step->line || place.term->name != step->name)
			continue;
		uint32_t own =
		        place.term->kind == TERM_METHOD_CALL ? scope_of_call(receivers, place) : 0;
		scope = !found++ || own == scope ? own : 0;
	}
	return found >= step->repeats ? scope : 0;
}

uint32_t receiver_of_step(struct receivers *receivers, uint32_t definition, const struct step *step)
{
	const struct outline_map *map = receivers->map;
	const struct definition *caller = &map->definitions[definition];
	if ((step->flags & (MENTION_CALL | MENTION_QUALIFIED | MENTION_POINTER | STEP_EXPANDED)) !=
	            MENTION_CALL ||
	    !name_is_kind(map, step->name, DEFINITION_FUNCTION))
		return 0;
	uint64_t key =
	        hash_combine(map_key(definition, step->line), map_key(step->name, step->flags));
	uint32_t scope = map_get(&receivers->known, key);
	if (scope != NONE)
		return scope;
	if (step->flags & MENTION_MEMBER)
		scope = find_receiver(receivers, definition, step);
	else
		scope = caller->scope && !(step->flags & STEP_IN_MACRO) &&
		                        index_source(map->index, caller->source)->language ==
		                                LANGUAGE_C &&
		                        hides_namesakes(map, caller->scope, step->name)
		                ? caller->scope
		                : 0;
	map_put(&receivers->known, key, scope);
	return scope;
}

void receivers_free(struct receivers *receivers)
{
	source_types_free(&receivers->types);
	map_free(&receivers->known);
}
