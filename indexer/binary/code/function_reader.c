#include "indexer/binary/code/function_reader.h"

#include "indexer/binary/flow/register_calls.h"

static uint32_t offset_of(const struct function_reader *reader, uint64_t address)
{
	return (uint32_t)(address - reader->map->code_base);
}

// Fills in where `call` leads, and returns the code flags that this gives the caller.
static unsigned aim_call(const struct code_map *map, const struct instruction *instruction,
                         struct call *call)
{
	const struct call_target *target = transfer_target(map, instruction);
	if (target ? target->flags & TARGET_THUNK : instruction->flags & INSN_INDIRECT) {
		call->flags |= CALL_INDIRECT;
		return CODE_CALLS_INDIRECTLY;
	}
	call->callee = target ? target->body : code_map_body_at(map, instruction->reference);
	if (call->callee != NONE && (!target || map->bodies[call->callee].owner != call->callee)) {
		call->callee = code_map_leader(map, call->callee);
		call->flags |= CALL_INTERIOR;
	}
	if (!target)
		return 0;
	call->import = target->import;
	call->flags |= target->flags & TARGET_IMPORT ? CALL_IMPORT : 0;
	return target_caller_flags(target);
}

static unsigned add_call(struct function_reader *reader, const struct part *part,
                         const struct instruction *instruction)
{
	struct call call = { .offset = offset_of(reader, instruction->address),
		             .caller = part->body,
		             .callee = NONE,
		             .length = instruction->length };
	if (instruction_jumps(instruction))
		call.flags =
		        CALL_TAIL | (instruction->operation == OP_BRANCH ? CALL_CONDITIONAL : 0);
	unsigned flags = aim_call(reader->map, instruction, &call);
	if (call.flags & CALL_INTERIOR)
		code_map_flag(reader->map, call.callee, CODE_ENTERED_INSIDE);
	VEC_PUSH(&reader->calls, call);
	return flags;
}

// `role` is that of the block's last instruction.
static uint32_t successor_flags(const struct flow_block *block, const struct instruction *first,
                                uint8_t role)
{
	uint32_t flags = (block->falls && !(role & ROLE_NO_RETURN) ? BLOCK_FALLS : 0U) |
	                 (block->is_case ? BLOCK_CASE : 0U) |
	                 (role & ROLE_DISPATCH ? BLOCK_DISPATCHES : 0U);
	if (!(role & ROLE_LOCAL))
		return flags;
	int64_t distance = (int64_t)(first[block->rows.count - 1].reference - first->address);
	uint32_t bits = (uint32_t)distance << BLOCK_JUMP_SHIFT;
	return flags | (block_jump(bits) == distance ? BLOCK_JUMPS | bits : BLOCK_JUMPS_FAR);
}

static unsigned add_block(struct function_reader *reader, const struct part *part,
                          const struct flow_block *block)
{
	const struct instruction *first = &reader->listing.instructions.items[block->rows.first];
	const uint8_t *roles = &reader->transfers.roles.items[block->rows.first];
	uint64_t end = instruction_end(&first[block->rows.count - 1]);
	unsigned flags = 0;
	for (uint32_t i = 0; i < block->rows.count; i++) {
		if (roles[i] & ROLE_CALL)
			flags |= add_call(reader, part, &first[i]);
		else if (first[i].flags & INSN_SELECTS)
			flags |= CODE_SELECTS;
		else if (first[i].flags & INSN_STORES)
			VEC_PUSH(&reader->stores, offset_of(reader, first[i].address));
	}
	if (block->falls_out) {
		code_map_flag(reader->map, code_map_body_at(reader->map, end),
		              CODE_UNLISTED_CALLERS);
		VEC_PUSH(&reader->uses,
		         (struct address_use){ end, part->body, offset_of(reader, first->address),
		                               USE_UNDECODED });
	}
	VEC_PUSH(&reader->blocks,
	         (struct block){
	                 .offset = offset_of(reader, first->address),
	                 .size = (uint32_t)(end - first->address),
	                 .dominator = block->dominator,
	                 .flags = successor_flags(block, first, roles[block->rows.count - 1]) |
	                          (block->exits ? BLOCK_EXITS : 0) |
	                          (block->reached ? BLOCK_REACHED : 0) |
	                          (block->predecessors + block->is_case > 1 ? BLOCK_JOINS : 0) });
	return flags;
}

// `*next` is the part's first block, and becomes the next part's.
static unsigned add_part(struct function_reader *reader, const struct part *part, size_t *next,
                         struct body_records *records)
{
	const struct flow *flow = &reader->flow;
	*records = (struct body_records){ .reader = reader,
		                          .calls.first = (uint32_t)reader->calls.count,
		                          .blocks.first = (uint32_t)reader->blocks.count,
		                          .stores.first = (uint32_t)reader->stores.count };
	unsigned flags = 0;
	for (; *next < flow->blocks.count; ++*next) {
		const struct flow_block *block = &flow->blocks.items[*next];
		if (block->rows.first >= part->rows.first + part->rows.count)
			break;
		if (block->reached || flow->all_code)
			flags |= add_block(reader, part, block);
	}
	if (!flow->all_code)
		address_uses_of_bytes(reader->map, part->body, part->address, part->size,
		                      &reader->uses);
	records->calls.count = (uint32_t)reader->calls.count - records->calls.first;
	records->blocks.count = (uint32_t)reader->blocks.count - records->blocks.first;
	records->stores.count = (uint32_t)reader->stores.count - records->stores.first;
	return flags;
}

// Code without frame pointers may also save that register and point it at the stack, but not with
// the return address beside it.
static bool sets_frame(const struct listing *listing)
{
	bool saved = false;
	VEC_EACH (instruction, &listing->instructions) {
		if (instruction->flags & INSN_PUSHES)
			return false;
		if (instruction->flags & INSN_LINKS_FRAME)
			return saved;
		saved |= instruction->flags & INSN_SAVES_FRAME;
	}
	return false;
}

static bool is_trivial(const struct listing *listing)
{
	enum { OVERHEAD = INSN_MARKER | INSN_SAVES_FRAME | INSN_LINKS_FRAME | INSN_RELEASES };
	enum { MOST_MOVES = 8 };
	unsigned moves = 0, returns = 0;
	VEC_EACH (instruction, &listing->instructions) {
		returns += instruction->operation == OP_RETURN;
		if (instruction->operation == OP_RETURN || instruction->operation == OP_PADDING ||
		    instruction->flags & OVERHEAD)
			continue;
		if ((instruction->flags & (INSN_MOVES | INSN_STORES)) != INSN_MOVES ||
		    ++moves > MOST_MOVES)
			return false;
	}
	return listing->whole && returns && moves;
}

static bool jumps_idly(const struct listing *listing)
{
	const struct instruction *list = listing->instructions.items;
	for (size_t at = 1; at < listing->instructions.count; at++)
		if (list[at - 1].operation == OP_BRANCH && list[at].operation == OP_JUMP &&
		    !(list[at].flags & INSN_INDIRECT) &&
		    list[at].reference == instruction_end(&list[at]) &&
		    at + 1 < listing->instructions.count &&
		    list[at + 1].address == list[at].reference)
			return true;
	return false;
}

static bool stores_global(const struct listing *listing)
{
	VEC_EACH (instruction, &listing->instructions)
		if (instruction->operation == OP_PLAIN && (instruction->flags & INSN_STORES) &&
		    instruction->reference)
			return true;
	return false;
}

void function_read(struct function_reader *reader, uint32_t body, struct body_records *records)
{
	const struct code_map *map = reader->map;
	listing_read(&reader->listing, map, &reader->decoder, body);
	transfers_find(&reader->transfers, map, &reader->listing);
	flow_build(&reader->flow, &reader->listing, &reader->transfers);
	register_calls_resolve(map, &reader->flow, &reader->listing);
	unsigned shared = (reader->transfers.dispatches ? CODE_DISPATCHES : 0) |
	                  (reader->flow.all_code ? CODE_DECODED : 0) |
	                  (reader->flow.known ? CODE_FLOW_KNOWN : 0) |
	                  (sets_frame(&reader->listing) ? CODE_SETS_FRAME : 0) |
	                  (is_trivial(&reader->listing) ? CODE_TRIVIAL : 0) |
	                  (jumps_idly(&reader->listing) ? CODE_JUMPS_IDLY : 0) |
	                  (stores_global(&reader->listing) ? CODE_STORES_GLOBAL : 0);
	size_t first_use = reader->uses.count, next_block = 0;
	address_uses_of_listing(map, &reader->listing, &reader->uses);
	unsigned all = 0;
	VEC_EACH (part, &reader->listing.parts) {
		unsigned own = add_part(reader, part, &next_block, &records[part->body]);
		records[part->body].digest = code_digest_of(
		        &reader->digester, map, &reader->listing, part, &reader->thread_offsets);
		code_map_flag(map, part->body, shared | own);
		all |= own;
	}
	all |= address_uses_flag(map, &reader->uses, first_use, CODE_ADDRESS_TAKEN);
	code_map_flag(map, body, all | (reader->listing.parts.count > 1 ? CODE_HAS_COLD_PARTS : 0));
}

bool function_never_returns(struct function_reader *reader, uint32_t body)
{
	const struct code_map *map = reader->map;
	const struct body *own = &map->bodies[body];
	struct cursor code = elf_file_at(map->file, own->address);
	if (own->flags & (BODY_EXIT_SLED | BODY_SIZE_GUESSED) || code.size < own->size ||
	    code_map_cold_parts(map, body).count)
		return false;
	struct instruction next = { 0 };
	for (size_t at = 0; at < own->size; at += next.length) {
		if (!decoder_read(&reader->decoder, code.data + at, code.size - at,
		                  own->address + at, &next) ||
		    next.operation == OP_RETURN)
			return false;
		if (instruction_jumps(&next) &&
		    (next.flags & INSN_INDIRECT || next.reference - own->address >= own->size))
			return false;
	}
	return next.operation == OP_CALL || next.operation == OP_JUMP || next.operation == OP_TRAP;
}

void function_reader_free(struct function_reader *reader)
{
	decoder_free(&reader->decoder);
	listing_free(&reader->listing);
	transfers_free(&reader->transfers);
	flow_free(&reader->flow);
	code_digester_free(&reader->digester);
	vec_free(&reader->uses);
	vec_free(&reader->thread_offsets);
	vec_free(&reader->calls);
	vec_free(&reader->blocks);
	vec_free(&reader->stores);
}
