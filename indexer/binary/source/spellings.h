// The names of a Rust or Go file's functions, spelled out. Those compilers may leave no record of a
// function that nothing uses, and then only the source can name it. For C, those of its macros.
#pragma once

#include "db/base/arena.h"
#include "indexer/binary/source/lexer/tokens.h"

struct spelling {
	uint32_t line;    // of its `fn`, `func` or #define
	uint32_t name;    // as in its definition
	const char *text; // with its scopes in the file: "money::Price::new", "(*Cart).Add"
};

typedef VEC(struct spelling) spelling_list;

// Appends, in the order of lines, the functions that are surely compiled as they are written: none
// under a #[cfg] that may be off, in a macro, or with an attribute that may be one.
void spellings_find(const struct tokens *tokens, struct arena *arena, spelling_list *spellings);
