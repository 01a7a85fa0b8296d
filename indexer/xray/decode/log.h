// The two binary logs, after the header that they share.
#pragma once

#include "indexer/xray/decode/trace.h"

enum { LOG_HEADER_SIZE = 32 };

struct log_header {
	bool big_endian;
	uint16_t version, type;
	uint8_t flags; // enum trace_flag
	uint64_t ticks_per_second;
	uint64_t buffer_size; // FDR only
};

MUST_USE struct error *basic_decode(struct input *input, const struct log_header *header,
                                    struct trace *trace);
MUST_USE struct error *fdr_decode(struct input *input, const struct log_header *header,
                                  struct trace *trace);
