// Runs a command, indexes what it loads, and stores what ran. docs/reference/record.md is the
// manual.
#pragma once

#include "indexer/record/session/options.h"

// The command shares this process's streams, and gets the signals that are sent to its stand-in.
MUST_USE struct error *record_command(struct store *store, const struct record_options *options,
                                      struct record_result *result);
