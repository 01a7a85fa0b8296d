#include "indexer/binary/flow/code_map.h"

#include "db/base/search.h"
#include "indexer/binary/flow/known_names.h"
#include "indexer/binary/flow/landing_pads.h"
#include "indexer/binary/flow/pointers.h"

size_t first_at_least(const vec_u64 *sorted, uint64_t value)
{
	return keys_below(sorted->items, (uint32_t)sorted->count, sizeof value, sizeof value,
	                  value);
}

uint32_t code_map_body_at(const struct code_map *map, uint64_t address)
{
	size_t low = rows_up_to(map->bodies, map->body_count, sizeof *map->bodies, address);
	if (!low || address - map->bodies[low - 1].address >= map->bodies[low - 1].size)
		return NONE;
	return map->targets.items[low - 1].body;
}

struct span code_map_cold_parts(const struct code_map *map, uint32_t owner)
{
	size_t first = first_at_least(&map->cold_parts, map_key(owner, 0));
	size_t end = first_at_least(&map->cold_parts, map_key(owner + 1, 0));
	return (struct span){ (uint32_t)first, (uint32_t)(end - first) };
}

static void add_bodies(struct code_map *map, const struct string_pool *strings)
{
	map_reserve(&map->entries, map->body_count);
	for (uint32_t row = 0; row < map->body_count; row++) {
		const struct body *body = &map->bodies[row];
		uint32_t first = map_intern(&map->entries, body->address, row);
		VEC_PUSH(&map->targets, (struct call_target){ .body = first });
		// A program may define an `exit` that returns, so only its code is believed.
		map->targets.items[first].flags |=
		        known_name_flags(string_pool_get(strings, body->symbol)) &
		        ~(unsigned)TARGET_NEVER_RETURNS;
	}
	for (uint32_t row = 0; row < map->body_count; row++) {
		uint32_t owner = map->bodies[row].owner;
		if (owner != row && map->targets.items[row].body == row)
			VEC_PUSH(&map->cold_parts, map_key(code_map_leader(map, row), row));
	}
	vec_u64_sort_unique(&map->cold_parts);
}

static void add_sleds(struct code_map *map, const struct index_tables *tables)
{
	VEC_EACH (sled, &tables->sleds) {
		VEC_PUSH(&map->sleds, sled->address);
		if (sled->kind == SLED_EXIT || sled->kind == SLED_TAIL)
			VEC_PUSH(&map->exit_sleds, sled->address);
	}
	vec_u64_sort_unique(&map->sleds);
	vec_u64_sort_unique(&map->exit_sleds);
}

// A stub is the instructions up to a jump through a slot. Calls may name any of them: which one
// depends on the linker, and on branch protection.
static void add_stubs(struct code_map *map, struct decoder *decoder, const struct elf_section *plt)
{
	SCOPED(vec_free) vec_u64 stub = { 0 };
	uint64_t page = 0, slot = 0;
	struct instruction next;
	for (size_t at = 0; at < plt->header.sh_size; at += next.length) {
		if (!decoder_read(decoder, plt->bytes + at, plt->header.sh_size - at,
		                  plt->header.sh_addr + at, &next))
			return;
		VEC_PUSH(&stub, next.address);
		if (next.flags & INSN_PAGE)
			page = next.reference;
		else if (next.flags & INSN_SLOT_LOAD)
			slot = page + next.constant;
		if (next.operation < OP_BRANCH)
			continue;
		uint32_t target = map_get(&map->slots, next.reference ? next.reference : slot);
		if (target != NONE && next.flags & INSN_INDIRECT)
			VEC_EACH (address, &stub)
				map_put(&map->entries, *address, target);
		stub.count = slot = 0;
	}
}

void code_map_build(const struct elf_file *file, struct index_tables *tables, struct code_map *map)
{
	*map = (struct code_map){
		.file = file,
		.bodies = tables->bodies.items,
		.body_count = (uint32_t)tables->bodies.count,
		.code_base = tables->facts.items[0].code_base,
		.code_end = tables->facts.items[0].code_end,
		.body_flags = xcalloc(tables->bodies.count, sizeof *map->body_flags),
	};
	add_bodies(map, &tables->strings);
	add_sleds(map, tables);
	pointers_read(map, &tables->strings);
	SCOPED(decoder_free) struct decoder decoder = decoder_for(file);
	VEC_EACH (section, &file->sections)
		if (section->bytes && section_is_plt(section))
			add_stubs(map, &decoder, section);
	map->landing_pads_known = landing_pads_read(file, &map->landing_pads);
	vec_u64_sort_unique(&map->landing_pads);
}

void code_map_free(struct code_map *map)
{
	free(map->body_flags);
	vec_free(&map->cold_parts);
	vec_free(&map->targets);
	map_free(&map->entries);
	map_free(&map->slots);
	vec_free(&map->pointers);
	vec_free(&map->sleds);
	vec_free(&map->exit_sleds);
	vec_free(&map->landing_pads);
	vec_free(&map->labels);
}
