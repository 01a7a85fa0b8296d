#include "query/analysis/coverage/coverage.h"

#include "db/base/map.h"
#include "db/io/path.h"

uint64_t shares_sum(const struct shares *shares)
{
	uint64_t sum = 0;
	for (unsigned status = 0; status < STATUS_COUNT; status++)
		sum += shares->of[status];
	return sum;
}

double shares_percent(const struct shares *shares)
{
	return 100.0 * (double)shares->of[STATUS_RAN] / (double)shares_sum(shares);
}

static void tally_add(struct tally *tally, const struct listed_function *row)
{
	tally->functions.of[row->verdict.status]++;
	tally->bytes.of[row->verdict.status] += row->size;
}

struct tally tally_of(const struct function_list *list)
{
	struct tally tally = { 0 };
	VEC_EACH (row, &list->functions)
		tally_add(&tally, row);
	return tally;
}

struct error *counted_build(const struct selection *selection, const struct filter *filter,
                            const struct patch *patch, enum counted_depth depth,
                            struct counted *counted)
{
	*counted = (struct counted){ .patch = patch, .has_lines = depth >= COUNTED_LINES };
	TRY((depth == COUNTED_REACH ? function_list_build_with_reach
	                            : function_list_build)(selection, filter, &counted->functions));
	if (counted->has_lines)
		line_list_build_for(&counted->functions, patch, &counted->all_lines);
	if (!patch)
		return NULL;
	changed_lines(&counted->all_lines, patch, &counted->changed_lines);
	changed_sources_find(selection, filter, patch, &counted->changed_lines, &counted->sources);
	return NULL;
}

void counted_free(struct counted *counted)
{
	changed_sources_free(&counted->sources);
	line_list_free(&counted->changed_lines);
	line_list_free(&counted->all_lines);
	function_list_free(&counted->functions);
}

void counted_narrow(struct counted *counted)
{
	if (counted->patch)
		keep_changed_functions(&counted->functions, &counted->changed_lines);
}

static void tally_add_lines(struct tally *tally, const struct listed_file *file)
{
	VEC_EACH (line, &file->lines) {
		tally->lines.of[line->verdict.status]++;
		tally->lines_measured |= line->measured;
	}
}

struct tally counted_tally(const struct counted *counted)
{
	struct tally tally = tally_of(&counted->functions);
	VEC_EACH (file, &counted_lines(counted)->files)
		tally_add_lines(&tally, file);
	return tally;
}

// The file name, or what more it takes to tell the binary from the other selected ones.
static const char *binary_label(const struct selection *selection, const struct subject *subject,
                                struct arena *arena)
{
	const char *name = binary_name(subject->entry), *path = binary_path(subject->entry);
	bool name_shared = false, path_shared = false;
	VEC_EACH (other, &selection->subjects) {
		name_shared |= other != subject && !strcmp(binary_name(other->entry), name);
		path_shared |= other != subject && !strcmp(binary_path(other->entry), path);
	}
	if (!path_shared)
		return name_shared ? path : name;
	char digits[SHA256_HEX_SIZE];
	hex_encode(subject->entry->sha256.bytes, SHA256_SIZE, digits);
	return arena_format(arena, "%s (%.12s)", path, digits);
}

static struct error *group_by_binary(const struct counted *counted, struct coverage *coverage)
{
	const struct selection *selection = counted->functions.selection;
	VEC_EACH (subject, &selection->subjects) {
		struct selection alone = selection_of_subject(selection, subject);
		SCOPED(counted_free) struct counted own = { 0 };
		bool several = selection->subjects.count > 1;
		if (several) {
			TRY(counted_build(&alone, counted->functions.filter, counted->patch,
			                  counted->has_lines ? COUNTED_LINES : COUNTED_FUNCTIONS,
			                  &own));
			counted_narrow(&own);
		}
		VEC_PUSH(
		        &coverage->groups,
		        (struct coverage_group){ binary_label(selection, subject, &coverage->arena),
		                                 counted_tally(several ? &own : counted) });
	}
	return NULL;
}

// The length of the directory part of `path`, which is "/" at the top and "" in a bare name.
static size_t directory_length(const char *path)
{
	size_t with_slash = (size_t)(path_name(path) - path);
	return with_slash > 1 ? with_slash - 1 : with_slash;
}

// `path` is NULL if it is unknown.
static struct tally *tally_for(struct coverage *coverage, struct map *groups,
                               enum grouping grouping, const char *path)
{
	const char *name = path ? path : "";
	size_t length = grouping == BY_FILE ? strlen(name) : directory_length(name);
	if (path && !length) {
		name = ".";
		length = 1;
	}
	uint32_t fresh = (uint32_t)coverage->groups.count;
	uint32_t group = map_intern(groups, hash_bytes(name, length), fresh);
	if (group == fresh)
		VEC_PUSH(&coverage->groups,
		         (struct coverage_group){
		                 length ? arena_substring(&coverage->arena, name, length) : NULL });
	return &coverage->groups.items[group].tally;
}

static void group_by_path(const struct counted *counted, enum grouping grouping,
                          struct coverage *coverage)
{
	SCOPED(map_free) struct map groups = { 0 };
	SCOPED(function_text_free) struct function_text text = { 0 };
	VEC_EACH (row, &counted->functions.functions) {
		function_describe_for_lines(&counted->functions, row, &text);
		tally_add(tally_for(coverage, &groups, grouping, text.path), row);
	}
	VEC_EACH (file, &counted_lines(counted)->files)
		tally_add_lines(tally_for(coverage, &groups, grouping, file->path), file);
}

static int compare_groups(const void *left, const void *right)
{
	const struct coverage_group *one = left, *other = right;
	if (!one->name || !other->name)
		return COMPARE(!one->name, !other->name);
	return strcmp(one->name, other->name);
}

struct error *coverage_group(const struct counted *counted, enum grouping grouping,
                             struct coverage *coverage)
{
	if (grouping == BY_TOTAL)
		VEC_PUSH(&coverage->groups,
		         (struct coverage_group){ "total", counted_tally(counted) });
	else if (grouping == BY_BINARY)
		TRY(group_by_binary(counted, coverage));
	else
		group_by_path(counted, grouping, coverage);
	VEC_SORT(&coverage->groups, compare_groups);
	return NULL;
}

void coverage_free(struct coverage *coverage)
{
	vec_free(&coverage->groups);
	arena_free(&coverage->arena);
}
