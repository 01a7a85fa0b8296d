// The layout of FDR records. A function record has 8 bytes and a metadata record 16; the first
// byte tells which, in bit-fields that run the other way on a big-endian machine.
#pragma once

#include "db/io/cursor.h"

enum { FUNCTION_RECORD_SIZE = 8, METADATA_SIZE = 16 };

enum metadata_kind {
	META_NEW_BUFFER,
	META_END_OF_BUFFER,
	META_NEW_CPU,
	META_TSC_WRAP,
	META_WALL_TIME,
	META_CUSTOM_EVENT,
	META_ARGUMENT,
	META_EXTENTS,
	META_TYPED_EVENT,
	META_PID,
	META_NOT_METADATA = 0x80,
};

static inline unsigned metadata_kind(uint8_t first_byte, bool big_endian)
{
	if (big_endian)
		return first_byte & 0x80 ? first_byte & 0x7fU : META_NOT_METADATA;
	return first_byte & 1 ? first_byte >> 1U : META_NOT_METADATA;
}

// The fields of a metadata record. What they leave over is garbage.
static inline struct cursor metadata_fields(const uint8_t *record, bool big_endian)
{
	return (struct cursor){ .data = record + 1,
		                .size = METADATA_SIZE - 1,
		                .big_endian = big_endian };
}
