// Basic logs: 32-byte records, in stretches of one thread each.
#include "indexer/xray/decode/log.h"

#include <byteswap.h>
#include <inttypes.h>

enum { TYPE_FUNCTION, TYPE_ARGUMENT };
enum { FIRST_VERSION_WITH_PID = 3 };

struct basic_record {
	uint16_t type;
	uint8_t cpu, kind;
	uint32_t id;
	// A function record has the time and then the thread; an argument record has the thread
	// and then the argument. A thread is a tid and then a pid.
	uint64_t words[2];
	uint64_t padding;
};

// In the first word: any type but a function record, and any kind that is not known.
#define UNUSUAL_BITS UINT64_C(0xfc00ffff)

typedef uint64_t word_pair __attribute__((vector_size(16)));

enum { GROUP = 8 };

struct basic_reader {
	struct trace *trace;
	uint64_t thread_mask; // the pid is garbage in old logs
	uint64_t thread;      // that the batch belongs to
	size_t count;
	struct trace_record batch[RECORD_BATCH];
};

static struct basic_record load(const uint8_t *bytes, bool big_endian)
{
	struct basic_record record;
	memcpy(&record, bytes, sizeof record);
	if (big_endian) {
		record.type = bswap_16(record.type);
		record.id = bswap_32(record.id);
		uint64_t first = bswap_64(record.words[0]), second = bswap_64(record.words[1]);
		bool is_function = record.type == TYPE_FUNCTION;
		record.words[0] = is_function ? first : first << 32 | first >> 32;
		record.words[1] = is_function ? second << 32 | second >> 32 : second;
	}
	return record;
}

static struct error *flush(struct basic_reader *reader)
{
	size_t count = reader->count;
	reader->count = 0;
	if (!count)
		return NULL;
	struct trace *trace = reader->trace;
	uint32_t thread = trace_fold_thread(&trace->fold, (uint32_t)(reader->thread >> 32),
	                                    (uint32_t)reader->thread);
	return basic_runtime_add(&trace->runtime, &trace->fold, thread, reader->batch, count);
}

// Takes whole groups of little-endian function records of the batch's thread while there are any,
// and returns how many records. A group is copied first and checked as one, in vector registers.
static size_t take_usual(struct basic_reader *reader, const uint8_t *bytes, size_t count)
{
	struct trace_record *out = reader->batch + reader->count;
	const word_pair thread = { reader->thread, 0 };
	const word_pair head_bits = { UNUSUAL_BITS, 0 }, tail_bits = { reader->thread_mask, 0 };
	size_t taken = 0;
	count = LESSER(count, RECORD_BATCH - reader->count);
	// Zeroed records have the thread 0.
	for (; reader->thread && count - taken >= GROUP; taken += GROUP) {
		word_pair heads = { 0 }, tails = { 0 };
#pragma GCC unroll 8
		for (size_t i = taken; i < taken + GROUP; i++) {
			word_pair head, tail;
			memcpy(&head, bytes + i * sizeof(struct basic_record), sizeof head);
			memcpy(&tail, bytes + i * sizeof(struct basic_record) + sizeof head,
			       sizeof tail);
			memcpy(&out[i], &head, sizeof head);
			heads |= head;
			tails |= tail ^ thread;
		}
		if (((heads & head_bits) | (tails & tail_bits))[0])
			break;
	}
	reader->count += taken;
	return taken;
}

static struct error *refuse_record(const char *what, unsigned value, uint64_t offset)
{
	return error_hint(error_new(ERR_INPUT, "offset 0x%" PRIx64 ": unknown record %s %u", offset,
	                            what, value),
	                  "the log is damaged from there; `head -c %" PRIu64
	                  "` keeps what is before",
	                  offset);
}

static struct error *take_any(struct basic_reader *reader, struct basic_record record,
                              uint64_t offset)
{
	bool is_function = record.type == TYPE_FUNCTION;
	if (record.type > TYPE_ARGUMENT)
		return refuse_record("type", record.type, offset);
	if (is_function && record.kind > RECORD_ENTRY_WITH_ARGUMENT)
		return refuse_record("kind", record.kind, offset);
	// A file system that loses power leaves zeros where it had not written yet.
	if (is_function && !record.id && !record.words[0] && !record.words[1]) {
		reader->trace->torn_bytes += sizeof record;
		return NULL;
	}
	uint64_t thread = record.words[is_function] & reader->thread_mask;
	if (thread != reader->thread || reader->count == RECORD_BATCH)
		TRY(flush(reader));
	reader->thread = thread;
	reader->batch[reader->count++] =
	        record_new(is_function ? record.kind : RECORD_ARGUMENT, record.id, record.cpu,
	                   record.words[!is_function]);
	return NULL;
}

struct error *basic_decode(struct input *input, const struct log_header *header,
                           struct trace *trace)
{
	const size_t size = sizeof(struct basic_record);
	struct basic_reader reader = { trace, header->version >= FIRST_VERSION_WITH_PID
		                                      ? UINT64_MAX
		                                      : UINT32_MAX };
	for (;;) {
		TRY(input_fill(input, size));
		if (input->available < size)
			break;
		size_t taken = header->big_endian
		                       ? 0
		                       : take_usual(&reader, input->data, input->available / size);
		if (!taken)
			TRY(take_any(&reader, load(input->data, header->big_endian),
			             input->offset));
		input_consume(input, (taken ?: 1) * size);
	}
	trace->torn_bytes += input->available;
	return flush(&reader);
}
