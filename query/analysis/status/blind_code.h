// Code that the debug info does not describe may hold inlined copies of other functions. That casts
// doubt on them only if it ran, or may have.
#pragma once

#include "db/tables/index.h"

// BODY_BLIND and BODY_MERGED, for each that a body which may have run has. `marks` are those of
// sightings.h, for each body.
uint32_t blind_code_that_ran(const struct index *index, const uint8_t *marks);

// Whether a copy of the function that the index lacks may have run, given the answer above.
static inline bool blind_code_may_hide(uint32_t ran, const struct function *function)
{
	uint32_t places = (function->flags & FUNCTION_UNKNOWN_IN_BLIND ? BODY_BLIND : 0U) |
	                  (function->flags & FUNCTION_UNKNOWN_IN_MERGED ? BODY_MERGED : 0U);
	return (function->flags & FUNCTION_COPIES_UNKNOWN) && (!places || (places & ran));
}
