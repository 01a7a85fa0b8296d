// The quick x86-64 decoder against Capstone: on this program, the C library, and any files named
// in $DECODE_FILES, separated by colons.
#include "indexer/binary/decode/decoder.h"
#include "indexer/binary/decode/x86_common.h"
#include "indexer/binary/decode/x86_written.h"

#include <capstone/capstone.h>
#include <dlfcn.h>
#include <setjmp.h>
#include <stdio.h>

#include <cmocka.h>

struct tally {
	size_t instructions, compared;
};

// Capstone takes ud1 for three bytes shorter than it is.
static bool capstone_is_wrong(const struct instruction *quick, const uint8_t *bytes)
{
	return quick->operation == OP_TRAP && memmem(bytes, quick->length, "\x0f\xb9", 2);
}

// Capstone 4 gives up on much of AVX-512, and finds no control flow in what it does decode.
static void compare(struct decoder *decoder, const struct instruction *quick, const uint8_t *bytes,
                    struct tally *tally)
{
	struct instruction slow;
	if (capstone_is_wrong(quick, bytes) ||
	    !decoder_read_uncommon(decoder, bytes, X86_READ_AHEAD, quick->address, &slow))
		return;
	SCOPED(text_free) struct text text = { 0 };
	decoder_add_text(decoder, bytes, X86_READ_AHEAD, quick->address, &text);
	const char *memory = strchr(text.data, '['), *comma = strchr(text.data, ',');
	bool may_store = memory && (!comma || memory < comma || strstr(text.data, "xchg"));
	if (quick->length != slow.length || quick->operation != slow.operation ||
	    quick->reference != slow.reference || (quick->flags & INSN_INDIRECT) != slow.flags ||
	    (quick->flags & INSN_STORES && !may_store))
		fail_msg("0x%llx: %s: length %u and %u, operation %u and %u",
		         (unsigned long long)quick->address, text.data, quick->length, slow.length,
		         quick->operation, slow.operation);
	tally->compared++;
}

static void compare_file(const char *path)
{
	SCOPED(elf_file_close) struct elf_file file = { 0 };
	assert_null(elf_file_open(path, false, &file));
	if (file.header.e_machine != EM_X86_64) {
		elf_file_close(&file);
		skip();
	}
	SCOPED(decoder_free) struct decoder decoder = decoder_for(&file);
	const struct elf_section *text = elf_file_section(&file, ".text");
	struct tally tally = { 0 };
	for (size_t at = 0; at + X86_READ_AHEAD <= text->header.sh_size; tally.instructions++) {
		struct instruction next;
		uint64_t address = text->header.sh_addr + at;
		if (x86_common_decode(text->bytes + at, address, &next))
			compare(&decoder, &next, text->bytes + at, &tally);
		else if (!decoder_read(&decoder, text->bytes + at, X86_READ_AHEAD, address, &next))
			next.length = 1;
		at += next.length;
	}
	print_message("%s: %zu of %zu instructions compared\n", path, tally.compared,
	              tally.instructions);
	assert_true(tally.compared > tally.instructions / 100 * 95);
}

static void agrees_with_capstone_on_real_code(void **state)
{
	(void)state;
	Dl_info library;
	assert_true(dladdr(stdout, &library));
	compare_file(library.dli_fname);
	compare_file("/proc/self/exe");
	const char *named = getenv("DECODE_FILES");
	SCOPED(free_string) char *paths = xstrdup(named ? named : "");
	for (char *rest = paths, *path; (path = strtok_r(rest, ":", &rest));)
		compare_file(path);
}

// The number by which an instruction encodes the general register of that name, or -1.
static int register_number(const char *name)
{
	static const char *const families[] = {
		" rax eax ax al ah ", " rcx ecx cx cl ch ", " rdx edx dx dl dh ",
		" rbx ebx bx bl bh ", " rsp esp sp spl ",   " rbp ebp bp bpl ",
		" rsi esi si sil ",   " rdi edi di dil ",
	};
	SCOPED(free_string) char *word = xformat(" %s ", name);
	for (int number = 0; number < (int)COUNT_OF(families); number++)
		if (strstr(families[number], word))
			return number;
	return name[0] == 'r' && name[1] >= '0' && name[1] <= '9' ? (int)strtol(name + 1, NULL, 10)
	                                                          : -1;
}

static void misses_no_register_that_is_written(void **state)
{
	(void)state;
	Dl_info library;
	assert_true(dladdr(stdout, &library));
	SCOPED(elf_file_close) struct elf_file file = { 0 };
	assert_null(elf_file_open(library.dli_fname, false, &file));
	if (file.header.e_machine != EM_X86_64) {
		elf_file_close(&file);
		skip();
	}
	csh handle;
	assert_int_equal(cs_open(CS_ARCH_X86, CS_MODE_64, &handle), CS_ERR_OK);
	cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
	cs_insn *decoded = cs_malloc(handle);
	const struct elf_section *text = elf_file_section(&file, ".text");
	const uint8_t *bytes = text->bytes;
	size_t left = text->header.sh_size, known = 0;
	for (uint64_t address = 0; left;) {
		if (!cs_disasm_iter(handle, &bytes, &left, &address, decoded)) {
			bytes++, left--;
			continue;
		}
		cs_regs read, written;
		uint8_t read_count, written_count;
		cs_regs_access(handle, decoded, read, &read_count, written, &written_count);
		unsigned ours = x86_written_registers(decoded->bytes, decoded->size);
		known += ours != X86_ALL_REGISTERS;
		// Capstone 4 thinks that `test` writes its operand.
		for (uint8_t i = 0; i < written_count && decoded->id != X86_INS_TEST; i++) {
			int number = register_number(cs_reg_name(handle, written[i]));
			if (number >= 0 && !(ours >> number & 1))
				fail_msg("%s %s writes %d", decoded->mnemonic, decoded->op_str,
				         number);
		}
	}
	assert_true(known > 100000);
	cs_free(decoded, 1);
	cs_close(&handle);
}

static void knows_the_lengths_that_capstone_4_does_not(void **state)
{
	(void)state;
	static const struct {
		uint8_t length, bytes[X86_READ_AHEAD];
	} cases[] = {
		{ 5, { 0x67, 0x0f, 0xb9, 0x40, 0x16 } },             // ud1 eax, [eax + 22]
		{ 4, { 0xc5, 0xfb, 0x93, 0xc0 } },                   // kmovd eax, k0
		{ 7, { 0x62, 0xf3, 0x7d, 0x20, 0x3f, 0x07, 0x00 } }, // vpcmpeqb k0, ymm16, [rdi]
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct instruction decoded;
		assert_true(x86_common_decode(cases[i].bytes, 0, &decoded));
		assert_int_equal(decoded.length, cases[i].length);
	}
}

static void refuses_an_instruction_that_is_cut_short(void **state)
{
	(void)state;
	SCOPED(decoder_free) struct decoder decoder = { .machine = EM_X86_64, .is_64_bit = true };
	static const uint8_t call[] = { 0xe8, 1, 0, 0, 0 };
	struct instruction decoded;
	assert_false(decoder_read(&decoder, call, 4, 0x1000, &decoded));
	assert_true(decoder_read(&decoder, call, 5, 0x1000, &decoded));
	assert_int_equal(decoded.reference, 0x1006);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_with_capstone_on_real_code),
		cmocka_unit_test(misses_no_register_that_is_written),
		cmocka_unit_test(knows_the_lengths_that_capstone_4_does_not),
		cmocka_unit_test(refuses_an_instruction_that_is_cut_short),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
