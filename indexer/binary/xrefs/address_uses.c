#include "indexer/binary/xrefs/address_uses.h"

#include "indexer/binary/decode/aarch64.h"

enum { MOVABS_LENGTH = 10, A64_REGISTERS = 32 };

// The code whose uses are being listed.
struct user {
	const struct code_map *map;
	address_use_list *uses;
	uint32_t body;
	uint64_t at;
	uint32_t position;
};

static void add_use(const struct user *user, uint64_t address, enum use_kind kind)
{
	if (code_map_in_image(user->map, address))
		VEC_PUSH(user->uses,
		         (struct address_use){ address, user->body,
		                               (uint32_t)(user->at - user->map->code_base), kind,
		                               user->position });
}

static bool is_fixed(const struct code_map *map)
{
	return map->file->header.e_type == ET_EXEC;
}

static void add_x86(struct user *user, const struct instruction *instruction, const uint8_t *bytes)
{
	const struct code_map *map = user->map;
	if (instruction->reference) {
		if (instruction->operation == OP_PLAIN)
			add_use(user, instruction->reference,
			        instruction->flags & INSN_LEA ? USE_FORMS : USE_READS);
		else if (instruction->flags & INSN_INDIRECT &&
		         map_get(&map->slots, instruction->reference) == NONE)
			add_use(user, instruction->reference, USE_READS);
	}
	if (!is_fixed(map)) {
		// The large code model counts from the GOT.
		if (instruction->length == MOVABS_LENGTH && instruction->constant && map->got_base)
			add_use(user, map->got_base + instruction->constant, USE_GUESSED);
		return;
	}
	uint64_t displacement = 0;
	if (instruction->displacement_at && !instruction->reference) {
		displacement = code_word_at(bytes + instruction->displacement_at);
		add_use(user, displacement, USE_INDEXES);
	}
	user->position++;
	if (instruction->constant != displacement)
		add_use(user, instruction->constant, USE_FORMS);
}

// What the instructions so far, in order of address, have put into each A64 register.
struct partial_addresses {
	uint64_t values[A64_REGISTERS];
	uint32_t fresh; // a bit for each that nothing can have written since its `adrp`
};

// The large code model builds an address from four pieces of 16 bits.
static void add_wide_move(const struct user *user, uint32_t word, struct partial_addresses *partial)
{
	bool starts = (word & 0xff800000) == 0xd2800000,
	     goes_on = (word & 0xff800000) == 0xf2800000;
	if (!starts && !goes_on)
		return;
	uint64_t *value = &partial->values[word & 31];
	*value = (starts ? 0 : *value) | (uint64_t)(word >> 5 & 0xffff) << 16 * (word >> 21 & 3);
	if (goes_on)
		add_use(user, *value, USE_GUESSED);
}

static void add_aarch64(struct user *user, const struct instruction *instruction,
                        const uint8_t *bytes, struct partial_addresses *partial)
{
	uint32_t word = code_word_at(bytes);
	if (!instruction->reference && !(partial->fresh >> (word >> 5 & 31) & 1))
		user->position = NONE;
	bool loads_pair = (word & 0x3e400000) == 0x28400000;
	uint32_t written = 1U << (word & 31) | (loads_pair ? 1U << (word >> 10 & 31) : 0);
	partial->fresh &= instruction->operation == OP_PLAIN ? ~written : 0;
	if (instruction->flags & INSN_PAGE) {
		partial->fresh |= written;
		partial->values[instruction->reg] = instruction->reference;
	} else if (instruction->flags & (INSN_PAGE_OFFSET | INSN_SLOT_LOAD)) {
		uint64_t page = partial->values[word >> 5 & 31];
		if (page)
			add_use(user, page + instruction->constant,
			        instruction->flags & INSN_SLOT_LOAD ? USE_READS : USE_FORMS);
		partial->values[word & 31] = 0;
	} else if (instruction->operation == OP_PLAIN && instruction->reference) {
		add_use(user, instruction->reference, USE_FORMS);
	} else if (is_fixed(user->map)) {
		add_wide_move(user, word, partial);
	}
}

// A jump or a spill may lie between the two halves of an A64 address, so each page of code is also
// tried with each offset.
static void add_far_halves(const struct user *user, const struct listing *listing)
{
	SCOPED(vec_free) vec_u64 pages = { 0 };
	SCOPED(vec_free) vec_u32 offsets = { 0 };
	VEC_EACH (instruction, &listing->instructions) {
		uint64_t page = instruction->reference;
		if (instruction->flags & INSN_PAGE_OFFSET)
			VEC_PUSH(&offsets, (uint32_t)instruction->constant);
		else if (instruction->flags & INSN_PAGE && page < user->map->code_end &&
		         (page | 0xfff) >= user->map->code_base)
			VEC_PUSH(&pages, page);
	}
	vec_u64_sort_unique(&pages);
	vec_u32_sort_unique(&offsets);
	VEC_EACH (page, &pages)
		VEC_EACH (offset, &offsets)
			if (map_get(&user->map->entries, *page + *offset) != NONE)
				add_use(user, *page + *offset, USE_GUESSED);
}

void address_uses_of_listing(const struct code_map *map, const struct listing *listing,
                             address_use_list *uses)
{
	bool x86 = map->file->header.e_machine == EM_X86_64;
	struct partial_addresses partial = { 0 };
	VEC_EACH (part, &listing->parts) {
		struct user user = { map, uses, part->body };
		const uint8_t *code = elf_file_at(map->file, part->address).data;
		for (uint32_t i = 0, ordinal = 0; i < part->rows.count; i++) {
			const struct instruction *next =
			        &listing->instructions.items[part->rows.first + i];
			user.at = next->address;
			user.position = 2 * ordinal;
			ordinal += instruction_is_compared(next);
			if (x86)
				add_x86(&user, next, code + (next->address - part->address));
			else
				add_aarch64(&user, next, code + (next->address - part->address),
				            &partial);
		}
	}
	const struct part *main = listing->parts.items;
	if (!x86)
		add_far_halves(&(struct user){ map, uses, main->body, main->address }, listing);
}

// Chance would put a guess into the middle of nearly every function.
static void add_guess(const struct user *user, uint64_t address)
{
	if (!code_map_holds(user->map, address) || map_get(&user->map->entries, address) != NONE)
		add_use(user, address, USE_UNDECODED);
}

// Tries each byte, and each four, as a displacement or an address, where what is before allows one.
static void scan_x86(struct user *user, struct cursor code, uint64_t address)
{
	for (size_t at = 1; at < code.size; at++) {
		uint8_t before = code.data[at - 1];
		user->at = address + at - 1;
		if (before == 0xeb || (before & 0xf0) == 0x70)
			add_guess(user, address + at + 1 + (uint64_t)(int8_t)code.data[at]);
		if (at + 4 > code.size)
			continue;
		uint32_t value = code_word_at(code.data + at);
		bool branch = (before & 0xfe) == 0xe8 ||
		              ((before & 0xf0) == 0x80 && at > 1 && code.data[at - 2] == 0x0f);
		if (branch || (before & 0xc7) == 0x05)
			add_guess(user, address + at + 4 + (uint64_t)(int32_t)value);
		if (is_fixed(user->map))
			add_guess(user, value);
	}
}

static void scan_aarch64(struct user *user, struct cursor code, uint64_t address)
{
	uint64_t page = 0;
	for (size_t at = -address % AARCH64_LENGTH; at + AARCH64_LENGTH <= code.size;
	     at += AARCH64_LENGTH) {
		user->at = address + at;
		if (is_fixed(user->map)) // a literal pool
			add_guess(user, code_word_at(code.data + at));
		struct instruction next;
		if (!aarch64_decode(code.data + at, address + at, &next))
			continue;
		if (next.flags & INSN_PAGE)
			page = next.reference;
		else if (next.flags & INSN_PAGE_OFFSET)
			add_guess(user, page + next.constant);
		else if (next.reference)
			add_guess(user, next.reference);
	}
}

void address_uses_of_bytes(const struct code_map *map, uint32_t body, uint64_t address,
                           uint64_t size, address_use_list *uses)
{
	struct user user = { map, uses, body };
	struct cursor code = elf_file_at(map->file, address);
	code.size = LESSER(code.size, size);
	if (map->file->header.e_machine == EM_X86_64)
		scan_x86(&user, code, address);
	else
		scan_aarch64(&user, code, address);
}

// Most gaps are only the padding between two functions.
static void add_gap(const struct code_map *map, struct decoder *decoder, uint64_t start,
                    uint64_t end, address_use_list *uses)
{
	struct cursor code = elf_file_at(map->file, start);
	code.size = LESSER(code.size, end - start);
	struct instruction next;
	size_t at = 0;
	while (at < code.size &&
	       decoder_read(decoder, code.data + at, code.size - at, start + at, &next) &&
	       next.operation == OP_PADDING)
		at += next.length;
	address_uses_of_bytes(map, NONE, start + at, code.size - at, uses);
}

void address_uses_of_gaps(const struct code_map *map, struct decoder *decoder,
                          address_use_list *uses)
{
	VEC_EACH (section, &map->file->sections) {
		if (!(section->header.sh_flags & SHF_EXECINSTR) || section_is_plt(section))
			continue;
		uint64_t start = section->header.sh_addr, end = start + section->header.sh_size;
		for (uint32_t row = 0; row < map->body_count && map->bodies[row].address < end;
		     row++) {
			const struct body *body = &map->bodies[row];
			if (body->address > start)
				add_gap(map, decoder, start, body->address, uses);
			start = GREATER(start, body->address + body->size);
		}
		if (start < end)
			add_gap(map, decoder, start, end, uses);
	}
}

// Loading an import's address counts as calling it: compilers do so for a call in a loop.
unsigned address_uses_flag(const struct code_map *map, const address_use_list *uses, size_t first,
                           unsigned flag)
{
	unsigned own = 0;
	for (size_t i = first; i < uses->count; i++) {
		uint64_t address = uses->items[i].address;
		const struct call_target *target = code_map_target(
		        map, code_map_holds(map, address) ? &map->entries : &map->slots, address);
		if (!target)
			continue;
		bool undecoded = uses->items[i].kind == USE_UNDECODED;
		code_map_flag(map, target->body, undecoded ? CODE_UNLISTED_CALLERS : flag);
		own |= undecoded ? 0 : target_caller_flags(target);
	}
	return own;
}
