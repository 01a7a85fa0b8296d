// Settles the claims on code into bodies that overlap only by being folded.
#include "indexer/binary/functions/index_builder.h"

struct unit_range {
	struct address_range extent;
	uint32_t unit;
};

struct body_maker {
	struct index_builder *builder;
	VEC(struct unit_range) unit_extents; // sorted
	vec_u32 earlier_bodies;              // for each body, its function's previous one, or NONE
};

static void list_unit_extents(struct body_maker *maker)
{
	const struct index_builder *builder = maker->builder;
	VEC_EACH (scan, &builder->units.scans)
		for (uint32_t i = 0; i < scan->code.count; i++) {
			struct code_range range = scan->ranges.items[scan->code.first + i];
			uint64_t start = builder->layout.code_base + range.offset;
			VEC_PUSH(&maker->unit_extents,
			         (struct unit_range){
			                 { start, start + range.size },
			                 (uint32_t)(scan - builder->units.scans.items) });
		}
	VEC_SORT(&maker->unit_extents, compare_address_ranges);
}

static uint32_t unit_at(const struct body_maker *maker, uint64_t address)
{
	size_t count = ROWS_UP_TO(&maker->unit_extents, address);
	const struct unit_range *last = count ? &maker->unit_extents.items[count - 1] : NULL;
	return last && address < last->extent.end ? last->unit : NONE;
}

// The stretch that the claims on one address share. `next` is where the following claims start.
static struct body measure(const struct index_builder *builder, const struct claim *claims,
                           size_t count, uint64_t next)
{
	struct body body = { .address = claims->address };
	for (size_t i = 0; i < count; i++)
		body.size = GREATER(body.size, claims[i].size);
	uint64_t room = LESSER(next, address_range_find(&builder->layout.code, body.address)->end) -
	                body.address;
	const struct address_range *unwound =
	        body.size ? NULL : address_range_find(&builder->unwound, body.address);
	if (unwound)
		body.size = (uint32_t)(unwound->end - body.address);
	body.flags = body.size ? 0 : BODY_SIZE_GUESSED;
	body.size = (uint32_t)(body.size ? LESSER(body.size, room) : room);
	struct span symbols = symbols_at(&builder->symbols, body.address);
	for (uint32_t i = 0; i < symbols.count; i++) {
		uint32_t flags = builder->symbols.code.items[symbols.first + i].flags;
		body.flags |= (flags & SYMBOL_EXPORTED ? BODY_EXPORTED : 0U) |
		              (flags & SYMBOL_RESOLVER ? BODY_RESOLVER : 0U);
	}
	return body;
}

static bool is_clone(struct index_builder *builder, const struct claim *claim)
{
	return !claim->cold && claim->symbol &&
	       (linkage_names_clone(&claim->symbol->name) ||
	        function_set_is_part(&builder->functions, claim->symbol));
}

static void add_body(struct body_maker *maker, struct body body, const struct claim *claim)
{
	struct index_builder *builder = maker->builder;
	struct index_tables *tables = builder->tables;
	struct function_draft *draft = builder_draft(builder, claim->function);
	body.function = claim->function;
	body.owner = (uint32_t)tables->bodies.count;
	body.unit = claim->unit != NONE ? claim->unit : unit_at(maker, body.address);
	body.flags |= is_clone(builder, claim) ? BODY_CLONE : 0U;
	const struct unit_scan *scan =
	        body.unit == NONE ? NULL : &builder->units.scans.items[body.unit];
	const struct subprogram *subprogram = claim_subprogram(builder, claim);
	bool described = subprogram && (subprogram->ranges.count ||
	                                (subprogram->discarded && (body.flags & BODY_FOLDED)));
	// Assembly inlines nothing, and with line tables only, no DIE means that nothing is
	// inlined.
	if (!scan || scan->fault || !(described || scan->lines_only || unit_is_assembly(scan)))
		body.flags |= BODY_NO_DEBUG_INFO;
	if (scan && !subprogram && !draft->file && (scan->lines_only || unit_is_assembly(scan)))
		draft->file = builder_file_at(builder,
		                              (uint32_t)(body.address - builder->layout.code_base));
	VEC_PUSH(&maker->earlier_bodies, draft->last_body);
	draft->last_body = body.owner;
	VEC_PUSH(&tables->bodies, body);
	VEC_PUSH(&builder->body_claims, *claim);
}

static const struct declaration *declaration_in(const struct index_builder *builder,
                                                const struct claim *claim)
{
	return &builder->units.scans.items[claim->unit]
	                .declarations.items[claim_subprogram(builder, claim)->declaration];
}

// Every unit that uses an inline function describes it, and the linker keeps one of them.
static bool repeats(const struct index_builder *builder, const struct claim *claim,
                    const struct claim *first)
{
	if (claim == first || first->subprogram == NONE || claim->unit == first->unit)
		return false;
	return linkage_same_stem(&declaration_in(builder, claim)->key,
	                         &declaration_in(builder, first)->key);
}

// gcc can describe two instances of a template by one name, as for two lambdas of a function.
static bool claims_differ(const struct index_builder *builder, const struct claim *one,
                          const struct claim *other)
{
	if (one->function != other->function)
		return true;
	return one->subprogram != NONE && other->subprogram != NONE && one->unit == other->unit &&
	       one->subprogram != other->subprogram &&
	       (declaration_in(builder, one)->flags & DECLARED_BY_NAME) &&
	       declaration_in(builder, one) != declaration_in(builder, other);
}

static void add_bodies(struct body_maker *maker, const struct claim *claims, size_t count,
                       uint64_t next)
{
	struct index_builder *builder = maker->builder;
	struct body shape = measure(builder, claims, count, next);
	for (size_t i = 1; i < count; i++)
		if (claims_differ(builder, &claims[i], claims))
			shape.flags |= BODY_FOLDED;
	size_t first_body = builder->tables->bodies.count;
	for (const struct claim *claim = claims; claim < claims + count; claim++) {
		const struct function_draft *draft = builder_draft(builder, claim->function);
		bool is_first = draft->last_body == NONE || draft->last_body < first_body;
		if (is_first)
			add_body(maker, shape, claim);
		const struct subprogram *subprogram = claim_subprogram(builder, claim);
		if (subprogram && !claim->cold &&
		    (is_first ||
		     !repeats(builder, claim, &builder->body_claims.items[draft->last_body])))
			VEC_PUSH(&builder->hosts,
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
	const struct index_builder *builder = maker->builder;
	struct body *body = &builder->tables->bodies.items[row];
	const struct claim *part = &builder->body_claims.items[row];
	size_t best = 0;
	for (uint32_t other = builder_draft(builder, body->function)->last_body; other != NONE;
	     other = maker->earlier_bodies.items[other]) {
		const struct claim *claim = &builder->body_claims.items[other];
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

static void link_sleds(struct index_builder *builder)
{
	struct index_tables *tables = builder->tables;
	for (uint32_t row = 0; row < tables->xray_functions.count; row++) {
		struct xray_function *function = &tables->xray_functions.items[row];
		struct span bodies = bodies_at(tables, builder->xray_addresses.items[row]);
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

// Assemblers keep tables among their code, under labels like those of functions.
static bool may_be_data(const struct index_builder *builder, const struct body *body,
                        const struct claim *claim)
{
	if (!claim->symbol || !(claim->symbol->flags & SYMBOL_LABEL) || claim->subprogram != NONE ||
	    body->xray_id || (body->flags & (BODY_CONSTRUCTOR | BODY_DESTRUCTOR)) ||
	    body->address == builder->tables->facts.items[0].entry_point)
		return false;
	const struct address_range *unwound = address_range_find(&builder->unwound, body->address);
	return !unwound || unwound->start != body->address;
}

void builder_make_bodies(struct index_builder *builder)
{
	struct body_maker maker = { builder };
	list_unit_extents(&maker);
	const struct claim *claims = builder->claims.items;
	for (size_t first = 0, end = 0, count = builder->claims.count; first < count; first = end) {
		while (end < count && claims[end].address == claims[first].address)
			end++;
		add_bodies(&maker, claims + first, end - first,
		           end < count ? claims[end].address : UINT64_MAX);
	}
	vec_free(&builder->claims);
	VEC_SORT(&builder->hosts, compare_hosts);
	for (uint32_t row = 0; row < builder->body_claims.count; row++)
		if (builder->body_claims.items[row].cold)
			find_owner(&maker, row);
	link_sleds(builder);
	mark_bodies(builder->tables, &builder->layout.constructors, BODY_CONSTRUCTOR);
	mark_bodies(builder->tables, &builder->layout.destructors, BODY_DESTRUCTOR);
	for (uint32_t row = 0; row < builder->body_claims.count; row++) {
		struct body *body = &builder->tables->bodies.items[row];
		if (may_be_data(builder, body, &builder->body_claims.items[row]))
			body->flags |= BODY_MAYBE_DATA;
	}
	vec_free(&maker.unit_extents);
	vec_free(&maker.earlier_bodies);
}
