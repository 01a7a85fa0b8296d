#include "indexer/record/plan/fitness.h"

enum fitness {
	FIT,
	UNFIT,        // but the next instruction is sure to run after it
	UNFIT_AT_END, // nothing is sure to
};

struct x86_prefixes {
	size_t length;
	bool refused; // by the kernel: lock, or a segment other than fs and gs
	bool operand_size, repeat, rex;
};

static bool is_among(uint8_t byte, const char *bytes)
{
	return byte && strchr(bytes, byte);
}

static struct x86_prefixes read_prefixes(const uint8_t *bytes, size_t length)
{
	struct x86_prefixes prefixes = { 0 };
	for (; prefixes.length + 1 < length; prefixes.length++) {
		uint8_t byte = bytes[prefixes.length];
		if (is_among(byte, "\x26\x2e\x36\x3e\xf0"))
			prefixes.refused = true;
		else if (byte == 0x66)
			prefixes.operand_size = true;
		else if (byte == 0xf2 || byte == 0xf3)
			prefixes.repeat = true;
		else if ((byte & 0xf0) == 0x40)
			prefixes.rex = true;
		else if (!is_among(byte, "\x64\x65\x67"))
			break;
	}
	return prefixes;
}

// From Linux 6.18, a probed nop of this length becomes a call, which overwrites the red zone.
enum { REWRITTEN_NOP_SIZE = 5 };

// Alignment often fills a whole stretch, with prefixes that the kernel refuses. They mean nothing
// to a nop or to a breakpoint, so the probe goes behind them.
static enum fitness x86_nop_fitness(struct x86_prefixes prefixes, size_t length, size_t *behind)
{
	if (prefixes.refused || length - prefixes.length == 1)
		*behind = prefixes.length;
	return length - *behind == REWRITTEN_NOP_SIZE ? UNFIT : FIT;
}

static enum fitness x86_fitness(const uint8_t *bytes, const struct instruction *instruction,
                                size_t *behind)
{
	struct x86_prefixes prefixes = read_prefixes(bytes, instruction->length);
	uint8_t opcode = bytes[prefixes.length];
	uint8_t second = prefixes.length + 1 < instruction->length ? bytes[prefixes.length + 1] : 0;
	if ((opcode == 0x90 && !prefixes.rex && !prefixes.repeat) ||
	    (opcode == 0x0f && second == 0x1f))
		return x86_nop_fitness(prefixes, instruction->length, behind);

	bool enters_kernel = is_among(opcode, "\xcc\xcd\xcf\xf1\xf4\xfa\xfb") ||
	                     (opcode == 0x0f && is_among(second, "\x05\x34"));
	bool transaction = is_among(opcode, "\xc6\xc7") && second == 0xf8;
	if (enters_kernel || transaction)
		return UNFIT_AT_END;
	if (instruction->operation >= OP_CALL)
		return prefixes.refused || prefixes.operand_size ? UNFIT_AT_END : FIT;

	// The kernel reads these by their opcode alone, and so takes vpcmpeqb for a branch.
	bool misread = is_among(opcode, "\xc4\xc5\x62\xd5\x8f\x90");
	bool shows_stepping = is_among(opcode, "\x9c\x9d\x8e") ||
	                      (prefixes.repeat && opcode >= 0xa4 && opcode <= 0xaf);
	return prefixes.refused || misread || shows_stepping ? UNFIT : FIT;
}

// The kernel does these itself. Any other it steps through, which takes a second trap, and in a
// virtual machine several times as long.
static bool x86_is_emulated(const uint8_t *bytes, const struct instruction *instruction)
{
	uint8_t opcode = bytes[*bytes == 0x41];
	bool pushes = opcode >= 0x50 && opcode <= 0x57;
	bool branches = (*bytes & 0xf0) == 0x70 || is_among(*bytes, "\xe8\xe9\xeb") ||
	                (*bytes == 0x0f && instruction->operation == OP_BRANCH);
	return pushes || branches;
}

// True for the common instructions that work on registers, or only read the stack or the program's
// own data.
static bool x86_cannot_fault(const uint8_t *bytes, const struct instruction *instruction)
{
	struct x86_prefixes prefixes = read_prefixes(bytes, instruction->length);
	const uint8_t *code = bytes + prefixes.length;
	uint8_t opcode = *code++;
	if (instruction->flags & (INSN_LEA | INSN_MARKER) || instruction->operation == OP_PADDING ||
	    (opcode & 0xf0) == 0xb0 || (opcode & 0xf8) == 0x58 ||
	    (opcode < 0x40 && (opcode & 6) == 4) || is_among(opcode, "\x98\x99\xa8\xa9"))
		return true; // no operand in memory; or pop
	bool reads = (opcode < 0x40 && (opcode & 6) == 2) ||
	             is_among(opcode, "\x38\x39\x63\x84\x85\x8a\x8b");
	bool writes = (opcode < 0x40 && (opcode & 6) == 0) ||
	              is_among(opcode, "\x88\x89\xc0\xc1\xd1\xd3");
	if (is_among(opcode, "\x80\x81\x83")) {
		reads = (*code & 0x38) == 0x38; // cmp
		writes = !reads;
	}
	if (opcode == 0x0f) {
		opcode = *code++;
		reads = (opcode & 0xf0) == 0x40 || is_among(opcode, "\xb6\xb7\xbe\xbf");
		writes = (opcode & 0xf0) == 0x90;
	}
	if (!reads && !writes)
		return false;
	bool in_register = *code >= 0xc0, in_program = (*code & 0xc7) == 0x05;
	bool plain_base = prefixes.length == prefixes.rex && !(prefixes.rex && *bytes & 3);
	bool on_stack = !in_register && (*code & 7) == 4 && code[1] == 0x24 && plain_base;
	return in_register || (reads && (in_program || on_stack));
}

uint64_t cheap_fit(struct decoder *decoder, const struct elf_file *file, uint64_t address,
                   uint64_t end)
{
	struct instruction next;
	for (uint64_t at = address; decoder->machine == EM_X86_64 && at < end; at += next.length) {
		struct cursor code = elf_file_at(file, at);
		if (!code.size || !decoder_read(decoder, code.data, code.size, at, &next))
			break;
		if (x86_is_emulated(code.data, &next))
			return (uint64_t)(code.data - file->bytes);
		if (next.operation > OP_PADDING || !x86_cannot_fault(code.data, &next))
			break;
	}
	return SITE_NOWHERE;
}

uint64_t first_fit(struct decoder *decoder, const struct elf_file *file, uint64_t address,
                   uint64_t end)
{
	do {
		struct cursor code = elf_file_at(file, address);
		struct instruction instruction;
		if (!code.size ||
		    !decoder_read(decoder, code.data, code.size, address, &instruction))
			return SITE_NOWHERE;
		size_t behind = 0;
		// Elsewhere the kernel refuses what it cannot run, and the link is sifted.
		enum fitness fitness = decoder->machine == EM_X86_64
		                               ? x86_fitness(code.data, &instruction, &behind)
		                               : FIT;
		if (fitness == FIT)
			return (uint64_t)(code.data - file->bytes) + behind;
		if (fitness == UNFIT_AT_END)
			return SITE_NOWHERE;
		address += instruction.length;
	} while (address < end);
	return address == end ? SITE_BEFORE_NEXT : SITE_NOWHERE;
}

// A call has just overwritten the red zone, so the kernel may too.
uint64_t fit_after_call(struct decoder *decoder, const struct elf_file *file, uint64_t earlier,
                        uint64_t address)
{
	struct instruction last = { 0 };
	for (; earlier < address; earlier += last.length) {
		struct cursor code = elf_file_at(file, earlier);
		if (!decoder_read(decoder, code.data, code.size, earlier, &last))
			return SITE_NOWHERE;
	}
	struct cursor code = elf_file_at(file, address);
	bool fits = earlier == address && last.operation == OP_CALL &&
	            code.size >= REWRITTEN_NOP_SIZE &&
	            !memcmp(code.data, "\x0f\x1f\x44\0\0", REWRITTEN_NOP_SIZE);
	return fits ? (uint64_t)(code.data - file->bytes) : SITE_NOWHERE;
}
