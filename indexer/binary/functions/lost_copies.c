// Inlined copies that the DWARF hints at but does not place.
#include "indexer/binary/functions/index_builder.h"

static void doubt(struct index_builder *builder, const struct unit_scan *scan, uint32_t declaration)
{
	uint32_t function =
	        function_find(&builder->functions, scan, &scan->declarations.items[declaration]);
	if (function != NONE)
		builder_draft(builder, function)->flags |= FUNCTION_COPIES_UNKNOWN;
}

// gcc says of a function that it was inlined even when no instruction of it is left. It says the
// same of one that it only cloned.
static void doubt_vanished(struct index_builder *builder)
{
	const struct index_tables *tables = builder->tables;
	SCOPED(map_free) struct map explained = { 0 }; // by unit and function
	VEC_EACH (body, &tables->bodies) {
		if (body->unit == NONE || !unit_is_gcc(&builder->units.scans.items[body->unit]))
			continue;
		if (body->flags & BODY_CLONE)
			map_put(&explained, map_key(body->unit, body->function), 0);
		for (uint32_t i = 0; i < body->copies.count; i++)
			map_put(&explained,
			        map_key(body->unit,
			                tables->copies.items[body->copies.first + i].function),
			        0);
	}
	VEC_EACH (scan, &builder->units.scans)
		VEC_EACH (subprogram, &scan->subprograms) {
			const struct declaration *declaration =
			        &scan->declarations.items[subprogram->declaration];
			if (!subprogram->said_inlined ||
			    (declaration->flags & DECLARED_WITH_COPIES))
				continue;
			uint32_t function = function_find(&builder->functions, scan, declaration);
			if (map_get(&explained,
			            map_key((uint32_t)(scan - builder->units.scans.items),
			                    function)) == NONE)
				doubt(builder, scan, subprogram->declaration);
		}
}

// Any of them may have been folded into code that runs.
static void doubt_discarded(struct index_builder *builder, const struct unit_scan *scan)
{
	VEC_EACH (subprogram, &scan->subprograms) {
		if (!subprogram->discarded)
			continue;
		doubt(builder, scan, subprogram->declaration);
		for (uint32_t i = 0; i < subprogram->copies.count; i++)
			doubt(builder, scan,
			      scan->copies.items[subprogram->copies.first + i].declaration);
	}
}

void builder_doubt_lost_copies(struct index_builder *builder)
{
	doubt_vanished(builder);
	VEC_EACH (scan, &builder->units.scans)
		if (scan->folding_unclear)
			doubt_discarded(builder, scan);
}
