#include "indexer/binary/flow/register_calls.h"

#include "indexer/binary/decode/x86_written.h"

enum { REGISTERS = 16, CALLER_SAVED = 0x0fc7 }; // rax, rcx, rdx, rsi, rdi and r8 to r11

// For each register, the instruction that loaded a function's address into it, or NONE.
struct registers {
	uint32_t loads[REGISTERS];
	bool reached, stale;
};

struct tracker {
	const struct code_map *map;
	const struct flow *flow;
	struct listing *listing;
	struct registers *at_start; // of each node of the flow graph
};

static bool goes_through_register(const struct instruction *instruction)
{
	return instruction->flags & INSN_INDIRECT && instruction->reg != NO_REGISTER;
}

// A linker may turn the load from the GOT into a `lea`.
static bool loads_function(const struct code_map *map, const struct instruction *instruction)
{
	return instruction->flags & INSN_MOVES && instruction->reference &&
	       instruction->reg != NO_REGISTER &&
	       code_map_target(map, instruction->flags & INSN_LEA ? &map->entries : &map->slots,
	                       instruction->reference);
}

static bool may_have_any(const struct code_map *map, const struct listing *listing)
{
	bool calls = false;
	VEC_EACH (instruction, &listing->instructions)
		calls |= goes_through_register(instruction);
	if (calls)
		VEC_EACH (instruction, &listing->instructions)
			if (loads_function(map, instruction))
				return true;
	return false;
}

static void forget(struct registers *registers, unsigned written)
{
	for (; written; written &= written - 1)
		registers->loads[__builtin_ctz(written)] = NONE;
}

static void step(const struct tracker *tracker, uint32_t row, const uint8_t *bytes,
                 struct registers *registers)
{
	const struct instruction *instruction = &tracker->listing->instructions.items[row];
	if (instruction->operation == OP_CALL)
		forget(registers, CALLER_SAVED);
	else if (loads_function(tracker->map, instruction))
		registers->loads[instruction->reg] = row;
	else if (instruction->flags & INSN_COPIES)
		registers->loads[instruction->reg] = registers->loads[instruction->source];
	else if (!(instruction->flags & INSN_MARKER))
		forget(registers, x86_written_registers(bytes, instruction->length));
}

static void aim(struct instruction *call, const struct instruction *load)
{
	call->reference = load->reference;
	if (load->flags & INSN_LEA)
		call->flags &= (uint16_t)~INSN_INDIRECT;
}

// The registers at the end of a node.
static struct registers run_node(const struct tracker *tracker, uint32_t node, bool aiming)
{
	struct registers registers = tracker->at_start[node];
	if (node >= tracker->flow->blocks.count)
		return registers;
	struct span rows = tracker->flow->blocks.items[node].rows;
	struct instruction *instructions = tracker->listing->instructions.items;
	const uint8_t *bytes =
	        elf_file_at(tracker->map->file, instructions[rows.first].address).data;
	for (uint32_t row = rows.first; row < rows.first + rows.count; row++) {
		struct instruction *next = &instructions[row];
		if (aiming && goes_through_register(next) && registers.loads[next->reg] != NONE)
			aim(next, &instructions[registers.loads[next->reg]]);
		step(tracker, row, bytes, &registers);
		bytes += next->length;
	}
	return registers;
}

// Keeps in `into` what both paths agree on. Returns whether that changed it.
static bool meet(const struct listing *listing, const struct registers *from,
                 struct registers *into)
{
	if (!into->reached) {
		*into = *from;
		return true;
	}
	const struct instruction *instructions = listing->instructions.items;
	bool changed = false;
	for (unsigned reg = 0; reg < REGISTERS; reg++) {
		uint32_t one = into->loads[reg], other = from->loads[reg];
		if (one == NONE ||
		    (other != NONE && instructions[one].reference == instructions[other].reference))
			continue;
		into->loads[reg] = NONE;
		changed = true;
	}
	return changed;
}

// A node is run again only when it has lost a register, so at most 17 times.
static void settle(const struct tracker *tracker)
{
	const struct graph *graph = &tracker->flow->graph;
	SCOPED(vec_free) vec_u64 edges = { 0 };
	VEC_EACH (edge, &graph->edges)
		VEC_PUSH(&edges, map_key(edge->from, edge->to));
	vec_u64_sort_unique(&edges);
	uint32_t root = (uint32_t)tracker->flow->blocks.count;
	forget(&tracker->at_start[root], X86_ALL_REGISTERS);
	tracker->at_start[root].reached = true;
	SCOPED(vec_free) vec_u32 pending = { 0 };
	VEC_PUSH(&pending, root);
	while (pending.count) {
		uint32_t node = pending.items[--pending.count];
		tracker->at_start[node].stale = false;
		struct registers at_end = run_node(tracker, node, false);
		for (size_t i = first_at_least(&edges, map_key(node, 0));
		     i < edges.count && edges.items[i] >> 32 == node; i++) {
			struct registers *next = &tracker->at_start[(uint32_t)edges.items[i]];
			if (meet(tracker->listing, &at_end, next) && !next->stale) {
				next->stale = true;
				VEC_PUSH(&pending, (uint32_t)edges.items[i]);
			}
		}
	}
}

void register_calls_resolve(const struct code_map *map, const struct flow *flow,
                            struct listing *listing)
{
	if (map->file->header.e_machine != EM_X86_64 || !flow->known || !may_have_any(map, listing))
		return;
	SCOPED(free_pointer)
	struct registers *at_start = xcalloc(flow->graph.node_count, sizeof *at_start);
	struct tracker tracker = { map, flow, listing, at_start };
	settle(&tracker);
	for (uint32_t block = 0; block < flow->blocks.count; block++)
		if (at_start[block].reached)
			run_node(&tracker, block, true);
}
