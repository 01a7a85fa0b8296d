// The records of a perf.data file, in file order, into a sample stream.
#pragma once

#include "indexer/perf/decode/record_queue.h"
#include "indexer/perf/decode/running_kernel.h"
#include "indexer/perf/decode/unwinder.h"

enum { RECORD_HEADER_SIZE = 8 };

// The records that perf adds to the kernel's.
enum {
	RECORD_ATTRIBUTES = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE_INFO = 70,
	RECORD_AUXTRACE = 71,
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED_SIZED = 83,
};

enum {
	FEATURE_BUILD_IDS = 2,
	FEATURE_OS_RELEASE = 4,
	FEATURE_EVENT_NAMES = 12,
	FEATURE_DIRECTORY = 24
};

// A parsed sample, which waits for the memory that tells whether its stack is known.
struct taken_sample {
	struct perf_sample parsed;
	uint64_t fingerprint;
	uint16_t misc;
};

struct record_reader {
	struct sample_stream stream;
	struct perf_events events;
	struct processes processes;
	struct record_queue queue;
	struct unwinder *unwinder; // once a sample needs it
	struct recorded_kernel kernel;
	struct kernel_symbols
	        kernel_symbols; // another thread may read them while records are added
	VEC(struct build_id) build_ids;
	struct map build_id_rows; // by a hash of the path
	vec_u32 frames;           // of the sample at hand
	struct taken_sample taken[32];
	size_t taken_count;
	uint64_t process_changes; // records so far that may have changed what a sample means
	uint64_t bad_records, lost_samples;
};

// The reader must not move afterwards.
void record_reader_init(struct record_reader *reader, struct ingest *ingest);
void record_reader_free(struct record_reader *reader);

// `record` begins with its header, and is not a compressed one.
MUST_USE struct error *record_reader_add(struct record_reader *reader, const uint8_t *record,
                                         uint16_t size);

void record_reader_add_feature(struct record_reader *reader, uint64_t feature,
                               struct cursor content);

// Whether the events and features so far suggest that `kernel_symbols` will be needed.
bool record_reader_expects_kernel(const struct record_reader *reader);

// After the last record: does all that need not wait for `kernel_symbols`.
MUST_USE struct error *record_reader_end(struct record_reader *reader);

// Completes the run.
MUST_USE struct error *record_reader_finish(struct record_reader *reader);
