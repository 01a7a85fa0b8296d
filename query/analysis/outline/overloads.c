#include "query/analysis/outline/overloads.h"

#include "db/names/symbol_name.h"
#include "db/tables/index_search.h"

#include <ctype.h>

// Any declaration of a function may give it default arguments.
static bool takes_arguments(const struct outline_map *map, const struct step *step,
                            const struct definition *callee)
{
	if (!step->arity || !callee->arity || !(step->flags & MENTION_CALL))
		return true;
	bool is_rust = index_source(map->index, callee->source)->language == LANGUAGE_RUST;
	int missing = callee->arity - step->arity - (is_rust && (step->flags & MENTION_MEMBER));
	if (missing <= 0 || is_rust)
		return !missing;
	int defaults = 0;
	ROWS_EACH (link, &map->named, step->name) {
		const struct definition *other = &map->definitions[link->row];
		if (other->kind == DEFINITION_PROTOTYPE && !other->arity)
			return true;
		defaults += other->arity == callee->arity ? other->defaults : 0;
	}
	return missing <= defaults;
}

// Only its declaration in the class says so.
static bool may_be_static(const struct outline_map *map, const struct definition *member)
{
	ROWS_EACH (link, &map->named, member->name)
		if (map->definitions[link->row].scope == member->scope &&
		    (map->definitions[link->row].flags & DEFINITION_STATIC))
			return true;
	return false;
}

// Outside macros, C++ names a member that needs an object only to call it, or behind `&`.
static bool needs_other_spelling(const struct outline_map *map, const struct step *step,
                                 const struct definition *callee)
{
	return !(step->flags & (MENTION_CALL | MENTION_ADDRESSED | STEP_IN_MACRO)) &&
	       !scope_may_be_namespace(map, callee->scope) && !may_be_static(map, callee);
}

// A trait of Rust's can give methods to any type.
static bool fits_receiver(enum source_language language, uint32_t receiver,
                          const struct definition *callee)
{
	return !receiver || callee->scope == receiver ||
	       (language == LANGUAGE_RUST &&
	        (!callee->scope || (callee->flags & DEFINITION_IMPLICIT)));
}

// A friend, a nested class and a derived one name a static member as its own class does.
static bool may_name_barely(const struct outline_map *map, const struct definition *caller,
                            const struct step *step, const struct definition *callee)
{
	if (caller->kind != DEFINITION_FUNCTION || caller->scope == callee->scope ||
	    scope_may_be_namespace(map, callee->scope))
		return true;
	if (step->flags & (MENTION_CALL | MENTION_ADDRESSED))
		return caller->scope || definition_is_generated(map, caller) ||
		       may_be_static(map, callee);
	return caller->scope && may_be_static(map, callee);
}

static bool step_may_name(const struct overloads *overloads, const struct definition *caller,
                          const struct step *step, const struct definition *callee)
{
	const struct outline_map *map = overloads->map;
	enum source_language language = index_source(map->index, callee->source)->language;
	bool is_call = step->flags & MENTION_CALL;
	if (callee->kind != DEFINITION_FUNCTION || !takes_arguments(map, step, callee))
		return false;
	if (!is_call && !(~step->flags & MENTION_PASSED_MEMBER))
		return may_be_static(map, callee);
	if (language == LANGUAGE_C &&
	    (step->flags & MENTION_MEMBER ? !callee->scope && !map->macros_open_classes
	                                  : needs_other_spelling(map, step, callee)))
		return false;
	if ((name_traits(map, step->scope) & ((1 << NAME_FLAG_SHIFT) - 1)) ==
	            1 << DEFINITION_NAMESPACE &&
	    step->scope != overloads->standard_scope)
		return !callee->scope || scope_may_be_namespace(map, callee->scope) ||
		       callee->scope == callee->name;
	if (language == LANGUAGE_C && step->scope == step->name &&
	    !name_is_kind(map, step->scope, DEFINITION_NAMESPACE))
		return callee->scope == step->name;
	if (name_may_be_alias(map, caller, step->scope))
		return true;
	uint32_t scope = step->flags & MENTION_OF_SELF ? caller->scope : step->scope;
	if (scope && class_has_member(map, scope, step->name) && !step_may_dispatch(map, step) &&
	    !member_may_be_elsewhere(map, scope, step->name))
		return callee->scope == scope || (language == LANGUAGE_RUST && !callee->scope);
	// An enumerator or a constant of some other type
	if (step->scope && !is_call && language == LANGUAGE_C &&
	    !scope_may_be_namespace(map, step->scope) &&
	    !class_has_member(map, step->scope, step->name) &&
	    !name_has_flag(map, step->scope, DEFINITION_DERIVED))
		return false;
	// The name of a type. Its constructors are in doubt as soon as it is in use.
	if (!is_call && callee->scope && name_is_kind(map, step->name, DEFINITION_CLASS))
		return false;
	if (step->scope == overloads->standard_scope)
		return language == LANGUAGE_C && (callee->flags & DEFINITION_IMPLICIT);
	// Only C++ names a member without `.` or `::`, and only inside a class.
	bool is_bare = !(step->flags & (MENTION_MEMBER | MENTION_QUALIFIED | STEP_IN_MACRO));
	if (is_bare && (callee->flags & DEFINITION_HAS_RECEIVER))
		return false;
	if (is_bare && language == LANGUAGE_RUST)
		return !callee->scope && !(callee->flags & DEFINITION_IMPLICIT);
	if (!is_bare || !callee->scope || (callee->flags & DEFINITION_IMPLICIT))
		return true;
	return language == LANGUAGE_C && may_name_barely(map, caller, step, callee);
}

bool step_may_dispatch(const struct outline_map *map, const struct step *step)
{
	return name_has_flag(map, step->name, DEFINITION_VIRTUAL) &&
	       (~step->flags & (MENTION_QUALIFIED | MENTION_CALL));
}

// All that step_may_name() asks of them.
static uint64_t key_of_naming(const struct outline_map *map, const struct definition *caller,
                              const struct step *step, uint32_t receiver)
{
	enum {
		HEEDED = MENTION_CALL | MENTION_MEMBER | MENTION_QUALIFIED | MENTION_OF_SELF |
		         MENTION_ADDRESSED | MENTION_POINTER | STEP_IN_MACRO
	};
	uint32_t facts[] = { step->name,
		             step->scope,
		             receiver,
		             step->flags & HEEDED,
		             step->arity,
		             caller->scope,
		             caller->kind,
		             definition_is_generated(map, caller),
		             name_may_be_alias(map, caller, step->scope) };
	return hash_bytes(facts, sizeof facts);
}

struct span overloads_named_by(struct overloads *overloads, const struct definition *caller,
                               const struct step *step)
{
	const struct outline_map *map = overloads->map;
	uint32_t receiver = receiver_of_step(&overloads->receivers,
	                                     (uint32_t)(caller - map->definitions), step);
	uint32_t fresh = (uint32_t)overloads->callee_spans.count;
	uint32_t at = map_intern(&overloads->known_steps,
	                         key_of_naming(overloads->map, caller, step, receiver), fresh);
	if (at == fresh) {
		uint32_t first = (uint32_t)overloads->callees.count;
		enum source_language language = index_source(map->index, caller->source)->language;
		ROWS_EACH (link, &map->named, step->name)
			if (fits_receiver(language, receiver, &map->definitions[link->row]) &&
			    step_may_name(overloads, caller, step, &map->definitions[link->row]))
				VEC_PUSH(&overloads->callees, link->row);
		VEC_PUSH(&overloads->callee_spans,
		         (struct span){ first, (uint32_t)overloads->callees.count - first });
	}
	return overloads->callee_spans.items[at];
}

static size_t find_word(const char *symbol, uint32_t name)
{
	size_t at = 0;
	for (; symbol[at]; at++) {
		if (!isdigit((unsigned char)symbol[at]))
			continue;
		char *word;
		size_t length = strtoul(symbol + at, &word, 10);
		if (strnlen(word, length) == length && (uint32_t)hash_bytes(word, length) == name)
			break;
	}
	return at;
}

static struct nested_name *nested_name(struct overloads *overloads, uint32_t function)
{
	const struct index *index = overloads->map->index;
	if (!overloads->nested_names)
		overloads->nested_names =
		        xcalloc(index_function_count(index), sizeof(struct nested_name));
	struct nested_name *nested = &overloads->nested_names[function];
	if (!nested->text) {
		const char *symbol = index_string(index, index_function(index, function)->symbol);
		nested->text = starts_with(symbol, "_ZN") && !symbol_is_rust(symbol)
		                       ? symbol + 3 + strspn(symbol + 3, "rVKRO")
		                       : "";
	}
	return *nested->text ? nested : NULL;
}

// The symbols of one class's members are equal up to the member's own name.
bool in_same_class(struct overloads *overloads, uint32_t caller, uint32_t callee, uint32_t name)
{
	struct nested_name *one = nested_name(overloads, caller),
	                   *other = nested_name(overloads, callee);
	if (!one || !other)
		return true;
	if (other->name != name)
		other->name_at = (uint32_t)find_word(other->text, name);
	other->name = name;
	return other->text[other->name_at] && !strncmp(one->text, other->text, other->name_at);
}

static struct membership read_membership(const char *text, uint32_t name)
{
	// Each unit has its own instances for its internal types, under the same symbols.
	if (strstr(text, "_GLOBAL__N") || strstr(text, "ZL") || strchr(text, '$'))
		return (struct membership){ 0 };
	size_t at = find_word(text, name);
	char *word;
	size_t length = strtoul(text + at, &word, 10);
	const char *rest = word + length;
	if (!length || rest[find_word(rest, name)])
		return (struct membership){ 0 };
	return (struct membership){ hash_bytes(text, at) | 1, *rest != 'E' };
}

struct membership membership_of(struct overloads *overloads, uint32_t function)
{
	struct nested_name *nested = nested_name(overloads, function);
	uint32_t row = overloads->map->definition_of[function];
	if (!nested || row == NONE)
		return (struct membership){ 0 };
	if (!nested->knows_membership)
		nested->membership =
		        read_membership(nested->text, overloads->map->definitions[row].name);
	nested->knows_membership = true;
	return nested->membership;
}

// A member hides all that bases and namespaces offer under its name, unless `using` says otherwise.
bool step_stays_in_class(struct overloads *overloads, uint32_t caller, const struct step *step)
{
	const struct outline_map *map = overloads->map;
	uint32_t own = map->definition_of[caller];
	if (own == NONE || !map->definitions[own].scope ||
	    scope_may_be_namespace(map, map->definitions[own].scope) ||
	    step->name == map->definitions[own].scope ||
	    (step->flags & (MENTION_CALL | MENTION_MEMBER | MENTION_QUALIFIED | MENTION_POINTER |
	                    STEP_IN_MACRO)) != MENTION_CALL ||
	    name_has_flag(map, step->name, DEFINITION_VIRTUAL | DEFINITION_BORROWED) ||
	    !nested_name(overloads, caller))
		return false;
	ROWS_EACH (named, &map->named, step->name) {
		if (map->definitions[named->row].scope != map->definitions[own].scope)
			continue;
		ROWS_EACH (link, &map->functions, named->row)
			if (nested_name(overloads, link->row) &&
			    in_same_class(overloads, caller, link->row, step->name))
				return true;
	}
	return false;
}

bool step_calls_own_class(struct overloads *overloads, uint32_t definition, const struct step *step)
{
	uint32_t scope = overloads->map->definitions[definition].scope;
	return scope && !(step->flags & MENTION_MEMBER) &&
	       !name_has_flag(overloads->map, step->name, DEFINITION_VIRTUAL) &&
	       receiver_of_step(&overloads->receivers, definition, step) == scope;
}

static bool holds_type(const struct overloads *overloads, struct span types, uint32_t type)
{
	for (uint32_t i = 0; i < types.count; i++)
		if (overloads->types.items[types.first + i] == type)
			return true;
	return false;
}

static struct signature types_of(struct overloads *overloads, uint32_t function)
{
	uint32_t fresh = (uint32_t)overloads->signatures.count,
	         row = map_intern(&overloads->known_types, function, fresh);
	if (row != fresh)
		return overloads->signatures.items[row];
	SCOPED(text_free) struct text name = { 0 };
	SCOPED(vec_free) vec_u32 arguments = { 0 };
	index_add_function_name(overloads->map->index, function, &name);
	vec_u32 *types = &overloads->types;
	struct signature signature = { { (uint32_t)types->count } };
	name_add_type_hashes(text_string(&name), &arguments, types);
	signature.deduced.first = (uint32_t)types->count;
	signature.parameters.count = signature.deduced.first - signature.parameters.first;
	VEC_EACH (argument, &arguments)
		if (holds_type(overloads, signature.parameters, *argument))
			VEC_PUSH(types, *argument);
	signature.deduced.count = (uint32_t)types->count - signature.deduced.first;
	VEC_PUSH(&overloads->signatures, signature);
	return signature;
}

static bool has_defaults(struct overloads *overloads, uint32_t row)
{
	const struct outline_map *map = overloads->map;
	uint32_t answer = map_get(&overloads->with_defaults, row);
	if (answer != NONE)
		return answer;
	answer = false;
	ROWS_EACH (link, &map->named, map->definitions[row].name)
		answer |= (link->row == row ||
		           map->definitions[link->row].kind == DEFINITION_PROTOTYPE) &&
		          map->definitions[link->row].defaults > 0;
	map_put(&overloads->with_defaults, row, answer);
	return answer;
}

// A template argument that is the whole type of a parameter was deduced from what was passed.
bool may_take_parameters(struct overloads *overloads, uint32_t caller, uint32_t callee)
{
	// What has a default was deduced from nothing.
	uint32_t row = overloads->map->definition_of[callee];
	if (row != NONE && has_defaults(overloads, row))
		return true;
	struct span offered = types_of(overloads, caller).parameters;
	struct span deduced = types_of(overloads, callee).deduced;
	for (uint32_t i = 0; offered.count && i < deduced.count; i++)
		if (!holds_type(overloads, offered, overloads->types.items[deduced.first + i]))
			return false;
	return true;
}

bool definition_is_template(struct overloads *overloads, uint32_t definition)
{
	const struct outline_map *map = overloads->map;
	const struct row_link *first =
	        row_link_at(&map->functions, map_get(&map->functions.heads, definition));
	if (!first)
		return true;
	const struct definition *own = &map->definitions[definition];
	if (own->flags & DEFINITION_CONCRETE)
		return false;
	if (map_get(&overloads->templates, definition) == NONE) {
		SCOPED(text_free) struct text name = { 0 };
		SCOPED(text_free) struct text bare = { 0 };
		index_add_function_name(map->index, first->row, &name);
		name_add_bare(&bare, text_string(&name));
		// A friend that is defined in a class template shows that only by its parameters.
		bool is_friend = own->flags & DEFINITION_FRIEND;
		map_put(&overloads->templates, definition,
		        strchr(text_string(is_friend ? &name : &bare), '<') != NULL);
	}
	return map_get(&overloads->templates, definition);
}

void overloads_init(struct overloads *overloads, const struct outline_map *map)
{
	*overloads = (struct overloads){ map, name_short_hash("std"), { map } };
}

void overloads_free(struct overloads *overloads)
{
	receivers_free(&overloads->receivers);
	map_free(&overloads->known_types);
	map_free(&overloads->templates);
	map_free(&overloads->with_defaults);
	map_free(&overloads->known_steps);
	vec_free(&overloads->callee_spans);
	vec_free(&overloads->callees);
	free(overloads->nested_names);
	vec_free(&overloads->signatures);
	vec_free(&overloads->types);
}
