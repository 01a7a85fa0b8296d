// gcc's -fipa-icf, which -O2 turns on, keeps the code of one of two identical functions. The other
// becomes an alias or a copy of it that the DWARF does not describe.
#include "indexer/binary/functions/index_builder.h"

// For what differs from one copy of a function to the next.
enum { SIZE_SLACK = 2 };

// What may have been inlined in the merged functions.
struct suspects {
	struct map places; // functions declared at one of these files and lines
	struct map files;  // functions of a file, in a unit, with a copy of at most this size
};

static uint64_t place_of(const struct index_builder *builder, uint32_t function)
{
	const struct function_draft *draft = builder_draft(builder, function);
	return map_key(draft->file, draft->line);
}

// It inlined what its original did, or another instance of the same template. If the two are not
// instances of one template, it may instead have inlined a look-alike, such as a sibling function.
static void suspect_like_original(const struct index_builder *builder, const struct body *merged,
                                  const struct body *original, struct suspects *suspects)
{
	bool same_source =
	        place_of(builder, merged->function) == place_of(builder, original->function);
	for (uint32_t i = 0; i < original->copies.count; i++) {
		uint32_t function =
		        builder->tables->copies.items[original->copies.first + i].function;
		uint64_t file = map_key(original->unit, builder_draft(builder, function)->file);
		map_put(&suspects->places, place_of(builder, function), 0);
		if (!same_source &&
		    map_intern(&suspects->files, file, original->size) < original->size)
			map_put(&suspects->files, file, original->size);
	}
}

struct candidate {
	uint64_t unit_and_size;
	const struct body *body;
};

// The original of an alias is at its address. That of a copy is any of its unit's bodies of that
// size.
static void find_suspects(const struct index_builder *builder, const vec_u32 *merged,
                          struct suspects *suspects)
{
	SCOPED(vec_free) VEC(struct candidate) originals = { 0 };
	VEC_EACH (body, &builder->tables->bodies)
		if (body->copies.count)
			VEC_PUSH(&originals,
			         (struct candidate){ map_key(body->unit, body->size), body });
	if (!originals.items)
		return;
	VEC_SORT(&originals, compare_u64);
	VEC_EACH (row, merged) {
		const struct body *body = &builder->tables->bodies.items[*row];
		uint64_t key = map_key(body->unit, body->size);
		for (size_t end = ROWS_UP_TO(&originals, key);
		     end && originals.items[end - 1].unit_and_size == key; end--) {
			const struct body *original = originals.items[end - 1].body;
			if (!(body->flags & BODY_FOLDED) || original->address == body->address)
				suspect_like_original(builder, body, original, suspects);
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

bool builder_doubt_merged(struct index_builder *builder, const vec_u32 *merged)
{
	const struct index_tables *tables = builder->tables;
	struct suspects suspects = { 0 };
	if (merged->count)
		find_suspects(builder, merged, &suspects);
	bool any = suspects.places.count;
	for (uint32_t row = 0; any && row < tables->copies.count; row++) {
		const struct inline_copy *copy = &tables->copies.items[row];
		struct function_draft *draft = builder_draft(builder, copy->function);
		uint32_t room =
		        map_get(&suspects.files,
		                map_key(tables->bodies.items[copy->body].unit, draft->file));
		if (map_get(&suspects.places, place_of(builder, copy->function)) != NONE ||
		    (room != NONE && copy_size(tables, row) <= (uint64_t)room * SIZE_SLACK))
			draft->unknown_in |= FUNCTION_UNKNOWN_IN_MERGED;
	}
	map_free(&suspects.places);
	map_free(&suspects.files);
	return any;
}
