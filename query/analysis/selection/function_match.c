#include "query/analysis/selection/function_match.h"

#include "db/io/path.h"
#include "db/names/go_name.h"
#include "db/names/symbol_name.h"
#include "db/system/workers.h"
#include "db/tables/index_search.h"
#include "query/analysis/selection/filter.h"

enum { FUNCTIONS_PER_TASK = 1024 };

static void match_id(const struct index *index, const char *digits, vec_u32 *functions)
{
	uint64_t id;
	uint32_t body = parse_decimal(digits, &id) && id <= UINT32_MAX
	                        ? index_body_of_id(index, (uint32_t)id)
	                        : NONE;
	if (body == NONE)
		return;
	struct span folded = index_folded_bodies(index, body);
	for (uint32_t i = 0; i < folded.count; i++)
		VEC_PUSH(functions, index_body(index, folded.first + i)->function);
}

// People space parameter lists as they like, and leave out ABI tags.
static void add_squeezed(struct text *out, const char *name)
{
	text_reserve(out, 0);
	for (; *name; name++) {
		if (starts_with(name, "[abi:") && strchr(name, ']'))
			name = strchr(name, ']');
		else if (*name != ' ')
			text_add_char(out, *name);
	}
}

// Whether `wanted`, already squeezed, is `name` less some of its leading scopes.
static bool is_scoped_tail(const char *name, const char *wanted)
{
	SCOPED(text_free) struct text squeezed = { 0 };
	add_squeezed(&squeezed, name);
	if (!ends_with(squeezed.data, wanted))
		return false;
	size_t before = squeezed.length - strlen(wanted);
	return !before || strchr(name_is_go(name) ? "./" : ":", squeezed.data[before - 1]);
}

// Rust's "<a::Type as b::Trait>::f" and "<a::Type>::f" are also "a::Type::f".
static void add_without_impl(struct text *out, const char *name)
{
	const char *close = strrchr(name, '>');
	const char *trait = strstr(name, " as ");
	if (*name != '<' || !close)
		return;
	text_add_bytes(out, name + 1,
	               (size_t)((trait && trait < close ? trait : close) - name - 1));
	text_add(out, close + 1);
}

static bool name_matches(const char *name, const char *wanted)
{
	SCOPED(text_free) struct text bare = { 0 };
	SCOPED(text_free) struct text plain = { 0 };
	SCOPED(text_free) struct text method = { 0 };
	name_add_bare(&bare, name);
	name_add_without_arguments(&plain, text_string(&bare));
	if (name_is_go(name))
		go_name_add_plain(&method, name);
	else
		add_without_impl(&method, plain.data);
	const char *found = strstr(name, text_string(&bare));
	const char *after_return_type = found ? found : name;
	SCOPED(free_string) char *unqualified = xstrdup(after_return_type);
	if (strrchr(unqualified, ')'))
		strrchr(unqualified, ')')[1] = 0;
	const char *const spellings[] = { name,        after_return_type,
		                          unqualified, text_string(&bare),
		                          plain.data,  text_string(&method) };
	for (size_t i = 0; i < COUNT_OF(spellings); i++)
		if (is_scoped_tail(spellings[i], wanted))
			return true;
	return false;
}

// A quick test that spares most namesakes the others, which take a long name apart.
static bool has_scopes(const char *name, const char *pattern)
{
	for (size_t length; pattern[length = strcspn(pattern, ":<([ ")] == ':';
	     pattern += length + 1)
		if (!memmem(name, strlen(name), pattern, length))
			return false;
	return true;
}

static void match_name(const struct index *index, const char *pattern, vec_u32 *functions)
{
	SCOPED(vec_free) vec_u32 candidates = { 0 };
	SCOPED(text_free) struct text wanted = { 0 };
	SCOPED(text_free) struct text name = { 0 };
	index_functions_hashed(index, name_short_hash(pattern), &candidates);
	add_squeezed(&wanted, pattern);
	VEC_EACH (candidate, &candidates) {
		text_truncate(&name, 0);
		index_add_function_name(index, *candidate, &name);
		if (wanted.length && has_scopes(text_string(&name), pattern) &&
		    name_matches(text_string(&name), wanted.data))
			VEC_PUSH(functions, *candidate);
	}
}

// Whether the source shows that the function's definition ends above `line`.
static bool ends_above(const struct index *index, const struct function *function, uint64_t line)
{
	const struct definition *innermost = NULL;
	for (uint32_t row = 0; row < index_definition_count(index); row++) {
		const struct definition *next = index_definition(index, row);
		if (next->source == function->file && next->kind <= DEFINITION_CLOSURE &&
		    next->first_line <= function->line && next->last_line >= function->line &&
		    (!innermost || next->first_line > innermost->first_line))
			innermost = next;
	}
	return innermost && innermost->last_line < line;
}

// Appends the functions of `file` that are declared on the last line up to `last` that has any.
static uint32_t add_nearest(const struct index *index, uint32_t file, uint64_t last,
                            vec_u32 *functions)
{
	size_t first = functions->count;
	uint32_t nearest = 0;
	for (uint32_t row = 0; row < index_function_count(index); row++) {
		const struct function *function = index_function(index, row);
		if (function->file != file || !function->line || function->line > last ||
		    function->line < nearest)
			continue;
		if (function->line > nearest)
			functions->count = first;
		nearest = function->line;
		VEC_PUSH(functions, row);
	}
	return nearest;
}

// The nearest above may be a lambda that has ended, inside the function that holds the line.
static enum match_quality match_line(const struct index *index, uint32_t file, uint64_t line,
                                     vec_u32 *functions)
{
	enum { MOST_STEPS_BACK = 64 };
	uint64_t last = line;
	for (unsigned step = 0; step < MOST_STEPS_BACK; step++) {
		uint32_t nearest = add_nearest(index, file, last, functions);
		if (!nearest)
			break;
		if (nearest == line)
			return MATCH_ON_LINE;
		if (!ends_above(index, index_function(index, functions->items[0]), line))
			return MATCH_AROUND_LINE;
		functions->count = 0;
		last = nearest - 1;
	}
	add_nearest(index, file, line, functions);
	return MATCH_LOOSE;
}

uint32_t line_of_pattern(const char *pattern)
{
	const char *colon = strrchr(pattern, ':');
	uint64_t line;
	return colon && !starts_with(pattern, "id:") && parse_decimal(colon + 1, &line)
	               ? (uint32_t)LESSER(line, INT32_MAX)
	               : 0;
}

// FILE may be the tail of several paths, and then only the best of their matches count.
static enum match_quality match_place(const struct index *index, const char *pattern,
                                      vec_u32 *functions)
{
	const char *colon = strrchr(pattern, ':');
	uint32_t line = line_of_pattern(pattern);
	enum match_quality best = MATCH_LOOSE;
	if (!line)
		return best;
	SCOPED(free_string) char *given = xformat("%.*s", (int)(colon - pattern), pattern);
	SCOPED(text_free) struct text path = { 0 };
	path_add_normalised(&path, NULL, given);
	SCOPED(vec_free) vec_u32 found = { 0 };
	for (uint32_t file = 1; file < index_file_count(index); file++) {
		if (!glob_matches_path(path.data, index_file_path(index, file)))
			continue;
		found.count = 0;
		enum match_quality quality = match_line(index, file, line, &found);
		if (!strcmp(path.data, index_string(index, index_file(index, file)->relative)))
			quality |= MATCH_WHOLE_PATH;
		if (!found.count || quality < best)
			continue;
		if (quality > best)
			functions->count = 0;
		best = quality;
		VEC_APPEND(functions, found.items, found.count);
	}
	return best;
}

struct glob_search {
	const struct index *index;
	const char *glob;
	bool *matches;
};

static void glob_task(void *context, size_t task, unsigned worker)
{
	(void)worker;
	const struct glob_search *search = context;
	const struct index *index = search->index;
	SCOPED(text_free) struct text name = { 0 };
	size_t end = LESSER((task + 1) * FUNCTIONS_PER_TASK, index_function_count(index));
	for (uint32_t row = (uint32_t)(task * FUNCTIONS_PER_TASK); row < end; row++) {
		text_truncate(&name, 0);
		index_add_function_name(index, row, &name);
		search->matches[row] = glob_matches_function(
		        search->glob, text_string(&name),
		        index_string(index, index_function(index, row)->symbol));
	}
}

static void match_glob(const struct index *index, const char *glob, vec_u32 *functions)
{
	uint32_t count = index_function_count(index);
	SCOPED(free_pointer) bool *matches = xcalloc(count, sizeof *matches);
	workers_run(count / FUNCTIONS_PER_TASK + 1, glob_task,
	            &(struct glob_search){ index, glob, matches });
	for (uint32_t row = 0; row < count; row++)
		if (matches[row])
			VEC_PUSH(functions, row);
}

enum match_quality functions_matching(const struct index *index, const char *pattern,
                                      vec_u32 *functions)
{
	functions->count = 0;
	if (starts_with(pattern, "id:") && pattern[strlen("id:")] != ':')
		match_id(index, pattern + strlen("id:"), functions);
	if (!functions->count)
		index_functions_with_symbol(index, pattern, functions);
	if (!functions->count)
		match_name(index, pattern, functions);
	enum match_quality quality = MATCH_LOOSE;
	if (!functions->count)
		quality = match_place(index, pattern, functions);
	if (!functions->count && strpbrk(pattern, "*?["))
		match_glob(index, pattern, functions);
	vec_u32_sort_unique(functions);
	return quality;
}
