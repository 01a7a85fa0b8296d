#include "query/analysis/lists/coverage.h"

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

static struct error *group_by_binary(const struct function_list *list, struct coverage *coverage)
{
	const struct selection *selection = list->selection;
	VEC_EACH (subject, &selection->subjects) {
		struct selection alone = selection_of_subject(selection, subject);
		SCOPED(function_list_free) struct function_list own = { 0 };
		bool several = selection->subjects.count > 1;
		if (several)
			TRY(function_list_build(&alone, list->filter, &own));
		VEC_PUSH(
		        &coverage->groups,
		        (struct coverage_group){ binary_label(selection, subject, &coverage->arena),
		                                 tally_of(several ? &own : list) });
	}
	return NULL;
}

// The length of the directory part of `path`, which is "/" at the top and "" in a bare name.
static size_t directory_length(const char *path)
{
	size_t with_slash = (size_t)(path_name(path) - path);
	return with_slash > 1 ? with_slash - 1 : with_slash;
}

static void group_by_path(const struct function_list *list, enum grouping grouping,
                          struct coverage *coverage)
{
	SCOPED(map_free) struct map groups = { 0 };
	SCOPED(function_text_free) struct function_text text = { 0 };
	VEC_EACH (row, &list->functions) {
		function_list_describe(list, row, false, &text);
		const char *path = text.path ? text.path : "";
		size_t length = grouping == BY_FILE ? strlen(path) : directory_length(path);
		if (text.path && !length) {
			path = ".";
			length = 1;
		}
		uint32_t fresh = (uint32_t)coverage->groups.count;
		uint32_t group = map_intern(&groups, hash_bytes(path, length), fresh);
		if (group == fresh) {
			char *name =
			        length ? arena_substring(&coverage->arena, path, length) : NULL;
			VEC_PUSH(&coverage->groups, (struct coverage_group){ name });
		}
		tally_add(&coverage->groups.items[group].tally, row);
	}
}

static int compare_groups(const void *left, const void *right)
{
	const struct coverage_group *one = left, *other = right;
	if (!one->name || !other->name)
		return COMPARE(!one->name, !other->name);
	return strcmp(one->name, other->name);
}

struct error *coverage_group(const struct function_list *list, enum grouping grouping,
                             struct coverage *coverage)
{
	if (grouping == BY_TOTAL)
		VEC_PUSH(&coverage->groups, (struct coverage_group){ "total", tally_of(list) });
	else if (grouping == BY_BINARY)
		TRY(group_by_binary(list, coverage));
	else
		group_by_path(list, grouping, coverage);
	VEC_SORT(&coverage->groups, compare_groups);
	return NULL;
}

void coverage_free(struct coverage *coverage)
{
	vec_free(&coverage->groups);
	arena_free(&coverage->arena);
}
