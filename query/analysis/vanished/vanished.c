#include "query/analysis/vanished/vanished.h"

#include "query/analysis/vanished/missing_source.h"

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
	bool *unreached;         // for each copy: its call is proved not to have been made
	struct map probed_names; // by host and name: pseudo-probes show its calls there
	struct bitmap called_by_name, called_as_other; // functions, by calls that may have run
	struct bitmap owners; // functions that were found to own their definition
	struct bitmap guests; // and those that were found not to
	vec_u8 states;
	bool optimised_code_ran;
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
	if (!(search->map.definitions[definition].flags & DEFINITION_GENERATED) ||
	    has_later_lines(search, function))
		return true;
	ROWS_EACH(link, &search->map.functions, definition)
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

// The places in the source from which the children call a function.
static unsigned count_calls(struct children children, uint32_t function)
{
	unsigned count = 0;
	const struct child *last = NULL;
	for (const struct child *child = children.items; child < children.items + children.count;
	     child++)
		if (child->function == function && child->call != NONE) {
			count += !last || last->column != child->column;
			last = child;
		}
	return count;
}

static void note_callees(struct search *search, struct instance instance, struct steps steps)
{
	const struct outline_map *map = &search->map;
	struct children children = instance_children(&search->instances, instance);
	for (uint32_t at = 0; at < steps.count; at++) {
		const struct step *step = &steps.items[at];
		bool lacks_child = (step->flags & MENTION_CALL) &&
		                   !(search->states.items[at] & STEP_SHOWN) &&
		                   name_is_kind(map, step->name, DEFINITION_FUNCTION);
		struct children near = children_near(children, step);
		for (const struct child *child = near.items; child < near.items + near.count;
		     child++) {
			if (child->function == NONE ||
			    child_is_silent(&search->silence, instance, child))
				continue;
			bool matches = child_matches(map, child, step);
			if (matches && count_calls(near, child->function) <= step->repeats)
				bitmap_add(&search->called_by_name, child->function);
			else if (!matches && lacks_child && child->call != NONE)
				bitmap_add(&search->called_as_other, child->function);
		}
	}
}

static void mark_merged(struct search *search)
{
	for (uint32_t row = 0; row < index_function_count(search->index); row++) {
		uint32_t definition = search->map.definition_of[row];
		if (bitmap_has(&search->called_as_other, row) &&
		    !bitmap_has(&search->called_by_name, row) && definition != NONE &&
		    search->map.definitions[definition].kind == DEFINITION_FUNCTION)
			search->doubts.functions[row] = (struct vanishing){ GROUND_MERGED };
	}
}

static void follow_definition(struct search *search, struct instance instance, uint32_t definition)
{
	struct steps steps = steps_expand(&search->steps, definition);
	search->doubts.cut |= steps.cut;
	search->states.count = 0;
	VEC_RESERVE(&search->states, steps.count + 1);
	judge_steps(&search->silence, instance, steps, search->states.items);
	for (uint32_t at = 0; search->probed_names.count && at < steps.count; at++)
		if (steps.items[at].repeats &&
		    map_get(&search->probed_names, map_key(instance.host, steps.items[at].name)) !=
		            NONE)
			search->states.items[at] |= STEP_SHOWN;
	if (index_source(search->index, search->map.definitions[definition].source)->language ==
	    LANGUAGE_RUST)
		note_callees(search, instance, steps);
	rule_out_copies(search, instance_children(&search->instances, instance), steps);
	for (uint32_t at = 0; at < steps.count; at++)
		if (!(search->states.items[at] & STEP_DEAD))
			doubts_add_step(&search->doubts, definition, &steps.items[at],
			                search->states.items[at]);
}

// The instance may have been entered.
static void follow_instance(struct search *search, struct instance instance, uint32_t function)
{
	const struct outline_map *map = &search->map;
	missing_source_note(&search->missing, search->index,
	                    index_body(search->index, instance.host)->unit,
	                    index_function(search->index, function)->file);
	uint32_t first = map->definition_of[function];
	if (first == NONE)
		return;
	if (!bitmap_has(&search->owners, function) && !bitmap_has(&search->guests, function))
		bitmap_add(owns_definition(search, function, first) ? &search->owners
		                                                    : &search->guests,
		           function);
	if (bitmap_has(&search->guests, function))
		return;
	doubts_use_type(&search->doubts, first);
	search->doubts.caller = function;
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
	follow_instance(search, (struct instance){ host, NONE }, body->function);
	uint32_t skipped_depth = NONE;
	for (uint32_t i = 0; i < body->copies.count; i++) {
		uint32_t row = body->copies.first + i;
		if (copies[i].depth > skipped_depth)
			continue;
		skipped_depth = NONE;
		if (marks_are_silent(observed, observed->copies[row])) {
			if (search->unreached[row] || search->builds.has_pseudo_probes ||
			    copy_is_unentered(&search->silence, row)) {
				skipped_depth = copies[i].depth;
				continue;
			}
			doubts_mark(&search->doubts, copies[i].function,
			            doubt_of_silent_copy(search, row));
		}
		follow_instance(search, (struct instance){ host, row }, copies[i].function);
	}
}

static void list_probed_names(struct search *search)
{
	const struct index *index = search->index;
	for (uint32_t row = 0; row < index_pseudo_probe_count(index); row++) {
		const struct pseudo_probe *probe = index_pseudo_probe(index, row);
		(void)index_function(index, probe->function); // checks the row
		const uint32_t *first = &search->map.first_name[probe->function];
		for (uint32_t at = first[0]; at < first[1]; at++)
			map_put(&search->probed_names,
			        map_key(index_body(index, probe->body)->owner,
			                search->map.names[at]),
			        0);
	}
}

static void follow_hosts(struct search *search)
{
	const struct index *index = search->index;
	for (uint32_t row = 0; row < index_body_count(index); row++) {
		const struct body *body = index_body(index, row);
		if (body->owner != row || !bitmap_has(&search->builds.optimised, body->unit) ||
		    marks_are_silent(search->observed, search->observed->bodies[row]) ||
		    (index_file(index, index_unit(index, body->unit)->file)->flags &
		             FILE_TOOLCHAIN &&
		     !(index_facts(index)->flags & BINARY_LTO)))
			continue;
		search->optimised_code_ran = true;
		follow_host(search, row);
	}
}

// Whether something may call it that no name leads from.
static bool runs_unnamed(const struct search *search, uint32_t row)
{
	const struct definition *definition = &search->map.definitions[row];
	// Outside C, a global's constructor or initialiser runs at start-up.
	bool is_global = definition->kind == DEFINITION_VARIABLE && !search->builds.all_c &&
	                 index_source(search->index, definition->source)->language == LANGUAGE_C;
	bool is_free_operator = (definition->flags & DEFINITION_IMPLICIT) &&
	                        !name_is_kind(&search->map, definition->scope, DEFINITION_CLASS);
	bool is_nameless = (definition->flags & DEFINITION_GENERATED) &&
	                   !row_lists_has(&search->map.functions, row);
	return is_global || is_free_operator || is_nameless ||
	       (definition->flags & DEFINITION_RUNS_ANYWAY);
}

static void add_unnamed(struct search *search)
{
	const struct index *index = search->index;
	for (uint32_t row = 0; row < index_definition_count(index); row++) {
		const struct definition *definition = &search->map.definitions[row];
		struct vanishing why = { GROUND_UNNAMED, definition->source,
			                 definition->first_line };
		if (runs_unnamed(search, row))
			doubts_add_definition(&search->doubts, row, why);
	}
	doubts_spread(&search->doubts);
	// C spells every call, even of a function whose name a macro makes.
	if (search->builds.all_c && !search->doubts.met_vanished_call)
		return;
	for (uint32_t row = 0; row < index_function_count(index); row++) {
		const struct function *function = index_function(index, row);
		uint32_t definition = search->map.definition_of[row];
		bool is_generated =
		        definition == NONE ||
		        ((search->map.definitions[definition].flags & DEFINITION_GENERATED) &&
		         !function_has_name(&search->map, row,
		                            search->map.definitions[definition].name));
		if (is_generated && map_get(&search->map.generators, row) == NONE &&
		    function->file && !source_is_missing(index, function->file))
			doubts_add_function(&search->doubts, row,
			                    (struct vanishing){ GROUND_UNNAMED, function->file,
			                                        function->line });
	}
}

struct vanishing *vanished_find(const struct observed *observed)
{
	const struct index *index = observed->index;
	struct search search = { observed, index };
	outline_map_init(&search.map, index);
	step_cache_init(&search.steps, &search.map);
	instances_init(&search.instances, index);
	survival_init(&search.survival, &search.steps, &search.instances);
	search.silence =
	        (struct silence){ observed, &search.survival, xcalloc(index_copy_count(index), 1) };
	builds_init(&search.builds, index);
	doubts_init(&search.doubts, &search.survival, &search.builds);
	missing_source_init(&search.missing, index);
	search.unreached = xcalloc(index_copy_count(index), sizeof *search.unreached);

	search.owners = bitmap_new(index_function_count(index));
	search.guests = bitmap_new(index_function_count(index));
	search.called_by_name = bitmap_new(index_function_count(index));
	search.called_as_other = bitmap_new(index_function_count(index));
	list_probed_names(&search);
	follow_hosts(&search);
	doubts_spread(&search.doubts);
	if (search.optimised_code_ran)
		add_unnamed(&search);
	doubts_spread(&search.doubts);
	missing_source_cast_doubt(&search.missing, &search.doubts);
	mark_merged(&search);

	free(search.unreached);
	vec_free(&search.states);
	bitmap_free(&search.owners);
	bitmap_free(&search.guests);
	bitmap_free(&search.called_by_name);
	bitmap_free(&search.called_as_other);
	map_free(&search.probed_names);
	missing_source_free(&search.missing);
	doubts_free(&search.doubts);
	builds_free(&search.builds);
	free(search.silence.unentered);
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
		[GROUND_MERGED] = { "The calls that reached its code from ",
		                    " name another function." },
	};
	text_format(out, "%s%s%s", sentences[ground][0], place ? place : "an unknown place",
	            sentences[ground][1]);
}

const char *vanishing_ground_name(enum vanishing_ground ground)
{
	static const char *const names[] = {
		[GROUND_CALL] = "call",       [GROUND_SILENT_COPY] = "silent-copy",
		[GROUND_POINTER] = "pointer", [GROUND_IMPLICIT] = "implicit",
		[GROUND_UNNAMED] = "unnamed", [GROUND_NO_SOURCE] = "no-source",
		[GROUND_MERGED] = "merged",
	};
	return names[ground];
}
