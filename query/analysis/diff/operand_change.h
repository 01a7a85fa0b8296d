// Whether two instructions that differ only in an address name different data.
#pragma once

#include "query/analysis/diff/matching.h"

struct operand_end {
	const struct build *build;
	const struct operand *operand;
};

// Without PIE, a constant can look like an address.
bool may_be_one_constant(struct operand_end old, struct operand_end new);

// Both are OPERAND_READS or OPERAND_POINTS.
bool data_operands_differ(struct operand_end old, struct operand_end new);

// Both are OPERAND_NUMBER.
bool numbers_differ(struct operand_end old, struct operand_end new);
