#include "indexer/binary/decode/x86_written.h"

#include <stdbool.h>
#include <string.h>

enum { RAX = 1 << 0, RDX = 1 << 2, RSP = 1 << 4, REX_B = 1, REX_R = 4, LONGEST = 15 };

// What each opcode writes. A capital is the same for a byte.
//	-  nothing    r  ModRM's register    m  ModRM's other operand    x  both
//	a  rax, rdx   s  rsp                 o  rsp, and the register in the opcode
//	g  as m, unless it compares          t  by the member of the group       .  anything
// clang-format off
static const char ONE_BYTE[] =
	"MmRraa..MmRraa.." "MmRraa..MmRraa.." "MmRraa..MmRraa.." "MmRraa..------.."
	"................" "ssssssssoooooooo" "...r....srsr...." "----------------"
	"Gg.g--XxMmRr.r.." "-.......aa......" "........--......" "OOOOOOOOoooooooo"
	"Mm.s..Mm....-..." "MmMm............" "........s-.-...." "......Tt......Mm";

static const char TWO_BYTE[] =
	"...........-...." "---------.....m-" "........----rr--" "................"
	"rrrrrrrrrrrrrrrr" "r---------------" "----------------" "--------......m-"
	"----------------" "MMMMMMMMMMMMMMMM" "...-mm.....mmm.r" "...m..rrr-mmrrrr"
	"Xx---r-.oooooooo" "-------r--------" "----------------" "---------------.";
// clang-format on

// Without a REX prefix, bytes 4 to 7 are the second bytes of the first four registers.
static unsigned register_bit(unsigned number, bool second_bytes)
{
	return 1U << (second_bytes ? number & 3 : number);
}

unsigned x86_written_registers(const uint8_t *bytes, size_t length)
{
	uint8_t padded[LONGEST + 4] = { 0 };
	const uint8_t *next = memcpy(padded, bytes, length < LONGEST ? length : LONGEST);
	while (*next == 0x66 || *next == 0xf2 || *next == 0xf3 || *next == 0x2e || *next == 0x3e ||
	       *next == 0x64 || *next == 0xf0)
		next++;
	uint8_t rex = (*next & 0xf0) == 0x40 ? *next++ : 0;
	bool escaped = *next == 0x0f;
	uint8_t opcode = next[escaped], modrm = next[escaped + 1];
	char form = (escaped ? TWO_BYTE : ONE_BYTE)[opcode];
	if (opcode == 0x90 && !escaped && rex & REX_B) // xchg, not nop
		return X86_ALL_REGISTERS;

	bool is_byte = form >= 'A' && form <= 'Z', second_bytes = is_byte && !rex;
	unsigned member = modrm >> 3 & 7, high = rex & REX_B ? 8 : 0;
	unsigned reg = register_bit(member | (rex & REX_R ? 8 : 0), second_bytes);
	unsigned other = modrm >> 6 == 3 ? register_bit((modrm & 7) | high, second_bytes) : 0;
	switch (is_byte ? form - 'A' + 'a' : form) {
	case '-':
		return 0;
	case 'r':
		return reg;
	case 'm':
		if (opcode == 0xff && member >= 2) // call, jmp, push
			return RSP;
		return opcode >= 0xc6 && opcode <= 0xc7 && member ? X86_ALL_REGISTERS : other;
	case 'x':
		return reg | other;
	case 'a':
		return RAX | RDX;
	case 's':
		return RSP;
	case 'o':
		return RSP | register_bit((opcode & 7) | high, second_bytes);
	case 'g':
		return member == 7 ? 0 : other;
	case 't':
		return member < 2 ? 0 : member < 4 ? other : RAX | RDX;
	default:
		return X86_ALL_REGISTERS;
	}
}
