// The doubt that code casts when its source was not read: it may have called, and folded, whatever
// its compiler could see.
#pragma once

#include "query/analysis/vanished/doubts/doubts.h"

struct missing_source {
	uint32_t *of_unit;   // for each: a missing file of its code that may have run, or NONE
	uint32_t any;        // one of those, or NONE
	bool only_toolchain; // all of them are system headers, which name none of the program's
	                     // functions
	struct bitmap units_that_ran;
};

void missing_source_init(struct missing_source *missing, const struct index *index);
void missing_source_free(struct missing_source *missing);

// Code of `file` in `unit` may have run.
void missing_source_note(struct missing_source *missing, const struct index *index, uint32_t unit,
                         uint32_t file);

// Call after the last note, and after other doubts have spread, since those say more.
void missing_source_cast_doubt(struct missing_source *missing, struct doubts *doubts);
