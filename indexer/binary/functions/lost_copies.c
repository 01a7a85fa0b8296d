// Inlined copies that the DWARF hints at but does not place.
#include "indexer/binary/functions/index_builder.h"

static void doubt(struct index_builder *builder, const struct unit_scan *scan, uint32_t declaration)
{
	uint32_t function =
	        function_find(&builder->functions, scan, &scan->declarations.items[declaration]);
	if (function != NONE)
		builder_draft(builder, function)->flags |= FUNCTION_COPIES_UNKNOWN;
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
	VEC_EACH (scan, &builder->units.scans)
		if (scan->folding_unclear)
			doubt_discarded(builder, scan);
}
