// Traces in llvm-xray's YAML form, of any version. Keys that it does not know are passed over.
#include "db/base/limits.h"
#include "db/base/text.h"
#include "db/io/byte_order_mark.h"
#include "indexer/xray/decode/trace.h"
#include "indexer/xray/decode/yaml_reader.h"

// After those of `enum record_kind` that have a name.
enum { KIND_CUSTOM = RECORD_ENTRY_WITH_ARGUMENT + 1, KIND_TYPED, KIND_COUNT };

static const char *const kind_names[KIND_COUNT] = {
	"function-enter",     "function-exit", "function-tail-exit",
	"function-enter-arg", "custom-event",  "typed-event",
};

enum field { FIELD_TYPE, FIELD_ID, FIELD_CPU, FIELD_TID, FIELD_PID, FIELD_TSC, FIELD_COUNT };

static const struct {
	const char *key;
	uint64_t highest;
} fields[FIELD_COUNT] = {
	{ "type", UINT16_MAX },   { "func-id", UINT32_MAX }, { "cpu", UINT16_MAX },
	{ "thread", UINT32_MAX }, { "process", UINT32_MAX }, { "tsc", UINT64_MAX },
};

struct yaml_trace {
	struct yaml_reader yaml;
	struct trace *trace;
	bool has_header;
	struct text key;

	// The record being read.
	uint64_t numbers[FIELD_COUNT];
	bool has_tsc;
	unsigned kind;
	vec_u64 arguments;
	struct text data;
};

static bool has_key(const uint8_t *head, size_t size, const char *key)
{
	size_t length = strlen(key);
	for (const uint8_t *at = head;
	     (at = memmem(at, size - (size_t)(at - head), key, length));) {
		at += length;
		const uint8_t *next = at;
		while (next < head + size && *next && strchr("\"' \t", *next))
			next++;
		if (next < head + size && *next == ':')
			return true;
	}
	return false;
}

bool is_xray_yaml(const uint8_t *head, size_t size)
{
	// libyaml reads UTF-16 by itself.
	SCOPED(text_free) struct text text = { 0 };
	text_add_file(&text, head, size);
	head = (const uint8_t *)text_string(&text);
	size = text.length;
	return !memchr(head, 0, size) && has_key(head, size, "header") &&
	       (has_key(head, size, "cycle-frequency") || has_key(head, size, "records"));
}

// Moves to the value of the mapping's next key, or clears `*more` at its end.
static struct error *next_pair(struct yaml_trace *reader, bool *more)
{
	TRY(yaml_next(&reader->yaml));
	*more = !yaml_at(&reader->yaml, YAML_MAPPING_END_EVENT);
	if (!*more)
		return NULL;
	if (!yaml_at(&reader->yaml, YAML_SCALAR_EVENT))
		return yaml_error(&reader->yaml, "expected a key");
	text_truncate(&reader->key, 0);
	text_add(&reader->key, yaml_text(&reader->yaml));
	return yaml_next(&reader->yaml);
}

static bool key_is(const struct yaml_trace *reader, const char *key)
{
	return !strcmp(text_string(&reader->key), key);
}

typedef struct error *value_reader(struct yaml_trace *reader);

static struct error *read_mapping(struct yaml_trace *reader, const char *what, value_reader *read)
{
	if (!yaml_at(&reader->yaml, YAML_MAPPING_START_EVENT))
		return yaml_error(&reader->yaml, "%s must be a mapping of keys to values", what);
	for (;;) {
		bool more;
		TRY(next_pair(reader, &more));
		if (!more)
			return NULL;
		TRY(read(reader));
	}
}

// A key with no value is an empty list.
static struct error *read_list(struct yaml_trace *reader, const char *what, value_reader *read)
{
	if (yaml_at(&reader->yaml, YAML_SCALAR_EVENT) && !*yaml_text(&reader->yaml))
		return NULL;
	if (!yaml_at(&reader->yaml, YAML_SEQUENCE_START_EVENT))
		return yaml_error(&reader->yaml, "%s must be a list", what);
	for (;;) {
		TRY(yaml_next(&reader->yaml));
		if (yaml_at(&reader->yaml, YAML_SEQUENCE_END_EVENT))
			return NULL;
		TRY(read(reader));
	}
}

static struct error *read_header_value(struct yaml_trace *reader)
{
	struct trace *trace = reader->trace;
	bool is_true = !strcasecmp(yaml_text(&reader->yaml), "true");
	uint64_t number;
	if (key_is(reader, "version")) {
		TRY(yaml_number(&reader->yaml, "version", UINT16_MAX, &number));
		trace->version = (uint32_t)number;
	} else if (key_is(reader, "type")) {
		TRY(yaml_number(&reader->yaml, "type", UINT16_MAX, &number));
		if (number > MODE_FDR)
			return yaml_error(&reader->yaml, "unknown XRay log type %u",
			                  (unsigned)number);
		trace->mode = number ? MODE_FDR : MODE_BASIC;
	} else if (key_is(reader, "cycle-frequency")) {
		TRY(yaml_number(&reader->yaml, "cycle-frequency", UINT64_MAX, &number));
		trace_fold_set_frequency(&trace->fold, number);
	} else if (key_is(reader, "constant-tsc") && is_true) {
		trace->flags |= TRACE_CONSTANT_TSC;
	} else if (key_is(reader, "nonstop-tsc") && is_true) {
		trace->flags |= TRACE_NONSTOP_TSC;
	}
	return yaml_skip_value(&reader->yaml);
}

static struct error *read_argument(struct yaml_trace *reader)
{
	uint64_t argument;
	TRY(yaml_number(&reader->yaml, "an argument", UINT64_MAX, &argument));
	if (reader->arguments.count < RECORD_BATCH - 1)
		VEC_PUSH(&reader->arguments, argument);
	return NULL;
}

static struct error *read_kind(struct yaml_trace *reader)
{
	const char *name = yaml_text(&reader->yaml);
	for (reader->kind = 0; reader->kind < KIND_COUNT; reader->kind++)
		if (!strcmp(name, kind_names[reader->kind]))
			return NULL;
	return yaml_error(&reader->yaml, "unknown kind \"%.40s\"", name);
}

// llvm-xray prints ids as signed, so those of objects 128 and up are negative.
static bool read_negative_id(struct yaml_trace *reader)
{
	const char *text = yaml_text(&reader->yaml);
	uint64_t magnitude;
	if (text[0] != '-' || !parse_decimal(text + 1, &magnitude) || magnitude > 1U << 31)
		return false;
	reader->numbers[FIELD_ID] = (uint32_t)-magnitude;
	return true;
}

static struct error *read_record_value(struct yaml_trace *reader)
{
	struct yaml_reader *yaml = &reader->yaml;
	for (size_t field = 0; field < FIELD_COUNT; field++) {
		if (!key_is(reader, fields[field].key))
			continue;
		reader->has_tsc |= field == FIELD_TSC;
		if (field == FIELD_ID && read_negative_id(reader))
			return NULL;
		return yaml_number(yaml, fields[field].key, fields[field].highest,
		                   &reader->numbers[field]);
	}
	if (key_is(reader, "kind"))
		return read_kind(reader);
	if (key_is(reader, "args"))
		return read_list(reader, "args", read_argument);
	if (key_is(reader, "data") && yaml_at(yaml, YAML_SCALAR_EVENT))
		text_add_bytes(&reader->data, yaml_text(yaml), yaml->event.data.scalar.length);
	return yaml_skip_value(yaml);
}

static struct error *fold_call(struct yaml_trace *reader, uint32_t thread)
{
	struct trace *trace = reader->trace;
	struct trace_record records[RECORD_BATCH];
	records[0] = record_new(reader->kind, (uint32_t)reader->numbers[FIELD_ID],
	                        (uint16_t)reader->numbers[FIELD_CPU], reader->numbers[FIELD_TSC]);
	size_t count = 1;
	for (; record_is_entry(records) && count <= reader->arguments.count; count++)
		records[count] =
		        (struct trace_record){ .argument = reader->arguments.items[count - 1],
			                       .id = NONE,
			                       .kind = RECORD_ARGUMENT };
	if (trace->mode == MODE_BASIC)
		count = basic_runtime_study(&trace->runtime, trace->fold.ticks_per_second, thread,
		                            records, count);
	return trace_fold_add(&trace->fold, thread, records, count);
}

static struct error *read_record(struct yaml_trace *reader)
{
	memset(reader->numbers, 0, sizeof reader->numbers);
	reader->has_tsc = false;
	reader->kind = KIND_COUNT;
	reader->arguments.count = 0;
	text_truncate(&reader->data, 0);
	TRY(read_mapping(reader, "a record", read_record_value));
	if (!reader->has_tsc || reader->kind == KIND_COUNT)
		return yaml_error(&reader->yaml, "a record needs a kind and a tsc");
	if (reader->data.length > LIMIT_EVENT_PAYLOAD_BYTES)
		return yaml_error(&reader->yaml, "data is over %d bytes long",
		                  LIMIT_EVENT_PAYLOAD_BYTES);

	struct trace_fold *fold = &reader->trace->fold;
	uint32_t thread = trace_fold_thread(fold, (uint32_t)reader->numbers[FIELD_PID],
	                                    (uint32_t)reader->numbers[FIELD_TID]);
	if (reader->kind < KIND_CUSTOM)
		return fold_call(reader, thread);
	// An event's func-id, and a custom event's type, are left over from earlier records.
	bool typed = reader->kind == KIND_TYPED;
	struct event event = { .ticks = reader->numbers[FIELD_TSC],
		               .thread = thread,
		               .cpu = (uint16_t)reader->numbers[FIELD_CPU],
		               .type = typed ? (uint16_t)reader->numbers[FIELD_TYPE] : 0,
		               .kind = typed ? EVENT_TYPED : EVENT_CUSTOM };
	return trace_fold_add_event(fold, event, (const uint8_t *)reader->data.data,
	                            (uint32_t)reader->data.length);
}

static struct error *read_part(struct yaml_trace *reader)
{
	if (key_is(reader, "header")) {
		if (reader->has_header)
			return yaml_error(&reader->yaml,
			                  "a second header; give each trace its own file");
		reader->has_header = true;
		return read_mapping(reader, "the header", read_header_value);
	}
	if (!key_is(reader, "records"))
		return yaml_skip_value(&reader->yaml);
	if (!reader->has_header)
		return yaml_error(&reader->yaml, "the header must come before the records");
	return read_list(reader, "records", read_record);
}

static struct error *read_documents(struct yaml_trace *reader)
{
	struct yaml_reader *yaml = &reader->yaml;
	do {
		TRY(yaml_next(yaml));
		bool is_content = yaml_at(yaml, YAML_MAPPING_START_EVENT) ||
		                  yaml_at(yaml, YAML_SEQUENCE_START_EVENT) || *yaml_text(yaml);
		if (is_content)
			TRY(read_mapping(reader, "a trace", read_part));
	} while (!yaml_at(yaml, YAML_STREAM_END_EVENT));
	return reader->has_header ? NULL : yaml_error(yaml, "the trace has no header");
}

struct error *xray_yaml_decode(struct input *input, struct trace *trace)
{
	trace->kind = RUN_YAML;
	trace->runtime.sorted = true;
	struct yaml_trace reader = { .trace = trace };
	yaml_reader_open(&reader.yaml, input);
	struct error *err = read_documents(&reader);
	if (err && reader.yaml.hit_end && trace->fold.records) {
		error_free(err);
		err = NULL;
		trace->torn_bytes = 1;
	}
	yaml_reader_close(&reader.yaml);
	text_free(&reader.key);
	text_free(&reader.data);
	vec_free(&reader.arguments);
	return err;
}
