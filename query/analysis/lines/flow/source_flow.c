#include "query/analysis/lines/flow/source_flow.h"

static uint32_t *reset(vec_u32 *values, size_t count)
{
	values->count = 0;
	VEC_RESERVE(values, count + 1);
	values->count = count;
	return memset(values->items, 0, (count + 1) * sizeof *values->items);
}

static void link_rows(struct source_flow *flow, const int32_t *successors, uint32_t edge_count)
{
	uint32_t *first_out = reset(&flow->first_edge[FORWARD], flow->count),
	         *out = reset(&flow->edges[FORWARD], edge_count);
	uint32_t *first_in = reset(&flow->first_edge[BACKWARD], flow->count),
	         *in = reset(&flow->edges[BACKWARD], edge_count);
	for (uint32_t row = 0, edge = 0; row < flow->count; row++) {
		for (uint32_t i = 0; i < flow->rows[row].successors; i++, edge++) {
			out[edge] = row_from(flow, row, successors[edge]);
			first_in[out[edge]]++;
		}
		first_out[row + 1] = edge;
	}
	for (uint32_t row = 0; row < flow->count; row++)
		first_in[row + 1] += first_in[row];
	for (uint32_t row = 0; row < flow->count; row++)
		EACH_NEIGHBOUR (next, flow, FORWARD, row)
			in[--first_in[*next]] = row;
}

void source_flow_open(struct source_flow *flow, const struct statement *rows, uint32_t count,
                      const int32_t *successors, uint32_t edge_count)
{
	flow->rows = rows;
	flow->count = count;
	flow->is_optimised = false;
	reset(&flow->facts, count);
	flow->evidence.count = flow->hops.count = 0;
	for (uint32_t row = 0; row < count; row++)
		VEC_PUSH(&flow->evidence, (struct row_evidence){ 0 });
	link_rows(flow, successors, edge_count);
}

void source_flow_free(struct source_flow *flow)
{
	vec_free(&flow->evidence);
	vec_free(&flow->hops);
	vec_free(&flow->facts);
	vec_free(&flow->pending);
	for (size_t i = 0; i < 2; i++) {
		vec_free(&flow->first_edge[i]);
		vec_free(&flow->edges[i]);
	}
}

void source_flow_spread(struct source_flow *flow, uint32_t start, enum flow_direction direction,
                        uint32_t fact, uint32_t stops)
{
	if (row_has(flow, start, fact))
		return;
	flow->facts.items[start] |= fact;
	VEC_PUSH(&flow->pending, start);
	while (flow->pending.count) {
		uint32_t row = flow->pending.items[--flow->pending.count];
		EACH_NEIGHBOUR (next, flow, direction, row) {
			if (row_has(flow, *next, fact | stops))
				continue;
			flow->facts.items[*next] |= fact;
			VEC_PUSH(&flow->pending, *next);
		}
	}
}

uint32_t source_flow_skip_codeless(const struct source_flow *flow, uint32_t row)
{
	for (unsigned steps = 0; steps < MOST_STEPS_BACK && row_degree(flow, FORWARD, row) == 1 &&
	                         !(evidence_of(flow, row)->facts & SPOT_HAS_CODE);
	     steps++)
		row = row_successors(flow, row)[0];
	return row;
}
