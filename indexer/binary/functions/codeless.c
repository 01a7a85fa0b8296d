// Functions of which the debug info has a record, and the binary no code: the linker dropped them,
// the compiler found no use for them, or it inlined them and left no instruction.
#include "indexer/binary/functions/index_builder.h"

// What the compiler or the toolchain wrote is nobody's to test or delete.
static bool is_worth_listing(const struct index_builder *builder,
                             const struct declaration *declaration)
{
	return declaration->name && declaration->file && declaration->line &&
	       !(declaration->flags & DECLARED_ARTIFICIAL) &&
	       !(builder->tables->files.items[declaration->file].flags & FILE_TOOLCHAIN);
}

static uint32_t flags_of(const struct declaration *declaration)
{
	return (declaration->flags & (DECLARED_WITH_COPIES | DECLARED_INLINED) ? FUNCTION_INLINED
	                                                                       : 0U) |
	       (declaration->flags & DECLARED_WITH_DROPPED_CODE ? FUNCTION_CODE_DROPPED : 0U);
}

void builder_add_codeless(struct index_builder *builder)
{
	VEC_EACH (scan, &builder->units.scans) {
		VEC_EACH (subprogram, &scan->subprograms)
			if (subprogram->discarded)
				scan->declarations.items[subprogram->declaration].flags |=
				        DECLARED_WITH_DROPPED_CODE;
		VEC_EACH (declaration, &scan->declarations) {
			if (!is_worth_listing(builder, declaration))
				continue;
			uint32_t function =
			        function_of_declaration(&builder->functions, scan, declaration);
			builder_draft(builder, function)->flags |= flags_of(declaration);
		}
	}
}
