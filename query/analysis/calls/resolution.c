// Ranks the namesakes for one call, as the compiler's lookup would.
#include "db/io/path.h"
#include "db/names/symbol_name.h"
#include "query/analysis/calls/namesakes.h"

// One that surely fits hides all of lower rank.
struct fit {
	enum { RANK_NONE, RANK_FAR, RANK_NEAR, RANK_OWN } rank;
	bool is_sure;
};

struct lookup {
	const struct namesakes *namesakes;
	const struct outline_map *map;
	const struct term *call;
	uint32_t source;
	bool is_rust, is_virtual;
	struct source_type type; // through which the call is made
};

static const struct fit NO_FIT = { RANK_NONE }, OPEN_FIT = { RANK_NEAR };

static bool has_member(const struct lookup *lookup, const char *name)
{
	ROWS_EACH (link, &lookup->map->named, name_short_hash(name))
		if (lookup->map->definitions[link->row].scope == lookup->type.name)
			return true;
	return false;
}

// The owner of the wanted one is known down to its template arguments.
static struct source_type owner_of(const struct lookup *lookup, const struct namesake *namesake)
{
	struct source_type instance = lookup->namesakes->instance_owner;
	return namesake->is_wanted && instance.kind ? instance : namesake->owner;
}

static bool is_same_instance(const struct lookup *lookup, struct source_type owner)
{
	struct source_type type = lookup->type;
	if (type.definition == NONE && type.kind == TYPE_CLASS &&
	    !(type.spelling && owner.spelling))
		return false;
	if (!owner.spelling || !strchr(owner.spelling, '<') || type.spelling)
		return true;
	size_t length = type.outer ? strlen(type.outer) : 0;
	return length && !strncmp(owner.spelling, type.outer, length) &&
	       !strchr(owner.spelling + length, '<');
}

static struct fit fit_in_rust(const struct lookup *lookup, const struct namesake *namesake)
{
	struct source_type owner = owner_of(lookup, namesake);
	bool of_trait = namesake->flags & (TERM_IN_TRAIT | TERM_FOR_TRAIT);
	if (lookup->type.kind == TYPE_HOLDER)
		return of_trait && owner.definition == NONE ? OPEN_FIT : NO_FIT;
	if (owner.name && types_differ(owner, lookup->type))
		return has_member(lookup, "deref") ||
		                       (lookup->type.definition == NONE && of_trait &&
		                        lookup->call->kind == TERM_QUALIFIED_CALL &&
		                        !lookup->type.spelling)
		               ? (struct fit){ RANK_FAR }
		               : NO_FIT;
	// A smart pointer has the usual traits itself.
	bool is_sure = is_same_instance(lookup, owner) && !(of_trait && lookup->type.is_boxed);
	if (namesake->flags & TERM_IN_TRAIT)
		return (struct fit){ namesake->source == lookup->source ? RANK_NEAR : RANK_FAR,
			             is_sure };
	return namesake->owner.name ? (struct fit){ RANK_OWN, is_sure } : OPEN_FIT;
}

// Bases are not followed, so a member of any other class may be inherited, or may override.
static struct fit fit_in_cxx(const struct lookup *lookup, const struct namesake *namesake)
{
	struct source_type owner = owner_of(lookup, namesake);
	if (lookup->type.kind != TYPE_CLASS)
		return NO_FIT;
	if (lookup->is_virtual && lookup->call->kind != TERM_QUALIFIED_CALL)
		return OPEN_FIT;
	if (owner.name != lookup->type.name)
		return OPEN_FIT;
	// A name that is also an alias may be a `using Base::name`.
	return types_differ(owner, lookup->type)
	               ? NO_FIT
	               : (struct fit){ RANK_OWN,
		                       is_same_instance(lookup, owner) &&
		                               !name_is_kind(lookup->map, lookup->call->name,
		                                             DEFINITION_TYPE) };
}

static struct fit fit_member(const struct lookup *lookup, const struct namesake *namesake)
{
	if (!lookup->type.kind)
		return lookup->call->kind == TERM_CALL ? NO_FIT : OPEN_FIT;
	return lookup->is_rust ? fit_in_rust(lookup, namesake) : fit_in_cxx(lookup, namesake);
}

// One argument may be a copy, and braces prefer a constructor that takes a list.
static struct fit fit_constructor(const struct lookup *lookup, const struct namesake *namesake)
{
	struct source_type owner = owner_of(lookup, namesake);
	if (owner.name != lookup->namesakes->name ||
	    (lookup->type.kind && types_differ(owner, lookup->type)))
		return NO_FIT;
	bool is_sure = lookup->type.kind && is_same_instance(lookup, owner);
	VEC_EACH (other, &lookup->namesakes->list)
		is_sure &= other->least > 1 || !other->most;
	return (struct fit){ RANK_OWN, is_sure };
}

static bool is_private_to_unit(const struct lookup *lookup, const struct namesake *namesake)
{
	const struct index *index = lookup->map->index;
	uint32_t function = namesake->is_wanted ? lookup->namesakes->wanted.function : NONE;
	if (function != NONE && !(index_function(index, function)->flags & FUNCTION_INTERNAL))
		return false;
	const char *path = index_string(index, index_source(index, namesake->source)->path);
	const char *ending = strrchr(path_name(path), '.');
	return ending && ending[1] == 'c'; // and so no header
}

static struct fit fit_free(const struct lookup *lookup, const struct namesake *namesake)
{
	const struct namesakes *namesakes = lookup->namesakes;
	bool is_qualified = lookup->call->kind == TERM_QUALIFIED_CALL;
	if (lookup->call->kind == TERM_METHOD_CALL ||
	    (is_qualified && lookup->type.kind &&
	     (lookup->type.kind != TYPE_CLASS || lookup->type.spelling ||
	      name_is_kind(lookup->map, lookup->type.name, DEFINITION_CLASS))))
		return NO_FIT;
	if (is_qualified && !lookup->type.kind)
		return OPEN_FIT;
	if (lookup->is_rust) {
		uint32_t module = is_qualified ? lookup->type.name : lookup->call->scope;
		bool is_near =
		        module ? source_is_module(lookup->map->index, namesake->source, module)
		               : namesake->source == lookup->source;
		return (struct fit){ is_near ? RANK_NEAR : RANK_FAR,
			             is_near || !namesakes->in_library };
	}
	if (namesake->source != lookup->source && is_private_to_unit(lookup, namesake))
		return (struct fit){ RANK_FAR };
	// The arguments' namespaces are searched too.
	bool is_shadowed =
	        namesakes->in_library ||
	        spelling_has_word("abs begin data empty end get max min size swap to_string",
	                          namesakes->name);
	if (is_qualified)
		return (struct fit){ RANK_NEAR, namesake->is_wanted &&
			                                spelling_has_word(namesakes->wanted.name,
			                                                  lookup->type.name) };
	return (struct fit){ RANK_NEAR, !is_shadowed };
}

static struct fit fit_of(const struct lookup *lookup, const struct namesake *namesake)
{
	const struct term *call = lookup->call;
	unsigned receivers = lookup->is_rust && call->kind == TERM_METHOD_CALL;
	if (call->most + receivers < namesake->least ||
	    (call->least + receivers > namesake->most && namesake->most != TERM_ANY_NUMBER))
		return NO_FIT;
	if (lookup->namesakes->is_constructor)
		return fit_constructor(lookup, namesake);
	return namesake->is_member ? fit_member(lookup, namesake) : fit_free(lookup, namesake);
}

static struct source_type type_called(const struct lookup *lookup, struct term_place place)
{
	struct source_types *types = lookup->namesakes->types;
	const struct term *call = place.term;
	if (lookup->namesakes->is_constructor && call->kind != TERM_CONSTRUCTION)
		return type_named(types, call->name, lookup->source);
	if (call->kind != TERM_CALL)
		return type_of_operand(types, place);
	return lookup->is_rust || !call->scope ? (struct source_type){ 0 }
	                                       : type_of_self(types, place, call->scope);
}

// A member can override without saying so.
static bool may_be_virtual(const struct lookup *lookup)
{
	unsigned own = 0, all = 0;
	VEC_EACH (namesake, &lookup->namesakes->list) {
		all |= namesake->flags;
		own |= namesake->owner.name == lookup->type.name ? namesake->flags : 0U;
	}
	return (own & TERM_IN_DERIVED ? all : own) & TERM_VIRTUAL;
}

enum likelihood namesakes_judge(const struct namesakes *namesakes, struct term_place place)
{
	const struct outline_map *map = namesakes->types->map;
	struct lookup lookup = { namesakes, map, place.term,
		                 map->definitions[place.definition].source };
	if (place.term->flags & (TERM_INDIRECT | TERM_LIBRARY))
		return CALL_RULED_OUT;
	lookup.is_rust = index_source(map->index, lookup.source)->language == LANGUAGE_RUST;
	lookup.type = type_called(&lookup, place);
	if (place.term->kind == TERM_CONSTRUCTION && lookup.type.name != namesakes->name)
		return CALL_RULED_OUT;
	lookup.is_virtual = may_be_virtual(&lookup);
	struct fit wanted = NO_FIT;
	unsigned rival = RANK_NONE, sure_rival = RANK_NONE;
	VEC_EACH (namesake, &namesakes->list) {
		struct fit fit = fit_of(&lookup, namesake);
		if (!namesake->is_wanted) {
			rival = GREATER(rival, fit.rank);
			// Whichever instance it is, a type's own member hides those of others.
			if (fit.is_sure || (fit.rank == RANK_OWN && !lookup.type.is_boxed))
				sure_rival = GREATER(sure_rival, fit.rank);
		} else if (fit.rank > wanted.rank) {
			wanted = (struct fit){ fit.rank, fit.is_sure && !namesake->has_twin };
		}
	}
	if (!wanted.rank || wanted.rank < sure_rival)
		return CALL_RULED_OUT;
	return wanted.is_sure && wanted.rank > rival && !namesakes->is_one_of_many &&
	                       !(place.term->flags & TERM_UNSURE)
	               ? CALL_CERTAIN
	               : CALL_POSSIBLE;
}
