// Makes a run of any XRay input: proposes a binding, folds the records, settles the binding, and
// judges what was seen.
#include "indexer/xray/bind/trace_caveats.h"
#include "indexer/xray/fold/trace_tables.h"

struct trace_reading {
	struct ingest *ingest;
	trace_decoder *decode;
	uint64_t max_events;
	struct capture capture;
	struct trace_binding binding;
	struct trace_guide guide;
	struct trace *trace;
	struct run_entry earlier;
};

static void drop_trace(struct trace_reading *reading)
{
	if (reading->trace) {
		trace_fold_free(&reading->trace->fold);
		basic_runtime_free(&reading->trace->runtime);
	}
	free(reading->trace);
}

static void reading_free(struct trace_reading *reading)
{
	drop_trace(reading);
	trace_guide_free(&reading->guide);
	trace_binding_close(&reading->binding);
	capture_free(&reading->capture);
	run_entry_free(&reading->earlier);
}

// Makes the guide follow the binding. Returns whether that changed anything the fold asked of it.
static bool update_guide(struct trace_reading *reading)
{
	const struct trace_binding *binding = &reading->binding;
	struct trace_guide *guide = &reading->guide;
	bool frames_missing = binding->partial || binding->contradictions || binding->other_build;
	bool changed = guide->frames_missing != frames_missing;
	trace_guide_free(guide);
	guide->frames_missing = frames_missing;
	for (size_t number = 0; number < XRAY_OBJECTS; number++) {
		const struct candidate *object = binding->objects[number];
		const struct index *index = object ? object->index : NULL;
		changed |= guide->indexes[number] != index && reading->trace &&
		           reading->trace->fold.has_object[number];
		guide->indexes[number] = index;
	}
	return changed;
}

static struct error *fold_input(struct trace_reading *reading)
{
	struct ingest *ingest = reading->ingest;
	drop_trace(reading);
	reading->trace = xcalloc(1, sizeof *reading->trace);
	trace_fold_init(&reading->trace->fold, &reading->guide, reading->max_events);
	TRY(reading->decode(&ingest->input, reading->trace));
	trace_fold_end(&reading->trace->fold);
	return input_finish(&ingest->input, ingest->entry.id.bytes);
}

// Unless it is given a new limit, a stored run keeps the one it had.
static struct error *recall_event_limit(struct trace_reading *reading, bool *changed)
{
	const struct run_entry *earlier = &reading->earlier;
	if (reading->ingest->options->max_events_given)
		return NULL;
	SCOPED(run_close) struct run *run = NULL;
	TRY(run_open(reading->ingest->store, &earlier->id, &run));
	uint64_t kept = run_event_count(run);
	*changed = kept != LESSER(earlier->events, reading->max_events);
	reading->max_events = kept;
	return NULL;
}

// Only the whole content tells which build fits, and whether the store has this run already. When
// either overturns what the fold went by, it starts again. A pipe keeps its first fold.
static struct error *fold_and_bind(struct trace_reading *reading)
{
	struct ingest *ingest = reading->ingest;
	update_guide(reading);
	TRY(fold_input(reading));

	bool known, stale = false;
	TRY(store_get_run(ingest->store, &ingest->entry.id, &reading->earlier, &known));
	TRY(trace_binding_settle(&reading->binding, reading->trace,
	                         known ? &reading->earlier : NULL));
	if (known)
		TRY(recall_event_limit(reading, &stale));
	stale |= update_guide(reading);
	if (!stale || !input_can_rewind(&ingest->input))
		return NULL;
	TRY(input_rewind(&ingest->input));
	return fold_input(reading);
}

static struct error *read_trace(struct ingest *ingest, trace_decoder *decode)
{
	SCOPED(reading_free)
	struct trace_reading reading = { ingest, decode, ingest->options->max_events };
	TRY(capture_read(ingest->path, &reading.capture));
	TRY(trace_binding_open(ingest, &reading.capture, &reading.binding));
	TRY(fold_and_bind(&reading));

	struct run_entry *entry = &ingest->entry;
	struct trace *trace = reading.trace;
	entry->kind = trace->kind;
	entry->format_version = trace->version;
	entry->format_flags = trace->flags | (trace->mode == MODE_FDR ? TRACE_IS_FDR : 0);
	if (reading.capture.command)
		entry->source = arena_string(&entry->arena, reading.capture.command);
	trace_binding_add_objects(&reading.binding, trace, entry);
	trace_judge(trace, &reading.binding, entry);
	trace_tables_fill(&trace->fold, trace->mode != MODE_PROFILING, entry, &ingest->tables);
	return NULL;
}

static struct error *read_log(struct ingest *ingest)
{
	return read_trace(ingest, xray_log_decode);
}

static struct error *read_profile(struct ingest *ingest)
{
	return read_trace(ingest, xray_profile_decode);
}

static struct error *read_yaml(struct ingest *ingest)
{
	return read_trace(ingest, xray_yaml_decode);
}

const struct run_format xray_log_format = { is_xray_log, read_log };
const struct run_format xray_profile_format = { is_xray_profile, read_profile };
const struct run_format xray_yaml_format = { is_xray_yaml, read_yaml };
