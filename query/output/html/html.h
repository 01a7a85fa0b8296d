// The coverage report as one HTML file that needs nothing else.
#pragma once

#include "query/analysis/coverage/coverage.h"
#include "query/output/html/source_text.h"
#include "query/output/text/output.h"

struct html_options {
	const char *title; // or NULL for the binaries' names
	bool with_source;
};

// What became of the source files. A zeroed one is empty.
struct html_outcome {
	struct {
		uint32_t count;
		const char *example; // the path of the first
	} files[SHOWN_COUNT];
	struct arena arena;
};

void html_outcome_free(struct html_outcome *outcome);

// `selection` is that of `counted`, which must have its lines; a profile opens more indexes through
// it.
MUST_USE struct error *html_write(struct output *output, struct selection *selection,
                                  const struct counted *counted, const struct html_options *options,
                                  struct html_outcome *outcome);
