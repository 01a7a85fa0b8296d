#include "query/output/profile/chrome_trace.h"

#include "db/io/path.h"
#include "query/output/text/json_text.h"

#include <inttypes.h>

struct open_slice {
	uint32_t depth;
	const char *name;
};

struct track {
	const struct thread *thread; // NULL until it has an event
	uint64_t last_ns;
	VEC(struct open_slice) open;
};

struct chrome_writer {
	struct text json, scratch;
	bool has_events;
	struct map named_processes;
};

static void begin_event(struct chrome_writer *writer, const char *phase, const char *name,
                        const struct track *track)
{
	struct text *json = &writer->json;
	text_add(json, writer->has_events ? ",\n{" : "\n{");
	writer->has_events = true;
	json_add_text(json, "name", name);
	text_format(json, ",\"ph\":\"%s\",\"pid\":%u,\"tid\":%u,\"ts\":%" PRIu64 ".%03u", phase,
	            track->thread->pid, track->thread->tid, track->last_ns / 1000,
	            (unsigned)(track->last_ns % 1000));
}

static void name_process(struct chrome_writer *writer, const struct timeline_event *event,
                         const struct track *track)
{
	if (!event->run->objects.count ||
	    map_get(&writer->named_processes, track->thread->pid) != NONE)
		return;
	map_put(&writer->named_processes, track->thread->pid, 0);
	begin_event(writer, "M", "process_name", track);
	text_add(&writer->json, ",\"args\":{");
	json_add_text(&writer->json, "name", path_name(event->run->objects.items[0].name));
	text_add(&writer->json, "}}");
}

static void end_slices(struct chrome_writer *writer, struct track *track, uint32_t depth)
{
	for (; track->open.count && VEC_LAST(&track->open).depth >= depth; track->open.count--) {
		begin_event(writer, "E", VEC_LAST(&track->open).name, track);
		text_add_char(&writer->json, '}');
	}
}

static void begin_slice(struct chrome_writer *writer, struct track *track,
                        const struct timeline_event *event)
{
	VEC_PUSH(&track->open, (struct open_slice){ event->event->depth, event->function->name });
	begin_event(writer, "B", event->function->name, track);
	if (event_argument_count(event)) {
		// As text, because JavaScript's numbers have 53 bits.
		text_add(&writer->json, ",\"args\":{\"arguments\":\"");
		event_add_arguments(&writer->json, event, ", ");
		text_add(&writer->json, "\"}");
	}
	text_add_char(&writer->json, '}');
}

static void add_instant(struct chrome_writer *writer, const struct track *track,
                        const struct timeline_event *event)
{
	bool typed = event->event->kind == EVENT_TYPED;
	begin_event(writer, "i", typed ? "typed event" : "custom event", track);
	text_add(&writer->json, ",\"s\":\"t\",\"args\":{");
	text_truncate(&writer->scratch, 0);
	event_add_data(&writer->scratch, event);
	json_add_text(&writer->json, "data", text_string(&writer->scratch));
	if (typed)
		json_add_count_if(&writer->json, "type", true, event->event->type);
	text_add(&writer->json, "}}");
}

void chrome_trace_write(struct output *output, struct timeline *timeline)
{
	struct chrome_writer writer = { 0 };
	struct track *tracks = xcalloc(timeline->tracks, sizeof *tracks);
	text_add(&writer.json, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
	struct timeline_event event;
	for (uint64_t count = 0;
	     count < output->limit && !output->write_errno && timeline_next(timeline, &event);
	     count++) {
		struct track *track = &tracks[event.track];
		track->thread = event.thread;
		track->last_ns = event.t_ns;
		name_process(&writer, &event, track);
		if (event.function)
			end_slices(&writer, track, event.event->depth);
		else
			add_instant(&writer, track, &event);
		if (event.function && event.event->kind == EVENT_ENTER)
			begin_slice(&writer, track, &event);
		output_drain(output, &writer.json);
	}
	for (struct track *track = tracks; track < tracks + timeline->tracks; track++) {
		end_slices(&writer, track, 0);
		vec_free(&track->open);
	}
	text_add(&writer.json, "\n]}\n");
	output_drain(output, &writer.json);
	free(tracks);
	text_free(&writer.json);
	text_free(&writer.scratch);
	map_free(&writer.named_processes);
}
