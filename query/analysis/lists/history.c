#include "query/analysis/lists/history.h"

#include "db/base/map.h"
#include "db/names/symbol_name.h"
#include "db/tables/index_search.h"
#include "query/analysis/selection/function_match.h"

typedef VEC(const struct subject *) build_list;

// Builds indexed within one second are told apart as versions are, so v9 comes before v10.
static int compare_builds(const void *left, const void *right)
{
	const struct binary_entry *one = (*(const struct subject *const *)left)->entry;
	const struct binary_entry *other = (*(const struct subject *const *)right)->entry;
	int order = COMPARE(one->indexed_at, other->indexed_at);
	for (size_t i = 0; !order && i < LESSER(one->tags.count, other->tags.count); i++)
		order = strverscmp(one->tags.items[i], other->tags.items[i]);
	if (!order)
		order = COMPARE(one->tags.count, other->tags.count);
	if (!order)
		order = strverscmp(binary_path(one), binary_path(other));
	return order ? order : memcmp(&one->sha256, &other->sha256, sizeof one->sha256);
}

static int compare_followed(const void *left, const void *right)
{
	const struct followed *one = left, *other = right;
	int order = strcmp(one->name, other->name);
	if (!order)
		order = strcmp(one->path ? one->path : "", other->path ? other->path : "");
	return order ? order : COMPARE(one->identity, other->identity);
}

static int compare_appearances(const void *left, const void *right)
{
	const struct appearance *one = left, *other = right;
	if (one->followed != other->followed)
		return COMPARE(one->followed, other->followed);
	int order = compare_builds(&one->build, &other->build);
	return order ? order : COMPARE(one->function, other->function);
}

static void follow_matches(const struct identities *identities, const struct index *index,
                           const struct filter *filter, const char *pattern, struct map *seen,
                           struct history *history)
{
	SCOPED(vec_free) vec_u32 matches = { 0 };
	SCOPED(text_free) struct text scratch = { 0 };
	SCOPED(text_free) struct text name = { 0 };
	functions_matching(index, pattern, &matches);
	VEC_EACH (match, &matches) {
		uint64_t identity = identity_of_function(identities, index, *match, &scratch);
		if (map_get(seen, identity) != NONE)
			continue;
		const struct function *function = index_function(index, *match);
		const char *symbol = index_string(index, function->symbol);
		const char *path =
		        filter_map_path(filter, index_file_path(index, function->file), &scratch);
		text_truncate(&name, 0);
		index_add_function_name(index, *match, &name);
		if (!filter_passes(filter, text_string(&name), symbol, path))
			continue;
		map_put(seen, identity, 0);
		VEC_PUSH(&history->functions,
		         (struct followed){ identity,
		                            arena_string(&history->arena, text_string(&name)),
		                            path ? arena_string(&history->arena, path) : NULL,
		                            name_short_hash(text_string(&name)) });
	}
}

// Maps each function of `index` that is followed to its row of `history.functions`.
static void find_followed(const struct history *history, const struct identities *identities,
                          const struct index *index, struct map *found)
{
	SCOPED(vec_free) vec_u32 candidates = { 0 };
	SCOPED(map_free) struct map by_identity = { 0 };
	SCOPED(map_free) struct map hashes = { 0 };
	for (uint32_t i = 0; i < history->functions.count; i++) {
		const struct followed *followed = &history->functions.items[i];
		map_put(&by_identity, followed->identity, i);
		if (map_intern(&hashes, followed->name_hash, i) == i)
			index_functions_hashed(index, followed->name_hash, &candidates);
	}
	SCOPED(text_free) struct text scratch = { 0 };
	VEC_EACH (candidate, &candidates) {
		uint32_t row = map_get(&by_identity, identity_of_function(identities, index,
		                                                          *candidate, &scratch));
		if (row != NONE)
			map_put(found, *candidate, row);
	}
}

static void add_absences(struct history *history, const struct subject *build, const bool *present)
{
	for (uint32_t i = 0; i < history->functions.count; i++)
		if (!present || !present[i])
			VEC_PUSH(&history->appearances, (struct appearance){ i, build, NONE });
	history->builds++;
}

static struct error *add_appearances(struct history *history, const struct selection *selection,
                                     const struct subject *build, const struct map *found)
{
	struct selection alone = selection_of_subject(selection, build);
	struct filter everything = { .all = true };
	SCOPED(function_list_free) struct function_list list = { 0 };
	TRY(function_list_build(&alone, &everything, &list));
	SCOPED(free_pointer) bool *present = xcalloc(history->functions.count, sizeof *present);
	VEC_EACH (row, &list.functions) {
		uint32_t function = list.members.items[row->members.first].function;
		uint32_t followed = map_get(found, function);
		if (followed == NONE)
			continue;
		present[followed] = true;
		VEC_PUSH(&history->appearances,
		         (struct appearance){ followed, build, function, *row });
	}
	add_absences(history, build, present);
	return NULL;
}

static uint64_t hash_file(const struct index *index, uint32_t file)
{
	return hash_string(index_string(index, index_file(index, file)->relative));
}

// A build that lacks a function is of interest if it has the name of one that has it, or code from
// its source file. Any other source would not do: programs share their start-up code.
static void list_traits(const struct subject *build, const struct map *found, vec_u64 *traits)
{
	VEC_PUSH(traits, hash_string(binary_name(build->entry)));
	for (uint32_t i = 0; i < index_function_count(build->index); i++)
		if (map_get(found, i) != NONE && index_function(build->index, i)->file)
			VEC_PUSH(traits,
			         hash_file(build->index, index_function(build->index, i)->file));
}

static bool has_trait(const struct subject *build, const struct map *wanted)
{
	for (uint32_t file = 0; file < index_file_count(build->index); file++)
		if (map_get(wanted, hash_file(build->index, file)) != NONE)
			return true;
	return map_get(wanted, hash_string(binary_name(build->entry))) != NONE;
}

struct error *history_build(const struct selection *selection, const struct filter *filter,
                            const char *pattern, bool every_build, struct history *history)
{
	SCOPED(vec_free) build_list builds = { 0 };
	VEC_EACH (subject, &selection->subjects)
		VEC_PUSH(&builds, subject);
	VEC_SORT(&builds, compare_builds);
	SCOPED(map_free) struct map seen = { 0 };
	for (size_t i = builds.count; i--;)
		follow_matches(&selection->identities, builds.items[i]->index, filter, pattern,
		               &seen, history);
	VEC_SORT(&history->functions, compare_followed);

	SCOPED(vec_free) build_list lacking = { 0 };
	SCOPED(vec_free) vec_u64 traits = { 0 };
	VEC_EACH (build, &builds) {
		SCOPED(map_free) struct map found = { 0 };
		find_followed(history, &selection->identities, (*build)->index, &found);
		if (!found.count) {
			VEC_PUSH(&lacking, *build);
			continue;
		}
		TRY(add_appearances(history, selection, *build, &found));
		list_traits(*build, &found, &traits);
	}

	SCOPED(map_free) struct map related = { 0 };
	VEC_EACH (trait, &traits)
		map_put(&related, *trait, 0);
	VEC_EACH (build, &lacking)
		if (every_build || has_trait(*build, &related))
			add_absences(history, *build, NULL);
	history->unrelated = builds.count - history->builds;
	VEC_SORT(&history->appearances, compare_appearances);
	return NULL;
}

void history_free(struct history *history)
{
	vec_free(&history->functions);
	vec_free(&history->appearances);
	arena_free(&history->arena);
}
