#include "query/analysis/coverage/hits.h"

#include "db/base/map.h"
#include "db/base/search.h"
#include "db/io/path.h"
#include "query/analysis/coverage/checkout_paths.h"

#include <unistd.h>

const char *project_path(const struct line_list *lines, const char *directory, const char *path)
{
	const char *below = path_below(path, directory);
	if (!below)
		below = path_below(path, "/proc/self/cwd"); // Bazel compiles in this
	if (below)
		return below;
	const struct listed_file *file = line_list_file(lines, path);
	return file && access(path, F_OK) ? file->relative : path;
}

struct gathering {
	const struct counted *counted;
	enum undecided undecided;
	struct hits *hits;
	char *directory;
	struct map files;
	struct checkout_paths checkout;
};

static const char *exported_path(struct gathering *gathering, const char *path)
{
	const struct counted *counted = gathering->counted;
	const char *found = path_past_label(path)
	                            ? checkout_paths_find(&gathering->checkout, counted, path)
	                            : NULL;
	return found ? found : project_path(&counted->all_lines, gathering->directory, path);
}

static struct file_hits *file_for(struct gathering *gathering, const char *path)
{
	struct hits *hits = gathering->hits;
	uint32_t fresh = (uint32_t)hits->files.count;
	uint32_t file = map_intern(&gathering->files, hash_string(path), fresh);
	if (file == fresh)
		VEC_PUSH(&hits->files, (struct file_hits){ arena_string(
		                               &hits->arena, exported_path(gathering, path)) });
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
	VEC_EACH (line, &file->lines)
		rate_add(&file->line_rate, line->hit);
}

static bool is_undecided(struct verdict verdict)
{
	return verdict.status == STATUS_MAYBE_RAN || verdict.status == STATUS_UNOBSERVED;
}

static bool is_hit(struct verdict verdict, enum undecided undecided)
{
	return is_undecided(verdict) ? undecided == UNDECIDED_HIT : verdict.status == STATUS_RAN;
}

static void gather_functions(struct gathering *gathering)
{
	const struct function_list *list = &gathering->counted->functions;
	struct hits *hits = gathering->hits;
	SCOPED(function_text_free) struct function_text text = { 0 };
	VEC_EACH (row, &list->functions) {
		if (is_undecided(row->verdict) && gathering->undecided == UNDECIDED_OMIT) {
			hits->undecided_functions++;
			continue;
		}
		function_describe_for_lines(list, row, &text);
		if (!text.path || !text.function->line) {
			hits->unplaced++;
			continue;
		}
		hits->undecided_functions += is_undecided(row->verdict);
		struct file_hits *file = file_for(gathering, text.path);
		uint32_t last_line = function_last_line(&gathering->counted->all_lines, list, row);
		VEC_PUSH(&file->functions,
		         (struct function_hits){
		                 index_string(text.index, text.function->symbol),
		                 text.function->line, GREATER(last_line, text.function->line),
		                 is_hit(row->verdict, gathering->undecided) ? GREATER(row->calls, 1)
		                                                            : 0 });
	}
}

static void gather_lines(struct gathering *gathering, const struct listed_file *listed)
{
	bool omits = gathering->undecided == UNDECIDED_OMIT;
	struct file_hits *file = NULL;
	VEC_EACH (line, &listed->lines) {
		// Samples and logs decide a few lines that are no fair sample of the rest.
		if (omits && !line->measured) {
			gathering->hits->unmeasured_lines++;
			continue;
		}
		gathering->hits->undecided_lines += is_undecided(line->verdict);
		if (omits && is_undecided(line->verdict))
			continue;
		file = file ? file : file_for(gathering, listed->path);
		VEC_PUSH(&file->lines,
		         (struct line_hit){ line->line,
		                            is_hit(line->verdict, gathering->undecided) });
	}
}

void hits_gather(const struct counted *counted, enum undecided undecided, struct hits *hits)
{
	struct gathering gathering = { counted, undecided, hits, path_absolute(".") };
	gather_functions(&gathering);
	VEC_EACH (file, &counted_lines(counted)->files)
		gather_lines(&gathering, file);
	free(gathering.directory);
	map_free(&gathering.files);
	checkout_paths_free(&gathering.checkout);
	VEC_SORT(&hits->files, compare_files);
	VEC_EACH (file, &hits->files)
		finish_file(file, &hits->arena);
}

// Sets the end of the functions that start on one line. False if no end agrees with the lines.
static bool fit_extent(const struct file_hits *file, struct function_hits *first,
                       struct function_hits *end)
{
	uint32_t last_line = 0;
	bool was_called = false;
	for (const struct function_hits *function = first; function < end; function++) {
		last_line = GREATER(last_line, function->last_line);
		was_called |= function->count != 0;
	}
	const struct line_hit *lines = file->lines.items, *lines_end = lines + file->lines.count;
	const struct line_hit *line =
	        lines + rows_below(lines, (uint32_t)file->lines.count, sizeof *lines, first->line);
	if (line == lines_end || line->line != first->line)
		return false;
	while (line < lines_end && line->line <= last_line && !line->hit)
		line++;
	bool holds_hit = line < lines_end && line->line <= last_line;
	if (holds_hit && !was_called)
		last_line = line->line - 1;
	for (struct function_hits *function = first; function < end; function++)
		function->last_line = last_line;
	return was_called ? holds_hit : last_line >= first->line;
}

// Returns how many functions it left out.
static size_t fit_extents(struct file_hits *file)
{
	struct function_hits *functions = file->functions.items;
	size_t count = file->functions.count;
	file->functions.count = 0;
	file->function_rate = (struct hit_rate){ 0 };
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && functions[end].line == functions[first].line)
			end++;
		if (!fit_extent(file, functions + first, functions + end))
			continue;
		for (size_t i = first; i < end; i++) {
			rate_add(&file->function_rate, functions[i].count);
			functions[file->functions.count++] = functions[i];
		}
	}
	return count - file->functions.count;
}

void hits_fit_extents(struct hits *hits)
{
	VEC_EACH (file, &hits->files)
		if (file->lines.count)
			hits->unfit += fit_extents(file);
}

void hits_free(struct hits *hits)
{
	VEC_EACH (file, &hits->files) {
		vec_free(&file->functions);
		vec_free(&file->lines);
	}
	vec_free(&hits->files);
	arena_free(&hits->arena);
}

double share_hit(const struct shares *shares, enum undecided undecided)
{
	struct hit_rate rate = { 0 };
	for (unsigned status = 0; status < STATUS_COUNT; status++) {
		struct verdict verdict = { (uint8_t)status };
		rate.found += is_undecided(verdict) && undecided == UNDECIDED_OMIT
		                      ? 0
		                      : shares->of[status];
		rate.hit += is_hit(verdict, undecided) ? shares->of[status] : 0;
	}
	return rate.found ? 100.0 * (double)rate.hit / (double)rate.found : 100;
}
