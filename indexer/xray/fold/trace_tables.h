// Turns a finished fold into the tables of a run.
#pragma once

#include "indexer/xray/fold/trace_fold.h"

// `entry` has an object for every object number in the fold. Takes the fold's events. Without
// `has_order` the input does not tell when anything happened.
void trace_tables_fill(struct trace_fold *fold, bool has_order, struct run_entry *entry,
                       struct run_tables *tables);
