// Unwinds the stack copies of `perf record --call-graph dwarf`. libdw reads each object's call
// frame information; its answer for a frame is kept, whatever process meets that frame again.
#pragma once

#include "indexer/perf/decode/events.h"
#include "indexer/perf/decode/processes.h"

struct unwinder;

// `with_vdso`: this process's vDSO is the one that was recorded.
ALLOCATES struct unwinder *unwinder_new(struct processes *processes, bool with_vdso);
void unwinder_free(struct unwinder *unwinder); // NULL is fine

// Appends the sample's frames in user space, leaf first. False if the stack goes on beyond them.
bool unwinder_walk(struct unwinder *unwinder, const struct perf_sample *sample, vec_u32 *frames);
