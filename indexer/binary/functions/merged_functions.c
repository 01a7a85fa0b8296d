// gcc's -fipa-icf, which -O2 turns on, keeps the code of one of two identical functions. The other
// becomes an alias or a copy of it that the DWARF does not describe.
#include "indexer/binary/functions/reading.h"

// For what differs from one copy of a function to the next.
enum { SIZE_SLACK = 2 };

// What may have been inlined in the merged functions.
struct suspects {
	struct map places; // functions declared at one of these files and lines
	struct map files;  // functions of a file, in a unit, with a copy of at most this size
};

static uint64_t place_of(const struct reading *reading, uint32_t function)
{
	const struct function_draft *draft = reading_draft(reading, function);
	return map_key(draft->file, draft->line);
}

// It inlined what its twin did, or another instance of the same template. If the two are not
// instances of one template, it may instead have inlined a look-alike, such as a sibling function.
static void suspect_like_twin(const struct reading *reading, const struct body *merged,
                              const struct body *twin, struct suspects *suspects)
{
	bool same_source = place_of(reading, merged->function) == place_of(reading, twin->function);
	for (uint32_t i = 0; i < twin->copies.count; i++) {
		uint32_t function = reading->tables->copies.items[twin->copies.first + i].function;
		uint64_t file = map_key(twin->unit, reading_draft(reading, function)->file);
		map_put(&suspects->places, place_of(reading, function), 0);
		if (!same_source && map_intern(&suspects->files, file, twin->size) < twin->size)
			map_put(&suspects->files, file, twin->size);
	}
}

struct candidate {
	uint64_t unit_and_size;
	const struct body *body;
};

// The twin of an alias is at its address. That of a copy is any of its unit's bodies of that size.
static void find_suspects(const struct reading *reading, const vec_u32 *merged,
                          struct suspects *suspects)
{
	SCOPED(vec_free) VEC(struct candidate) twins = { 0 };
	VEC_EACH (body, &reading->tables->bodies)
		if (body->copies.count)
			VEC_PUSH(&twins,
			         (struct candidate){ map_key(body->unit, body->size), body });
	if (!twins.items)
		return;
	VEC_SORT(&twins, compare_u64);
	VEC_EACH (row, merged) {
		const struct body *body = &reading->tables->bodies.items[*row];
		uint64_t key = map_key(body->unit, body->size);
		for (size_t end = ROWS_UP_TO(&twins, key);
		     end && twins.items[end - 1].unit_and_size == key; end--) {
			const struct body *twin = twins.items[end - 1].body;
			if (!(body->flags & BODY_FOLDED) || twin->address == body->address)
				suspect_like_twin(reading, body, twin, suspects);
		}
	}
}

static uint64_t copy_size(const struct index_tables *tables, uint32_t row)
{
	size_t end = row + 1 < tables->copies.count ? tables->copies.items[row + 1].first_range
	                                            : tables->ranges.count;
	uint64_t size = 0;
	for (size_t range = tables->copies.items[row].first_range; range < end; range++)
		size += tables->ranges.items[range].size;
	return size;
}

bool reading_doubt_merged(struct reading *reading, const vec_u32 *merged)
{
	const struct index_tables *tables = reading->tables;
	struct suspects suspects = { 0 };
	if (merged->count)
		find_suspects(reading, merged, &suspects);
	bool any = suspects.places.count;
	for (uint32_t row = 0; any && row < tables->copies.count; row++) {
		const struct inline_copy *copy = &tables->copies.items[row];
		struct function_draft *draft = reading_draft(reading, copy->function);
		uint32_t room =
		        map_get(&suspects.files,
		                map_key(tables->bodies.items[copy->body].unit, draft->file));
		if (map_get(&suspects.places, place_of(reading, copy->function)) != NONE ||
		    (room != NONE && copy_size(tables, row) <= (uint64_t)room * SIZE_SLACK))
			draft->flags |= FUNCTION_COPIES_UNKNOWN;
	}
	map_free(&suspects.places);
	map_free(&suspects.files);
	return any;
}
