// Finds the statements of each function in a source file, and the flow of control between them.
// Nothing is preprocessed, so where a macro or an #if could hide a way in, the graph has one.
#pragma once

#include "db/records/statements.h"
#include "indexer/binary/source/lexer/tokens.h"

// A zeroed one is empty.
struct statements {
	VEC(struct statement) rows;
	VEC(int32_t) successors;
};

// Finds none in a file whose braces do not pair.
void statements_read(const struct tokens *tokens, struct statements *statements);
void statements_free(struct statements *statements);
