#include "indexer/binary/code/signal_handlers.h"

// Room for a struct sigaction, or for a table of a dozen signals and their handlers.
enum { NEARBY_BYTES = 256 };

static void list_installers(const struct code_map *map, const struct index_tables *tables,
                            vec_u32 *installers)
{
	for (uint32_t body = 0; body < map->body_count; body++) {
		if (!(map->body_flags[body] & CODE_INSTALLS_HANDLER))
			continue;
		VEC_PUSH(installers, code_map_leader(map, body));
		struct span callers = tables->body_code.items[body].callers;
		for (uint32_t i = 0; i < callers.count; i++) {
			const struct call *call =
			        &tables->calls.items[tables->callers.items[callers.first + i]];
			VEC_PUSH(installers, code_map_leader(map, call->caller));
		}
	}
	vec_u32_sort_unique(installers);
}

static uint32_t body_starting_at(const struct code_map *map, uint64_t address)
{
	const struct call_target *target = code_map_target(map, &map->entries, address);
	return target ? target->body : NONE;
}

void signal_handlers_flag(struct function_reader *reader, const struct index_tables *tables)
{
	const struct code_map *map = reader->map;
	SCOPED(vec_free) vec_u32 installers = { 0 };
	SCOPED(vec_free) address_use_list uses = { 0 };
	SCOPED(vec_free) vec_u64 named = { 0 };
	list_installers(map, tables, &installers);
	VEC_EACH (installer, &installers) {
		listing_read(&reader->listing, map, &reader->decoder, *installer);
		address_uses_of_listing(map, &reader->listing, &uses);
	}
	address_uses_flag(map, &uses, 0, CODE_SIGNAL_HANDLER);
	VEC_EACH (use, &uses)
		VEC_PUSH(&named, use->address);
	vec_u64_sort_unique(&named);
	VEC_EACH (pointer, &map->pointers) {
		size_t after = first_at_least(&named, pointer->place + 1);
		if (after && pointer->place - named.items[after - 1] < NEARBY_BYTES &&
		    map_get(&map->slots, pointer->place) == NONE)
			code_map_flag(map, body_starting_at(map, pointer->value),
			              CODE_SIGNAL_HANDLER);
	}
}
