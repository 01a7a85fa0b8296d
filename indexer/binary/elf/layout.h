// What an ELF file's headers say: where its code is, how it is loaded, and what the loader calls.
#pragma once

#include "db/tables/index.h"
#include "indexer/binary/elf/address_range.h"
#include "indexer/binary/elf/elf_file.h"

struct layout {
	// Executable sections but for PLTs: sorted, disjoint and within 4 GiB of `code_base`.
	address_range_list code;
	uint64_t code_base;
	vec_u64 constructors, destructors;
	bool relocates_code; // the loader writes to it: DT_TEXTREL
};

// Also fills the tables `facts`, `segments` and `needed`.
void layout_read(const struct elf_file *file, struct layout *layout, struct index_tables *tables);
void layout_free(struct layout *layout);

// Appends the words of an array of pointers as the loader leaves them, without the load bias.
void layout_read_pointers(const struct elf_file *file, uint64_t address, uint64_t size,
                          vec_u64 *words);

// The address of the instruction that a function pointer or symbol value stands for.
uint64_t layout_code_address(const struct elf_file *file, uint64_t pointer);

// Equal for a binary and its stripped copy.
uint64_t layout_code_digest(const struct elf_file *file, const struct layout *layout);

const char *layout_arch_name(const struct elf_file *file);
