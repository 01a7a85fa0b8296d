#include "db/base/note.h"
#include "query/cli/command.h"
#include "query/output/profile/chrome_trace.h"
#include "query/output/profile/xray_yaml.h"
#include "query/output/text/units.h"

enum { DEEPEST_INDENT = 32 };

static const struct option_spec options[] = {
	{ "thread", "TID", "Only this thread; repeatable" },
	{ 0 },
};

enum field {
	SEQ,
	T_NS,
	TIME,
	PID,
	TID,
	CPU,
	KIND,
	XRAY_ID,
	NAME,
	SYMBOL,
	OBJECT,
	DEPTH,
	ARGS,
	DATA,
	DATA_HEX,
	TYPE,
	RUN,
	EVENT,
	FIELD_COUNT
};

static const struct column columns[FIELD_COUNT + 1] = {
	[SEQ] = { "seq", COL_ORDINAL },
	[T_NS] = { "t_ns", COL_ORDINAL, SHOW_DATA },
	[TIME] = { "nanoseconds", COL_ORDINAL, SHOW_TABLE },
	[PID] = { "pid", COL_ORDINAL, SHOW_DATA },
	[TID] = { "tid", COL_ORDINAL, SHOW_IF_KNOWN },
	[CPU] = { "cpu", COL_ORDINAL, SHOW_DATA },
	[KIND] = { "kind", COL_WORD },
	[XRAY_ID] = { "xray_id", COL_ORDINAL, SHOW_DATA },
	[NAME] = { "name", COL_TEXT, SHOW_DATA },
	[SYMBOL] = { "symbol", COL_TEXT, SHOW_DATA },
	[OBJECT] = { "object", COL_TEXT, SHOW_DATA },
	[DEPTH] = { "depth", COL_ORDINAL, SHOW_DATA },
	[ARGS] = { "args", COL_JSON, SHOW_DATA },
	[DATA] = { "data", COL_TEXT, SHOW_DATA },
	[DATA_HEX] = { "data_hex", COL_TEXT, SHOW_DATA },
	[TYPE] = { "type", COL_ORDINAL, SHOW_DATA },
	[RUN] = { "run", COL_HASH, SHOW_DATA },
	[EVENT] = { "event", COL_TEXT, SHOW_TABLE },
};

// Working space for one row after another.
struct event_texts {
	struct text args, data, hex, described;
};

static void event_texts_free(struct event_texts *texts)
{
	text_free(&texts->args);
	text_free(&texts->data);
	text_free(&texts->hex);
	text_free(&texts->described);
}

// For a table: indented by depth, with its arguments or data.
static const char *describe(const struct timeline_event *event, struct event_texts *texts)
{
	struct text *out = &texts->described;
	text_truncate(out, 0);
	text_format(out, "%*s", 2 * LESSER(event->event->depth, DEEPEST_INDENT), "");
	if (event->event->kind == EVENT_TYPED)
		text_format(out, "type %u: ", event->event->type);
	text_add(out, event->function ? event->function->name : text_string(&texts->data));
	if (event_argument_count(event))
		text_format(out, " %s", text_string(&texts->args));
	return text_string(out);
}

static void add_row(struct rows *rows, const struct timeline_event *event,
                    struct event_texts *texts)
{
	static const char *const kinds[] = { "enter", "exit", "tail-exit", "custom", "typed" };
	const struct event *stored = event->event;
	char run[RUN_ID_HEX_SIZE];
	hex_encode(event->run->id.bytes, RUN_ID_SIZE, run);
	text_truncate(&texts->args, 0);
	text_add_char(&texts->args, '[');
	event_add_arguments(&texts->args, event, ",");
	text_add_char(&texts->args, ']');
	struct cell cells[FIELD_COUNT] = {
		[SEQ] = cell_number(event->seq),
		[T_NS] = cell_number(event->t_ns),
		[TIME] = cell_number(event->t_ns),
		[PID] = cell_nonzero(event->thread->pid),
		[TID] = cell_nonzero(event->thread->tid),
		[CPU] = cell_number(stored->cpu),
		[KIND] = cell_text(kinds[LESSER(stored->kind, EVENT_TYPED)]),
		[DEPTH] = cell_number(stored->depth),
		[ARGS] = cell_text(text_string(&texts->args)),
		[TYPE] = cell_number_if(stored->kind == EVENT_TYPED, stored->type),
		[RUN] = cell_text(run),
	};
	if (event->function) {
		cells[XRAY_ID] = cell_number(event->xray_id);
		cells[NAME] = cell_text(event->function->name);
		cells[SYMBOL] = cell_text(event->function->symbol);
		cells[OBJECT] = cell_text(event->object);
	} else {
		text_truncate(&texts->data, 0);
		text_truncate(&texts->hex, 0);
		event_add_data(&texts->data, event);
		text_add_hex(&texts->hex, event->payload, stored->payload.count);
		cells[DATA] = cell_text(text_string(&texts->data));
		cells[DATA_HEX] = cell_text(text_string(&texts->hex));
	}
	if (rows_want(rows, EVENT))
		cells[EVENT] = cell_text(describe(event, texts));
	rows_add(rows, cells);
}

static struct error *write_rows(struct output *output, struct timeline *timeline)
{
	struct rows *rows;
	TRY(rows_begin(output, columns, &rows));
	SCOPED(event_texts_free) struct event_texts texts = { 0 };
	struct timeline_event event;
	uint64_t count = 0;
	for (; !rows_full(rows) && timeline_next(timeline, &event); count++)
		add_row(rows, &event, &texts);
	count = LESSER(count, output->limit);
	SCOPED(text_free) struct text summary = { 0 };
	if (count != timeline->total)
		text_format(&summary, "%s of ", figure_count(count).text);
	text_format(&summary, "%s event%s, %zu run%s", figure_count(timeline->total).text,
	            plural(timeline->total), timeline->runs.count, plural(timeline->runs.count));
	rows_end(rows, text_string(&summary));
	return NULL;
}

static struct error *read_tids(const struct arguments *arguments, vec_u32 *tids)
{
	SCOPED(vec_free) vec_string values = { 0 };
	option_values(arguments, "thread", &values);
	VEC_EACH (value, &values) {
		uint64_t tid;
		if (!parse_decimal(*value, &tid) || tid > UINT32_MAX)
			return error_new(ERR_USAGE, "--thread %s: expected a thread id", *value);
		VEC_PUSH(tids, (uint32_t)tid);
	}
	return NULL;
}

static struct error *run_events(struct context *context)
{
	struct output *output = &context->output;
	if (output->sort && !output_takes_rows(output))
		return error_new(ERR_USAGE, "--sort does not apply to --format %s", output->format);
	SCOPED(vec_free) vec_u32 tids = { 0 };
	TRY(read_tids(&context->arguments, &tids));
	SCOPED(selection_close) struct selection selection = { 0 };
	TRY(context_select(context, 0, &selection));
	SCOPED(timeline_close) struct timeline timeline = { 0 };
	TRY(timeline_open(&selection, &context->filter, &tids, &timeline));

	if (output_is(output, "chrome"))
		chrome_trace_write(output, &timeline);
	else if (output_is(output, "yaml"))
		xray_yaml_write(output, &timeline);
	else
		TRY(write_rows(output, &timeline));

	if (!timeline.runs.count)
		note("no selected run has events; only basic, FDR and YAML traces do, as from "
		     "`sledmap record --mode basic`");
	if (timeline.kept < timeline.total)
		note("truncated: the store keeps the earliest %s of %s events; for the rest, ingest "
		     "again with --max-events all",
		     figure_count(timeline.kept).text, figure_count(timeline.total).text);
	return NULL;
}

const struct command command_events = {
	.name = "events",
	.operands = "[BINARY...]",
	.summary = "Entries and exits in time order",
	.description =
	        "Lists the entries, exits and custom events of the selected XRay logs, merged in time "
	        "order, with arguments and payloads. Times are nanoseconds from the first event. A run "
	        "keeps only its earliest events; `ingest --max-events` says how many.\n\n"
	        "--format chrome opens in Perfetto, and `yaml` is the form of `llvm-xray convert`.",
	.examples = "# The first things that happened\n"
	            "sledmap events --limit 40\n"
	            "# A timeline for ui.perfetto.dev\n"
	            "sledmap events --format chrome -o trace.json",
	.options = options,
	.shared = TAKES_OUTPUT | TAKES_RUNS | TAKES_NAMES,
	.formats = "chrome|yaml",
	.access = STORE_READ,
	.run = run_events,
};
