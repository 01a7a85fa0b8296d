#include "query/output/profile/xray_yaml.h"

#include "db/records/ticks.h"

#include <inttypes.h>

// Single quotes for printable ASCII. YAML has no way to spell a byte that is not UTF-8, so that
// becomes the character of the same number.
static void add_quoted(struct text *out, const char *bytes, size_t size)
{
	size_t plain = 0;
	while (plain < size && bytes[plain] >= ' ' && bytes[plain] <= '~')
		plain++;
	char quote = plain == size ? '\'' : '"';
	text_add_char(out, quote);
	for (size_t at = 0, length; at < size; at += length) {
		unsigned char byte = (unsigned char)bytes[at];
		length = utf8_length(bytes + at, size - at);
		uint32_t point = length > 1 ? byte & 0x7fU >> length : byte;
		for (size_t i = 1; i < length; i++)
			point = point << 6 | ((unsigned char)bytes[at + i] & 0x3fU);
		length = length ?: 1;
		if (point < ' ' || point > '~') {
			text_format(out,
			            point > 0xffff ? "\\U%08X"
			            : point > 0xff ? "\\u%04X"
			                           : "\\x%02X",
			            point);
			continue;
		}
		if (bytes[at] == quote || (quote == '"' && byte == '\\'))
			text_add_char(out, quote == '"' ? '\\' : quote);
		text_add_char(out, bytes[at]);
	}
	text_add_char(out, quote);
}

static const char *kind_name(const struct timeline_event *event)
{
	switch (event->event->kind) {
	case EVENT_ENTER:
		return event_argument_count(event) ? "function-enter-arg" : "function-enter";
	case EVENT_EXIT:
		return "function-exit";
	case EVENT_TAIL_EXIT:
		return "function-tail-exit";
	case EVENT_CUSTOM:
		return "custom-event";
	default:
		return "typed-event";
	}
}

static void add_record(struct text *out, const struct timeline_event *event)
{
	text_format(out, "  - { type: %u, func-id: %d, function: ", event->event->type,
	            (int32_t)event->xray_id);
	if (event->function && event->function->index)
		add_quoted(out, event->function->name, strlen(event->function->name));
	else
		text_format(out, "'%d'", (int32_t)event->xray_id);
	if (event_argument_count(event)) {
		text_add(out, ", args: [ ");
		event_add_arguments(out, event, ", ");
		text_add(out, " ]");
	}
	text_format(out, ", cpu: %u, thread: %u", event->event->cpu, event->thread->tid);
	if (event->thread->pid)
		text_format(out, ", process: %u", event->thread->pid);
	text_format(out, ", kind: %s, tsc: %" PRIu64 ", data: ", kind_name(event), event->ticks);
	add_quoted(out, (const char *)event->payload,
	           event->function ? 0 : event->event->payload.count);
	text_add(out, " }\n");
}

// Whether it is incomplete for a reason that its events do not show.
static bool lost_unseen(const struct run_entry *run)
{
	return run_has_caveat(run, CAVEAT_TORN_TAIL) || run_has_caveat(run, CAVEAT_PARTLY_PATCHED);
}

// Anything but all of one log is given the type of FDR, so that ingesting it can never make a
// complete run.
static void add_header(struct text *out, const struct output *output,
                       const struct timeline *timeline)
{
	const struct run_entry *run = timeline->first_run;
	uint32_t flags = run ? run->format_flags : 0;
	bool is_whole = timeline->runs.count == 1 && timeline->kept == timeline->total &&
	                timeline->kept <= output->limit && !timeline_is_filtered(timeline) &&
	                !lost_unseen(run);
	text_format(out,
	            "---\nheader:\n  version:         %u\n  type:            %d\n"
	            "  constant-tsc:    %s\n  nonstop-tsc:     %s\n  cycle-frequency: %" PRIu64 "\n"
	            "records:\n",
	            run ? run->format_version : 1, flags & TRACE_IS_FDR || !is_whole,
	            flags & TRACE_CONSTANT_TSC ? "true" : "false",
	            flags & TRACE_NONSTOP_TSC ? "true" : "false",
	            run ? timeline->ticks_per_second : NS_PER_SECOND);
}

void xray_yaml_write(struct output *output, struct timeline *timeline)
{
	SCOPED(text_free) struct text out = { 0 };
	add_header(&out, output, timeline);
	struct timeline_event event;
	for (uint64_t count = 0;
	     count < output->limit && !output->write_errno && timeline_next(timeline, &event);
	     count++) {
		add_record(&out, &event);
		output_drain(output, &out);
	}
	text_add(&out, "...\n");
	output_drain(output, &out);
}
