#include "query/analysis/lists/hits.h"

#include "db/base/map.h"
#include "db/io/path.h"

static struct file_hits *file_for(struct hits *hits, struct map *files, const char *path)
{
	uint32_t fresh = (uint32_t)hits->files.count;
	uint32_t file = map_intern(files, hash_string(path), fresh);
	if (file == fresh)
		VEC_PUSH(&hits->files, (struct file_hits){ arena_string(&hits->arena, path) });
	return &hits->files.items[file];
}

static int compare_functions(const void *left, const void *right)
{
	const struct function_hits *one = left, *other = right;
	if (one->line != other->line)
		return COMPARE(one->line, other->line);
	int order = strcmp(one->symbol, other->symbol);
	return order ? order : COMPARE(one->count, other->count);
}

static int compare_files(const void *left, const void *right)
{
	const char *one = ((const struct file_hits *)left)->path;
	const char *other = ((const struct file_hits *)right)->path;
	ptrdiff_t one_length = path_name(one) - one, other_length = path_name(other) - other;
	int order = memcmp(one, other, (size_t)LESSER(one_length, other_length));
	if (!order)
		order = COMPARE(one_length, other_length);
	return order ? order : strcmp(one, other);
}

// Readers key a file's functions by name, and would merge two builds' functions that share one.
static void number_repeats(struct file_hits *file, struct arena *arena)
{
	SCOPED(map_free) struct map uses = { 0 };
	VEC_EACH (function, &file->functions) {
		uint64_t key = hash_string(function->symbol);
		uint32_t use = map_intern(&uses, key, 0) + 1;
		map_put(&uses, key, use);
		if (use > 1)
			function->symbol = arena_format(arena, "%s.%u", function->symbol, use);
	}
}

static void rate_add(struct hit_rate *rate, uint64_t count)
{
	rate->found++;
	rate->hit += count != 0;
}

static void finish_file(struct file_hits *file, struct arena *arena)
{
	VEC_SORT(&file->functions, compare_functions);
	number_repeats(file, arena);
	VEC_EACH (function, &file->functions)
		rate_add(&file->function_rate, function->count);
	for (size_t next = 0; next < file->functions.count;)
		rate_add(&file->line_rate, hits_take_line(file, &next));
}

void hits_gather(const struct function_list *list, enum undecided undecided, struct hits *hits)
{
	SCOPED(map_free) struct map files = { 0 };
	SCOPED(function_text_free) struct function_text text = { 0 };
	VEC_EACH (row, &list->functions) {
		enum status status = row->verdict.status;
		bool is_undecided = status == STATUS_MAYBE_RAN || status == STATUS_UNOBSERVED;
		if (is_undecided && undecided == UNDECIDED_OMIT) {
			hits->undecided++;
			continue;
		}
		function_list_describe(list, row, false, &text);
		if (!text.path || !text.function->line) {
			hits->unplaced++;
			continue;
		}
		hits->undecided += is_undecided;
		bool hit = is_undecided ? undecided == UNDECIDED_HIT : status == STATUS_RAN;
		struct file_hits *file = file_for(hits, &files, text.path);
		VEC_PUSH(&file->functions,
		         (struct function_hits){ index_string(text.index, text.function->symbol),
		                                 text.function->line,
		                                 hit ? GREATER(row->calls, 1) : 0 });
	}
	VEC_SORT(&hits->files, compare_files);
	VEC_EACH (file, &hits->files)
		finish_file(file, &hits->arena);
}

void hits_free(struct hits *hits)
{
	VEC_EACH (file, &hits->files)
		vec_free(&file->functions);
	vec_free(&hits->files);
	arena_free(&hits->arena);
}

uint64_t hits_take_line(const struct file_hits *file, size_t *next)
{
	const struct function_hits *functions = file->functions.items;
	uint32_t line = functions[*next].line;
	uint64_t count = 0;
	while (*next < file->functions.count && functions[*next].line == line)
		count += functions[(*next)++].count;
	return count;
}
