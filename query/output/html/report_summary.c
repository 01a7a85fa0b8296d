#include "query/output/html/report.h"
#include "query/output/text/json_text.h"

static void add_strings(struct text *json, const char *key, const vec_string *values)
{
	json_add_key(json, key);
	json_add_strings(json, values->items, values->count);
}

static void add_hex(struct text *json, const char *key, const void *bytes, size_t size)
{
	json_add_key(json, key);
	text_add_char(json, '"');
	text_add_hex(json, bytes, size);
	text_add_char(json, '"');
}

// What the index says of sleds matters only if a run relied on them.
static bool bears_on_runs(const char *note, bool sleds_watched)
{
	return sleds_watched || !strstr(note, "sleds");
}

static void add_binary(struct text *json, const struct selection *selection,
                       const struct subject *subject)
{
	const struct binary_entry *entry = subject->entry;
	bool complete = false, sleds_watched = false;
	VEC_EACH (view, &subject->runs) {
		const struct run_entry *run = &selection->runs.items[view->run];
		complete |= run->objects.items[view->object].complete;
		sleds_watched |= run_is_traced(run) || run->kind == RUN_SLEDS;
	}
	SCOPED(vec_free) vec_string notes = { 0 };
	for (uint32_t i = 0; i < index_note_count(subject->index); i++) {
		const char *note = index_string(subject->index, *index_note(subject->index, i));
		if (bears_on_runs(note, sleds_watched))
			VEC_PUSH(&notes, note);
	}
	json_begin_object(json);
	json_add_text(json, "name", binary_name(entry));
	json_add_text(json, "path", binary_path(entry));
	add_hex(json, "sha256", entry->sha256.bytes, SHA256_SIZE);
	json_add_text(json, "arch", entry->arch);
	json_add_text(json, "debugInfo", debug_level_name(subject->debug_level));
	add_strings(json, "tags", &entry->tags);
	add_strings(json, "notes", &notes);
	json_add_count_if(json, "runs", true, subject->runs.count);
	json_add_bool(json, "complete", complete);
	text_add_char(json, '}');
}

static void add_run(struct text *json, const struct run_entry *run)
{
	json_begin_object(json);
	add_hex(json, "id", run->id.bytes, RUN_ID_SIZE);
	json_add_text(json, "kind", run_kind_name(run->kind));
	json_add_text(json, "source", run->source);
	add_strings(json, "tags", &run->tags);
	json_add_count_if(json, "records", true, run->records);
	json_add_bool(json, "sampled", run_is_sampled(run));
	json_add_bool(json, "complete", run_is_complete(run));
	text_add(json, ",\"caveats\":[");
	VEC_EACH (caveat, &run->caveats) {
		json_begin_object(json);
		json_add_text(json, "code", caveat->code);
		json_add_text(json, "text", caveat->text);
		json_add_bool(json, "hidesCalls", caveat->hides_calls);
		json_add_bool(json, "spoilsStacks", caveat_spoils_stacks(caveat));
		text_add_char(json, '}');
	}
	text_add(json, "]}");
}

static void add_lines(struct text *json, const struct counted *counted)
{
	json_add_bool(json, "linesMeasured", counted->all_lines.measured);
	json_add_bool(json, "hasChange", counted->patch != NULL);
	add_strings(json, "unbuilt", &counted->sources.unbuilt);
}

static void add_left_out(struct text *json, const struct function_list *list)
{
	const struct filter *filter = list->filter;
	uint64_t hidden = 0;
	for (unsigned status = 0; status < STATUS_COUNT; status++)
		hidden += list->hidden[status];
	json_add_count_if(json, "hidden", true, hidden);
	json_add_count_if(json, "ignored", true, list->ignored);
	json_add_bool(json, "narrowed",
	              filter->names.count || filter->files.count || filter->excluded.count ||
	                      filter->statuses || filter->reaches || filter->instrumented);
}

static void add_measure(struct text *json, const struct profile *profile)
{
	json_add_key(json, "measure");
	if (!profile->nodes.count) {
		text_add(json, "null");
		return;
	}
	text_add_char(json, '{');
	json_add_text(json, "name", profile->measure.name);
	json_add_bool(json, "isTime", profile->measure.is_time);
	text_add_char(json, '}');
}

void report_add_summary(struct text *json, const struct report *report)
{
	const struct selection *selection = report->list->selection;
	json_begin_object(json);
	json_add_text(json, "version", SLEDMAP_VERSION);
	json_add_count_if(json, "blockRows", true, BLOCK_ROWS);
	json_add_count_if(json, "blocks", true, report->blocks);
	add_left_out(json, report->list);
	add_lines(json, report->counted);
	add_measure(json, report->profile);
	text_add(json, ",\"binaries\":[");
	VEC_EACH (subject, &selection->subjects)
		add_binary(json, selection, subject);
	text_add(json, "],\"runs\":[");
	VEC_EACH (run, &selection->runs)
		add_run(json, run);
	text_add(json, "],\"files\":[");
	VEC_EACH (file, &report->files)
		report_add_file(json, file);
	text_add(json, "]}");
}
