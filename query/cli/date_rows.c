#include "query/cli/date_rows.h"

#include "db/base/note.h"
#include "db/records/ticks.h"
#include "db/system/clock.h"
#include "query/analysis/dates/periods.h"

struct cell cell_date(struct figure *scratch, int64_t time)
{
	if (!time)
		return CELL_NULL;
	*scratch = figure_date(time / (int64_t)NS_PER_SECOND);
	return cell_text(scratch->text);
}

struct error *option_unseen_for(const struct arguments *arguments, struct filter *filter)
{
	int64_t age = 0, now = clock_now();
	TRY(option_duration(arguments, "unseen-for", 1, &age));
	if (age)
		filter->unseen_since = GREATER(now - age, 1);
	return NULL;
}

enum column_show dates_show(const struct function_list *list)
{
	bool began_late = false;
	VEC_EACH (run, &list->selection->runs)
		began_late |= run_has_caveat(run, CAVEAT_ALREADY_RUNNING);
	return began_late || list->filter->unseen_since ? SHOW_IF_KNOWN : SHOW_DATA;
}

void note_time_unwatched(const struct function_list *list)
{
	int64_t from = list->filter->unseen_since, now = clock_now();
	if (!from)
		return;
	struct figure since;
	cell_date(&since, from);
	struct watched_time watched = time_watched(list->selection, from, now);
	if (!watched.began_before) {
		warning("no selected run was watching by %s, so nothing can have gone unseen since "
		        "then. `sledmap runs` shows the windows.",
		        since.text);
		return;
	}
	// Rounded down, so that no gap passes for watched time.
	uint64_t permille = (uint64_t)((double)watched.ns / (double)(now - from) * 1000);
	note("the selected runs watched %u.%u%% of the time since %s; code may have run in the rest.",
	     (unsigned)(permille / 10), (unsigned)(permille % 10), since.text);
}
