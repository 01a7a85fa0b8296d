// The container of perf.data: a file with its header and trailer, a pipe, or the folder of
// `perf record --threads`, and zstd inside each.
#include "db/base/limits.h"
#include "db/system/workers.h"
#include "indexer/perf/decode/records.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

enum { MAGIC_SIZE = 8, PIPE_HEADER_SIZE = 16, FILE_HEADER_SIZE = 104, FEATURE_WORDS = 4 };
enum { SECTION_SIZE = 16, UNPACKED_ROOM = 256 << 10 };

struct section {
	uint64_t offset, size;
};

struct file_header {
	uint64_t attributes_size; // of one entry
	struct section attributes, data;
	uint64_t features[FEATURE_WORDS];
};

// The records of one file.
struct record_source {
	struct input *input;
	ZSTD_DStream *zstd;
	vec_u8 unpacked; // the start of a record, whose rest is in the next compressed one
	bool ended;
};

// One of a folder's files data.0, data.1 and so on, which hold nothing but records.
struct folder_part {
	struct input input;
	struct record_source source;
	uint64_t time; // of the last record read
};

struct data_file {
	struct ingest *ingest;
	struct input *input;
	struct record_source source;
	VEC(struct folder_part) parts;
	struct record_reader records;
	struct file_header header;
	vec_u8 head, trailer; // all that is before and after the data
	uint64_t trailer_offset;
	bool is_pipe, is_torn;
	struct error *data_error;
};

static void record_source_free(struct record_source *source)
{
	vec_free(&source->unpacked);
	ZSTD_freeDStream(source->zstd);
}

static void data_file_free(struct data_file *file)
{
	record_reader_free(&file->records);
	vec_free(&file->head);
	vec_free(&file->trailer);
	record_source_free(&file->source);
	VEC_EACH (part, &file->parts) {
		record_source_free(&part->source);
		input_close(&part->input);
	}
	vec_free(&file->parts);
}

static struct error *damaged(const char *what)
{
	return error_hint(error_new(ERR_INPUT, "%s", what),
	                  "the file is damaged or incomplete: copy or record it again");
}

static uint16_t record_size(const uint8_t *record)
{
	struct perf_event_header header;
	memcpy(&header, record, sizeof header);
	return header.size;
}

static struct error *add_unpacked_records(struct data_file *file, struct record_source *source)
{
	vec_u8 *bytes = &source->unpacked;
	size_t at = 0;
	while (bytes->count - at >= RECORD_HEADER_SIZE) {
		uint16_t size = record_size(bytes->items + at);
		if (size < RECORD_HEADER_SIZE)
			return damaged("a compressed record is shorter than its header");
		if (size > bytes->count - at)
			break;
		TRY(record_reader_add(&file->records, bytes->items + at, size));
		at += size;
	}
	bytes->count -= at;
	memmove(bytes->items, bytes->items + at, bytes->count);
	return NULL;
}

// All compressed records make one stream, whose frame never ends.
static struct error *add_compressed(struct data_file *file, struct record_source *source,
                                    struct cursor body, bool has_size)
{
	uint64_t size = has_size ? cursor_u64(&body) : cursor_left(&body);
	ZSTD_inBuffer packed = { cursor_bytes(&body, size), size, 0 };
	if (body.overrun)
		return damaged("compressed data overruns its record");
	if (!source->zstd && !(source->zstd = ZSTD_createDStream()))
		out_of_memory();
	for (bool filled = true; packed.pos < packed.size || filled;) {
		VEC_RESERVE(&source->unpacked, UNPACKED_ROOM);
		ZSTD_outBuffer room = { source->unpacked.items + source->unpacked.count,
			                UNPACKED_ROOM, 0 };
		if (ZSTD_isError(ZSTD_decompressStream(source->zstd, &room, &packed)))
			return damaged("compressed data cannot be decoded");
		source->unpacked.count += room.pos;
		filled = room.pos == room.size;
		TRY(add_unpacked_records(file, source));
	}
	return NULL;
}

// Consumes one record, which is at hand.
static struct error *add_record(struct data_file *file, struct record_source *source, uint16_t size)
{
	const uint8_t *record = source->input->data;
	struct cursor body = cursor_over(record, size);
	uint32_t type = cursor_u32(&body);
	cursor_skip(&body, sizeof(uint32_t));
	if (type == RECORD_COMPRESSED || type == RECORD_COMPRESSED_SIZED)
		TRY(add_compressed(file, source, body, type == RECORD_COMPRESSED_SIZED));
	else
		TRY(record_reader_add(&file->records, record, size));
	// These two are followed by a payload that their size leaves out.
	uint64_t payload = type == RECORD_TRACING_DATA ? cursor_u32(&body)
	                   : type == RECORD_AUXTRACE   ? cursor_u64(&body)
	                                               : 0;
	input_consume(source->input, size);
	return payload ? input_skip(source->input, payload) : NULL;
}

// Reads one record, or sets `ended`.
static struct error *read_record(struct data_file *file, struct record_source *source)
{
	struct input *input = source->input;
	if (input->available < UINT16_MAX)
		TRY(input_fill(input, UINT16_MAX));
	uint16_t size =
	        input->available < RECORD_HEADER_SIZE ? UINT16_MAX : record_size(input->data);
	// After a crash, a file may end in blocks that were never written.
	if (input->available < size || (size < RECORD_HEADER_SIZE && file->is_torn)) {
		source->ended = true;
		file->is_torn |= input->available || source->unpacked.count;
		return NULL;
	}
	uint64_t offset = input->offset;
	struct error *err = size < RECORD_HEADER_SIZE
	                            ? damaged("a record is shorter than its header")
	                            : add_record(file, source, size);
	return err ? error_wrap(err, "offset %#jx", (uintmax_t)offset) : NULL;
}

// Reads to the offset `end`, or with UINT64_MAX to the end of the input.
static struct error *read_records(struct data_file *file, uint64_t end)
{
	struct record_source *source = &file->source;
	while (file->input->offset < end && !source->ended)
		TRY(read_record(file, source));
	file->is_torn |= (source->ended && end != UINT64_MAX) || source->unpacked.count ||
	                 file->input->cut_short;
	return NULL;
}

static struct error *open_parts(struct data_file *file, const char *head_path)
{
	for (;;) {
		SCOPED(free_string) char *path = xformat("%s.%zu", head_path, file->parts.count);
		if (access(path, F_OK) != 0)
			break;
		VEC_PUSH(&file->parts, (struct folder_part){ 0 });
		TRY(error_wrap(input_open(path, &VEC_LAST(&file->parts).input), "%s", path));
	}
	VEC_EACH (part, &file->parts)
		part->source.input = &part->input;
	return NULL;
}

// A sample in one part may lie in a mapping that another has, so the part that is furthest behind
// is always read next. The queue settles the rest of the order.
static struct error *read_parts(struct data_file *file)
{
	for (;;) {
		struct folder_part *next = NULL;
		VEC_EACH (part, &file->parts)
			if (!part->source.ended && (!next || part->time < next->time))
				next = part;
		if (!next)
			return NULL;
		struct error *err = read_record(file, &next->source);
		if (err)
			return error_wrap(err, "data.%td", next - file->parts.items);
		next->time = file->records.queue.last_added;
	}
}

static struct error *read_folder(struct data_file *file)
{
	const struct ingest *ingest = file->ingest;
	TRY(open_parts(file, ingest->path));
	TRY(read_parts(file));
	record_queue_drain(&file->records.queue);
	// The folder of `perf record --kcore` has its samples in the head.
	if (!file->parts.count && !ingest->entry.records)
		return error_hint(
		        error_new(ERR_INPUT,
		                  "this is only the head of a `perf record --threads` folder"),
		        "ingest the whole folder, with data.0 and the rest beside this file");
	return NULL;
}

static struct section take_section(struct cursor *cursor)
{
	struct section section = { .offset = cursor_u64(cursor) };
	section.size = cursor_u64(cursor);
	return section;
}

// The bytes of a section outside the data. The cursor has overrun if they are not at hand.
static struct cursor section_bytes(const struct data_file *file, struct section section)
{
	bool in_trailer = file->trailer.count && section.offset >= file->trailer_offset;
	const vec_u8 *part = in_trailer ? &file->trailer : &file->head;
	struct cursor whole = cursor_over(part->items, part->count);
	cursor_skip(&whole, section.offset - (in_trailer ? file->trailer_offset : 0));
	const uint8_t *bytes = cursor_bytes(&whole, section.size);
	return (struct cursor){ bytes, bytes ? section.size : 0, .overrun = whole.overrun };
}

static struct error *read_events(struct data_file *file)
{
	uint64_t size = file->header.attributes_size;
	struct cursor entries = section_bytes(file, file->header.attributes);
	if (entries.overrun && file->header.attributes.offset > file->header.data.offset &&
	    input_seekable_descriptor(file->input) < 0)
		return error_hint(
		        error_new(ERR_INPUT, "its events are described after its samples"),
		        "ingest it as a plain file, neither piped nor compressed");
	if (size <= SECTION_SIZE || cursor_left(&entries) < size)
		return damaged("the table of events is missing");
	while (cursor_left(&entries) >= size) {
		struct cursor attributes = cursor_over(cursor_bytes(&entries, size - SECTION_SIZE),
		                                       size - SECTION_SIZE);
		TRY(perf_events_add(&file->records.events, attributes,
		                    section_bytes(file, take_section(&entries))));
		if (file->records.events.counters.count >
		    LIMIT_PERF_SECTION_BYTES / sizeof(uint64_t))
			return damaged("its events have too many ids");
	}
	return NULL;
}

// The trailer begins with a section for each feature that the header lists.
static void read_features(struct data_file *file)
{
	struct cursor table = cursor_over(file->trailer.items, file->trailer.count);
	for (unsigned feature = 0; feature < 64 * FEATURE_WORDS; feature++) {
		if (!(file->header.features[feature / 64] >> feature % 64 & 1))
			continue;
		struct cursor content = section_bytes(file, take_section(&table));
		if (table.overrun || content.overrun)
			file->is_torn |= file->trailer.count < LIMIT_PERF_SECTION_BYTES;
		else
			record_reader_add_feature(&file->records, feature, content);
	}
}

// The unwinder is better off knowing the build ids before it meets the samples.
static struct error *fetch_trailer(struct data_file *file, int descriptor)
{
	struct stat status;
	if (fstat(descriptor, &status) != 0)
		return error_errno(ERR_INPUT, "cannot be read");
	uint64_t size = (uint64_t)status.st_size;
	if (size <= file->trailer_offset)
		return NULL;
	size = LESSER(size - file->trailer_offset, (uint64_t)LIMIT_PERF_SECTION_BYTES);
	VEC_RESERVE(&file->trailer, size);
	ssize_t got;
	do
		got = pread(descriptor, file->trailer.items, size, (off_t)file->trailer_offset);
	while (got < 0 && errno == EINTR);
	if (got < 0)
		return error_errno(ERR_INPUT, "cannot be read");
	file->trailer.count = (size_t)got;
	return NULL;
}

// Appends the next `size` bytes of the input, or all that it has.
static struct error *take_input(struct input *input, size_t size, vec_u8 *bytes)
{
	while (size) {
		TRY(input_fill(input, 1));
		size_t count = LESSER(size, input->available);
		if (!count)
			break;
		VEC_APPEND(bytes, input->data, count);
		input_consume(input, count);
		size -= count;
	}
	return NULL;
}

static struct error *read_header(struct data_file *file)
{
	struct file_header *header = &file->header;
	struct cursor bytes = cursor_over(file->input->data, file->input->available);
	cursor_skip(&bytes, PIPE_HEADER_SIZE);
	header->attributes_size = cursor_u64(&bytes);
	header->attributes = take_section(&bytes);
	header->data = take_section(&bytes);
	cursor_skip(&bytes, SECTION_SIZE);
	for (size_t i = 0; i < FEATURE_WORDS; i++)
		header->features[i] = cursor_u64(&bytes);
	if (bytes.overrun)
		return damaged("the header is cut short");
	if (header->data.offset < FILE_HEADER_SIZE ||
	    header->data.offset > LIMIT_PERF_SECTION_BYTES || header->data.size > INT64_MAX / 2)
		return damaged("the header gives an impossible place for the data");
	file->trailer_offset = header->data.offset + header->data.size;
	return take_input(file->input, header->data.offset, &file->head);
}

// Reads what is needed before the first record.
static struct error *read_preamble(struct data_file *file)
{
	struct cursor head = cursor_over(file->input->data, file->input->available);
	if (memcmp(file->input->data, "PERFILE2", MAGIC_SIZE) != 0)
		return error_hint(
		        error_new(ERR_INPUT, "this perf.data is big-endian, or of version 1"),
		        "pipe `perf script` into `sledmap ingest -`");
	cursor_skip(&head, MAGIC_SIZE);
	file->is_pipe = cursor_u64(&head) == PIPE_HEADER_SIZE;
	if (file->is_pipe) {
		input_consume(file->input, PIPE_HEADER_SIZE);
		return NULL;
	}
	TRY(read_header(file));
	// perf writes the size and the trailer last, so a killed one leaves neither.
	file->is_torn = !file->header.data.size;
	int descriptor = input_seekable_descriptor(file->input);
	if (descriptor >= 0 && !file->is_torn)
		TRY(fetch_trailer(file, descriptor));
	TRY(read_events(file));
	if (file->trailer.count)
		read_features(file);
	return NULL;
}

static struct error *read_body(struct data_file *file)
{
	bool has_trailer = !file->is_pipe && file->header.data.size;
	TRY(read_records(file, has_trailer ? file->trailer_offset : UINT64_MAX));
	if (has_trailer && !file->trailer.count) {
		if (file->input->offset == file->trailer_offset)
			TRY(take_input(file->input, LIMIT_PERF_SECTION_BYTES, &file->trailer));
		read_features(file);
	}
	if (!file->records.events.list.count)
		return damaged("it describes no event");
	if (file->header.features[0] >> FEATURE_DIRECTORY & 1)
		TRY(read_folder(file));
	if (file->is_torn)
		run_add_caveat(
		        &file->ingest->entry, CAVEAT_TORN_TAIL, true, 0,
		        "The file ends early, as when perf is killed. Every whole record was read.");
	return record_reader_end(&file->records);
}

static void read_body_or_symbols(void *context, size_t task, unsigned worker)
{
	(void)worker;
	struct data_file *file = context;
	if (task == 0)
		file->data_error = read_body(file);
	else
		kernel_symbols_read(&file->records.kernel_symbols);
}

static struct error *read_data(struct ingest *ingest)
{
	SCOPED(data_file_free)
	struct data_file file = { ingest, &ingest->input, { &ingest->input } };
	record_reader_init(&file.records, ingest);
	ingest->entry.kind = RUN_PERF_DATA;
	ingest->entry.format_version = 2;
	TRY(read_preamble(&file));
	unsigned tasks = record_reader_expects_kernel(&file.records) ? 2 : 1;
	if (workers_limit() <= tasks)
		input_forgo_thread(file.input);
	workers_run(tasks, read_body_or_symbols, &file);
	TRY(file.data_error);
	return record_reader_finish(&file.records);
}

static bool recognises_data(const uint8_t *head, size_t size)
{
	return size >= MAGIC_SIZE &&
	       (!memcmp(head, "PERFILE2", MAGIC_SIZE) || !memcmp(head, "2ELIFREP", MAGIC_SIZE) ||
	        !memcmp(head, "PERFFILE", MAGIC_SIZE));
}

const struct run_format perf_data_format = { recognises_data, read_data };
