#include "query/analysis/lines/spots/spot_walk.h"

#include "db/system/workers.h"
#include "query/analysis/code/units.h"
#include "query/analysis/lines/spots/code_hits.h"
#include "query/analysis/lines/spots/discarded_lines.h"
#include "query/analysis/lines/spots/hops.h"
#include "query/analysis/lines/spots/marker_hits.h"
#include "query/analysis/lines/spots/stray_pieces.h"
#include "query/analysis/survival/builds.h"

// Each part has spots of its own, which must be merged, so parts are few and large.
enum { PARTS_PER_WORKER = 4, MOST_PARTS = 32, LEAST_BODIES_PER_PART = 256 };

// Goes through a part of the bodies.
struct walk {
	const struct spot_scope *scope;
	const struct index *index;
	const struct bitmap *wanted;         // functions
	const struct verdict *verdicts;      // of the wanted functions
	const struct bitmap *unoptimised;    // units
	uint16_t facts;                      // of every spot
	const uint64_t *bodies, *bodies_end; // each is a host and one of its bodies
	struct spots spots;
	uint32_t *last_lines, *holders; // for each function
	uint32_t holder_count;
	struct host_walk host;
	bool from_gcc, from_go; // the host is
	vec_u32 parents;
};

static bool starts_function(const struct host_walk *host, uint32_t number)
{
	const struct spot *spot = &host->spots->list.items[number];
	return spot->statement != NONE &&
	       (graph_of(host, spot)->rows[spot->statement].flags & STATEMENT_ENTRY);
}

static uint32_t function_symbol(const struct index *index, uint32_t row)
{
	return row < index_function_count(index) ? index_function(index, row)->symbol : 0;
}

static uint32_t callee_symbol(const struct index *index, const struct piece *piece)
{
	if (!(piece->flags & PIECE_CALLS))
		return 0;
	const struct call *call = index_call(index, piece->last_call);
	return call->callee == NONE ? call->import : index_body(index, call->callee)->symbol;
}

// The spot for some code of a function; NONE if it is out of scope. `callee` is the symbol of what
// it calls or inlines, or 0.
static uint32_t add_code(struct walk *walk, uint32_t row, uint32_t file, uint32_t line,
                         uint32_t column, uint32_t callee)
{
	if (!bitmap_has(walk->wanted, row))
		return NONE;
	const struct function *function = index_function(walk->index, row);
	if (function->file == file)
		walk->last_lines[row] = GREATER(walk->last_lines[row], line);
	uint32_t number = intern_spot(&walk->host, file, line, column);
	if (number == NONE)
		return NONE;
	// Go has no columns to tell a closure's head from the statement that makes it.
	if (walk->from_go && line != function->line && starts_function(&walk->host, number))
		number = intern_spot(&walk->host, file, line, 1);
	struct spot *spot = &walk->spots.list.items[number];
	if (callee && walk->host.is_optimised && !walk->from_gcc &&
	    is_stray_destructor(&walk->host, spot, callee)) {
		spot->ends_scope = true;
		return NONE;
	}
	spot->facts |= walk->facts | SPOT_HAS_CODE | (function->file == file ? 0 : SPOT_INCLUDED);
	spot->is_optimised |= walk->host.is_optimised;
	spot->from_gcc |= walk->from_gcc;
	spot->from_go |= walk->from_go;
	struct verdict verdict = walk->verdicts[row];
	spot->function = verdict_join(spot->function, verdict);
	const struct vanishing *vanished = walk->scope->verdicts->vanished;
	enum vanishing_ground ground = vanished ? vanished[row].ground : GROUND_NONE;
	spot->may_be_folded |= verdict.status == STATUS_RAN ? ground == GROUND_CALL
	                                                    : verdict.doubt == DOUBT_VANISHED &&
	                                                              ground != GROUND_SILENT_COPY;
	spot->has_stand_in |= ground == GROUND_CALL && vanished[row].has_stand_in;
	spot->has_twin |= verdict.doubt == DOUBT_FOLDED;
	if (verdict.doubt == DOUBT_VANISHED)
		spot->unseen = verdict_join(spot->unseen, verdict);
	else if (verdict.status == STATUS_NOT_SEEN)
		spot->verdict = verdict_join(spot->verdict, verdict);
	return number;
}

static void list_instances(struct walk *walk, uint32_t body)
{
	struct verdicts *verdicts = walk->scope->verdicts;
	const struct body *host = index_body(walk->index, body);
	const struct inline_copy *copies = index_copy_span(walk->index, host->copies);
	__auto_type instances = &walk->host.instances;
	instances->count = walk->parents.count = 0;
	VEC_PUSH(instances,
	         (struct instance){ host->function, NONE, NONE, verdict_of_body(verdicts, body) });
	VEC_PUSH(&walk->parents, 0);
	for (uint32_t i = 0; i < host->copies.count; i++) {
		walk->parents.count = LESSER(walk->parents.count, GREATER(copies[i].depth, 1U));
		uint32_t parent = VEC_LAST(&walk->parents);
		const struct call_site *site = index_call_site(walk->index, host->copies.first + i);
		uint32_t spot =
		        copies[i].flags & COPY_UNPLACED
		                ? NONE
		                : add_code(walk, instances->items[parent].function, site->file,
		                           site->line, site->column,
		                           function_symbol(walk->index, copies[i].function));
		if (spot == NONE) {
			spot = instances->items[parent].call_site;
			parent = instances->items[parent].parent;
		}
		VEC_PUSH(&walk->parents, i + 1);
		VEC_PUSH(instances,
		         (struct instance){ copies[i].function, parent, spot,
		                            verdict_of_copy(verdicts, host->copies.first + i) });
	}
}

static void number_holders(struct walk *walk)
{
	VEC_EACH (instance, &walk->host.instances) {
		if (instance->verdict.status != STATUS_RAN &&
		    instance->verdict.doubt != DOUBT_MOVED)
			continue;
		instance->holder = ++walk->holder_count;
		if (instance->function < index_function_count(walk->index))
			walk->holders[instance->function]++;
	}
}

// Returns the first body of the next host.
static const uint64_t *add_host(struct walk *walk, const uint64_t *body)
{
	struct host_walk *host = &walk->host;
	host->host = (uint32_t)(*body >> 32);
	const struct body *own = index_body(walk->index, host->host);
	host->entry = (uint32_t)(own->address - index_facts(walk->index)->code_base);
	walk->host.is_optimised = !bitmap_has(walk->unoptimised, own->unit);
	walk->from_gcc = unit_is_from_gcc(walk->index, own->unit);
	walk->from_go = unit_is_go(walk->index, own->unit);
	list_instances(walk, host->host);
	number_holders(walk);
	pieces_clear(&host->pieces);
	for (; body < walk->bodies_end && *body >> 32 == host->host; body++)
		pieces_cut(&host->pieces, walk->index, (uint32_t)*body);
	host->piece_spots.count = 0;
	VEC_EACH (piece, &host->pieces.list)
		VEC_PUSH(&host->piece_spots,
		         add_code(walk, host->instances.items[piece->instance].function,
		                  piece->file, piece->line, piece->column,
		                  callee_symbol(walk->index, piece)));
	if (!host->is_optimised && host_ran(host))
		stray_pieces_disown(host);
	code_hits_add(host);
	if (host->is_optimised && host_ran(host))
		hops_add(host);
	if (index_marker_count(walk->index))
		marker_hits_add(host);
	return body;
}

// The line that names a function ran if the function did, even if it has no instruction.
static void add_bounds(struct walk *walk, uint32_t row)
{
	const struct function *function = index_function(walk->index, row);
	// One without code may have been folded away, unless it never ran. Any other's code says.
	walk->host.is_optimised = !function->bodies.count && !function->copies.count &&
	                          walk->verdicts[row].status != STATUS_NEVER_RAN;
	uint32_t head = add_code(walk, row, function->file, function->line, 0, 0);
	if (head == NONE)
		return;
	struct spot *spot = &walk->spots.list.items[head];
	spot_add_verdict(spot, walk->verdicts[row], HIT_PROVED, &spot->code_hit);
	spot->facts |= SPOT_NAMES_FUNCTION;
	spot->instances += walk->holders[row];
	uint32_t last = intern_spot(&walk->host, function->file, walk->last_lines[row], 0);
	walk->spots.list.items[last].facts |= SPOT_ENDS_FUNCTION;
	if (!function->bodies.count && !function->copies.count)
		walk->last_lines[row] =
		        last_line_in_source(&walk->spots, &walk->spots.list.items[head]);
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

static void host_walk_free(struct host_walk *host)
{
	vec_free(&host->instances);
	pieces_free(&host->pieces);
	vec_free(&host->piece_spots);
	vec_free(&host->blocks);
	vec_free(&host->ways);
	vec_free(&host->pending);
	vec_free(&host->levels);
	vec_free(&host->marked);
}

static void walk_part(void *context, size_t part, unsigned worker)
{
	(void)worker;
	struct walk walk = ((struct walk *)context)[part]; // threads must not share its cache lines
	uint32_t count = index_function_count(walk.index);
	walk.last_lines = xcalloc(count, sizeof *walk.last_lines);
	walk.holders = xcalloc(count, sizeof *walk.holders);
	walk.host.spots = &walk.spots;
	for (const uint64_t *body = walk.bodies; body < walk.bodies_end;)
		body = add_host(&walk, body);
	map_free(&walk.spots.rows);
	map_free(&walk.spots.known_hops);
	host_walk_free(&walk.host);
	vec_free(&walk.parents);
	((struct walk *)context)[part] = walk;
}

static void absorb_part(struct walk *whole, struct walk *part)
{
	spots_merge(&whole->spots, &part->spots);
	for (uint32_t row = 0; row < index_function_count(whole->index); row++) {
		whole->last_lines[row] = GREATER(whole->last_lines[row], part->last_lines[row]);
		whole->holders[row] += part->holders[row];
	}
	vec_free(&part->spots.list);
	vec_free(&part->spots.hops);
	free(part->last_lines);
	free(part->holders);
}

// The first body from `row` on that starts a host.
static const uint64_t *host_from(const vec_u64 *bodies, size_t row)
{
	while (row && row < bodies->count &&
	       bodies->items[row] >> 32 == bodies->items[row - 1] >> 32)
		row++;
	return bodies->items + row;
}

static void walk_in_parts(struct walk *whole, const vec_u64 *bodies)
{
	if (!bodies->count)
		return;
	size_t count = LESSER(bodies->count / LEAST_BODIES_PER_PART + 1,
	                      (size_t)LESSER(workers_limit() * PARTS_PER_WORKER, MOST_PARTS));
	SCOPED(free_pointer) struct walk *parts = xcalloc(count, sizeof *parts);
	for (size_t i = 0; i < count; i++) {
		parts[i] = *whole;
		parts[i].spots = (struct spots){ .graphs = whole->spots.graphs };
		parts[i].bodies = host_from(bodies, bodies->count * i / count);
		parts[i].bodies_end = host_from(bodies, bodies->count * (i + 1) / count);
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
		verdicts[*function] = verdict_of_text(scope->verdicts, *function);
		add_hosts(index, *function, &hosts);
	}
	SCOPED(vec_free) vec_u64 bodies = { 0 };
	for (uint32_t body = 0; body < index_body_count(index); body++)
		if (bitmap_has(&hosts, index_body(index, body)->owner))
			VEC_PUSH(&bodies, map_key(index_body(index, body)->owner, body));
	VEC_SORT(&bodies, compare_u64);
	SCOPED(bitmap_free) struct bitmap unoptimised = units_unoptimised(index);

	struct walk walk = { scope, index, &wanted, verdicts, &unoptimised, .spots = *spots };
	walk.host = (struct host_walk){ &scope->verdicts->sightings, &walk.spots, scope->files,
		                        scope->verdicts->vanished };
	walk.last_lines = last_lines;
	walk.holders = xcalloc(count, sizeof *walk.holders);
	VEC_EACH (view, &scope->verdicts->sightings.views)
		walk.facts |= view->watch == WATCH_ADDRESSES ? SPOT_MEASURED : 0;
	walk_in_parts(&walk, &bodies);
	VEC_EACH (function, scope->functions)
		add_bounds(&walk, *function);
	free(walk.holders);
	*spots = walk.spots;
}
