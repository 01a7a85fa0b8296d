#include "indexer/perf/decode/records.h"

#include "db/base/note.h"
#include "db/base/text.h"
#include "indexer/perf/decode/samples.h"

#include <sys/sysmacros.h>

// Newer than some distributions' kernel headers.
enum { MISC_MMAP_BUILD_ID = 1 << 14, MISC_BUILD_ID_SIZE = 1 << 15 };

enum { BUILD_ID_ROOM = 20 };

static struct build_id take_build_id(struct cursor *body)
{
	struct build_id id = { BUILD_ID_ROOM };
	const uint8_t *bytes = cursor_bytes(body, BUILD_ID_ROOM);
	if (bytes)
		memcpy(id.bytes, bytes, BUILD_ID_ROOM);
	return id;
}

static struct mapped_file take_mapped_file(struct cursor *body, uint16_t misc)
{
	struct mapped_file file = { 0 };
	if (misc & MISC_MMAP_BUILD_ID) {
		uint8_t size = (uint8_t)cursor_u32(body);
		file.build_id = take_build_id(body);
		file.build_id.size = LESSER(size, file.build_id.size);
		return file;
	}
	uint32_t major = cursor_u32(body), minor = cursor_u32(body);
	file.device = makedev(major, minor);
	file.inode = cursor_u64(body);
	file.generation = cursor_u64(body);
	return file;
}

// The kernel's frames keep their runtime addresses. Its path ends in the name of a symbol, whose
// address stands in place of the offset.
static const char *adjust_kernel_mapping(struct record_reader *reader, const char *path,
                                         const struct mapped_file *file, struct region *region)
{
	if (starts_with(path, KERNEL_OBJECT)) {
		reader->kernel.anchor =
		        arena_string(&reader->stream.arena, path + strlen(KERNEL_OBJECT));
		reader->kernel.anchor_address = region->file_offset;
		if (file->build_id.size)
			reader->kernel.build_id = file->build_id;
		path = KERNEL_OBJECT;
	}
	region->file_offset = region->start;
	return path;
}

static bool read_mapping(struct record_reader *reader, uint32_t type, uint16_t misc,
                         struct cursor body)
{
	uint32_t pid = cursor_u32(&body);
	cursor_skip(&body, sizeof(uint32_t));
	struct region region = { .start = cursor_u64(&body), .object = NONE };
	region.end = region.start + cursor_u64(&body);
	region.file_offset = cursor_u64(&body);
	struct mapped_file file = { 0 };
	bool is_code = !(misc & PERF_RECORD_MISC_MMAP_DATA);
	if (type == PERF_RECORD_MMAP2) {
		file = take_mapped_file(&body, misc);
		cursor_skip(&body, 2 * sizeof(uint32_t)); // protection and flags
	}
	const char *path = cursor_string(&body);
	if (body.overrun)
		return false;
	if (pid == KERNEL_PID)
		path = adjust_kernel_mapping(reader, path, &file, &region);
	if (is_code) {
		region.object = sample_stream_object(&reader->stream, path, strlen(path), &file);
		reader->stream.objects.items[region.object].is_kernel = pid == KERNEL_PID;
	}
	processes_map(&reader->processes, pid, region);
	return true;
}

static bool read_name(struct record_reader *reader, uint16_t misc, struct cursor body)
{
	uint32_t pid = cursor_u32(&body), tid = cursor_u32(&body);
	const char *name = cursor_string(&body);
	if (!body.overrun)
		processes_rename(&reader->processes, pid, tid, name,
		                 misc & PERF_RECORD_MISC_COMM_EXEC);
	return !body.overrun;
}

static bool read_fork(struct record_reader *reader, struct cursor body)
{
	uint32_t pid = cursor_u32(&body), parent_pid = cursor_u32(&body);
	uint32_t tid = cursor_u32(&body), parent_tid = cursor_u32(&body);
	if (!body.overrun)
		processes_fork(&reader->processes, pid, tid, parent_pid, parent_tid);
	return !body.overrun;
}

static struct record_body body_of(const uint8_t *record, size_t size)
{
	return (struct record_body){ record + RECORD_HEADER_SIZE, size - RECORD_HEADER_SIZE };
}

static void handle_in_time_order(void *context, const uint8_t *record, size_t size)
{
	struct record_reader *reader = context;
	struct cursor body = cursor_over(record, size);
	uint32_t type = cursor_u32(&body);
	uint16_t misc = cursor_u16(&body);
	cursor_skip(&body, sizeof(uint16_t));
	if (type == PERF_RECORD_SAMPLE) {
		reader->bad_records += !samples_take(reader, misc, body_of(record, size));
		return;
	}
	samples_settle(reader);
	if (!record)
		return;
	bool understood = type == PERF_RECORD_COMM   ? read_name(reader, misc, body)
	                  : type == PERF_RECORD_FORK ? read_fork(reader, body)
	                                             : read_mapping(reader, type, misc, body);
	reader->bad_records += !understood;
	reader->process_changes++;
}

// Entries have a record's header, whether they are records or make up the feature.
static void read_build_ids(struct record_reader *reader, struct cursor entries)
{
	while (cursor_left(&entries)) {
		cursor_skip(&entries, sizeof(uint32_t));
		uint16_t misc = cursor_u16(&entries), size = cursor_u16(&entries);
		const uint8_t *bytes = cursor_bytes(&entries, (uint64_t)size - RECORD_HEADER_SIZE);
		struct cursor body = cursor_over(bytes, bytes ? size - RECORD_HEADER_SIZE : 0);
		cursor_skip(&body, sizeof(uint32_t)); // pid
		struct build_id id = take_build_id(&body);
		uint8_t id_size = (uint8_t)cursor_u32(&body);
		const char *path = cursor_string(&body);
		if (body.overrun)
			return;
		if (misc & MISC_BUILD_ID_SIZE)
			id.size = LESSER(id_size, id.size);
		if (!strcmp(path, KERNEL_OBJECT))
			reader->kernel.build_id = id;
		map_put(&reader->build_id_rows, hash_string(path),
		        (uint32_t)reader->build_ids.count);
		VEC_PUSH(&reader->build_ids, id);
	}
}

// perf reads the ids from the files when the recording ends. So if several files had one path
// meanwhile, only the last can have that id.
static void give_build_ids(struct record_reader *reader)
{
	SCOPED(map_free) struct map inodes = { 0 };
	struct sample_stream *stream = &reader->stream;
	for (uint32_t row = (uint32_t)stream->objects.count; row--;) {
		struct sample_object *object = &stream->objects.items[row];
		uint64_t path = hash_string(object->path);
		uint32_t listed = map_get(&reader->build_id_rows, path);
		if (listed == NONE || object->file.build_id.size || object->deleted)
			continue;
		const struct mapped_file *last =
		        &stream->objects.items[map_intern(&inodes, path, row)].file;
		if (last->inode == object->file.inode &&
		    (last->generation == object->file.generation || !last->generation ||
		     !object->file.generation))
			object->file.build_id = reader->build_ids.items[listed];
	}
}

void record_reader_add_feature(struct record_reader *reader, uint64_t feature,
                               struct cursor content)
{
	if (feature == FEATURE_BUILD_IDS) {
		read_build_ids(reader, content);
	} else if (feature == FEATURE_EVENT_NAMES) {
		perf_events_describe(&reader->events, content);
	} else if (feature == FEATURE_OS_RELEASE) {
		cursor_skip(&content, sizeof(uint32_t));
		reader->kernel.release =
		        arena_string(&reader->stream.arena, cursor_string(&content));
	}
}

// An event's attributes, which hold their own size, and then its ids.
static struct error *read_attributes(struct record_reader *reader, struct cursor body)
{
	struct cursor head = body;
	cursor_skip(&head, offsetof(struct perf_event_attr, size));
	uint32_t size = cursor_u32(&head);
	const uint8_t *attributes = cursor_bytes(&body, size);
	return perf_events_add(&reader->events, cursor_over(attributes, attributes ? size : 0),
	                       body);
}

struct error *record_reader_add(struct record_reader *reader, const uint8_t *record, uint16_t size)
{
	struct cursor body = cursor_over(record, size);
	uint32_t type = cursor_u32(&body);
	cursor_skip(&body, sizeof(uint32_t));
	uint64_t number;
	switch (type) {
	case PERF_RECORD_SAMPLE:
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
		number = perf_record_time(&reader->events, type, body_of(record, size));
		if (number) {
			record_queue_add(&reader->queue, number, type == PERF_RECORD_SAMPLE, record,
			                 size);
		} else {
			handle_in_time_order(reader, record, size);
			samples_settle(reader);
		}
		break;
	case PERF_RECORD_LOST:
		cursor_skip(&body, sizeof(uint64_t));
		reader->stream.lost_records += cursor_u64(&body);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		reader->lost_samples += cursor_u64(&body);
		break;
	case RECORD_FINISHED_ROUND:
		record_queue_end_round(&reader->queue);
		break;
	case RECORD_AUXTRACE_INFO:
	case RECORD_AUXTRACE:
		reader->stream.has_hardware_trace = true;
		break;
	case RECORD_ATTRIBUTES:
		return read_attributes(reader, body);
	case RECORD_BUILD_ID:
		read_build_ids(reader, cursor_over(record, size));
		break;
	case RECORD_EVENT_UPDATE:
		perf_events_update(&reader->events, body);
		break;
	case RECORD_FEATURE:
		number = cursor_u64(&body);
		record_reader_add_feature(reader, number, body);
		break;
	default:
		break;
	}
	return NULL;
}

void record_reader_init(struct record_reader *reader, struct ingest *ingest)
{
	*reader = (struct record_reader){
		.stream = { .ingest = ingest },
		.processes = { .stream = &reader->stream },
		.queue = { handle_in_time_order, reader },
	};
}

void record_reader_free(struct record_reader *reader)
{
	unwinder_free(reader->unwinder);
	record_queue_free(&reader->queue);
	processes_free(&reader->processes);
	perf_events_free(&reader->events);
	kernel_symbols_free(&reader->kernel_symbols);
	sample_stream_free(&reader->stream);
	vec_free(&reader->build_ids);
	map_free(&reader->build_id_rows);
	vec_free(&reader->frames);
}

bool record_reader_expects_kernel(const struct record_reader *reader)
{
	VEC_EACH (event, &reader->events.list)
		if (!event->attributes.exclude_kernel)
			return kernel_is_running(&reader->kernel);
	return false;
}

struct error *record_reader_end(struct record_reader *reader)
{
	struct sample_stream *stream = &reader->stream;
	struct run_entry *entry = &stream->ingest->entry;
	record_queue_drain(&reader->queue);
	record_queue_free(&reader->queue);
	VEC_EACH (event, &reader->events.list) {
		stream->has_branch_stacks |= perf_event_has_branch_stacks(event);
		if (event->measure == NONE)
			continue;
		entry->measures.items[event->measure].name =
		        arena_string(&entry->arena, event->name);
		stream->has_chains[event->measure] = perf_event_has_chains(event);
	}
	// At the end perf counts once more, as lost samples, what the kernel reported as lost
	// records.
	stream->lost_records = GREATER(stream->lost_records, reader->lost_samples);
	if (reader->bad_records)
		run_add_caveat(entry, CAVEAT_RECORDS_NOT_UNDERSTOOD, true, reader->bad_records,
		               "Skipped %ju damaged record%s.", (uintmax_t)reader->bad_records,
		               plural(reader->bad_records));

	give_build_ids(reader);
	vdso_name_frames(kernel_is_running(&reader->kernel), stream);
	// A binary that the user names may be the kernel, whose frames are placed by their names.
	return stream->ingest->options->binary ? NULL : sample_stream_bind(stream);
}

struct error *record_reader_finish(struct record_reader *reader)
{
	if (kernel_is_running(&reader->kernel))
		kernel_name_frames(&reader->kernel, &reader->kernel_symbols, &reader->stream);
	kernel_symbols_free(&reader->kernel_symbols);
	return sample_stream_finish(&reader->stream);
}
