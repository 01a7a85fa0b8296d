// Subprograms without code, found by symbol. When lld folds identical functions it keeps every
// symbol but erases the addresses of all twins but one, and gcc's own folding does much the same.
#pragma once

#include "indexer/binary/dwarf/units.h"
#include "indexer/binary/elf/symbols.h"

struct orphan {
	uint64_t hash; // of its linkage name or, if it has none, of its short name
	uint32_t unit, subprogram;
};

struct orphans {
	VEC(struct orphan) sorted;
	bool any_by_name;
};

typedef VEC(struct orphan) orphan_list;

void orphans_gather(const struct units *units, struct orphans *orphans);
void orphans_free(struct orphans *orphans);

// Replaces `found` with the subprogram of `symbol`; with all that could be, if they cannot be told
// apart. `source` is the name of the symbol's source file, or "".
void orphans_find(const struct orphans *orphans, const struct units *units,
                  const struct index_tables *tables, const struct symbol *symbol,
                  const char *source, orphan_list *found);
