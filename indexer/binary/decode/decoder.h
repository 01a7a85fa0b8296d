// Machine code to instructions and to text. One decoder serves one thread.
#pragma once

#include "db/base/text.h"
#include "indexer/binary/decode/instruction.h"
#include "indexer/binary/elf/elf_file.h"

struct decoder {
	unsigned machine; // e_machine
	bool big_endian, is_64_bit;
	struct capstone *capstone; // opened when first needed
};

struct decoder decoder_for(const struct elf_file *file);
void decoder_free(struct decoder *decoder);

// Whether decoder_read() knows the architecture: x86-64 or AArch64.
bool decoder_follows_flow(const struct decoder *decoder);

// Whether decoder_add_text() knows it.
bool decoder_has_text(struct decoder *decoder);

// Decodes the instruction at the start of `bytes`. False if there is no whole, known one.
bool decoder_read(struct decoder *decoder, const uint8_t *bytes, size_t size, uint64_t address,
                  struct instruction *out);

// As decoder_read() for x86-64, through Capstone alone. Of the flags it sets only INSN_INDIRECT.
bool decoder_read_uncommon(struct decoder *decoder, const uint8_t *bytes, size_t size,
                           uint64_t address, struct instruction *out);

// Appends the text of one instruction and returns its length; 0 if it cannot be decoded.
size_t decoder_add_text(struct decoder *decoder, const uint8_t *bytes, size_t size,
                        uint64_t address, struct text *out);
