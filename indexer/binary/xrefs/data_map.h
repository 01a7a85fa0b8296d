// Cuts a binary's data into objects. Each sized symbol is one. Compilers leave some tables without
// a symbol, so the rest is cut wherever an address names it.
#pragma once

#include "indexer/binary/elf/address_range.h"
#include "indexer/binary/xrefs/address_uses.h"

enum data_flag {
	DATA_LOCAL = 1 << 0, // no other unit can name it
	// Addresses do not tell all who use it: its bounds are a guess, or the loader, the unwinder
	// or a loop over its whole section finds it.
	DATA_OPEN = 1 << 1,
	DATA_WRITABLE = 1 << 2,
	DATA_DYNAMIC = 1 << 3, // it is from the dynamic symbol table
};

struct data_piece {
	uint64_t start, end;
	const char *name; // or NULL
	uint32_t flags;
};

typedef VEC(struct data_piece) piece_list;

struct dynamic_symbol {
	uint64_t address;
	const char *name;
};

struct data_map {
	// Sorted and disjoint. Sections without pointers have none.
	piece_list pieces;
	piece_list symbols; // all that have a size, by address; see also THREAD_SPACE
	VEC(struct dynamic_symbol) exports;   // of code too
	uint64_t dso_handle, clone_table_end; // start-up code names these two, which have no size
};

// `debug` may be NULL. Names are borrowed from the files.
void data_map_build(const struct code_map *map, const struct elf_file *debug,
                    const struct binary_facts *facts, const address_use_list *uses,
                    struct data_map *data);
void data_map_free(struct data_map *data);

// The row of the piece that holds `address`, or NONE.
uint32_t data_map_find(const struct data_map *data, uint64_t address);

// Whether the compiler chose this section. A program may walk any other from end to end.
bool section_is_plain_data(const struct elf_section *section);
