#include "query/analysis/vanished/hosts/hosts.h"

#include "query/analysis/outline/owners.h"
#include "query/analysis/vanished/hosts/bypasses.h"
#include "query/analysis/vanished/hosts/entries.h"

static void add_finding(struct hosts *hosts, enum finding_kind kind, uint32_t function,
                        struct vanishing why)
{
	VEC_PUSH(&hosts->findings, (struct finding){ kind, hosts->host, function, why });
}

static void rule_out_copies(struct hosts *hosts, struct children children, struct steps steps)
{
	// A copy is ruled out if it matches a dead step, and no other.
	for (int dead = 1; dead >= 0; dead--)
		for (uint32_t at = 0; at < steps.count; at++) {
			const struct step *step = &steps.items[at];
			if (!(step->flags & MENTION_CALL) ||
			    (bool)(hosts->states.items[at] & STEP_DEAD) != dead)
				continue;
			struct children near = children_near(children, step);
			for (const struct child *child = near.items;
			     child < near.items + near.count; child++)
				if (child->copy != NONE && child_matches(hosts->map, child, step))
					hosts->unreached[child->copy] = dead;
		}
}

// Whether the calls through pointers that follow the step on its line are all still indirect.
static bool calls_stay_indirect(const struct hosts *hosts, struct steps steps, uint32_t first)
{
	bool found = false;
	for (uint32_t at = first + 1;
	     at < steps.count && steps.items[at].line == steps.items[first].line; at++) {
		const struct step *step = &steps.items[at];
		if (!(step->flags & MENTION_CALL) ||
		    !(step->flags & (MENTION_MEMBER | MENTION_POINTER)))
			continue;
		if (!(hosts->states.items[at] & STEP_ALL_INDIRECT))
			return false;
		found = true;
	}
	return found;
}

// Where the code still reads a table, the optimiser did not know which entry is meant.
static void show_indexed_tables(struct hosts *hosts, struct instance instance, struct steps steps)
{
	for (uint32_t at = 0; at < steps.count; at++) {
		const struct step *step = &steps.items[at];
		if ((step->flags & (MENTION_INDEXED | MENTION_CALLS_ENTRY)) &&
		    !(step->flags & MENTION_CALL) && hosts->builds->all_c &&
		    name_is_kind(hosts->map, step->name, DEFINITION_VARIABLE) &&
		    (((step->flags & MENTION_CALLS_ENTRY) &&
		      calls_stay_indirect(hosts, steps, at)) ||
		     instance_refers_to(hosts->survival->instances, instance, step)))
			hosts->states.items[at] |= STEP_DISPATCHED;
	}
}

// A path that is threaded round a test is often left empty, and loses its probes. So the silence of
// those on the other paths proves no more than that of a copy.
static void doubt_silent_probes(struct hosts *hosts, struct caller caller, const struct step *step)
{
	const struct observed *observed = hosts->observed;
	struct vanishing why = { GROUND_CALL, hosts->map->definitions[caller.definition].source,
		                 step->line };
	ROWS_EACH (link, &hosts->probed.entries,
	           probed_calls_key(hosts->host, caller.function, step->name)) {
		const struct pseudo_probe *probe = index_pseudo_probe(hosts->index, link->row);
		if (observed->is_silent(observed->context, hosts->host, probe->offset))
			add_finding(hosts, FINDING_FOLDED, probe->function, why);
	}
}

// Most instances of a function are alike.
static void add_new_steps(struct hosts *hosts, struct caller caller, struct steps steps)
{
	const step_state *states = hosts->states.items;
	uint32_t subject[] = { caller.function, caller.definition, hosts->only_forced };
	uint64_t hash = hash_combine(hash_bytes(subject, sizeof subject),
	                             hash_bytes(states, steps.count * sizeof *states));
	uint32_t fresh = (uint32_t)hosts->known.count;
	if (map_intern(&hosts->known, hash, fresh) != fresh)
		return;
	step_state *kept = arena_alloc(&hosts->arena, steps.count + 1, sizeof *kept);
	VEC_PUSH(&hosts->findings,
	         (struct finding){ FINDING_STEPS, hosts->host, caller.function,
	                           .definition = caller.definition,
	                           .states = memcpy(kept, states, steps.count * sizeof *kept) });
}

static void follow_steps(struct hosts *hosts, struct caller caller, struct steps steps)
{
	step_state *states = hosts->states.items;
	for (uint32_t at = 0; at < steps.count; at++) {
		const struct step *step = &steps.items[at];
		if (!(step->flags & MENTION_CALL) || (states[at] & (STEP_SHOWN | STEP_DEAD)))
			continue;
		if (!hosts->only_forced && !(states[at] & STEP_DISPATCHED))
			merged_calls_follow(&hosts->merged, hosts->host, caller, step);
		if (hosts->probed.sites.count)
			doubt_silent_probes(hosts, caller, step);
	}
	probed_calls_show(&hosts->probed, hosts->host, caller.function, steps, states);
	for (uint32_t at = 0; at < steps.count; at++)
		hosts->lost_call |= (steps.items[at].flags & MENTION_CALL) &&
		                    !(states[at] & (STEP_SHOWN | STEP_DISPATCHED));
	if (hosts->builds->all_c && !hosts->only_forced)
		targets_note(&hosts->targets, hosts->map->definitions[caller.definition].source,
		             steps, states);
	handovers_mark(&hosts->handovers, hosts->map, steps, states);
	add_new_steps(hosts, caller, steps);
}

static step_state *clear_states(struct hosts *hosts, struct steps steps)
{
	hosts->states.count = 0;
	VEC_RESERVE(&hosts->states, steps.count + 1);
	return memset(hosts->states.items, 0, steps.count * sizeof(step_state));
}

static void follow_definition(struct hosts *hosts, struct instance instance, uint32_t definition)
{
	uint32_t function = instance_function(hosts->index, instance);
	struct steps steps = steps_expand(hosts->survival->steps, definition);
	struct children children = instance_children(hosts->survival->instances, instance);
	step_state *states = clear_states(hosts, steps);
	bool seems_unentered = judge_steps(&hosts->silence, instance, steps, states);
	withdraw_bypassed(&hosts->silence, instance, steps, states, seems_unentered);
	VEC_APPEND(&hosts->findings, hosts->silence.lost.items, hosts->silence.lost.count);
	hosts->silence.lost.count = 0;
	struct caller caller = { definition, function, function };
	if (!hosts->only_forced && function_may_have_twins(hosts->index, function)) {
		named_twins_find(&hosts->named_twins, caller, children, steps, states,
		                 &hosts->findings);
		twins_note(&hosts->silence.twins, instance, steps, states);
	}
	show_indexed_tables(hosts, instance, steps);
	rule_out_copies(hosts, children, steps);
	follow_steps(hosts, caller, steps);
	prove_entries(&hosts->silence, instance, steps, states, &hosts->entered);
}

// A function that only a pseudo-probe shows in the host has no code there to judge its steps by.
static void follow_probed(struct hosts *hosts, uint32_t host)
{
	const struct observed *observed = hosts->observed;
	ROWS_EACH (link, &hosts->probed.of_host, host) {
		const struct pseudo_probe *probe = index_pseudo_probe(hosts->index, link->row);
		uint32_t row = hosts->map->definition_of[probe->function];
		if (row == NONE || hosts->last_host[probe->function] == host + 1 ||
		    observed->is_silent(observed->context, host, probe->offset))
			continue;
		hosts->last_host[probe->function] = host + 1;
		struct steps steps = steps_expand(hosts->survival->steps, row);
		mark_discarded_arms(hosts->survival, probe->function, steps,
		                    clear_states(hosts, steps));
		spread_witnesses(steps, hosts->states.items);
		hosts->handovers.sees_through = true; // nothing shows what it calls
		follow_steps(hosts, (struct caller){ row, probe->function, probe->function },
		             steps);
	}
}

static void note_function(struct hosts *hosts, uint32_t function)
{
	uint32_t file = index_function(hosts->index, function)->file;
	if (source_is_missing(hosts->index, file))
		add_finding(hosts, FINDING_FILE, function,
		            (struct vanishing){ GROUND_NO_SOURCE, file });
	if (map_get(&hosts->map->misread, function) != NONE)
		add_finding(hosts, FINDING_UNREAD, function, (struct vanishing){ 0 });
	hosts->last_host[function] = hosts->host + 1;
}

// The instance may have been entered.
static void follow_instance(struct hosts *hosts, struct instance instance, uint32_t function)
{
	const struct outline_map *map = hosts->map;
	uint32_t first = map->definition_of[function];
	if (hosts->last_host[function] != instance.host + 1)
		note_function(hosts, function);
	if (first == NONE) {
		if (instance.copy == NONE)
			add_finding(hosts, FINDING_WRAPPER, function, (struct vanishing){ 0 });
		hosts->handovers.sees_through = true;
		hosts->lost_call = hosts->lost_call || instance.copy == NONE ||
		                   !copy_made_call(hosts->observed, instance.copy);
		return;
	}
	if (function_is_guest(hosts->survival->instances, map, function))
		return;
	for (uint32_t row = first; row != NONE; row = next_rival(map, first, row))
		follow_definition(hosts, instance, row);
}

static struct vanishing doubt_of_silent_copy(const struct hosts *hosts, uint32_t copy)
{
	const struct call_site *site = index_call_site(hosts->index, copy);
	if (source_is_missing(hosts->index, site->file))
		return (struct vanishing){ GROUND_NO_SOURCE, site->file };
	return (struct vanishing){ GROUND_SILENT_COPY, site->file, site->line };
}

static void follow_code(struct hosts *hosts, uint32_t host)
{
	const struct observed *observed = hosts->observed;
	const struct body *body = index_body(hosts->index, host);
	const struct inline_copy *copies = index_copy_span(hosts->index, body->copies);
	hosts->lost_call = !index_copy_entry_count(hosts->index); // only gcc's hits need this
	follow_instance(hosts, (struct instance){ host, NONE }, body->function);
	uint32_t skipped_depth = NONE;
	for (uint32_t i = 0; i < body->copies.count; i++) {
		uint32_t row = body->copies.first + i;
		if (copies[i].depth > skipped_depth)
			continue;
		skipped_depth = NONE;
		if (marks_are_silent(observed, observed->copies[row])) {
			// A path that is threaded round an early exit is left empty, and loses its
			// probes.
			bool has_probe = probed_calls_hold(&hosts->probed, hosts->map, row) &&
			                 function_leaves_trace(hosts->survival, copies[i].function,
			                                       FOLDING_TO_EXIT) &&
			                 !function_may_be_merged(&hosts->silence.merges, host,
			                                         copies[i].function);
			if (hosts->unreached[row] || has_probe ||
			    copy_is_unentered(&hosts->silence, row)) {
				skipped_depth = copies[i].depth;
				continue;
			}
			add_finding(hosts, FINDING_SILENT_COPY, copies[i].function,
			            doubt_of_silent_copy(hosts, row));
		}
		prove_inner_entry(observed, row, &hosts->entered);
		follow_instance(hosts, (struct instance){ host, row }, copies[i].function);
	}
	if (!hosts->lost_call)
		prove_unmerged_entries(observed, host, &hosts->entered);
}

void hosts_follow(struct hosts *hosts, uint32_t host)
{
	hosts->host = host;
	add_finding(hosts, FINDING_FILE, NONE, (struct vanishing){ 0 }); // its unit ran
	handovers_find(&hosts->handovers, hosts->survival, host);
	follow_code(hosts, host);
	map_free(&hosts->handovers.names);
	follow_probed(hosts, host);
	if (hosts->handovers.has_hidden && hosts->handovers.sees_through)
		follow_code(hosts, host);
	targets_report(&hosts->targets, hosts->index, host, &hosts->findings);
}

void hosts_init(struct hosts *hosts, const struct observed *observed, struct survival *survival,
                const struct builds *builds)
{
	const struct index *index = observed->index;
	uint32_t functions = index_function_count(index), copies = index_copy_count(index);
	*hosts = (struct hosts){ observed,
		                 index,
		                 survival->map,
		                 builds,
		                 survival,
		                 .unreached = xcalloc(copies, sizeof *hosts->unreached),
		                 .entered = bitmap_new(copies),
		                 .last_host = xcalloc(functions, sizeof *hosts->last_host) };
	silence_init(&hosts->silence, observed, survival);
	hosts->named_twins = (struct named_twins){ builds, &hosts->silence.overloads };
	hosts->merged = (struct merged_calls){ &hosts->silence.merges, &hosts->silence.overloads,
		                               &hosts->findings };
	probed_calls_init(&hosts->probed, hosts->map);
}

void hosts_free(struct hosts *hosts)
{
	silence_free(&hosts->silence);
	named_twins_free(&hosts->named_twins);
	merged_calls_free(&hosts->merged);
	probed_calls_free(&hosts->probed);
	handovers_free(&hosts->handovers);
	free(hosts->unreached);
	bitmap_free(&hosts->entered);
	free(hosts->last_host);
	map_free(&hosts->known);
	vec_free(&hosts->states);
	vec_free(&hosts->findings);
	vec_free(&hosts->targets.named);
	arena_free(&hosts->arena);
}
