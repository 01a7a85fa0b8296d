#include "query/analysis/profile/profile_paths.h"

// Folds nodes by function. Parents come first, but the order is otherwise that of the nodes.
static void fold_nodes(const struct profile *profile, const bool *focus, call_paths *folded)
{
	SCOPED(map_free) struct map rows = { 0 };
	SCOPED(free_pointer) uint32_t *path_of = xcalloc(profile->nodes.count + 1, sizeof *path_of);
	SCOPED(free_pointer) bool *in_focus = xcalloc(profile->nodes.count + 1, sizeof *in_focus);
	VEC_EACH (node, &profile->nodes) {
		struct call_path path = {
			.parent = node->parent == NONE ? NONE : path_of[node->parent],
			.function = profile->places.items[node->place].function,
			.kind = node->kind,
			.gap = node->gap,
		};
		uint64_t key = hash_combine(hash_u64(map_key(path.parent, path.function)),
		                            map_key(path.kind, path.gap));
		uint32_t row = map_intern(&rows, key, (uint32_t)folded->count);
		if (row == folded->count) {
			VEC_PUSH(folded, path);
			in_focus[row] = !focus || focus[path.function] ||
			                (path.parent != NONE && in_focus[path.parent]);
		}
		path_of[node - profile->nodes.items] = row;
		if (in_focus[row]) {
			folded->items[row].count += node->count;
			folded->items[row].self += node->self;
		}
	}
}

static bool is_empty(const struct call_path *path)
{
	return !path->total_count && !path->total;
}

// Leaves in `end` the number of rows that each path and those below it will take.
static void add_up(call_paths *folded)
{
	for (size_t row = folded->count; row--;) {
		struct call_path *path = &folded->items[row];
		path->total_count += path->count;
		path->total += path->self;
		if (is_empty(path))
			continue;
		path->end++;
		if (path->parent == NONE)
			continue;
		struct call_path *parent = &folded->items[path->parent];
		parent->total_count += path->total_count;
		parent->total += path->total;
		parent->end += path->end;
	}
}

static int compare_functions(const void *left, const void *right)
{
	return profile_compare_functions(*(const struct profile_function *const *)left,
	                                 *(const struct profile_function *const *)right);
}

// For each function, its position by name.
static uint32_t *rank_functions(const struct profile *profile)
{
	SCOPED(vec_free) VEC(const struct profile_function *) sorted = { 0 };
	VEC_EACH (function, &profile->functions)
		VEC_PUSH(&sorted, function);
	VEC_SORT(&sorted, compare_functions);
	uint32_t *ranks = xcalloc(sorted.count + 1, sizeof *ranks);
	for (uint32_t i = 0; i < sorted.count; i++)
		ranks[sorted.items[i] - profile->functions.items] = i;
	return ranks;
}

struct sibling {
	uint64_t key; // the parent's row + 1, then the function's rank
	uint32_t marks, row;
};

static int compare_siblings(const void *left, const void *right)
{
	const struct sibling *a = left, *b = right;
	return a->key != b->key ? COMPARE(a->key, b->key) : COMPARE(a->marks, b->marks);
}

void profile_paths(const struct profile *profile, const bool *focus, call_paths *paths)
{
	SCOPED(vec_free) call_paths folded = { 0 };
	fold_nodes(profile, focus, &folded);
	add_up(&folded);

	SCOPED(free_pointer) uint32_t *ranks = rank_functions(profile);
	SCOPED(vec_free) VEC(struct sibling) order = { 0 };
	for (uint32_t row = 0; row < folded.count; row++) {
		const struct call_path *path = &folded.items[row];
		if (!is_empty(path))
			VEC_PUSH(&order,
			         (struct sibling){ map_key(path->parent + 1, ranks[path->function]),
			                           2U * path->kind + path->gap, row });
	}
	VEC_SORT(&order, compare_siblings);

	// This order meets a parent before its children, and sizes are known, so each path can go
	// straight to its row in the preorder.
	SCOPED(free_pointer) uint32_t *moved_to = xcalloc(folded.count + 1, sizeof *moved_to);
	paths->count = 0;
	VEC_RESERVE(paths, order.count);
	paths->count = order.count;
	uint32_t next = 0, parent = NONE;
	VEC_EACH (sibling, &order) {
		struct call_path path = folded.items[sibling->row];
		if (path.parent != parent) {
			parent = path.parent;
			next = moved_to[parent] + 1;
		}
		if (parent != NONE) {
			path.parent = moved_to[parent];
			path.depth = paths->items[path.parent].depth + 1;
		}
		path.end += next;
		moved_to[sibling->row] = next;
		paths->items[next] = path;
		next = path.end;
	}
}

void call_path_rows(const call_paths *paths, uint32_t row, vec_u32 *rows)
{
	size_t length = paths->items[row].depth + 1;
	rows->count = 0;
	VEC_RESERVE(rows, length);
	rows->count = length;
	for (; length; row = paths->items[row].parent)
		rows->items[--length] = row;
}

static int compare_by_weight(const void *left, const void *right, void *context)
{
	const struct call_path *paths = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	return paths[a].self != paths[b].self ? COMPARE(paths[b].self, paths[a].self)
	                                      : COMPARE(a, b);
}

void call_paths_heaviest_first(const call_paths *paths, vec_u32 *rows)
{
	rows->count = 0;
	for (uint32_t row = 0; row < paths->count; row++)
		if (paths->items[row].count || paths->items[row].self)
			VEC_PUSH(rows, row);
	if (rows->count)
		qsort_r(rows->items, rows->count, sizeof *rows->items, compare_by_weight,
		        paths->items);
}

void call_paths_sum(const call_paths *paths, uint64_t *weight, uint64_t *count)
{
	*weight = *count = 0;
	for (uint32_t row = 0; row < paths->count; row = paths->items[row].end) {
		*weight += paths->items[row].total;
		*count += paths->items[row].total_count;
	}
}
