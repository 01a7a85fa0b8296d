#include "query/commands/why/answers.h"

#include "db/base/note.h"
#include "query/cli/function_rows.h"
#include "query/output/text/terminal.h"
#include "query/output/text/units.h"
#include "query/output/why/reasons_text.h"

enum { WIDEST_PROSE = 100 };

static const struct column columns[] = {
	{ "name", COL_TEXT },    { "symbol", COL_TEXT },
	{ "file", COL_PATH },    { "line", COL_ORDINAL },
	{ "status", COL_WORD },  { "evidence", COL_LIST },
	{ "reasons", COL_JSON }, { "reach", COL_WORD },
	{ "chain", COL_JSON },   { 0 },
};

static bool has_said(const struct reasons *reasons, const char *text)
{
	VEC_EACH (reason, &reasons->list)
		if (strstr(reason->text, text))
			return true;
	return false;
}

// A C++ name can fill a screen. A `width` of 0 keeps all of it.
static void add_name(struct text *out, const char *name, size_t width)
{
	SCOPED(text_free) struct text visible = { 0 };
	text_add_visible(&visible, name, strlen(name));
	if (width && display_width(text_string(&visible), visible.length) > width)
		text_add_fitted(out, visible.data, visible.length, width, FIT_NAME);
	else
		text_add(out, text_string(&visible));
}

static void print_prose(struct answers *answers, const struct answer *answer)
{
	struct output *output = answers->output;
	bool colour = stream_has_colour(output->stream);
	SCOPED(text_free) struct text out = { 0 };
	SCOPED(text_free) struct text scratch = { 0 };
	text_add(&out, answers->count ? "\n" : "");
	size_t width = terminal_width(output->stream);
	add_name(&scratch, answer->name, answers->verbose ? 0 : width);
	text_add_coloured(&out, colour ? "1" : NULL, scratch.data, scratch.length);
	if (answer->path) {
		const char *location =
		        location_text(&scratch, path_for_display(answer->path), answer->line);
		text_add(&out, "  ");
		text_add_visible(&out, location, strlen(location));
	}
	if (answer->verdict) {
		const char *status = status_name(answer->verdict->status);
		text_add(&out, "  ");
		text_add_coloured(&out, colour ? word_colour(status) : NULL, status,
		                  strlen(status));
	}
	if (answer->binary) {
		text_add(&out, "  in ");
		text_add_visible(&out, answer->binary, strlen(answer->binary));
	}
	text_add_char(&out, '\n');
	// The reason not-called already says what leads to the function.
	struct reason reach = answer->reach_reason;
	reach.minor = answer->verdict && answer->reach == REACH_CALLED &&
	              answer->verdict->status == STATUS_MAYBE_RAN;
	VEC_EACH (reason, &answer->reasons->list)
		reach.minor |= !reason->minor && !strcmp(reason->code, "not-called");
	if (reach.code && !(reach.minor && has_said(answer->reasons, reach.text)))
		VEC_PUSH(&answer->reasons->list, reach);
	reasons_add_prose(&out, answer->reasons, answers->verbose, LESSER(width, WIDEST_PROSE),
	                  colour);
	output_drain(output, &out);
}

void answers_print(struct answers *answers, const struct answer *answer)
{
	if (!answers->rows) {
		print_prose(answers, answer);
	} else {
		SCOPED(text_free) struct text reasons = { 0 };
		reasons_add_json(&reasons, answer->reasons);
		SCOPED(text_free) struct text chain = { 0 };
		if (answer->reach_reason.code)
			reason_add_first_fact(&chain, &answer->reach_reason);
		const struct verdict *verdict = answer->verdict;
		const char *evidence[4];
		rows_add(answers->rows,
		         (struct cell[]){
		                 cell_text(answer->name),
		                 cell_text(answer->symbol),
		                 cell_text(answer->path),
		                 cell_nonzero(answer->line),
		                 cell_text(verdict ? status_name(verdict->status) : NULL),
		                 cell_list(evidence, evidence_names(verdict ? verdict->evidence : 0,
		                                                    evidence)),
		                 cell_text(reasons.data),
		                 cell_text(verdict ? reach_name(answer->reach) : NULL),
		                 cell_text(chain.data),
		         });
	}
	answers->count++;
}

bool answers_have_room(const struct answers *answers)
{
	const struct output *output = answers->output;
	return answers->rows ? !rows_full(answers->rows)
	                     : answers->count < output->limit && !output->write_errno;
}

struct error *answers_begin(struct answers *answers)
{
	struct output *output = answers->output;
	return answers->rows || output_is(output, "table")
	               ? NULL
	               : rows_begin(output, columns, &answers->rows);
}
