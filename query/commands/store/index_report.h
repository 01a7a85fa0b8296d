// What `index` says while it works, and afterwards.
#pragma once

#include "indexer/batch/batch.h"
#include "query/cli/command.h"

void index_show_progress(const struct batch_progress *progress);

// Prints failures, notes and the summary, and rows if they were asked for. Sets the exit status.
MUST_USE struct error *index_report(struct context *context, struct batch *batch);
