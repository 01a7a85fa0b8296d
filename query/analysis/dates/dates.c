#include "query/analysis/dates/dates.h"

#include "query/analysis/dates/periods.h"

struct dating {
	const struct function_list *functions;
	const struct line_list *lines; // or NULL to date the functions
	enum period_size size;
	struct dates *dates;
	vec_u32 *listed;     // for each subject, its listed functions
	vec_u32 first_dates; // for each of the files of `lines`
};

static void add_period(struct dates *dates, const struct period *period, struct verdict verdict)
{
	if (verdict.status <= STATUS_MAYBE_RAN && period->ended_at > dates->last_seen) {
		dates->last_seen = period->ended_at;
		dates->last_seen_estimated = period->estimated;
	}
	if (!period->watched_from)
		return;
	if (verdict.status == STATUS_UNOBSERVED) {
		dates->last_missed = GREATER(dates->last_missed, period->ended_at);
		return;
	}
	dates->watched_until = GREATER(dates->watched_until, period->ended_at);
	if (!dates->watched_since || period->watched_from < dates->watched_since) {
		dates->watched_since = period->watched_from;
		dates->watched_since_estimated = period->estimated;
	}
}

static void add_functions(const struct dating *dating, uint32_t subject,
                          const struct period *period, struct verdicts *verdicts)
{
	const struct function_list *list = dating->functions;
	for (size_t row = 0; row < list->functions.count; row++) {
		struct span span = list->functions.items[row].members;
		const struct member *members = &list->members.items[span.first];
		for (uint32_t i = 0; i < span.count; i++)
			if (members[i].subject == subject)
				add_period(&dating->dates[row], period,
				           verdict_of(verdicts, members[i].function));
	}
}

static void add_lines(const struct dating *dating, uint32_t subject, const struct period *period,
                      struct verdicts *verdicts)
{
	SCOPED(line_list_free) struct line_list own = { 0 };
	line_list_of_functions(verdicts, dating->functions->filter,
	                       &dating->functions->selection->identities, &dating->listed[subject],
	                       &own);
	VEC_EACH (file, &own.files) {
		const struct listed_file *wanted = line_list_file(dating->lines, file->path);
		if (!wanted)
			continue;
		struct dates *dates =
		        dating->dates +
		        dating->first_dates.items[wanted - dating->lines->files.items];
		VEC_EACH (line, &file->lines) {
			size_t row = (size_t)(listed_line_from(wanted, line->line) -
			                      wanted->lines.items);
			if (row < wanted->lines.count &&
			    wanted->lines.items[row].line == line->line)
				add_period(&dates[row], period, line->verdict);
		}
	}
}

static struct error *date_subject(const struct dating *dating, uint32_t subject)
{
	const struct selection *selection = dating->functions->selection;
	SCOPED(periods_free) struct periods periods = { 0 };
	periods_find(selection, &selection->subjects.items[subject], dating->size,
	             dating->functions->filter->unseen_since, &periods);
	VEC_EACH (period, &periods.list) {
		SCOPED(verdicts_free) struct verdicts own = { 0 };
		bool is_whole = periods.list.count == 1;
		if (!is_whole)
			TRY(verdicts_reach(selection, &period->subject, &own));
		(dating->lines ? add_lines : add_functions)(
		        dating, subject, period,
		        is_whole ? &dating->functions->verdicts[subject] : &own);
	}
	return NULL;
}

static struct error *date_rows(struct dating *dating, size_t count, dates_list *dates)
{
	for (size_t i = 0; i < count; i++)
		VEC_PUSH(dates, (struct dates){ 0 });
	dating->dates = dates->items;
	for (uint32_t i = 0; count && i < dating->functions->selection->subjects.count; i++)
		TRY(date_subject(dating, i));
	return NULL;
}

struct error *date_functions(const struct function_list *list, dates_list *dates)
{
	return date_rows(&(struct dating){ list, NULL, PERIODS_FINE }, list->functions.count,
	                 dates);
}

struct error *date_lines(const struct function_list *functions, const struct line_list *lines,
                         dates_list *dates)
{
	struct dating dating = { functions, lines, PERIODS_FINE,
		                 .listed = function_rows_by_subject(functions) };
	uint32_t count = 0;
	VEC_EACH (file, &lines->files) {
		VEC_PUSH(&dating.first_dates, count);
		count += (uint32_t)file->lines.count;
	}
	struct error *err = date_rows(&dating, count, dates);
	for (size_t i = 0; i < functions->selection->subjects.count; i++)
		vec_free(&dating.listed[i]);
	free(dating.listed);
	vec_free(&dating.first_dates);
	return err;
}

bool dates_show_unseen(const struct dates *dates, int64_t cutoff)
{
	return dates->watched_since && dates->watched_since <= cutoff &&
	       dates->watched_until > cutoff && dates->last_seen <= cutoff &&
	       dates->last_missed <= cutoff;
}

struct error *keep_unseen_functions(struct function_list *list)
{
	int64_t cutoff = list->filter->unseen_since;
	if (!cutoff)
		return NULL;
	SCOPED(vec_free) dates_list dates = { 0 };
	TRY(date_rows(&(struct dating){ list, NULL, PERIODS_COARSE }, list->functions.count,
	              &dates));
	size_t kept = 0;
	for (size_t row = 0; row < dates.count; row++)
		if (dates_show_unseen(&dates.items[row], cutoff))
			list->functions.items[kept++] = list->functions.items[row];
	list->functions.count = kept;
	return NULL;
}
