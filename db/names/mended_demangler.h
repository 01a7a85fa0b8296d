// Demangles two kinds of C++ symbol that libiberty gives up on. Between them they are a fifth of
// the functions in template-heavy code:
// - since clang 18, a template argument may follow a declaration of its parameter ("Tn", "Tk");
// - a conversion template to a template, `operator Box<T>()`, parses but fails to print.
// libiberty still does the work: the symbol is respelled before parsing, and the tree mended after.
#pragma once

#include "db/base/compiler.h"

typedef void demangled_piece_taker(const char *piece, size_t length, void *context);

// Memory that outlives a call, so that `take` may leave by longjmp(). Zero it, and free it after.
struct mending {
	char *respelled;
	struct demangle_component *nodes;
	size_t node_count;
	bool *visited;
	struct demangle_component *wrappers;
};

bool demangle_mended(const char *symbol, int options, struct mending *mending,
                     demangled_piece_taker *take, void *context);
void mending_free(struct mending *mending);
