#include "query/analysis/lines/spots.h"

#include "query/analysis/inference/inference.h"
#include "query/analysis/lines/pieces.h"

// A body's own code, or one copy inlined in it.
struct instance {
	uint32_t function;
	struct verdict verdict;
};

struct walk {
	struct spots *spots;
	const struct spot_scope *scope;
	const struct index *index;
	struct bitmap wanted; // functions
	uint32_t *last_lines;
	uint8_t facts; // of every spot
	uint32_t host; // the body at hand; never a cold part
	struct pieces pieces;
	VEC(struct instance) instances; // the host, then its copies
	vec_u32 parents;
};

// NULL if it is out of scope.
static struct spot *spot_at(struct walk *walk, uint32_t function, uint32_t file, uint32_t line,
                            uint32_t column)
{
	if (!line || !bitmap_has(&walk->wanted, function) || file >= index_file_count(walk->index))
		return NULL;
	bool included = index_function(walk->index, function)->file != file;
	if (!included)
		walk->last_lines[function] = GREATER(walk->last_lines[function], line);
	file = walk->scope->files[file];
	if (file == NONE)
		return NULL;
	struct spots *spots = walk->spots;
	struct spot fresh = { file, line, (uint16_t)LESSER(column, UINT16_MAX),
		              .verdict = { STATUS_NEVER_RAN } };
	uint32_t row = map_intern(&spots->rows, hash_combine(map_key(file, line), fresh.column),
	                          (uint32_t)spots->list.count);
	if (row == spots->list.count)
		VEC_PUSH(&spots->list, fresh);
	spots->list.items[row].facts |= walk->facts | (included ? SPOT_INCLUDED : 0);
	return &spots->list.items[row];
}

static void spot_join(struct spot *spot, struct verdict verdict)
{
	spot->verdict = verdict_join(spot->verdict, verdict);
	spot->facts |= verdict.status == STATUS_RAN ? SPOT_HIT : 0;
}

// What the runs show of a piece whose host may have run.
static struct verdict judge_piece(const struct walk *walk, const struct piece *piece)
{
	const struct sightings *sightings = &walk->scope->verdicts->sightings;
	uint8_t seen = 0;
	bool watched = true, complete = false;
	VEC_EACH (view, &sightings->views) {
		bool probed = piece->offset + piece->size <= view->unwatched.size &&
		              !bitmap_has_any(&view->unwatched, piece->offset, piece->size);
		seen |= bitmap_has_any(&view->hits, piece->offset, piece->size) ? view->evidence
		                                                                : 0;
		watched &= probed || !bitmap_has(&view->bodies, walk->host);
		complete |= probed && view->complete;
	}
	if (!seen && inference_proves_range(sightings->inference, walk->host,
	                                    (struct code_range){ piece->offset, piece->size }))
		seen = MARK_INFERRED;
	if (seen)
		return (struct verdict){ STATUS_RAN, seen, DOUBT_NONE };
	if (!watched || (sightings->bodies[walk->host] & MARK_INFERRED))
		return (struct verdict){ STATUS_MAYBE_RAN, 0, DOUBT_HOST_RAN };
	return complete ? (struct verdict){ STATUS_NEVER_RAN }
	                : (struct verdict){ STATUS_NOT_SEEN, 0, DOUBT_INCOMPLETE_RUNS };
}

static const struct instance *instance_of(const struct walk *walk, uint32_t copy)
{
	uint32_t first = index_body(walk->index, walk->host)->copies.first;
	return &walk->instances.items[copy == NONE ? 0 : copy - first + 1];
}

static bool leads_its_line(const struct piece *piece)
{
	for (const struct piece *at = piece; !(at->flags & PIECE_STARTS_BLOCK);) {
		at--;
		if (at->line == piece->line && at->file == piece->file && at->copy == piece->copy)
			return false;
	}
	return true;
}

static void add_pieces(struct walk *walk, uint32_t body)
{
	pieces_cut(&walk->pieces, walk->index, body);
	VEC_EACH (piece, &walk->pieces.list) {
		const struct instance *instance = instance_of(walk, piece->copy);
		struct spot *spot =
		        spot_at(walk, instance->function, piece->file, piece->line, piece->column);
		if (!spot)
			continue;
		spot->facts |= leads_its_line(piece) ? SPOT_LEADS : 0;
		// No part of an instance is known better than the whole.
		spot_join(spot, instance->verdict.status == STATUS_RAN ? judge_piece(walk, piece)
		                                                       : instance->verdict);
	}
}

// An inlined copy is the code of the line that calls it.
static void add_call_sites(struct walk *walk)
{
	struct verdicts *verdicts = walk->scope->verdicts;
	const struct body *host = index_body(walk->index, walk->host);
	const struct inline_copy *copies = index_copy_span(walk->index, host->copies);
	walk->instances.count = walk->parents.count = 0;
	VEC_PUSH(&walk->instances,
	         (struct instance){ host->function, verdict_of_body(verdicts, walk->host) });
	VEC_PUSH(&walk->parents, host->function);
	for (uint32_t i = 0; i < host->copies.count; i++) {
		struct instance copy = { copies[i].function,
			                 verdict_of_copy(verdicts, host->copies.first + i) };
		walk->parents.count = LESSER(walk->parents.count, GREATER(copies[i].depth, 1U));
		const struct call_site *site = index_call_site(walk->index, host->copies.first + i);
		struct spot *spot = copies[i].flags & COPY_UNPLACED
		                            ? NULL
		                            : spot_at(walk, VEC_LAST(&walk->parents), site->file,
		                                      site->line, site->column);
		if (spot)
			spot_join(spot, copy.verdict);
		VEC_PUSH(&walk->instances, copy);
		VEC_PUSH(&walk->parents, copy.function);
	}
}

// The line that names a function ran if the function did, even if it has no instruction.
static void add_bounds(struct walk *walk, uint32_t row)
{
	const struct function *function = index_function(walk->index, row);
	struct spot *spot = spot_at(walk, row, function->file, function->line, 0);
	if (!spot)
		return;
	spot_join(spot, verdict_of(walk->scope->verdicts, row));
	spot_at(walk, row, function->file, walk->last_lines[row], 0)->facts |= SPOT_ENDS_FUNCTION;
}

static void add_hosts(const struct index *index, uint32_t row, struct bitmap *hosts)
{
	const struct function *function = index_function(index, row);
	const uint32_t *bodies = index_function_body_span(index, function->bodies);
	const uint32_t *copies = index_function_copy_span(index, function->copies);
	for (uint32_t i = 0; i < function->bodies.count; i++)
		bitmap_add(hosts, index_body(index, bodies[i])->owner);
	for (uint32_t i = 0; i < function->copies.count; i++)
		bitmap_add(hosts, index_copy(index, copies[i])->body);
}

void spots_add(struct spots *spots, const struct spot_scope *scope, uint32_t *last_lines)
{
	const struct index *index = scope->verdicts->sightings.index;
	struct walk walk = { spots, scope, index, bitmap_new(index_function_count(index)),
		             last_lines };
	VEC_EACH (view, &scope->verdicts->sightings.views)
		walk.facts |= view->watch == WATCH_ADDRESSES ? SPOT_MEASURED : 0;
	SCOPED(bitmap_free) struct bitmap hosts = bitmap_new(index_body_count(index));
	VEC_EACH (function, scope->functions) {
		bitmap_add(&walk.wanted, *function);
		add_hosts(index, *function, &hosts);
	}
	for (uint32_t body = 0; body < index_body_count(index); body++) {
		walk.host = index_body(index, body)->owner;
		if (!bitmap_has(&hosts, walk.host))
			continue;
		add_call_sites(&walk);
		add_pieces(&walk, body);
	}
	VEC_EACH (function, scope->functions)
		add_bounds(&walk, *function);
	bitmap_free(&walk.wanted);
	pieces_free(&walk.pieces);
	vec_free(&walk.instances);
	vec_free(&walk.parents);
}

static int compare_spots(const void *left, const void *right)
{
	const struct spot *one = left, *other = right;
	uint64_t one_line = map_key(one->file, one->line),
	         other_line = map_key(other->file, other->line);
	return one_line != other_line ? COMPARE(one_line, other_line)
	                              : COMPARE(one->column, other->column);
}

void spots_sort(struct spots *spots)
{
	map_free(&spots->rows);
	VEC_SORT(&spots->list, compare_spots);
}

void spots_free(struct spots *spots)
{
	vec_free(&spots->list);
	map_free(&spots->rows);
}
