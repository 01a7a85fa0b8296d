// Takes surveyed binaries into the store on all threads: each content is read once, and small
// binaries share a transaction, since a commit waits for the disk.
#pragma once

#include "indexer/batch/batch.h"

MUST_USE struct error *rounds_run(const file_list *binaries, const struct debug_places *places,
                                  const struct batch_options *options);
