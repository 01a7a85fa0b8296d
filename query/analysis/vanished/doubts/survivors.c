#include "query/analysis/vanished/doubts/survivors.h"

#include "db/tables/index_search.h"
#include "query/analysis/vanished/hosts/named_twins.h"

struct suspects {
	struct doubts *doubts;
	const struct twins *twins;
	struct row_lists lost; // definitions that may have run and have no code, by their look
	struct row_lists lost_entries; // those that a table may hold, by their rough look
	struct bitmap followed;        // definitions
	struct bitmap judged;          // functions
	struct bitmap hosts;           // bodies
	struct bitmap in_tables;       // bodies that a pointer in data leads to
	struct bitmap copies;          // in other hosts
};

static bool is_of_rust(const struct outline_map *map, uint32_t row)
{
	return row != NONE && map->definitions[row].kind <= DEFINITION_CLOSURE &&
	       index_source(map->index, map->definitions[row].source)->language == LANGUAGE_RUST;
}

// One that was inlined would have a body too, if its address is needed.
static bool is_lost(const struct doubts *doubts, uint32_t row)
{
	if (!is_of_rust(doubts->map, row))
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
static void doubt_lost(struct suspects *suspects, uint32_t first)
{
	struct doubts *doubts = suspects->doubts;
	SCOPED(vec_free) vec_u32 pending = { 0 };
	VEC_PUSH(&pending, first);
	doubts_add_inlined_early(doubts, first, NONE);
	while (pending.count) {
		uint32_t row = pending.items[--pending.count];
		if (bitmap_has(&suspects->followed, row))
			continue;
		bitmap_add(&suspects->followed, row);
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

enum likeness { LIKE_NAMESAKE, LIKE_ANY };

// Casts doubt on those that it resembles.
static bool resembles_lost(struct suspects *suspects, uint32_t row, enum likeness likeness)
{
	const struct outline_map *map = suspects->doubts->map;
	if (!is_of_rust(map, row))
		return false;
	const struct definition *own = &map->definitions[row];
	bool resembles = false;
	ROWS_EACH (link, &suspects->lost, definition_look(map, row)) {
		const struct definition *lost = &map->definitions[link->row];
		// A #[cfg] often chooses one of two versions of a method.
		bool is_other_version =
		        lost->name == own->name && lost->scope == own->scope && !lost->spelling;
		if (link->row != row && !is_other_version && lost->kind == own->kind &&
		    (likeness == LIKE_ANY || lost->name == own->name)) {
			doubt_lost(suspects, link->row);
			resembles = true;
		}
	}
	return resembles;
}

// Outside tables a method is only taken for its namesake. A test is never passed on.
static bool is_suspect(struct suspects *suspects, uint32_t function, bool is_entered)
{
	const struct outline_map *map = suspects->doubts->map;
	uint32_t row = map->definition_of[function];
	if (row == NONE || (is_entered && bitmap_has(&suspects->twins->called_by_name, function)))
		return false;
	if (map->definitions[row].flags & DEFINITION_IMPLICIT)
		return resembles_lost(suspects, row, LIKE_NAMESAKE);
	return is_entered && !(map->definitions[row].flags & DEFINITION_TEST) &&
	       resembles_lost(suspects, row, LIKE_ANY);
}

// The library writes a function for each type that it drops, and each closure that it boxes.
static bool wraps_suspect(struct suspects *suspects, uint32_t host)
{
	const struct observed *observed = suspects->twins->observed;
	struct span span = index_body(observed->index, host)->copies;
	const struct inline_copy *copies = index_copy_span(observed->index, span);
	bool is_pointed_to = index_body_code(observed->index, host)->flags & CODE_ADDRESS_TAKEN;
	for (uint32_t i = 0, own_depth = NONE; i < span.count; i++) {
		if (copies[i].depth > own_depth)
			continue;
		(void)index_function(observed->index, copies[i].function); // checks the row
		bool is_own = suspects->doubts->map->definition_of[copies[i].function] != NONE;
		own_depth = is_own ? copies[i].depth : NONE;
		if ((observed->copies[span.first + i] & MARK_RAN) &&
		    is_suspect(suspects, copies[i].function, is_pointed_to))
			return true;
	}
	return false;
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

// A vtable or another table may hold it in the place of a function that has another name, or is
// written differently.
static bool may_fill_other_entry(struct suspects *suspects, uint32_t row)
{
	const struct outline_map *map = suspects->doubts->map;
	const struct definition *own = &map->definitions[row];
	bool may_fill = false;
	ROWS_EACH (link, &suspects->lost_entries, rough_look(own))
		if (!(own->flags & DEFINITION_IMPLICIT) ||
		    map->definitions[link->row].scope != own->scope) {
			doubt_lost(suspects, link->row);
			may_fill = true;
		}
	ROWS_EACH (link, &suspects->lost, definition_look(map, row))
		if (map->definitions[link->row].name != own->name &&
		    may_be_entry(suspects->doubts, link->row)) {
			doubt_lost(suspects, link->row);
			may_fill = true;
		}
	return may_fill;
}

static bool may_stand_in(struct suspects *suspects, uint32_t host)
{
	const struct outline_map *map = suspects->doubts->map;
	uint32_t function = index_body(map->index, host)->function,
	         row = map->definition_of[function];
	if (row == NONE)
		return wraps_suspect(suspects, host);
	return is_of_rust(map, row) &&
	       (twins_doubt(suspects->twins, function) || is_suspect(suspects, function, true) ||
	        (bitmap_has(&suspects->in_tables, host) &&
	         !bitmap_has(&suspects->twins->called_by_name, function) &&
	         may_fill_other_entry(suspects, row)));
}

static bool ran_elsewhere(const struct suspects *suspects, const struct function *function)
{
	const struct observed *observed = suspects->twins->observed;
	const struct index *index = observed->index;
	for (uint32_t i = 0; i < function->bodies.count; i++) {
		uint32_t body = *index_function_body(index, function->bodies.first + i);
		if (!bitmap_has(&suspects->hosts, index_body(index, body)->owner) &&
		    (observed->bodies[body] & MARK_RAN))
			return true;
	}
	for (uint32_t i = 0; i < function->copies.count; i++) {
		uint32_t copy = *index_function_copy(index, function->copies.first + i);
		if (!bitmap_has(&suspects->hosts, index_copy(index, copy)->body) &&
		    !bitmap_has(&suspects->copies, copy) && (observed->copies[copy] & MARK_RAN))
			return true;
	}
	return false;
}

static void doubt_function(struct suspects *suspects, uint32_t function)
{
	if (!bitmap_has(&suspects->judged, function) &&
	    !ran_elsewhere(suspects, index_function(suspects->doubts->index, function)))
		suspects->doubts->functions[function] = (struct vanishing){ GROUND_MERGED };
	bitmap_add(&suspects->judged, function);
}

static bool is_closure_of(const struct outline_map *map, uint32_t inner, uint32_t outer)
{
	if (inner == NONE || outer == NONE)
		return false;
	const struct definition *own = &map->definitions[inner];
	return own->kind == DEFINITION_CLOSURE && own->source == map->definitions[outer].source &&
	       own->first_line >= map->definitions[outer].first_line &&
	       own->last_line <= map->definitions[outer].last_line;
}

// What has no look-alike was inlined in the other function too.
static void doubt_host(struct suspects *suspects, const struct body *host)
{
	const struct outline_map *map = suspects->doubts->map;
	if (map->definition_of[host->function] != NONE)
		doubt_function(suspects, host->function);
	for (uint32_t copy = host->copies.first; copy < host->copies.first + host->copies.count;
	     copy++) {
		const struct inline_copy *inlined = index_copy(map->index, copy);
		uint32_t row = map->definition_of[inlined->function];
		if (row == NONE || marks_are_silent(suspects->twins->observed,
		                                    suspects->twins->observed->copies[copy]))
			continue;
		if (is_closure_of(map, row, map->definition_of[host->function]) ||
		    resembles_lost(suspects, row, LIKE_ANY))
			doubt_function(suspects, inlined->function);
	}
}

static void add_copies_in(const struct index *index, uint32_t row, vec_u32 *copies)
{
	const struct function *function = index_function(index, row);
	for (uint32_t i = 0; i < function->bodies.count; i++) {
		uint32_t body = *index_function_body(index, function->bodies.first + i);
		struct span span = index_body(index, body)->copies;
		for (uint32_t copy = span.first; copy < span.first + span.count; copy++)
			VEC_PUSH(copies, copy);
	}
	for (uint32_t i = 0; i < function->copies.count; i++) {
		uint32_t outer = *index_function_copy(index, function->copies.first + i);
		for (uint32_t copy = outer + 1, end = index_copy_end(index, outer); copy < end;
		     copy++)
			VEC_PUSH(copies, copy);
	}
}

// gcc merges after it has inlined small functions, which the other need not have called. Even where
// both twins were called, each has closures of its own.
static void doubt_inlined_in_twins(struct suspects *suspects)
{
	const struct outline_map *map = suspects->doubts->map;
	const struct index *index = map->index;
	SCOPED(vec_free) vec_u32 inlined = { 0 };
	SCOPED(vec_free) vec_u32 copies = { 0 };
	for (uint32_t row = 0; row < index_function_count(index); row++) {
		if (!bitmap_has(&suspects->twins->called_as_other, row))
			continue;
		uint32_t own = map->definition_of[row];
		bool doubts_all = twins_doubt(suspects->twins, row) && !is_of_rust(map, own);
		copies.count = 0;
		add_copies_in(index, row, &copies);
		VEC_EACH (copy, &copies)
			if (doubts_all ||
			    is_closure_of(map,
			                  map->definition_of[index_copy(index, *copy)->function],
			                  own))
				VEC_PUSH(&inlined, *copy);
	}
	VEC_EACH (copy, &inlined)
		bitmap_add(&suspects->copies, *copy);
	VEC_EACH (copy, &inlined)
		if (suspects->twins->observed->copies[*copy] & MARK_RAN)
			doubt_function(suspects, index_copy(index, *copy)->function);
}

static void list_lost(struct suspects *suspects)
{
	const struct doubts *doubts = suspects->doubts;
	for (uint32_t row = 0; row < index_definition_count(doubts->index); row++) {
		if (!is_lost(doubts, row))
			continue;
		row_lists_add(&suspects->lost, definition_look(doubts->map, row), row);
		if (may_be_entry(doubts, row))
			row_lists_add(&suspects->lost_entries,
			              rough_look(&doubts->map->definitions[row]), row);
	}
}

static void find_bodies_in_tables(const struct index *index, struct bitmap *bodies)
{
	for (uint32_t row = 0; row < index_xref_count(index); row++) {
		const struct xref *xref = index_xref(index, row);
		if (xref->holder >= index_body_count(index) &&
		    xref->target < index_body_count(index))
			bitmap_add(bodies, xref->target);
	}
}

void survivors_doubt(struct doubts *doubts, const struct twins *twins)
{
	const struct index *index = doubts->index;
	const struct observed *observed = twins->observed;
	struct suspects suspects = { doubts,
		                     twins,
		                     .followed = bitmap_new(index_definition_count(index)),
		                     .judged = bitmap_new(index_function_count(index)),
		                     .hosts = bitmap_new(index_body_count(index)),
		                     .in_tables = bitmap_new(index_body_count(index)),
		                     .copies = bitmap_new(index_copy_count(index)) };
	list_lost(&suspects);
	if (suspects.lost_entries.links.count)
		find_bodies_in_tables(index, &suspects.in_tables);
	SCOPED(vec_free) vec_u32 hosts = { 0 };
	for (uint32_t host = 0; suspects.lost.links.count && host < index_body_code_count(index);
	     host++)
		if ((observed->bodies[host] & MARK_RAN) &&
		    bitmap_has(&doubts->builds->optimised, index_body(index, host)->unit) &&
		    may_stand_in(&suspects, host)) {
			bitmap_add(&suspects.hosts, host);
			VEC_PUSH(&hosts, host);
		}
	doubts_spread(doubts);
	VEC_EACH (host, &hosts)
		doubt_host(&suspects, index_body(index, *host));
	doubt_inlined_in_twins(&suspects);
	bitmap_free(&suspects.copies);
	bitmap_free(&suspects.followed);
	bitmap_free(&suspects.judged);
	row_lists_free(&suspects.lost);
	row_lists_free(&suspects.lost_entries);
	bitmap_free(&suspects.hosts);
	bitmap_free(&suspects.in_tables);
}
