// The text of `perf script`, with any set of fields, into a sample stream.
#include "db/base/limits.h"
#include "db/base/text.h"
#include "db/io/byte_order_mark.h"
#include "indexer/perf/decode/script_chain.h"

enum { LONGEST_QUOTE = 120 };

struct reader {
	struct sample_stream stream;
	bool has_sample;        // `sample` and `chain` wait to be added
	bool chain_is_open;     // no blank line has come since, and the sample's line had no frame
	bool chain_is_own_line; // `chain` is the frame on the sample's line
	unsigned fields;        // of the last sample's line
	struct sample sample;
	struct script_chain chain;

	struct text header_event; // the last that --header named
	size_t header_events;
	bool has_periods;
	uint64_t line_number, bad_lines, first_bad_number;
	struct text first_bad;
};

static void reader_free(struct reader *reader)
{
	sample_stream_free(&reader->stream);
	script_chain_free(&reader->chain);
	text_free(&reader->header_event);
	text_free(&reader->first_bad);
}

static void end_sample(struct reader *reader)
{
	if (!reader->has_sample)
		return;
	script_chain_end(&reader->chain, &reader->sample);
	sample_stream_add(&reader->stream, &reader->sample);
	reader->stream.ingest->entry.records++;
	reader->has_sample = false;
}

static void add_link(struct reader *reader, uint32_t line)
{
	// What looked like a frame on the sample's line was a tracepoint's text.
	if (reader->chain_is_own_line)
		reader->chain.links.count = 0;
	reader->chain_is_own_line = false;
	script_chain_add(&reader->chain, line);
}

static bool begin_sample(struct reader *reader, const struct script_sample *parsed)
{
	struct sample_stream *stream = &reader->stream;
	uint32_t measure = sample_stream_measure(stream, parsed->event.start, parsed->event.length);
	if (measure == NONE)
		return false;
	end_sample(reader);
	reader->sample = (struct sample){
		.thread = sample_stream_thread(stream, parsed->pid, parsed->tid, parsed->name.start,
		                               parsed->name.length),
		.measure = measure,
		.weight = parsed->period,
	};
	reader->has_sample = true;
	reader->has_periods |= parsed->fields & SCRIPT_PERIOD;
	reader->fields = parsed->fields;
	uint32_t line =
	        parsed->frame.length ? script_chain_line(&reader->chain, parsed->frame) : NONE;
	if (line != NONE)
		add_link(reader, line);
	reader->chain_is_own_line = line != NONE;
	reader->chain_is_open = line == NONE;
	return true;
}

static bool read_chain_frame(struct reader *reader, struct slice text)
{
	uint32_t line = script_chain_line(&reader->chain, text);
	if (line == NONE)
		return false;
	// With `-F ip,sym` a sample's own line is empty.
	if (!reader->has_sample || (!reader->chain_is_open && !reader->fields))
		begin_sample(reader, &(struct script_sample){
		                             .period = 1, .name = { "" }, .event = { "" } });
	add_link(reader, line);
	reader->stream.has_chains[reader->sample.measure] = true;
	return true;
}

// "# event : name = cpu-clock:u, , id = ..."
static void read_comment(struct reader *reader, struct slice text)
{
	struct slice name = slice_after(text, "# event : name = ");
	if (!name.start || !strncmp(name.start, "dummy", LESSER(name.length, strlen("dummy"))))
		return;
	const char *end = memmem(name.start, name.length, ", ", 2);
	text_truncate(&reader->header_event, 0);
	text_add_bytes(&reader->header_event, name.start,
	               end ? (size_t)(end - name.start) : name.length);
	reader->header_events++;
	reader->stream.has_branch_stacks |= slice_after(name, "CALL_STACK").start != NULL;
}

static void read_mapping(struct sample_stream *stream, const struct script_mapping *parsed)
{
	uint32_t row = sample_stream_object(stream, parsed->path.start, parsed->path.length, NULL);
	struct sample_object *object = &stream->objects.items[row];
	const struct mapped_file *known = &object->file, *file = &parsed->file;
	if (known->build_id.size && file->build_id.size)
		object->several |=
		        memcmp(&known->build_id, &file->build_id, sizeof file->build_id) != 0;
	else if (known->inode && file->inode)
		object->several |=
		        known->inode != file->inode || (known->generation && file->generation &&
		                                        known->generation != file->generation);
	if (!known->build_id.size && (file->build_id.size || !known->generation))
		object->file = *file;
	VEC_PUSH(&object->mappings, parsed->mapping);
}

// `record` follows "PERF_RECORD_".
static void read_side_record(struct reader *reader, struct slice record)
{
	struct script_mapping mapping;
	struct slice lost = slice_after(record, "LOST lost ");
	if (lost.start) {
		SCOPED(free_string) char *digits = xformat("%.*s", (int)lost.length, lost.start);
		reader->stream.lost_records += strtoull(digits, NULL, 10);
	} else if (record.length > 4 && !memcmp(record.start, "MMAP", 4) &&
	           script_mapping_parse(record, &mapping)) {
		read_mapping(&reader->stream, &mapping);
	}
	end_sample(reader);
}

// "  file.c:12", "  libc.so.6[2724a]" or "  ??:0", any of them perhaps with " (inlined)".
static bool read_source_line(struct reader *reader, struct slice text)
{
	static const char mark[] = " (inlined)";
	size_t length = strlen(mark);
	bool inlined =
	        text.length > length && !memcmp(text.start + text.length - length, mark, length);
	const char *end = text.start + text.length - (inlined ? length : 0), *at = end;
	while (at > text.start && at[-1] >= '0' && at[-1] <= '9')
		at--;
	bool is_line = at < end && at > text.start && at[-1] == ':';
	bool is_address = end[-1] == ']' && !memchr(text.start, ' ', (size_t)(end - text.start));
	if (!reader->chain.links.count || !(is_line || is_address))
		return false;
	VEC_LAST(&reader->chain.links).inlined |= inlined;
	return true;
}

// Whether a line starts a sample, where it might also be a frame that lost its tab, or junk.
static bool is_sample(const struct reader *reader, const struct script_sample *parsed)
{
	unsigned fields = parsed->fields, numbers = fields & (SCRIPT_TID | SCRIPT_PERIOD);
	if (fields & SCRIPT_TIME)
		return true;
	if (reader->fields & SCRIPT_TIME)
		return fields & SCRIPT_EVENT && numbers;
	if (reader->has_sample && reader->chain_is_open)
		return numbers && fields == reader->fields && !parsed->frame.length;
	if (!fields)
		return !reader->fields && parsed->frame.length;
	if (fields == SCRIPT_NAME && !parsed->frame.length)
		return reader->fields == SCRIPT_NAME || !reader->has_sample;
	return numbers || parsed->frame.length || fields == SCRIPT_EVENT ||
	       fields == reader->fields;
}

static bool read_line(struct reader *reader, struct slice line)
{
	if (line.length && *line.start == '\t' && read_chain_frame(reader, line))
		return true;
	struct slice text = slice_trimmed(line);
	if (!text.length) {
		reader->chain_is_open = false;
		return true;
	}
	struct script_sample parsed;
	script_sample_parse(line, &parsed);
	bool is_surely_sample = parsed.fields & SCRIPT_TIME && parsed.fields & SCRIPT_TID;
	if (*text.start == '#' && !is_surely_sample) {
		read_comment(reader, text);
		return true;
	}
	// A record's name stands where a sample has its event, and some end in a colon too.
	bool has_event = is_surely_sample && parsed.fields & SCRIPT_EVENT;
	struct slice record = slice_after(has_event ? parsed.event : text, "PERF_RECORD_");
	if (record.start) {
		read_side_record(reader, record);
		return true;
	}
	if (!is_surely_sample && read_source_line(reader, text))
		return true;
	if (is_sample(reader, &parsed))
		return begin_sample(reader, &parsed);
	return reader->has_sample && !reader->chain_is_own_line && read_chain_frame(reader, line);
}

static void note_bad_line(struct reader *reader, struct slice line)
{
	if (reader->bad_lines++)
		return;
	line = slice_trimmed(line);
	reader->first_bad_number = reader->line_number;
	text_add_visible(&reader->first_bad, line.start,
	                 LESSER(line.length, (size_t)LONGEST_QUOTE));
}

// As in "cpu-clock:u" and "task-clock/freq=99/".
static bool event_is_clock(const char *event)
{
	return starts_with(event, "cpu-clock") || starts_with(event, "task-clock");
}

// Without an event field, --header or --event may still name the event. Without periods, weights
// are only counts, whatever the event.
static void settle_measures(struct reader *reader)
{
	struct run_entry *entry = &reader->stream.ingest->entry;
	const char *given = reader->stream.ingest->options->event;
	VEC_EACH (measure, &entry->measures) {
		if (!*measure->name && reader->header_events == 1)
			measure->name =
			        arena_string(&entry->arena, text_string(&reader->header_event));
		if (!*measure->name && !reader->header_events && given)
			measure->name = arena_string(&entry->arena, given);
		if (!*measure->name && reader->header_events > 1)
			run_add_caveat(
			        entry, CAVEAT_EVENTS_MIXED, false, reader->header_events,
			        "The text holds several events and does not say which each sample "
			        "is of, so its weights mean nothing. Add the `event` field.");
		measure->is_time = reader->has_periods && event_is_clock(measure->name);
	}
}

static struct slice without_byte_order_mark(struct slice line)
{
	size_t mark = byte_order_mark_length(line.start, line.length);
	return (struct slice){ line.start + mark, line.length - mark };
}

static void take_line(struct reader *reader, struct slice line)
{
	reader->line_number++;
	if (!read_line(reader, without_byte_order_mark(line)))
		note_bad_line(reader, line);
}

static struct error *read_lines(struct reader *reader, struct input *input)
{
	// Elsewhere a carriage return may be part of a name.
	bool returns_end_lines = !memchr(input->data, '\n', input->available);
	for (;;) {
		struct slice line;
		struct error *err = input_line(input, LIMIT_LINE_BYTES, &line.start, &line.length);
		if (err)
			return error_wrap(err, "line %ju", (uintmax_t)reader->line_number + 1);
		if (!line.start)
			return NULL;
		for (struct slice rest; returns_end_lines && (rest = slice_after(line, "\r")).start;
		     line = rest)
			take_line(reader,
			          (struct slice){ line.start, line.length - rest.length - 1 });
		take_line(reader, line);
	}
}

static struct error *read_script(struct ingest *ingest)
{
	SCOPED(reader_free) struct reader reader = { .stream = { .ingest = ingest } };
	reader.chain.stream = &reader.stream;
	struct run_entry *entry = &ingest->entry;
	entry->kind = RUN_PERF_SCRIPT;
	TRY(read_lines(&reader, &ingest->input));
	end_sample(&reader);
	settle_measures(&reader);
	if (reader.bad_lines)
		run_add_caveat(entry, CAVEAT_LINES_NOT_UNDERSTOOD, false, reader.bad_lines,
		               "Skipped %ju line%s not understood. The first is line %ju: %s",
		               (uintmax_t)reader.bad_lines,
		               reader.bad_lines == 1 ? " that was" : "s that were",
		               (uintmax_t)reader.first_bad_number, text_string(&reader.first_bad));
	if (ingest->input.cut_short)
		run_add_caveat(entry, CAVEAT_TORN_TAIL, true, 0,
		               "The compressed stream is cut short.");
	return sample_stream_finish(&reader.stream);
}

static bool recognises_script(const uint8_t *head, size_t size)
{
	if (memchr(head, 0, size))
		return false;
	const char *text = (const char *)head;
	for (size_t start = 0, end = 0; start < size; start = ++end) {
		while (end < size && text[end] != '\n' && text[end] != '\r')
			end++;
		if (script_line_is_telling(
		            without_byte_order_mark((struct slice){ text + start, end - start })))
			return true;
	}
	return false;
}

const struct run_format perf_script_format = { recognises_script, read_script };
