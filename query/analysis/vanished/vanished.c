#include "query/analysis/vanished/vanished.h"

#include "query/analysis/code/units.h"
#include "query/analysis/vanished/bypasses.h"
#include "query/analysis/vanished/entries.h"
#include "query/analysis/vanished/forerunner.h"
#include "query/analysis/vanished/missing_source.h"
#include "query/analysis/vanished/probed_calls.h"
#include "query/analysis/vanished/unnamed.h"

struct search {
	const struct observed *observed;
	const struct index *index;
	struct outline_map map;
	struct step_cache steps;
	struct instances instances;
	struct survival survival;
	struct silence silence;
	struct builds builds;
	struct doubts doubts;
	struct missing_source missing;
	bool *unreached;       // for each copy: its call is proved not to have been made
	struct bitmap entered; // copies that the source proves to have been entered
	struct probed_calls probed;
	uint32_t *last_host;  // for each function: the last in which it was followed, plus 1
	struct bitmap owners; // functions that were found to own their definition
	struct bitmap guests; // and those that were found not to
	VEC(step_state) states;
	bool lost_call; // the host at hand may lack the code for a call of its source
};

// A macro such as TEST(...) writes several functions on the line of one body. That body is the
// one's that has code on its later lines.
static bool has_later_lines(struct search *search, uint32_t function)
{
	struct instance sample = instance_sample(&search->instances, function);
	struct children children = { 0 };
	if (sample.host != NONE)
		children = instance_children(&search->instances, sample);
	return children.count && children.items[children.count - 1].line >
	                                 index_function(search->index, function)->line;
}

static bool owns_definition(struct search *search, uint32_t function, uint32_t definition)
{
	if (!definition_is_generated(&search->map, &search->map.definitions[definition]) ||
	    function_has_name(&search->map, function, search->map.definitions[definition].name) ||
	    has_later_lines(search, function))
		return true;
	ROWS_EACH (link, &search->map.functions, definition)
		if (has_later_lines(search, link->row))
			return false;
	return true;
}

static void rule_out_copies(struct search *search, struct children children, struct steps steps)
{
	// A copy is ruled out if it matches a dead step, and no other.
	for (int dead = 1; dead >= 0; dead--)
		for (uint32_t at = 0; at < steps.count; at++) {
			const struct step *step = &steps.items[at];
			if (!(step->flags & MENTION_CALL) ||
			    (bool)(search->states.items[at] & STEP_DEAD) != dead)
				continue;
			struct children near = children_near(children, step);
			for (const struct child *child = near.items;
			     child < near.items + near.count; child++)
				if (child->copy != NONE && child_matches(&search->map, child, step))
					search->unreached[child->copy] = dead;
		}
}

// Whether the calls through pointers that follow the step on its line are all still indirect.
static bool calls_stay_indirect(const struct search *search, struct steps steps, uint32_t first)
{
	bool found = false;
	for (uint32_t at = first + 1;
	     at < steps.count && steps.items[at].line == steps.items[first].line; at++) {
		const struct step *step = &steps.items[at];
		if (!(step->flags & MENTION_CALL) ||
		    !(step->flags & (MENTION_MEMBER | MENTION_POINTER)))
			continue;
		if (!(search->states.items[at] & STEP_ALL_INDIRECT))
			return false;
		found = true;
	}
	return found;
}

// Where the code still reads a table, the optimiser did not know which entry is meant.
static void show_indexed_tables(struct search *search, struct instance instance, struct steps steps)
{
	for (uint32_t at = 0; at < steps.count; at++) {
		const struct step *step = &steps.items[at];
		if ((step->flags & (MENTION_INDEXED | MENTION_CALLS_ENTRY)) &&
		    search->builds.all_c &&
		    name_is_kind(&search->map, step->name, DEFINITION_VARIABLE) &&
		    (((step->flags & MENTION_CALLS_ENTRY) &&
		      calls_stay_indirect(search, steps, at)) ||
		     instance_refers_to(&search->instances, instance, step)))
			search->states.items[at] |= STEP_DISPATCHED;
	}
}

// A path that is threaded round a test is often left empty, and loses its probes. So the silence of
// those on the other paths proves no more than that of a copy.
static void doubt_silent_probes(struct search *search, uint32_t host, struct caller caller,
                                const struct step *step)
{
	const struct observed *observed = search->observed;
	struct vanishing why = { GROUND_CALL, search->map.definitions[caller.definition].source,
		                 step->line };
	ROWS_EACH (link, &search->probed.entries,
	           probed_calls_key(host, caller.function, step->name)) {
		const struct pseudo_probe *probe = index_pseudo_probe(search->index, link->row);
		if (observed->is_silent(observed->context, host, probe->offset))
			doubts_add_function(&search->doubts, probe->function, why);
	}
}

// Casts doubt from the steps that may have been reached, given what the code shows of each.
static void follow_steps(struct search *search, uint32_t host, struct caller caller,
                         struct steps steps)
{
	step_state *states = search->states.items;
	search->doubts.cut |= steps.cut;
	for (uint32_t at = 0; at < steps.count && !search->doubts.only_forced; at++) {
		if (states[at] & STEP_TWINNED)
			doubts_add_twinned(&search->doubts, caller, &steps.items[at]);
		if ((steps.items[at].flags & MENTION_CALL) &&
		    !(states[at] & (STEP_SHOWN | STEP_DEAD | STEP_DISPATCHED)))
			doubts_add_merged(&search->doubts, &search->silence.merges, host, caller,
			                  &steps.items[at]);
	}
	for (uint32_t at = 0; at < steps.count && search->probed.sites.count; at++)
		if ((steps.items[at].flags & MENTION_CALL) &&
		    !(states[at] & (STEP_SHOWN | STEP_DEAD)))
			doubt_silent_probes(search, host, caller, &steps.items[at]);
	probed_calls_show(&search->probed, host, caller.function, steps, states);
	for (uint32_t at = 0; at < steps.count; at++) {
		search->lost_call |= (steps.items[at].flags & MENTION_CALL) &&
		                     !(states[at] & (STEP_SHOWN | STEP_DISPATCHED));
		if (!(states[at] & STEP_DEAD))
			doubts_add_step(&search->doubts, caller, &steps.items[at], states[at]);
	}
}

static step_state *clear_states(struct search *search, struct steps steps)
{
	search->states.count = 0;
	VEC_RESERVE(&search->states, steps.count + 1);
	return memset(search->states.items, 0, steps.count * sizeof(step_state));
}

static void find_ambiguous_calls(struct search *search, struct instance instance,
                                 struct caller caller, struct steps steps)
{
	if (!unit_is_optimised_by_gcc(search->index,
	                              index_body(search->index, instance.host)->unit))
		return;
	struct children children = instance_children(&search->instances, instance);
	for (uint32_t at = 0; at < steps.count; at++) {
		const struct step *step = &steps.items[at];
		if (!(search->states.items[at] & STEP_RAN) ||
		    !row_lists_has(&search->doubts.merged_away, step->name))
			continue;
		struct children near = children_near(children, step);
		for (const struct child *child = near.items; child < near.items + near.count;
		     child++)
			if (child->function != NONE && child_matches(&search->map, child, step))
				search->states.items[at] |= doubts_add_namesakes(
				        &search->doubts, caller, step, child->function);
	}
}

static void follow_definition(struct search *search, struct instance instance, uint32_t definition)
{
	uint32_t function = instance_function(search->index, instance);
	struct steps steps = steps_expand(&search->steps, definition);
	struct children children = instance_children(&search->instances, instance);
	step_state *states = clear_states(search, steps);
	bool seems_unentered = judge_steps(&search->silence, instance, steps, states);
	withdraw_bypassed(&search->silence, instance, steps, states, seems_unentered);
	struct caller caller = { definition, function, function };
	if (!search->doubts.only_forced && function_may_have_twins(search->index, function)) {
		find_ambiguous_calls(search, instance, caller, steps);
		twins_note(&search->silence.twins, instance, steps, states);
	}
	show_indexed_tables(search, instance, steps);
	rule_out_copies(search, children, steps);
	follow_steps(search, instance.host, caller, steps);
	prove_entries(&search->silence, instance, steps, states, &search->entered);
}

// A function that only a pseudo-probe shows in the host has no code there to judge its steps by.
static void follow_probed(struct search *search, uint32_t host)
{
	const struct observed *observed = search->observed;
	ROWS_EACH (link, &search->probed.of_host, host) {
		const struct pseudo_probe *probe = index_pseudo_probe(search->index, link->row);
		uint32_t row = search->map.definition_of[probe->function];
		if (row == NONE || search->last_host[probe->function] == host + 1 ||
		    observed->is_silent(observed->context, host, probe->offset))
			continue;
		search->last_host[probe->function] = host + 1;
		doubts_use_type(&search->doubts, row);
		struct steps steps = steps_expand(&search->steps, row);
		mark_discarded_arms(&search->survival, probe->function, steps,
		                    clear_states(search, steps));
		spread_witnesses(steps, search->states.items);
		follow_steps(search, host, (struct caller){ row, probe->function, probe->function },
		             steps);
	}
}

// The instance may have been entered.
static void follow_instance(struct search *search, struct instance instance, uint32_t function)
{
	const struct outline_map *map = &search->map;
	missing_source_note(&search->missing, search->index,
	                    index_body(search->index, instance.host)->unit,
	                    index_function(search->index, function)->file);
	search->last_host[function] = instance.host + 1;
	uint32_t first = map->definition_of[function];
	if (first == NONE) {
		doubts_add_misread(&search->doubts, function);
		if (instance.copy == NONE)
			doubts_add_wrapped(&search->doubts, instance.host);
		search->lost_call = search->lost_call || instance.copy == NONE ||
		                    !copy_made_call(search->observed, instance.copy);
		return;
	}
	if (!bitmap_has(&search->owners, function) && !bitmap_has(&search->guests, function))
		bitmap_add(owns_definition(search, function, first) ? &search->owners
		                                                    : &search->guests,
		           function);
	if (bitmap_has(&search->guests, function))
		return;
	doubts_use_type(&search->doubts, first);
	for (uint32_t row = first; row != NONE; row = next_rival(map, first, row))
		follow_definition(search, instance, row);
}

static struct vanishing doubt_of_silent_copy(const struct search *search, uint32_t copy)
{
	const struct call_site *site = index_call_site(search->index, copy);
	if (source_is_missing(search->index, site->file))
		return (struct vanishing){ GROUND_NO_SOURCE, site->file };
	return (struct vanishing){ GROUND_SILENT_COPY, site->file, site->line };
}

static void follow_host(struct search *search, uint32_t host)
{
	const struct observed *observed = search->observed;
	const struct body *body = index_body(search->index, host);
	const struct inline_copy *copies = index_copy_span(search->index, body->copies);
	search->lost_call = !index_copy_entry_count(search->index); // only gcc's hits need this
	follow_instance(search, (struct instance){ host, NONE }, body->function);
	uint32_t skipped_depth = NONE;
	for (uint32_t i = 0; i < body->copies.count; i++) {
		uint32_t row = body->copies.first + i;
		if (copies[i].depth > skipped_depth)
			continue;
		skipped_depth = NONE;
		if (marks_are_silent(observed, observed->copies[row])) {
			// A path that is threaded round an early exit is left empty, and loses its
			// probes.
			bool has_probe =
			        probed_calls_hold(&search->probed, &search->map, row) &&
			        function_leaves_trace(&search->survival, copies[i].function,
			                              FOLDING_TO_EXIT) &&
			        !function_may_be_merged(&search->silence.merges, host,
			                                copies[i].function);
			if (search->unreached[row] || has_probe ||
			    copy_is_unentered(&search->silence, row)) {
				skipped_depth = copies[i].depth;
				continue;
			}
			doubts_mark(&search->doubts, copies[i].function,
			            doubt_of_silent_copy(search, row));
		}
		prove_inner_entry(observed, row, &search->entered);
		follow_instance(search, (struct instance){ host, row }, copies[i].function);
	}
	if (!search->lost_call)
		prove_unmerged_entries(observed, host, &search->entered);
}

// False if none of the units' code may have run.
static bool follow_hosts(struct search *search, const struct bitmap *units)
{
	const struct index *index = search->index;
	bool ran = false;
	for (uint32_t row = 0; row < index_body_count(index); row++) {
		const struct body *body = index_body(index, row);
		if (body->owner != row || !bitmap_has(units, body->unit) ||
		    marks_are_silent(search->observed, search->observed->bodies[row]) ||
		    (index_file(index, index_unit(index, body->unit)->file)->flags &
		             FILE_TOOLCHAIN &&
		     !(index_facts(index)->flags & BINARY_LTO)))
			continue;
		ran = true;
		follow_host(search, row);
		follow_probed(search, row);
	}
	doubts_spread(&search->doubts);
	return ran;
}

static void follow_all(void *context)
{
	struct search *search = context;
	if (follow_hosts(search, &search->builds.optimised))
		doubts_add_unnamed(&search->doubts);
	doubts_spread(&search->doubts);
	missing_source_cast_doubt(&search->missing, &search->doubts);
	search->doubts.only_forced = true;
	follow_hosts(search, &search->builds.unoptimised_rust);
}

struct vanishing *vanished_find(const struct observed *observed, struct map *unrecorded)
{
	const struct index *index = observed->index;
	struct search search = { observed, index };
	outline_map_init(&search.map, index);
	step_cache_init(&search.steps, &search.map);
	instances_init(&search.instances, &search.steps);
	survival_init(&search.survival, &search.steps, &search.instances);
	silence_init(&search.silence, observed, &search.survival);
	builds_init(&search.builds, index);
	doubts_init(&search.doubts, &search.survival, &search.builds);
	search.doubts.unrecorded_heads = unrecorded;
	doubts_find_namesakes(&search.doubts);
	missing_source_init(&search.missing, index);
	search.unreached = xcalloc(index_copy_count(index), sizeof *search.unreached);

	search.entered = bitmap_new(index_copy_count(index));
	search.owners = bitmap_new(index_function_count(index));
	search.guests = bitmap_new(index_function_count(index));
	search.last_host = xcalloc(index_function_count(index), sizeof *search.last_host);
	probed_calls_init(&search.probed, &search.map);
	forerunner_accompany(&search.instances, observed, follow_all, &search);
	for (uint32_t row = 0; row < index_function_count(index); row++) {
		if (twins_doubt(&search.silence.twins, row))
			search.doubts.functions[row] = (struct vanishing){
				GROUND_MERGED,
				.ran_own_lines =
				        bitmap_has(&search.silence.twins.called_as_instance, row)
			};
		search.doubts.functions[row].is_forced =
		        function_is_forced_inline(&search.map, row);
	}
	for (uint32_t copy = 0; copy < index_copy_count(index); copy++)
		if (bitmap_has(&search.entered, copy))
			search.doubts.functions[index_copy(index, copy)->function].was_entered =
			        true;

	free(search.unreached);
	vec_free(&search.states);
	bitmap_free(&search.owners);
	bitmap_free(&search.guests);
	free(search.last_host);
	probed_calls_free(&search.probed);
	missing_source_free(&search.missing);
	doubts_free(&search.doubts);
	builds_free(&search.builds);
	silence_free(&search.silence);
	bitmap_free(&search.entered);
	survival_free(&search.survival);
	instances_free(&search.instances);
	step_cache_free(&search.steps);
	outline_map_free(&search.map);
	return search.doubts.functions;
}

void vanishing_describe(enum vanishing_ground ground, const char *place, struct text *out)
{
	static const char *const sentences[][2] = {
		[GROUND_CALL] = { "The call at ",
		                  " may have run, and left no instruction to show it." },
		[GROUND_SILENT_COPY] = { "What is left of the call at ",
		                         " stayed silent, but another path through it may have been folded away." },
		[GROUND_POINTER] = { "It is passed on at ",
		                     ", and a call through that pointer may have been folded away." },
		[GROUND_IMPLICIT] = { "It is called without being named, its type is used at ",
		                      ", and such a call may have been folded away." },
		[GROUND_UNNAMED] = { "The source does not show what calls the definition at ",
		                     ", and such a call may have been folded away." },
		[GROUND_NO_SOURCE] = { "A call of it could have been folded away, and the source of ",
		                       " that would tell is missing, edited or incomplete." },
		[GROUND_OTHER_BINARY] = { "Another selected binary may have folded a call of the definition at ",
		                          ", and has no record of it." },
	};
	text_format(out, "%s%s%s", sentences[ground][0], place ? place : "an unknown place",
	            sentences[ground][1]);
}

const char *vanishing_ground_name(enum vanishing_ground ground)
{
	static const char *const names[] = {
		[GROUND_CALL] = "call",
		[GROUND_SILENT_COPY] = "silent-copy",
		[GROUND_POINTER] = "pointer",
		[GROUND_IMPLICIT] = "implicit",
		[GROUND_UNNAMED] = "unnamed",
		[GROUND_NO_SOURCE] = "no-source",
		[GROUND_OTHER_BINARY] = "other-binary",
	};
	return names[ground];
}
