#include "indexer/binary/code/signal_handlers.h"

#include "indexer/binary/code/references.h"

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

void signal_handlers_flag(struct function_reader *reader, const struct index_tables *tables)
{
	const struct code_map *map = reader->map;
	SCOPED(vec_free) vec_u32 installers = { 0 };
	SCOPED(vec_free) vec_u64 named = { 0 };
	list_installers(map, tables, &installers);
	VEC_EACH (installer, &installers) {
		listing_read(&reader->listing, map, &reader->decoder, *installer);
		references_list(map, &reader->listing, true, &reader->references);
		VEC_APPEND(&named, reader->references.items, reader->references.count);
	}
	references_flag(map, &named, CODE_SIGNAL_HANDLER);
	vec_u64_sort_unique(&named);
	VEC_EACH (pointer, &map->data_pointers) {
		size_t after = first_at_least(&named, pointer->place + 1);
		if (after && pointer->place - named.items[after - 1] < NEARBY_BYTES)
			code_map_flag(map, pointer->body, CODE_SIGNAL_HANDLER);
	}
}
