// What refers to each row of a function list: its callers, its hosts, and what holds its address.
#pragma once

#include "query/analysis/groups/groups.h"

// A zeroed one is empty.
struct row_referrers {
	VEC(struct referrer) all;
	vec_u32 first; // in `all`: for each row, and one more
};

void row_referrers_find(const struct function_list *list, struct row_referrers *referrers);
void row_referrers_free(struct row_referrers *referrers);
