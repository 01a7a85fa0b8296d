#pragma once

#include "query/analysis/lists/function_list.h"
#include "query/output/text/output.h"

// `never-ran --groups`: prints a row for each group of the list's functions.
MUST_USE struct error *never_ran_groups_print(struct output *output,
                                              const struct function_list *list,
                                              const char *summary);
