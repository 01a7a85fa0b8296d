// Reads the terms of db/records/terms.h from one file. What it does not understand stays unknown.
#pragma once

#include "db/records/terms.h"
#include "indexer/binary/source/outline/outline.h"

// A zeroed one is empty.
struct terms {
	VEC(struct span) spans; // for each definition of the outline
	VEC(struct term) rows;
};

void terms_read(const struct tokens *tokens, const struct outline *outline, struct terms *terms);
void terms_free(struct terms *terms);
