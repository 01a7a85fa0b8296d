// What is learnt from the text of one source file. Files are scanned in parallel, each into a
// result of its own, and then stored in order.
#pragma once

#include "db/base/arena.h"
#include "db/tables/index.h"
#include "indexer/binary/source/exclusions.h"
#include "indexer/binary/source/outline/outline.h"
#include "indexer/binary/source/spellings.h"
#include "indexer/binary/source/statements.h"
#include "indexer/binary/source/terms/terms.h"

// A zeroed one is empty.
struct source_scan {
	VEC(struct scanned_include {
		const char *name;
		uint32_t flags;
	}) includes;
	bool optimises;
	struct statements statements;
	exclusion_list exclusions;
	struct outline outline;
	struct terms terms;
	spelling_list spellings;
	struct arena arena;
};

// `text` ends in a NUL, after `size` bytes, and need not outlive the call.
void source_scan_run(const char *text, size_t size, enum source_language language,
                     struct source_scan *scan);

// Appends the results to the tables, as those of row `source`. A later `index` may add files, so
// rows come file by file, but not in the order of the files.
void source_scan_store(const struct source_scan *scan, uint32_t source,
                       struct index_tables *tables);

void source_scan_free(struct source_scan *scan);
