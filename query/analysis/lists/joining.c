#include "query/analysis/lists/joining.h"

#include "db/names/symbol_name.h"
#include "db/system/workers.h"
#include "db/tables/index_search.h"
#include "query/analysis/selection/identity.h"

enum { ROWS_PER_TASK = 1024 };

// How well a member is known. The first of a row gives it its name and place.
enum standing { STANDING_RECORDED, STANDING_FROM_SOURCE, STANDING_NAME_ONLY };

struct keyed_member {
	uint64_t key;
	struct member member;
	uint32_t line;
	bool has_body;
	uint8_t standing;
};

struct keying {
	const struct function_list *list;
	struct keyed_member *keyed;
};

static const struct function *function_of(const struct function_list *list, struct member member)
{
	return index_function(function_list_index(list, member), member.function);
}

static uint64_t key_of(const struct function_list *list, struct member member, struct text *scratch)
{
	const struct index *index = function_list_index(list, member);
	// An address is no name: in another binary it is other code.
	if (index_function(index, member.function)->flags & FUNCTION_UNNAMED)
		return hash_u64(map_key(member.subject, member.function));
	return (list->filter->rollup ? identity_of_definition : identity_of_function)(
	        &list->selection->identities, index, member.function, scratch);
}

static void key_task(void *context, size_t task, unsigned worker)
{
	(void)worker;
	const struct keying *keying = context;
	const struct function_list *list = keying->list;
	SCOPED(text_free) struct text scratch = { 0 };
	for (size_t i = task * ROWS_PER_TASK;
	     i < LESSER((task + 1) * ROWS_PER_TASK, list->members.count); i++) {
		struct member member = list->members.items[i];
		const struct function *function =
		        index_function(function_list_index(list, member), member.function);
		keying->keyed[i] =
		        (struct keyed_member){ key_of(list, member, &scratch), member,
			                       function->line, function->bodies.count != 0 };
	}
}

static int compare_keyed(const void *left, const void *right)
{
	const struct keyed_member *one = left, *other = right;
	if (one->key != other->key)
		return COMPARE(one->key, other->key);
	if (one->standing != other->standing)
		return COMPARE(one->standing, other->standing);
	if (one->has_body != other->has_body)
		return COMPARE(other->has_body, one->has_body);
	return COMPARE(map_key(one->member.subject, one->member.function),
	               map_key(other->member.subject, other->member.function));
}

// The row in `definitions` of the innermost function around the member's line, or NONE.
static uint32_t definition_of(const struct index *index, const struct function *function)
{
	uint32_t found = NONE;
	for (uint32_t row = 0; row < index_definition_count(index); row++) {
		const struct definition *definition = index_definition(index, row);
		if (definition->source == function->file &&
		    definition->kind <= DEFINITION_CLOSURE &&
		    definition->first_line <= function->line &&
		    function->line <= definition->last_line &&
		    (found == NONE ||
		     definition->first_line > index_definition(index, found)->first_line))
			found = row;
	}
	return found;
}

// Whether they were compiled from one text, and from different definitions in it.
static bool are_alternatives(const struct function_list *list, struct member one,
                             struct member other)
{
	const struct index *indexes[] = { function_list_index(list, one),
		                          function_list_index(list, other) };
	const struct function *functions[] = { index_function(indexes[0], one.function),
		                               index_function(indexes[1], other.function) };
	const struct source_facts *sources[2];
	for (size_t i = 0; i < 2; i++) {
		if (functions[i]->file >= index_source_count(indexes[i]))
			return false;
		sources[i] = index_source(indexes[i], functions[i]->file);
	}
	if (!source_was_read(sources[0]) || !source_was_read(sources[1]) ||
	    sources[0]->content_hash != sources[1]->content_hash)
		return false;
	uint32_t rows[] = { definition_of(indexes[0], functions[0]),
		            definition_of(indexes[1], functions[1]) };
	return rows[0] != NONE && rows[1] != NONE &&
	       index_definition(indexes[0], rows[0])->first_line !=
	               index_definition(indexes[1], rows[1])->first_line;
}

// Namesakes on different lines are one function that moved between builds, unless one build has
// both, or they are on two sides of an #ifdef.
static bool lines_tell_apart(const struct function_list *list, const struct keyed_member *namesakes,
                             size_t count)
{
	const struct keyed_member *elsewhere = NULL;
	for (size_t i = 0; i < count; i++) {
		if (!namesakes[i].line)
			return false;
		if (namesakes[i].line != namesakes->line)
			elsewhere = &namesakes[i];
	}
	if (!elsewhere)
		return false;
	if (are_alternatives(list, namesakes->member, elsewhere->member))
		return true;
	SCOPED(free_pointer)
	uint32_t *lines = xcalloc(list->selection->subjects.count, sizeof *lines);
	for (size_t i = 0; i < count; i++) {
		uint32_t *line = &lines[namesakes[i].member.subject];
		if (*line && *line != namesakes[i].line)
			return true;
		*line = namesakes[i].line;
	}
	return false;
}

static void part_namesakes(const struct function_list *list, struct keyed_member *keyed,
                           size_t count)
{
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && keyed[end].key == keyed[first].key)
			end++;
		if (!lines_tell_apart(list, keyed + first, end - first))
			continue;
		for (size_t i = first; i < end; i++)
			keyed[i].key = hash_combine(keyed[i].key, keyed[i].line);
		qsort(keyed + first, end - first, sizeof *keyed, compare_keyed);
	}
}

static uint64_t hash_brief_name(const struct function_list *list, struct member member,
                                bool *is_closure)
{
	SCOPED(text_free) struct text name = { 0 };
	SCOPED(text_free) struct text brief = { 0 };
	index_add_function_name(function_list_index(list, member), member.function, &name);
	name_add_brief(&brief, text_string(&name));
	*is_closure = ends_with(text_string(&brief), "{{closure}}");
	return hash_string(text_string(&brief));
}

// A crate without debug info, such as a doctest, compiles the generic and inline functions that it
// uses. Their names are all that leads to their rows, and do not tell one instance from another.
static void adopt_strays(const struct function_list *list, struct keyed_member *keyed, size_t count)
{
	SCOPED(map_free) struct map homes = { 0 }; // rows of `keyed`, by name
	bool any = false, is_closure;
	for (size_t i = 0; i < count; i++) {
		const struct index *index = function_list_index(list, keyed[i].member);
		const struct function *function = index_function(index, keyed[i].member.function);
		if (function->file || (function->flags & (FUNCTION_TOOLCHAIN | FUNCTION_TEST)) ||
		    !symbol_is_rust(index_string(index, function->symbol)))
			continue;
		keyed[i].standing = STANDING_NAME_ONLY;
		any = true;
	}
	for (size_t i = 0; any && i < count; i++) {
		const struct function *function = function_of(list, keyed[i].member);
		if (function->file && !(function->flags & FUNCTION_TOOLCHAIN))
			map_intern(&homes, hash_brief_name(list, keyed[i].member, &is_closure),
			           (uint32_t)i);
	}
	for (size_t i = 0; homes.count && i < count; i++) {
		uint32_t home = keyed[i].standing == STANDING_NAME_ONLY
		                        ? map_get(&homes, hash_brief_name(list, keyed[i].member,
		                                                          &is_closure))
		                        : NONE;
		if (home == NONE || is_closure)
			continue;
		keyed[i].key = keyed[home].key;
		keyed[i].line = keyed[home].line;
	}
}

static uint64_t hash_name(const struct function_list *list, struct member member)
{
	SCOPED(text_free) struct text name = { 0 };
	index_add_function_name(function_list_index(list, member), member.function, &name);
	return hash_string(text_string(&name));
}

// A build without debug info has only names. If most of those have a place in the other binaries,
// it was built from their source.
static void adopt_placeless(const struct function_list *list, struct keyed_member *keyed,
                            size_t count)
{
	enum { SEVERAL = NONE - 1 };
	SCOPED(vec_free) vec_u32 placeless = { 0 }, found = { 0 };
	for (uint32_t i = 0; i < count; i++)
		if (list->selection->subjects.items[keyed[i].member.subject].debug_level ==
		            DEBUG_SYMBOLS &&
		    keyed[i].standing == STANDING_RECORDED &&
		    !(function_of(list, keyed[i].member)->flags &
		      (FUNCTION_TOOLCHAIN | FUNCTION_UNNAMED)))
			VEC_PUSH(&placeless, i);
	SCOPED(map_free) struct map homes = { 0 }; // rows of `keyed`, by name
	for (uint32_t i = 0; placeless.count && i < count; i++) {
		if (!function_of(list, keyed[i].member)->line)
			continue;
		uint64_t name = hash_name(list, keyed[i].member);
		uint32_t home = map_intern(&homes, name, i);
		if (home != SEVERAL && keyed[home].key != keyed[i].key)
			map_put(&homes, name, SEVERAL);
	}
	if (!homes.count)
		return;
	SCOPED(free_pointer) int *votes = xcalloc(list->selection->subjects.count, sizeof *votes);
	VEC_EACH (row, &placeless) {
		VEC_PUSH(&found, map_get(&homes, hash_name(list, keyed[*row].member)));
		votes[keyed[*row].member.subject] += VEC_LAST(&found) == NONE ? -1 : 1;
	}
	for (size_t i = 0; i < placeless.count; i++) {
		struct keyed_member *own = &keyed[placeless.items[i]];
		if (found.items[i] < SEVERAL && votes[own->member.subject] > 0)
			*own = (struct keyed_member){ keyed[found.items[i]].key, own->member,
				                      keyed[found.items[i]].line,
				                      .standing = STANDING_NAME_ONLY };
	}
}

static uint64_t definition_key(const struct function_list *list, struct member member)
{
	SCOPED(text_free) struct text scratch = { 0 };
	return identity_of_definition(&list->selection->identities,
	                              function_list_index(list, member), member.function, &scratch);
}

// What one binary knows only from the source, another may have under its compiler's name.
static void adopt_unrecorded(const struct function_list *list, struct keyed_member *keyed,
                             size_t count)
{
	SCOPED(vec_free) vec_u32 unrecorded = { 0 };
	for (uint32_t i = 0; i < count; i++)
		if (function_of(list, keyed[i].member)->flags & FUNCTION_FROM_SOURCE)
			VEC_PUSH(&unrecorded, i);
	SCOPED(map_free) struct map homes = { 0 }; // rows of `keyed`, by definition
	for (uint32_t i = 0; unrecorded.count && i < count; i++)
		if (!(function_of(list, keyed[i].member)->flags &
		      (FUNCTION_FROM_SOURCE | FUNCTION_FOREIGN)))
			map_intern(&homes, definition_key(list, keyed[i].member), i);
	VEC_EACH (row, &unrecorded) {
		keyed[*row].key =
		        keyed[map_intern(&homes, definition_key(list, keyed[*row].member), *row)]
		                .key;
		keyed[*row].standing = STANDING_FROM_SOURCE;
	}
}

static uint64_t built_at(const struct function_list *list, struct member member)
{
	const struct index *index = function_list_index(list, member);
	return index_source_count(index) ? index_source(index, 0)->built_ns : 0;
}

// A row is shown at the place of its first member, and an edit may have moved that.
static bool has_newer_place(const struct function_list *list, const struct keyed_member *other,
                            struct member first)
{
	return other->standing == STANDING_RECORDED && other->line &&
	       other->line != function_of(list, first)->line &&
	       built_at(list, other->member) > built_at(list, first);
}

void function_list_join(struct function_list *list)
{
	uint32_t count = (uint32_t)list->members.count;
	VEC_RESERVE(&list->functions, count);
	if (list->selection->subjects.count == 1 && !list->filter->rollup) {
		for (uint32_t i = 0; i < count; i++)
			VEC_PUSH(&list->functions, (struct listed_function){ .members = { i, 1 } });
		return;
	}
	SCOPED(free_pointer) struct keyed_member *keyed = xcalloc(count, sizeof *keyed);
	workers_run(count / ROWS_PER_TASK + 1, key_task, &(struct keying){ list, keyed });
	adopt_unrecorded(list, keyed, count);
	adopt_strays(list, keyed, count);
	adopt_placeless(list, keyed, count);
	qsort(keyed, count, sizeof *keyed, compare_keyed);
	part_namesakes(list, keyed, count);
	for (uint32_t i = 0; i < count; i++) {
		list->members.items[i] = keyed[i].member;
		if (!i || keyed[i].key != keyed[i - 1].key)
			VEC_PUSH(&list->functions, (struct listed_function){ .members = { i, 0 } });
		struct span *members = &VEC_LAST(&list->functions).members;
		members->count++;
		struct member *first = &list->members.items[members->first];
		if (has_newer_place(list, &keyed[i], *first)) {
			list->members.items[i] = *first;
			*first = keyed[i].member;
		}
	}
}
