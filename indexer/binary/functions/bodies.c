// Settles the claims on code into bodies that overlap only by being folded.
#include "indexer/binary/functions/reading.h"

struct unit_extent {
	struct extent extent;
	uint32_t unit;
};

struct body_maker {
	struct reading *reading;
	VEC(struct unit_extent) unit_extents; // sorted
	vec_u32 earlier_bodies;               // for each body, its function's previous one, or NONE
};

static void list_unit_extents(struct body_maker *maker)
{
	const struct reading *reading = maker->reading;
	VEC_EACH (scan, &reading->units.scans)
		for (uint32_t i = 0; i < scan->code.count; i++) {
			struct code_range range = scan->ranges.items[scan->code.first + i];
			uint64_t start = reading->layout.code_base + range.offset;
			VEC_PUSH(&maker->unit_extents,
			         (struct unit_extent){
			                 { start, start + range.size },
			                 (uint32_t)(scan - reading->units.scans.items) });
		}
	VEC_SORT(&maker->unit_extents, compare_extents);
}

static uint32_t unit_at(const struct body_maker *maker, uint64_t address)
{
	size_t count = ROWS_UP_TO(&maker->unit_extents, address);
	const struct unit_extent *last = count ? &maker->unit_extents.items[count - 1] : NULL;
	return last && address < last->extent.end ? last->unit : NONE;
}

// The stretch that the claims on one address share. `next` is where the following claims start.
static struct body measure(const struct reading *reading, const struct claim *claims, size_t count,
                           uint64_t next)
{
	struct body body = { .address = claims->address };
	for (size_t i = 0; i < count; i++)
		body.size = GREATER(body.size, claims[i].size);
	uint64_t room =
	        LESSER(next, extent_find(&reading->layout.code, body.address)->end) - body.address;
	const struct extent *unwound =
	        body.size ? NULL : extent_find(&reading->unwound, body.address);
	if (unwound)
		body.size = (uint32_t)(unwound->end - body.address);
	body.flags = body.size ? 0 : BODY_SIZE_GUESSED;
	body.size = (uint32_t)(body.size ? LESSER(body.size, room) : room);
	struct span symbols = symbols_at(&reading->symbols, body.address);
	for (uint32_t i = 0; i < symbols.count; i++) {
		uint32_t flags = reading->symbols.code.items[symbols.first + i].flags;
		body.flags |= (flags & SYMBOL_EXPORTED ? BODY_EXPORTED : 0U) |
		              (flags & SYMBOL_RESOLVER ? BODY_RESOLVER : 0U);
	}
	return body;
}

static bool is_clone(const struct claim *claim)
{
	if (claim->cold || !claim->symbol)
		return false;
	// LTO's suffixes only rename.
	const char *suffix = claim->symbol->name.text + claim->symbol->name.length;
	return *suffix == '.' && !starts_with(suffix, ".llvm.") &&
	       !starts_with(suffix, ".lto_priv.") && !starts_with(suffix, ".__uniq.") &&
	       !(suffix[1] >= '0' && suffix[1] <= '9');
}

static void add_body(struct body_maker *maker, struct body body, const struct claim *claim)
{
	struct reading *reading = maker->reading;
	struct index_tables *tables = reading->tables;
	struct function_draft *draft = reading_draft(reading, claim->function);
	body.function = claim->function;
	body.owner = (uint32_t)tables->bodies.count;
	body.unit = claim->unit != NONE ? claim->unit : unit_at(maker, body.address);
	body.flags |= is_clone(claim) ? BODY_CLONE : 0U;
	const struct unit_scan *scan =
	        body.unit == NONE ? NULL : &reading->units.scans.items[body.unit];
	const struct subprogram *subprogram = claim_subprogram(reading, claim);
	bool described = subprogram && (subprogram->ranges.count ||
	                                (subprogram->discarded && (body.flags & BODY_FOLDED)));
	// Assembly inlines nothing, and with line tables only, no DIE means that nothing is
	// inlined.
	if (!scan || scan->fault || !(described || scan->lines_only || unit_is_assembly(scan)))
		body.flags |= BODY_NO_DEBUG_INFO;
	if (scan && !subprogram && !draft->file && (scan->lines_only || unit_is_assembly(scan)))
		draft->file = reading_file_at(reading,
		                              (uint32_t)(body.address - reading->layout.code_base));
	VEC_PUSH(&maker->earlier_bodies, draft->last_body);
	draft->last_body = body.owner;
	VEC_PUSH(&tables->bodies, body);
	VEC_PUSH(&reading->body_claims, *claim);
}

static const struct declaration *declaration_in(const struct reading *reading,
                                                const struct claim *claim)
{
	return &reading->units.scans.items[claim->unit]
	                .declarations.items[claim_subprogram(reading, claim)->declaration];
}

// Every unit that uses an inline function describes it, and the linker keeps one of them.
static bool repeats(const struct reading *reading, const struct claim *claim,
                    const struct claim *first)
{
	if (claim == first || first->subprogram == NONE || claim->unit == first->unit)
		return false;
	return linkage_same_stem(&declaration_in(reading, claim)->key,
	                         &declaration_in(reading, first)->key);
}

static void add_bodies(struct body_maker *maker, const struct claim *claims, size_t count,
                       uint64_t next)
{
	struct reading *reading = maker->reading;
	struct body shape = measure(reading, claims, count, next);
	for (size_t i = 1; i < count; i++)
		if (claims[i].function != claims->function)
			shape.flags |= BODY_FOLDED;
	size_t first_body = reading->tables->bodies.count;
	for (const struct claim *claim = claims; claim < claims + count; claim++) {
		const struct function_draft *draft = reading_draft(reading, claim->function);
		bool is_first = draft->last_body == NONE || draft->last_body < first_body;
		if (is_first)
			add_body(maker, shape, claim);
		const struct subprogram *subprogram = claim_subprogram(reading, claim);
		if (subprogram && !claim->cold &&
		    (is_first ||
		     !repeats(reading, claim, &reading->body_claims.items[draft->last_body])))
			VEC_PUSH(&reading->hosts,
			         (struct host){ draft->last_body, claim->unit, claim->subprogram,
			                        is_first && subprogram->ranges.count });
	}
}

static int compare_hosts(const void *left, const void *right)
{
	const struct host *one = left, *other = right;
	if (one->body != other->body)
		return COMPARE(one->body, other->body);
	if (one->placed != other->placed)
		return COMPARE(other->placed, one->placed);
	return COMPARE(map_key(one->unit, one->subprogram),
	               map_key(other->unit, other->subprogram));
}

// Without DWARF, "f.part.0.cold" belongs to "f.part.0". A part whose owner is lost owns itself.
static void find_owner(struct body_maker *maker, uint32_t row)
{
	const struct reading *reading = maker->reading;
	struct body *body = &reading->tables->bodies.items[row];
	const struct claim *part = &reading->body_claims.items[row];
	size_t best = 0;
	for (uint32_t other = reading_draft(reading, body->function)->last_body; other != NONE;
	     other = maker->earlier_bodies.items[other]) {
		const struct claim *claim = &reading->body_claims.items[other];
		size_t score = 1;
		if (claim->address == part->entry)
			score = SIZE_MAX;
		else if (claim->symbol && part->symbol &&
		         starts_with(part->symbol->name.text, claim->symbol->name.text))
			score += strlen(claim->symbol->name.text);
		if (!claim->cold && score > best) {
			best = score;
			body->owner = other;
			body->flags |= BODY_COLD;
		}
	}
}

// The rows of the bodies that hold `address`.
static struct span bodies_at(const struct index_tables *tables, uint64_t address)
{
	size_t end = ROWS_UP_TO(&tables->bodies, address), first = end;
	while (first && address - tables->bodies.items[first - 1].address <
	                        tables->bodies.items[first - 1].size)
		first--;
	return (struct span){ (uint32_t)first, (uint32_t)(end - first) };
}

static void mark_bodies(struct index_tables *tables, const vec_u64 *addresses, enum body_flag flag)
{
	VEC_EACH (address, addresses) {
		struct span bodies = bodies_at(tables, *address);
		for (uint32_t i = 0; i < bodies.count; i++)
			tables->bodies.items[bodies.first + i].flags |= flag;
	}
}

static void link_sleds(struct reading *reading)
{
	struct index_tables *tables = reading->tables;
	for (uint32_t row = 0; row < tables->xray_functions.count; row++) {
		struct xray_function *function = &tables->xray_functions.items[row];
		struct span bodies = bodies_at(tables, reading->xray_addresses.items[row]);
		function->body = bodies.count ? bodies.first : NONE;
		for (uint32_t i = 0; i < function->sleds.count; i++)
			tables->sleds.items[function->sleds.first + i].body = function->body;
		uint32_t entries = 1U << SLED_ENTRY | 1U << SLED_ENTRY_ARGUMENT,
		         exits = 1U << SLED_EXIT | 1U << SLED_TAIL;
		for (uint32_t i = 0; i < bodies.count; i++) {
			struct body *body = &tables->bodies.items[bodies.first + i];
			body->xray_id = row + 1; // a later id is patched over an earlier one
			body->flags |= (function->kinds & entries ? BODY_ENTRY_SLED : 0U) |
			               (function->kinds & exits ? BODY_EXIT_SLED : 0U);
			if (body->unit != NONE)
				tables->units.items[body->unit].flags |= UNIT_HAS_SLEDS;
		}
	}
}

void reading_make_bodies(struct reading *reading)
{
	struct body_maker maker = { reading };
	list_unit_extents(&maker);
	const struct claim *claims = reading->claims.items;
	for (size_t first = 0, end = 0, count = reading->claims.count; first < count; first = end) {
		while (end < count && claims[end].address == claims[first].address)
			end++;
		add_bodies(&maker, claims + first, end - first,
		           end < count ? claims[end].address : UINT64_MAX);
	}
	vec_free(&reading->claims);
	VEC_SORT(&reading->hosts, compare_hosts);
	for (uint32_t row = 0; row < reading->body_claims.count; row++)
		if (reading->body_claims.items[row].cold)
			find_owner(&maker, row);
	link_sleds(reading);
	mark_bodies(reading->tables, &reading->layout.constructors, BODY_CONSTRUCTOR);
	mark_bodies(reading->tables, &reading->layout.destructors, BODY_DESTRUCTOR);
	vec_free(&maker.unit_extents);
	vec_free(&maker.earlier_bodies);
}
