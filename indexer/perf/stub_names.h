// Names for the code that no index lists as functions: PLT stubs and the vDSO. With them, perf.data
// gives the rows that its text gives.
#pragma once

#include "indexer/run/sample_stream.h"

// `with_vdso`: this process's vDSO is the one that was recorded.
void stubs_name_frames(struct sample_stream *stream, bool with_vdso);
