// One XRay input, decoded. Each format has a function that tells it by its first bytes, and a
// decoder that streams its records into the fold and notes what was wrong with the input itself.
#pragma once

#include "db/io/input.h"
#include "indexer/xray/decode/basic_runtime.h"
#include "indexer/xray/fold/trace_fold.h"

// Which of the runtime's modes recorded it. YAML holds either of the first two.
enum trace_mode { MODE_BASIC, MODE_FDR, MODE_PROFILING };

struct trace {
	enum run_kind kind;
	enum trace_mode mode;
	uint32_t version;
	uint32_t flags; // enum trace_flag
	struct trace_fold fold;
	struct basic_runtime runtime; // in basic mode

	uint64_t torn_bytes;        // at the end, or zeroed, and in no whole record
	uint64_t cut_buffers;       // FDR buffers whose last records cannot be read
	uint64_t repeated_buffers;  // FDR buffers that were dropped as copies of another
	uint64_t reordered_buffers; // FDR buffers that lay after a later one of their thread
};

typedef struct error *trace_decoder(struct input *input, struct trace *trace);

// Basic and FDR logs share a header. An unknown version or type is recognised, then refused.
bool is_xray_log(const uint8_t *head, size_t size);
MUST_USE struct error *xray_log_decode(struct input *input, struct trace *trace);

bool is_xray_profile(const uint8_t *head, size_t size);
MUST_USE struct error *xray_profile_decode(struct input *input, struct trace *trace);

bool is_xray_yaml(const uint8_t *head, size_t size);
MUST_USE struct error *xray_yaml_decode(struct input *input, struct trace *trace);
