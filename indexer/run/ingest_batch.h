// Ingests many files and folders at once. Inputs are read in parallel, and stored and reported in
// the order given, so the outcome does not depend on the number of threads.
#pragma once

#include "indexer/run/ingest.h"

struct ingest_batch {
	struct store *store;
	const struct ingest_options *options;
	// Called for each stored run, one call at a time.
	void (*stored)(void *context, const char *path, const struct run_entry *run,
	               enum put_outcome outcome);
	void *context;
	size_t refused; // each is reported on standard error as it is met
	size_t skipped; // files in folders that are no traces
};

// Goes on past a refused input. Fails when the store does.
MUST_USE struct error *ingest_batch_run(struct ingest_batch *batch, const vec_string *paths);
