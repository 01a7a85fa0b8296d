#include "query/analysis/dates/periods.h"

#include "db/records/ticks.h"

// Each period costs as much to judge as the whole selection.
enum { FEW_RUNS = 8 };

#define NS_PER_DAY (86400 * (int64_t)NS_PER_SECOND)

struct window {
	int64_t start, end;
	struct subject_run part;
	bool watches;
};

typedef VEC(struct window) window_list;

static void list_windows(const struct selection *selection, const struct subject *subject,
                         window_list *windows)
{
	VEC_EACH (part, &subject->runs) {
		const struct run_entry *run = &selection->runs.items[part->run];
		VEC_PUSH(
		        windows,
		        (struct window){ run->started_at ?: run_end(run), run_end(run), *part,
		                         run->objects.items[part->object].watch != WATCH_NOTHING });
	}
}

static int compare_ends(const void *left, const void *right)
{
	return COMPARE(((const struct window *)left)->end, ((const struct window *)right)->end);
}

static int compare_starts(const void *left, const void *right)
{
	return COMPARE(((const struct window *)left)->start, ((const struct window *)right)->start);
}

static bool starts_period(const window_list *windows, const struct window *window,
                          enum period_size size, int64_t cutoff)
{
	if (window == windows->items || (window[-1].end <= cutoff && window->end > cutoff))
		return true;
	return size == PERIODS_FINE && (windows->count <= FEW_RUNS ||
	                                window[-1].end / NS_PER_DAY != window->end / NS_PER_DAY);
}

void periods_find(const struct selection *selection, const struct subject *subject,
                  enum period_size size, int64_t cutoff, struct periods *periods)
{
	SCOPED(vec_free) window_list windows = { 0 };
	list_windows(selection, subject, &windows);
	VEC_SORT(&windows, compare_ends);
	VEC_RESERVE(&periods->runs, windows.count); // the periods point into it
	VEC_EACH (window, &windows) {
		if (starts_period(&windows, window, size, cutoff)) {
			struct period fresh = { *subject };
			fresh.subject.runs.items = periods->runs.items + periods->runs.count;
			fresh.subject.runs.count = 0;
			VEC_PUSH(&periods->list, fresh);
		}
		struct period *period = &VEC_LAST(&periods->list);
		VEC_PUSH(&periods->runs, window->part);
		period->subject.runs.count++;
		period->ended_at = window->end;
		period->estimated |= !selection->runs.items[window->part.run].ended_at;
		if (window->watches &&
		    (!period->watched_from || window->start < period->watched_from))
			period->watched_from = window->start;
	}
}

void periods_free(struct periods *periods)
{
	vec_free(&periods->list);
	vec_free(&periods->runs);
}

struct watched_time time_watched(const struct selection *selection, int64_t from, int64_t to)
{
	SCOPED(vec_free) window_list windows = { 0 };
	VEC_EACH (subject, &selection->subjects)
		list_windows(selection, subject, &windows);
	VEC_SORT(&windows, compare_starts);
	struct watched_time watched = { 0 };
	int64_t reached = from;
	VEC_EACH (window, &windows) {
		if (!window->watches)
			continue;
		watched.began_before |= window->start <= from;
		int64_t start = GREATER(window->start, reached), end = LESSER(window->end, to);
		if (start < end) {
			watched.ns += end - start;
			reached = end;
		}
	}
	return watched;
}
