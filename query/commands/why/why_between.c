#include "query/commands/why/why_between.h"

#include "db/base/note.h"
#include "db/io/path.h"
#include "db/names/symbol_name.h"
#include "db/tables/index_search.h"
#include "query/analysis/frames/function_chains.h"
#include "query/analysis/frames/source_calls.h"
#include "query/analysis/reach/reference_graph.h"
#include "query/analysis/selection/function_match.h"
#include "query/output/text/json_text.h"
#include "query/output/text/units.h"

enum { MOST_PAIRS = 10000 }; // two globs can match millions

static const struct column columns[] = {
	{ "caller", COL_TEXT, SHOW_DATA },
	{ "callee", COL_TEXT, SHOW_DATA },
	{ "binary", COL_TEXT, SHOW_DATA },
	{ "hidden", COL_COUNT },
	{ "chain", COL_TEXT, SHOW_TABLE },
	{ "frames", COL_JSON, SHOW_DATA },
	{ "basis", COL_WORD, SHOW_DATA },
	{ "held_by", COL_TEXT, SHOW_DATA },
	{ 0 },
};

struct chain_printer {
	struct rows *rows;
	const struct filter *filter;
	const struct subject *subject;
	struct source_calls source; // of `subject`, once it is needed
	uint64_t listed;
	bool caller_found, callee_found, cut_short, has_open_calls;
	struct text held_by, caller, callee, name, path, chain, json;
};

static void chain_printer_free(struct chain_printer *printer)
{
	text_free(&printer->held_by);
	text_free(&printer->caller);
	text_free(&printer->callee);
	text_free(&printer->name);
	text_free(&printer->path);
	text_free(&printer->chain);
	text_free(&printer->json);
}

static const char *name_of(const struct index *index, uint32_t function, struct text *out)
{
	text_truncate(out, 0);
	index_add_function_name(index, function, out);
	return text_string(out);
}

static void add_frame_json(struct chain_printer *printer, const struct hidden_frame *frame,
                           const struct hidden_frame *next)
{
	const struct index *index = printer->subject->index;
	struct text *json = &printer->json;
	struct call_site site = frame_call_site(index, frame, next);
	json_begin_object(json);
	json_add_text(json, "name", text_string(&printer->name));
	json_add_text(json, "symbol",
	              index_string(index, index_function(index, frame->function)->symbol));
	json_add_text(json, "kind", frame_kind_name(frame->kind));
	json_add_text(json, "file",
	              filter_map_path(printer->filter, index_file_path(index, site.file),
	                              &printer->path));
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

static void add_basis(struct chain_printer *printer, const struct function_chain *chain)
{
	const struct index *index = printer->subject->index;
	text_truncate(&printer->held_by, 0);
	if (chain->basis == BASIS_POINTER) {
		add_holder(index, index_xref(index, chain->xref), &printer->held_by);
		text_format(&printer->chain, "  (candidate: through a pointer in %s)",
		            text_string(&printer->held_by));
	} else if (chain->basis == BASIS_SOURCE) {
		text_format(&printer->chain, "  (candidate: the call at %s:%u left no instruction)",
		            path_name(chain->path), chain->line);
	}
}

static void print_chain(struct chain_printer *printer, const hidden_frames *frames,
                        const struct function_chain *found)
{
	static const char *const bases[] = { "code", "pointer", "source" };
	struct span chain = found->frames;
	text_truncate(&printer->chain, 0);
	text_truncate(&printer->json, 0);
	name_add_bare(&printer->chain, text_string(&printer->caller));
	text_add_char(&printer->json, '[');
	for (uint32_t i = 0; i < chain.count; i++) {
		const struct hidden_frame *frame = &frames->items[chain.first + i];
		text_add(&printer->chain, " > ");
		name_add_bare(&printer->chain,
		              name_of(printer->subject->index, frame->function, &printer->name));
		text_format(&printer->chain, " [%s]", frame_kind_name(frame->kind));
		add_frame_json(printer, frame, i + 1 < chain.count ? frame + 1 : NULL);
	}
	text_add(&printer->chain, " > ");
	name_add_bare(&printer->chain, text_string(&printer->callee));
	text_add_char(&printer->json, ']');
	add_basis(printer, found);
	rows_add(printer->rows,
	         (struct cell[]){
	                 cell_text(text_string(&printer->caller)),
	                 cell_text(text_string(&printer->callee)),
	                 cell_text(binary_name(printer->subject->entry)),
	                 cell_number(chain.count),
	                 cell_text(text_string(&printer->chain)),
	                 cell_text(text_string(&printer->json)),
	                 cell_text(bases[found->basis]),
	                 cell_text(printer->held_by.length ? printer->held_by.data : NULL),
	         });
	printer->listed++;
}

static struct source_calls *source_calls_of(struct chain_printer *printer)
{
	if (!printer->source.map.index)
		source_calls_init(&printer->source, printer->subject->index);
	return &printer->source;
}

static struct call_end end_of(const struct index *index, uint32_t function, const char *pattern,
                              struct text *name)
{
	if (function != NONE)
		return (struct call_end){ function, name_of(index, function, name) };
	text_truncate(name, 0);
	symbol_add_demangled(name, pattern);
	return (struct call_end){ NONE, text_string(name) };
}

// Either function may be NONE, if only the source has it.
static void print_pair(struct chain_printer *printer, uint32_t caller, uint32_t callee,
                       const char *const *patterns)
{
	const struct index *index = printer->subject->index;
	SCOPED(function_chains_free) struct function_chains found = { 0 };
	if (caller != NONE && callee != NONE)
		function_chains_find(index, caller, callee, &found);
	printer->cut_short |= found.cut_short;
	printer->has_open_calls |= found.has_open_calls;
	struct call_end from = end_of(index, caller, patterns[0], &printer->caller);
	struct call_end to = end_of(index, callee, patterns[1], &printer->callee);
	bool direct = false;
	VEC_EACH (chain, &found.chains) {
		print_chain(printer, &found.frames, chain);
		direct |= !chain->frames.count;
	}
	struct function_chain vanished = { .basis = BASIS_SOURCE };
	if (!direct)
		vanished.line =
		        source_calls_find(source_calls_of(printer), from, to, &vanished.path);
	if (vanished.line)
		print_chain(printer, &found.frames, &vanished);
}

// Returns whether the binary or its source has such a function.
static bool find_functions(struct chain_printer *printer, const char *pattern, vec_u32 *functions)
{
	functions_matching(printer->subject->index, pattern, functions);
	SCOPED(text_free) struct text name = { 0 };
	if (!functions->count &&
	    source_calls_know(source_calls_of(printer),
	                      end_of(printer->subject->index, NONE, pattern, &name)))
		VEC_PUSH(functions, NONE);
	return functions->count;
}

static void print_subject(struct chain_printer *printer, const char *const *patterns)
{
	SCOPED(vec_free) vec_u32 callers = { 0 };
	SCOPED(vec_free) vec_u32 callees = { 0 };
	printer->caller_found |= find_functions(printer, patterns[0], &callers);
	printer->callee_found |= find_functions(printer, patterns[1], &callees);
	size_t pairs = callers.count * callees.count;
	printer->cut_short |= pairs > MOST_PAIRS;
	for (size_t i = 0; i < LESSER(pairs, MOST_PAIRS) && !rows_full(printer->rows); i++)
		print_pair(printer, callers.items[i / callees.count],
		           callees.items[i % callees.count], patterns);
	source_calls_free(&printer->source);
}

static void explain_shortfall(const struct chain_printer *printer, const char *const *patterns)
{
	if (!printer->caller_found || !printer->callee_found)
		note("no function matches %s; `sledmap why` on it alone suggests near names",
		     patterns[printer->caller_found]);
	else if (printer->cut_short)
		note("the search stopped at its limits, so there may be more chains; name single "
		     "functions that are nearer to each other");
	else if (printer->has_open_calls)
		note("%s also calls through pointers whose targets are not known, so there may be more "
		     "chains",
		     patterns[0]);
	else if (!printer->listed)
		note("no chain of hidden frames leads from %s to %s. The call may go through "
		     "a library or a frame that traces do show; `sledmap why` on the callee lists its callers.",
		     patterns[0], patterns[1]);
}

struct error *why_between(struct context *context)
{
	const char *const *patterns = context->arguments.operands.items;
	if (context->arguments.operands.count < 2)
		return error_hint(error_new(ERR_USAGE, "--between needs two functions"),
		                  "sledmap why --between CALLER CALLEE [BINARY...]");
	SCOPED(selection_close) struct selection selection = { 0 };
	TRY(context_select(context, 2, &selection));
	TRY(selection_need_binaries(&selection));
	SCOPED(chain_printer_free) struct chain_printer printer = { .filter = &context->filter };
	TRY(rows_begin(&context->output, columns, &printer.rows));
	VEC_EACH (subject, &selection.subjects) {
		printer.subject = subject;
		print_subject(&printer, patterns);
	}
	rows_end(printer.rows,
	         arena_format(&context->arena, "%s chain%s", figure_count(printer.listed).text,
	                      plural(printer.listed)));
	explain_shortfall(&printer, patterns);
	return NULL;
}
