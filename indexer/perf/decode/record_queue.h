// Holds records back until they can be handled in time order. perf writes each CPU's buffer in
// turn, so a sample may precede in the file the mapping that it lies in.
#pragma once

#include "db/base/vec.h"

// `record` begins with its header, and stays valid until a call with NULL ends the batch.
typedef void record_handler(void *context, const uint8_t *record, size_t size);

struct queued_record {
	uint64_t time;
	uint32_t offset; // in `bytes`
	uint16_t size;
	bool is_sample;
};

// Zeroed, with `handle` and `context` set, it is empty.
struct record_queue {
	record_handler *handle;
	void *context;
	vec_u8 bytes;
	VEC(struct queued_record) records; // in file order
	uint64_t latest, latest_of_last_round;
	uint64_t last_added; // the time of that record
};

void record_queue_add(struct record_queue *queue, uint64_t time, bool is_sample,
                      const uint8_t *record, uint16_t size);

// At FINISHED_ROUND: nothing that follows is older than the round before this one.
void record_queue_end_round(struct record_queue *queue);

// Handles all that is left.
void record_queue_drain(struct record_queue *queue);
void record_queue_free(struct record_queue *queue);
