// seen and inferred: what the runs show of a function that did run.
#include "query/analysis/reasons/real_caller.h"

#include "db/names/symbol_name.h"
#include "query/analysis/inference/inference.h"

struct caller {
	const char *name;      // of the frame above
	const char *called_by; // the hidden function that made the call, or NULL
	enum frame_kind hidden_as;
	uint64_t calls, samples;
};

struct appearance {
	struct draft *draft;
	const char *event; // samples of different events do not add up, so only the first counts
	uint64_t self_samples, total_samples;
	VEC(struct caller) callers;
	struct map caller_rows; // by hash of both names
};

// Where a function's code lies, to test many sites without a search for each.
struct footprint {
	struct map ids;
	struct bitmap offsets;
};

static void add_stretch(struct bitmap *offsets, uint64_t first, uint32_t size)
{
	for (uint64_t offset = first; offset < first + size; offset++)
		bitmap_add(offsets, offset);
}

static struct footprint footprint_of(const struct draft *draft)
{
	const struct index *index = draft->index;
	const struct binary_facts *facts = index_facts(index);
	struct footprint footprint = {
		.offsets = bitmap_new(draft->explainer->sampled ? facts->code_end - facts->code_base
		                                                : 0)
	};
	for (uint32_t i = 0; i < draft->function->bodies.count; i++) {
		const struct body *body = index_body(index, draft_body(draft, i));
		map_put(&footprint.ids, body->xray_id, 0);
		add_stretch(&footprint.offsets, body->address - facts->code_base, body->size);
	}
	for (uint32_t i = 0; footprint.offsets.size && i < draft->function->copies.count; i++) {
		struct span ranges = index_copy_ranges(
		        index, *index_function_copy(index, draft->function->copies.first + i));
		for (uint32_t range = ranges.first; range < ranges.first + ranges.count; range++)
			add_stretch(&footprint.offsets, index_range(index, range)->offset,
			            index_range(index, range)->size);
	}
	return footprint;
}

static void footprint_free(struct footprint *footprint)
{
	map_free(&footprint->ids);
	bitmap_free(&footprint->offsets);
}

static bool footprint_holds(const struct footprint *footprint, const struct draft *draft,
                            const struct site *site)
{
	if (site->kind == SITE_XRAY_ID)
		return site->value && map_get(&footprint->ids, site->value) != NONE;
	if (site->kind == SITE_ADDRESS)
		return bitmap_has(&footprint->offsets,
		                  site->value - index_facts(draft->index)->code_base);
	uint32_t body = index_body_shown_by(draft->index, site);
	return body != NONE && index_body(draft->index, body)->function == draft->row;
}

struct entrances {
	VEC(struct entrance) list;
	struct map rows;
};

static void entrances_free(struct entrances *entrances)
{
	vec_free(&entrances->list);
	map_free(&entrances->rows);
}

static void add_entrance(struct entrances *entrances, struct entrance entrance)
{
	uint64_t key = hash_combine(hash_u64(map_key(entrance.above, entrance.own)),
	                            map_key(entrance.tail_caller, entrance.flags));
	uint32_t row = map_intern(&entrances->rows, key, (uint32_t)entrances->list.count);
	if (row == entrances->list.count)
		VEC_PUSH(&entrances->list, entrance);
	else
		entrances->list.items[row].count += entrance.count;
}

static struct error *count_entrance(struct appearance *appearance, const struct run_entry *entry,
                                    const struct run *run, const struct entrance *entrance)
{
	SCOPED(real_caller_free) struct real_caller real = { 0 };
	TRY(real_caller_find(appearance->draft, entry, run, entrance, &real));
	const char *above = text_string(&real.above), *hidden = text_string(&real.hidden);
	struct arena *arena = &appearance->draft->reasons->arena;
	uint32_t fresh = (uint32_t)appearance->callers.count;
	uint32_t row = map_intern(&appearance->caller_rows,
	                          hash_combine(hash_string(above), hash_string(hidden)), fresh);
	if (row == fresh)
		VEC_PUSH(&appearance->callers,
		         (struct caller){ arena_string(arena, above),
		                          *hidden ? arena_string(arena, hidden) : NULL,
		                          real.hidden_as });
	struct caller *caller = &appearance->callers.items[row];
	if (run_is_sampled(entry))
		caller->samples += entrance->count;
	else
		caller->calls += entrance->count;
	return NULL;
}

static bool counts_measure(struct appearance *appearance, const struct run_entry *entry,
                           uint16_t measure)
{
	if (!run_is_sampled(entry))
		return true;
	const char *name =
	        measure < entry->measures.count ? entry->measures.items[measure].name : "";
	if (!appearance->event)
		appearance->event = name;
	return !strcmp(appearance->event, name);
}

// Adds to `entrances` the calls or samples under the function.
static void walk_tree(struct appearance *appearance, const struct run_entry *entry,
                      const struct run *run, const bool *is_ours, struct entrances *entrances)
{
	uint32_t count = run_node_count(run), sites = run_site_count(run);
	item_preload(&run->item, RUN_NODES);
	const struct node *nodes = run_node_span(run, (struct span){ 0, count });
	// For each node, the outermost frame of the function on its path.
	SCOPED(free_pointer)
	uint32_t *outermost = run_is_sampled(entry) ? xcalloc(count, sizeof *outermost) : NULL;
	for (uint32_t i = 0; i < count; i++) {
		const struct node *node = &nodes[i];
		bool is_own = node->site < sites && is_ours[node->site];
		uint32_t frame = is_own ? i : NONE;
		if (outermost) {
			if (node->parent < i && outermost[node->parent] != NONE)
				frame = outermost[node->parent];
			outermost[i] = frame;
		}
		if (frame == NONE || !counts_measure(appearance, entry, node->measure))
			continue;
		if (outermost) {
			appearance->total_samples += node->count;
			appearance->self_samples += is_own ? node->count : 0;
		}
		const struct node *own = &nodes[frame];
		if (node->count && own->parent < frame)
			add_entrance(entrances,
			             (struct entrance){
			                     nodes[own->parent].site, own->site,
			                     own->tail_caller < frame ? nodes[own->tail_caller].site
			                                              : NONE,
			                     own->flags & (NODE_UNWOUND | NODE_PARENT_UNSURE),
			                     node->count });
	}
}

static struct error *read_run(struct appearance *appearance, const struct footprint *footprint,
                              const struct subject_run *part)
{
	const struct draft *draft = appearance->draft;
	const struct run_entry *entry = &draft->explainer->selection->runs.items[part->run];
	if (!run_is_traced(entry) && !run_is_sampled(entry))
		return NULL;
	SCOPED(run_close) struct run *run = NULL;
	TRY(run_open(draft->explainer->selection->store, &entry->id, &run));
	uint32_t count = run_site_count(run);
	const struct site *sites = run_site_span(run, (struct span){ 0, count });
	SCOPED(free_pointer) bool *is_ours = xcalloc(count, sizeof *is_ours);
	SCOPED(entrances_free) struct entrances entrances = { 0 };
	bool any = false;
	for (uint32_t i = 0; i < count; i++) {
		is_ours[i] = sites[i].object == part->object &&
		             footprint_holds(footprint, draft, &sites[i]);
		any |= is_ours[i];
	}
	if (any)
		walk_tree(appearance, entry, run, is_ours, &entrances);
	VEC_EACH (entrance, &entrances.list)
		TRY(count_entrance(appearance, entry, run, entrance));
	return NULL;
}

static int compare_callers(const void *left, const void *right)
{
	const struct caller *one = left, *other = right;
	if (one->calls != other->calls)
		return COMPARE(other->calls, one->calls);
	if (one->samples != other->samples)
		return COMPARE(other->samples, one->samples);
	int order = strcmp(one->name, other->name);
	return order ? order
	             : strcmp(one->called_by ? one->called_by : "",
	                      other->called_by ? other->called_by : "");
}

static struct error *read_runs(struct appearance *appearance)
{
	SCOPED(footprint_free) struct footprint footprint = footprint_of(appearance->draft);
	VEC_EACH (part, &appearance->draft->explainer->subject->runs)
		TRY(read_run(appearance, &footprint, part));
	VEC_SORT(&appearance->callers, compare_callers);
	return NULL;
}

static void say_caller(struct draft *draft, const struct caller *caller)
{
	static const char *const hidden_because[FRAME_KIND_COUNT] = {
		[FRAME_INLINED] = "inlined",
		[FRAME_TAIL_CALLER] = "gone by a tail call",
		[FRAME_SKIPPED] = "skipped by the frame-pointer walk",
		[FRAME_NO_SLED] = "without a sled",
	};
	name_add_brief(&draft->sentence, caller->called_by ? caller->called_by : caller->name);
	if (!caller->called_by)
		return;
	say(draft, " (%s; the trace shows ", hidden_because[caller->hidden_as]);
	name_add_brief(&draft->sentence, caller->name);
	say(draft, ")");
}

static void add_callers(struct draft *draft, const struct appearance *appearance)
{
	struct fact *list = fact_add(draft, draft->evidence, "callers", FACT_LIST, 0);
	size_t count = appearance->callers.count;
	if (!count)
		return;
	bool any_hidden = false;
	VEC_EACH (caller, &appearance->callers)
		any_hidden |= caller->called_by != NULL;
	say(draft, any_hidden ? " It is called by " : " The frame above it is ");
	for (size_t i = 0; i < count; i++) {
		const struct caller *caller = &appearance->callers.items[i];
		if (say_next(draft, i, count))
			say_caller(draft, caller);
		struct fact *item = fact_add_item(draft, list);
		fact_add_text(draft, item, "name", caller->name);
		fact_add(draft, item, "calls", draft->explainer->traced ? FACT_COUNT : FACT_NULL,
		         caller->calls);
		fact_add(draft, item, "samples", draft->explainer->sampled ? FACT_COUNT : FACT_NULL,
		         caller->samples);
		fact_add_text(draft, item, "called_by", caller->called_by);
	}
	say_rest(draft, count);
	say(draft, ".");
}

static void add_sighting(struct draft *draft, const struct appearance *appearance)
{
	unsigned evidence = draft->verdict.evidence;
	uint64_t calls = 0;
	for (uint32_t i = 0; i < draft->function->bodies.count; i++)
		calls += draft->explainer->verdicts->sightings.calls[draft_body(draft, i)];
	reason_open(draft);
	say(draft, "It ran.");
	say_counts(draft, calls, appearance->total_samples, appearance->self_samples);
	if (!calls && evidence & MARK_XRAY)
		say(draft, " XRay logged an exit or an event of it.");
	if (!appearance->total_samples && evidence & MARK_PERF)
		say(draft, " perf sampled it.");
	if (evidence & MARK_PROBE)
		say(draft, " A probe saw it.");
	fact_add(draft, draft->evidence, "calls", draft->explainer->traced ? FACT_COUNT : FACT_NULL,
	         calls);
	enum fact_kind sampled = draft->explainer->sampled ? FACT_COUNT : FACT_NULL;
	fact_add(draft, draft->evidence, "samples", sampled, appearance->total_samples);
	fact_add(draft, draft->evidence, "self_samples", sampled, appearance->self_samples);
	fact_add_text(draft, draft->evidence, "event", appearance->event);
	add_callers(draft, appearance);
	reason_close(draft, "seen");
}

static void add_proof(struct draft *draft)
{
	struct proof proof;
	reason_open(draft);
	say(draft, "It ran, though no trace names it.");
	if (inference_prove(draft->explainer->verdicts->sightings.inference, draft->row, &proof)) {
		say(draft, " ");
		proof_describe(draft->index, &proof, &draft->sentence);
		fact_add_text(draft, draft->evidence, "rule", proof_rule_name(proof.rule));
		fact_add_function(draft, draft->evidence, "host",
		                  index_body(draft->index, proof.host)->function);
		fact_add(draft, draft->evidence, "address", FACT_ADDRESS, proof.address);
	}
	reason_close(draft, "inferred");
}

struct error *explain_appearance(struct draft *draft)
{
	if (draft->verdict.status != STATUS_RAN)
		return NULL;
	if (draft->verdict.evidence == MARK_INFERRED) {
		add_proof(draft);
		return NULL;
	}
	struct appearance appearance = { .draft = draft };
	struct error *err = draft->with_evidence ? read_runs(&appearance) : NULL;
	if (!err)
		add_sighting(draft, &appearance);
	vec_free(&appearance.callers);
	map_free(&appearance.caller_rows);
	return err;
}
