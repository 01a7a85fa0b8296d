// A random call history, and writers that put it into each of XRay's formats.
#pragma once

#include "db/base/hash.h"
#include "db/base/text.h"
#include "db/base/vec.h"
#include "indexer/xray/fold/trace_record.h"

#include <inttypes.h>

enum { FUNCTIONS = 12, THREADS = 3, DEEPEST = 6, PID = 700, FIRST_TID = 700 };

struct step {
	uint64_t ticks;
	uint32_t id, thread;
	unsigned kind; // enum record_kind; an entry with an argument logs its own time as that
};

struct history {
	uint64_t seed, ticks_per_second;
	VEC(struct step) steps; // in file order
};

static inline uint64_t draw(struct history *history, uint64_t bound)
{
	return hash_u64(++history->seed) % bound;
}

// Threads take turns in stretches. Each ends with its stack empty. With `throws`, some exits skip
// frames, as after an exception.
static inline void history_generate(struct history *history, size_t length, bool throws)
{
	uint32_t stacks[THREADS][DEEPEST], thread = 0;
	size_t depths[THREADS] = { 0 };
	uint64_t clocks[THREADS] = { 1ULL << 40, 1ULL << 40, 1ULL << 40 };
	for (size_t open = 0; history->steps.count < length || open;) {
		bool ending = history->steps.count >= length;
		if (!draw(history, 40) || (ending && !depths[thread]))
			thread = (uint32_t)draw(history, THREADS);
		uint32_t *stack = stacks[thread];
		size_t *depth = &depths[thread];
		if (ending && !*depth)
			continue;
		// Now and then a gap that does not fit a delta of FDR's.
		clocks[thread] += 1 + draw(history, draw(history, 5000) ? 1U << draw(history, 16)
		                                                        : 1ULL << 33);
		struct step step = { clocks[thread], .thread = thread };
		open -= *depth;
		if (!ending && *depth < DEEPEST && (!*depth || draw(history, 2))) {
			// Each depth has two functions of its own, but the last two depths share
			// theirs.
			step.id = stack[*depth] =
			        (uint32_t)(1 + 2 * LESSER(*depth, DEEPEST - 2U) + draw(history, 2));
			step.kind = draw(history, 50) ? RECORD_ENTRY : RECORD_ENTRY_WITH_ARGUMENT;
			++*depth;
		} else {
			if (throws && *depth > 2 && !draw(history, 20))
				*depth = 1 + draw(history, 2);
			step.id = stack[--*depth];
			step.kind = *depth < DEEPEST - 2 && !draw(history, 10) ? RECORD_TAIL_EXIT
			                                                       : RECORD_EXIT;
		}
		open += *depth;
		VEC_PUSH(&history->steps, step);
	}
}

struct writer {
	struct text bytes;
	bool big_endian;
	unsigned version;
};

static inline void put(struct writer *writer, uint64_t value, size_t width)
{
	for (size_t i = 0; i < width; i++)
		text_add_char(&writer->bytes,
		              (char)(value >> 8 * (writer->big_endian ? width - 1 - i : i)));
}

// Fills what the runtime leaves unset.
static inline void pad_to(struct writer *writer, size_t length)
{
	while (writer->bytes.length < length)
		text_add_char(&writer->bytes, (char)0xa5);
}

enum { FDR_BUFFER_SIZE = 1024 };

static inline void write_header(struct writer *writer, const struct history *history, unsigned type)
{
	put(writer, writer->version, 2);
	put(writer, type, 2);
	pad_to(writer, 8);
	put(writer, history->ticks_per_second, 8);
	put(writer, FDR_BUFFER_SIZE, 8);
	pad_to(writer, 32);
}

static inline void write_basic(struct writer *writer, struct history *history)
{
	write_header(writer, history, 0);
	VEC_EACH (step, &history->steps) {
		for (unsigned type = 0; type <= (step->kind == RECORD_ENTRY_WITH_ARGUMENT);
		     type++) {
			size_t end = writer->bytes.length + 32;
			put(writer, type, 2);
			put(writer, 1, 1);
			put(writer, step->kind, 1);
			put(writer, step->id, 4);
			put(writer, step->ticks, type ? 0 : 8);
			put(writer, FIRST_TID + step->thread, 4);
			put(writer, writer->version < 3 ? draw(history, 1000) : PID, 4);
			put(writer, step->ticks, type ? 8 : 0);
			pad_to(writer, end);
		}
	}
}

static inline void put_metadata(struct writer *writer, unsigned kind, uint64_t first, size_t width,
                                uint64_t second)
{
	size_t end = writer->bytes.length + 16;
	put(writer, writer->big_endian ? 0x80 | kind : kind << 1 | 1, 1);
	put(writer, first, width);
	put(writer, second, width == 2 ? 8 : 0);
	pad_to(writer, end);
}

// Writes the thread's steps from `*next` until the buffer is full.
static inline void write_fdr_buffer(struct writer *writer, const struct history *history,
                                    uint32_t thread, size_t *next)
{
	struct writer body = { { 0 }, writer->big_endian, writer->version };
	put_metadata(&body, 0, FIRST_TID + thread, 4, 0);
	put_metadata(&body, 4, 0, 8, 0);
	if (writer->version >= 3)
		put_metadata(&body, 9, PID, 4, 0);
	for (uint64_t ticks = 0;
	     *next < history->steps.count && body.bytes.length + 64 < FDR_BUFFER_SIZE; ++*next) {
		const struct step *step = &history->steps.items[*next];
		if (step->thread != thread)
			continue;
		bool sets_time = !ticks || step->ticks - ticks > INT32_MAX || step->ticks % 31 == 0;
		if (sets_time && (!ticks || step->ticks % 2))
			put_metadata(&body, 2, step->ticks % 4, 2, step->ticks);
		else if (sets_time)
			put_metadata(&body, 3, step->ticks, 8, 0);
		put(&body,
		    body.big_endian ? step->kind << 28 | step->id : step->id << 4 | step->kind << 1,
		    4);
		put(&body, sets_time ? 0 : step->ticks - ticks, 4);
		if (step->kind == RECORD_ENTRY_WITH_ARGUMENT)
			put_metadata(&body, 6, step->ticks, 8, 0);
		ticks = step->ticks;
	}
	if (writer->version == 1) {
		put_metadata(&body, 1, 0, 0, 0);
		pad_to(&body, FDR_BUFFER_SIZE);
	} else {
		put_metadata(writer, 7, body.bytes.length, 8, 0);
	}
	text_add_bytes(&writer->bytes, body.bytes.data, body.bytes.length);
	text_free(&body.bytes);
}

// The buffers are shuffled, and some come twice.
static inline void write_fdr(struct writer *writer, struct history *history)
{
	write_header(writer, history, 1);
	SCOPED(vec_free) VEC(struct text) buffers = { 0 };
	for (uint32_t thread = 0; thread < THREADS; thread++) {
		for (size_t next = 0; next < history->steps.count;) {
			struct writer buffer = { { 0 }, writer->big_endian, writer->version };
			write_fdr_buffer(&buffer, history, thread, &next);
			VEC_PUSH(&buffers, buffer.bytes);
		}
	}
	for (; buffers.count; buffers.count--) {
		struct text *buffer = &buffers.items[draw(history, buffers.count)];
		for (uint64_t copies = draw(history, 10) ? 1 : 2; copies; copies--)
			text_add_bytes(&writer->bytes, buffer->data, buffer->length);
		text_free(buffer);
		*buffer = VEC_LAST(&buffers);
	}
}

static inline void write_yaml(struct writer *writer, struct history *history)
{
	static const char *const kinds[] = { "enter", "exit", "tail-exit", "enter-arg" };
	text_format(&writer->bytes,
	            "header: { version: %u, type: 0, cycle-frequency: %" PRIu64 " }\nrecords:\n",
	            writer->version, history->ticks_per_second);
	VEC_EACH (step, &history->steps) {
		text_format(&writer->bytes,
		            "- { func-id: %u, thread: %u, kind: function-%s, tsc: %" PRIu64,
		            step->id, FIRST_TID + step->thread, kinds[step->kind], step->ticks);
		if (step->kind == RECORD_ENTRY_WITH_ARGUMENT)
			text_format(&writer->bytes, ", args: [ %" PRIu64 " ]", step->ticks);
		text_add(&writer->bytes, " }\n");
	}
}

// A block for each call, callers first, since the format lets paths and threads repeat.
static inline void write_profile(struct writer *writer, struct history *history)
{
	put(writer, 0x7872617970726f66, 8);
	put(writer, 0x20180424, 8);
	put(writer, 0, 8);
	put(writer, PID, 8);
	uint32_t stacks[THREADS][DEEPEST];
	size_t depths[THREADS] = { 0 };
	VEC_EACH (step, &history->steps) {
		size_t *depth = &depths[step->thread];
		if (step->kind == RECORD_EXIT || step->kind == RECORD_TAIL_EXIT) {
			--*depth;
			continue;
		}
		stacks[step->thread][(*depth)++] = step->id;
		const struct step *end = step;
		for (int open = 1; open;)
			if ((++end)->thread == step->thread)
				open += end->kind == RECORD_EXIT || end->kind == RECORD_TAIL_EXIT
				                ? -1
				                : 1;
		put(writer, 16 + 4 * (*depth + 1) + 16, 4);
		put(writer, 0, 4);
		put(writer, FIRST_TID + step->thread, 8);
		for (size_t level = *depth; level--;)
			put(writer, stacks[step->thread][level], 4);
		put(writer, 0, 4);
		put(writer, 1, 8);
		put(writer, end->ticks - step->ticks, 8);
	}
}
