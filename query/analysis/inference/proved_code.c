#include "query/analysis/inference/proved_code.h"

#include "query/analysis/code/call_sites.h"

// A fact whose conclusions are still to be drawn. A list, as call chains can be too deep to
// recurse.
struct pending_fact {
	uint32_t body;
	enum body_fact fact;
	struct premise premise;
};

// A block ran up to `end`. One past its last byte means that control also went on from it.
struct point {
	uint32_t block, end;
};

void proved_code_init(struct proved_code *code, const struct index *index)
{
	*code = (struct proved_code){
		.index = index,
		.facts = xcalloc(index_body_count(index), sizeof *code->facts),
		.shown_by = xcalloc(index_body_count(index), sizeof *code->shown_by),
		.calls = xcalloc(index_call_count(index), sizeof *code->calls),
		.blocks = xcalloc(index_block_count(index), sizeof *code->blocks),
		.visits = xcalloc(index_block_count(index), sizeof *code->visits),
	};
	VEC_PUSH(&code->premises, (struct premise){ 0 });
}

void proved_code_free(struct proved_code *code)
{
	free(code->facts);
	free(code->shown_by);
	free(code->calls);
	free(code->blocks);
	free(code->visits);
	vec_free(&code->premises);
	vec_free(&code->pending);
	vec_free(&code->sites);
	vec_free(&code->parts);
}

static void learn(struct proved_code *code, uint32_t body, enum body_fact fact,
                  struct premise premise)
{
	if (code->facts[body] & fact)
		return;
	code->facts[body] |= (uint8_t)fact;
	VEC_PUSH(&code->pending, (struct pending_fact){ body, fact, premise });
}

static void learn_ran(struct proved_code *code, uint32_t body, uint32_t call)
{
	if (!(code->facts[body] & FACT_RAN))
		code->shown_by[body] = call + 1;
	learn(code, body, FACT_RAN, (struct premise){ 0 });
}

// Through a library's PLT, a call may reach another object's function of that name.
static bool reaches_callee(const struct index *index, const struct call *call)
{
	return call->callee != NONE && !(call->flags & (CALL_INTERIOR | CALL_CONDITIONAL)) &&
	       (!(call->flags & CALL_IMPORT) || index_facts(index)->flags & BINARY_EXECUTABLE);
}

static void prove_call(struct proved_code *code, uint32_t row, uint32_t premise, bool returned)
{
	const struct call *call = index_call(code->index, row);
	if (call->flags & CALL_CONDITIONAL)
		return;
	if (!code->calls[row])
		code->calls[row] = premise;
	if (!reaches_callee(code->index, call))
		return;
	learn_ran(code, call->callee, row);
	if (returned && !(call->flags & CALL_TAIL))
		learn(code, call->callee, FACT_LEFT,
		      (struct premise){ PROOF_RETURN, call_host(code->index, row) });
}

static struct point whole_block(const struct index *index, uint32_t row)
{
	if (row == NONE)
		return (struct point){ NONE, 0 };
	const struct block *block = index_block(index, row);
	return (struct point){ row, block->offset + block->size + 1 };
}

// `code->parts` are the host's.
static void prove_calls_in(struct proved_code *code, struct point point, uint32_t premise)
{
	const struct block *block = index_block(code->index, point.block);
	uint32_t end = LESSER(point.end, block->offset + block->size);
	VEC_EACH (part, &code->parts) {
		struct span calls = index_body_code(code->index, *part)->calls;
		for (uint32_t row = body_call_from(code->index, *part, block->offset);
		     row < calls.first + calls.count; row++) {
			const struct call *call = index_call(code->index, row);
			if (call->offset >= end)
				break;
			prove_call(code, row, premise, call->offset + call->length < point.end);
		}
	}
}

static uint32_t add_premise(struct proved_code *code, uint32_t host, struct premise premise)
{
	code->facts[host] |= FACT_HAS_PROOF;
	VEC_PUSH(&code->premises, premise);
	return (uint32_t)code->premises.count - 1;
}

static void prove_up_to(struct proved_code *code, struct point point, uint32_t premise)
{
	while (point.block != NONE && code->blocks[point.block].end < point.end) {
		code->blocks[point.block] = (struct proved_block){ point.end, premise };
		prove_calls_in(code, point, premise);
		point = whole_block(code->index, index_block(code->index, point.block)->dominator);
	}
}

// Narrows, point by point, to the furthest place that lies before each of them.
struct meeting {
	struct point point;
	uint64_t start; // of `clock`; 0 before the first point
};

// The first point's dominators are stamped with rising times. A later point climbs until it finds
// a stamp, and the latest stamp is the highest block.
static void meet(struct proved_code *code, struct meeting *meeting, struct point point)
{
	const struct index *index = code->index;
	if (!meeting->start) {
		*meeting = (struct meeting){ point, code->clock + 1 };
		return;
	}
	if (meeting->point.block == NONE)
		return;
	if (code->clock < meeting->start)
		for (uint32_t at = meeting->point.block;
		     at != NONE && code->visits[at] < meeting->start;
		     at = index_block(index, at)->dominator)
			code->visits[at] = ++code->clock;
	// The count guards against a cycle in a forged store.
	for (uint32_t left = index_block_count(index);
	     left && point.block != NONE && code->visits[point.block] < meeting->start; left--)
		point = whole_block(index, index_block(index, point.block)->dominator);
	if (point.block == meeting->point.block)
		meeting->point.end = LESSER(meeting->point.end, point.end);
	else if (point.block == NONE ||
	         code->visits[point.block] > code->visits[meeting->point.block])
		meeting->point = point;
}

static struct point point_of_call(const struct index *index, uint32_t row)
{
	const struct call *call = index_call(index, row);
	return (struct point){ body_block_before(index, call->caller, call->offset),
		               call->offset + 1 };
}

bool proved_code_has_any(const struct proved_code *code, const vec_u32 *sites)
{
	VEC_EACH (site, sites)
		if (code->calls[*site])
			return true;
	return false;
}

static void prove_one_of(struct proved_code *code, const vec_u32 *sites, struct premise premise)
{
	if (proved_code_has_any(code, sites))
		return;
	uint32_t host = call_host(code->index, sites->items[0]);
	uint32_t number = add_premise(code, host, premise);
	if (sites->count == 1) {
		code->calls[sites->items[0]] = number;
		learn_ran(code, host, sites->items[0]);
	}
	if (!(index_body_code(code->index, host)->flags & CODE_FLOW_KNOWN))
		return;
	struct meeting meeting = { 0 };
	VEC_EACH (site, sites)
		meet(code, &meeting, point_of_call(code->index, *site));
	host_parts(code->index, host, &code->parts);
	prove_up_to(code, meeting.point, number);
}

static void conclude_from_exit(struct proved_code *code, uint32_t host, struct premise premise)
{
	if (!(index_body_code(code->index, host)->flags & CODE_FLOW_KNOWN))
		return;
	struct meeting meeting = { .point.block = NONE };
	host_parts(code->index, host, &code->parts);
	VEC_EACH (part, &code->parts) {
		struct span span = index_body_code(code->index, *part)->blocks;
		const struct block *blocks = index_block_span(code->index, span);
		for (uint32_t i = 0; i < span.count; i++)
			if (blocks[i].flags & BLOCK_EXITS)
				meet(code, &meeting,
				     (struct point){ span.first + i,
				                     blocks[i].offset + blocks[i].size });
	}
	if (meeting.point.block != NONE)
		prove_up_to(code, meeting.point, add_premise(code, host, premise));
}

// The first entry into a body cannot have come from itself.
static void conclude_from_entry(struct proved_code *code, uint32_t body)
{
	struct span span = index_body_code(code->index, body)->callers;
	const uint32_t *callers = index_caller_span(code->index, span);
	uint32_t only_host = NONE;
	code->sites.count = 0;
	for (uint32_t i = 0; i < span.count; i++) {
		uint32_t host = call_host(code->index, callers[i]);
		if (host == body)
			continue;
		if (only_host != NONE && host != only_host)
			return;
		only_host = host;
		VEC_PUSH(&code->sites, callers[i]);
	}
	if (only_host != NONE && host_callers_known(code->index, body))
		prove_one_of(code, &code->sites, (struct premise){ PROOF_ONLY_CALLER, body });
}

void proved_code_conclude(struct proved_code *code)
{
	while (code->pending.count) {
		struct pending_fact next = code->pending.items[--code->pending.count];
		if (next.fact == FACT_LEFT)
			conclude_from_exit(code, next.body, next.premise);
		else
			conclude_from_entry(code, next.body);
	}
}

void proved_code_add_entry(struct proved_code *code, uint32_t body)
{
	learn(code, body, FACT_RAN, (struct premise){ 0 });
}

void proved_code_add_exit(struct proved_code *code, uint32_t body)
{
	learn(code, body, FACT_LEFT, (struct premise){ PROOF_EXIT, NONE });
}

void proved_code_add_sites(struct proved_code *code, const vec_u32 *sites, struct premise premise)
{
	prove_one_of(code, sites, premise);
	proved_code_conclude(code);
}
