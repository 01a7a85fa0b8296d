#include "query/analysis/vanished/doubts/lost_twins.h"

#include "query/analysis/vanished/hosts/named_twins.h"

bool definition_is_of_rust(const struct outline_map *map, uint32_t row)
{
	return row != NONE && map->definitions[row].kind <= DEFINITION_CLOSURE &&
	       index_source(map->index, map->definitions[row].source)->language == LANGUAGE_RUST;
}

// One that was inlined would have a body too, if its address is needed.
static bool is_lost(const struct doubts *doubts, uint32_t row)
{
	if (!definition_is_of_rust(doubts->map, row))
		return false;
	bool may_have_run =
	        doubts->queued[row] || map_get(&doubts->unrecorded, map_key(row, NONE)) != NONE;
	bool has_copies = false;
	ROWS_EACH (link, &doubts->map->functions, row) {
		const struct function *function = index_function(doubts->index, link->row);
		if (function->bodies.count)
			return false;
		has_copies |= function->copies.count != 0;
		may_have_run |= doubts->functions[link->row].ground != GROUND_NONE;
	}
	const struct definition *own = &doubts->map->definitions[row];
	return has_copies ? own->kind == DEFINITION_FUNCTION &&
	                            (bitmap_has(&doubts->passed, row) ||
	                             (doubts->queued[row] && (own->flags & DEFINITION_IMPLICIT)))
	                  : may_have_run;
}

// It may have run as its twin, with all that it inlines, though none of that could be folded.
static void doubt_lost(struct lost_twins *twins, uint32_t first)
{
	if (bitmap_has(&twins->followed, first))
		return;
	struct doubts *doubts = twins->doubts;
	SCOPED(vec_free) vec_u32 pending = { 0 };
	VEC_PUSH(&pending, first);
	doubts_add_inlined_early(doubts, first, NONE);
	while (pending.count) {
		uint32_t row = pending.items[--pending.count];
		if (bitmap_has(&twins->followed, row))
			continue;
		bitmap_add(&twins->followed, row);
		const struct definition *lost = &doubts->map->definitions[row];
		ROWS_EACH (link, &doubts->map->functions, row) {
			if (!doubts->functions[link->row].ground)
				doubts->functions[link->row] =
				        (struct vanishing){ GROUND_TWIN, lost->source,
					                    lost->first_line };
			struct children children =
			        function_children(doubts->survival->instances, link->row);
			for (const struct child *child = children.items;
			     child < children.items + children.count; child++)
				if (child->copy != NONE &&
				    doubts->map->definition_of[child->function] != NONE)
					VEC_PUSH(&pending,
					         doubts->map->definition_of[child->function]);
		}
	}
}

bool lost_twins_resemble(struct lost_twins *twins, uint32_t row, enum likeness likeness)
{
	const struct outline_map *map = twins->doubts->map;
	if (!definition_is_of_rust(map, row))
		return false;
	const struct definition *own = &map->definitions[row];
	bool resembles = false;
	ROWS_EACH (link, &twins->by_look, definition_look(map, row)) {
		const struct definition *lost = &map->definitions[link->row];
		// A #[cfg] often chooses one of two versions of a method.
		bool is_other_version =
		        lost->name == own->name && lost->scope == own->scope && !lost->spelling;
		if (link->row != row && !is_other_version && lost->kind == own->kind &&
		    (likeness == LIKE_ANY || lost->name == own->name)) {
			doubt_lost(twins, link->row);
			resembles = true;
		}
	}
	return resembles;
}

static bool may_be_entry(const struct doubts *doubts, uint32_t row)
{
	return (doubts->map->definitions[row].flags & DEFINITION_IMPLICIT) ||
	       bitmap_has(&doubts->passed, row);
}

// A helper that is inlined in one of two twins hides their likeness, but for this.
static uint32_t rough_look(const struct definition *own)
{
	return (uint32_t)hash_combine(own->flags & DEFINITION_IMPLICIT ? own->name : 0,
	                              map_key(own->arity, own->strings));
}

bool lost_twins_share_entry(struct lost_twins *twins, uint32_t row)
{
	const struct outline_map *map = twins->doubts->map;
	const struct definition *own = &map->definitions[row];
	bool may_fill = false;
	ROWS_EACH (link, &twins->entries, rough_look(own))
		if (!(own->flags & DEFINITION_IMPLICIT) ||
		    map->definitions[link->row].scope != own->scope) {
			doubt_lost(twins, link->row);
			may_fill = true;
		}
	ROWS_EACH (link, &twins->by_look, definition_look(map, row))
		if (map->definitions[link->row].name != own->name &&
		    may_be_entry(twins->doubts, link->row)) {
			doubt_lost(twins, link->row);
			may_fill = true;
		}
	return may_fill;
}

void lost_twins_init(struct lost_twins *twins, struct doubts *doubts)
{
	*twins = (struct lost_twins){ doubts, .followed = bitmap_new(
		                                      index_definition_count(doubts->index)) };
	for (uint32_t row = 0; row < index_definition_count(doubts->index); row++) {
		if (!is_lost(doubts, row))
			continue;
		row_lists_add(&twins->by_look, definition_look(doubts->map, row), row);
		if (may_be_entry(doubts, row))
			row_lists_add(&twins->entries, rough_look(&doubts->map->definitions[row]),
			              row);
	}
}

void lost_twins_free(struct lost_twins *twins)
{
	row_lists_free(&twins->by_look);
	row_lists_free(&twins->entries);
	bitmap_free(&twins->followed);
}
