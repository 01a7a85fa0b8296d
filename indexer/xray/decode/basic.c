// Basic logs: 32-byte records, in stretches of one thread each. They are decoded, studied and
// folded in a pipeline, since each of the three must take them in order.
#include "indexer/xray/decode/log.h"

#include "db/io/pipeline.h"
#include "db/system/workers.h"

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

// Decoded records of one thread.
struct record_batch {
	uint64_t thread;
	uint32_t count;
	struct trace_record *records;
};

// Half of a second-level cache: smaller ones would move the fold between cores more often.
enum { BLOCK_RECORDS = 32 << 10, BLOCK_BATCHES = 1024 };

struct record_block {
	size_t batch_count;
	struct record_batch batches[BLOCK_BATCHES];
	struct trace_record records[BLOCK_RECORDS];
};

struct basic_reader {
	struct input *input;
	struct trace *trace;
	const struct log_header *header;
	uint64_t thread_mask;   // the pid is garbage in old logs
	uint64_t thread;        // of the latest decoded record
	struct map thread_rows; // of the studied records, which the fold may not have met yet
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

// Takes whole groups of little-endian function records of the batch's thread while there are any,
// and returns how many records. A group is copied first and checked as one, in vector registers.
static size_t take_usual(const struct basic_reader *reader, struct record_batch *batch,
                         const uint8_t *bytes, size_t count)
{
	struct trace_record *out = batch->records + batch->count;
	const word_pair thread = { reader->thread, 0 };
	const word_pair head_bits = { UNUSUAL_BITS, 0 }, tail_bits = { reader->thread_mask, 0 };
	size_t taken = 0;
	count = LESSER(count, RECORD_BATCH - batch->count);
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
	batch->count += (uint32_t)taken;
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

// The next record, unless it is of another thread than the batch.
static struct error *take_any(struct basic_reader *reader, struct record_batch *batch, bool *taken)
{
	struct basic_record record = load(reader->input->data, reader->header->big_endian);
	uint64_t offset = reader->input->offset;
	*taken = true;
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
	*taken = thread == reader->thread || !batch->count;
	if (!*taken)
		return NULL;
	reader->thread = thread;
	batch->records[batch->count++] =
	        record_new(is_function ? record.kind : RECORD_ARGUMENT, record.id, record.cpu,
	                   record.words[!is_function]);
	return NULL;
}

static struct error *fill_batch(struct basic_reader *reader, struct record_batch *batch)
{
	const size_t size = sizeof(struct basic_record);
	struct input *input = reader->input;
	for (bool more = true; more && batch->count < RECORD_BATCH;) {
		TRY(input_fill(input, size));
		if (input->available < size)
			break;
		size_t taken = reader->header->big_endian ? 0
		                                          : take_usual(reader, batch, input->data,
		                                                       input->available / size);
		if (!taken) {
			TRY(take_any(reader, batch, &more));
			taken = more;
		}
		input_consume(input, taken * size);
	}
	return NULL;
}

static struct error *decode_block(void *context, void *memory, bool *ended)
{
	struct basic_reader *reader = context;
	struct record_block *block = memory;
	size_t used = 0;
	for (block->batch_count = 0;
	     block->batch_count < BLOCK_BATCHES && used + RECORD_BATCH <= BLOCK_RECORDS;
	     block->batch_count++) {
		struct record_batch *batch = &block->batches[block->batch_count];
		*batch = (struct record_batch){ .records = block->records + used };
		TRY(fill_batch(reader, batch));
		if (!batch->count)
			break;
		batch->thread = reader->thread;
		used += batch->count;
	}
	*ended = !block->batch_count;
	return NULL;
}

static struct error *study_block(void *context, void *memory, bool *ended)
{
	(void)ended;
	struct basic_reader *reader = context;
	struct record_block *block = memory;
	for (size_t i = 0; i < block->batch_count; i++) {
		struct record_batch *batch = &block->batches[i];
		uint32_t row = map_intern(&reader->thread_rows, batch->thread,
		                          (uint32_t)reader->thread_rows.count);
		batch->count = (uint32_t)basic_runtime_study(&reader->trace->runtime,
		                                             reader->header->ticks_per_second, row,
		                                             batch->records, batch->count);
	}
	return NULL;
}

static struct error *fold_block(void *context, void *memory, bool *ended)
{
	(void)ended;
	struct trace_fold *fold = &((struct basic_reader *)context)->trace->fold;
	const struct record_block *block = memory;
	for (size_t i = 0; i < block->batch_count; i++) {
		const struct record_batch *batch = &block->batches[i];
		uint32_t thread = trace_fold_thread(fold, (uint32_t)(batch->thread >> 32),
		                                    (uint32_t)batch->thread);
		TRY(trace_fold_add(fold, thread, batch->records, batch->count));
	}
	return NULL;
}

struct error *basic_decode(struct input *input, const struct log_header *header,
                           struct trace *trace)
{
	static pipeline_stage *const stages[] = { decode_block, study_block, fold_block };
	struct basic_reader reader = { input, trace, header,
		                       header->version >= FIRST_VERSION_WITH_PID ? UINT64_MAX
		                                                                 : UINT32_MAX };
	if (workers_limit() <= COUNT_OF(stages))
		input_forgo_thread(input);
	struct error *err =
	        pipeline_run(stages, COUNT_OF(stages), sizeof(struct record_block), &reader);
	trace->torn_bytes += input->available;
	map_free(&reader.thread_rows);
	return err;
}
