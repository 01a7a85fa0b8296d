// Basic logs: 32-byte records, in stretches of one thread each. Reading and decoding them costs as
// much as folding them, so a long log does the two on separate threads.
#include "indexer/xray/decode/log.h"

#include "db/base/workers.h"
#include "db/io/read_ahead.h"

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

// From here on a log is decoded by a second thread.
enum { DECODE_AHEAD_OFFSET = 1 << 20 };

// Decoded records of one thread. Batches lie end to end.
struct record_batch {
	uint64_t thread;
	uint32_t count;
	uint32_t size; // in bytes, up to the next batch
	struct trace_record records[];
};

enum {
	FULL_BATCH_BYTES = sizeof(struct record_batch) + RECORD_BATCH * sizeof(struct trace_record)
};

// It touches nothing of the fold.
struct basic_reader {
	struct input *input;
	struct basic_runtime *runtime;
	const struct log_header *header;
	uint64_t thread_mask; // the pid is garbage in old logs
	uint64_t torn_bytes;
	struct map thread_rows;
	uint64_t thread; // of the latest record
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
		reader->torn_bytes += sizeof record;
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

// A byte_producer of one batch. Where a full one would not fit, an empty one takes up the room.
static struct error *decode_batch(void *context, uint8_t *bytes, size_t room, size_t *size)
{
	struct basic_reader *reader = context;
	struct record_batch *batch = (void *)bytes;
	*batch = (struct record_batch){ .size = (uint32_t)room };
	*size = room;
	if (room < FULL_BATCH_BYTES)
		return NULL;
	*size = 0;
	TRY(fill_batch(reader, batch));
	if (!batch->count)
		return NULL;
	batch->thread = reader->thread;
	uint32_t row = map_intern(&reader->thread_rows, batch->thread,
	                          (uint32_t)reader->thread_rows.count);
	batch->count =
	        (uint32_t)basic_runtime_study(reader->runtime, reader->header->ticks_per_second,
	                                      row, batch->records, batch->count);
	*size = sizeof *batch + batch->count * sizeof *batch->records;
	batch->size = (uint32_t)*size;
	return NULL;
}

static struct error *fold_batches(struct trace_fold *fold, const uint8_t *bytes, size_t size)
{
	for (size_t at = 0; at < size;) {
		const struct record_batch *batch = (const void *)(bytes + at);
		at += batch->size;
		if (!batch->count)
			continue;
		uint32_t thread = trace_fold_thread(fold, (uint32_t)(batch->thread >> 32),
		                                    (uint32_t)batch->thread);
		TRY(trace_fold_add(fold, thread, batch->records, batch->count));
	}
	return NULL;
}

static struct error *fold_from(struct read_ahead *ahead, struct trace_fold *fold)
{
	for (size_t size = 1; size;) {
		uint8_t *block = NULL;
		TRY(read_ahead_next(ahead, &block, &size));
		TRY(fold_batches(fold, block, size));
	}
	return NULL;
}

static struct error *fold_log(struct basic_reader *reader, struct trace_fold *fold)
{
	_Alignas(struct record_batch) uint8_t batch[FULL_BATCH_BYTES];
	// A pipe may block, and then the second thread could not be stopped.
	bool may_go_ahead = workers_limit() > 1 && input_can_rewind(reader->input);
	if (workers_limit() == 2)
		input_forgo_thread(reader->input);
	for (size_t size = 1; size;) {
		if (may_go_ahead && reader->input->offset >= DECODE_AHEAD_OFFSET) {
			struct read_ahead *ahead = read_ahead_start(decode_batch, reader);
			may_go_ahead = false;
			if (!ahead)
				continue;
			struct error *err = fold_from(ahead, fold);
			read_ahead_stop(ahead);
			return err;
		}
		TRY(decode_batch(reader, batch, sizeof batch, &size));
		TRY(fold_batches(fold, batch, size));
	}
	return NULL;
}

struct error *basic_decode(struct input *input, const struct log_header *header,
                           struct trace *trace)
{
	struct basic_reader reader = { input, &trace->runtime, header,
		                       header->version >= FIRST_VERSION_WITH_PID ? UINT64_MAX
		                                                                 : UINT32_MAX };
	struct error *err = fold_log(&reader, &trace->fold);
	trace->torn_bytes += reader.torn_bytes + input->available;
	map_free(&reader.thread_rows);
	return err;
}
