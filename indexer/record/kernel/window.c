#include "indexer/record/kernel/window.h"

#include "db/records/ticks.h"
#include "db/system/clock.h"

void window_begin(struct window *window, int file, struct activity activity)
{
	struct recording fresh = recording_begin(RUN_PROBE, "");
	window_free(window);
	*window = (struct window){ fresh.id, fresh.started_ns, .starts = activity.starts };
	census_take(file, &window->early);
	window->early_count = window->early.processes.count;
	window->coverage = window->early_count ? COVERAGE_LATE : COVERAGE_WAITING;
}

// A short process beside the early ones, such as `server --version`, proves nothing about the code
// that starts the server. One that runs on after them, or starts after them, does.
static void outlast_early_processes(struct window *window, int file, uint64_t starts)
{
	SCOPED(census_free) struct census now = { 0 };
	census_take(file, &now);
	size_t all = now.processes.count, early = 0;
	VEC_EACH (process, &now.processes)
		if (process->lineage && census_has_lineage(&window->early, process->lineage))
			now.processes.items[early++] = *process;
	window->early.processes.count = 0;
	VEC_APPEND(&window->early.processes, now.processes.items, early);
	if (early)
		return;
	window->coverage = all && starts > window->starts ? COVERAGE_WHOLE : COVERAGE_WAITING;
	window->starts = starts;
}

// Another PID namespace, hidepid or a security module can hide a process, but not its hits. The
// loader may run some of a program's code just before its entry point, hence the grace.
static bool shows_hidden_process(struct window *window, struct activity activity)
{
	enum { GRACE_NS = 200000000 };
	if (window->early_count || window->was_in_use || !activity.has_hit || activity.starts)
		return false;
	if (!window->unexplained_since)
		window->unexplained_since = clock_steady();
	return clock_steady() - window->unexplained_since > GRACE_NS;
}

void window_update(struct window *window, int file, struct activity activity)
{
	if (window->coverage == COVERAGE_LATE && !census_has_survivor(&window->early))
		outlast_early_processes(window, file, activity.starts);
	else if (window->coverage == COVERAGE_WAITING && shows_hidden_process(window, activity))
		window->coverage = COVERAGE_HIDDEN;
	else if (window->coverage == COVERAGE_WAITING && activity.starts > window->starts)
		window->coverage = COVERAGE_WHOLE;
}

static void add_caveat(struct recording *recording, enum caveat_kind kind, uint64_t count,
                       const char *text)
{
	VEC_PUSH(&recording->caveats, (struct caveat){ caveat_code(kind), text, count, true });
}

static const char *late_text(const struct window *window, const char *name, struct arena *arena)
{
	char date[32] = "";
	struct tm parts;
	if (gmtime_r(&(time_t){ window->started_at / (int64_t)NS_PER_SECOND }, &parts))
		strftime(date, sizeof date, "%FT%TZ", &parts);
	if (window->continues)
		return arena_format(arena, "this run of %s continues an earlier one from %s", name,
		                    date);
	return arena_format(
	        arena,
	        "%s was already running when watching began at %s, so its silent code is "
	        "only not-seen; restart it while it is watched",
	        name, date);
}

void window_describe(const struct window *window, struct recording *recording, struct arena *arena)
{
	recording->id = window->id;
	recording->started_ns = window->started_at;
	const char *name = recording->program;
	size_t count = window->early_count;
	if (window->coverage == COVERAGE_WHOLE)
		recording->objects.items[0].flags |= RECORDED_COMPLETE;
	else if (!count && window->unexplained_since)
		add_caveat(
		        recording, CAVEAT_ALREADY_RUNNING, 0,
		        arena_format(arena,
		                     "a process of %s that /proc does not show had started before "
		                     "this run; watch as root, in the host's PID namespace",
		                     name));
	else if (!count)
		add_caveat(recording, CAVEAT_NOTHING_HIT, 0,
		           arena_format(arena, "no process has started %s while it was watched",
		                        name));
	else
		add_caveat(recording, CAVEAT_ALREADY_RUNNING, count,
		           late_text(window, name, arena));
}

void window_free(struct window *window)
{
	census_free(&window->early);
}
