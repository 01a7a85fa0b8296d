// When functions and lines were watched and last seen. Each period's runs are judged alone, by the
// rules of `functions` and `lines`. docs/reference/watching.md is the specification.
#pragma once

#include "query/analysis/lines/line_list.h"

// In nanoseconds since 1970, or 0 for never.
struct dates {
	int64_t last_seen; // the end of the last period in which it ran, or may have
	int64_t watched_since, watched_until;
	int64_t last_missed; // the end of the last period that watched its binary, but not it
	// These rest on when a log was ingested. That is safe to filter by, but no fact to show.
	bool last_seen_estimated, watched_since_estimated;
};

typedef VEC(struct dates) dates_list;

// Each gives the dates of every row; those of lines come file by file. They are exact about which
// side of the filter's `unseen_since` they lie on.
MUST_USE struct error *date_functions(const struct function_list *list, dates_list *dates);
MUST_USE struct error *date_lines(const struct function_list *functions,
                                  const struct line_list *lines, dates_list *dates);

// The dates to show: 0 if the rows were not dated, and in place of an estimate.
static inline struct dates dates_shown(const dates_list *dates, size_t row)
{
	struct dates shown = row < dates->count ? dates->items[row] : (struct dates){ 0 };
	if (shown.last_seen_estimated)
		shown.last_seen = 0;
	if (shown.watched_since_estimated)
		shown.watched_since = 0;
	return shown;
}

// Whether it was watched from before `cutoff` until after it, and has stayed silent since.
bool dates_show_unseen(const struct dates *dates, int64_t cutoff);

// Drops the other rows, if the filter has an `unseen_since`.
MUST_USE struct error *keep_unseen_functions(struct function_list *list);
