#include "query/analysis/profile/profile.h"

#include "db/io/path.h"
#include "query/analysis/code/call_sites.h"

static struct profile_measure sampled_measure(const struct measure *measure)
{
	return (struct profile_measure){ *measure->name ? measure->name : MEASURE_UNNAMED, false,
		                         measure->is_time, measure->samples };
}

bool profile_measures_equal(const struct profile_measure *a, const struct profile_measure *b)
{
	return a->traced == b->traced && a->is_time == b->is_time && !strcmp(a->name, b->name);
}

static void add_measure(measure_list *measures, struct profile_measure measure)
{
	VEC_EACH (known, measures) {
		if (profile_measures_equal(known, &measure)) {
			known->samples += measure.samples;
			return;
		}
	}
	VEC_PUSH(measures, measure);
}

static int compare_measures(const void *left, const void *right)
{
	const struct profile_measure *a = left, *b = right;
	if (a->traced != b->traced)
		return b->traced - a->traced;
	if (a->is_time != b->is_time)
		return b->is_time - a->is_time;
	if (a->samples != b->samples)
		return COMPARE(b->samples, a->samples);
	return strcmp(a->name, b->name);
}

void profile_measures(const struct selection *selection, measure_list *measures)
{
	VEC_EACH (run, &selection->runs) {
		if (run_is_traced(run))
			add_measure(measures,
			            (struct profile_measure){ MEASURE_TRACED, true, true, 0 });
		VEC_EACH (measure, &run->measures)
			add_measure(measures, sampled_measure(measure));
	}
	VEC_SORT(measures, compare_measures);
}

// Whether `name` is `event` with modifiers ("cycles:u") or terms ("cycles/freq=99/").
static bool is_variant_of(const char *name, const char *event)
{
	return starts_with(name, event) && strchr(":/", name[strlen(event)]);
}

// Whether `event` is `name` with the modifiers that a run does not keep, as in "cycles:pppH".
static bool is_spelled(const char *name, const char *event)
{
	if (!starts_with(event, name))
		return false;
	const char *rest = event + strlen(name);
	return (*rest == ':' || strchr(name, ':')) && !rest[strspn(rest, ":IGHpPS")];
}

static struct error *choose_measure(const struct selection *selection, const char *event,
                                    struct profile_measure *chosen)
{
	SCOPED(vec_free) measure_list measures = { 0 };
	profile_measures(selection, &measures);
	size_t variants = 0;
	VEC_EACH (measure, &measures) {
		if (!event || !strcmp(measure->name, event)) {
			*chosen = *measure;
			return NULL;
		}
		if (is_variant_of(measure->name, event) || is_spelled(measure->name, event)) {
			*chosen = *measure;
			variants++;
		}
	}
	if (!event || variants == 1)
		return NULL;
	struct error *err = error_new(ERR_USAGE, "--event %s: %s", event,
	                              variants ? "several events have that name"
	                                       : "no selected run measured it");
	VEC_EACH (measure, &measures)
		err = error_hint(err, "choose --event %s", measure->name);
	return err;
}

// The run's number for the profile's measure, or NONE.
static uint32_t measure_in_run(const struct profile *profile, const struct run_entry *entry)
{
	if (profile->measure.traced)
		return run_is_traced(entry) ? 0 : NONE;
	for (uint32_t i = 0; i < entry->measures.count; i++) {
		struct profile_measure measure = sampled_measure(&entry->measures.items[i]);
		if (profile_measures_equal(&measure, &profile->measure))
			return i;
	}
	return NONE;
}

struct builder {
	struct profile *profile;
	const vec_string *threads;
	bool *threads_met; // for each of `threads`
	struct map node_rows;
};

static void builder_free(struct builder *builder)
{
	free(builder->threads_met);
	map_free(&builder->node_rows);
}

// One run on its way into the profile.
struct source {
	const struct run_entry *entry;
	const struct run *run;
	VEC(const struct index *) indexes; // for each object
	vec_u8 threads_chosen;
	vec_u32 places; // for each site, once met
	vec_u32 nodes;  // for each node: its row in the profile
};

static void source_free(struct source *source)
{
	vec_free(&source->indexes);
	vec_free(&source->threads_chosen);
	vec_free(&source->places);
	vec_free(&source->nodes);
}

static bool choose_thread(struct builder *builder, const struct run *run, uint32_t row)
{
	const struct thread *thread = run_thread(run, row);
	bool chosen = !builder->threads->count;
	for (size_t i = 0; i < builder->threads->count; i++) {
		const char *wanted = builder->threads->items[i];
		uint64_t tid;
		if (parse_decimal(wanted, &tid)
		            ? tid == thread->tid
		            : glob_matches(wanted, run_string(run, thread->name)))
			chosen = builder->threads_met[i] = true;
	}
	return chosen;
}

static bool is_chosen(const struct source *source, uint32_t thread)
{
	return thread < source->threads_chosen.count && source->threads_chosen.items[thread];
}

static uint32_t place_of(struct profile *profile, struct source *source, uint32_t row)
{
	const struct site *site = run_site(source->run, row);
	uint32_t *place = &source->places.items[row];
	if (*place == NONE) {
		const struct index *index = site->object < source->indexes.count
		                                    ? source->indexes.items[site->object]
		                                    : NULL;
		*place = profile_site_place(profile, source->entry, source->run, site, index);
	}
	return *place;
}

static uint32_t earlier_node(const struct source *source, uint32_t row)
{
	return row < source->nodes.count ? source->nodes.items[row] : NONE;
}

static uint32_t add_node(struct builder *builder, struct source *source, const struct node *node)
{
	profile_nodes *nodes = &builder->profile->nodes;
	struct profile_node added = {
		.parent = earlier_node(source, node->parent),
		.place = place_of(builder->profile, source, node->site),
		.tail_caller = earlier_node(source, node->tail_caller),
		.flags = node->flags,
	};
	uint64_t key = hash_combine(hash_u64(map_key(added.parent, added.place)),
	                            map_key(added.tail_caller, added.flags));
	uint32_t row = map_intern(&builder->node_rows, key, (uint32_t)nodes->count);
	if (row == nodes->count)
		VEC_PUSH(nodes, added);
	nodes->items[row].count += node->count;
	nodes->items[row].self += node->self;
	return row;
}

static void add_timings(struct profile *profile, struct source *source)
{
	for (uint32_t row = 0; row < run_timing_count(source->run); row++) {
		const struct timing *timing = run_timing(source->run, row);
		if (!is_chosen(source, timing->thread))
			continue;
		uint32_t place = place_of(profile, source, timing->site);
		const struct profile_place *own = &profile->places.items[place];
		if (own->body != NONE && body_repeats_call(own->index, own->body))
			continue;
		VEC_PUSH(&profile->timings,
		         (struct profile_timing){ own->function, timing,
		                                  run_bucket_span(source->run, timing->buckets) });
	}
}

static struct error *add_run(struct builder *builder, const struct run_entry *entry,
                             uint32_t measure)
{
	struct profile *profile = builder->profile;
	struct run *run = NULL;
	TRY(run_open(profile->selection->store, &entry->id, &run));
	VEC_PUSH(&profile->open_runs, run);
	profile->runs_used++;

	SCOPED(source_free) struct source source = { .entry = entry, .run = run };
	VEC_EACH (object, &entry->objects) {
		const struct index *index = NULL;
		if (object->bound)
			TRY(selection_index_of(profile->selection, &object->sha256, &index));
		VEC_PUSH(&source.indexes, index);
	}
	for (uint32_t row = 0; row < run_thread_count(run); row++)
		VEC_PUSH(&source.threads_chosen, choose_thread(builder, run, row));
	for (uint32_t row = 0; row < run_site_count(run); row++)
		VEC_PUSH(&source.places, NONE);
	for (uint32_t row = 0; row < run_node_count(run); row++) {
		const struct node *node = run_node(run, row);
		bool wanted = node->measure == measure && is_chosen(&source, node->thread);
		VEC_PUSH(&source.nodes, wanted ? add_node(builder, &source, node) : NONE);
	}
	add_timings(profile, &source);
	return NULL;
}

static struct error *no_such_thread(const struct profile *profile, const char *wanted)
{
	enum { MOST_LISTED = 12 };
	SCOPED(text_free) struct text known = { 0 };
	unsigned listed = 0;
	VEC_EACH (run, &profile->open_runs) {
		for (uint32_t row = 0; row < run_thread_count(*run) && listed < MOST_LISTED;
		     row++) {
			const struct thread *thread = run_thread(*run, row);
			text_format(&known, "%s%u", listed++ ? ", " : "", thread->tid);
			if (thread->name)
				text_format(&known, " (%s)", run_string(*run, thread->name));
		}
	}
	struct error *err = error_new(ERR_USAGE, "--thread %s: no selected run has it", wanted);
	return listed ? error_hint(err, "threads include %s", text_string(&known)) : err;
}

struct error *profile_build(struct selection *selection, const struct profile_options *options,
                            struct profile *profile)
{
	profile->selection = selection;
	profile->rollup = options->rollup;
	TRY(choose_measure(selection, options->event, &profile->measure));
	if (!profile->measure.name)
		return NULL;
	SCOPED(builder_free)
	struct builder builder = {
		.profile = profile,
		.threads = &options->threads,
		.threads_met = xcalloc(options->threads.count + 1, sizeof(bool)),
	};
	VEC_EACH (entry, &selection->runs) {
		uint32_t measure = measure_in_run(profile, entry);
		if (measure != NONE)
			TRY(add_run(&builder, entry, measure));
	}
	for (size_t i = 0; i < options->threads.count; i++)
		if (!builder.threads_met[i])
			return no_such_thread(profile, options->threads.items[i]);
	profile_name_objects(profile);
	return NULL;
}

void profile_free(struct profile *profile)
{
	VEC_EACH (run, &profile->open_runs)
		run_close(run);
	vec_free(&profile->open_runs);
	vec_free(&profile->functions);
	vec_free(&profile->places);
	vec_free(&profile->nodes);
	vec_free(&profile->timings);
	map_free(&profile->function_rows);
	map_free(&profile->place_rows);
	text_free(&profile->scratch);
	arena_free(&profile->arena);
}

const char *frame_kind_name(enum frame_kind kind)
{
	static const char *const names[FRAME_KIND_COUNT] = {
		[FRAME_INLINED] = "inlined",
		[FRAME_TAIL_CALLER] = "tail-caller",
		[FRAME_SKIPPED] = "skipped",
		[FRAME_NO_SLED] = "no-sled",
	};
	return names[kind];
}
