// Decides which members of a list are one function.
#pragma once

#include "query/analysis/lists/function_list.h"

// Orders `members`, and adds a row to `functions` for each group of them.
void function_list_join(struct function_list *list);
