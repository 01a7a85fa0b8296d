#include "query/analysis/inference.h"

#include "db/index_search.h"
#include "query/analysis/call_sites.h"
#include "query/analysis/logged_edges.h"

struct inference {
	const struct index *index;
	struct proved_code code; // zeroed until an XRay run is added
	struct logged_edges edges;
	vec_u32 hosts; // for each site of the run at hand
};

// A proved instruction that the compiler could not have moved out of its copy.
struct witness {
	uint32_t offset, premise;
};

typedef VEC(struct witness) witness_list;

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
	vec_free(&(*inference)->hosts);
	free(*inference);
	*inference = NULL;
}

void inference_add_run(struct inference *inference, const struct run_entry *entry,
                       const struct run *run, uint32_t object)
{
	const struct index *index = inference->index;
	if (!run_is_traced(entry) || !index_block_count(index))
		return;
	if (!inference->code.index)
		proved_code_init(&inference->code, index);
	uint32_t count = run_site_count(run);
	const struct site *sites = run_site_span(run, (struct span){ 0, count });
	inference->hosts.count = 0;
	for (uint32_t i = 0; i < count; i++) {
		bool ours = sites[i].object == object && sites[i].kind == SITE_XRAY_ID &&
		            sites[i].value < NONE;
		uint32_t host = ours ? index_body_of_id(index, (uint32_t)sites[i].value) : NONE;
		VEC_PUSH(&inference->hosts, host);
		if (host != NONE && sites[i].flags & SITE_EXITED)
			proved_code_add_exit(&inference->code, host);
	}
	VEC_EACH (host, &inference->hosts)
		if (*host != NONE)
			proved_code_add_entry(&inference->code, *host);
	if (run_keeps_every_frame(entry) && entry->objects.items[object].watch == WATCH_SLEDS)
		logged_edges_add(&inference->edges, &inference->code, run, inference->hosts.items);
}

static bool has_fact(const struct inference *inference, uint32_t body, enum body_fact fact)
{
	return inference->code.index && inference->code.facts[body] & fact &&
	       !(index_body(inference->index, body)->flags & BODY_FOLDED);
}

void inference_mark(struct inference *inference, struct sightings *sightings)
{
	for (uint32_t body = 0; body < index_body_count(inference->index); body++)
		if (has_fact(inference, body, FACT_RAN) && !(sightings->bodies[body] & MARK_RAN))
			sightings->bodies[body] |= MARK_INFERRED;
}

static void add_calls(const struct proved_code *code, uint32_t part, witness_list *witnesses)
{
	struct span span = index_body_code(code->index, part)->calls;
	const struct call *calls = index_call_span(code->index, span);
	for (uint32_t i = 0; i < span.count; i++)
		if (code->calls[span.first + i])
			VEC_PUSH(witnesses,
			         (struct witness){ calls[i].offset, code->calls[span.first + i] });
}

static void add_stores(const struct proved_code *code, uint32_t part, witness_list *witnesses)
{
	struct span span = index_body_code(code->index, part)->blocks;
	const struct block *blocks = index_block_span(code->index, span);
	if (!span.count)
		return;
	uint32_t row = item_lower_bound(&code->index->item, INDEX_STORES, blocks[0].offset);
	for (uint32_t i = 0; i < span.count; i++) {
		struct proved_block proved = code->blocks[span.first + i];
		uint32_t end = LESSER(proved.end, blocks[i].offset + blocks[i].size);
		for (; row < index_store_count(code->index); row++) {
			uint32_t offset = *index_store(code->index, row);
			if (offset >= end)
				break;
			if (offset >= blocks[i].offset)
				VEC_PUSH(witnesses, (struct witness){ offset, proved.premise });
		}
	}
}

static int compare_witnesses(const void *left, const void *right)
{
	return COMPARE(((const struct witness *)left)->offset,
	               ((const struct witness *)right)->offset);
}

static void list_witnesses(const struct inference *inference, uint32_t host,
                           witness_list *witnesses)
{
	witnesses->count = 0;
	if (!has_fact(inference, host, FACT_HAS_PROOF))
		return;
	SCOPED(vec_free) vec_u32 parts = { 0 };
	host_parts(inference->index, host, &parts);
	VEC_EACH (part, &parts) {
		add_calls(&inference->code, *part, witnesses);
		add_stores(&inference->code, *part, witnesses);
	}
	VEC_SORT(witnesses, compare_witnesses);
}

static const struct witness *witness_in(const struct index *index, const witness_list *witnesses,
                                        uint32_t copy)
{
	struct span span = index_copy_ranges(index, copy);
	const struct code_range *ranges = index_range_span(index, span);
	size_t low = 0;
	for (uint32_t i = 0; i < span.count; i++) {
		for (size_t high = witnesses->count; low < high;) {
			size_t middle = low + (high - low) / 2;
			if (witnesses->items[middle].offset < ranges[i].offset)
				low = middle + 1;
			else
				high = middle;
		}
		if (low < witnesses->count &&
		    witnesses->items[low].offset - ranges[i].offset < ranges[i].size)
			return &witnesses->items[low];
	}
	return NULL;
}

void inference_mark_copies(const struct inference *inference, uint32_t body, uint8_t *marks)
{
	SCOPED(vec_free) witness_list witnesses = { 0 };
	list_witnesses(inference, body, &witnesses);
	if (!witnesses.count)
		return;
	struct span span = index_body(inference->index, body)->copies;
	const struct inline_copy *copies = index_copy_span(inference->index, span);
	// A copy's ranges hold its children's, so below one without a witness there is none.
	for (uint32_t i = 0, deepest = 1; i < span.count; i++) {
		if (copies[i].depth > deepest)
			continue;
		bool proved = witness_in(inference->index, &witnesses, span.first + i);
		deepest = copies[i].depth + (uint32_t)proved;
		if (proved && !(marks[i] & MARK_RAN))
			marks[i] |= MARK_INFERRED;
	}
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

bool inference_prove(const struct inference *inference, uint32_t function, struct proof *proof)
{
	const struct index *index = inference->index;
	const struct function *row = index_function(index, function);
	SCOPED(vec_free) witness_list witnesses = { 0 };
	*proof = (struct proof){ .function = function, .copy = NONE };
	for (uint32_t i = 0, listed = NONE; i < row->copies.count; i++) {
		uint32_t copy = *index_function_copy(index, row->copies.first + i);
		uint32_t host = index_copy(index, copy)->body;
		if (host != listed)
			list_witnesses(inference, host, &witnesses);
		listed = host;
		const struct witness *witness =
		        witnesses.count ? witness_in(index, &witnesses, copy) : NULL;
		if (witness) {
			fill_proof(inference, host, *witness, proof);
			proof->copy = copy;
			return true;
		}
	}
	for (uint32_t i = 0; i < row->bodies.count; i++)
		if (prove_body(inference, *index_function_body(index, row->bodies.first + i),
		               proof))
			return true;
	return false;
}
