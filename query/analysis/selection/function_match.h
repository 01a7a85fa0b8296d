// What a FUNCTION operand names.
#pragma once

#include "db/tables/index.h"

// How well FILE:LINE matched; more is better. Any other pattern gives MATCH_LOOSE.
enum match_quality {
	MATCH_LOOSE,
	MATCH_AROUND_LINE,
	MATCH_ON_LINE,
	MATCH_WHOLE_PATH = 4, // added to those: FILE is the path from the build root
};

// The LINE of FILE:LINE; 0 for any other pattern.
uint32_t line_of_pattern(const char *pattern);

// Replaces `functions` with the matches, ascending. `pattern` is a symbol, a readable name with
// or without scope and parameters, FILE:LINE, id:XRAY_ID, or failing those a glob.
enum match_quality functions_matching(const struct index *index, const char *pattern,
                                      vec_u32 *functions);
