#include "indexer/binary/xrefs/xref_tables.h"

static bool is_piece(const struct code_map *map, uint32_t node)
{
	return node != NONE && node >= map->body_count;
}

static void keep(bool *kept, uint32_t node, vec_u32 *pending)
{
	if (!kept[node])
		VEC_PUSH(pending, node);
	kept[node] = true;
}

// Walks back from functions and imports through the data that points to them.
static void find_kept(const struct code_map *map, const xref_list *found, bool *kept)
{
	SCOPED(vec_free) vec_u64 holders = { 0 }; // map_key(target, holder)
	SCOPED(vec_free) vec_u32 pending = { 0 };
	VEC_EACH (xref, found) {
		if (!is_piece(map, xref->holder))
			continue;
		if (is_piece(map, xref->target))
			VEC_PUSH(&holders, map_key(xref->target, xref->holder));
		else
			keep(kept, xref->holder, &pending);
	}
	vec_u64_sort_unique(&holders);
	while (pending.count) {
		uint32_t node = pending.items[--pending.count];
		for (size_t i = first_at_least(&holders, map_key(node, 0));
		     i < holders.count && holders.items[i] >> 32 == node; i++)
			keep(kept, (uint32_t)holders.items[i], &pending);
	}
}

// Gives each node its stored number, or NONE.
static void add_objects(const struct code_map *map, const struct data_map *data, const bool *kept,
                        uint32_t *numbers, struct index_tables *tables)
{
	for (uint32_t body = 0; body < map->body_count; body++)
		numbers[body] = body;
	uint32_t node = map->body_count;
	VEC_EACH (piece, &data->pieces) {
		numbers[node] =
		        kept[node] ? map->body_count + (uint32_t)tables->data_objects.count : NONE;
		if (kept[node++])
			VEC_PUSH(&tables->data_objects,
			         (struct data_object){
			                 piece->start, piece->end - piece->start,
			                 string_pool_add(&tables->strings, piece->name),
			                 piece->flags & DATA_WRITABLE ? OBJECT_WRITABLE : 0 });
	}
}

static int compare_xrefs(const void *left, const void *right)
{
	const struct xref *one = left, *other = right;
	if (one->holder != other->holder || one->offset != other->offset)
		return COMPARE(map_key(one->holder, one->offset),
		               map_key(other->holder, other->offset));
	if (one->target != other->target || one->import != other->import)
		return COMPARE(map_key(one->target, one->import),
		               map_key(other->target, other->import));
	return COMPARE(one->doubt, other->doubt);
}

// A doubtful one adds nothing when its holder already names the target.
static void drop_repeats(uint32_t node_count, struct index_tables *tables)
{
	SCOPED(free_pointer) uint64_t *last_holders = xcalloc(node_count, sizeof *last_holders);
	size_t count = 0;
	VEC_EACH (xref, &tables->xrefs) {
		if (xref->target != NONE) {
			if (xref->doubt && last_holders[xref->target] == xref->holder + 1ULL)
				continue;
			last_holders[xref->target] = xref->holder + 1ULL;
		}
		tables->xrefs.items[count++] = *xref;
	}
	tables->xrefs.count = count;
}

static void add_exports(const struct code_map *map, const struct data_map *data,
                        const uint32_t *numbers, struct index_tables *tables)
{
	VEC_EACH (symbol, &data->exports) {
		uint32_t piece = data_map_find(data, symbol->address);
		uint32_t node = piece == NONE ? code_map_body_at(map, symbol->address)
		                              : numbers[map->body_count + piece];
		if (node != NONE)
			VEC_PUSH(&tables->exports,
			         (struct exported_node){
			                 string_pool_add(&tables->strings, symbol->name), node });
	}
}

void xref_tables_fill(const struct code_map *map, const struct data_map *data,
                      const xref_list *found, struct index_tables *tables)
{
	uint32_t node_count = map->body_count + (uint32_t)data->pieces.count;
	SCOPED(free_pointer) bool *kept = xcalloc(node_count, sizeof *kept);
	SCOPED(free_pointer) uint32_t *numbers = xcalloc(node_count, sizeof *numbers);
	find_kept(map, found, kept);
	add_objects(map, data, kept, numbers, tables);
	VEC_EACH (xref, found) {
		struct xref stored = *xref;
		if ((stored.holder != NONE && (stored.holder = numbers[stored.holder]) == NONE) ||
		    (stored.target != NONE && (stored.target = numbers[stored.target]) == NONE))
			continue;
		VEC_PUSH(&tables->xrefs, stored);
	}
	VEC_SORT(&tables->xrefs, compare_xrefs);
	drop_repeats(node_count, tables);
	add_exports(map, data, numbers, tables);
}
