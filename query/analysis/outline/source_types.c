#include "query/analysis/outline/source_types.h"

#include "db/io/path.h"
#include "db/names/symbol_name.h"

#include <ctype.h>

// Aliases can go round in a circle, and overloads multiply the work.
enum { DEEPEST = 32, MOST_WORK = 1 << 12 };

static const struct source_type UNKNOWN = { TYPE_UNKNOWN, .definition = NONE };

struct term_place terms_of_definition(const struct index *index, uint32_t definition,
                                      uint32_t *count)
{
	struct span span = definition < index_terms_of_count(index)
	                           ? *index_terms_of(index, definition)
	                           : (struct span){ 0 };
	const struct term *first = span.count ? index_term_span(index, span) : NULL;
	*count = span.count;
	return (struct term_place){ first, first, definition };
}

struct term_place signature_of(const struct index *index, uint32_t definition)
{
	uint32_t count;
	struct term_place place = terms_of_definition(index, definition, &count);
	place.term = count && place.first[count - 1].kind == TERM_SIGNATURE
	                     ? place.first + count - 1
	                     : NULL;
	return place;
}

void source_types_init(struct source_types *types, const struct outline_map *map)
{
	*types = (struct source_types){ map };
	for (uint32_t row = 0; row < index_definition_count(map->index); row++) {
		uint32_t kind = map->definitions[row].kind;
		if (kind != DEFINITION_CLASS && kind != DEFINITION_TYPE)
			continue;
		uint32_t count;
		const struct term *terms = terms_of_definition(map->index, row, &count).first;
		for (uint32_t i = 0; i < count; i++)
			if (terms[i].kind == TERM_DECLARES)
				row_lists_add(&types->declarations, terms[i].name, row);
	}
}

void source_types_free(struct source_types *types)
{
	row_lists_free(&types->declarations);
	arena_free(&types->arena);
}

bool spelling_has_word(const char *spelling, uint32_t name)
{
	while (*spelling) {
		size_t length = 0;
		while (isalnum((unsigned char)spelling[length]) || spelling[length] == '_')
			length++;
		if (length && (uint32_t)hash_bytes(spelling, length) == name)
			return true;
		spelling += length ? length : 1;
	}
	return false;
}

static uint32_t module_of(const struct index *index, uint32_t source, bool parent)
{
	const char *path = index_string(index, index_source(index, source)->path);
	const char *start = path_name(path), *end = start + strcspn(start, ".");
	for (int steps = parent + !strcmp(start, "mod.rs"); steps && start > path; steps--)
		for (end = --start; start > path && start[-1] != '/';)
			start--;
	return (uint32_t)hash_bytes(start, (size_t)(end - start));
}

bool source_is_module(const struct index *index, uint32_t source, uint32_t name)
{
	return module_of(index, source, false) == name;
}

int source_fit_to_path(const struct index *index, uint32_t source, const char *path)
{
	return spelling_has_word(path, module_of(index, source, false))
	               ? 1 + spelling_has_word(path, module_of(index, source, true))
	               : 0;
}

// Of several classes with one name, it is that of the module `scope`, or else that of the file.
static struct source_type find_class(const struct source_types *types, uint32_t name,
                                     uint32_t scope, uint32_t source)
{
	const struct outline_map *map = types->map;
	uint32_t all = 0, near = 0, any = NONE, nearest = NONE;
	ROWS_EACH (link, &map->named, name) {
		const struct definition *class = &map->definitions[link->row];
		if (class->kind != DEFINITION_CLASS)
			continue;
		all++;
		any = link->row;
		if (scope ? source_is_module(map->index, class->source, scope)
		          : class->source == source) {
			near++;
			nearest = link->row;
		}
	}
	return (struct source_type){ TYPE_CLASS, name,
		                     all == 1    ? any
		                     : near == 1 ? nearest
		                                 : NONE };
}

struct source_type type_named(const struct source_types *types, uint32_t name, uint32_t source)
{
	return name ? find_class(types, name, 0, source) : UNKNOWN;
}

static uint32_t class_of_path(const struct source_types *types, uint32_t name, const char *path)
{
	const struct outline_map *map = types->map;
	uint32_t found = NONE;
	int best = 0;
	ROWS_EACH (link, &map->named, name) {
		const struct definition *class = &map->definitions[link->row];
		if (class->kind != DEFINITION_CLASS ||
		    index_source(map->index, class->source)->language != LANGUAGE_RUST)
			continue;
		int fit = source_fit_to_path(map->index, class->source, path);
		if (fit >= best)
			found = fit > best ? link->row : NONE;
		best = GREATER(best, fit);
	}
	return found;
}

struct source_type type_spelled(const struct source_types *types, const char *spelling)
{
	while (*spelling == '&')
		spelling += starts_with(spelling, "&mut ") ? strlen("&mut ") : 1;
	SCOPED(text_free) struct text module = { 0 };
	name_add_owner(&module, spelling);
	struct source_type type = find_class(types, name_short_hash(spelling),
	                                     name_short_hash(text_string(&module)), NONE);
	type.spelling = spelling;
	if (type.definition == NONE)
		type.definition = class_of_path(types, type.name, text_string(&module));
	if (starts_with(spelling, "dyn ") || starts_with(spelling, "std::") ||
	    starts_with(spelling, "core::") || starts_with(spelling, "alloc::"))
		return UNKNOWN; // it may pass the call on
	if (name_is_kind(types->map, type.name, DEFINITION_CLASS))
		return type;
	// Rust's older symbols spell a parameter, and not its argument.
	type.kind = TYPE_LIBRARY;
	return islower((unsigned char)*spelling) && !strpbrk(spelling, ":*&") ? type : UNKNOWN;
}

static bool spellings_differ(const char *one, const char *other)
{
	for (;; one++, other++) {
		one += strspn(one, " ");
		other += strspn(other, " ");
		if (*one != *other || !*one)
			return *one != *other;
	}
}

bool types_differ(struct source_type one, struct source_type other)
{
	if (one.name != other.name)
		return true;
	if (one.spelling && other.spelling && spellings_differ(one.spelling, other.spelling) &&
	    one.kind == TYPE_CLASS)
		return true;
	return one.definition != NONE && other.definition != NONE &&
	       one.definition != other.definition;
}

static uint32_t source_of(const struct source_types *types, uint32_t definition)
{
	return types->map->definitions[definition].source;
}

// Whether a declaration with that `scope` is a member of the type.
static bool is_member(const struct source_types *types, uint32_t scope, uint32_t definition,
                      struct source_type owner)
{
	struct source_type declarer = type_named(types, scope, source_of(types, definition));
	return scope == owner.name && !types_differ(declarer, owner);
}

// Where one name is declared several times, they have to agree.
static void agree(struct source_type *type, uint32_t *count, struct source_type next)
{
	bool same =
	        type->kind == next.kind && next.kind != TYPE_HOLDER && !types_differ(*type, next);
	*type = !(*count)++ || same ? next : UNKNOWN;
}

// A field, a variant or an alias of `owner`, or with a zeroed one an alias outside any type.
static uint32_t find_declared(struct source_types *types, struct source_type owner, uint32_t name,
                              struct source_type *type)
{
	uint32_t found = 0;
	*type = UNKNOWN;
	ROWS_EACH (link, &types->declarations, name) {
		uint32_t count;
		struct term_place place = terms_of_definition(types->map->index, link->row, &count);
		place.owner = owner.spelling;
		place.owner_name = owner.name;
		for (; count--; place.term++)
			if (place.term->kind == TERM_DECLARES && place.term->name == name &&
			    (owner.name ? is_member(types, place.term->scope, link->row, owner)
			                : !place.term->scope))
				agree(type, &found, type_of_operand(types, place));
	}
	return found;
}

struct source_type type_of_self(const struct source_types *types, struct term_place place,
                                uint32_t name)
{
	struct source_type spelled = place.owner ? type_spelled(types, place.owner) : UNKNOWN;
	if (!name || spelled.name == name)
		return spelled;
	return type_named(types, name, source_of(types, place.definition));
}

static uint32_t owner_name(const struct source_types *types, struct term_place place)
{
	const struct term *signature = signature_of(types->map->index, place.definition).term;
	if (signature && signature->scope)
		return signature->scope;
	return place.owner ? name_short_hash(place.owner) : place.owner_name;
}

// In C++ the name may be an alias in the class at hand.
static struct source_type type_of_name(struct source_types *types, struct term_place place)
{
	const struct term *term = place.term;
	uint32_t source = source_of(types, place.definition);
	struct source_type type, self = type_of_self(types, place, owner_name(types, place));
	bool is_rust = index_source(types->map->index, source)->language == LANGUAGE_RUST;
	if (term->flags & TERM_LIBRARY)
		return (struct source_type){ TYPE_LIBRARY, term->name, NONE };
	if (!is_rust && self.kind == TYPE_CLASS && !term->scope &&
	    find_declared(types, self, term->name, &type))
		return type;
	// Another class may have an alias of that name.
	if (!is_rust && term->scope &&
	    !name_is_kind(types->map, term->scope, DEFINITION_NAMESPACE) &&
	    row_lists_has(&types->map->aliases, term->name))
		return UNKNOWN;
	if (name_is_kind(types->map, term->name, DEFINITION_CLASS)) {
		type = find_class(types, term->name, term->scope, source);
		type.outer = is_rust || term->scope ? NULL : self.spelling;
		return type;
	}
	if (find_declared(types, (struct source_type){ 0 }, term->name, &type))
		return type;
	return row_lists_has(&types->declarations, term->name)
	               ? UNKNOWN
	               : (struct source_type){ TYPE_CLASS, term->name, NONE };
}

static struct source_type type_of_parameter(struct source_types *types, struct term_place place)
{
	const char *name = place.term->flags & TERM_OF_OWNER ? place.owner : place.function;
	SCOPED(text_free) struct text argument = { 0 };
	if (!name || place.term->least == TERM_ANY_NUMBER ||
	    !name_add_argument(&argument, name, place.term->least))
		return UNKNOWN;
	return type_spelled(types, arena_string(&types->arena, text_string(&argument)));
}

static bool is_one_of(uint32_t name, const char *words)
{
	return spelling_has_word(words, name);
}

// The standard containers' methods that give an element, or another view of the same elements.
static struct source_type result_of_holder(struct source_type holder, uint32_t method)
{
	if (is_one_of(method, "at back borrow borrow_mut expect front top unwrap value"))
		return holder.element ? *holder.element : UNKNOWN;
	return is_one_of(method, "as_mut as_ref begin cloned drain filter first get get_mut "
	                         "into_iter iter iter_mut last last_mut next peekable pop rev skip "
	                         "skip_while take take_while")
	               ? holder
	               : UNKNOWN;
}

static struct source_type result_of(struct source_types *types, struct term_place call)
{
	const struct outline_map *map = types->map;
	struct source_type owner = { 0 }, type = UNKNOWN;
	if ((call.term->flags & (TERM_LIBRARY | TERM_INDIRECT)) ||
	    name_has_flag(map, call.term->name, DEFINITION_BORROWED))
		return UNKNOWN;
	// It may call a field or a variable.
	if (call.term->kind == TERM_CALL &&
	    index_source(map->index, source_of(types, call.definition))->language == LANGUAGE_C &&
	    (row_lists_has(&types->declarations, call.term->name) ||
	     name_is_kind(map, call.term->name, DEFINITION_VARIABLE)))
		return UNKNOWN;
	if (call.term->kind != TERM_CALL) {
		owner = type_of_operand(types, call);
		if (owner.kind == TYPE_HOLDER && call.term->kind == TERM_METHOD_CALL)
			return result_of_holder(owner, call.term->name);
		if (owner.kind != TYPE_CLASS || owner.definition == NONE)
			return UNKNOWN;
	}
	uint32_t found = 0;
	ROWS_EACH (link, &map->named, call.term->name) {
		struct term_place signature = signature_of(map->index, link->row);
		if (!signature.term)
			continue;
		signature.owner = owner.spelling;
		if (owner.name ? is_member(types, signature.term->scope, link->row, owner)
		               : !signature.term->scope || call.term->kind == TERM_CALL)
			agree(&type, &found, type_of_operand(types, signature));
	}
	return type;
}

static struct source_type type_of_wrapper(struct source_types *types, struct term_place place)
{
	struct source_type inner = type_of_operand(types, place), member;
	switch (place.term->kind) {
	case TERM_HOLDER:
		return (struct source_type){ TYPE_HOLDER, place.term->name, NONE,
			                     .element = memcpy(
			                             arena_alloc(&types->arena, 1, sizeof inner),
			                             &inner, sizeof inner) };
	case TERM_BOX:
		inner.is_boxed = true;
		return inner;
	case TERM_ELEMENT:
		return inner.element ? *inner.element : UNKNOWN;
	case TERM_MEMBER:
		if (inner.kind == TYPE_CLASS && inner.definition != NONE &&
		    find_declared(types, inner, place.term->name, &member))
			return member;
		return UNKNOWN;
	default:
		return UNKNOWN;
	}
}

static struct source_type type_of(struct source_types *types, struct term_place place)
{
	switch (place.term->kind) {
	case TERM_TYPE:
		return type_of_name(types, place);
	case TERM_SELF:
		return type_of_self(types, place, place.term->name);
	case TERM_PARAMETER:
		return type_of_parameter(types, place);
	case TERM_CALL:
	case TERM_METHOD_CALL:
	case TERM_QUALIFIED_CALL:
		return result_of(types, place);
	default:
		return type_of_wrapper(types, place);
	}
}

struct source_type type_of_operand(struct source_types *types, struct term_place place)
{
	uint32_t distance = place.term->operand;
	types->work = types->depth ? types->work + 1 : 0;
	if (!distance || distance > place.term - place.first || types->depth == DEEPEST ||
	    types->work > MOST_WORK)
		return UNKNOWN;
	place.term -= distance;
	types->depth++;
	struct source_type type = type_of(types, place);
	types->depth--;
	return type;
}
