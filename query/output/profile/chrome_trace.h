// The Trace Event format, which Perfetto and chrome://tracing open.
#pragma once

#include "query/analysis/profile/timeline.h"
#include "query/output/text/output.h"

// Every call that begins also ends, so the slices nest whatever the log lacks.
void chrome_trace_write(struct output *output, struct timeline *timeline);
