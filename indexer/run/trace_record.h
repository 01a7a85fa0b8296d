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

struct trace_record {
	union {
		uint64_t ticks;
		uint64_t argument;
	};
	uint32_t id; // with its object number; NONE in an argument record that does not give one
	uint16_t cpu;
	uint16_t kind; // enum record_kind
};

// Decoders hand over this many at a time: few enough to stay in the first-level cache.
enum { RECORD_BATCH = 512 };

enum { XRAY_OBJECTS = 256 };

static inline bool record_is_entry(const struct trace_record *record)
{
	return record->kind == RECORD_ENTRY || record->kind == RECORD_ENTRY_WITH_ARGUMENT;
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
