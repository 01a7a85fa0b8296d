#include "indexer/binary/code/sled_shapes.h"

#ifndef EM_LOONGARCH
#define EM_LOONGARCH 258
#endif

enum kinds {
	ENTRY = 1 << SLED_ENTRY | 1 << SLED_ENTRY_ARGUMENT,
	EXIT = 1 << SLED_EXIT,
	TAIL = 1 << SLED_TAIL,
	CUSTOM = 1 << SLED_CUSTOM,
	TYPED = 1 << SLED_TYPED,
	FUNCTION = ENTRY | EXIT | TAIL,
};

// The runtime writes a sled's first instruction last, and restores only that, so it alone tells
// the state. Of several rows for one sled, the first is the usual one.
static const struct form {
	uint16_t machine;
	uint8_t word_size; // 0: either
	uint8_t kinds;
	uint8_t size;
	uint8_t width; // of the first instruction, as far as it is compared
	bool returns;  // instead of jumping over the rest
	uint32_t unpatched, patched;
} FORMS[] = {
	{ EM_X86_64, 0, ENTRY | TAIL, 11, 2, false, 0x09eb, 0xba41 },
	{ EM_X86_64, 0, EXIT, 11, 1, true, 0xc3, 0x41 },
	{ EM_X86_64, 0, CUSTOM, 17, 2, false, 0x0feb, 0x9066 },
	{ EM_X86_64, 0, CUSTOM | TYPED, 22, 2, false, 0x14eb, 0x9066 },
	{ EM_AARCH64, 0, FUNCTION, 32, 4, false, 0x14000008, 0xa9bf7be0 },
	{ EM_AARCH64, 0, CUSTOM, 24, 4, false, 0x14000006, 0xd503201f },
	{ EM_AARCH64, 0, TYPED, 36, 4, false, 0x14000009, 0xd503201f },
	{ EM_ARM, 0, FUNCTION, 28, 4, false, 0xea000005, 0xe92d4001 },
	{ EM_MIPS, 4, FUNCTION, 48, 4, false, 0x1000000b, 0x27bdfff8 },
	{ EM_MIPS, 8, FUNCTION, 64, 4, false, 0x1000000f, 0x67bdfff0 },
	{ EM_PPC64, 0, ENTRY | TAIL, 28, 4, false, 0x4800001c, 0x3c000000 },
	{ EM_PPC64, 0, EXIT | TAIL, 32, 4, true, 0x4e800020, 0x3c000000 },
	{ EM_S390, 0, ENTRY, 18, 4, false, 0xa7f40009, 0xeb2ff010 },
	{ EM_S390, 0, EXIT | TAIL, 16, 2, true, 0x07fe, 0xeb2f },
	{ EM_RISCV, 8, FUNCTION, 68, 2, false, 0xa091, 0x0113 },
	{ EM_RISCV, 8, FUNCTION, 68, 4, false, 0x0440006f, 0xfe010113 },
	{ EM_RISCV, 4, FUNCTION, 44, 2, false, 0xa035, 0x0113 },
	{ EM_RISCV, 4, FUNCTION, 44, 4, false, 0x02c0006f, 0xff010113 },
	{ EM_LOONGARCH, 0, FUNCTION, 48, 4, false, 0x50003000, 0x02ffc063 },
	{ EM_QDSP6, 0, FUNCTION, 20, 4, false, 0x5800c00a, 0 },
};

static bool form_applies(const struct form *form, const struct elf_file *file,
                         const struct sled *sled)
{
	return form->machine == file->header.e_machine &&
	       (!form->word_size || form->word_size == file->word_size) &&
	       sled->kind <= SLED_TYPED && form->kinds >> sled->kind & 1;
}

struct sled_shape sled_shape_of(const struct elf_file *file, const struct sled *sled,
                                struct cursor code)
{
	enum { UNKNOWN_SIZE = 16 };
	unsigned expected_size = 0;
	code.big_endian &= file->header.e_machine != EM_AARCH64;
	for (const struct form *form = FORMS; form < FORMS + COUNT_OF(FORMS); form++) {
		if (!form_applies(form, file, sled))
			continue;
		expected_size = expected_size ? expected_size : form->size;
		if (code.size < form->size)
			continue;
		struct cursor start = code;
		uint64_t first = cursor_uint(&start, form->width);
		if (first == form->unpatched)
			return (struct sled_shape){ SLED_UNPATCHED, form->size, !form->returns };
		if (form->patched && first == form->patched)
			return (struct sled_shape){ SLED_PATCHED, form->size };
	}
	return (struct sled_shape){ SLED_UNEXPECTED, expected_size ? expected_size : UNKNOWN_SIZE };
}
