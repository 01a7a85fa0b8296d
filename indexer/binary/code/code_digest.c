#include "indexer/binary/code/code_digest.h"

enum { LONGEST_TOKEN = 16 };

struct digesting {
	struct code_digester *space;
	const struct code_map *map;
	const struct listing *listing;
	const struct part *part;
	const uint8_t *code; // of the part
};

static const uint8_t *bytes_of(const struct digesting *job, const struct instruction *instruction)
{
	return job->code + (instruction->address - job->part->address);
}

// NONE for a call, and for a jump out of the part: a stripped binary does not say whose cold part
// it leads to.
static uint32_t target_ordinal(const struct digesting *job, const struct instruction *instruction)
{
	if (!instruction_jumps(instruction) ||
	    instruction->reference - job->part->address >= job->part->size)
		return NONE;
	uint32_t row = listing_row_at(job->listing, instruction->reference);
	return row == NONE ? NONE : job->space->ordinals.items[row];
}

// x86-64

// Relative to the instruction, or absolute. The first may lead to address 0, where the ELF header
// is.
static bool displaces_to_address(const struct code_map *map, const struct instruction *instruction,
                                 const uint8_t *bytes)
{
	uint32_t displacement = code_word_at(bytes + instruction->displacement_at);
	return instruction_end(instruction) + (uint64_t)(int32_t)displacement ==
	               instruction->reference ||
	       code_map_is_absolute(map, displacement);
}

static size_t mask_x86(const struct digesting *job, const struct instruction *instruction,
                       uint8_t *token)
{
	const uint8_t *bytes = bytes_of(job, instruction);
	size_t length = instruction->length;
	bool transfers = instruction->operation == OP_CALL || instruction_jumps(instruction);
	if (transfers && !(instruction->flags & INSN_INDIRECT)) {
		// The short and the near form of a branch end their opcodes with the same
		// condition.
		uint32_t target = target_ordinal(job, instruction);
		token[0] = instruction->operation;
		token[1] = instruction->operation == OP_BRANCH
		                   ? bytes[length - (length < 5 ? 2 : 5)] & 0xf
		                   : 0;
		memcpy(token + 2, &target, sizeof target);
		return 2 + sizeof target;
	}
	memcpy(token, bytes, length);
	size_t at = instruction->displacement_at;
	if (at && displaces_to_address(job->map, instruction, bytes))
		memset(token + at, 0, 4);
	if (instruction->constant && length > 4 &&
	    code_map_is_absolute(job->map, instruction->constant)) {
		size_t width = code_word_at(bytes + length - 4) == instruction->constant ? 4 : 8;
		if (length > width &&
		    !memcmp(bytes + length - width, &instruction->constant, width))
			memset(token + length - width, 0, width);
	}
	return length;
}

// AArch64. An address is a page, loaded by `adrp`, and 12 bits that a later instruction adds.

static uint32_t register_bit(uint32_t word, unsigned lowest)
{
	return 1U << (word >> lowest & 31);
}

static uint32_t pages_after(const struct instruction *instruction, uint32_t word, uint32_t pages)
{
	enum { CALLER_SAVED = (1 << 19) - 1 };
	uint32_t destination = register_bit(word, 0);
	if (instruction->flags & INSN_PAGE)
		return pages | destination;
	if (instruction->operation == OP_CALL)
		return pages & ~(uint32_t)CALLER_SAVED;
	bool copies = (word & 0xffe0ffe0) == 0xaa0003e0;
	if (copies && pages & register_bit(word, 16))
		return pages | destination;
	bool compares = (word & 0x1fe00000) == 0x1a400000;
	bool computes = (word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000;
	bool loads_pair = (word & 0x3e400000) == 0x28400000;
	bool loads = (word & 0x3e000000) == 0x38000000 && word & 0x00c00000;
	if (loads_pair)
		return pages & ~(destination | register_bit(word, 10));
	return (computes && !compares) || loads ? pages & ~destination : pages;
}

static bool falls_through(const struct instruction *instruction)
{
	return instruction->operation <= OP_BRANCH;
}

// Returns whether a jump backwards added to what may hold a page. `*anywhere` gathers all that
// ever do, for code that only a switch or an exception leads to.
static bool spread_pages(const struct digesting *job, const bool *is_target, uint32_t *anywhere)
{
	struct span rows = job->part->rows;
	uint32_t *pages = job->space->pages.items, live = 0, before = *anywhere;
	bool grew = false;
	for (uint32_t row = rows.first; row < rows.first + rows.count; row++) {
		const struct instruction *next = &job->listing->instructions.items[row];
		if (row > rows.first && !falls_through(next - 1))
			live = is_target[row - rows.first] || next->operation == OP_PADDING
			               ? 0
			               : *anywhere;
		pages[row] |= live;
		live = pages_after(next, code_word_at(bytes_of(job, next)), pages[row]);
		*anywhere |= live;
		if (!instruction_jumps_directly(next) || target_ordinal(job, next) == NONE)
			continue;
		uint32_t target = listing_row_at(job->listing, next->reference);
		grew |= target <= row && live & ~pages[target];
		pages[target] |= live;
	}
	return grew || *anywhere != before;
}

static void find_pages(const struct digesting *job)
{
	enum { MOST_PASSES = 8 }; // each carries a page back through one more loop
	struct span rows = job->part->rows;
	SCOPED(free_pointer) bool *is_target = xcalloc(rows.count, sizeof *is_target);
	for (uint32_t row = rows.first; row < rows.first + rows.count; row++) {
		const struct instruction *jump = &job->listing->instructions.items[row];
		job->space->pages.items[row] = 0;
		if (instruction_jumps_directly(jump) && target_ordinal(job, jump) != NONE)
			is_target[listing_row_at(job->listing, jump->reference) - rows.first] =
			        true;
	}
	uint32_t anywhere = 0;
	for (int pass = 0; pass < MOST_PASSES && spread_pages(job, is_target, &anywhere); pass++)
		continue;
}

// adr or adrp
static bool forms_address(uint32_t word)
{
	return (word & 0x1f000000) == 0x10000000;
}

// The bits of an instruction that hold its distance from `reference`.
static uint32_t distance_bits(uint32_t word)
{
	if (forms_address(word))
		return 0x60ffffe0;
	if ((word & 0x7c000000) == 0x14000000) // b, bl
		return 0x03ffffff;
	if ((word & 0x7e000000) == 0x36000000) // tbz, tbnz
		return 0x0007ffe0;
	return (word & 0x7e000000) == 0x74000000 ? 0x00003fe0 : 0x00ffffe0;
}

static size_t mask_aarch64(const struct digesting *job, const struct instruction *instruction,
                           uint32_t pages, uint8_t *token)
{
	uint32_t words[2] = { code_word_at(bytes_of(job, instruction)), 0 };
	bool adds = (words[0] & 0x7f800000) == 0x11000000;
	bool loads_or_stores = (words[0] & 0x3b000000) == 0x39000000;
	if (instruction->reference || forms_address(words[0])) {
		words[0] &= ~distance_bits(words[0]);
		words[1] = target_ordinal(job, instruction);
	} else if ((adds || loads_or_stores) && pages & register_bit(words[0], 5)) {
		words[0] &= ~0x003ffc00U;
	}
	memcpy(token, words, sizeof words);
	return sizeof words;
}

static void number_instructions(const struct digesting *job)
{
	struct span rows = job->part->rows;
	for (uint32_t row = rows.first, ordinal = 0; row < rows.first + rows.count; row++) {
		job->space->ordinals.items[row] = ordinal;
		ordinal += instruction_is_compared(&job->listing->instructions.items[row]);
	}
}

// Bytes that were not decoded count as they are.
static uint64_t digest_part(const struct digesting *job)
{
	const struct part *part = job->part;
	bool is_x86 = job->map->file->header.e_machine == EM_X86_64;
	number_instructions(job);
	if (!is_x86)
		find_pages(job);
	VEC_RESERVE(&job->space->bytes, part->size + (size_t)LONGEST_TOKEN * part->rows.count + 1);
	uint8_t *start = job->space->bytes.items, *out = start;
	uint64_t done = part->address;
	for (uint32_t row = part->rows.first; row < part->rows.first + part->rows.count; row++) {
		const struct instruction *next = &job->listing->instructions.items[row];
		if (UNLIKELY(next->address > done))
			out = mempcpy(out, job->code + (done - part->address),
			              next->address - done);
		done = instruction_end(next);
		if (instruction_is_compared(next))
			out += is_x86 ? mask_x86(job, next, out)
			              : mask_aarch64(job, next, job->space->pages.items[row], out);
	}
	if (done < part->address + part->size)
		out = mempcpy(out, job->code + (done - part->address),
		              part->address + part->size - done);
	return hash_bytes(start, (size_t)(out - start));
}

uint64_t code_digest_of(struct code_digester *digester, const struct code_map *map,
                        const struct listing *listing, const struct part *part,
                        thread_offset_list *offsets)
{
	VEC_RESERVE(&digester->ordinals, listing->instructions.count);
	VEC_RESERVE(&digester->pages, listing->instructions.count);
	const uint8_t *code = thread_offsets_take(map, listing, part, &digester->masked, offsets);
	return digest_part(&(struct digesting){ digester, map, listing, part, code });
}

void code_digester_free(struct code_digester *digester)
{
	vec_free(&digester->bytes);
	vec_free(&digester->masked);
	vec_free(&digester->ordinals);
	vec_free(&digester->pages);
}
