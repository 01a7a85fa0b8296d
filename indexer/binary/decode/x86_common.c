#include "indexer/binary/decode/x86_common.h"

enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };
enum { RSP = 4, RBP = 5, LONGEST = 15 };

// What follows each opcode:
//	n  nothing       m  ModRM              b  imm8         B  ModRM, imm8
//	z  imm16/32      Z  ModRM, imm16/32    v  imm16/32/64  t  ModRM, and an immediate if TEST
//	s  rel8          l  rel32              p  it is a prefix     .  left to Capstone
// clang-format off
static const char ONE_BYTE_FORMS[] =
	"mmmmbz..mmmmbz.." "mmmmbz..mmmmbz.." "mmmmbzp.mmmmbzp." "mmmmbzp.mmmmbzp."
	"................" "nnnnnnnnnnnnnnnn" "...mppppzZbB...." "ssssssssssssssss"
	"BZ.Bmmmmmmmm.m.." "nnnnnnnnnn......" "....nnnnbznnnnnn" "bbbbbbbbvvvvvvvv"
	"BB.n..BZ.n..n..." "mmmm....mmmmmmmm" "........ll.s...." "p.ppn.tt......mm";

static const char TWO_BYTE_FORMS[] =
	".....n.....n...." "mmmmmmmmm.....mm" "........mmmmmmmm" "................"
	"mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm.....mmmm"
	"llllllllllllllll" "mmmmmmmmmmmmmmmm" "..nmBm.....mBm.m" "mm.m..mmmmBmmmmm"
	"mmB.BBB.nnnnnnnn" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmm.";
// clang-format on

struct parts {
	const uint8_t *start, *next;
	unsigned opcode; // 0x100 and up: after the 0f escape
	uint8_t rex, modrm;
	bool narrow, repeat; // the prefixes 66 and f3
	bool memory, indexed, on_stack, pc_relative;
	int64_t displacement, immediate;
};

static inline int64_t take_signed(struct parts *parts, unsigned width)
{
	uint64_t value;
	memcpy(&value, parts->next, sizeof value);
	parts->next += width;
	unsigned unused = 64 - 8 * width;
	return (int64_t)(value << unused) >> unused;
}

static inline unsigned modrm_extension(const struct parts *parts)
{
	return parts->modrm >> 3 & 7;
}

static inline uint8_t modrm_reg(const struct parts *parts)
{
	return (uint8_t)(modrm_extension(parts) | (parts->rex & REX_R ? 8 : 0));
}

static inline uint8_t modrm_rm(const struct parts *parts)
{
	return (uint8_t)((parts->modrm & 7) | (parts->rex & REX_B ? 8 : 0));
}

static inline void take_modrm(struct parts *parts, struct instruction *out)
{
	parts->modrm = *parts->next++;
	unsigned mode = parts->modrm >> 6, base = parts->modrm & 7;
	if (mode == 3)
		return;
	parts->memory = true;
	bool has_sib = base == RSP;
	if (has_sib) {
		parts->indexed = (*parts->next >> 3 & 7) != RSP || parts->rex & REX_X;
		base = *parts->next++ & 7;
	}
	if (mode == 2 || (mode == 0 && base == RBP))
		out->displacement_at = (uint8_t)(parts->next - parts->start);
	if (mode == 0 && base == RBP) {
		parts->displacement = take_signed(parts, 4);
		parts->pc_relative = !has_sib;
		if (has_sib)
			out->constant = (uint32_t)parts->displacement;
		return;
	}
	parts->on_stack = (base == RSP || base == RBP) && !(parts->rex & REX_B);
	static const uint8_t displacement_bytes[] = { 0, 1, 4 };
	parts->next += displacement_bytes[mode];
}

static inline void take_immediate(struct parts *parts, unsigned width, struct instruction *out)
{
	parts->immediate = take_signed(parts, width);
	if (width >= 4 && parts->immediate)
		out->constant =
		        width == 4 ? (uint32_t)parts->immediate : (uint64_t)parts->immediate;
}

static inline bool take_operands(struct parts *parts, char form, struct instruction *out)
{
	unsigned full = parts->narrow && !(parts->rex & REX_W) ? 2 : 4;
	if (form == 'm' || form == 'B' || form == 'Z' || form == 't')
		take_modrm(parts, out);
	switch (form) {
	case 'n':
	case 'm':
		return true;
	case 'b':
	case 'B':
		take_immediate(parts, 1, out);
		return true;
	case 'z':
	case 'Z':
		take_immediate(parts, full, out);
		return true;
	case 'v':
		take_immediate(parts, parts->rex & REX_W ? 8 : full, out);
		return true;
	case 't':
		if (modrm_extension(parts) < 2)
			take_immediate(parts, parts->opcode & 1 ? full : 1, out);
		return true;
	case 's':
	case 'l':
		parts->displacement = take_signed(parts, form == 's' ? 1 : 4);
		parts->pc_relative = true;
		return full == 4; // processors disagree on a 16-bit branch
	default:
		return false;
	}
}

// VEX and EVEX instructions never branch, and their lengths are regular. Capstone 4 lacks many.
static bool take_vector_instruction(struct parts *parts, struct instruction *out)
{
	unsigned payload = parts->opcode == 0xc5 ? 1 : parts->opcode == 0xc4 ? 2 : 3;
	unsigned map = payload == 1 ? 1 : parts->next[0] & (payload == 2 ? 0x1f : 0x0f);
	if (parts->rex || parts->narrow || parts->repeat || map < 1 || map > 3 ||
	    (payload == 3 && !(parts->next[1] & 4)))
		return false;
	uint8_t opcode = parts->next[payload];
	parts->next += payload + 1;
	if (map == 1 && opcode == 0x77) // vzeroupper
		return true;
	bool moves = map == 1 && (opcode == 0x10 || opcode == 0x28 || opcode == 0x57);
	out->flags |= moves ? INSN_MOVES : INSN_SELECTS;
	take_modrm(parts, out);
	if (map == 3 || (map == 1 && (opcode & 0xfc) == 0x70) ||
	    (map == 1 && opcode >= 0xc2 && opcode <= 0xc6))
		parts->next++;
	return true;
}

static inline void mark_store(const struct parts *parts, struct instruction *out)
{
	if (parts->memory && !parts->on_stack)
		out->flags |= INSN_STORES;
}

// `to` = `from`, or `to` += `from`, between whole registers.
static inline void mark_register_pair(const struct parts *parts, struct instruction *out)
{
	if (parts->memory || !(parts->rex & REX_W))
		return;
	bool to_reg = parts->opcode & 2;
	uint8_t to = to_reg ? modrm_reg(parts) : modrm_rm(parts);
	uint8_t from = to_reg ? modrm_rm(parts) : modrm_reg(parts);
	if (parts->opcode < 4) {
		out->flags |= INSN_ADDS;
	} else {
		out->flags |= INSN_COPIES | (to == RBP && from == RSP ? INSN_LINKS_FRAME : 0);
		out->source = from;
	}
	out->reg = to;
}

static inline void mark_load(const struct parts *parts, struct instruction *out)
{
	if (parts->memory && parts->rex & REX_W)
		out->reg = modrm_reg(parts);
}

static inline bool classify_group_ff(const struct parts *parts, struct instruction *out)
{
	unsigned extension = modrm_extension(parts);
	if (extension < 2) {
		mark_store(parts, out);
	} else if (extension == 2 || extension == 4) {
		out->operation = extension == 2 ? OP_CALL : OP_JUMP;
		out->flags |= INSN_INDIRECT;
		out->reg = parts->memory ? NO_REGISTER : modrm_rm(parts);
	}
	return extension < 3 || extension == 4 || extension == 6;
}

// False for the members of an opcode's group that are left to Capstone.
static inline bool classify(const struct parts *parts, struct instruction *out)
{
	switch (parts->opcode) {
	case 0x01:
	case 0x89:
		mark_store(parts, out);
		mark_register_pair(parts, out);
		return true;
	case 0x8b:
		mark_load(parts, out);
		mark_register_pair(parts, out);
		return true;
	case 0x03:
		mark_register_pair(parts, out);
		return true;
	case 0x80:
	case 0x81:
	case 0x83:
		if (modrm_extension(parts) != 7) // cmp
			mark_store(parts, out);
		if (modrm_extension(parts) == 2 || modrm_extension(parts) == 3) // adc, sbb
			out->flags |= INSN_SELECTS;
		if (parts->modrm == 0xc4 && !(parts->rex & REX_B)) // add rsp
			out->flags |= INSN_RELEASES;
		return true;
	case 0xc6:
	case 0xc7:
		mark_store(parts, out);
		return modrm_extension(parts) == 0; // not xbegin or xabort
	case 0x00:
	case 0x08 ... 0x09:
	case 0x20 ... 0x21:
	case 0x28 ... 0x29:
	case 0x30 ... 0x31:
	case 0x86 ... 0x88:
	case 0x111:
	case 0x113:
	case 0x117:
	case 0x129:
	case 0x17f:
	case 0x1b0 ... 0x1b1:
	case 0x1c0 ... 0x1c1:
	case 0x1d6:
		mark_store(parts, out);
		return true;
	case 0x50 ... 0x57:
		out->flags |= parts->opcode == 0x55 && !(parts->rex & REX_B) ? INSN_SAVES_FRAME
		                                                             : INSN_PUSHES;
		return true;
	case 0x58 ... 0x5f:
	case 0xc9:
		out->flags |= INSN_RELEASES;
		return true;
	case 0x70 ... 0x7f:
	case 0x180 ... 0x18f:
		out->operation = OP_BRANCH;
		return true;
	case 0x10 ... 0x15:   // adc
	case 0x18 ... 0x1d:   // sbb
	case 0x140 ... 0x14f: // cmov
	case 0x190 ... 0x19f: // set
	case 0x15d:           // min
	case 0x15f:           // max
	case 0x164 ... 0x166: // packed comparisons
	case 0x174 ... 0x176:
	case 0x1c2:
		out->flags |= INSN_SELECTS;
		return true;
	case 0xc1: // sar by all but one bit spreads a condition into a mask
		if (modrm_extension(parts) == 7 && (parts->immediate & 31) == 31)
			out->flags |= INSN_SELECTS;
		return true;
	case 0x8d:
		out->flags |= INSN_LEA;
		mark_load(parts, out);
		return parts->memory;
	case 0x90:
		if (!(parts->rex & REX_B) && !parts->repeat) // neither xchg nor pause
			out->operation = OP_PADDING;
		return true;
	case 0xcc:
	case 0x11f:
		out->operation = OP_PADDING;
		return true;
	case 0x11e: // endbr
		out->flags |= INSN_MARKER;
		return true;
	case 0xc3:
		out->operation = OP_RETURN;
		return true;
	case 0xe8:
		out->operation = OP_CALL;
		return true;
	case 0xe9:
	case 0xeb:
		out->operation = OP_JUMP;
		return true;
	case 0xf4:
	case 0x10b:
	case 0x1b9: // ud1, whose operand Capstone does not count
		out->operation = OP_TRAP;
		return true;
	case 0xfe:
		mark_store(parts, out);
		return modrm_extension(parts) < 2;
	case 0xff:
		return classify_group_ff(parts, out);
	default:
		return true;
	}
}

static inline bool only_moves(const struct parts *parts)
{
	switch (parts->opcode) {
	case 0x63:
	case 0x88 ... 0x8b:
	case 0xb0 ... 0xbf:
	case 0xc7:
	case 0x110:
	case 0x128:
	case 0x16e ... 0x16f:
	case 0x17e:
	case 0x1b6 ... 0x1b7:
	case 0x1be ... 0x1bf:
		return true;
	case 0x8d: // a narrow or indexed lea is arithmetic
		return (parts->rex & REX_W) && !parts->indexed;
	case 0x31:
	case 0x33:
	case 0x157:
	case 0x1ef: // xor with itself gives zero
		return !parts->memory && modrm_reg(parts) == modrm_rm(parts);
	default:
		return false;
	}
}

bool x86_common_decode(const uint8_t *bytes, uint64_t address, struct instruction *out)
{
	struct parts parts = { .start = bytes, .next = bytes };
	*out = (struct instruction){ .address = address, .reg = NO_REGISTER };
	for (; UNLIKELY(ONE_BYTE_FORMS[*parts.next] == 'p'); parts.next++) {
		if (parts.next - bytes == LONGEST - 3)
			return false;
		parts.narrow |= *parts.next == 0x66;
		parts.repeat |= *parts.next == 0xf3;
	}
	bool has_rex = (*parts.next & 0xf0) == 0x40;
	parts.rex = has_rex ? *parts.next : 0;
	parts.next += has_rex;
	parts.opcode = *parts.next++;
	char form = ONE_BYTE_FORMS[parts.opcode];
	if (parts.opcode == 0x0f) {
		form = TWO_BYTE_FORMS[*parts.next];
		parts.opcode = 0x100U | *parts.next++;
	}
	if (UNLIKELY(parts.opcode == 0xc4 || parts.opcode == 0xc5 || parts.opcode == 0x62)) {
		if (!take_vector_instruction(&parts, out))
			return false;
	} else if (!take_operands(&parts, form, out) || !classify(&parts, out)) {
		return false;
	}
	out->flags |= only_moves(&parts) ? INSN_MOVES : 0;
	out->length = (uint8_t)(parts.next - bytes);
	if (parts.pc_relative)
		out->reference = instruction_end(out) + (uint64_t)parts.displacement;
	return out->length <= LONGEST;
}
