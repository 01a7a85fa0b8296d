// Profiling mode: a block for each thread, which lists call paths with a count and a time.
#include "indexer/xray/decode/trace.h"

#include "db/base/limits.h"
#include "db/io/cursor.h"

#include <inttypes.h>

#define PROFILE_MAGIC UINT64_C(0x7872617970726f66)

enum { PROFILE_VERSION = 0x20180424, HEADER_SIZE = 32, BLOCK_HEADER_SIZE = 16 };

struct profile_reader {
	struct input *input;
	struct trace *trace;
	bool big_endian;
	uint32_t pid;
	vec_u32 path;
	bool cut; // the input ended inside something
};

bool is_xray_profile(const uint8_t *head, size_t size)
{
	struct cursor cursor = cursor_over(head, size);
	uint64_t magic = cursor_u64(&cursor);
	return magic == PROFILE_MAGIC || magic == __builtin_bswap64(PROFILE_MAGIC);
}

// Consumes `size` bytes and gives a cursor over them. It is empty if the input ends first.
static struct error *take(struct profile_reader *reader, size_t size, struct cursor *cursor)
{
	TRY(input_fill(reader->input, size));
	reader->cut |= reader->input->available < size;
	*cursor = cursor_over(reader->input->data, reader->cut ? 0 : size);
	cursor->big_endian = reader->big_endian;
	input_consume(reader->input, cursor->size);
	return NULL;
}

static struct error *damaged(uint64_t offset, const char *what)
{
	return error_hint(error_new(ERR_INPUT, "offset 0x%" PRIx64 ": %s", offset, what),
	                  "the profile is damaged; copy it again, or record again");
}

// Ids from the leaf to the root, a 0, the count and the time.
static struct error *read_path(struct profile_reader *reader, uint32_t thread, uint64_t block_end)
{
	uint64_t offset = reader->input->offset;
	vec_u32 *path = &reader->path;
	struct cursor cursor;
	for (path->count = 0;;) {
		TRY(take(reader, 4, &cursor));
		uint32_t id = cursor_u32(&cursor);
		if (!id)
			break;
		if (path->count == LIMIT_STACK_DEPTH)
			return damaged(offset, "a call path has no end");
		VEC_PUSH(path, id);
	}
	TRY(take(reader, 16, &cursor));
	if (reader->cut)
		return NULL;
	if (!path->count || reader->input->offset > block_end)
		return damaged(offset, "a call path is empty, or runs past its block");
	for (size_t low = 0, high = path->count - 1; low < high; low++, high--) {
		uint32_t id = path->items[low];
		path->items[low] = path->items[high];
		path->items[high] = id;
	}
	uint64_t count = cursor_u64(&cursor);
	return trace_fold_add_path(&reader->trace->fold, thread, path, count, cursor_u64(&cursor));
}

static struct error *read_block(struct profile_reader *reader)
{
	uint64_t offset = reader->input->offset;
	struct cursor cursor;
	TRY(take(reader, BLOCK_HEADER_SIZE, &cursor));
	uint64_t end = offset + cursor_u32(&cursor);
	cursor_skip(&cursor, 4); // the block's number
	uint32_t tid = (uint32_t)cursor_u64(&cursor);
	if (!reader->cut && end < reader->input->offset)
		return damaged(offset, "a block is shorter than its header");
	while (!reader->cut && reader->input->offset < end)
		TRY(read_path(reader, trace_fold_thread(&reader->trace->fold, reader->pid, tid),
		              end));
	return NULL;
}

static struct error *read_profile(struct profile_reader *reader)
{
	struct cursor cursor;
	TRY(take(reader, HEADER_SIZE, &cursor));
	if (reader->cut)
		return damaged(0, "the header of an XRay profile is cut short");
	reader->big_endian = cursor.big_endian = cursor_u64(&cursor) != PROFILE_MAGIC;
	uint64_t version = cursor_u64(&cursor);
	if (version != PROFILE_VERSION)
		return error_hint(error_new(ERR_INPUT,
		                            "offset 0x8: unknown XRay profile version 0x%" PRIx64,
		                            version),
		                  "sledmap reads version 0x%x; record in basic or FDR mode instead",
		                  PROFILE_VERSION);
	cursor_skip(&cursor, 8); // the wall-clock time
	reader->pid = (uint32_t)cursor_u64(&cursor);

	while (!reader->cut) {
		TRY(input_fill(reader->input, 1));
		if (!reader->input->available)
			return NULL;
		TRY(read_block(reader));
	}
	reader->trace->torn_bytes = reader->input->available ?: 1;
	return NULL;
}

struct error *xray_profile_decode(struct input *input, struct trace *trace)
{
	trace->kind = RUN_PROFILING;
	trace->mode = MODE_PROFILING;
	trace->version = PROFILE_VERSION;
	struct profile_reader reader = { input, trace };
	struct error *err = read_profile(&reader);
	vec_free(&reader.path);
	return err;
}
