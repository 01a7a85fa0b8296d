#include "query/commands/why/chain_rows.h"

#include "db/io/path.h"
#include "db/names/symbol_name.h"
#include "db/tables/index_search.h"
#include "query/analysis/frames/function_chains.h"
#include "query/analysis/reach/reference_graph.h"
#include "query/output/text/json_text.h"

static const struct column columns[] = {
	{ "caller", COL_TEXT, SHOW_DATA },
	{ "callee", COL_TEXT, SHOW_DATA },
	{ "binary", COL_TEXT, SHOW_DATA },
	{ "callee_binary", COL_TEXT, SHOW_DATA },
	{ "hidden", COL_COUNT },
	{ "chain", COL_TEXT, SHOW_TABLE },
	{ "frames", COL_JSON, SHOW_DATA },
	{ "certain", COL_BOOL, SHOW_DATA },
	{ "basis", COL_WORD, SHOW_DATA },
	{ "held_by", COL_TEXT, SHOW_DATA },
	{ 0 },
};

struct error *chain_rows_begin(struct output *output, struct rows **rows)
{
	return rows_begin(output, columns, rows);
}

// `next` is NULL for the last frame in its binary.
static void add_frame_json(struct text *json, const struct filter *filter, const char *name,
                           const struct placed_frame *placed, const struct hidden_frame *next)
{
	const struct index *index = placed->subject->index;
	const struct hidden_frame *frame = &placed->frame;
	struct call_site site = frame_call_site(index, frame, next);
	SCOPED(text_free) struct text path = { 0 };
	json_begin_object(json);
	json_add_text(json, "name", name);
	json_add_text(json, "symbol",
	              index_string(index, index_function(index, frame->function)->symbol));
	json_add_text(json, "kind", frame_kind_name(frame->kind));
	json_add_text(json, "binary", binary_name(placed->subject->entry));
	json_add_text(json, "file",
	              filter_map_path(filter, index_file_path(index, site.file), &path));
	json_add_count_if(json, "line", site.line, site.line);
	json_add_text(json, "instruction",
	              frame->kind == FRAME_TAIL_CALLER
	                      ? index_string(index, index_call(index, frame->call)->instruction)
	                      : NULL);
	text_add_char(json, '}');
}

static void add_holder(const struct index *index, const struct xref *xref, struct text *out)
{
	if (xref->holder < index_body_count(index))
		index_add_function_name(index, index_body(index, xref->holder)->function, out);
	else
		data_object_add_slot(index, xref->holder - index_body_count(index), xref->offset,
		                     out);
}

static void add_basis(struct text *out, const struct chain_row *chain, const char *held_by)
{
	if (chain->basis == BASIS_POINTER)
		text_format(out, "  (candidate: through a pointer in %s)", held_by);
	else if (chain->basis == BASIS_SYMBOL)
		text_add(out, "  (candidate: several binaries export a symbol on the way)");
	else if (chain->basis == BASIS_FOLDED)
		text_add(out, "  (candidate: other functions share code on the way)");
	else if (chain->basis == BASIS_SOURCE)
		text_format(out, "  (the call at %s:%u left no instruction)",
		            path_name(chain->path), chain->line);
	else if (chain->basis == BASIS_NAME)
		text_format(out, "  (candidate: %s:%u names it, and left no instruction)",
		            path_name(chain->path), chain->line);
}

// Names the binary where the chain enters it.
static void add_link(struct text *out, const char *name, const struct subject *subject,
                     const struct subject **last)
{
	text_add(out, " > ");
	name_add_bare(out, name);
	if (subject != *last)
		text_format(out, " in %s", binary_name(subject->entry));
	*last = subject;
}

void chain_rows_add(struct rows *rows, const struct filter *filter, const struct chain_row *chain)
{
	static const char *const bases[] = {
		"code", "source", "pointer", "symbol", "folded", "name"
	};
	SCOPED(text_free) struct text line = { 0 };
	SCOPED(text_free) struct text json = { 0 };
	SCOPED(text_free) struct text name = { 0 };
	SCOPED(text_free) struct text held_by = { 0 };
	const struct subject *last = chain->from;
	name_add_bare(&line, chain->caller);
	text_add_char(&json, '[');
	VEC_EACH (placed, &chain->frames) {
		text_truncate(&name, 0);
		index_add_function_name(placed->subject->index, placed->frame.function, &name);
		add_link(&line, text_string(&name), placed->subject, &last);
		text_format(&line, " [%s]", frame_kind_name(placed->frame.kind));
		bool stays = placed != &VEC_LAST(&chain->frames) && placed[1].subject == last;
		add_frame_json(&json, filter, text_string(&name), placed,
		               stays ? &placed[1].frame : NULL);
	}
	add_link(&line, chain->callee, chain->to, &last);
	text_add_char(&json, ']');
	if (chain->basis == BASIS_POINTER)
		add_holder(chain->from->index, index_xref(chain->from->index, chain->xref),
		           &held_by);
	add_basis(&line, chain, held_by.data);
	rows_add(rows, (struct cell[]){
	                       cell_text(chain->caller),
	                       cell_text(chain->callee),
	                       cell_text(binary_name(chain->from->entry)),
	                       cell_text(binary_name(chain->to->entry)),
	                       cell_number(chain->frames.count),
	                       cell_text(line.data),
	                       cell_text(json.data),
	                       cell_number(chain->basis <= BASIS_SOURCE),
	                       cell_text(bases[chain->basis]),
	                       cell_text(held_by.data),
	               });
}
