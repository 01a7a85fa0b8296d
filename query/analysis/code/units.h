// Which compiler made a unit.
#pragma once

#include "db/base/text.h"
#include "db/tables/index.h"

#include <dwarf.h>

// False for NONE.
static inline bool unit_is_from_gcc(const struct index *index, uint32_t unit)
{
	return unit != NONE &&
	       starts_with(index_string(index, index_unit(index, unit)->producer), "GNU");
}

static inline bool unit_is_optimised_by_gcc(const struct index *index, uint32_t unit)
{
	return unit_is_from_gcc(index, unit) &&
	       !(index_unit(index, unit)->flags & UNIT_UNOPTIMISED);
}

// False for NONE.
static inline bool unit_is_rust(const struct index *index, uint32_t unit)
{
	return unit != NONE && index_unit(index, unit)->language == DW_LANG_Rust;
}

static inline bool unit_is_go(const struct index *index, uint32_t unit)
{
	return unit != NONE && index_unit(index, unit)->language == DW_LANG_Go;
}

// Whether gcc inlined it as an optimisation.
static inline bool copy_is_from_gcc(const struct index *index, uint32_t copy)
{
	return unit_is_optimised_by_gcc(index,
	                                index_body(index, index_copy(index, copy)->body)->unit);
}
