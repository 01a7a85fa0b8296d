#include "query/cli/profile_request.h"

#include "db/base/note.h"
#include "db/tables/index_search.h"
#include "query/analysis/frames/own_frames.h"
#include "query/analysis/frames/restore.h"
#include "query/analysis/status/status.h"
#include "query/output/text/units.h"

static bool has_sled(const struct profile_function *function)
{
	if (!function->index)
		return false;
	struct span bodies = index_function(function->index, function->function)->bodies;
	for (uint32_t i = 0; i < bodies.count; i++) {
		uint32_t body = *index_function_body(function->index, bodies.first + i);
		if (index_body(function->index, body)->xray_id)
			return true;
	}
	return false;
}

static bool passes(const struct context *context, const struct profile_function *function,
                   struct text *scratch)
{
	const struct filter *filter = &context->filter;
	// Whatever is in a profile ran.
	if (filter->statuses && !(filter->statuses & 1U << STATUS_RAN))
		return false;
	if (filter->instrumented && !has_sled(function))
		return false;
	const char *symbol = function->symbol ? function->symbol : function->name;
	const char *path = filter_map_path(filter, profile_function_path(function), scratch);
	// The default ignore file is about coverage, and must not make time disappear.
	if (option_given(&context->arguments, "ignore") &&
	    filter_ignores(filter, function->name, symbol, path))
		return false;
	return filter_passes(filter, function->name, symbol, path);
}

static void note_other_measures(const struct profile *profile)
{
	SCOPED(vec_free) measure_list measures = { 0 };
	profile_measures(profile->selection, &measures);
	SCOPED(text_free) struct text others = { 0 };
	VEC_EACH (measure, &measures)
		if (!profile_measures_equal(measure, &profile->measure))
			text_format(&others, "%s%s", others.length ? ", " : "", measure->name);
	if (others.length)
		note("showing %s only, as different events do not add up; --event or --run can choose %s",
		     profile->measure.name, text_string(&others));
}

void note_unnamed_event(void)
{
	note("the text does not name its event, so its weights are not shown as time. If it is a clock, ingest it with --event cpu-clock.");
}

// Those that spoil the stacks in full, and the others by their codes.
static void note_caveats(const struct profile *profile)
{
	SCOPED(vec_free) vec_string said = { 0 };
	SCOPED(vec_free) vec_string codes = { 0 };
	VEC_EACH (run, &profile->selection->runs) {
		if (!(profile->measure.traced ? run_is_traced(run) : run_is_sampled(run)))
			continue;
		VEC_EACH (caveat, &run->caveats) {
			if (!caveat_spoils_stacks(caveat))
				vec_string_insert(&codes, caveat->code);
			else if (vec_string_insert(&said, caveat->code))
				warning("%s", caveat->text);
		}
	}
	SCOPED(text_free) struct text list = { 0 };
	VEC_EACH (code, &codes)
		text_format(&list, "%s%s", list.length ? ", " : "", *code);
	if (list.length)
		note("the runs have caveats (%s); `sledmap runs` explains them",
		     text_string(&list));
}

struct error *profile_request_open(struct context *context, struct profile_request *request)
{
	struct profile *profile = &request->profile;
	// Not context_select(): unbound runs have times too.
	TRY(context_select_runs(context, 0, &request->selection));
	SCOPED(vec_free) vec_string threads = { 0 };
	option_values(&context->arguments, "thread", &threads);
	struct profile_options options = {
		.event = option_value(&context->arguments, "event"),
		.threads = threads,
		.rollup = context->filter.rollup,
	};
	TRY(profile_build(&request->selection, &options, profile));
	request->restored = option_given(&context->arguments, "restore");
	if (request->restored)
		profile_restore(profile);
	if (option_given(&context->arguments, "own"))
		profile_keep_own(profile, request->restored);

	SCOPED(text_free) struct text scratch = { 0 };
	request->shown = xcalloc(profile->functions.count + 1, sizeof *request->shown);
	for (size_t i = 0; i < profile->functions.count; i++)
		request->shown[i] = passes(context, &profile->functions.items[i], &scratch);

	if (!profile->measure.name) {
		note("no selected run holds times; record one with `sledmap record --mode basic` "
		     "or `--mode perf`");
		return NULL;
	}
	note_caveats(profile);
	if (!options.event)
		note_other_measures(profile);
	if (!strcmp(profile->measure.name, MEASURE_UNNAMED))
		note_unnamed_event();
	return NULL;
}

void profile_request_close(struct profile_request *request)
{
	free(request->shown);
	profile_free(&request->profile);
	selection_close(&request->selection);
}

void profile_add_summary(struct text *out, const struct profile *profile, uint64_t weight,
                         uint64_t count)
{
	const struct profile_measure *measure = &profile->measure;
	if (!measure->name) {
		text_add(out, "nothing measured");
		return;
	}
	if (measure->traced)
		text_format(out, "%s traced in %s call%s", figure_ns(weight).text,
		            figure_count(count).text, plural(count));
	else
		text_format(out, "%s%s %s%s in %s sample%s",
		            (measure->is_time ? figure_ns(weight) : figure_count(weight)).text,
		            measure->is_time ? " of" : "", measure->name,
		            strcmp(measure->name, MEASURE_UNNAMED) ? "" : " events",
		            figure_count(count).text, plural(count));
	text_format(out, ", %u run%s", profile->runs_used, plural(profile->runs_used));
}
