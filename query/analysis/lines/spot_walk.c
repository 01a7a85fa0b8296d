#include "query/analysis/lines/spot_walk.h"

#include "db/system/workers.h"
#include "query/analysis/inference/inference.h"
#include "query/analysis/lines/pieces.h"

// A branch that becomes a select has only a few statements.
enum { MOST_MARKERS_BACK = 8 };

// Each part has spots of its own, which must be merged, so parts are few and large.
enum { PARTS_PER_WORKER = 4, MOST_PARTS = 32, LEAST_BODIES_PER_PART = 256 };

// A body's own code, or one copy inlined in it.
struct instance {
	uint32_t function;
	uint32_t parent, call_site; // the nearest call that leads to it and is in scope; or NONE
	struct verdict verdict;
	uint32_t holder; // a number of its own, if it ran; else 0
	// In the basic block that starts at `block`: its first statement that branches, and the
	// least line of the pieces that follow the one at hand.
	const struct piece *block;
	uint32_t branch, later_line;
};

// Goes through a part of the bodies.
struct walk {
	const struct spot_scope *scope;
	const struct index *index;
	const struct bitmap *wanted;    // functions
	const struct verdict *verdicts; // of the wanted functions
	uint8_t facts;                  // of every spot
	const uint32_t *bodies, *bodies_end;
	struct spots spots;
	uint32_t *last_lines, *instances_that_ran; // for each function
	uint32_t host;                             // the body at hand; never a cold part
	bool is_optimised;                         // the host may be
	uint32_t holder_count;
	struct pieces pieces;
	struct map held; // pairs of a holder and a spot
	vec_u64 marked;  // the files and statements of the last markers in the block at hand
	vec_u32 piece_spots;
	VEC(struct instance) instances; // the host, then its copies
	vec_u32 parents;
};

static uint32_t intern_spot(struct walk *walk, uint32_t file, uint32_t line, uint32_t column)
{
	file = line && file < index_file_count(walk->index) ? walk->scope->files[file] : NONE;
	return file == NONE ? NONE : spots_intern(&walk->spots, file, line, column);
}

// The spot for some code of a function; NONE if it is out of scope.
static uint32_t add_code(struct walk *walk, uint32_t row, uint32_t file, uint32_t line,
                         uint32_t column)
{
	if (!bitmap_has(walk->wanted, row))
		return NONE;
	const struct function *function = index_function(walk->index, row);
	if (function->file == file)
		walk->last_lines[row] = GREATER(walk->last_lines[row], line);
	uint32_t number = intern_spot(walk, file, line, column);
	if (number == NONE)
		return NONE;
	struct spot *spot = &walk->spots.list.items[number];
	spot->facts |= walk->facts | SPOT_HAS_CODE | (function->file == file ? 0 : SPOT_INCLUDED);
	spot->is_optimised |= walk->is_optimised;
	struct verdict verdict = walk->verdicts[row];
	spot->function = verdict_join(spot->function, verdict);
	const struct vanishing *vanished = walk->scope->verdicts->vanished;
	spot->may_be_folded |=
	        verdict.status == STATUS_RAN && vanished && vanished[row].ground == GROUND_CALL;
	spot->has_twin |= verdict.doubt == DOUBT_FOLDED;
	if (verdict.doubt == DOUBT_VANISHED)
		spot->unseen = verdict_join(spot->unseen, verdict);
	else if (verdict.status == STATUS_NOT_SEEN)
		spot->verdict = verdict_join(spot->verdict, verdict);
	return number;
}

// What the runs show of some code of the host, which ran.
static struct verdict judge_range(const struct walk *walk, struct code_range range)
{
	const struct sightings *sightings = &walk->scope->verdicts->sightings;
	uint8_t seen = 0;
	bool watched = true, complete = false;
	VEC_EACH (view, &sightings->views) {
		bool probed = range.offset + range.size <= view->unwatched.size &&
		              !bitmap_has_any(&view->unwatched, range.offset, range.size);
		seen |= bitmap_has_any(&view->hits, range.offset, range.size) ? view->evidence : 0;
		watched &= probed || !bitmap_has(&view->bodies, walk->host);
		complete |= probed && view->complete;
	}
	if (!seen && inference_proves_range(sightings->inference, walk->host, range))
		seen = MARK_INFERRED;
	if (seen)
		return (struct verdict){ STATUS_RAN, seen, DOUBT_NONE };
	if (!watched || (sightings->bodies[walk->host] & MARK_INFERRED))
		return (struct verdict){ STATUS_MAYBE_RAN, 0, DOUBT_HOST_RAN };
	return complete ? (struct verdict){ STATUS_NEVER_RAN }
	                : (struct verdict){ STATUS_NOT_SEEN, 0, DOUBT_INCOMPLETE_RUNS };
}

static struct verdict judge_code(const struct walk *walk, struct code_range range)
{
	struct verdict host = walk->instances.items[0].verdict;
	return host.status == STATUS_RAN ? judge_range(walk, range) : host;
}

// `hit` is what it shows if the verdict is that the code ran.
static void add_verdict(struct spot *spot, struct verdict verdict, enum hit hit, uint8_t *best_hit)
{
	if (verdict.status != STATUS_RAN) {
		spot->verdict = verdict_join(spot->verdict, verdict);
		return;
	}
	spot->seen |= verdict.evidence;
	*best_hit = (uint8_t)GREATER(*best_hit, hit);
}

// The pieces of two holders may alternate, and each is to count once.
static void add_holder(struct walk *walk, struct spot *spot, const struct instance *instance)
{
	uint32_t fresh = (uint32_t)walk->held.count;
	uint64_t key = map_key(instance->holder, (uint32_t)(spot - walk->spots.list.items));
	if (instance->holder && instance->holder != spot->last_holder &&
	    map_intern(&walk->held, key, fresh) == fresh)
		spot->holders++;
	spot->last_holder = instance->holder;
}

// A piece is code of its own spot, and of each call site that leads to it.
struct level {
	struct instance *instance;
	struct spot *spot; // or NULL
};

static struct level level_at(struct walk *walk, uint32_t instance, uint32_t spot)
{
	return (struct level){ instance == NONE ? NULL : &walk->instances.items[instance],
		               spot == NONE ? NULL : &walk->spots.list.items[spot] };
}

static uint32_t instance_of(const struct walk *walk, const struct piece *piece)
{
	return piece->copy == NONE
	               ? 0
	               : piece->copy - index_body(walk->index, walk->host)->copies.first + 1;
}

static struct level level_of(struct walk *walk, const struct piece *piece)
{
	return level_at(walk, instance_of(walk, piece),
	                walk->piece_spots.items[piece - walk->pieces.list.items]);
}

static struct level level_above(struct walk *walk, struct level level)
{
	return level_at(walk, level.instance->parent, level.instance->call_site);
}

static void note_branches(struct walk *walk, const struct piece *block, const struct piece *piece)
{
	for (struct level level = level_of(walk, piece); level.instance;
	     level = level_above(walk, level)) {
		struct instance *instance = level.instance;
		if (instance->block != block) {
			instance->block = block;
			instance->branch = instance->later_line = NONE;
		}
		if (!level.spot || level.spot->statement == NONE)
			continue;
		if (statement_branches(&walk->spots.graphs.items[level.spot->file]
		                                .rows[level.spot->statement]))
			instance->branch = LESSER(instance->branch, level.spot->statement);
	}
}

// Code that shares a basic block with an earlier branch of the source was hoisted over that branch,
// or made a part of a select. Without source, the sign is code of an earlier line that follows it.
static bool may_be_hoisted(struct level level)
{
	if (!level.spot)
		return false;
	return level.spot->statement == NONE ? level.instance->later_line < level.spot->line
	                                     : level.instance->branch < level.spot->statement;
}

static enum hit hit_in(const struct piece *piece)
{
	return piece->flags & PIECE_IN_JOIN ? HIT_JOINED : HIT_PROVED;
}

// A call that vanished did not reach the abort or the panic of what it inlines.
static void add_call(struct spot *spot, bool is_inlined_abort)
{
	if (!is_inlined_abort)
		spot->facts |= SPOT_CALLS;
	else if (spot->unseen.status == STATUS_NEVER_RAN)
		spot->inlines_abort = true;
}

static void add_piece(struct walk *walk, const struct piece *piece)
{
	struct level level = level_of(walk, piece);
	if (!level.spot && level.instance->parent == NONE)
		return;
	const struct instance *innermost = level.instance;
	struct verdict verdict =
	        judge_code(walk, (struct code_range){ piece->offset, piece->size });
	bool has_effect = (piece->flags & PIECE_CALLS) || verdict.evidence == MARK_INFERRED;
	// If it was hoisted out of a call, it proves nothing of what is inside that call either.
	const struct instance *hoisted = NULL;
	for (struct level at = level; at.instance && !has_effect && verdict.status == STATUS_RAN;
	     at = level_above(walk, at))
		hoisted = may_be_hoisted(at) ? at.instance : hoisted;
	for (; level.instance; level = level_above(walk, level)) {
		if (level.spot) {
			bool is_proof = !hoisted && level.instance->verdict.status == STATUS_RAN;
			add_verdict(level.spot, verdict, is_proof ? hit_in(piece) : HIT_MOVABLE,
			            &level.spot->code_hit);
			add_holder(walk, level.spot, level.instance);
			if (piece->flags & PIECE_CALLS)
				add_call(level.spot, level.instance != innermost &&
				                             (piece->flags & PIECE_ENDS_IN_CALL));
			level.instance->later_line =
			        LESSER(level.instance->later_line, level.spot->line);
		}
		hoisted = hoisted == level.instance ? NULL : hoisted;
	}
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

static void add_block(struct walk *walk, const struct piece *block, const struct piece *end)
{
	for (const struct piece *piece = block; piece < end; piece++) {
		struct spot *spot = level_of(walk, piece).spot;
		if (spot && !(spot->facts & SPOT_LEADS) && leads_its_line(piece))
			spot->facts |= SPOT_LEADS;
		if (walk->instances.items[0].verdict.status == STATUS_RAN)
			note_branches(walk, block, piece);
	}
	for (const struct piece *piece = end; piece-- > block;)
		add_piece(walk, piece);
}

// gcc keeps the markers of a short branch that it turns into a select.
static bool follows_its_guard(struct walk *walk, const struct spot *spot)
{
	if (spot->statement == NONE)
		return false;
	const struct source_graph *graph = &walk->spots.graphs.items[spot->file];
	bool found = false;
	size_t count = walk->marked.count;
	for (size_t i = count - LESSER(count, (size_t)MOST_MARKERS_BACK); i < count && !found; i++)
		found = walk->marked.items[i] >> 32 == spot->file &&
		        source_graph_guards(graph, (uint32_t)walk->marked.items[i],
		                            spot->statement);
	VEC_PUSH(&walk->marked, map_key(spot->file, spot->statement));
	return found;
}

// A marker at the start of a block may be the last of the block before it.
static void add_markers(struct walk *walk, const struct piece *piece, uint32_t *next)
{
	if (piece->flags & PIECE_STARTS_BLOCK)
		walk->marked.count = 0;
	for (; *next < index_marker_count(walk->index); ++*next) {
		const struct line *marker = index_marker(walk->index, *next);
		if (marker->offset >= piece->offset + piece->size)
			return;
		uint32_t row =
		        marker->offset < piece->offset
		                ? NONE
		                : intern_spot(walk, marker->file, marker->line, marker->column);
		if (row == NONE)
			continue;
		struct spot *spot = &walk->spots.list.items[row];
		bool is_inside = marker->offset > piece->offset || marker->line == piece->line ||
		                 (piece->flags & (PIECE_STARTS_BLOCK | PIECE_FOLLOWS_TEST)) !=
		                         PIECE_STARTS_BLOCK;
		struct verdict verdict = judge_code(walk, (struct code_range){ marker->offset, 1 });
		if (!is_inside && verdict.status != STATUS_RAN && piece != walk->pieces.list.items)
			verdict = verdict_join(
			        verdict, judge_code(walk, (struct code_range){ piece[-1].offset,
			                                                       piece[-1].size }));
		bool is_proof = !follows_its_guard(walk, spot) && is_inside;
		add_verdict(spot, verdict, is_proof ? hit_in(piece) : HIT_MOVABLE,
		            &spot->marker_hit);
		spot->facts |= SPOT_MARKED;
	}
}

static void add_body(struct walk *walk, uint32_t body)
{
	pieces_cut(&walk->pieces, walk->index, body);
	if (!walk->pieces.list.count)
		return;
	const struct piece *first = walk->pieces.list.items, *end = first + walk->pieces.list.count;
	uint32_t marker = item_lower_bound(&walk->index->item, INDEX_MARKERS, first->offset);
	walk->piece_spots.count = 0;
	for (const struct piece *piece = first; piece < end; piece++) {
		uint32_t function = walk->instances.items[instance_of(walk, piece)].function;
		VEC_PUSH(&walk->piece_spots,
		         add_code(walk, function, piece->file, piece->line, piece->column));
		add_markers(walk, piece, &marker);
	}
	for (const struct piece *block = first, *next; block < end; block = next) {
		for (next = block + 1; next < end && !(next->flags & PIECE_STARTS_BLOCK);)
			next++;
		add_block(walk, block, next);
	}
}

static void list_instances(struct walk *walk)
{
	struct verdicts *verdicts = walk->scope->verdicts;
	const struct body *host = index_body(walk->index, walk->host);
	const struct inline_copy *copies = index_copy_span(walk->index, host->copies);
	walk->is_optimised = host->unit == NONE ||
	                     !(index_unit(walk->index, host->unit)->flags & UNIT_UNOPTIMISED);
	walk->instances.count = walk->parents.count = 0;
	VEC_PUSH(&walk->instances, (struct instance){ host->function, NONE, NONE,
	                                              verdict_of_body(verdicts, walk->host) });
	VEC_PUSH(&walk->parents, 0);
	for (uint32_t i = 0; i < host->copies.count; i++) {
		walk->parents.count = LESSER(walk->parents.count, GREATER(copies[i].depth, 1U));
		uint32_t parent = VEC_LAST(&walk->parents);
		const struct call_site *site = index_call_site(walk->index, host->copies.first + i);
		uint32_t spot = copies[i].flags & COPY_UNPLACED
		                        ? NONE
		                        : add_code(walk, walk->instances.items[parent].function,
		                                   site->file, site->line, site->column);
		if (spot == NONE) {
			spot = walk->instances.items[parent].call_site;
			parent = walk->instances.items[parent].parent;
		}
		VEC_PUSH(&walk->parents, i + 1);
		VEC_PUSH(&walk->instances,
		         (struct instance){ copies[i].function, parent, spot,
		                            verdict_of_copy(verdicts, host->copies.first + i) });
	}
	VEC_EACH (instance, &walk->instances)
		instance->holder =
		        instance->verdict.status == STATUS_RAN ? ++walk->holder_count : 0;
}

// The line that names a function ran if the function did, even if it has no instruction.
static void add_bounds(struct walk *walk, uint32_t row)
{
	const struct function *function = index_function(walk->index, row);
	walk->is_optimised = !function->bodies.count; // its bodies have had their say
	uint32_t head = add_code(walk, row, function->file, function->line, 0);
	if (head == NONE)
		return;
	struct spot *spot = &walk->spots.list.items[head];
	add_verdict(spot, walk->verdicts[row], HIT_PROVED, &spot->code_hit);
	spot->facts |= SPOT_NAMES_FUNCTION;
	spot->instances += walk->instances_that_ran[row];
	uint32_t last = intern_spot(walk, function->file, walk->last_lines[row], 0);
	walk->spots.list.items[last].facts |= SPOT_ENDS_FUNCTION;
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

static void walk_part(void *context, size_t part, unsigned worker)
{
	(void)worker;
	struct walk walk = ((struct walk *)context)[part]; // threads must not share its cache lines
	uint32_t count = index_function_count(walk.index);
	walk.last_lines = xcalloc(count, sizeof *walk.last_lines);
	walk.instances_that_ran = xcalloc(count, sizeof *walk.instances_that_ran);
	for (const uint32_t *body = walk.bodies; body < walk.bodies_end; body++) {
		walk.host = index_body(walk.index, *body)->owner;
		list_instances(&walk);
		VEC_EACH (instance, &walk.instances)
			if (*body == walk.host && instance->holder && instance->function < count)
				walk.instances_that_ran[instance->function]++;
		add_body(&walk, *body);
		map_free(&walk.held);
	}
	map_free(&walk.spots.rows);
	vec_free(&walk.marked);
	vec_free(&walk.piece_spots);
	pieces_free(&walk.pieces);
	vec_free(&walk.instances);
	vec_free(&walk.parents);
	((struct walk *)context)[part] = walk;
}

static void absorb_part(struct walk *whole, struct walk *part)
{
	spots_merge(&whole->spots, &part->spots);
	for (uint32_t row = 0; row < index_function_count(whole->index); row++) {
		whole->last_lines[row] = GREATER(whole->last_lines[row], part->last_lines[row]);
		whole->instances_that_ran[row] += part->instances_that_ran[row];
	}
	vec_free(&part->spots.list);
	free(part->last_lines);
	free(part->instances_that_ran);
}

static void walk_in_parts(struct walk *whole, const vec_u32 *bodies)
{
	if (!bodies->count)
		return;
	size_t count = LESSER(bodies->count / LEAST_BODIES_PER_PART + 1,
	                      (size_t)LESSER(workers_limit() * PARTS_PER_WORKER, MOST_PARTS));
	SCOPED(free_pointer) struct walk *parts = xcalloc(count, sizeof *parts);
	for (size_t i = 0; i < count; i++) {
		parts[i] = *whole;
		parts[i].spots = (struct spots){ .graphs = whole->spots.graphs };
		parts[i].bodies = bodies->items + bodies->count * i / count;
		parts[i].bodies_end = bodies->items + bodies->count * (i + 1) / count;
	}
	workers_run(count, walk_part, parts);
	for (size_t i = 0; i < count; i++)
		absorb_part(whole, &parts[i]);
}

void spots_add(struct spots *spots, const struct spot_scope *scope, uint32_t *last_lines)
{
	const struct index *index = scope->verdicts->sightings.index;
	uint32_t count = index_function_count(index);
	SCOPED(bitmap_free) struct bitmap wanted = bitmap_new(count);
	SCOPED(bitmap_free) struct bitmap hosts = bitmap_new(index_body_count(index));
	SCOPED(free_pointer) struct verdict *verdicts = xcalloc(count, sizeof *verdicts);
	VEC_EACH (function, scope->functions) {
		bitmap_add(&wanted, *function);
		verdicts_prepare(scope->verdicts, *function);
		verdicts[*function] = verdict_of(scope->verdicts, *function);
		add_hosts(index, *function, &hosts);
	}
	SCOPED(vec_free) vec_u32 bodies = { 0 };
	for (uint32_t body = 0; body < index_body_count(index); body++)
		if (bitmap_has(&hosts, index_body(index, body)->owner))
			VEC_PUSH(&bodies, body);

	struct walk walk = { scope, index, &wanted, verdicts, .spots = *spots };
	walk.last_lines = last_lines;
	walk.instances_that_ran = xcalloc(count, sizeof *walk.instances_that_ran);
	VEC_EACH (view, &scope->verdicts->sightings.views)
		walk.facts |= view->watch == WATCH_ADDRESSES ? SPOT_MEASURED : 0;
	walk_in_parts(&walk, &bodies);
	VEC_EACH (function, scope->functions)
		add_bounds(&walk, *function);
	free(walk.instances_that_ran);
	*spots = walk.spots;
}
