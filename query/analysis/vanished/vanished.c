// One task holds the code of each host against its source, and a second casts doubt from what that
// finds. The second takes the findings in order, so the answer is the same on any number of cores.
#include "query/analysis/vanished/vanished.h"

#include "db/system/workers.h"
#include "query/analysis/vanished/doubts/constants.h"
#include "query/analysis/vanished/doubts/merged_bodies.h"
#include "query/analysis/vanished/doubts/missing_source.h"
#include "query/analysis/vanished/doubts/other_types.h"
#include "query/analysis/vanished/doubts/survivors.h"
#include "query/analysis/vanished/doubts/unnamed.h"
#include "query/analysis/vanished/hosts/hosts.h"

enum { FINDINGS_PER_BATCH = 512, FEWEST_COPIES_FOR_THREAD = 4096 };

// What one task knows of the functions. The tasks share only the lists of children.
struct knowledge {
	struct step_cache steps;
	struct instances instances;
	struct survival survival;
};

enum { TASK_JUDGE, TASK_DOUBT, TASK_COUNT };

struct search {
	const struct observed *observed;
	const struct index *index;
	struct outline_map map;
	struct builds builds;
	struct knowledge of_task[TASK_COUNT];
	vec_u32 wanted; // hosts
	struct finding_queue queue;
	struct hosts hosts;
	struct missing_source missing;
	struct doubts doubts;
};

static bool is_wanted_host(const struct search *search, const struct bitmap *units, uint32_t row)
{
	const struct index *index = search->index;
	const struct body *body = index_body(index, row);
	return body->owner == row && bitmap_has(units, body->unit) &&
	       !marks_are_silent(search->observed, search->observed->bodies[row]) &&
	       (!(index_file(index, index_unit(index, body->unit)->file)->flags & FILE_TOOLCHAIN) ||
	        (index_facts(index)->flags & BINARY_LTO));
}

static void judge_hosts(struct search *search)
{
	VEC_EACH (host, &search->wanted) {
		hosts_follow(&search->hosts, *host);
		if (search->hosts.findings.count >= FINDINGS_PER_BATCH)
			finding_queue_add(&search->queue, &search->hosts.findings, false);
	}
	finding_queue_add(&search->queue, &search->hosts.findings, true);
}

static void follow_steps(struct search *search, const struct finding *finding)
{
	struct doubts *doubts = &search->doubts;
	struct caller caller = { finding->definition, finding->function, finding->function };
	struct steps steps = steps_expand(doubts->survival->steps, finding->definition);
	doubts->cut |= steps.cut;
	doubts_use_type(doubts, finding->definition);
	for (uint32_t at = 0; at < steps.count; at++) {
		step_state state = finding->states[at];
		if ((state & STEP_TWINNED) && !doubts->only_forced)
			doubts_add_twinned(doubts, caller, &steps.items[at]);
		if (!(state & STEP_DEAD))
			doubts_add_step(doubts, caller, &steps.items[at], state);
	}
}

static void follow_finding(struct search *search, const struct finding *finding)
{
	struct doubts *doubts = &search->doubts;
	switch (finding->kind) {
	case FINDING_FILE:
		missing_source_note(&search->missing, search->index,
		                    index_body(search->index, finding->host)->unit,
		                    finding->why.source);
		break;
	case FINDING_STEPS:
		follow_steps(search, finding);
		break;
	case FINDING_UNREAD:
		doubts_add_misread(doubts, finding->function);
		break;
	case FINDING_WRAPPER:
		doubts_add_wrapped(doubts, finding->host);
		break;
	case FINDING_SILENT_COPY:
		doubts_mark(doubts, finding->function, finding->why);
		break;
	case FINDING_FOLDED:
		doubts_add_function(doubts, finding->function, finding->why);
		break;
	case FINDING_TARGET:
		doubts_add_targets(doubts, finding->target, finding->why);
		break;
	case FINDING_STAND_IN:
		doubts_add_stand_in(doubts, finding->definition, finding->function, finding->why);
		break;
	case FINDING_TWIN:
		doubts_add_twin(doubts, finding->definition, finding->function, finding->why);
		break;
	}
}

// Operators and constructors have no step, and a call through a pointer names no target.
static bool may_be_called_unnamed(const struct doubts *doubts, uint32_t row)
{
	const struct definition *definition = &doubts->map->definitions[row];
	if (definition->flags & DEFINITION_IMPLICIT)
		return doubts->queued[row];
	return !definition->scope && bitmap_has(&doubts->passed, row) &&
	       (doubts->pointer_arities & arity_bits(definition->arity));
}

// The other task has ended, so its hosts are free.
static void follow_merged_unnamed(struct search *search)
{
	struct doubts *doubts = &search->doubts;
	struct hosts *hosts = &search->hosts;
	for (uint32_t row = 0; row < index_definition_count(search->index); row++) {
		if (!may_be_called_unnamed(doubts, row))
			continue;
		const struct definition *own = &search->map.definitions[row];
		struct vanishing why = doubts->wanted[row].ground
		                               ? doubts->wanted[row]
		                               : (struct vanishing){ GROUND_POINTER, own->source,
			                                             own->first_line };
		ROWS_EACH (link, &search->map.functions, row)
			if (!doubts->functions[link->row].ground)
				merged_calls_follow_unnamed(&hosts->merged, link->row, why);
		VEC_EACH (finding, &hosts->findings)
			follow_finding(search, finding);
		hosts->findings.count = 0;
	}
}

static void cast_doubts(struct search *search)
{
	struct doubts *doubts = &search->doubts;
	if (!doubts->only_forced)
		doubts_add_unnamed(doubts);
	if (!doubts->only_forced && !search->builds.all_c)
		doubts_add_generated(doubts);
	SCOPED(vec_free) finding_list findings = { 0 };
	while (finding_queue_take(&search->queue, &findings))
		VEC_EACH (finding, &findings) {
			follow_finding(search, finding);
			doubts_follow_tasks(doubts);
		}
	doubts_spread(doubts);
	if (!doubts->only_forced) {
		follow_merged_unnamed(search);
		doubts_spread(doubts);
	}
	// C spells every call, even of a function whose name a macro makes.
	if (search->builds.all_c && doubts->met_vanished_call && !doubts->only_forced) {
		doubts_add_generated(doubts);
		doubts_spread(doubts);
	}
}

static void run_task(void *search, size_t task, unsigned worker)
{
	(void)worker;
	(task == TASK_JUDGE ? judge_hosts : cast_doubts)(search);
}

static void follow_hosts(struct search *search, const struct bitmap *units)
{
	search->wanted.count = 0;
	for (uint32_t row = 0; row < index_body_count(search->index); row++)
		if (is_wanted_host(search, units, row))
			VEC_PUSH(&search->wanted, row);
	if (!search->wanted.count)
		return;
	search->queue.is_closed = false;
	if (index_copy_count(search->index) >= FEWEST_COPIES_FOR_THREAD) {
		workers_run(TASK_COUNT, run_task, search);
	} else {
		judge_hosts(search);
		cast_doubts(search);
	}
}

static void search_init(struct search *search, const struct observed *observed)
{
	*search = (struct search){ observed, observed->index, .queue = FINDING_QUEUE_EMPTY };
	outline_map_init(&search->map, search->index);
	builds_init(&search->builds, search->index);
	for (size_t task = 0; task < TASK_COUNT; task++) {
		struct knowledge *own = &search->of_task[task];
		step_cache_init(&own->steps, &search->map);
		if (task)
			instances_init_helper(&own->instances, &own->steps,
			                      &search->of_task->instances);
		else
			instances_init(&own->instances, &own->steps);
		survival_init(&own->survival, &own->steps, &own->instances, &search->builds);
	}
	hosts_init(&search->hosts, observed, &search->of_task[TASK_JUDGE].survival,
	           &search->builds);
	missing_source_init(&search->missing, search->index);
	doubts_init(&search->doubts, &search->of_task[TASK_DOUBT].survival, &search->builds);
}

static void search_free(struct search *search)
{
	vec_free(&search->wanted);
	doubts_free(&search->doubts);
	missing_source_free(&search->missing);
	hosts_free(&search->hosts);
	for (size_t task = 0; task < TASK_COUNT; task++) {
		survival_free(&search->of_task[task].survival);
		instances_free(&search->of_task[task].instances);
		step_cache_free(&search->of_task[task].steps);
	}
	builds_free(&search->builds);
	outline_map_free(&search->map);
}

static void add_what_hits_mean(const struct search *search, struct vanishing *functions)
{
	const struct index *index = search->index;
	const struct twins *twins = &search->hosts.silence.twins;
	for (uint32_t row = 0; row < index_function_count(index); row++) {
		if (twins_doubt(twins, row))
			functions[row] = (struct vanishing){
				GROUND_MERGED,
				.ran_own_lines = bitmap_has(&twins->called_as_instance, row)
			};
		functions[row].is_forced = function_is_forced_inline(&search->map, row);
	}
	for (uint32_t copy = 0; copy < index_copy_count(index); copy++)
		if (bitmap_has(&search->hosts.entered, copy))
			functions[index_copy(index, copy)->function].was_entered = true;
}

struct vanishing *vanished_find(const struct observed *observed, struct map *unrecorded)
{
	SCOPED(search_free) struct search search;
	search_init(&search, observed);
	search.doubts.unrecorded_heads = unrecorded;
	follow_hosts(&search, &search.builds.optimised);
	missing_source_cast_doubt(&search.missing, &search.doubts);
	search.hosts.only_forced = search.doubts.only_forced = true;
	follow_hosts(&search, &search.builds.unoptimised_rust);
	search.doubts.only_forced = false;
	templates_share_doubt(&search.doubts, observed);
	survivors_doubt(&search.doubts, &search.hosts.silence.twins);
	constants_cast_doubt(&search.doubts);
	add_what_hits_mean(&search, search.doubts.functions);
	merged_bodies_follow(&search.doubts, observed);
	return search.doubts.functions;
}
