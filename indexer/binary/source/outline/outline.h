// The outline of a source file: its definitions, and the names that each mentions. It is read from
// tokens alone, so where the syntax is unclear it errs towards more mentions, more deeply nested.
#pragma once

#include "db/base/map.h"
#include "indexer/binary/source/lexer/tokens.h"

// The tokens of a definition. Its head ends at `body`, which is `end` if it has no code. Those
// of a macro are directives, and those of a namespace may be.
struct extent {
	uint32_t begin, body, end;
};

// A zeroed one is empty. Spans are of its own rows, and `source` is not set.
struct outline {
	VEC(struct definition) definitions;
	VEC(struct extent) extents; // for each definition
	VEC(struct mention) mentions;
};

void outline_read(const struct tokens *tokens, struct outline *outline);
void outline_free(struct outline *outline);
