#include "query/analysis/inference/inference.h"

#include "db/tables/index_search.h"
#include "query/analysis/code/call_sites.h"
#include "query/analysis/inference/logged_edges.h"
#include "query/analysis/inference/witness.h"

struct inference {
	const struct index *index;
	struct proved_code code; // zeroed until an XRay run is added
	struct logged_edges edges;
	struct bitmap careful_units;
	vec_u32 hosts; // for each site of the run at hand
};

struct inference *inference_new(const struct index *index)
{
	struct inference *inference = xcalloc(1, sizeof *inference);
	inference->index = index;
	return inference;
}

void inference_free(struct inference **inference)
{
	if (!*inference)
		return;
	proved_code_free(&(*inference)->code);
	logged_edges_free(&(*inference)->edges);
	bitmap_free(&(*inference)->careful_units);
	vec_free(&(*inference)->hosts);
	free(*inference);
	*inference = NULL;
}

// Whether each node of the run hangs below its real caller, if that has sleds.
static bool has_true_parents(const struct run_entry *entry, uint32_t object)
{
	return run_keeps_every_frame(entry) && entry->objects.items[object].watch == WATCH_SLEDS &&
	       !run_has_caveat(entry, CAVEAT_PATHS_CUT) &&
	       !run_has_caveat(entry, CAVEAT_EXITS_WITHOUT_ENTRY) &&
	       !run_has_caveat(entry, CAVEAT_TAIL_EXITS_NOT_TAKEN);
}

void inference_add_run(struct inference *inference, const struct run_entry *entry,
                       const struct run *run, uint32_t object)
{
	const struct index *index = inference->index;
	if (!run_is_traced(entry) || !index_block_count(index) ||
	    run_has_caveat(entry, CAVEAT_FORCED_BINDING))
		return;
	if (!inference->code.index) {
		proved_code_init(&inference->code, index);
		inference->careful_units = witness_careful_units(index);
	}
	uint32_t count = run_site_count(run);
	const struct site *sites = run_site_span(run, (struct span){ 0, count });
	if (count > index_body_count(index) / 4) { // most of both will be read
		item_preload(&index->item, INDEX_BLOCKS);
		item_preload(&index->item, INDEX_CALLS);
	}
	inference->hosts.count = 0;
	for (uint32_t i = 0; i < count; i++) {
		bool ours = sites[i].object == object && sites[i].kind == SITE_XRAY_ID;
		uint32_t host = ours ? index_body_of_site(index, &sites[i]) : NONE;
		VEC_PUSH(&inference->hosts, host);
		if (host != NONE)
			proved_code_add_entry(&inference->code, host);
	}
	// With all of them known first, conclusions go through the code in order of address.
	for (uint32_t i = count; i--;)
		if (inference->hosts.items[i] != NONE && sites[i].flags & SITE_EXITED)
			proved_code_add_exit(&inference->code, inference->hosts.items[i]);
	proved_code_conclude(&inference->code);
	if (has_true_parents(entry, object))
		logged_edges_add(&inference->edges, &inference->code, run, inference->hosts.items);
}

static bool has_fact(const struct inference *inference, uint32_t body, enum body_fact fact)
{
	return inference->code.index && inference->code.facts[body] & fact &&
	       !(index_body(inference->index, body)->flags & BODY_FOLDED);
}

void inference_mark(struct inference *inference, uint8_t *body_marks)
{
	for (uint32_t body = 0; body < index_body_count(inference->index); body++)
		if (has_fact(inference, body, FACT_RAN) && !(body_marks[body] & MARK_RAN))
			body_marks[body] |= MARK_INFERRED;
}

void inference_mark_copies(const struct inference *inference, uint32_t body, uint8_t *marks)
{
	if (!has_fact(inference, body, FACT_HAS_PROOF))
		return;
	struct witness_search search =
	        witness_search_in(&inference->code, &inference->careful_units, body);
	struct span span = index_body(inference->index, body)->copies;
	const struct inline_copy *copies = index_copy_span(inference->index, span);
	// A copy's ranges hold its children's, so below one without a witness there is none.
	for (uint32_t i = 0, deepest = 1; i < span.count; i++) {
		if (copies[i].depth > deepest)
			continue;
		bool proved = witness_find(&search, span.first + i).premise;
		deepest = copies[i].depth + (uint32_t)proved;
		if (proved && !(marks[i] & MARK_RAN))
			marks[i] |= MARK_INFERRED;
	}
}

bool inference_proves_range(const struct inference *inference, uint32_t host,
                            struct code_range range)
{
	if (!has_fact(inference, host, FACT_HAS_PROOF))
		return false;
	struct witness_search search =
	        witness_search_in(&inference->code, &inference->careful_units, host);
	return witness_in_range(&search, range).premise != 0;
}

static void fill_proof(const struct inference *inference, uint32_t host, struct witness witness,
                       struct proof *proof)
{
	struct premise premise = inference->code.premises.items[witness.premise];
	proof->rule = premise.rule;
	proof->host = host;
	proof->other = premise.other;
	proof->address = index_facts(inference->index)->code_base + witness.offset;
}

static bool prove_body(const struct inference *inference, uint32_t body, struct proof *proof)
{
	if (!has_fact(inference, body, FACT_RAN) || !inference->code.shown_by[body])
		return false;
	uint32_t call = inference->code.shown_by[body] - 1;
	struct witness witness = { index_call(inference->index, call)->offset,
		                   inference->code.calls[call] };
	fill_proof(inference, call_host(inference->index, call), witness, proof);
	return true;
}

static bool prove_copy(const struct inference *inference, uint32_t copy, struct proof *proof)
{
	const struct inline_copy *own = index_copy(inference->index, copy);
	if (!has_fact(inference, own->body, FACT_HAS_PROOF))
		return false;
	struct witness_search search =
	        witness_search_in(&inference->code, &inference->careful_units, own->body);
	struct witness witness = witness_find(&search, copy);
	if (!witness.premise)
		return false;
	fill_proof(inference, own->body, witness, proof);
	proof->copy = copy;
	return true;
}

bool inference_prove(const struct inference *inference, uint32_t function, struct proof *proof)
{
	const struct index *index = inference->index;
	const struct function *row = index_function(index, function);
	*proof = (struct proof){ .function = function, .copy = NONE };
	for (uint32_t i = 0; i < row->copies.count; i++)
		if (prove_copy(inference, *index_function_copy(index, row->copies.first + i),
		               proof))
			return true;
	for (uint32_t i = 0; i < row->bodies.count; i++)
		if (prove_body(inference, *index_function_body(index, row->bodies.first + i),
		               proof))
			return true;
	return false;
}
