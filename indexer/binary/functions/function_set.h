// Decides which declarations and symbols are one function. Two are when their linkage names
// agree, and either both are external or both come from one definition. The parts that a compiler
// makes of a function go with it.
#pragma once

#include "indexer/binary/dwarf/unit_scan.h"
#include "indexer/binary/elf/symbols.h"

// What is known of a function while the binary is read. Strings are borrowed.
struct function_draft {
	struct linkage key;
	const char *name; // DW_AT_name, or NULL
	uint32_t file, line;
	uint32_t flags;      // enum function_flag
	uint32_t last_body;  // or NONE
	bool shareable;      // other units may hold its source too, as that of a header
	bool in_c;           // so `name` is whole, and better than an assembler label
	uint32_t unknown_in; // FUNCTION_UNKNOWN_IN_BLIND or _MERGED, until blind spots are settled
	uint32_t language;   // DW_LANG_*; 0 without debug info
	bool has_definition; // it is described by more than its parts
};

struct function_symbol {
	const char *text;
	uint32_t function;
};

// A zeroed one is empty.
struct function_set {
	VEC(struct function_draft) drafts;
	VEC(struct function_symbol) symbols;
	VEC(struct function_key) keys;
	struct map key_rows;
	struct map dispatched; // the hashes of the IFUNC symbols
	struct arena arena;
};

void function_set_init(struct function_set *set, const struct symbols *symbols);

// Each of these finds the function or adds it.
uint32_t function_of_declaration(struct function_set *set, const struct unit_scan *scan,
                                 struct declaration *declaration);

// For a declaration without a linkage name, whose code has `symbol`.
uint32_t function_of_named_code(struct function_set *set, const struct unit_scan *scan,
                                struct declaration *declaration, const struct symbol *symbol);

// gcc describes no thunk, and may copy the whole function into one. This lets the thunks that are
// still unclaimed find a function that only its own unit knows.
void function_set_expect_thunks(struct function_set *set, const struct symbols *symbols);

// For a symbol that no DIE describes.
uint32_t function_of_symbol(struct function_set *set, const struct symbols *symbols,
                            const struct symbol *symbol);

uint32_t function_add_unnamed(struct function_set *set, uint64_t address);

// As function_of_declaration(), but NONE if there is no such function yet.
uint32_t function_find(struct function_set *set, const struct unit_scan *scan,
                       const struct declaration *declaration);

// Whether the symbol names a part of a function, such as a thunk or its variant for one processor.
bool function_set_is_part(struct function_set *set, const struct symbol *symbol);

// Whether it is a part of that function.
bool function_has_part(struct function_set *set, uint32_t function, const struct symbol *symbol);

void function_take_symbol(struct function_set *set, uint32_t function, struct symbol *symbol);

void function_set_free(struct function_set *set);
