// What commands share to show times and to ask for what has gone unseen.
#pragma once

#include "query/analysis/dates/dates.h"
#include "query/cli/arguments.h"
#include "query/output/rows/rows.h"
#include "query/output/text/units.h"

// A time in nanoseconds since 1970, written into `scratch`; null for 0.
struct cell cell_date(struct figure *scratch, int64_t time);

// Reads --unseen-for into `filter->unseen_since`.
MUST_USE struct error *option_unseen_for(const struct arguments *arguments, struct filter *filter);

// How a list shows its dates. A table has room for them only when the answer turns on them.
enum column_show dates_show(const struct function_list *list);

// With --unseen-for, says how much of that time no run covers.
void note_time_unwatched(const struct function_list *list);
