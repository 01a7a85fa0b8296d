#include "db/io/input.h"

#include "db/base/hash.h"
#include "db/base/memory.h"
#include "db/io/decompressor.h"
#include "db/io/hash_wide.h"
#include "db/io/read_ahead.h"
#include "db/system/workers.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

// Small enough that a block is still in the cache when it is hashed and then decoded.
enum { BLOCK_SIZE = 128 << 10 };

// From here on a file is read, decompressed and hashed by a second thread.
enum { READ_AHEAD_OFFSET = 1 << 20 };

struct input_source {
	int descriptor; // -1 when reading `memory`
	const uint8_t *memory;
	bool is_file;
	uint64_t raw_size; // of the memory, or of the file when it was opened
	uint64_t raw_offset;

	struct decompressor *decompressor; // NULL for plain content
	uint8_t *packed_buffer;
	struct cursor packed;
	bool cut_short;

	uint8_t *buffer;
	size_t capacity;
	XXH3_state_t *hash;

	struct read_ahead *ahead; // while it runs, all above but `buffer` is its thread's
	bool tried_ahead;
};

// Reads the bytes as they are stored. `*count` is 0 only at the end.
static struct error *read_raw(struct input_source *source, uint8_t *bytes, size_t room,
                              size_t *count)
{
	if (source->descriptor < 0) {
		*count = LESSER(room, source->raw_size - source->raw_offset);
		if (*count)
			memcpy(bytes, source->memory + source->raw_offset, *count);
		source->raw_offset += *count;
		return NULL;
	}
	ssize_t result;
	do
		result = read(source->descriptor, bytes, room);
	while (result < 0 && errno == EINTR);
	if (result < 0)
		return error_errno(ERR_INPUT, "cannot read");
	*count = (size_t)result;
	source->raw_offset += *count;
	if (!result && source->is_file && source->raw_offset < source->raw_size)
		return error_hint(error_new(ERR_INPUT, "the file shrank while it was read"),
		                  "wait until nothing writes to it, then try again");
	return NULL;
}

static struct error *read_decompressed(struct input_source *source, uint8_t *bytes, size_t room,
                                       size_t *count)
{
	for (;;) {
		TRY(decompressor_run(source->decompressor, &source->packed, bytes, room, count));
		if (*count)
			return NULL;
		if (cursor_left(&source->packed))
			continue;
		size_t packed_size = 0;
		TRY(read_raw(source, source->packed_buffer, BLOCK_SIZE, &packed_size));
		source->packed = cursor_over(source->packed_buffer, packed_size);
		if (!packed_size) {
			source->cut_short = !decompressor_at_end(source->decompressor);
			return NULL;
		}
	}
}

static struct error *read_content(void *context, uint8_t *bytes, size_t room, size_t *count)
{
	struct input_source *source = context;
	room = LESSER(room, (size_t)BLOCK_SIZE);
	TRY((source->decompressor ? read_decompressed : read_raw)(source, bytes, room, count));
	if (hash_wide_is_usable())
		hash_update_wide(source->hash, bytes, *count);
	else
		XXH3_128bits_update(source->hash, bytes, *count);
	return NULL;
}

// Moves the bytes at hand near the front of the buffer, and gives aligned room for `extra` behind
// them.
static uint8_t *make_room(struct input *input, size_t extra)
{
	struct input_source *source = input->source;
	uint8_t *old = NULL;
	if (source->capacity < input->available + extra + READ_ALIGNMENT) {
		old = source->buffer;
		source->capacity = 2 * GREATER(input->available, extra) + READ_ALIGNMENT;
		source->buffer = xmalloc(source->capacity);
	}
	uint8_t *front =
	        source->buffer + -((uintptr_t)source->buffer + input->available) % READ_ALIGNMENT;
	if (input->data != front)
		memmove(front, input->data, input->available);
	free(old);
	input->data = front;
	return front + input->available;
}

static struct error *take_block(struct input *input, size_t *count)
{
	uint8_t *block;
	TRY(read_ahead_next(input->source->ahead, &block, count));
	if (*count && input->available <= READ_AHEAD_HEADROOM)
		input->data = memcpy(block - input->available, input->data, input->available);
	else if (*count)
		memcpy(make_room(input, *count), block, *count);
	return NULL;
}

struct error *input_fill(struct input *input, size_t wanted)
{
	struct input_source *source = input->source;
	while (input->available < wanted && !input->ended) {
		if (!source->tried_ahead && source->is_file && input->offset >= READ_AHEAD_OFFSET) {
			source->tried_ahead = true;
			if (workers_limit() > 1)
				source->ahead = read_ahead_start(read_content, source);
		}
		size_t count = 0;
		TRY(source->ahead ? take_block(input, &count)
		                  : read_content(source, make_room(input, BLOCK_SIZE), BLOCK_SIZE,
		                                 &count));
		input->available += count;
		input->ended = !count;
		input->cut_short = input->ended && source->cut_short;
	}
	return NULL;
}

// Looks at the first bytes, and if they are compressed hands them to a decompressor instead.
static struct error *start(struct input *input)
{
	struct input_source *source = input->source;
	XXH3_128bits_reset(source->hash);
	size_t size = 0, count = 1;
	while (count && size < COMPRESSION_MAGIC_SIZE) {
		TRY(read_raw(source, source->buffer + size, BLOCK_SIZE - size, &count));
		size += count;
	}
	input->data = source->buffer;
	source->decompressor = decompressor_for(source->buffer, size);
	if (source->decompressor) {
		source->packed_buffer = memcpy(xmalloc(BLOCK_SIZE), source->buffer, size);
		source->packed = cursor_over(source->packed_buffer, size);
	} else {
		XXH3_128bits_update(source->hash, source->buffer, size);
		input->available = size;
		input->ended = !count;
	}
	return NULL;
}

static struct input_source *source_new(int descriptor)
{
	struct input_source *source = xcalloc(1, sizeof *source);
	source->descriptor = descriptor;
	source->capacity = 2 * (size_t)BLOCK_SIZE;
	source->buffer = xmalloc(source->capacity);
	source->hash = XXH3_createState();
	if (!source->hash)
		out_of_memory();
	return source;
}

struct error *input_open(const char *path, struct input *input)
{
	*input = (struct input){ 0 };
	int descriptor = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC)
	                                   : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	if (descriptor < 0)
		return error_errno(ERR_INPUT, "cannot open");
	input->source = source_new(descriptor);
	struct stat status;
	if (!fstat(descriptor, &status) && S_ISREG(status.st_mode) &&
	    lseek(descriptor, 0, SEEK_CUR) == 0) {
		input->source->is_file = true;
		input->source->raw_size = (uint64_t)status.st_size;
	}
	struct error *err = start(input);
	if (err)
		input_close(input);
	return err;
}

struct error *input_open_memory(const void *bytes, size_t size, struct input *input)
{
	*input = (struct input){ .source = source_new(-1) };
	input->source->memory = bytes;
	input->source->raw_size = size;
	return start(input);
}

static void stop_reading(struct input_source *source)
{
	read_ahead_stop(source->ahead);
	source->ahead = NULL;
	source->tried_ahead = source->cut_short = false;
	decompressor_free(source->decompressor);
	free(source->packed_buffer);
	source->decompressor = NULL;
	source->packed_buffer = NULL;
}

bool input_can_rewind(const struct input *input)
{
	return input->source->is_file || input->source->descriptor < 0;
}

struct error *input_rewind(struct input *input)
{
	struct input_source *source = input->source;
	stop_reading(source);
	if (source->descriptor >= 0 && lseek(source->descriptor, 0, SEEK_SET) < 0)
		return error_errno(ERR_INPUT, "cannot read it again");
	source->raw_offset = 0;
	*input = (struct input){ .source = source };
	return start(input);
}

void input_close(struct input *input)
{
	struct input_source *source = input->source;
	if (source) {
		stop_reading(source);
		close_descriptor(&source->descriptor);
		XXH3_freeState(source->hash);
		free(source->buffer);
		free(source);
	}
	*input = (struct input){ 0 };
}

void input_forgo_thread(struct input *input)
{
	input->source->tried_ahead |= !input->source->decompressor;
}

struct error *input_skip(struct input *input, uint64_t count)
{
	while (count) {
		TRY(input_fill(input, 1));
		if (!input->available)
			break;
		size_t passed = LESSER(count, input->available);
		input_consume(input, passed);
		count -= passed;
	}
	return NULL;
}

struct error *input_line(struct input *input, size_t limit, const char **line, size_t *length)
{
	const uint8_t *end;
	size_t searched = 0;
	while (!(end = memchr(input->data + searched, '\n', input->available - searched)) &&
	       !input->ended && input->available - LESSER(input->available, 1U) <= limit) {
		searched = input->available;
		TRY(input_fill(input, searched + 1));
	}
	size_t size = end ? (size_t)(end - input->data) : input->available;
	*line = input->available ? (const char *)input->data : NULL;
	*length = size - (size && input->data[size - 1] == '\r');
	if (*length > limit)
		return error_new(ERR_INPUT, "a line is longer than the limit of %zu bytes", limit);
	input_consume(input, size + (end != NULL));
	return NULL;
}

int input_seekable_descriptor(const struct input *input)
{
	const struct input_source *source = input->source;
	return source->is_file && !source->decompressor ? source->descriptor : -1;
}

struct error *input_finish(struct input *input, uint8_t digest[16])
{
	TRY(input_skip(input, UINT64_MAX));
	XXH128_canonical_t canonical;
	XXH128_canonicalFromHash(&canonical, XXH3_128bits_digest(input->source->hash));
	memcpy(digest, canonical.digest, sizeof canonical.digest);
	return NULL;
}
