// The symbols that name code, from .symtab and .dynsym together.
#pragma once

#include "indexer/binary/elf/layout.h"
#include "indexer/binary/naming/linkage.h"

enum symbol_flag {
	SYMBOL_LOCAL = 1 << 0,
	SYMBOL_WEAK = 1 << 1,
	SYMBOL_HIDDEN = 1 << 2,
	SYMBOL_LABEL = 1 << 3, // without a type, as in assembly
	SYMBOL_RESOLVER = 1 << 4,
	SYMBOL_EXPORTED = 1 << 5,
};

struct symbol {
	uint64_t address;
	struct linkage name;
	uint32_t size;     // 0 if unknown
	uint32_t source;   // of a local symbol: its row in `sources`; else NONE
	uint32_t function; // NONE until it is given to one
	uint32_t flags;
};

struct symbols {
	VEC(struct symbol) code; // by address; at one address, the best name first
	vec_string sources;      // the STT_FILE symbols: one for each object that was linked
	bool has_table;          // there is a .symtab
	bool names_xray_runtime;
};

struct symbol_table {
	const struct elf_file *file;
	const struct elf_section *section; // NULL if the file has none
};

// The larger .symtab of the two files. `debug` may be NULL.
struct symbol_table symbol_table_full(const struct elf_file *code, const struct elf_file *debug);
struct symbol_table symbol_table_dynamic(const struct elf_file *code);

// `debug` may be NULL. Names are borrowed from the files.
MUST_USE struct error *symbols_read(const struct elf_file *code, const struct elf_file *debug,
                                    const struct layout *layout, struct symbols *symbols);
void symbols_free(struct symbols *symbols);

// The rows of the symbols that start at `address`.
struct span symbols_at(const struct symbols *symbols, uint64_t address);

// Whether `address` lies in a sized symbol, and no symbol starts there.
bool symbols_straddle(const struct symbols *symbols, uint64_t address);

// The name of the source file or object that a local symbol came from, else "".
const char *symbol_source(const struct symbols *symbols, const struct symbol *symbol);
