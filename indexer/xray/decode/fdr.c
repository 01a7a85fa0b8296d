// FDR logs, versions 1 to 5: the records of each buffer.
#include "db/base/limits.h"
#include "indexer/xray/decode/fdr_buffers.h"
#include "indexer/xray/decode/fdr_records.h"

#include <byteswap.h>

enum { WINDOW_SIZE = 128 << 10, FIRST_VERSION_WITH_EVENT_CPU = 4, FIRST_VERSION_WITH_DELTAS = 5 };

struct fdr_reader {
	const struct log_header *header;
	struct trace *trace;
	struct fdr_buffers buffers;

	vec_u8 window; // a stretch of the content, so that neighbouring buffers take one read
	uint64_t window_offset, content_size;

	const struct fdr_buffer *buffer;
	uint64_t offset, end; // of what is left of it
	uint64_t ticks, typed_events;
	uint16_t cpu;
	size_t count;
	struct trace_record batch[RECORD_BATCH];
};

static void reader_free(struct fdr_reader *reader)
{
	fdr_buffers_free(&reader->buffers);
	vec_free(&reader->window);
}

// Gives the bytes from the reader's offset: at least `wanted`, or all that the buffer has left.
static struct error *look(struct fdr_reader *reader, size_t wanted, struct cursor *bytes)
{
	uint64_t left = reader->end - reader->offset, at = reader->offset - reader->window_offset;
	if (at > reader->window.count || reader->window.count - at < LESSER(wanted, left)) {
		// Reading ahead pays only if the next buffer to be read is also the next in the
		// file.
		const struct fdr_buffer *next = reader->buffer + 1;
		bool adjacent =
		        next < reader->buffers.buffers.items + reader->buffers.buffers.count &&
		        next->offset - reader->end <= METADATA_SIZE;
		size_t size = LESSER(GREATER(wanted, (size_t)WINDOW_SIZE),
		                     adjacent ? reader->content_size - reader->offset : left);
		reader->window.count = 0;
		VEC_RESERVE(&reader->window, size);
		TRY(fdr_buffers_read(&reader->buffers, reader->offset, size, reader->window.items));
		reader->window.count = size;
		reader->window_offset = reader->offset;
		at = 0;
	}
	*bytes = cursor_over(reader->window.items + at, LESSER(reader->window.count - at, left));
	return NULL;
}

static uint32_t thread_row(struct fdr_reader *reader)
{
	return trace_fold_thread(&reader->trace->fold, reader->buffer->pid, reader->buffer->tid);
}

static struct error *flush(struct fdr_reader *reader)
{
	size_t count = reader->count;
	reader->count = 0;
	return count ? trace_fold_add(&reader->trace->fold, thread_row(reader), reader->batch,
	                              count)
	             : NULL;
}

// Takes function records while there are any, and returns their size.
static size_t take_functions(struct fdr_reader *reader, const struct cursor *bytes)
{
	size_t most = LESSER(bytes->size / FUNCTION_RECORD_SIZE, RECORD_BATCH - reader->count),
	       taken;
	struct trace_record *out = reader->batch + reader->count;
	bool big_endian = reader->header->big_endian;
	uint64_t ticks = reader->ticks;
	struct trace_record blank = record_new(RECORD_ENTRY, 0, reader->cpu, 0);
	uint64_t cpu_bits;
	memcpy(&cpu_bits, &blank, sizeof cpu_bits);
	for (taken = 0; taken < most; taken++) {
		uint32_t words[2];
		memcpy(words, bytes->data + taken * sizeof words, sizeof words);
		if (UNLIKELY(big_endian)) {
			uint32_t fields = bswap_32(words[0]);
			words[0] = fields << 4 | (fields >> 27 & 0xe) | fields >> 31;
			words[1] = bswap_32(words[1]);
		}
		// Bit 0 marks metadata, and bit 3 a kind that no runtime writes.
		if (words[0] & 9 || !words[0])
			break;
		ticks += words[1];
		// In one word: field by field costs as much as all the rest.
		uint64_t head = cpu_bits | (words[0] & 6U) << 23 | (uint64_t)(words[0] >> 4) << 32;
		memcpy(&out[taken], &head, sizeof head);
		out[taken].ticks = ticks;
	}
	reader->ticks = ticks;
	reader->count += taken;
	return taken * FUNCTION_RECORD_SIZE;
}

// Records have no marks to find them by, so the rest of the buffer is lost.
static void abandon_buffer(struct fdr_reader *reader)
{
	if (reader->end != reader->content_size || !reader->trace->torn_bytes)
		reader->trace->cut_buffers++;
	reader->offset = reader->end;
}

// The payload follows the record, unpadded.
static struct error *take_event(struct fdr_reader *reader, unsigned kind, struct cursor *fields)
{
	uint32_t size = cursor_u32(fields);
	struct event event = { .cpu = reader->cpu,
		               .kind = kind == META_TYPED_EVENT ? EVENT_TYPED : EVENT_CUSTOM };
	if (kind == META_TYPED_EVENT || reader->header->version >= FIRST_VERSION_WITH_DELTAS) {
		reader->ticks += (uint64_t)(int64_t)(int32_t)cursor_u32(fields);
		event.ticks = reader->ticks;
		event.type = kind == META_TYPED_EVENT ? cursor_u16(fields) : 0;
	} else {
		event.ticks = cursor_u64(fields);
		if (reader->header->version >= FIRST_VERSION_WITH_EVENT_CPU)
			event.cpu = cursor_u16(fields);
	}
	if (size > reader->end - reader->offset || size > LIMIT_EVENT_PAYLOAD_BYTES) {
		abandon_buffer(reader);
		return NULL;
	}
	struct cursor payload;
	TRY(flush(reader));
	TRY(look(reader, size, &payload));
	reader->offset += size;
	event.thread = thread_row(reader);
	return trace_fold_add_event(&reader->trace->fold, event, payload.data, size);
}

static struct error *take_metadata(struct fdr_reader *reader, const uint8_t *record)
{
	unsigned kind = metadata_kind(record[0], reader->header->big_endian);
	struct cursor fields = metadata_fields(record, reader->header->big_endian);
	reader->offset += METADATA_SIZE;
	switch (kind) {
	case META_NEW_BUFFER:
	case META_WALL_TIME:
	case META_PID:
		break;
	case META_END_OF_BUFFER:
		reader->offset = reader->end;
		break;
	case META_NEW_CPU:
		reader->cpu = cursor_u16(&fields);
		reader->ticks = cursor_u64(&fields);
		break;
	case META_TSC_WRAP:
		reader->ticks = cursor_u64(&fields);
		break;
	case META_ARGUMENT:
		reader->batch[reader->count++] = (struct trace_record){
			.argument = cursor_u64(&fields), .id = NONE, .kind = RECORD_ARGUMENT
		};
		break;
	case META_CUSTOM_EVENT:
	case META_TYPED_EVENT:
		reader->typed_events += kind == META_TYPED_EVENT;
		return take_event(reader, kind, &fields);
	default:
		abandon_buffer(reader);
	}
	return NULL;
}

static struct error *read_buffer(struct fdr_reader *reader, const struct fdr_buffer *buffer)
{
	reader->buffer = buffer;
	reader->offset = buffer->offset;
	reader->end = buffer->offset + buffer->size;
	uint64_t cut_before = reader->trace->cut_buffers;
	reader->typed_events = 0;
	while (reader->offset < reader->end) {
		struct cursor bytes;
		TRY(look(reader, METADATA_SIZE, &bytes));
		if (reader->count == RECORD_BATCH)
			TRY(flush(reader));
		size_t size = take_functions(reader, &bytes);
		reader->offset += size;
		if (!size && bytes.size >= METADATA_SIZE)
			TRY(take_metadata(reader, bytes.data));
		else if (!size)
			abandon_buffer(reader);
	}
	// The runtime leaves each typed event's record out of the size, which may cut between
	// records.
	if (reader->typed_events)
		reader->trace->cut_buffers = cut_before + 1;
	return flush(reader);
}

struct error *fdr_decode(struct input *input, const struct log_header *header, struct trace *trace)
{
	SCOPED(reader_free) struct fdr_reader reader = { header, trace };
	TRY(fdr_buffers_find(input, header, trace, &reader.buffers));
	VEC_EACH (buffer, &reader.buffers.buffers)
		reader.content_size = GREATER(reader.content_size, buffer->offset + buffer->size);
	VEC_EACH (buffer, &reader.buffers.buffers)
		TRY(read_buffer(&reader, buffer));
	return NULL;
}
