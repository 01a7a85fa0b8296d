#include "query/analysis/vanished/doubts/survivors.h"

#include "db/tables/index_search.h"
#include "query/analysis/code/call_sites.h"
#include "query/analysis/vanished/doubts/lost_twins.h"

struct suspects {
	struct doubts *doubts;
	const struct twins *twins;
	struct lost_twins lost;
	struct bitmap judged;    // functions
	struct bitmap hosts;     // bodies
	struct bitmap in_tables; // bodies that a pointer in data leads to
	struct bitmap copies;    // in other hosts
};

// Outside tables a method is only taken for its namesake. A test is never passed on.
static bool is_suspect(struct suspects *suspects, uint32_t function, bool is_entered)
{
	const struct outline_map *map = suspects->doubts->map;
	uint32_t row = map->definition_of[function];
	if (row == NONE || (is_entered && bitmap_has(&suspects->twins->called_by_name, function)))
		return false;
	if (map->definitions[row].flags & DEFINITION_IMPLICIT)
		return lost_twins_resemble(&suspects->lost, row, LIKE_NAMESAKE);
	return is_entered && !(map->definitions[row].flags & DEFINITION_TEST) &&
	       lost_twins_resemble(&suspects->lost, row, LIKE_ANY);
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

static bool may_stand_in(struct suspects *suspects, uint32_t host)
{
	const struct outline_map *map = suspects->doubts->map;
	uint32_t function = index_body(map->index, host)->function,
	         row = map->definition_of[function];
	if (row == NONE)
		return wraps_suspect(suspects, host);
	return definition_is_of_rust(map, row) &&
	       (twins_doubt(suspects->twins, function) || is_suspect(suspects, function, true) ||
	        (bitmap_has(&suspects->in_tables, host) &&
	         !bitmap_has(&suspects->twins->called_by_name, function) &&
	         lost_twins_share_entry(&suspects->lost, row)));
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
		    lost_twins_resemble(&suspects->lost, row, LIKE_ANY))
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
		bool doubts_all =
		        twins_doubt(suspects->twins, row) && !definition_is_of_rust(map, own);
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

// The instances of a generic function for two like closures become one. Where nothing made the
// closure that is left, it ran for the other.
static void doubt_unmade_closures(struct doubts *doubts, const struct observed *observed)
{
	const struct index *index = doubts->index;
	for (uint32_t function = 0; function < index_function_count(index); function++) {
		uint32_t row = doubts->map->definition_of[function];
		if (definition_is_of_rust(doubts->map, row) &&
		    doubts->map->definitions[row].kind == DEFINITION_CLOSURE &&
		    !bitmap_has(&doubts->made, row) && function_ran(observed, function) &&
		    bitmap_has(&doubts->builds->optimised,
		               index_body(index, function_first_host(index, function))->unit))
			doubts->functions[function] = (struct vanishing){ GROUND_MERGED };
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
		                     .judged = bitmap_new(index_function_count(index)),
		                     .hosts = bitmap_new(index_body_count(index)),
		                     .in_tables = bitmap_new(index_body_count(index)),
		                     .copies = bitmap_new(index_copy_count(index)) };
	lost_twins_init(&suspects.lost, doubts);
	if (suspects.lost.entries.links.count)
		find_bodies_in_tables(index, &suspects.in_tables);
	SCOPED(vec_free) vec_u32 hosts = { 0 };
	for (uint32_t host = 0;
	     suspects.lost.by_look.links.count && host < index_body_code_count(index); host++)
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
	doubt_unmade_closures(doubts, observed);
	bitmap_free(&suspects.copies);
	bitmap_free(&suspects.judged);
	lost_twins_free(&suspects.lost);
	bitmap_free(&suspects.hosts);
	bitmap_free(&suspects.in_tables);
}
