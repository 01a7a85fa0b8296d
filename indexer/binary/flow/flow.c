#include "indexer/binary/flow/flow.h"

static bool ends_block(const struct instruction *instruction, uint8_t role)
{
	return instruction->operation >= OP_BRANCH || role & ROLE_NO_RETURN;
}

static bool falls_through(const struct instruction *instruction, uint8_t role)
{
	return instruction->operation <= OP_BRANCH && !(role & ROLE_NO_RETURN);
}

static void cut_part(struct flow *flow, const struct listing *listing, const uint8_t *roles,
                     const struct part *part)
{
	const struct instruction *instructions = listing->instructions.items;
	uint32_t end = part->rows.first + part->rows.count;
	bool fallen_into = false;
	for (uint32_t row = part->rows.first; row < end; row++) {
		if (instructions[row].operation == OP_PADDING && !fallen_into &&
		    !(roles[row] & ROLE_LEADER))
			continue;
		uint32_t first = row;
		while (!ends_block(&instructions[row], roles[row]) && row + 1 < end &&
		       !(roles[row + 1] & ROLE_LEADER) &&
		       instruction_end(&instructions[row]) == instructions[row + 1].address)
			row++;
		fallen_into = falls_through(&instructions[row], roles[row]);
		flow->block_of.items[first] = (uint32_t)flow->blocks.count;
		VEC_PUSH(&flow->blocks, (struct flow_block){ .rows = { first, row + 1 - first } });
	}
}

static void add_edge(struct flow *flow, uint32_t from, uint32_t to)
{
	VEC_PUSH(&flow->graph.edges, (struct edge){ from, to });
}

// Whether only padding follows a call: then the compiler knew that it never returns.
static bool ends_in_call(const struct listing *listing, const struct flow_block *block)
{
	const struct instruction *first = &listing->instructions.items[block->rows.first];
	const struct instruction *last = first + block->rows.count - 1;
	while (last > first && last->operation == OP_PADDING)
		last--;
	return last->operation == OP_CALL;
}

static void link_block(struct flow *flow, const struct listing *listing, const uint8_t *roles,
                       uint32_t number, uint32_t dispatcher)
{
	struct flow_block *block = &flow->blocks.items[number];
	uint32_t row = block->rows.first + block->rows.count - 1;
	const struct instruction *last = &listing->instructions.items[row];
	block->exits =
	        last->operation == OP_RETURN || (instruction_jumps(last) && roles[row] & ROLE_CALL);
	if (roles[row] & ROLE_LOCAL)
		add_edge(flow, number,
		         flow->block_of.items[listing_row_at(listing, last->reference)]);
	if (roles[row] & ROLE_DISPATCH)
		add_edge(flow, number, dispatcher);
	if (last->operation > OP_BRANCH)
		return;
	bool adjoins = number + 1 < flow->blocks.count && block[1].rows.first == row + 1 &&
	               instruction_end(last) == last[1].address;
	// Code that only follows a call is there because the compiler expected that call to return.
	block->falls = adjoins && !(roles[row] & ROLE_NO_RETURN && roles[row + 1] & ROLE_LEADER);
	if (block->falls)
		add_edge(flow, number, number + 1);
	else if (!adjoins && !ends_in_call(listing, block))
		block->exits = block->falls_out = true;
}

// Returns whether any block is out of reach. Each then gets an edge from the root, since whatever
// leads there is unknown.
static bool adopt_unreached(struct flow *flow, uint32_t root)
{
	bool any = false;
	for (uint32_t number = 0; number < flow->blocks.count; number++) {
		bool reached = flow->graph.dominators.items[number] != NONE;
		flow->blocks.items[number].reached = reached;
		if (!reached)
			add_edge(flow, root, number);
		any |= !reached;
	}
	return any;
}

void flow_build(struct flow *flow, const struct listing *listing, const struct transfers *transfers)
{
	const uint8_t *roles = transfers->roles.items;
	flow->blocks.count = flow->graph.edges.count = 0;
	VEC_RESERVE(&flow->block_of, listing->instructions.count);
	VEC_EACH (part, &listing->parts)
		cut_part(flow, listing, roles, part);

	// Landing pads hang from the root, beside the entry. All switches share one dispatcher.
	uint32_t count = (uint32_t)flow->blocks.count, root = count, dispatcher = count + 1;
	flow->graph.node_count = count + 2;
	VEC_EACH (row, &transfers->entrances)
		add_edge(flow, root, flow->block_of.items[*row]);
	VEC_EACH (row, &transfers->cases)
		add_edge(flow, dispatcher, flow->block_of.items[*row]);
	for (uint32_t number = 0; number < count; number++)
		link_block(flow, listing, roles, number, dispatcher);

	VEC_EACH (edge, &flow->graph.edges) {
		if (edge->from == dispatcher)
			flow->blocks.items[edge->to].is_case = true;
		else if (edge->to < count)
			flow->blocks.items[edge->to].predecessors++;
	}

	graph_find_dominators(&flow->graph, root);
	bool unreached = adopt_unreached(flow, root);
	flow->all_code = listing->whole && !transfers->overlapping &&
	                 !(unreached && transfers->may_hold_data);
	// Beside a switch, code that nothing reaches means that a table was not read to its end.
	flow->known = transfers->all_known && !(unreached && transfers->dispatches);
	if (unreached && flow->known)
		graph_find_dominators(&flow->graph, root);
	for (uint32_t number = 0; number < count; number++) {
		uint32_t dominator = flow->graph.dominators.items[number];
		if (dominator == dispatcher)
			dominator = flow->graph.dominators.items[dispatcher];
		flow->blocks.items[number].dominator =
		        flow->known && dominator < count ? dominator : NONE;
	}
}

void flow_free(struct flow *flow)
{
	vec_free(&flow->blocks);
	vec_free(&flow->block_of);
	graph_free(&flow->graph);
}
