// Prints the rows of `why --between`.
#pragma once

#include "query/analysis/frames/hidden_frames.h"
#include "query/analysis/selection/filter.h"
#include "query/output/rows/rows.h"

// What shows a chain. The first two are certain.
enum chain_basis {
	BASIS_CODE,
	BASIS_SOURCE,  // a call in the source, which can mean no other function
	BASIS_POINTER, // its first call goes through a pointer
	BASIS_SYMBOL,  // it crosses to a symbol that several binaries export
	BASIS_FOLDED,  // it passes through code that several functions share
	BASIS_NAME,    // a call of that name in the source, which may mean another function
};

struct placed_frame {
	const struct subject *subject;
	struct hidden_frame frame;
};

struct chain_row {
	const char *caller, *callee;
	const struct subject *from, *to;
	VEC(struct placed_frame) frames;
	enum chain_basis basis;
	uint32_t xref;    // of BASIS_POINTER: what holds the address, in `from`
	const char *path; // of a call in the source
	uint32_t line;
};

MUST_USE struct error *chain_rows_begin(struct output *output, struct rows **rows);
void chain_rows_add(struct rows *rows, const struct filter *filter, const struct chain_row *chain);
