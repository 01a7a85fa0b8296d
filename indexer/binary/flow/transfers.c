#include "indexer/binary/flow/transfers.h"

// Compilers schedule a few unrelated instructions between a switch's addition and its jump.
enum { DISPATCH_WINDOW = 8, LOCK_PREFIX = 0xf0 };

struct finder {
	struct transfers *out;
	const struct code_map *map;
	const struct listing *listing;
	const struct instruction *instructions;
	bool has_open_jump;     // an indirect one that neither a sled nor a slot explains
	bool points_inside;     // an operand names a place inside the function
	bool has_pointer_cases; // data holds absolute addresses inside it
};

static void add_leader(struct finder *finder, uint32_t row, vec_u32 *list)
{
	finder->out->roles.items[row] |= ROLE_LEADER;
	VEC_PUSH(list, row);
}

static uint8_t role_of_direct_jump(struct finder *finder, const struct instruction *jump)
{
	const struct listing *listing = finder->listing;
	if (jump->flags & INSN_BEHIND_SLED)
		return ROLE_CALL;
	if (!listing_part_at(listing, jump->reference)) {
		if (transfer_target(finder->map, jump))
			return ROLE_CALL;
		if (listing_ends_at(listing, jump->reference))
			return 0;
		// Perhaps a cold part that lost its symbol, which may jump back to anywhere.
		finder->out->all_known = false;
		return ROLE_CALL;
	}
	uint32_t row = listing_row_at(listing, jump->reference);
	if (row != NONE) {
		finder->out->roles.items[row] |= ROLE_LEADER;
		return ROLE_LOCAL;
	}
	// glibc jumps over a lock prefix while it has one thread.
	struct cursor before = elf_file_at(finder->map->file, jump->reference - 1);
	finder->out->overlapping |= listing_row_at(listing, jump->reference - 1) == NONE ||
	                            cursor_u8(&before) != LOCK_PREFIX;
	finder->out->all_known = false;
	return 0;
}

// Hand-written code keeps data behind calls that do not come back. With no edge from the call, what
// follows it counts as code only if something else leads there.
static void doubt_return(struct finder *finder, uint32_t call)
{
	vec_u8 *roles = &finder->out->roles;
	roles->items[call] |= ROLE_NO_RETURN;
	if (call + 1 < roles->count)
		roles->items[call + 1] |= ROLE_LEADER;
	finder->out->all_known = false;
}

static void note_inner_operand(struct finder *finder, uint64_t address)
{
	finder->points_inside = true;
	uint32_t row = listing_row_at(finder->listing, address);
	while (row != NONE && row && finder->instructions[row - 1].operation == OP_PADDING)
		row--;
	if (row != NONE && row && finder->instructions[row - 1].operation == OP_CALL)
		doubt_return(finder, row - 1);
}

static uint8_t role_of_call(struct finder *finder, const struct instruction *call)
{
	const struct call_target *target = transfer_target(finder->map, call);
	if (target)
		return ROLE_CALL | (target->flags & TARGET_NEVER_RETURNS ? ROLE_NO_RETURN : 0);
	if (call->flags & INSN_INDIRECT || !listing_part_at(finder->listing, call->reference))
		return ROLE_CALL;
	// A subroutine inside hand-written code, or a way to learn the address of what follows.
	doubt_return(finder, (uint32_t)(call - finder->instructions));
	return 0;
}

static uint8_t role_of(struct finder *finder, const struct instruction *instruction)
{
	if (instruction->operation == OP_CALL)
		return role_of_call(finder, instruction);
	if (instruction_jumps_directly(instruction))
		return role_of_direct_jump(finder, instruction);
	if (instruction_jumps(instruction)) {
		if (instruction->flags & INSN_BEHIND_SLED ||
		    transfer_target(finder->map, instruction))
			return ROLE_CALL;
		finder->has_open_jump = true;
		return ROLE_DISPATCH;
	}
	if (instruction->reference && !(instruction->flags & INSN_PAGE) &&
	    instruction->reference != finder->listing->parts.items[0].address &&
	    listing_part_at(finder->listing, instruction->reference))
		note_inner_operand(finder, instruction->reference);
	return 0;
}

// Adds the listed addresses that lie in the function. False if one starts no instruction.
static bool add_listed(struct finder *finder, const vec_u64 *addresses, vec_u32 *rows)
{
	bool all = true;
	VEC_EACH (part, &finder->listing->parts) {
		for (size_t i = first_at_least(addresses, part->address);
		     i < addresses->count && addresses->items[i] - part->address < part->size;
		     i++) {
			uint32_t row = listing_row_at(finder->listing, addresses->items[i]);
			if (row != NONE)
				add_leader(finder, row, rows);
			all &= row != NONE;
		}
	}
	return all;
}

// A position-independent table holds 32-bit distances from its own start. Its length is not
// known; reading past its end only adds cases, which is safe.
static void read_table(struct finder *finder, uint64_t table, uint64_t limit)
{
	struct cursor entries = elf_file_at(finder->map->file, table);
	entries.size = LESSER(entries.size, limit - table);
	while (cursor_left(&entries) >= 4) {
		uint64_t address = table + (uint64_t)(int32_t)cursor_u32(&entries);
		uint32_t row = listing_row_at(finder->listing, address);
		if (row != NONE)
			add_leader(finder, row, &finder->out->cases);
		else if (!listing_ends_at(finder->listing, address))
			return;
	}
}

// Tries all the data that the function points to, as a table's address may be loaded far from
// its jump.
static void read_tables(struct finder *finder)
{
	vec_u64 *tables = &finder->out->tables;
	tables->count = 0;
	VEC_EACH (instruction, &finder->listing->instructions)
		if (instruction->operation == OP_PLAIN && instruction->reference &&
		    !listing_part_at(finder->listing, instruction->reference))
			VEC_PUSH(tables, instruction->reference);
	vec_u64_sort_unique(tables);
	for (size_t i = 0; i < tables->count; i++)
		read_table(finder, tables->items[i],
		           i + 1 < tables->count ? tables->items[i + 1] : UINT64_MAX);
}

// The flags of the instructions that lead up to a jump; INSN_ADDS only if it is to its register.
static unsigned flags_before(const struct finder *finder, uint32_t row, uint32_t window)
{
	unsigned flags = 0;
	for (uint32_t back = 1; back <= LESSER(row, window); back++) {
		const struct instruction *earlier = &finder->instructions[row - back];
		if (earlier->operation >= OP_CALL)
			break;
		bool same_register = earlier->reg == finder->instructions[row].reg;
		flags |= earlier->flags & (same_register ? ~0U : ~(unsigned)INSN_ADDS);
	}
	return flags;
}

static bool is_switch(const struct finder *finder, uint32_t row)
{
	const struct instruction *jump = &finder->instructions[row];
	// XRay puts a sled before every tail call.
	if (finder->map->bodies[finder->listing->parts.items[0].body].flags & BODY_EXIT_SLED)
		return true;
	bool has_cases = finder->out->cases.count || finder->points_inside;
	unsigned before = flags_before(finder, row, has_cases ? DISPATCH_WINDOW : 1);
	if (before & INSN_ADDS)
		return true;
	if (!finder->has_pointer_cases && !finder->points_inside)
		return false;
	if (jump->constant) { // jmp [table + 8 * index]
		struct cursor table = elf_file_at(finder->map->file, jump->constant);
		uint64_t first = cursor_u64(&table);
		return listing_part_at(finder->listing, first) ||
		       listing_ends_at(finder->listing, first);
	}
	return !(before & INSN_RELEASES);
}

// A jump that is taken for a tail call keeps its edges to the cases, in case that is wrong.
static void sort_open_jumps(struct finder *finder)
{
	struct transfers *out = finder->out;
	bool x86 = finder->map->file->header.e_machine == EM_X86_64;
	if (x86)
		read_tables(finder);
	vec_u32_sort_unique(&out->cases);
	for (uint32_t row = 0; row < out->roles.count; row++) {
		if (!(out->roles.items[row] & ROLE_DISPATCH))
			continue;
		if (is_switch(finder, row))
			out->dispatches = true;
		else
			out->roles.items[row] |= ROLE_CALL;
	}
	// A64 tables hold bytes, which cannot be told from what follows them.
	if (finder->points_inside || (out->dispatches && (!x86 || !out->cases.count)))
		out->all_known = false;
}

void transfers_find(struct transfers *transfers, const struct code_map *map,
                    const struct listing *listing)
{
	struct finder finder = { transfers, map, listing, listing->instructions.items };
	size_t count = listing->instructions.count;
	transfers->roles.count = transfers->cases.count = transfers->entrances.count = 0;
	transfers->dispatches = transfers->overlapping = false;
	transfers->all_known = listing->whole && map->landing_pads_known;
	VEC_RESERVE(&transfers->roles, count + 1);
	memset(transfers->roles.items, 0, count);
	transfers->roles.count = count;

	for (size_t row = 0; row < count; row++) {
		const struct instruction *instruction = &finder.instructions[row];
		if (instruction->operation >= OP_CALL || instruction->reference) {
			uint8_t role = role_of(&finder, instruction);
			transfers->roles.items[row] |= role;
		}
	}
	if (listing_row_at(listing, listing->parts.items[0].address) == 0)
		add_leader(&finder, 0, &transfers->entrances);
	transfers->all_known &= add_listed(&finder, &map->landing_pads, &transfers->entrances);
	add_listed(&finder, &map->labels, &transfers->cases);
	finder.has_pointer_cases = transfers->cases.count;
	if (finder.has_open_jump)
		sort_open_jumps(&finder);
	transfers->may_hold_data = finder.points_inside && !finder.has_open_jump;
	transfers->all_known &= !transfers->may_hold_data;
}

void transfers_free(struct transfers *transfers)
{
	vec_free(&transfers->roles);
	vec_free(&transfers->cases);
	vec_free(&transfers->entrances);
	vec_free(&transfers->tables);
}
