// The one stream that every XRay format is decoded into.
#pragma once

#include "db/records/run.h"

// The first four are numbered as in the logs, and as the sleds that write them.
enum record_kind {
	RECORD_ENTRY,
	RECORD_EXIT,
	RECORD_TAIL_EXIT,
	RECORD_ENTRY_WITH_ARGUMENT,
	RECORD_ARGUMENT, // of the entry before it
};

// Laid out as the first half of a basic log's function record, which is then simply copied.
struct trace_record {
	uint16_t cpu_high;
	uint8_t cpu_low;
	uint8_t kind; // enum record_kind
	uint32_t id;  // with its object number; NONE in an argument record that does not give one
	union {
		uint64_t ticks;
		uint64_t argument;
	};
};

static inline struct trace_record record_new(unsigned kind, uint32_t id, uint16_t cpu,
                                             uint64_t ticks)
{
	return (struct trace_record){ cpu >> 8, (uint8_t)cpu, (uint8_t)kind, id, { ticks } };
}

static inline uint16_t record_cpu(const struct trace_record *record)
{
	return (uint16_t)(record->cpu_high << 8 | record->cpu_low);
}

// Decoders hand over this many at a time: few enough to stay in the first-level cache.
enum { RECORD_BATCH = 512 };

enum { XRAY_OBJECTS = 256 };

static inline bool record_is_entry(const struct trace_record *record)
{
	return (1 << RECORD_ENTRY | 1 << RECORD_ENTRY_WITH_ARGUMENT) >> record->kind & 1;
}

static inline uint32_t id_object(uint32_t id)
{
	return id >> XRAY_FUNCTION_BITS;
}

static inline uint32_t id_function(uint32_t id)
{
	return id & ((1U << XRAY_FUNCTION_BITS) - 1);
}

static inline uint32_t id_pack(uint32_t object, uint32_t function)
{
	return object << XRAY_FUNCTION_BITS | function;
}
