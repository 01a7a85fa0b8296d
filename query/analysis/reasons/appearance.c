// seen and inferred: what the runs show of a function that did run.
#include "query/analysis/reasons/draft.h"

#include "db/base/note.h"
#include "db/names/symbol_name.h"
#include "query/analysis/inference/inference.h"

#include <inttypes.h>

struct caller {
	const char *name;
	uint64_t calls, samples;
};

struct appearance {
	struct draft *draft;
	const char *event; // samples of different events do not add up, so only the first counts
	uint64_t self_samples, total_samples;
	VEC(struct caller) callers;
	struct map caller_rows; // by hash of name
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

static struct error *add_site_name(const struct draft *draft, const struct run_entry *entry,
                                   const struct run *run, const struct site *site,
                                   struct text *name)
{
	const struct index *index = NULL;
	if (site->object < entry->objects.count && entry->objects.items[site->object].bound)
		TRY(selection_index_of(draft->explainer->selection,
		                       &entry->objects.items[site->object].sha256, &index));
	uint32_t body = index ? index_body_of_site(index, site) : NONE;
	if (body != NONE)
		index_add_function_name(index, index_body(index, body)->function, name);
	else if (site->name)
		symbol_add_demangled(name, run_string(run, site->name));
	else if (site->kind == SITE_XRAY_ID)
		text_format(name, "#%u", (uint32_t)site->value);
	else
		text_add(name, "[unknown]");
	return NULL;
}

static struct caller *caller_named(struct appearance *appearance, const char *name)
{
	uint32_t fresh = (uint32_t)appearance->callers.count;
	uint32_t row = map_intern(&appearance->caller_rows, hash_string(name), fresh);
	if (row == fresh)
		VEC_PUSH(&appearance->callers,
		         (struct caller){
		                 .name = arena_string(&appearance->draft->reasons->arena, name) });
	return &appearance->callers.items[row];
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

// Adds to `from`, by the site of the calling frame, the calls or samples under the function.
static void walk_tree(struct appearance *appearance, const struct run_entry *entry,
                      const struct run *run, const bool *is_ours, uint64_t *from)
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
		if (nodes[frame].parent < frame && nodes[nodes[frame].parent].site < sites)
			from[nodes[nodes[frame].parent].site] += node->count;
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
	SCOPED(free_pointer) uint64_t *from = xcalloc(count, sizeof *from);
	bool any = false;
	for (uint32_t i = 0; i < count; i++) {
		is_ours[i] = sites[i].object == part->object &&
		             footprint_holds(footprint, draft, &sites[i]);
		any |= is_ours[i];
	}
	if (any)
		walk_tree(appearance, entry, run, is_ours, from);
	for (uint32_t i = 0; i < count; i++) {
		if (!from[i])
			continue;
		SCOPED(text_free) struct text name = { 0 };
		TRY(add_site_name(draft, entry, run, &sites[i], &name));
		struct caller *caller = caller_named(appearance, text_string(&name));
		*(run_is_sampled(entry) ? &caller->samples : &caller->calls) += from[i];
	}
	return NULL;
}

static int compare_callers(const void *left, const void *right)
{
	const struct caller *one = left, *other = right;
	if (one->calls != other->calls)
		return COMPARE(other->calls, one->calls);
	return one->samples != other->samples ? COMPARE(other->samples, one->samples)
	                                      : strcmp(one->name, other->name);
}

static struct error *read_runs(struct appearance *appearance)
{
	SCOPED(footprint_free) struct footprint footprint = footprint_of(appearance->draft);
	VEC_EACH (part, &appearance->draft->explainer->subject->runs)
		TRY(read_run(appearance, &footprint, part));
	VEC_SORT(&appearance->callers, compare_callers);
	return NULL;
}

static void add_callers(struct draft *draft, const struct appearance *appearance)
{
	struct fact *list = fact_add(draft, draft->evidence, "callers", FACT_LIST, 0);
	size_t count = appearance->callers.count;
	if (!count)
		return;
	say(draft, " The frame above it is ");
	for (size_t i = 0; i < count; i++) {
		const struct caller *caller = &appearance->callers.items[i];
		if (say_next(draft, i, count))
			name_add_brief(&draft->sentence, caller->name);
		struct fact *item = fact_add_item(draft, list);
		fact_add_text(draft, item, "name", caller->name);
		fact_add(draft, item, "calls", draft->explainer->traced ? FACT_COUNT : FACT_NULL,
		         caller->calls);
		fact_add(draft, item, "samples", draft->explainer->sampled ? FACT_COUNT : FACT_NULL,
		         caller->samples);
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
	if (calls)
		say(draft, " XRay logged %" PRIu64 " call%s.", calls, plural(calls));
	else if (evidence & MARK_XRAY)
		say(draft, " XRay logged an exit or an event of it.");
	if (appearance->total_samples)
		say(draft,
		    " It is on the stack in %" PRIu64 " sample%s, %" PRIu64
		    " of them in its own code.",
		    appearance->total_samples, plural(appearance->total_samples),
		    appearance->self_samples);
	else if (evidence & MARK_PERF)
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
