#include "indexer/perf/decode/events.h"

#include "db/base/limits.h"

// Newer than some distributions' kernel headers.
enum { READ_FORMAT_LOST = 1 << 4, BRANCH_HARDWARE_INDEX = 1 << 17, BRANCH_COUNTERS = 1 << 19 };

enum { WORD = sizeof(uint64_t), UPDATE_NAME = 2 };

void perf_events_free(struct perf_events *events)
{
	vec_free(&events->list);
	vec_free(&events->counters);
	map_free(&events->counter_rows);
	vec_free(&events->last_values);
	map_free(&events->value_rows);
	arena_free(&events->arena);
}

// For a file that lost its descriptions, as when the recorder was killed.
static const char *default_name(struct arena *arena, const struct perf_event_attr *attributes)
{
	static const char *const hardware[] = { "cycles",       "instructions", "cache-references",
		                                "cache-misses", "branches",     "branch-misses",
		                                "bus-cycles" };
	static const char *const software[] = { "cpu-clock",      "task-clock",
		                                "page-faults",    "context-switches",
		                                "cpu-migrations", "minor-faults",
		                                "major-faults" };
	uint64_t config = attributes->config;
	const char *scope = attributes->exclude_kernel ? ":u"
	                    : attributes->exclude_user ? ":k"
	                                               : "";
	if (attributes->type == PERF_TYPE_HARDWARE && config < COUNT_OF(hardware))
		return arena_format(arena, "%s%s", hardware[config], scope);
	if (attributes->type == PERF_TYPE_SOFTWARE && config < COUNT_OF(software))
		return arena_format(arena, "%s%s", software[config], scope);
	return arena_format(arena, "event-%u-%#jx%s", attributes->type, (uintmax_t)config, scope);
}

struct error *perf_events_add(struct perf_events *events, struct cursor attributes,
                              struct cursor ids)
{
	if (events->list.count == LIMIT_PERF_EVENTS)
		return error_new(ERR_INPUT, "it has more than %d events", LIMIT_PERF_EVENTS);
	if (cursor_left(&attributes) < PERF_ATTR_SIZE_VER0)
		return error_new(ERR_INPUT, "an event's attributes are cut short");
	struct perf_event event = { .measure = NONE };
	size_t size = LESSER(cursor_left(&attributes), sizeof event.attributes);
	memcpy(&event.attributes, attributes.data + attributes.position, size);
	event.name = default_name(&events->arena, &event.attributes);
	while (cursor_left(&ids) >= WORD) {
		map_put(&events->counter_rows, cursor_u64(&ids), (uint32_t)events->counters.count);
		VEC_PUSH(&events->counters, (struct perf_counter){ (uint32_t)events->list.count });
	}
	VEC_PUSH(&events->list, event);
	return NULL;
}

struct perf_counter *perf_events_counter(const struct perf_events *events, uint64_t id)
{
	uint32_t row = map_get(&events->counter_rows, id);
	return row == NONE ? NULL : &events->counters.items[row];
}

uint64_t perf_counter_gain(struct perf_events *events, const struct perf_counter *counter,
                           uint32_t tid, uint64_t value)
{
	bool inherited = events->list.items[counter->event].attributes.inherit;
	uint64_t key = map_key((uint32_t)(counter - events->counters.items), inherited ? tid : 0);
	uint32_t row = map_intern(&events->value_rows, key, (uint32_t)events->last_values.count);
	if (row == events->last_values.count)
		VEC_PUSH(&events->last_values, 0);
	uint64_t last = events->last_values.items[row];
	if (value < last && !inherited) // samples may come out of order
		return 0;
	events->last_values.items[row] = value;
	return value < last ? value : value - last; // a new thread has an old one's id
}

void perf_events_describe(struct perf_events *events, struct cursor feature)
{
	uint32_t count = cursor_u32(&feature), attributes_size = cursor_u32(&feature);
	for (uint32_t row = 0; row < count && row < events->list.count; row++) {
		cursor_skip(&feature, attributes_size);
		uint64_t ids = cursor_u32(&feature);
		uint32_t length = cursor_u32(&feature);
		const char *name = (const char *)cursor_bytes(&feature, length);
		cursor_skip(&feature, ids * WORD);
		if (feature.overrun)
			return;
		events->list.items[row].name =
		        arena_substring(&events->arena, name, strnlen(name, length));
	}
}

void perf_events_update(struct perf_events *events, struct cursor record)
{
	uint64_t kind = cursor_u64(&record);
	const struct perf_counter *counter = perf_events_counter(events, cursor_u64(&record));
	const char *name = cursor_string(&record);
	if (kind == UPDATE_NAME && counter && !record.overrun)
		events->list.items[counter->event].name = arena_string(&events->arena, name);
}

bool perf_event_is_clock(const struct perf_event *event)
{
	return event->attributes.type == PERF_TYPE_SOFTWARE &&
	       (event->attributes.config == PERF_COUNT_SW_CPU_CLOCK ||
	        event->attributes.config == PERF_COUNT_SW_TASK_CLOCK);
}

bool perf_event_has_chains(const struct perf_event *event)
{
	return event->attributes.sample_type & PERF_SAMPLE_CALLCHAIN &&
	       !event->attributes.exclude_callchain_user && !perf_event_has_branch_stacks(event);
}

bool perf_event_has_branch_stacks(const struct perf_event *event)
{
	return event->attributes.sample_type & PERF_SAMPLE_BRANCH_STACK &&
	       event->attributes.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

// Each of these fields is one word.
static size_t size_of_fields(uint64_t present, uint64_t fields)
{
	size_t size = 0;
	for (uint64_t left = present & fields; left; left &= left - 1)
		size += WORD;
	return size;
}

static uint64_t word_at(struct record_body body, size_t offset)
{
	struct cursor cursor = cursor_over(body.bytes, body.size);
	cursor_skip(&cursor, offset);
	return cursor_u64(&cursor);
}

static uint64_t word_from_end(struct record_body body, size_t offset)
{
	return word_at(body, body.size - offset - WORD);
}

// perf sees to it that the id is in one place for all events. What it made up itself has id 0.
static struct perf_event *event_of(const struct perf_events *events, bool is_sample,
                                   struct record_body body)
{
	if (events->list.count <= 1)
		return events->list.items;
	uint64_t fields = events->list.items->attributes.sample_type, id = 0;
	if (fields & PERF_SAMPLE_IDENTIFIER)
		id = is_sample ? word_at(body, 0) : word_from_end(body, 0);
	else if (fields & PERF_SAMPLE_ID && is_sample)
		id = word_at(body,
		             size_of_fields(fields, PERF_SAMPLE_IP | PERF_SAMPLE_TID |
		                                            PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR));
	else if (fields & PERF_SAMPLE_ID)
		id = word_from_end(body,
		                   size_of_fields(fields, PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
	if (!id)
		return events->list.items;
	const struct perf_counter *counter = perf_events_counter(events, id);
	return counter ? &events->list.items[counter->event] : NULL;
}

uint64_t perf_record_time(const struct perf_events *events, uint32_t type, struct record_body body)
{
	const struct perf_event *event = event_of(events, type == PERF_RECORD_SAMPLE, body);
	uint64_t fields = event ? event->attributes.sample_type : 0;
	if (!(fields & PERF_SAMPLE_TIME) || !event->attributes.sample_id_all)
		return 0;
	if (type == PERF_RECORD_SAMPLE)
		return word_at(body,
		               size_of_fields(fields, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
		                                              PERF_SAMPLE_TID));
	return word_from_end(body, size_of_fields(fields, PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
	                                                          PERF_SAMPLE_CPU |
	                                                          PERF_SAMPLE_IDENTIFIER));
}

static inline struct cursor take_items(struct cursor *body, uint64_t count, size_t size)
{
	// No record holds that many, and the product must not wrap.
	uint64_t length = LESSER(count, (uint64_t)UINT32_MAX) * size;
	const uint8_t *bytes = cursor_bytes(body, length);
	return cursor_over(bytes, bytes ? length : 0);
}

static size_t size_of_times(uint64_t format)
{
	return size_of_fields(format,
	                      PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
}

static struct cursor take_readings(struct cursor *body, uint64_t format)
{
	size_t each = WORD + size_of_fields(format, PERF_FORMAT_ID | READ_FORMAT_LOST);
	if (!(format & PERF_FORMAT_GROUP))
		return take_items(body, 1, each + size_of_times(format));
	uint64_t count = cursor_u64(body);
	cursor_skip(body, size_of_times(format));
	return take_items(body, count, each);
}

bool perf_sample_next_reading(struct perf_sample *sample, uint64_t *id, uint64_t *value)
{
	uint64_t format = sample->event->attributes.read_format;
	if (!cursor_left(&sample->readings) || !(format & PERF_FORMAT_ID))
		return false;
	*value = cursor_u64(&sample->readings);
	cursor_skip(&sample->readings, format & PERF_FORMAT_GROUP ? 0 : size_of_times(format));
	*id = cursor_u64(&sample->readings);
	cursor_skip(&sample->readings, size_of_fields(format, READ_FORMAT_LOST));
	return true;
}

static void take_user_state(struct cursor *body, struct perf_sample *sample)
{
	const struct perf_event_attr *attributes = &sample->event->attributes;
	if (attributes->sample_type & PERF_SAMPLE_RAW)
		cursor_skip(body, cursor_u32(body));
	if (attributes->sample_type & PERF_SAMPLE_BRANCH_STACK) {
		uint64_t kinds = attributes->branch_sample_type, count = cursor_u64(body);
		cursor_skip(body, size_of_fields(kinds, BRANCH_HARDWARE_INDEX));
		take_items(body, count, 3 * (size_t)WORD + size_of_fields(kinds, BRANCH_COUNTERS));
	}
	uint64_t abi = cursor_u64(body);
	if (abi != PERF_SAMPLE_REGS_ABI_NONE)
		sample->registers = take_items(
		        body, 1, size_of_fields(attributes->sample_regs_user, UINT64_MAX));
	if (abi != PERF_SAMPLE_REGS_ABI_64)
		sample->registers.size = 0;
	sample->stack = take_items(body, cursor_u64(body), 1);
	if (sample->stack.size) {
		uint64_t valid = cursor_u64(body);
		sample->stack.size = LESSER(sample->stack.size, valid);
	}
}

bool perf_sample_parse(const struct perf_events *events, struct record_body record,
                       struct perf_sample *sample)
{
	static const struct perf_sample empty; // quicker to copy than to clear
	struct cursor body = cursor_over(record.bytes, record.size);
	*sample = empty;
	sample->event = event_of(events, true, record);
	if (!sample->event)
		return false;
	const struct perf_event_attr *attributes = &sample->event->attributes;
	uint64_t fields = attributes->sample_type;
	cursor_skip(&body, size_of_fields(fields, PERF_SAMPLE_IDENTIFIER));
	if (fields & PERF_SAMPLE_IP)
		sample->ip = cursor_u64(&body);
	if (fields & PERF_SAMPLE_TID) {
		sample->pid = cursor_u32(&body);
		sample->tid = cursor_u32(&body);
	}
	cursor_skip(&body,
	            size_of_fields(fields, PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
	                                           PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
	if (fields & PERF_SAMPLE_PERIOD)
		sample->period = cursor_u64(&body);
	else
		sample->period = attributes->freq ? 1 : attributes->sample_period;
	if (fields & PERF_SAMPLE_READ)
		sample->readings = take_readings(&body, attributes->read_format);
	if (fields & PERF_SAMPLE_CALLCHAIN)
		sample->chain = take_items(&body, cursor_u64(&body), WORD);
	if (fields & PERF_SAMPLE_REGS_USER && fields & PERF_SAMPLE_STACK_USER)
		take_user_state(&body, sample);
	return !body.overrun;
}
