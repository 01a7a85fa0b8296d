#include "indexer/xray/decode/fdr_buffers.h"

#include "indexer/xray/decode/fdr_records.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

enum {
	// A buffer opens with its thread, wall time, process and CPU.
	OPENING_SIZE = 4 * METADATA_SIZE,
	MOST_PENDING = 2 << 20,
	COMPARED_AT_ONCE = 8 << 10,
};

static struct error *cannot_copy(const char *directory)
{
	return error_hint(error_errno(ERR_SYSTEM, "cannot keep a temporary copy in %s", directory),
	                  "FDR buffers must be read twice: set TMPDIR to a folder with room, or\n"
	                  "ingest an uncompressed file");
}

static struct error *write_pending(struct fdr_buffers *buffers)
{
	const char *directory = getenv("TMPDIR");
	directory = directory && *directory ? directory : "/tmp";
	if (buffers->descriptor < 0) {
		SCOPED(free_string) char *path = xformat("%s/sledmap.XXXXXX", directory);
		buffers->descriptor = mkostemp(path, O_CLOEXEC);
		if (buffers->descriptor < 0)
			return cannot_copy(directory);
		unlink(path);
	}
	for (size_t done = 0; done < buffers->pending.count;) {
		ssize_t count = write(buffers->descriptor, buffers->pending.items + done,
		                      buffers->pending.count - done);
		if (count < 0 && errno != EINTR)
			return cannot_copy(directory);
		done += (size_t)GREATER(count, 0);
	}
	buffers->pending.count = 0;
	return NULL;
}

// Passes over `count` bytes, or to the end.
static struct error *pass(struct input *input, uint64_t count, struct fdr_buffers *buffers)
{
	if (!buffers->is_copy)
		return input_skip(input, count);
	while (count) {
		TRY(input_fill(input, 1));
		size_t size = LESSER(count, input->available);
		if (!size)
			break;
		VEC_APPEND(&buffers->pending, input->data, size);
		input_consume(input, size);
		count -= size;
		if (buffers->pending.count >= MOST_PENDING)
			TRY(write_pending(buffers));
	}
	return NULL;
}

struct error *fdr_buffers_read(const struct fdr_buffers *buffers, uint64_t offset, size_t size,
                               uint8_t *bytes)
{
	if (buffers->is_copy)
		offset -= LOG_HEADER_SIZE;
	if (buffers->descriptor < 0) {
		memcpy(bytes, buffers->pending.items + offset, size);
		return NULL;
	}
	for (size_t done = 0; done < size;) {
		ssize_t count = pread(buffers->descriptor, bytes + done, size - done,
		                      (off_t)(offset + done));
		if (count < 0 && errno != EINTR)
			return error_errno(ERR_INPUT, "cannot read");
		if (!count)
			return error_hint(error_new(ERR_INPUT, "the file shrank while it was read"),
			                  "wait until nothing writes to it, then try again");
		done += (size_t)GREATER(count, 0);
	}
	return NULL;
}

static void read_opening(const uint8_t *bytes, size_t size, bool big_endian,
                         struct fdr_buffer *buffer)
{
	for (size_t at = 0; at + METADATA_SIZE <= size; at += METADATA_SIZE) {
		struct cursor fields = metadata_fields(bytes + at, big_endian);
		unsigned kind = metadata_kind(bytes[at], big_endian);
		if (kind == META_NEW_BUFFER) {
			buffer->tid = cursor_u32(&fields);
		} else if (kind == META_PID) {
			buffer->pid = cursor_u32(&fields);
		} else if (kind != META_WALL_TIME) {
			cursor_skip(&fields, 2);
			buffer->first_ticks = kind == META_NEW_CPU ? cursor_u64(&fields) : 0;
			return;
		}
	}
}

// Version 1 fills each buffer up to the header's size. Later ones put the size before it.
static struct error *find_next(struct input *input, const struct log_header *header,
                               struct fdr_buffers *buffers, uint64_t *size, bool *found)
{
	TRY(input_fill(input, METADATA_SIZE));
	unsigned expected = header->version == 1 ? META_NEW_BUFFER : META_EXTENTS;
	*found = input->available >= METADATA_SIZE &&
	         metadata_kind(input->data[0], header->big_endian) == expected;
	if (!*found && input->offset == LOG_HEADER_SIZE && input->available >= METADATA_SIZE)
		return error_hint(error_new(ERR_INPUT,
		                            "offset 0x%" PRIx64 ": no FDR buffer begins here",
		                            input->offset),
		                  "the log is damaged; copy it again, or record again");
	if (!*found || header->version == 1) {
		*size = header->buffer_size >= METADATA_SIZE ? header->buffer_size : UINT64_MAX;
		return NULL;
	}
	struct cursor fields = metadata_fields(input->data, header->big_endian);
	*size = cursor_u64(&fields);
	return pass(input, METADATA_SIZE, buffers);
}

static struct error *scan(struct input *input, const struct log_header *header, struct trace *trace,
                          struct fdr_buffers *buffers)
{
	for (;;) {
		uint64_t size;
		bool found;
		TRY(find_next(input, header, buffers, &size, &found));
		if (!found)
			break;
		struct fdr_buffer buffer = { .offset = input->offset };
		TRY(input_fill(input, OPENING_SIZE));
		read_opening(input->data,
		             LESSER(LESSER(size, input->available), (size_t)OPENING_SIZE),
		             header->big_endian, &buffer);
		TRY(pass(input, size, buffers));
		buffer.size = input->offset - buffer.offset;
		// Writers of version 1 did not always fill the last buffer up.
		if (header->version > 1)
			trace->torn_bytes += size - buffer.size;
		if (buffer.size >= OPENING_SIZE - METADATA_SIZE)
			VEC_PUSH(&buffers->buffers, buffer);
	}
	uint64_t end = input->offset;
	TRY(input_skip(input, UINT64_MAX));
	trace->torn_bytes += input->offset - end;
	return buffers->is_copy && buffers->descriptor >= 0 ? write_pending(buffers) : NULL;
}

static int compare_threads(const struct fdr_buffer *one, const struct fdr_buffer *other)
{
	return COMPARE(one->pid, other->pid) ?: COMPARE(one->tid, other->tid);
}

static int compare_places(const void *left, const void *right)
{
	return COMPARE(((const struct fdr_buffer *)left)->offset,
	               ((const struct fdr_buffer *)right)->offset);
}

static int compare_times(const void *left, const void *right)
{
	const struct fdr_buffer *one = left, *other = right;
	return compare_threads(one, other)
	               ?: COMPARE(one->first_ticks, other->first_ticks) ?: compare_places(one, other);
}

static struct error *are_equal(const struct fdr_buffers *buffers, const struct fdr_buffer *one,
                               const struct fdr_buffer *other, bool *equal)
{
	*equal = !compare_threads(one, other) && one->first_ticks == other->first_ticks &&
	         one->size == other->size;
	for (uint64_t at = 0; *equal && at < one->size; at += COMPARED_AT_ONCE) {
		uint8_t bytes[2][COMPARED_AT_ONCE];
		size_t size = LESSER(one->size - at, (uint64_t)COMPARED_AT_ONCE);
		TRY(fdr_buffers_read(buffers, one->offset + at, size, bytes[0]));
		TRY(fdr_buffers_read(buffers, other->offset + at, size, bytes[1]));
		*equal = !memcmp(bytes[0], bytes[1], size);
	}
	return NULL;
}

// The buffers are sorted by thread and time.
static struct error *drop_repeats(struct fdr_buffers *buffers, struct trace *trace)
{
	size_t kept = 0;
	VEC_EACH (buffer, &buffers->buffers) {
		bool repeated = false;
		if (kept)
			TRY(are_equal(buffers, &buffers->buffers.items[kept - 1], buffer,
			              &repeated));
		trace->repeated_buffers += repeated;
		if (!repeated)
			buffers->buffers.items[kept++] = *buffer;
	}
	buffers->buffers.count = kept;
	return NULL;
}

static int compare_turns(const void *left, const void *right)
{
	const struct fdr_buffer *one = left, *other = right;
	return COMPARE(one->turn, other->turn);
}

// Each thread keeps its places in the file, and its buffers take those places in time order. So
// a log that is in order is read as it lies.
static void take_turns(struct fdr_buffers *buffers, struct trace *trace)
{
	struct fdr_buffer *all = buffers->buffers.items;
	SCOPED(vec_free) vec_u64 places = { 0 };
	for (size_t first = 0, end; first < buffers->buffers.count; first = end) {
		places.count = 0;
		for (end = first;
		     end < buffers->buffers.count && !compare_threads(&all[first], &all[end]);
		     end++)
			VEC_PUSH(&places, all[end].offset);
		VEC_SORT(&places, compare_u64);
		for (size_t i = first; i < end; i++) {
			all[i].turn = places.items[i - first];
			trace->reordered_buffers += all[i].turn != all[i].offset;
		}
	}
	VEC_SORT(&buffers->buffers, compare_turns);
}

struct error *fdr_buffers_find(struct input *input, const struct log_header *header,
                               struct trace *trace, struct fdr_buffers *buffers)
{
	buffers->descriptor = input_seekable_descriptor(input);
	buffers->is_copy = buffers->descriptor < 0;
	TRY(scan(input, header, trace, buffers));
	VEC_SORT(&buffers->buffers, compare_times);
	TRY(drop_repeats(buffers, trace));
	take_turns(buffers, trace);
	return NULL;
}

void fdr_buffers_free(struct fdr_buffers *buffers)
{
	if (buffers->is_copy)
		close_descriptor(&buffers->descriptor);
	vec_free(&buffers->buffers);
	vec_free(&buffers->pending);
}
