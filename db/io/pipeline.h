// Passes the blocks of a stream through several stages, each of which must see them in order.
// A thread takes one block through all the stages, so the block stays in its cache, and the cores
// share the work evenly however unequal the stages are.
#pragma once

#include "db/base/error.h"

// One thread at a time runs a stage. Setting `*ended` drops this block, and ends the stream.
typedef struct error *pipeline_stage(void *context, void *block, bool *ended);

// The first stage fills a block of `block_size` bytes. The error is that of the earliest block.
MUST_USE struct error *pipeline_run(pipeline_stage *const *stages, size_t stage_count,
                                    size_t block_size, void *context);
