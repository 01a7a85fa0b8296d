// Makes a run of any XRay input: proposes a binding, folds the records, settles the binding, and
// judges what was seen.
#include "indexer/xray/bind/trace_caveats.h"
#include "indexer/xray/fold/trace_tables.h"

struct trace_ingest {
	struct ingest *ingest;
	trace_decoder *decode;
	uint64_t max_events;
	struct capture capture;
	struct trace_binding binding;
	struct trace_guide guide;
	struct trace *trace;
	struct run_entry earlier;
};

static void drop_trace(struct trace_ingest *state)
{
	if (state->trace) {
		trace_fold_free(&state->trace->fold);
		basic_runtime_free(&state->trace->runtime);
	}
	free(state->trace);
}

static void reading_free(struct trace_ingest *state)
{
	drop_trace(state);
	trace_guide_free(&state->guide);
	trace_binding_close(&state->binding);
	capture_free(&state->capture);
	run_entry_free(&state->earlier);
}

// Makes the guide follow the binding. Returns whether that changed anything the fold asked of it.
static bool update_guide(struct trace_ingest *state)
{
	const struct trace_binding *binding = &state->binding;
	struct trace_guide *guide = &state->guide;
	bool frames_missing = binding->partial || binding->contradictions || binding->other_build;
	bool changed = guide->frames_missing != frames_missing;
	trace_guide_free(guide);
	guide->frames_missing = frames_missing;
	for (size_t number = 0; number < XRAY_OBJECTS; number++) {
		const struct candidate *object = binding->objects[number];
		const struct index *index = object ? object->index : NULL;
		changed |= guide->indexes[number] != index && state->trace &&
		           state->trace->fold.has_object[number];
		guide->indexes[number] = index;
	}
	return changed;
}

static struct error *fold_input(struct trace_ingest *state)
{
	struct ingest *ingest = state->ingest;
	drop_trace(state);
	state->trace = xcalloc(1, sizeof *state->trace);
	trace_fold_init(&state->trace->fold, &state->guide, state->max_events);
	TRY(state->decode(&ingest->input, state->trace));
	trace_fold_end(&state->trace->fold);
	return input_finish(&ingest->input, ingest->entry.id.bytes);
}

// Unless it is given a new limit, a stored run keeps the one it had.
static struct error *recall_event_limit(struct trace_ingest *state, bool *changed)
{
	const struct run_entry *earlier = &state->earlier;
	if (state->ingest->options->max_events_given)
		return NULL;
	SCOPED(run_close) struct run *run = NULL;
	TRY(run_open(state->ingest->store, &earlier->id, &run));
	uint64_t kept = run_event_count(run);
	*changed = kept != LESSER(earlier->events, state->max_events);
	state->max_events = kept;
	return NULL;
}

// Only the whole content tells which build fits, and whether the store has this run already. When
// either overturns what the fold went by, it starts again. A pipe keeps its first fold.
static struct error *fold_and_bind(struct trace_ingest *state)
{
	struct ingest *ingest = state->ingest;
	update_guide(state);
	TRY(fold_input(state));

	bool known, stale = false;
	TRY(store_get_run(ingest->store, &ingest->entry.id, &state->earlier, &known));
	TRY(trace_binding_settle(&state->binding, state->trace, known ? &state->earlier : NULL));
	if (known)
		TRY(recall_event_limit(state, &stale));
	stale |= update_guide(state);
	if (!stale || !input_can_rewind(&ingest->input))
		return NULL;
	TRY(input_rewind(&ingest->input));
	return fold_input(state);
}

static struct error *read_trace(struct ingest *ingest, trace_decoder *decode)
{
	SCOPED(reading_free)
	struct trace_ingest state = { ingest, decode, ingest->options->max_events };
	TRY(capture_read(ingest->path, &state.capture));
	TRY(trace_binding_open(ingest, &state.capture, &state.binding));
	TRY(fold_and_bind(&state));

	struct run_entry *entry = &ingest->entry;
	struct trace *trace = state.trace;
	entry->kind = trace->kind;
	entry->format_version = trace->version;
	entry->format_flags = trace->flags | (trace->mode == MODE_FDR ? TRACE_IS_FDR : 0);
	if (state.capture.command)
		entry->source = arena_string(&entry->arena, state.capture.command);
	trace_binding_add_objects(&state.binding, trace, entry);
	trace_judge(trace, &state.binding, entry, &ingest->tables);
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
